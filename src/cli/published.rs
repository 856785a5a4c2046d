//! `diff --published`: each wheel against the release before it.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use super::remote::{Remote, as_remote};
use super::scanner::Scanner;
use crate::inventory::{ArtifactId, Depth, Inventory, Problem};
use crate::judge::check::Report;
use crate::judge::policy::Policy;
use crate::read::index::{Project, WheelName};

/// The diffs of all the wheels, as one.
#[derive(Default)]
pub(super) struct Comparison {
    pub(super) report: Report,
    pub(super) old: Inventory,
    pub(super) new: Inventory,
}

pub(super) fn compare(
    arguments: &[PathBuf],
    policy: &Policy,
    scanner: &mut Scanner,
) -> Result<Comparison, String> {
    let mut remote = Remote::new(scanner)?;
    let (mut projects, mut all) = (BTreeMap::new(), Comparison::default());
    for (path, name) in wheels(arguments, &remote)? {
        let project = match projects.entry(name.project.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(remote.client.project(&name.project)?),
        };
        let new = scanner.scan(&[&path], Depth::Bodies);
        let note = |message| Problem { path: new.inputs.clone(), message };
        if let Some(wheel) = project.predecessor(&name) {
            let old = remote.inventory(scanner, wheel.link()?, u64::MAX)?;
            let line = format!(
                "comparing {} with {} from {}",
                name.file, wheel.name.file, wheel.index.url
            );
            all.report.preamble.push(line);
            // A project's wheels for macOS or for the CPU alone have nothing to lose.
            if [&old, &new].iter().any(|it| !(it.binaries.is_empty() && it.problems.is_empty())) {
                add_report(&mut all.report, policy.diff(&old, &new));
            } else {
                all.report.notes.push(note("neither release has device code".to_owned()));
            }
            add_inventory(&mut all.old, old);
        } else {
            all.report.problems.extend_from_slice(&new.problems);
        }
        all.report.notes.extend(remark(project, &name, as_remote(&path).is_some()).map(note));
        add_inventory(&mut all.new, new);
    }
    all.report.findings.sort_by_key(|finding| finding.level);
    Ok(all)
}

/// A folder stands for the wheels in it.
fn wheels(arguments: &[PathBuf], remote: &Remote) -> Result<Vec<(PathBuf, WheelName)>, String> {
    let file_name =
        |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut wheels = Vec::new();
    for argument in arguments {
        let files = match (as_remote(argument), argument.read_dir()) {
            (Some(text), _) => vec![(argument.clone(), remote.client.resolve(text)?.name)],
            (None, Ok(entries)) => {
                let paths: Result<Vec<_>, _> = entries.map(|entry| Ok(entry?.path())).collect();
                let mut paths = paths
                    .map_err(|error: std::io::Error| format!("{}: {error}", argument.display()))?;
                paths.retain(|path| path.extension() == Some("whl".as_ref()));
                paths.sort();
                paths.into_iter().map(|path| (path.clone(), file_name(&path))).collect()
            }
            (None, Err(_)) => {
                argument
                    .metadata()
                    .map_err(|error| format!("{}: {}", argument.display(), error.kind()))?;
                vec![(argument.clone(), file_name(argument))]
            }
        };
        if files.is_empty() {
            return Err(format!("{} holds no wheel", argument.display()));
        }
        for (path, file) in files {
            let refusal = || {
                format!(
                    "--published takes wheels, named NAME-VERSION-PYTHON-ABI-PLATFORM.whl, and {file} is not"
                )
            };
            wheels.push((path, WheelName::parse(&file).ok_or_else(refusal)?));
        }
    }
    Ok(wheels)
}

/// What a reader should know of the choice, beyond which release it was.
fn remark(project: &Project, new: &WheelName, is_remote: bool) -> Option<String> {
    let (name, version, places) = (&new.project, new.public_version(), project.places());
    if project.predecessor(new).is_some() {
        // A build whose version was not raised would otherwise skip the last release unseen.
        let is_same = project.has_version(|it| it.public_version() == version) && !is_remote;
        is_same.then(|| format!("{version} is itself published; to compare with that, give pypi:{name}=={version} as OLD"))
    } else if project.has_version(|it| it.public_version() < version) {
        Some(format!(
            "no earlier release on {places} has a wheel for its platform, so nothing was compared"
        ))
    } else {
        Some(format!(
            "a first release: {places} has no earlier wheel of {name}, so nothing was compared"
        ))
    }
}

fn add_report(all: &mut Report, one: Report) {
    all.findings.extend(one.findings);
    all.problems.extend(one.problems);
    all.notes.extend(one.notes);
    all.excluded.extend(one.excluded);
    for line in one.preamble {
        if !all.preamble.contains(&line) {
            all.preamble.push(line);
        }
    }
    for (target, old, new) in one.sizes {
        match all.sizes.binary_search_by_key(&target, |row| row.0) {
            Ok(at) => {
                (all.sizes[at].1, all.sizes[at].2) = (all.sizes[at].1 + old, all.sizes[at].2 + new)
            }
            Err(at) => all.sizes.insert(at, (target, old, new)),
        }
    }
}

/// Adds what reports show of an inventory.
fn add_inventory(all: &mut Inventory, mut one: Inventory) {
    for binary in &mut one.binaries {
        binary.artifact = binary.artifact.map(|id| ArtifactId(id.0 + all.artifacts.len()));
        binary.loads.iter_mut().for_each(|at| *at += all.binaries.len());
    }
    all.binaries.extend(one.binaries);
    all.artifacts.extend(one.artifacts);
    all.inputs.extend(one.inputs);
    (all.depth, all.host_facts) = (one.depth, one.host_facts);
}
