//! Sidecars on disk: one spelling for each path, and reading those that lie outside the inputs.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::{Need, is_sidecar_file, places};
use crate::inventory::Depth;
use crate::read::bundle::kpack::PLACEHOLDER;
use crate::read::package::{Arguments, Exclusions};
use crate::read::scan::collector::{Found, ScannedFile, collect};
use crate::read::scan::{ScanOptions, paths};
use crate::read::storage::Quota;

/// How deep in its folder a sidecar's first file lies: `amd-gfx942/flash/attn_fwd/*.aks2`.
const DEEPEST_FILE: usize = 4;

fn spell(real: &Path) -> String {
    paths::normal(&paths::to_text(real))
}

fn real_folder_of(file: &Path) -> Option<PathBuf> {
    fs::canonicalize(file.with_file_name(".")).ok()
}

/// Spells a file's path without links in its folders, asking the system once for each folder.
#[derive(Default)]
pub(super) struct Speller(HashMap<String, String>);

impl Speller {
    pub(super) fn file(&mut self, path: &str) -> String {
        let name = paths::file_name(path);
        let folder = &path[..path.len() - name.len()];
        let real =
            || real_folder_of(Path::new(path)).map_or(folder.to_owned(), |real| spell(&real));
        paths::normal(&format!("{}/{name}", self.0.entry(folder.to_owned()).or_insert_with(real)))
    }
}

/// Those of the inputs that are folders.
pub(super) fn folders(inputs: &[PathBuf]) -> Vec<String> {
    let real = inputs.iter().filter_map(|input| fs::canonicalize(input).ok());
    real.filter(|path| path.is_dir()).map(|path| spell(&path)).collect()
}

/// Where `relative` leads from a library's folder and, if the library is a link, from its target's.
fn beside(library: &str, relative: &str) -> Vec<PathBuf> {
    let target = fs::canonicalize(library).ok();
    let files = [Some(Path::new(library)), target.as_deref()].into_iter().flatten();
    let folders = files.filter_map(real_folder_of);
    let mut found: Vec<_> =
        folders.filter_map(|it| fs::canonicalize(it.join(relative)).ok()).collect();
    found.dedup();
    found
}

pub(super) fn spelled_beside(
    library: &str,
    relative: &str,
) -> impl Iterator<Item = String> + use<> {
    beside(library, relative).into_iter().map(|path| spell(&path))
}

/// Scans what the libraries on disk would read and the walk has not. Only kpack archives hold a
/// library's own code; of the other files, only the targets are kept.
pub(super) fn read_beside(found: &Found, folders: &[String], options: &ScanOptions) -> Vec<Found> {
    let was_walked = |path: &PathBuf| {
        found.inventory.excluded.is_empty()
            && folders.iter().any(|folder| Path::new(&spell(path)).starts_with(folder))
    };
    let (mut archives, mut others) = (BTreeSet::new(), BTreeSet::new());
    // Bytes from memory or standard input have no folder, whatever they are called.
    let is_on_disk = |file: &&ScannedFile| file.on_disk.is_some() || file.path.len() > 1;
    for library in found.files.iter().filter(is_on_disk) {
        let [file] = places::home(library) else { continue };
        for need in &library.needs {
            for path in need.paths() {
                match need {
                    Need::Kpack(_) => archives.extend(archives_at(file, &path)),
                    Need::Tensile(_) | Need::Aotriton(_) => others.extend(beside(file, &path)),
                }
            }
        }
    }
    archives.retain(|archive| !was_walked(archive));
    others.retain(|folder| !was_walked(folder) && holds_sidecar_file(folder, DEEPEST_FILE));
    let jobs = [(archives, options.depth), (others, Depth::Targets)];
    let jobs = jobs.into_iter().filter(|(inputs, _)| !inputs.is_empty());
    let origin = found.files.first().map_or(&[][..], |file| &file.path);
    let spelled = |path| paths::spelled_like(origin, path);
    jobs.map(|(inputs, depth)| {
        read(&Vec::from_iter(inputs.into_iter().map(spelled)), depth, options)
    })
    .collect()
}

fn read(inputs: &[PathBuf], depth: Depth, options: &ScanOptions) -> Found {
    let (verify, limits, root) = (options.verify, options.limits.clone(), options.root.clone());
    let only_for = options.only_for.clone();
    let options = ScanOptions { depth, verify, only_for, limits, root, ..ScanOptions::default() };
    let (exclude, quota) = (Exclusions::new(&[], &[]), Quota::new(&options.limits));
    collect(Arguments::of(inputs), &options, &exclude, &quota)
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn holds_sidecar_file(folder: &Path, depth: usize) -> bool {
    let is_or_holds = |path: PathBuf| {
        is_sidecar_file(&paths::to_text(&path)) || holds_sidecar_file(&path, depth - 1)
    };
    depth > 0 && entries(folder).any(is_or_holds)
}

/// The files that a kpack search path can stand for.
fn archives_at(library: &str, search_path: &str) -> Vec<PathBuf> {
    let (folder, pattern) = super::kpack::split_search_path(search_path);
    let (step, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
    let fits = |name: &str| match step.split_once(PLACEHOLDER) {
        Some(_) => super::kpack::expansion(step, name).is_some(),
        None => name == step,
    };
    let found = beside(library, folder).into_iter().flat_map(|folder| entries(&folder));
    let found = found.filter(|path| fits(paths::file_name(&paths::to_text(path))));
    let found = found.map(|path| if rest.is_empty() { path } else { path.join(rest) });
    found.filter(|path| path.is_file()).collect()
}
