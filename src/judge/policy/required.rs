//! The binaries that must be there, and how many images each must keep.
//!
//! Names accept the gaps that a build has. These counts hold on to what it has besides, so that no
//! image or unit can leave unseen, whatever its kernels are called and whichever image takes over.

use std::collections::{BTreeMap, BTreeSet};

use super::Policy;
use super::builds::{package_of, with_code};
use super::source::Node;
use crate::arch::{Selector, Target, dialect};
use crate::inventory::{ArtifactId, Binary, Inventory};
use crate::judge::kind::{Level, Rule};
use crate::judge::loader::has_code;
use crate::judge::rules::{Violation, unmet};
use crate::judge::support::{Table, artifact_name};
use crate::judge::wording::file_name;
use crate::pattern::{PathIndex, Pattern};

#[derive(Clone, Debug)]
pub(super) struct Required {
    pub(super) glob: Pattern,
    /// The glob as it was written.
    pub(super) text: String,
    pub(super) images: BTreeMap<Target, usize>,
    pub(super) line: usize,
    pub(super) build: Option<usize>,
}

impl Required {
    /// A list of globs, or a table that gives each its counts.
    pub(super) fn read_all(node: Node, build: Option<usize>) -> Result<Vec<Self>, String> {
        let new = |node: Node, glob: &str, images| {
            Ok(Self {
                glob: node.path(glob)?,
                text: glob.to_owned(),
                images,
                line: node.line(),
                build,
            })
        };
        let Ok(binaries) = node.entries() else {
            return node
                .items()
                .into_iter()
                .map(|it| new(it, it.text()?, BTreeMap::new()))
                .collect();
        };
        binaries.into_iter().map(|it| new(it, it.key, counts(it)?)).collect()
    }

    /// `binaries` are those that it matches in one package.
    fn lost_images<'a>(&self, binaries: &[&Binary], table: &Table) -> Option<Violation<'a>> {
        let counts =
            self.images.iter().map(|(&it, &least)| (it, count_images(binaries, it), least));
        let short: Vec<_> = counts.filter(|(_, count, least)| count < least).collect();
        let lost = |name| unmet::images(name, &short).charged_to(table, binaries[0].artifact);
        (!short.is_empty()).then(|| match binaries {
            [only] => Violation { path: only.path.clone(), ..lost(file_name(&only.path)) },
            _ => lost(&self.text),
        })
    }
}

fn counts(binary: Node) -> Result<BTreeMap<Target, usize>, String> {
    let mut images = BTreeMap::new();
    for entry in binary.entries()? {
        let count =
            entry.text()?.parse::<usize>().map_err(|_| entry.expected("a number of images"))?;
        let list = dialect::parse(entry.key).map_err(|message| entry.error(message))?;
        images.extend(list.targets.into_iter().map(|target| (target, count)));
    }
    Ok(images)
}

pub(super) fn has_device_code(binary: &Binary) -> bool {
    !binary.sidecars.is_empty() || binary.part_of.is_some() || binary.images().any(has_code)
}

pub(super) fn count_images(binaries: &[&Binary], target: Target) -> usize {
    let images = binaries.iter().flat_map(|binary| binary.images());
    images.filter(|image| has_code(image) && Selector(target).covers(image.target)).count()
}

/// The binaries that a glob matches, by their package.
pub(super) type Matches<'a> = BTreeMap<Option<ArtifactId>, Vec<&'a Binary>>;

impl Policy {
    /// For each required binary.
    pub(super) fn matches<'a>(&self, inventory: &'a Inventory) -> Vec<Matches<'a>> {
        let required = &self.file.required;
        let index = PathIndex::new(required.iter().map(|it| std::slice::from_ref(&it.glob)));
        let mut matches = vec![Matches::new(); required.len()];
        for binary in with_code(inventory).filter(|_| !required.is_empty()) {
            for at in index.candidates([&binary.path[..]]) {
                let Required { glob, build, .. } = &required[at];
                if self.placement.applies(*build, binary.artifact)
                    && glob.matches_path(&binary.path)
                {
                    let package = package_of(inventory, binary.artifact);
                    matches[at].entry(package).or_default().push(binary);
                }
            }
        }
        matches
    }

    /// The packages that belong to no build, and the required binaries and images that are not there.
    /// What `found` already fails for the same reason is not blamed twice.
    pub(super) fn unmet<'a>(&self, table: &Table, found: &[Violation]) -> Vec<Violation<'a>> {
        let (inventory, mut unmet) = (table.inventory(), Vec::new());
        let coded = with_code(inventory).filter(|_| !self.file.builds.is_empty());
        for artifact in BTreeSet::from_iter(coded.map(|it| it.artifact)) {
            if self.placement.build_of(artifact).is_none() {
                let name = artifact.map_or("the input".into(), |id| artifact_name(inventory, id));
                unmet.push(unmet::build(&name).charged_to(table, artifact));
            }
        }
        let gaps = found.iter().filter(|it| it.level == Level::Error && it.kind.is_gap);
        let short: BTreeMap<_, _> =
            gaps.filter_map(|it| it.subject).map(|it| (&it.path, it)).collect();
        let short: BTreeSet<_> =
            short.values().flat_map(|it| it.binaries()).map(|it| &it.path).collect();
        let empty =
            found.iter().filter(|it| it.kind.rule == Rule::NoDeviceCode && it.subject.is_none());
        let empty: BTreeSet<_> = empty.filter(|it| it.is_settled()).map(|it| it.artifact).collect();
        let all = self.file.required.iter().zip(self.matches(inventory)).enumerate();
        for (at, (required, matches)) in all {
            let mut lacking = self.lacking(required, &matches, table);
            lacking.retain(|artifact| !empty.contains(artifact));
            let absent =
                lacking.into_iter().map(|it| unmet::binary(&required.text).charged_to(table, it));
            let whole =
                matches.values().filter(|all| !all.iter().any(|it| short.contains(&it.path)));
            let fewer = whole
                .filter(|_| table.is_complete())
                .filter_map(|it| required.lost_images(it, table));
            let placed = |it| Violation { line: Some(required.line), entry: Some(at), ..it };
            unmet.extend(absent.chain(fewer).map(placed));
        }
        unmet
    }

    /// Each package of a build must have its binaries. For the top level one package is enough, but
    /// its alternatives must then have them too.
    fn lacking(
        &self,
        required: &Required,
        matches: &Matches,
        table: &Table,
    ) -> Vec<Option<ArtifactId>> {
        let package = |artifact| package_of(table.inventory(), artifact);
        let mut lacking = match required.build {
            Some(build) => self.placement.artifacts_of(build),
            None => table.lacking(matches.values().flatten().map(|it| it.artifact)),
        };
        lacking.retain(|&artifact| !matches.contains_key(&package(artifact)));
        lacking.dedup_by_key(|&mut artifact| package(artifact));
        lacking
    }
}
