//! What users ask for: target lists, machines, policies and build directories.

use std::path::PathBuf;

use super::{options, reports, use_one_thread, write};
use crate::arch::declared::{Declaration, Field};
use crate::arch::{Driver, Gpu, Target, dialect, variant};
use crate::cli::policy_file;
use crate::judge::policy::{self, Flags, Policy};
use crate::read::machine::Machine;
use crate::read::package::Root;
use crate::{Depth, Inventory, ScanOptions};

fn library(kernels: [&str; 2]) -> Inventory {
    reports::library("lib/libx.so", kernels.map(String::from))
}

/// Target lists in every dialect, GPUs, drivers, pasted machines and errors, and `variant.json`.
pub fn target_lists(bytes: &[u8]) {
    use_one_thread();
    let text = crate::text_file::decode(bytes);
    if let Ok(list) = dialect::parse(&text) {
        assert!(!list.targets.is_empty());
    }
    if let Ok(target) = text.parse::<Target>() {
        assert_eq!(Target::lenient(&target.to_string()), target);
    }
    let _ = Gpu::parse_list(&text);
    let _ = Driver::parse(&text);
    let _ = variant::read(bytes).map(|it| variant::promises(&it.properties));
    let _ = Declaration::new(Field::Conda, &String::from_utf8_lossy(bytes)).map(|it| it.gpus());
    crate::judge::doctor::symptoms::find(&text);
    if let Ok(machine) = Machine::from_text(&text, &[]) {
        reports::write_diagnosis(&library(["_Z3addPf", "_Z4fillPf"]), machine);
    }
}

/// Has `--with-libs` read an `ld.so.conf` that can include itself and one other file.
fn loader_configuration(bytes: &[u8]) {
    write("root/etc/ld.so.conf.d/a.conf", bytes);
    let file = write("root/etc/ld.so.conf", bytes);
    let root = Root::at(file.ancestors().nth(2).unwrap()).unwrap();
    crate::scan(&[] as &[PathBuf], &ScanOptions { with_libs: true, root, ..options(Depth::Host) });
}

/// Whatever `init --update` makes of a valid policy must be a valid policy.
fn update(text: &str, inventory: &Inventory) {
    let flags = Flags { policy: Some(write("fatscope.toml", text.as_bytes())), ..Flags::default() };
    if let Ok(update) =
        policy_file::load(&flags).and_then(|it| policy::update(&it, inventory, true))
    {
        Policy::from_toml(&update.text).unwrap();
    }
}

/// `compile_commands.json`, `CMakeCache.txt` or `ld.so.conf`, told by how it starts; else a policy.
pub fn policy(bytes: &[u8]) {
    use_one_thread();
    let text = String::from_utf8_lossy(bytes);
    let build_dir = |name: &str, text: &str| {
        let build_dir = Some(write(name, text.as_bytes()));
        policy_file::load(&Flags { build_dir, no_policy: true, ..Flags::default() }).ok()
    };
    let policy = if text.starts_with("[{") {
        // Without separators, a response file can only be one of the fuzzer's own.
        let confined = text.replace("\\\"", "'").replace(['/', '\\'], "_");
        build_dir("commands/compile_commands.json", &confined)
    } else if text.starts_with("CMAKE_") {
        build_dir("cache/CMakeCache.txt", &text)
    } else if text.starts_with("include") {
        return loader_configuration(bytes);
    } else {
        Policy::from_toml(&text).ok()
    };
    if let Some(policy) = policy {
        let (old, new) = (library(["_Z4fillPf", "_Z5scalePf"]), library(["_Z3addPf", "_Z4fillPf"]));
        reports::write_findings(&policy.check(&new), &new, None);
        policy.diff(&old, &new);
        update(&text, &new);
    }
}
