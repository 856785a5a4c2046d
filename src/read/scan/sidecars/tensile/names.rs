//! What the names in a Tensile folder mean.

use crate::arch::{AmdId, Mode};
use crate::read::bundle::tensile::{Encoding, PART_PREFIX};
use crate::read::scan::paths;

/// Starts the name of a GPU's helper kernels.
pub(in crate::read::scan::sidecars) const HELPERS: &str = "Kernels.so-000-";
/// The index of a build that has one for all its GPUs.
pub(super) const SHARED_INDEX: &str = "TensileLibrary";
pub(super) const LAZY_INDEX: &str = "TensileLibrary_lazy_";
/// Starts the name of hipBLASLt's table from solution numbers to parts.
pub(super) const MAPPING: &str = "TensileLiteLibrary_lazy_";
/// hipBLASLt's index of the operations that are no matrix product.
pub(super) const OPERATIONS: &str = "hipblasltExtOpLibrary";
/// Starts the name of the kernels of `hipblasLtMatrixTransform`, which no index names.
pub(super) const TRANSFORM: &str = "hipblasltTransform";

pub(in crate::read::scan::sidecars) fn is_own_file(name: &str) -> bool {
    [SHARED_INDEX, MAPPING, HELPERS, OPERATIONS, TRANSFORM, "extop_gfx"]
        .iter()
        .any(|it| name.starts_with(it))
}

/// Whether a logic file of this name, less its ending, is one that a library opens by itself.
pub(in crate::read::scan::sidecars) fn is_index(stem: &str) -> bool {
    is_top_index(stem) || stem.starts_with(MAPPING) || stem.starts_with(OPERATIONS)
}

fn is_top_index(stem: &str) -> bool {
    let processor = stem.strip_prefix(LAZY_INDEX).or(stem.strip_prefix(PART_PREFIX));
    stem == SHARED_INDEX || processor.and_then(AmdId::parse).is_some()
}

/// Only rocBLAS's parts, which are named so, hold source kernels as well as assembly.
pub(in crate::read::scan::sidecars) fn may_mix_languages(stem: &str) -> bool {
    stem.starts_with("TensileLibrary_Type_")
}

/// The processor and xnack mode in a name such as `Kernels.so-000-gfx90a-xnack-.hsaco`.
pub(in crate::read::scan::sidecars) fn target_in(name: &str) -> Option<AmdId> {
    let spelling = name[name.rfind("gfx")?..].split(['.', '_']).next()?;
    AmdId::parse(&spelling.replacen("-xnack", ":xnack", 1))
}

/// The processor that a strict one, such as `gfx1250-strict`, is an early revision of; or itself.
pub(in crate::read::scan::sidecars) fn without_revision(id: AmdId) -> AmdId {
    let name = id.processor.as_str();
    AmdId { processor: AmdId::plain(name.strip_suffix("-strict").unwrap_or(name)).processor, ..id }
}

/// What a name adds for a mode.
pub(super) fn mode_suffix(xnack: Mode) -> &'static str {
    match xnack {
        Mode::Any => "",
        Mode::Off => "-xnack-",
        Mode::On => "-xnack+",
    }
}

/// The folder that a top index belongs to, above any folder for its own GPU.
pub(in crate::read::scan::sidecars) fn folder_of(path: &str) -> Option<&str> {
    let name = paths::file_name(path);
    Encoding::split(name).filter(|(stem, _)| is_top_index(stem))?;
    let folder = &path[..path.len() - name.len()];
    let last = paths::file_name(folder.trim_end_matches('/'));
    Some(if last.starts_with("gfx") { &folder[..folder.len() - last.len() - 1] } else { folder })
}
