//! Tells someone who built nothing which installed distribution will not run on a machine.
//!
//! The verdicts are those of `check`. This module sorts them by distribution, and keeps what a user
//! can act on: gaps that look deliberate and advice for builders are dropped.

mod alternatives;
pub(crate) mod environment;
mod failure;
pub(crate) mod symptoms;

use foldhash::HashMap;
use serde::Serialize;

use crate::arch::{Gpu, Vendor};
use crate::inventory::{Artifact, ArtifactId, Inventory, Problem};
use crate::judge::check::{
    Demands, Examination, Level, Report, Request, Rule, Verdict, Violation, reach,
};
use crate::judge::loader::{Goal, Subject};
use crate::read::machine::Machine;
pub(crate) use failure::{Cause, Failure};

pub(crate) struct Diagnosis {
    /// With one GPU of each architecture.
    pub(crate) machine: Machine,
    /// Those with device code, by name.
    pub(crate) distributions: Vec<Distribution>,
    pub(crate) problems: Vec<Problem>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Distribution {
    pub(crate) name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) version: Option<String>,
    path: Vec<String>,
    /// The worst of `states`, apart from GPUs that it does not use.
    pub(crate) state: State,
    /// One for each of the machine's GPUs.
    pub(crate) states: Vec<State>,
    /// Whose GPUs it has code for.
    pub(crate) vendors: Vec<Vendor>,
    pub(crate) failures: Vec<Failure>,
    /// The GPUs that it does run on, if it lacks code for one of the machine's.
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "failure::architectures")]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub(crate) supports: Vec<Gpu>,
}

/// How a distribution runs on a GPU. Each is more pressing than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    /// Its code is for other vendors' GPUs.
    Unused,
    Native,
    Jit,
    /// Some of it could not be read.
    Unread,
    Fails,
}

/// What the examination says of one artifact.
#[derive(Default)]
struct Chart<'a> {
    subjects: Vec<&'a Subject<'a>>,
    violations: Vec<&'a Violation<'a>>,
}

/// The inventory must be read to `Depth::Host`.
pub(crate) fn diagnose(inventory: &Inventory, mut machine: Machine) -> Diagnosis {
    machine.gpus.sort_by_key(|gpu| gpu.arch);
    machine.gpus.dedup_by_key(|gpu| gpu.arch);
    let request = Request {
        gpus: machine.gpus.clone(),
        drivers: machine.drivers.clone(),
        ..Request::default()
    };
    let demands = Demands::default();
    let examination = Examination::new(inventory, request, |_| None, &demands);
    let (violations, report) = examination.hear();
    let report = examination.report(report, &[], "");

    let mut charts = HashMap::<_, Chart>::default();
    for subject in examination.subjects() {
        charts.entry(subject.artifact()).or_default().subjects.push(subject);
    }
    for violation in violations.iter().filter(|it| it.subject.is_some()) {
        charts.entry(violation.artifact).or_default().violations.push(violation);
    }
    let ward = Ward::new(inventory, &machine, &report);
    let mut distributions = Vec::new();
    for (id, artifact) in (0..).map(ArtifactId).zip(&inventory.artifacts) {
        let chart = charts.remove(&Some(id)).unwrap_or_default();
        distributions.extend(ward.distribution(id, artifact, &chart));
    }
    distributions.sort_by(|a, b| a.name.cmp(&b.name));
    fail_if_none_is_used(&mut distributions, &machine.gpus);
    Diagnosis { machine, distributions, problems: inventory.problems.clone() }
}

/// What every distribution is judged with.
struct Ward<'a> {
    inventory: &'a Inventory,
    machine: &'a Machine,
    /// By each subject's path, how many kernels it has for each GPU; `None` where it is not asked.
    kernels: HashMap<&'a [String], Vec<Option<usize>>>,
    unread: Vec<&'a [String]>,
}

impl<'a> Ward<'a> {
    fn new(inventory: &'a Inventory, machine: &'a Machine, report: &'a Report) -> Self {
        let mut kernels = HashMap::default();
        for row in &report.coverage.rows {
            let counts = row.cells.iter().map(|cell| cell.as_ref().map(|cell| cell.kernels));
            kernels.insert(&row.path[..], counts.collect());
        }
        let unread = report.artifacts.iter().filter(|it| it.verdict == Verdict::Incomplete);
        Self { inventory, machine, kernels, unread: unread.map(|it| &it.path[..]).collect() }
    }

    fn distribution(
        &self,
        id: ArtifactId,
        artifact: &Artifact,
        chart: &Chart,
    ) -> Option<Distribution> {
        let is_unread = self.unread.contains(&&artifact.path[..]);
        let (mut states, mut failures) = (Vec::new(), Vec::new());
        for (column, gpu) in self.machine.gpus.iter().enumerate() {
            let errors = self.errors(chart, column);
            let state = if !errors.is_empty() {
                State::Fails
            } else if is_unread {
                State::Unread
            } else {
                self.route(chart, column)
            };
            states.push(state);
            let all: usize = chart.subjects.iter().filter_map(|it| self.kernels(it, column)).sum();
            let lost: usize = errors.iter().map(|error| error.names().len().max(1)).sum();
            failures.extend(failure::from_errors(&errors, gpu, 2 * lost < all));
        }
        let (vendors, state) = (vendors(chart), states.iter().copied().max()?);
        if vendors.is_empty() && state == State::Unused {
            return None;
        }
        let lacks_code = |it: &&Failure| !matches!(it.cause, Cause::Driver(_));
        let lacking: Vec<_> =
            failures.iter().filter(lacks_code).map(|it| it.gpu.arch.vendor()).collect();
        Some(Distribution {
            name: artifact.project.clone().unwrap_or_else(|| artifact.path.join("/")),
            version: artifact.version.clone(),
            path: artifact.path.clone(),
            state,
            states,
            vendors,
            failures,
            supports: self.supported(id, &lacking),
        })
    }

    fn kernels(&self, subject: &Subject, column: usize) -> Option<usize> {
        self.kernels.get(&subject.path[..])?.get(column).copied()?
    }

    /// The violations that concern one GPU. Those that name none concern any that the subject is for.
    fn on_gpu<'v>(&self, chart: &Chart<'v>, column: usize) -> Vec<&'v Violation<'v>> {
        let goal = Goal::Gpu(self.machine.gpus[column].arch);
        let is_for_it = |it: &Subject| it.targets.is_empty() || self.kernels(it, column).is_some();
        let concerns = |violation: &&Violation| {
            violation.goals().any(|own| own == goal)
                || (violation.aims.is_empty() && violation.subject.is_some_and(is_for_it))
        };
        chart.violations.iter().copied().filter(concerns).collect()
    }

    fn errors<'v>(&self, chart: &Chart<'v>, column: usize) -> Vec<&'v Violation<'v>> {
        let mut errors = self.on_gpu(chart, column);
        errors.retain(|violation| violation.level == Level::Error);
        let is_at_fault = |subject: &Subject| errors.iter().any(|it| it.path == subject.path);
        let mut working = chart.subjects.clone();
        working.retain(|subject| self.kernels(subject, column).is_some() && !is_at_fault(subject));
        let is_replaced =
            |it: &Subject| working.iter().any(|other| alternatives::replaces(other, it));
        errors.retain(|violation| !violation.subject.is_some_and(is_replaced));
        errors
    }

    /// One probe kernel among thousands, as in cuBLAS, makes nobody wait.
    fn route(&self, chart: &Chart, column: usize) -> State {
        let counts = chart.subjects.iter().filter_map(|subject| self.kernels(subject, column));
        let Some(kernels) = counts.reduce(usize::saturating_add) else { return State::Unused };
        let by_jit =
            self.on_gpu(chart, column).into_iter().filter(|it| it.kind.rule == Rule::JitOnly);
        let compiled: usize = by_jit.map(|violation| violation.names().len().max(1)).sum();
        if compiled * 100 > kernels { State::Jit } else { State::Native }
    }

    /// The GPUs of these vendors that an artifact runs on, and that this machine could take.
    fn supported(&self, id: ArtifactId, vendors: &[Vendor]) -> Vec<Gpu> {
        if vendors.is_empty() {
            return Vec::new();
        }
        let is_arm = self.machine.gpus.iter().any(Gpu::is_arm_only);
        let mut gpus: Vec<_> =
            reach(self.inventory, Some(id)).into_iter().map(|it| it.gpu).collect();
        gpus.retain(|gpu| vendors.contains(&gpu.arch.vendor()) && (is_arm || !gpu.is_arm_only()));
        gpus
    }
}

fn vendors(chart: &Chart) -> Vec<Vendor> {
    let with_kernels = chart.subjects.iter().filter(|subject| !subject.is_device_library);
    let mut vendors = Vec::new();
    for subject in with_kernels {
        let external = subject.kpack_targets().unwrap_or_default();
        let own = subject.modules.iter().flat_map(|module| module.images()).map(|it| it.vendor);
        vendors.extend(own.chain(external.iter().map(|target| target.vendor())));
        vendors.sort_unstable();
        vendors.dedup();
    }
    vendors
}

/// Leftovers for another vendor do no harm, but here they are all there is.
fn fail_if_none_is_used(distributions: &mut [Distribution], gpus: &[Gpu]) {
    if distributions.iter().all(|it| it.state == State::Unused) {
        for distribution in distributions {
            distribution.state = State::Fails;
            distribution.states.fill(State::Fails);
            distribution.failures = gpus.iter().map(Failure::other_vendor).collect();
        }
    }
}

impl Diagnosis {
    /// With no device code at all, nothing runs on the GPU: the CPU's builds were installed.
    pub(crate) fn verdict(&self) -> Verdict {
        if !self.problems.is_empty() {
            Verdict::Incomplete
        } else if self.distributions.is_empty() || self.count(State::Fails) > 0 {
            Verdict::Fail
        } else {
            Verdict::Pass
        }
    }

    pub(crate) fn count(&self, state: State) -> usize {
        self.distributions.iter().filter(|it| it.state == state).count()
    }
}
