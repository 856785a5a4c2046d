//! Python environments: installers' records, `.pth` files and the import check.

use std::fs;
use std::path::{Component, Path};

use super::{files_in, options, reports, use_one_thread, write};
use crate::arch::Gpu;
use crate::judge::doctor::diagnose_installed;
use crate::read::environment::Environment;
use crate::read::host::is_host;
use crate::read::machine::Machine;
use crate::read::package::Root;
use crate::{Depth, ScanOptions};

/// Spoils each path that is absolute or climbs, so that none leads to the machine's own files.
fn confined(text: &[u8]) -> Vec<u8> {
    let before = [&b'\n'].into_iter().chain(text);
    let spoil = |(&before, &byte): (&u8, &u8)| match (before, byte) {
        (b'.', b'.') => b'_',
        (_, b'/') if !before.is_ascii_alphanumeric() => b'_',
        _ => byte,
    };
    before.zip(text).map(spoil).collect()
}

/// A folder, as `doctor` reads it.
pub fn environment(bytes: &[u8]) {
    use_one_thread();
    let prefix = write("environment/pyvenv.cfg", b"").with_file_name("");
    for (name, contents) in files_in(bytes) {
        if Path::new(name).components().all(|step| matches!(step, Component::Normal(_))) {
            let contents = if is_host(contents) { contents.to_vec() } else { confined(contents) };
            let path = prefix.join(name);
            // A name that the file system refuses leaves its file out.
            let _ = path.parent().map(fs::create_dir_all);
            let _ = fs::write(path, contents);
        }
    }
    let root = Root::at(&prefix).unwrap();
    let mut environment = Environment::find(std::slice::from_ref(&prefix), &root).unwrap();
    let options = ScanOptions { root: root.clone(), ..options(Depth::Bodies) };
    let inventory = crate::scan(&environment.inputs, &options);
    environment.examine(&inventory, &root);
    let machine = Machine { gpus: Gpu::parse_list("H100").unwrap(), ..Machine::default() };
    reports::write_page(&diagnose_installed(&inventory, &environment, machine), &inventory);
    fs::remove_dir_all(prefix).unwrap();
}
