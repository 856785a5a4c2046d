//! Finds the files that a library loads its device code from, and what each GPU lacks of them.
//!
//! While the walk runs, `need` reads from each host file where it will look, and `note` keeps what
//! matters of each file that could belong to a sidecar. Afterwards `places` answers "what would
//! this library find there?" across folders and packages, and one file for each kind of sidecar
//! follows its runtime's search: `tensile`, `kpack` and `aotriton`.

mod aotriton;
mod disk;
mod kpack;
mod need;
mod note;
mod places;
mod tensile;

use std::collections::BTreeSet;
use std::path::PathBuf;

use foldhash::HashMap;

use super::ScanOptions;
use super::collector::{Found, ScannedFile};
use crate::inventory::{Format, HostKernels, Problem, Sidecar, SidecarKind};
use crate::limits::Limits;
pub(super) use need::{MARKS, Need};
pub(super) use note::{Note, is_for_others, is_sidecar_file, wants_contents};
use places::Places;

/// A sidecar, and the numbers of the scanned files that belong to it.
struct Resolved {
    sidecar: Sidecar,
    members: Vec<usize>,
}

impl Resolved {
    fn entries(&self) -> usize {
        let lacks = self.sidecar.incomplete.iter().map(|shortfall| shortfall.files.len());
        let pieces = self.sidecar.moved.iter().flat_map(|moved| &moved.units).map(Vec::len);
        self.members.len() + lacks.chain(pieces).sum::<usize>()
    }
}

pub(super) fn resolve(found: &mut Found, inputs: &[PathBuf], options: &ScanOptions) {
    let is_involved =
        |file: &ScannedFile| !file.needs.is_empty() || aotriton::is_in_zip(&file.path);
    if found.sidecar_files.is_empty() && !found.files.iter().any(is_involved) {
        return;
    }
    let folders = disk::folders(inputs);
    let beside = disk::read_beside(found, &folders, options);
    let places = Places::new(found, &beside, &folders);

    let (mut carried, refusal) = meet_all(found, &places, options.limits.images);
    let mut kinds: HashMap<usize, SidecarKind> = carried.iter().flat_map(members).collect();
    for stray in strays(&places, &kinds) {
        kinds.extend(members(&stray));
        carried.push(stray);
    }

    for (number, kind) in kinds {
        found.files[number].binary.iter_mut().for_each(|binary| binary.part_of = Some(kind));
    }
    for (number, Resolved { mut sidecar, .. }) in carried {
        let Some(binary) = &mut found.files[number].binary else { continue };
        if sidecar.kind == SidecarKind::Kpack {
            // Until its code is put back, every kernel that it registers would look lost.
            let asked = std::mem::replace(&mut binary.host_kernels, HostKernels::NotRead);
            if let Some(moved) = &mut sidecar.moved {
                moved.host_kernels = asked;
            }
        }
        binary.sidecars.push(sidecar);
    }
    found.inventory.problems.extend(refusal);
    beside.into_iter().for_each(|more| keep(more, found));
}

/// Keeps what judging needs of the files that were read only for a library's sake.
fn keep(beside: Found, found: &mut Found) {
    let known: BTreeSet<_> = found.inventory.problems.iter().cloned().collect();
    let problems = beside.inventory.problems.into_iter();
    found.inventory.problems.extend(problems.filter(|problem| !known.contains(problem)));
    let binaries = beside.files.into_iter().filter_map(|file| file.binary);
    found.inventory.archives_beside.extend(binaries.filter(|it| it.format == Format::Kpack));
}

/// Any number of libraries can name the same files, so what is recorded counts against a limit.
fn meet_all(
    found: &Found,
    places: &Places<'_>,
    limit: u64,
) -> (Vec<(usize, Resolved)>, Option<Problem>) {
    let (mut met, mut recorded) = (Vec::new(), 0);
    for (number, library) in found.files.iter().enumerate() {
        for need in &library.needs {
            let resolved = meet(need, library, places);
            recorded += resolved.entries() as u64;
            if recorded > limit {
                let message = Limits::refusal("too many images in sidecars", "images", limit);
                return (met, Some(Problem { path: library.path.clone(), message }));
            }
            met.push((number, resolved));
        }
    }
    (met, None)
}

fn meet(need: &Need, library: &ScannedFile, places: &Places<'_>) -> Resolved {
    let view = places.seen_from(library, need);
    match need {
        Need::Kpack(split) => kpack::resolve(split, &view),
        Need::Tensile(loader) => tensile::resolve(loader, library, &view),
        Need::Aotriton(kernels) => aotriton::resolve(kernels, &view),
    }
}

fn members((_, resolved): &(usize, Resolved)) -> impl Iterator<Item = (usize, SidecarKind)> {
    resolved.members.iter().map(|&member| (member, resolved.sidecar.kind))
}

/// The folders that no library among the inputs reads, as in a package of one GPU's files. Each is
/// carried by its first code file.
fn strays(places: &Places<'_>, claimed: &HashMap<usize, SidecarKind>) -> Vec<(usize, Resolved)> {
    let tensile = places.folders(tensile::folder_of);
    let aotriton = places.folders(aotriton::folder_of);
    let folders =
        tensile.iter().map(tensile::read_alone).chain(aotriton.iter().map(aotriton::read_alone));
    let mut strays = Vec::new();
    for mut resolved in folders {
        resolved.sidecar.without_library = true;
        if resolved.members.iter().all(|member| !claimed.contains_key(member)) {
            strays.extend(resolved.members.iter().min().copied().map(|first| (first, resolved)));
        }
    }
    strays
}
