//! What is kept of a file that could belong to a sidecar.

use super::{aotriton, tensile};
use crate::arch::Target;
use crate::read::bundle::tensile::{Encoding, Index, Languages, languages, read_index};
use crate::read::package::File;
use crate::read::scan::{ScanOptions, chosen, paths};

#[derive(Debug)]
pub(in crate::read::scan) enum Note {
    /// It is there. Any device code in it is among the scan's files.
    Seen,
    /// It is there, and the scan was told to leave it out, or met it only as a link.
    Skipped,
    Empty,
    Damaged,
    Index(Box<Index>),
    Part(Languages),
}

/// Whether the last step of a path is named like a file of some sidecar.
pub(in crate::read::scan) fn is_sidecar_file(path: &str) -> bool {
    let name = paths::file_name(path);
    name.ends_with(".kpack") || tensile::is_own_file(name) || aotriton::is_own_file(path)
}

/// Whether it is a Tensile file that none of some GPUs would open. They go by its name.
pub(in crate::read::scan) fn is_for_others(path: &str, gpus: &[Target]) -> bool {
    let is_other =
        |id| [id, tensile::without_revision(id)].iter().all(|&it| chosen::is_for_others(it, gpus));
    let name = paths::file_name(path);
    tensile::is_own_file(name) && tensile::target_in(name).is_some_and(is_other)
}

/// Whether `Note::read` has a use for the file. hipBLASLt's parts are gigabytes and tell us nothing
/// more than their names do, so they are opened only to see that they are whole.
pub(in crate::read::scan) fn wants_contents(path: &str, options: &ScanOptions) -> bool {
    let name = paths::file_name(path);
    Encoding::split(name).filter(|_| tensile::is_own_file(name)).is_some_and(|(stem, _)| {
        let tells_more = options.verify || tensile::may_mix_languages(stem);
        tensile::is_index(stem) || (tells_more && !is_for_others(name, &options.only_for))
    })
}

impl Note {
    pub(in crate::read::scan) fn read(file: &File<'_>, thorough: bool) -> Self {
        let name = paths::file_name(paths::innermost(&file.place.path));
        let Some((stem, encoding)) = Encoding::split(name) else { return Self::Seen };
        let walk = || read_index(file.bytes, encoding, file.expansion);
        if file.bytes.is_empty() {
            Self::Empty
        } else if tensile::is_index(stem) {
            walk().map_or(Self::Damaged, |index| Self::Index(Box::new(index)))
        } else if thorough && walk().is_err() {
            Self::Damaged
        } else {
            Self::Part(languages(file.bytes))
        }
    }
}
