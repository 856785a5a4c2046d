//! AOTriton's images, in `aotriton.images/amd-PACK/FAMILY/KERNEL/*.aks2` or `KERNEL.zip`.
//!
//! A pack such as `gfx11xx` may lack some of the GPUs that its name suggests, so the GPUs are taken
//! from the images in it.

use std::collections::{BTreeMap, BTreeSet};

use super::Resolved;
use super::places::{Listing, View};
use crate::arch::{AmdId, Target};
use crate::inventory::{Flaw, Lack, Shortfall, Sidecar, SidecarKind};

pub(super) const FOLDER: &str = "aotriton.images";

/// The `aotriton.images/` that a path lies in.
pub(super) fn folder_of(path: &str) -> Option<&str> {
    const START: &str = "aotriton.images/amd-";
    Some(&path[..path.rfind(START)? + FOLDER.len() + 1])
}

pub(super) fn is_own_file(path: &str) -> bool {
    path.ends_with(".aks2") || is_zip(path)
}

fn is_zip(path: &str) -> bool {
    path.ends_with(".zip") && folder_of(path).is_some()
}

pub(super) fn is_in_zip(path: &[String]) -> bool {
    matches!(path, [.., zip, _] if is_zip(zip))
}

/// The `amd-PACK/FAMILY/KERNEL` that a path below the folder belongs to.
pub(super) fn kernel_of(path: &str) -> Option<&str> {
    let mut slashes = path.match_indices('/').map(|(at, _)| at).skip(1);
    slashes.next()?;
    match slashes.next() {
        Some(end) => Some(path[..end].trim_end_matches(".zip")),
        None => path.strip_suffix(".zip"),
    }
}

fn pack_of(path: &str) -> &str {
    path.split('/').next().unwrap_or(path)
}

#[derive(Default)]
struct Pack {
    targets: BTreeSet<Target>,
    lacks: Vec<Lack>,
}

pub(super) fn resolve(kernels: &BTreeSet<String>, view: &View<'_>) -> Resolved {
    read(kernels, &view.list(FOLDER), FOLDER)
}

pub(super) fn read_alone(files: &Listing<'_>) -> Resolved {
    read(&BTreeSet::new(), files, ".")
}

/// One library serves every pack, and each is shipped on its own, so an absent pack is no flaw.
fn read(named: &BTreeSet<String>, files: &Listing<'_>, location: &str) -> Resolved {
    let mut packs: BTreeMap<&str, Pack> = BTreeMap::new();
    for (name, entry) in files {
        let pack = packs.entry(pack_of(name)).or_default();
        let images = entry.binary().into_iter().flat_map(|archive| archive.images());
        pack.targets.extend(images.map(|image| image.target));
        pack.lacks.extend(entry.flaw_as_code().map(|flaw| Lack { name: (*name).to_owned(), flaw }));
    }
    let present: BTreeSet<_> = files.keys().filter_map(|name| kernel_of(name)).collect();
    for kernel in named.iter().filter(|kernel| !present.contains(kernel.as_str())) {
        if let Some(pack) = packs.get_mut(pack_of(kernel)) {
            pack.lacks.push(Lack { name: kernel.clone(), flaw: Flaw::Missing });
        }
    }

    let mut sidecar = Sidecar::new(SidecarKind::Aotriton, location.to_owned(), Vec::new());
    for (name, mut pack) in packs {
        if pack.lacks.is_empty() {
            sidecar.targets.extend(pack.targets);
            continue;
        }
        if pack.targets.is_empty() {
            pack.targets.extend(name.strip_prefix("amd-").and_then(AmdId::parse).map(Target::Gfx));
        }
        let shortfall = |target| Shortfall { target, incidental: false, files: pack.lacks.clone() };
        sidecar.incomplete.extend(pack.targets.iter().copied().map(shortfall));
    }
    sidecar.targets.sort_unstable();
    sidecar.targets.dedup();
    Resolved { sidecar, members: files.values().filter_map(|entry| entry.number).collect() }
}
