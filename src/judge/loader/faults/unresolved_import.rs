//! AdaptiveCpp's generic IR that calls a function which no image exports. Its JIT links an image's
//! imports against the exports of every container in the process, and never against host code.

use std::cell::OnceCell;

use foldhash::HashSet;

use super::{Fault, Finder, symbols};
use crate::inventory::{Binary, Format, Image, Runtime};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::{Module, Subject};
use crate::judge::wording::Wording;

pub(super) const FINDER: Finder = Finder { kinds: &[&UNRESOLVED], on_every_gpu, ..Finder::NONE };

const UNRESOLVED: Kind = Kind::new(
    Rule::MissingKernel,
    "unresolved-import",
    Level::Error,
    "AdaptiveCpp's `generic` code calls a function that no image exports",
);

/// What a backend supplies, or the JIT removes along with exceptions.
fn is_the_toolchains(name: &str) -> bool {
    let c_library = "malloc free printf vprintf puts abort memcpy memmove memset";
    c_library.split(' ').any(|known| known == name)
        || ["_ZSt", "_ZNSt", "_ZNKSt", "_Zn", "_Zd"].iter().any(|start| name.starts_with(start))
        || name.contains("__spirv_")
}

fn imports(image: &Image) -> impl Iterator<Item = &str> {
    image.imports().iter().map(String::as_str)
}

/// Those of the processes that a subject is in, and of the dependencies, which may load it.
fn exports<'a>(subject: &Subject<'a>) -> HashSet<&'a str> {
    let inventory = subject.processes.inventory;
    let is_dependency =
        |it: &&Binary| it.artifact.is_some_and(|id| inventory.artifacts[id.0].dependency);
    let dependencies = inventory.binaries.iter().filter(is_dependency);
    let images =
        subject.binaries().chain(subject.peers()).chain(dependencies).flat_map(Binary::images);
    images
        .filter_map(|it| it.requires.as_ref())
        .flat_map(|it| &it.exports)
        .map(String::as_str)
        .collect()
}

fn on_every_gpu<'a>(subject: &Subject<'a>, binary: &'a Binary) -> Vec<Fault<'a>> {
    if !matches!(binary.format, Format::Library | Format::Program) {
        return Vec::new();
    }
    let exported = OnceCell::new();
    let is_unresolved = |name: &&str| {
        !is_the_toolchains(name) && !exported.get_or_init(|| exports(subject)).contains(name)
    };
    let units = binary.units.iter().filter(|unit| unit.runtime == Runtime::AdaptiveCpp);
    let images = units.flat_map(|unit| &unit.images);
    let mut names: Vec<_> = images.flat_map(imports).filter(is_unresolved).collect();
    if names.is_empty() {
        return Vec::new();
    }
    names.sort_unstable();
    names.dedup();
    let wording = Wording::new("has generic code that calls what no image exports")
        .detail(format!("unresolved: {}", symbols(names)))
        .help(
            "mark the definition SYCL_EXTERNAL and compile it for `generic` too; if another \
             library has it, give that with --dependency",
        );
    // Which of several kernels make the call, only their IR tells.
    let is_lost = |module: &Module| {
        module.kernels.len() == 1 && module.images().flat_map(imports).any(|it| is_unresolved(&it))
    };
    vec![Fault::new(&UNRESOLVED, binary, wording).stopping(subject, is_lost)]
}
