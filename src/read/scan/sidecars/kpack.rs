//! Gathers a split library's units from its kpack archives, as `kpack_load_code_object` in ROCm
//! would: each under the key `library#index`, in the archives that a GPU's own target IDs name.

use std::collections::{BTreeMap, BTreeSet};

use super::Resolved;
use super::places::{Entry, View};
use crate::arch::{AmdId, Target};
use crate::inventory::{KpackArchive, Lack, MovedCode, Shortfall, Sidecar, SidecarKind};
use crate::read::bundle::kpack::{PLACEHOLDER, Reference};
use crate::read::scan::paths;

/// Real libraries have one or two.
const MOST_SEARCH_PATHS: usize = 16;

/// What a split library passes to the runtime.
#[derive(Debug)]
pub(in crate::read::scan) struct Split {
    pub(super) key: String,
    pub(super) search_paths: Vec<String>,
    units: BTreeSet<u32>,
}

impl Split {
    pub(super) fn new(reference: Reference, units: BTreeSet<u32>) -> Self {
        let search_paths = reference.kpack_search_paths.iter().take(MOST_SEARCH_PATHS);
        let search_paths = search_paths.map(|path| path.replace('\\', "/")).collect();
        Self { key: reference.kernel_name, search_paths, units }
    }

    fn index_in(&self, key: &str) -> Option<u32> {
        key.strip_prefix(&self.key)?.strip_prefix('#')?.parse().ok()
    }
}

/// The folder that is the same for every GPU, and the rest.
pub(super) fn split_search_path(path: &str) -> (&str, &str) {
    let fixed = path.split(PLACEHOLDER).next().unwrap_or(path);
    path.split_at(fixed.len() - paths::file_name(fixed).len())
}

/// The target ID for which `pattern` expands to `name`. A family's name is none.
pub(super) fn expansion(pattern: &str, name: &str) -> Option<AmdId> {
    let (before, after) = pattern.split_once(PLACEHOLDER)?;
    let spelling = name.strip_prefix(before)?.strip_suffix(after)?;
    AmdId::parse(spelling).filter(|id| id.to_string() == spelling)
}

struct Archive<'a> {
    name: &'a str,
    entry: Entry<'a>,
    opened_for: Option<AmdId>,
}

pub(super) fn resolve(split: &Split, view: &View<'_>) -> Resolved {
    let archives = archives(split, view);
    let mut units: BTreeMap<u32, Vec<_>> = split.units.iter().map(|&it| (it, Vec::new())).collect();
    let (mut moved, mut targets) = (MovedCode::default(), BTreeSet::new());
    for Archive { entry, opened_for, .. } in &archives {
        let Some((file, binary)) = entry.file.zip(entry.binary()) else { continue };
        let archive =
            KpackArchive { path: file.path.clone(), opened_for: opened_for.map(Target::Gfx) };
        for (number, (unit, key)) in binary.units.iter().zip(&file.kpack_keys).enumerate() {
            if let Some(pieces) = split.index_in(key).and_then(|index| units.get_mut(&index)) {
                pieces.push((moved.archives.len(), number));
                targets.extend(unit.images.iter().filter_map(|image| archive.reach(image)));
            }
        }
        moved.archives.push(archive);
    }
    moved.units = units.into_values().collect();

    let location = split.search_paths.join(", ");
    let sidecar = Sidecar {
        incomplete: archives.iter().filter_map(shortfall).collect(),
        moved: (!targets.is_empty()).then(|| Box::new(moved)),
        ..Sidecar::new(SidecarKind::Kpack, location, targets.into_iter().collect())
    };
    Resolved { sidecar, members: archives.iter().filter_map(|it| it.entry.number).collect() }
}

fn archives<'a>(split: &Split, view: &View<'a>) -> Vec<Archive<'a>> {
    let mut archives = Vec::new();
    for search_path in &split.search_paths {
        let (folder, pattern) = split_search_path(search_path);
        for (name, entry) in view.list(folder) {
            let opened_for = expansion(pattern, name);
            if opened_for.is_some() || name == pattern {
                archives.push(Archive { name, entry, opened_for });
            }
        }
    }
    archives
}

fn shortfall(archive: &Archive<'_>) -> Option<Shortfall> {
    let lack = Lack { name: archive.name.to_owned(), flaw: archive.entry.flaw_as_code()? };
    Some(Shortfall {
        target: Target::Gfx(archive.opened_for?),
        incidental: false,
        files: vec![lack],
    })
}
