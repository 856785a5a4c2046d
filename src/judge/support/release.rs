//! What the rest of the input means for each subject.
//!
//! Builds of one project for one platform are *alternatives*: a user installs just one, so each must
//! have whatever another has. Any other artifacts given together are parts of one release.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::Lists;
use crate::arch::{Target, Vendor};
use crate::inventory::{Artifact, ArtifactId, ArtifactKind, Binary, Inventory, Kernels, Role};
use crate::judge::loader::{Cause, Processes, Subject, SubjectKind, is_sycl, subjects};
use crate::judge::wording::file_name;

pub(crate) struct Release<'a> {
    pub(crate) inventory: &'a Inventory,
    /// The published builds of each project.
    builds: HashMap<&'a str, Vec<ArtifactId>>,
    /// The artifacts that serve each vendor without SYCL, as an alternative to a SYCL backend.
    suppliers: BTreeMap<Vendor, BTreeSet<Option<ArtifactId>>>,
    troubled: HashSet<&'a [String]>,
    code: OnceCell<HashMap<Option<ArtifactId>, Code>>,
    /// The vendors that some SYCL program has code for.
    pub(crate) vendors_of_programs: BTreeSet<Vendor>,
}

/// The targets of an artifact's own code, which leaves out the libraries that it bundles.
#[derive(Default)]
pub(crate) struct Code {
    pub(crate) any: Vec<Target>,
    pub(crate) general: Vec<Target>,
    /// Those of each folder of loose files.
    pub(crate) pools: BTreeSet<Vec<Target>>,
}

/// How much of a subject could not be read. The verdict is incomplete either way; this only keeps
/// us from calling absent what we did not see.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Damage {
    None,
    /// Images are listed, without their kernels.
    Images,
    /// Images may be missing from the list.
    Unseen,
}

impl Damage {
    pub(super) fn leaves_certain(self, cause: Cause) -> bool {
        match self {
            Self::None => true,
            Self::Images => cause != Cause::UnlinkedIr,
            Self::Unseen => cause < Cause::UnlinkedIr,
        }
    }
}

impl<'a> Release<'a> {
    pub(crate) fn new(inventory: &'a Inventory) -> Self {
        let mut builds = HashMap::<_, Vec<_>>::default();
        for (id, artifact) in (0..).map(ArtifactId).zip(&inventory.artifacts) {
            artifact
                .published_project()
                .into_iter()
                .for_each(|it| builds.entry(it).or_default().push(id));
        }
        let programs = inventory.binaries.iter().filter(|binary| is_sycl_program(binary));
        Self {
            inventory,
            builds,
            code: OnceCell::new(),
            suppliers: suppliers(inventory),
            troubled: inventory.problems.iter().map(|problem| &problem.path[..]).collect(),
            vendors_of_programs: programs.flat_map(Binary::images).map(|it| it.vendor).collect(),
        }
    }

    pub(crate) fn artifact(&self, id: ArtifactId) -> &'a Artifact {
        &self.inventory.artifacts[id.0]
    }

    /// The published builds of the same project, for any platform, itself included.
    pub(crate) fn builds_of(&self, id: ArtifactId) -> &[ArtifactId] {
        self.artifact(id)
            .published_project()
            .and_then(|it| self.builds.get(it))
            .map_or(&[], Vec::as_slice)
    }

    /// The builds that lack something which `holders` have, each with an alternative that has it.
    pub(crate) fn lacking(
        &self,
        holders: &BTreeSet<ArtifactId>,
    ) -> BTreeMap<ArtifactId, ArtifactId> {
        let (mut lacking, mut seen) = (BTreeMap::new(), HashSet::default());
        for &holder in holders {
            let artifact = self.artifact(holder);
            if seen.insert((&artifact.project, &artifact.platform)) {
                let builds = self.builds_of(holder).iter().filter(|build| !holders.contains(build));
                let builds =
                    builds.filter(|&&build| self.inventory.are_alternatives(build, holder));
                lacking.extend(builds.map(|&build| (build, holder)));
            }
        }
        lacking
    }

    /// What the artifact of a subject was built for.
    pub(crate) fn code_beside(&self, subject: &Subject) -> &Code {
        let by_artifact = self.code.get_or_init(|| {
            let mut by_artifact = HashMap::<_, Code>::default();
            for subject in subjects(self.inventory) {
                let code = by_artifact.entry(subject.artifact()).or_default();
                if !subject.is_device_library && !subject.binaries().any(|binary| binary.bundled) {
                    code.general.extend(Lists::new(&subject).general_targets(&subject));
                    code.any.extend(&subject.targets);
                    code.pools.extend(subject.is_pool().then(|| subject.targets.clone()));
                    for targets in [&mut code.general, &mut code.any] {
                        targets.sort_unstable();
                        targets.dedup();
                    }
                }
            }
            by_artifact
        });
        &by_artifact[&subject.artifact()]
    }

    /// Whether a vendor is served without SYCL, in a subject's artifact or one that installs beside it.
    pub(crate) fn is_supplied(&self, subject: &Subject, vendor: Vendor) -> bool {
        let Some(suppliers) = self.suppliers.get(&vendor) else { return false };
        let own = subject.artifact();
        let project =
            |id: Option<ArtifactId>| id.and_then(|id| self.artifact(id).published_project());
        suppliers.contains(&own)
            || suppliers
                .iter()
                .any(|&other| project(own).is_none() || project(own) != project(other))
    }

    pub(crate) fn damage(&self, subject: &Subject) -> Damage {
        let binaries = || subject.binaries();
        let own = |binary: &&Binary| self.troubled.contains(&binary.path[..]);
        let shows = |binary: &Binary| binary.images().any(|i| i.kernels == Kernels::Unknown);
        // A member that could not be opened is in no subject, yet might have filled its gaps.
        let beside = |path: &&[String]| match &subject.members.raw[0].binary.path[..] {
            [_] => path.first().is_some_and(|file| file.starts_with(&subject.path[0])),
            [package @ .., _] => path.starts_with(package) || package.starts_with(path),
            [] => false,
        };
        let is_engine = subject.targets.contains(&Target::tensorrt());
        if is_engine || binaries().filter(own).any(|binary| !shows(binary)) {
            Damage::Unseen
        } else if binaries().any(|binary| own(&binary)) {
            Damage::Images
        } else if subject.kind != SubjectKind::Binary && self.troubled.iter().any(beside) {
            Damage::Unseen
        } else {
            Damage::None
        }
    }
}

pub(crate) fn is_dependency(inventory: &Inventory, binary: &Binary) -> bool {
    binary.artifact.is_some_and(|id| inventory.artifacts[id.0].dependency)
}

pub(crate) fn is_sycl_program(binary: &Binary) -> bool {
    use crate::inventory::{Format, Runtime};
    binary.format == Format::Program
        && binary.units.iter().any(|unit| unit.runtime == Runtime::Sycl)
}

/// What a SYCL binary loads is part of its backend, and no alternative to it.
fn suppliers(inventory: &Inventory) -> BTreeMap<Vendor, BTreeSet<Option<ArtifactId>>> {
    let binaries = || inventory.binaries.iter().enumerate();
    let sycl = binaries().filter(|(_, binary)| is_sycl(binary)).map(|(index, _)| index);
    let sycl: HashSet<_> = Processes::new(inventory).with_libraries(sycl).collect();
    let mut suppliers = BTreeMap::<_, BTreeSet<_>>::new();
    for (_, binary) in
        binaries().filter(|(at, it)| !sycl.contains(at) && !is_dependency(inventory, it))
    {
        let main = binary.images().filter(|it| it.role == Role::Main && !it.kernels.is_none());
        for vendor in main.map(|image| image.vendor).collect::<BTreeSet<_>>() {
            suppliers.entry(vendor).or_default().insert(binary.artifact);
        }
    }
    suppliers
}

/// A package goes by its file's name, and an installed distribution by its name and version.
pub(crate) fn artifact_name(inventory: &Inventory, id: ArtifactId) -> String {
    let artifact = &inventory.artifacts[id.0];
    match (artifact.kind, &artifact.project, &artifact.version) {
        (ArtifactKind::Installed, Some(project), Some(version)) => format!("{project} {version}"),
        (ArtifactKind::Installed, Some(project), None) => project.clone(),
        (ArtifactKind::Argument, ..) => artifact.path.join("/"),
        _ => file_name(&artifact.path).to_owned(),
    }
}
