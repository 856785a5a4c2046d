//! `size-budget`: a package or its device code takes more room than the policy allows.

use std::collections::{BTreeMap, BTreeSet};

use super::violation::Describe;
use super::{Definition, Demands, Violation};
use crate::arch::{Selector, Target};
use crate::inventory::{Artifact, ArtifactId, ArtifactKind, Binary};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::support::Table;
use crate::judge::wording::{Wording, file_name, listed};
use crate::numbers::size;
use crate::pattern::Paths;

pub(super) const DEFINITION: Definition = Definition {
    summary: "a size is over the policy's limit",
    about: "The device code is larger than the policy allows, as it is stored in its binaries. \
            With `measure = \"package\"`, the package itself is.",
    at_run_time: &["Nothing fails, but a package index may refuse the upload."],
    causes: &["A target or many template instances were added.", "Debug information was left in."],
    fixes: &[
        "CMake: drop minor architectures that an older cubin already serves",
        "nvcc: `--compress-mode=size`, which needs driver 550",
        "hipcc, DPC++: `--offload-compress`",
        "PyTorch: shorten `TORCH_CUDA_ARCH_LIST`",
    ],
    kinds: &[&DEVICE_CODE, &PACKAGE, &UNMEASURED],
    on_release,
    ..Definition::SILENT
};

const DEVICE_CODE: Kind = Kind::new(
    Rule::SizeBudget,
    "device-code",
    Level::Error,
    "the stored bytes of the matching images are over the limit",
);

const PACKAGE: Kind =
    Kind::new(Rule::SizeBudget, "package", Level::Error, "a package's own size is over the limit");
const UNMEASURED: Kind = Kind::new(
    Rule::SizeBudget,
    "unmeasured",
    Level::Error,
    "the budget is on a package, and the input is a folder without one",
);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Measure {
    DeviceCode,
    Package,
}

#[derive(Clone, Debug)]
pub(crate) struct Budget {
    pub(crate) measure: Measure,
    pub(crate) paths: Paths,
    /// With none, every image counts.
    pub(crate) targets: Vec<Selector>,
    pub(crate) max: u64,
    pub(crate) line: usize,
    /// Those of its build, if it belongs to one.
    pub(crate) artifacts: Option<Vec<Option<ArtifactId>>>,
}

impl Budget {
    pub(crate) fn is_for(&self, artifact: Option<ArtifactId>) -> bool {
        self.artifacts.as_ref().is_none_or(|own| own.contains(&artifact))
    }
}

fn on_release<'a>(table: &'a Table<'a>, demands: &'a Demands) -> Vec<Violation<'a>> {
    let judge = |budget: &'a Budget| match budget.measure {
        Measure::DeviceCode => on_device_code(table, budget),
        Measure::Package => on_packages(table, budget),
    };
    demands.budgets.iter().flat_map(judge).collect()
}

fn matching<'a>(table: &'a Table<'a>, budget: &'a Budget) -> impl Iterator<Item = &'a Binary> {
    let judged = table.subjects().flat_map(|subject| subject.binaries());
    judged.filter(|binary| budget.is_for(binary.artifact) && budget.paths.matches(&binary.path))
}

/// Builds of one project are never installed together, so each has the budget to itself.
fn on_device_code<'a>(table: &'a Table<'a>, budget: &'a Budget) -> Vec<Violation<'a>> {
    let mut by_build = BTreeMap::<_, Vec<&Binary>>::new();
    for binary in matching(table, budget) {
        let build = binary.artifact.filter(|&id| table.release.builds_of(id).len() > 1);
        by_build.entry(build).or_default().push(binary);
    }
    let mut violations = Vec::new();
    for (build, binaries) in by_build {
        let Some(violation) = excess(budget, &binaries) else { continue };
        violations.push(match binaries[..] {
            [only] => Violation { path: only.path.clone(), artifact: only.artifact, ..violation },
            _ => violation.charged_to(table, build),
        });
    }
    violations
}

/// An index limits each file, so each package has the budget to itself, with or without device
/// code. A path may name the package, or a binary in it.
fn on_packages<'a>(table: &'a Table<'a>, budget: &'a Budget) -> Vec<Violation<'a>> {
    let artifacts = &table.inventory().artifacts;
    let holders: BTreeSet<_> = matching(table, budget).map(|it| it.artifact).collect();
    // An archive of wheels is not what gets uploaded.
    let packages = artifacts.iter().filter(|it| it.kind != ArtifactKind::Argument);
    let wrappers: BTreeSet<_> = packages.filter_map(|it| it.path.first()).collect();
    let is_wrapper = |it: &Artifact| {
        it.kind == ArtifactKind::Argument && it.path.first().is_some_and(|it| wrappers.contains(it))
    };
    let (mut violations, mut is_measured) = (Vec::new(), false);
    for (artifact, id) in artifacts.iter().zip((0..).map(ArtifactId)) {
        let is_meant = budget.paths.matches(&artifact.path) || holders.contains(&Some(id));
        let is_judged =
            is_meant && budget.is_for(Some(id)) && !artifact.dependency && !is_wrapper(artifact);
        let Some(bytes) = artifact.bytes.filter(|_| is_judged) else { continue };
        is_measured = true;
        if bytes > budget.max {
            let violation = Violation::new(&PACKAGE, TooLarge { max: budget.max, bytes });
            violations.push(violation.charged_to(table, Some(id)));
        }
    }
    if !is_measured && (!holders.is_empty() || budget.paths.globs().is_empty()) {
        violations.push(Violation::new(&UNMEASURED, Unmeasured).charged_to(table, None));
    }
    violations.into_iter().map(|it| Violation { line: Some(budget.line), ..it }).collect()
}

fn excess<'a>(budget: &'a Budget, binaries: &[&Binary]) -> Option<Violation<'a>> {
    let mut sizes = BTreeMap::<Target, u64>::new();
    let images = binaries.iter().flat_map(|binary| binary.images());
    for image in images.filter(|image| Selector::any_covers(&budget.targets, image.target)) {
        *sizes.entry(image.target).or_default() += image.stored_bytes;
    }
    let target = if let [only] = budget.targets[..] { Some(only.0) } else { None };
    (sizes.values().sum::<u64>() > budget.max).then(|| Violation {
        target,
        line: Some(budget.line),
        ..Violation::new(&DEVICE_CODE, Excess { budget, sizes })
    })
}

struct Excess<'a> {
    budget: &'a Budget,
    sizes: BTreeMap<Target, u64>,
}

impl Describe for Excess<'_> {
    fn describe(&self, _: &Violation) -> Wording {
        let Budget { paths, targets, max, .. } = self.budget;
        let globs = listed(paths.globs().iter().map(|glob| glob.as_str()));
        let place = if globs.is_empty() { globs } else { format!(" in {globs}") };
        let code = if targets.is_empty() {
            "device".into()
        } else {
            listed(targets.iter().map(|it| it.0))
        };
        let total: u64 = self.sizes.values().sum();
        let mut largest: Vec<_> = self.sizes.iter().collect();
        largest.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
        let largest =
            largest.iter().take(5).map(|(target, bytes)| format!("{target} {}", size(**bytes)));
        let (total, over, max) = (size(total), size(total - max), size(*max));
        Wording::new(format!("{code} code{place} takes {total}, {over} over its budget of {max}"))
            .detail(format!("largest: {}", listed(largest)))
            .help("`fatscope list --sizes` shows what to cut")
    }
}

struct TooLarge {
    max: u64,
    bytes: u64,
}

impl Describe for TooLarge {
    fn describe(&self, violation: &Violation) -> Wording {
        let (name, over) = (file_name(&violation.path), size(self.bytes - self.max));
        let (bytes, max) = (size(self.bytes), size(self.max));
        Wording::new(format!("{name} takes {bytes}, {over} over its budget of {max}"))
            .help("`fatscope list --sizes` shows what each target costs in it")
    }
}

struct Unmeasured;

impl Describe for Unmeasured {
    fn describe(&self, _: &Violation) -> Wording {
        Wording::new("the budget on the package's size was not checked: no package was given")
            .help("check the wheel or other package itself, and not its unpacked files")
    }
}
