//! Which loose files may stand in for each other.
//!
//! A library reads one folder, perhaps with a folder for each GPU inside it. So files are pooled by
//! their folder, cut before any name of an architecture. Two folders side by side that hold the same
//! kernel are such folders too, whatever they are called.

use std::path::is_separator;

use foldhash::HashMap;

use crate::arch::Gpu;
use crate::inventory::{ArtifactId, ArtifactKind, Binary, Format, Inventory, Kind, Runtime};

/// Whether a file is by its nature for one GPU, so that others must serve the rest.
pub(super) fn is_loose(binary: &Binary) -> bool {
    match (binary.format, &binary.units[..]) {
        (Format::Image | Format::Kpack, _) => true,
        // Compressing a code object puts a bundle around it.
        (Format::Bundle, [unit]) if unit.runtime == Runtime::Hip => {
            let same =
                |a, b| a == b || Gpu::arch_of(a).is_some_and(|it| Gpu::arch_of(b) == Some(it));
            unit.images.windows(2).all(|pair| same(pair[0].target, pair[1].target))
        }
        (Format::Bundle | Format::Program | Format::Library | Format::Object, _) => false,
    }
}

/// Whatever such a file holds, only a linker takes it, so it is a device library.
pub(super) fn is_bare_lto(binary: &Binary) -> bool {
    binary.format == Format::Image && binary.images().all(|image| image.kind == Kind::LtoIr)
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Pool<'a> {
    /// `None` for files that are in no package, however they were named on the command line.
    artifact: Option<ArtifactId>,
    package: &'a [String],
    folder: &'a str,
    /// A device library does not become part of the kernels shipped beside it.
    has_kernels: bool,
}

pub(super) struct Pools<'a> {
    inventory: &'a Inventory,
    /// The pool that each folder joined.
    joined: HashMap<Pool<'a>, Pool<'a>>,
    /// By the folder above, and a kernel's name.
    holding: HashMap<(Pool<'a>, &'a str), Pool<'a>>,
}

impl<'a> Pools<'a> {
    pub(super) fn new(inventory: &'a Inventory) -> Self {
        Self { inventory, joined: HashMap::default(), holding: HashMap::default() }
    }

    pub(super) fn pool_of(&mut self, binary: &'a Binary) -> Pool<'a> {
        let (file, package) = binary.path.split_last().map_or(("", &[][..]), |(a, b)| (a, b));
        let is_package =
            |id: &ArtifactId| self.inventory.artifacts[id.0].kind != ArtifactKind::Argument;
        let own = Pool {
            artifact: binary.artifact.filter(is_package),
            package,
            folder: before_architecture(parent(file), binary),
            has_kernels: binary.images().any(|it| !it.kernels.is_none()) && !is_bare_lto(binary),
        };
        let above = Pool { folder: parent(own.folder), ..own };
        let names = || binary.names().iter().map(|name| (above, name.as_str()));
        let beside = || names().find_map(|key| self.holding.get(&key).copied());
        let pool = *self.joined.entry(own).or_insert_with(|| beside().unwrap_or(own));
        for key in names() {
            self.holding.entry(key).or_insert(pool);
        }
        pool
    }
}

pub(super) fn parent(path: &str) -> &str {
    &path[..path.rfind(is_separator).unwrap_or(0)]
}

/// `hsa` for `hsa/gfx942/moe`, if that is what the file in it was built for.
fn before_architecture<'a>(folder: &'a str, binary: &Binary) -> &'a str {
    let gpu = binary.images().find_map(|image| Gpu::built_for(image.target));
    let Some(gpu) = gpu.map(|gpu| gpu.arch.to_string()) else { return folder };
    let bare = ["sm_", "gfx", "intel_gpu_"].iter().find_map(|prefix| gpu.strip_prefix(prefix));
    let names_gpu = |name: &str| {
        let name = name.to_ascii_lowercase();
        let spellings = ["sm_", "sm", "compute_", "gfx", "intel_gpu_"];
        bare.is_some_and(|bare| {
            name == bare || spellings.iter().any(|it| name.contains(&format!("{it}{bare}")))
        })
    };
    let mut rest = folder;
    while !rest.is_empty() {
        let above = parent(rest);
        if names_gpu(rest[above.len()..].trim_start_matches(is_separator)) {
            return above;
        }
        rest = above;
    }
    folder
}
