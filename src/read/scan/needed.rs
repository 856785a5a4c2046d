//! Adds the libraries that `--with-libs` asks for, breadth first as the dynamic loader does.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::collector::Found;
use super::libraries::Index;
use super::search_path::{Loading, SearchPath};
use super::{ScanOptions, platform_libraries};
use crate::inventory::{ArtifactId, Problem};

/// A file whose own libraries are still to be found.
struct Loaded {
    file: usize,
    loading: Loading,
    /// The input that it was loaded for. Within one, a name is looked up only once.
    process: usize,
}

/// A library that was found and is still to be read.
struct Wanted {
    path: PathBuf,
    loading: Loading,
    process: usize,
    artifact: Option<ArtifactId>,
}

/// Each library joins the artifact that needed it first. A file inside a package never leads to the
/// disk, and a dependency is followed only where an input loads it.
pub(super) fn add(found: &mut Found, options: &ScanOptions, read: impl Fn(&[PathBuf]) -> Found) {
    let root = &options.root;
    let search = SearchPath::new(root);
    let real_path = |path: &Path| root.follow(path).and_then(fs::canonicalize).ok();
    let mut known = HashSet::default();
    let mut dependencies = HashMap::default();
    let (mut level, mut unfound) = (Vec::new(), Vec::new());
    for (number, file) in found.files.iter().enumerate() {
        let real = file.on_disk.as_deref().and_then(real_path);
        if file.artifact.is_some_and(|id| found.inventory.artifacts[id.0].dependency) {
            dependencies.extend(real.map(|real| (real, number)));
        } else if let Some(path) = &file.on_disk {
            known.extend(real);
            let loading = search.start(path, file.links.is_program);
            level.push(Loaded { file: number, loading, process: number });
        } else {
            unfound.extend(file.links.needed.iter().map(|name| (number, name.clone())));
        }
    }

    let mut names = HashSet::default();
    while !level.is_empty() {
        let mut wanted = Vec::new();
        for Loaded { file: number, loading: from, process } in std::mem::take(&mut level) {
            let file = &found.files[number];
            for name in &file.links.needed {
                if names.contains(&(process, name.clone())) {
                    continue;
                }
                let Some(path) = search.find(name, &from, &file.links) else {
                    unfound.push((number, name.clone()));
                    continue;
                };
                names.insert((process, name.clone()));
                let Some(real) = real_path(&path).filter(|real| known.insert(real.clone())) else {
                    continue;
                };
                let loading = search.follow(&from, &file.links, &path);
                let path = root.follow(&path).unwrap_or(path);
                let path = super::paths::spelled_like(&found.files[process].path, path);
                match dependencies.get(&real) {
                    Some(&file) => level.push(Loaded { file, loading, process }),
                    None => wanted.push(Wanted { path, loading, process, artifact: file.artifact }),
                }
            }
        }
        let paths: Vec<_> = wanted.iter().map(|library| library.path.clone()).collect();
        let more = read(&paths);
        for mut file in more.files {
            let Wanted { loading, process, artifact, .. } = &wanted[file.argument];
            artifact.iter().for_each(|&artifact| file.belong_to(artifact));
            level.push(Loaded {
                file: found.files.len(),
                loading: loading.clone(),
                process: *process,
            });
            found.files.push(file);
        }
        found.inventory.problems.extend(more.inventory.problems);
        found.inventory.notes.extend(more.inventory.notes);
        found.inventory.excluded.extend(more.inventory.excluded);
    }
    if !options.quiet_about_missing_libs {
        report_missing(found, unfound, options);
    }
}

/// Names each library once, under the first file that needs it, unless the scan has one of that name.
fn report_missing(found: &mut Found, mut unfound: Vec<(usize, String)>, options: &ScanOptions) {
    unfound.retain(|(_, name)| !platform_libraries::includes(name));
    let index = Index::new(found);
    unfound.retain(|(number, name)| index.resolve(&found.files[*number], name).is_none());
    unfound.sort_by(|a, b| a.1.cmp(&b.1).then(a.0.cmp(&b.0)));
    unfound.dedup_by(|later, first| later.1 == first.1);
    let mut missing: BTreeMap<usize, Vec<String>> = BTreeMap::new();
    for (number, name) in unfound {
        let path = vec![name];
        match options.exclude.iter().any(|pattern| pattern.matches_path(&path)) {
            true => found.inventory.excluded.push(path),
            false => missing.entry(number).or_default().extend(path),
        }
    }
    for (number, names) in missing {
        let message = format!(
            "needed libraries not found: {}; give them with --dependency, or leave them out with --exclude",
            names.join(", ")
        );
        found.inventory.problems.push(Problem { path: found.files[number].path.clone(), message });
    }
}
