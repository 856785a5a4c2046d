//! The builds of a matrix: which `[[build]]` of a policy each package is held to.
//!
//! A build that was not given is not missed, so that wheels can be checked one at a time. In return,
//! all device code that was given must belong to some build.

use std::collections::{BTreeMap, BTreeSet};

use super::file::each;
use super::required::{Required, count_images, has_device_code};
use super::scope::Scope;
use super::source::Node;
use crate::inventory::{Artifact, ArtifactId, ArtifactKind, Binary, Inventory, Processor};
use crate::judge::wording::file_name;
use crate::pattern::Pattern;

#[derive(Clone, Debug)]
pub(super) struct Build {
    pub(super) package: Package,
    pub(super) scope: Scope,
}

/// Which packages are meant. What it leaves out may be anything.
#[derive(Clone, Debug, Default)]
pub(super) struct Package {
    project: Option<Pattern>,
    platform: Option<String>,
    files: Vec<Pattern>,
}

impl Package {
    pub(super) const KEYS: [&str; 3] = ["project", "platform", "file"];

    pub(super) fn read(table: Node) -> Result<Self, String> {
        let project = |name: &str| Pattern::new(&spelled_alike(name));
        let platform = |name: &str| Ok(name.trim().to_ascii_lowercase());
        Ok(Self {
            project: table.get("project").map(|it| it.read(project)).transpose()?,
            platform: table.get("platform").map(|it| it.read(platform)).transpose()?,
            files: each(table, "file", |item| item.read(Pattern::new))?,
        })
    }

    /// If it means an artifact, how many keys say so.
    pub(super) fn fit(&self, artifact: &Artifact) -> Option<usize> {
        let is_project = |own: &Pattern| {
            artifact.project.as_ref().is_some_and(|name| own.matches(&spelled_alike(name)))
        };
        // `windows`, `aarch64`, `linux-x86_64`, or a tag as its packages spell it.
        let is_platform = |own: &String| {
            artifact.platform.iter().flat_map(|it| it.split('-')).any(|part| part == own)
                || Artifact::default().for_platform(own).platform == artifact.platform
        };
        let is_file = self.files.iter().map(|it| it.matches(file_name(&artifact.path))).max();
        let keys = [
            self.project.as_ref().map(is_project),
            self.platform.as_ref().map(is_platform),
            is_file,
        ];
        (!keys.contains(&Some(false))).then(|| keys.iter().flatten().count())
    }
}

fn spelled_alike(project: &str) -> String {
    project.trim().to_ascii_lowercase().replace(['_', '.'], "-")
}

/// The published package that an artifact is. All other files of an input count as one.
pub(super) fn package_of(
    inventory: &Inventory,
    artifact: Option<ArtifactId>,
) -> Option<ArtifactId> {
    artifact.filter(|id| {
        let Artifact { kind, project, .. } = &inventory.artifacts[id.0];
        project.is_some() && !matches!(kind, ArtifactKind::Installed | ArtifactKind::Argument)
    })
}

/// Each artifact's place among a policy's builds.
#[derive(Clone, Debug, Default)]
pub(super) struct Placement {
    of_artifact: BTreeMap<Option<ArtifactId>, usize>,
    present: BTreeSet<usize>,
}

impl Placement {
    /// An artifact goes to the build that names it most closely. One that none names, such as an
    /// unpacked wheel, goes to the build of whose required binaries and targets it has the most.
    pub(super) fn new(builds: &[Build], required: &[Required], inventory: &Inventory) -> Self {
        let mut of_artifact = BTreeMap::new();
        let artifacts = (0..).map(ArtifactId).zip(&inventory.artifacts);
        for (id, artifact) in artifacts.filter(|it| !it.1.dependency) {
            let fits = builds
                .iter()
                .enumerate()
                .filter_map(|(at, it)| Some((it.package.fit(artifact)?, at)));
            of_artifact.extend(best(fits).map(|build| (Some(id), build)));
        }
        let mut unnamed = BTreeMap::<_, Vec<&Binary>>::new();
        for binary in with_code(inventory).filter(|it| !of_artifact.contains_key(&it.artifact)) {
            unnamed.entry(package_of(inventory, binary.artifact)).or_default().push(binary);
        }
        for binaries in unnamed.values().filter(|_| !builds.is_empty()) {
            let mut counts = BTreeMap::new();
            for required in required {
                let own =
                    binaries.iter().copied().filter(|it| required.glob.matches_path(&it.path));
                let own: Vec<_> = own.collect();
                let Some(build) = required.build.filter(|_| !own.is_empty()) else { continue };
                let targets = required.images.keys().filter(|&&it| count_images(&own, it) > 0);
                *counts.entry(build).or_insert(0) += 1 + targets.count();
            }
            let build = best(counts.into_iter().map(|(build, count)| (count, build)));
            of_artifact.extend(binaries.iter().filter_map(|it| Some((it.artifact, build?))));
        }
        Self { present: of_artifact.values().copied().collect(), of_artifact }
    }

    /// What belongs to no artifact goes with the rest, if that is all one build.
    pub(super) fn build_of(&self, artifact: Option<ArtifactId>) -> Option<usize> {
        let only = self.present.first().filter(|_| artifact.is_none() && self.present.len() == 1);
        self.of_artifact.get(&artifact).or(only).copied()
    }

    /// Whether the top level, or a build, is for an artifact.
    pub(super) fn applies(&self, build: Option<usize>, artifact: Option<ArtifactId>) -> bool {
        build.is_none() || build == self.build_of(artifact)
    }

    pub(super) fn is_present(&self, build: Option<usize>) -> bool {
        build.is_none_or(|build| self.present.contains(&build))
    }

    pub(super) fn present(&self) -> &BTreeSet<usize> {
        &self.present
    }

    pub(super) fn artifacts_of(&self, build: usize) -> Vec<Option<ArtifactId>> {
        self.of_artifact.iter().filter(|it| *it.1 == build).map(|it| *it.0).collect()
    }
}

/// The first of the builds with the highest score.
fn best(scores: impl Iterator<Item = (usize, usize)>) -> Option<usize> {
    scores.max_by_key(|&(score, build)| (score, std::cmp::Reverse(build))).map(|it| it.1)
}

/// The binaries that are judged, and hold or load device code.
pub(super) fn with_code(inventory: &Inventory) -> impl Iterator<Item = &Binary> {
    let is_judged =
        |it: &&Binary| it.artifact.is_none_or(|id| !inventory.artifacts[id.0].dependency);
    inventory.binaries.iter().filter(is_judged).filter(|it| has_device_code(it))
}

pub(super) fn is_for_arm(binary: &Binary) -> bool {
    binary.host.processor == Some(Processor::Aarch64)
}
