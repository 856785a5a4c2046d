//! Puts the distributions that were installed only to serve another under that one.
//!
//! PyTorch requires cuSPARSELt, which has nothing for a T4. Nobody chose that library, and PyTorch
//! runs without it, so it does not fail: it makes PyTorch partial.

use foldhash::{HashMap, HashSet};

use super::{Cause, Distribution, Failure, Member, State};
use crate::arch::Gpu;
use crate::read::environment::Environment;

/// For each member, the members that it serves.
pub(super) fn served(members: &[Member], environment: &Environment) -> Vec<Vec<usize>> {
    let numbered = members.iter().enumerate();
    let member_of: HashMap<_, _> =
        numbered.filter_map(|(at, it)| Some((it.installed?.0, at))).collect();
    let can_lead = |it: &Member| it.has_code() || it.compiles || it.is_framework();
    let required_by = |leader: &Member| -> HashSet<usize> {
        let Some((start, _)) = leader.installed else {
            // Packages that are not installed say nothing of their requirements.
            let is_beside =
                |&it: &usize| members[it].installed.is_none() && members[it].is_library();
            return (0..members.len())
                .filter(is_beside)
                .filter(|_| leader.is_framework())
                .collect();
        };
        required(environment, start).iter().filter_map(|it| member_of.get(it).copied()).collect()
    };
    let below: Vec<_> = members
        .iter()
        .map(|it| if can_lead(it) { required_by(it) } else { HashSet::default() })
        .collect();
    let is_folded = |own: usize| {
        let member = &members[own];
        !member.is_framework()
            && (member.is_library() || !member.installed.is_some_and(|(_, it)| it.is_requested))
            && (0..members.len()).any(|it| below[it].contains(&own) && !below[own].contains(&it))
    };
    let leaders: Vec<_> = (0..members.len()).filter(|&it| !is_folded(it)).collect();
    let served_by = |own: usize| {
        let all: Vec<_> = leaders
            .iter()
            .copied()
            .filter(|&it| !leaders.contains(&own) && below[it].contains(&own))
            .collect();
        // cuBLAS is PyTorch's, and not also that of everything which requires PyTorch.
        let is_nearest = |&it: &usize| {
            !all.iter().any(|&other| below[it].contains(&other) && !below[other].contains(&it))
        };
        all.iter().copied().filter(is_nearest).collect()
    };
    (0..members.len()).map(served_by).collect()
}

/// All that a distribution requires. An extra counts for its libraries alone, since the user chose
/// any Python package in it.
fn required(environment: &Environment, start: usize) -> HashSet<usize> {
    let all = &environment.installed;
    let (mut reached, mut pending) = (HashSet::default(), vec![start]);
    while let Some(number) = pending.pop() {
        for it in &all[number].requirements {
            let counts =
                |&next: &usize| next != start && (it.extra.is_none() || !all[next].has_python);
            pending.extend(it.installed.filter(counts).filter(|&next| reached.insert(next)));
        }
    }
    reached
}

pub(super) fn fold(
    all: &mut [Distribution],
    members: &[Member],
    served: &[Vec<usize>],
    gpus: &[Gpu],
) {
    for (own, served) in served.iter().enumerate().filter(|(_, served)| !served.is_empty()) {
        // What Python fails to import stops whatever imports it.
        let is_import =
            |it: &Failure| matches!(it.cause, Cause::Unloadable(_) | Cause::Overwritten(_));
        if !members[own].is_library() && all[own].failures.iter().any(is_import) {
            continue;
        }
        all[own].serves = served.iter().map(|&it| all[it].name.clone()).collect();
        let failures = std::mem::take(&mut all[own].failures);
        all[own].gaps.splice(..0, failures);
        for (column, gpu) in gpus.iter().enumerate() {
            let state = all[own].states[column];
            let passed_on = if state == State::Fails { State::Partial } else { state };
            all[own].states[column] = passed_on;
            let gaps: Vec<_> = all[own].gaps.iter().filter(|gap| gap.gpu == *gpu).collect();
            let gap = if state == State::Fails {
                gaps.first().copied().cloned()
            } else {
                together(&gaps)
            };
            let gap = gap.map(|gap| Failure { within: Some(all[own].name.clone()), ..gap });
            for &leader in served {
                let leader = &mut all[leader];
                if passed_on >= State::Partial
                    && (State::RunTime..State::Fails).contains(&leader.states[column])
                {
                    leader.states[column] = leader.states[column].max(passed_on);
                    leader.gaps.extend(gap.clone());
                }
            }
        }
    }
    for it in all {
        it.gaps.sort_by_key(|gap| {
            (gap.within.is_some(), gap.cause.rank().min(3), std::cmp::Reverse(gap.kernels))
        });
    }
}

/// The gaps of a distribution that runs in part, as one.
fn together(gaps: &[&Failure]) -> Option<Failure> {
    let mut merged = Failure::merged(gaps.iter().copied())?;
    // One library without code, or one that needs a driver, does not speak for the rest.
    if merged.cause == Cause::NoCode || gaps.iter().any(|it| it.cause.rank() != merged.cause.rank())
    {
        merged.cause = Cause::Kernels;
    }
    Some(merged)
}
