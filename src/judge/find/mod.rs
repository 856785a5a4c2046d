//! Looks for a project's newest release that runs on a machine. The verdicts are `doctor`'s.

mod search;

use crate::arch::{Gpu, Target};
use crate::inventory::{Binary, Inventory};
use crate::judge::check::Verdict;
use crate::judge::doctor::{Diagnosis, Distribution, State, diagnose};
use crate::read::machine::Machine;
pub(crate) use search::{Candidate, Outcome, Runs, Search};

/// What `doctor` says of one wheel, and what that means for the search.
pub(crate) fn judge(inventory: &Inventory, machine: &Machine) -> (Diagnosis, Outcome) {
    let diagnosis = diagnose(inventory, machine.clone());
    let gpus = &diagnosis.machine.gpus;
    // As in `doctor`, a CUDA build owes nothing to the machine's integrated GPU.
    let used = (0..gpus.len()).filter(|&column| state(&diagnosis, column) != State::Unused);
    let runs = used.clone().map(|column| runs(&diagnosis, column)).min().unwrap_or(Runs::No);
    let vendor = gpus.get(used.min().unwrap_or(0)).map(|gpu| gpu.arch.vendor());
    let gpu = gpus.iter().map(|gpu| gpu.arch).rfind(|arch| Some(arch.vendor()) == vendor);
    let newest = gpu.and_then(|gpu| newest_architecture(inventory, gpu));
    let outcome = Outcome { runs, newest, is_behind: newest < gpu };
    (diagnosis, outcome)
}

/// A wheel may hold others. The one that fares worst speaks for it.
pub(crate) fn own_distribution(diagnosis: &Diagnosis) -> Option<&Distribution> {
    diagnosis.unfolded().max_by_key(|it| it.state())
}

/// The wheel's state on one of the machine's GPUs.
pub(crate) fn state(diagnosis: &Diagnosis, column: usize) -> State {
    let unread = (!diagnosis.problems.is_empty()).then_some(State::Unread);
    own_distribution(diagnosis).map(|it| it.states[column]).max(unread).unwrap_or(State::Unused)
}

/// A partial release is ranked by what most of its kernels do.
fn runs(diagnosis: &Diagnosis, column: usize) -> Runs {
    let tally = own_distribution(diagnosis).and_then(|it| it.tallies[column]);
    match (state(diagnosis, column), tally) {
        _ if diagnosis.verdict() != Verdict::Pass => Runs::No,
        (State::Unused | State::Unread | State::Fails, _) => Runs::No,
        (State::Partial, Some(it)) if 2 * it.launching < it.kernels => Runs::InSmallPart,
        (State::Partial, Some(it)) if 2 * it.jit > it.launching => Runs::ByJit,
        (State::Jit, _) => Runs::ByJit,
        (State::Native | State::Partial | State::RunTime, _) => Runs::Natively,
    }
}

fn newest_architecture(inventory: &Inventory, like: Target) -> Option<Target> {
    let targets = inventory.binaries.iter().flat_map(Binary::images).map(|image| image.target);
    let targets =
        std::collections::BTreeSet::from_iter(targets.filter(|it| it.vendor() == like.vendor()));
    targets.into_iter().filter_map(Gpu::built_for).map(|gpu| gpu.arch).max()
}
