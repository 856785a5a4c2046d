//! Tells someone who built nothing which installed distribution will not run on a machine.
//!
//! Each [`Member`] of the inputs is judged by itself first: its kernels from the support table
//! (`kernels`), whether it can be loaded (`loading`), and whether it is the right build (`builds`).
//! What is proved to stop it is a failure, and what it merely lacks is a gap. Then `folding` puts the
//! distributions that only serve another under that one, where their failures become its gaps.

mod alternatives;
mod builds;
mod failure;
mod folding;
mod kernels;
mod loading;
mod member;
pub(crate) mod symptoms;

use serde::Serialize;

use crate::arch::{Gpu, Vendor};
use crate::inventory::{Inventory, Problem};
use crate::judge::check::Verdict;
use crate::judge::support::{Facts, Request, Support, Table, Tally};
use crate::read::environment::{Build, Environment};
use crate::read::machine::Machine;
pub(crate) use failure::{Cause, Failure};
pub(crate) use loading::{Reason, Unloadable};
use member::Member;

pub(crate) struct Diagnosis {
    /// With one GPU of each architecture.
    pub(crate) machine: Machine,
    /// Those that use a GPU or should, by name.
    pub(crate) distributions: Vec<Distribution>,
    pub(crate) problems: Vec<Problem>,
}

pub(crate) struct Distribution {
    pub(crate) name: String,
    pub(crate) version: Option<String>,
    pub(crate) path: Vec<String>,
    /// One for each of the machine's GPUs.
    pub(crate) states: Vec<State>,
    /// Of its own kernels, one for each GPU.
    pub(crate) tallies: Vec<Option<Tally>>,
    /// Whose GPUs it has code for.
    pub(crate) vendors: Vec<Vendor>,
    pub(crate) built_with: Option<Build>,
    /// Whether the user asked for it, as far as the installer tells.
    pub(crate) is_requested: bool,
    /// Whether an index of Python packages may have other releases of it.
    pub(crate) is_python: bool,
    /// Whether it compiles kernels as it runs, which no table has.
    pub(crate) compiles: bool,
    /// The distributions that it is folded under.
    pub(crate) serves: Vec<String>,
    pub(crate) failures: Vec<Failure>,
    /// What it lacks on a GPU where it does not fail: its own first, and the largest first.
    pub(crate) gaps: Vec<Failure>,
    /// The GPUs that it has code for, if it lacks that for one of the machine's.
    pub(crate) supports: Vec<Gpu>,
}

/// How a distribution runs on a GPU. Each is more pressing than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum State {
    /// Its code is for other vendors' GPUs, or it is a CPU build that serves another distribution.
    Unused,
    /// It has no kernels to judge, and compiles them as it runs.
    RunTime,
    Native,
    Jit,
    /// It lacks some kernels, or an optional library.
    Partial,
    /// Some of it could not be read.
    Unread,
    Fails,
}

/// Judges packages and binaries, where nothing is known of an installation.
pub(crate) fn diagnose(inventory: &Inventory, machine: Machine) -> Diagnosis {
    diagnose_installed(inventory, &Environment::default(), machine)
}

pub(crate) fn diagnose_installed(
    inventory: &Inventory,
    environment: &Environment,
    mut machine: Machine,
) -> Diagnosis {
    machine.gpus.sort_by_key(|gpu| gpu.arch);
    machine.gpus.dedup_by_key(|gpu| gpu.arch);
    let mut problems = inventory.problems.clone();
    let facts = match Facts::of(inventory) {
        Ok(facts) => facts,
        Err(problem) => {
            problems.push(problem);
            return Diagnosis { machine, distributions: Vec::new(), problems };
        }
    };
    let (gpus, drivers) = (machine.gpus.clone(), machine.drivers.clone());
    let table = Table::new(&facts, Request { gpus, drivers, ..Request::default() }, |_| None);
    let members = member::all(&table, environment);
    let served = folding::served(&members, environment);
    let judge = |(member, served): (&Member, &Vec<usize>)| {
        judge(member, !served.is_empty(), environment, &machine)
    };
    let mut distributions: Vec<_> = members.iter().zip(&served).map(judge).collect();
    builds::fail_wrong_ones(&mut distributions, &members, &served, &machine.gpus);
    folding::fold(&mut distributions, &members, &served, &machine.gpus);
    // An extension without kernels is of interest only if something is wrong with it.
    distributions.retain(|it| {
        it.state() != State::Unused
            || it.is_for_others(&machine.gpus)
            || it.built_with == Some(Build::Cpu)
    });
    distributions.sort_by(|a, b| a.name.cmp(&b.name));
    Diagnosis { machine, distributions, problems }
}

fn judge(
    member: &Member,
    serves: bool,
    environment: &Environment,
    machine: &Machine,
) -> Distribution {
    let mut distribution = member.distribution();

    for gpu in &machine.gpus {
        let mut verdict = kernels::judge(member, gpu, machine.processor);
        // Each of these is among its gaps too. What it compiles may stand in for what it brings.
        verdict.failures.retain(|it| match it.cause {
            Cause::OtherProcessor(_) => true,
            Cause::Driver(_) if serves => false,
            _ => !member.compiles,
        });
        // Leftovers for another vendor are never loaded.
        let is_used = verdict.tally.is_some()
            || distribution.vendors.is_empty()
            || distribution.vendors.contains(&gpu.arch.vendor());
        let is_foreign =
            verdict.failures.iter().any(|it| matches!(it.cause, Cause::OtherProcessor(_)));
        if is_used && !is_foreign {
            let loading = loading::judge(member, serves, environment, gpu);
            verdict.failures.extend(loading.failure);
            verdict.gaps.extend(loading.gaps);
        }
        let state = match verdict.tally.map(|it| it.support) {
            _ if !verdict.failures.is_empty() => State::Fails,
            _ if member.is_unread => State::Unread,
            Some(Support::NotJudged) => State::Unread,
            _ if !verdict.gaps.is_empty() => State::Partial,
            Some(Support::Partial | Support::Missing) => State::Partial,
            Some(Support::Jit) => State::Jit,
            Some(Support::Native) => State::Native,
            None if member.compiles && is_used => State::RunTime,
            None => State::Unused,
        };
        distribution.states.push(state);
        distribution.tallies.push(verdict.tally);
        verdict.failures.sort_by_key(|it| it.cause.rank());
        distribution.failures.extend(verdict.failures);
        distribution.gaps.extend(verdict.gaps.into_iter().filter(|_| state != State::Fails));
    }
    let lacking = distribution.failures.iter().filter(|it| it.cause.is_lack_of_code() && !serves);
    distribution.supports = kernels::supported(member, &Vec::from_iter(lacking.map(|it| &it.gpu)));
    distribution
}

impl Distribution {
    /// Whether all its code is for other vendors than those of `gpus`.
    fn is_for_others(&self, gpus: &[Gpu]) -> bool {
        !self.vendors.is_empty()
            && gpus.iter().all(|gpu| !self.vendors.contains(&gpu.arch.vendor()))
    }

    /// The most pressing of its states.
    pub(crate) fn state(&self) -> State {
        self.states.iter().copied().max().unwrap_or(State::Unused)
    }
}

impl Diagnosis {
    /// With no device code at all, nothing runs on the GPU.
    pub(crate) fn verdict(&self) -> Verdict {
        if !self.problems.is_empty() || self.count(State::Unread) > 0 {
            Verdict::Incomplete
        } else if self.distributions.is_empty() || self.count(State::Fails) > 0 {
            Verdict::Fail
        } else {
            Verdict::Pass
        }
    }

    /// Those that are folded under no other.
    pub(crate) fn unfolded(&self) -> impl Iterator<Item = &Distribution> {
        self.distributions.iter().filter(|it| it.serves.is_empty())
    }

    pub(crate) fn count(&self, state: State) -> usize {
        self.unfolded().filter(|it| it.state() == state).count()
    }
}
