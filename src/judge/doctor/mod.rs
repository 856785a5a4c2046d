//! Tells someone who built nothing which installed distribution will not run on a machine.
//!
//! Each state is read from the support table. The errors of a lenient `check` say who is to blame, so
//! a gap that looks deliberate leaves a distribution partial.

mod alternatives;
pub(crate) mod environment;
mod failure;
pub(crate) mod symptoms;

use serde::Serialize;

use crate::arch::{Gpu, Vendor};
use crate::inventory::{Artifact, ArtifactId, Problem};
use crate::judge::check::{Check, Level, Verdict};
use crate::judge::loader::Goal;
use crate::judge::rules::{Demands, Violation};
use crate::judge::support::{Facts, Request, Row, Summary, Support, Table};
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
    /// Some of it does not work, and nothing shows that to be a fault.
    Partial,
    /// Some of it could not be read.
    Unread,
    Fails,
}

pub(crate) fn diagnose(facts: &Facts, mut machine: Machine) -> Diagnosis {
    machine.gpus.sort_by_key(|gpu| gpu.arch);
    machine.gpus.dedup_by_key(|gpu| gpu.arch);
    let (gpus, drivers) = (machine.gpus.clone(), machine.drivers.clone());
    let request = Request { gpus, drivers, strict: Some(false), ..Request::default() };
    let (table, demands) = (Table::new(facts, request, |_| None), Demands::default());
    let (mut errors, _) = Check { table: &table, demands: &demands }.run();
    errors.retain(|it| it.level == Level::Error && it.row.is_some());
    let artifacts = (0..).map(ArtifactId).zip(&facts.artifacts);
    let judge = |(id, artifact)| distribution(&table, id, artifact, &machine.gpus, &errors);
    let mut distributions: Vec<_> = artifacts.filter_map(judge).collect();
    distributions.sort_by(|a, b| a.name.cmp(&b.name));
    fail_if_none_is_used(&mut distributions, &machine.gpus);
    Diagnosis { machine, distributions, problems: facts.problems.clone() }
}

fn distribution<'a>(
    table: &'a Table<'a>,
    id: ArtifactId,
    artifact: &Artifact,
    gpus: &[Gpu],
    errors: &[Violation],
) -> Option<Distribution> {
    let rows: Vec<_> = table.rows_of(Some(id)).collect();
    let (mut states, mut failures) = (Vec::new(), Vec::new());
    for gpu in gpus {
        let goal = Goal::Gpu(gpu.arch);
        let is_about = |error: &Violation, row: &Row| {
            error.row.is_some_and(|own| std::ptr::eq(&own.subject.path, &row.subject.path))
                && if error.goals.is_empty() {
                    row.answers_for(goal)
                } else {
                    error.goals.contains(&goal)
                }
        };
        let is_at_fault = |row: &Row| errors.iter().any(|error| is_about(error, row));
        let is_replaced = |row: &Row| {
            let mut working = rows.iter().filter(|it| it.answers_for(goal) && !is_at_fault(it));
            is_at_fault(row) && working.any(|it| alternatives::replaces(&it.subject, &row.subject))
        };
        let loaded: Vec<_> = rows.iter().copied().filter(|row| !is_replaced(row)).collect();
        let errors =
            Vec::from_iter(errors.iter().filter(|it| loaded.iter().any(|row| is_about(it, row))));
        let tally = Summary::of(loaded, gpu).map(|summary| summary.tally);
        states.push(match tally.map(|tally| tally.support) {
            _ if !errors.is_empty() => State::Fails,
            None => State::Unused,
            Some(Support::Native) => State::Native,
            Some(Support::Jit) => State::Jit,
            Some(Support::Partial | Support::Missing) => State::Partial,
            Some(Support::NotJudged) => State::Unread,
        });
        let mostly_runs = tally.is_some_and(|it| 2 * it.launching > it.kernels);
        failures.extend(failure::from_errors(&errors, gpu, mostly_runs));
    }
    let (vendors, state) = (vendors(&rows), states.iter().copied().max()?);
    if vendors.is_empty() && state == State::Unused {
        return None;
    }
    let lacks_code = |it: &&Failure| !matches!(it.cause, Cause::Driver(_));
    let lacking: Vec<_> =
        failures.iter().filter(lacks_code).map(|it| it.gpu.arch.vendor()).collect();
    let is_arm = gpus.iter().any(Gpu::is_arm_only);
    let all = if lacking.is_empty() { Vec::new() } else { table.runs_on(Some(id)) };
    let mut supports: Vec<_> =
        all.into_iter().filter(|it| it.tally.support <= Support::Jit).map(|it| it.gpu).collect();
    supports.retain(|gpu| lacking.contains(&gpu.arch.vendor()) && (is_arm || !gpu.is_arm_only()));
    Some(Distribution {
        name: artifact.project.clone().unwrap_or_else(|| artifact.path.join("/")),
        version: artifact.version.clone(),
        path: artifact.path.clone(),
        state,
        states,
        vendors,
        failures,
        supports,
    })
}

fn vendors(rows: &[&Row]) -> Vec<Vendor> {
    let mut vendors = Vec::new();
    for subject in rows.iter().map(|row| &row.subject).filter(|it| !it.is_device_library) {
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
