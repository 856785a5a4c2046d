//! The gaps that fail a promise and may be deliberate, as one short list.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::{Level, Rule};
use crate::judge::loader::Goal;
use crate::judge::rules::{Remark, Violation, family_fix};

/// The kernels of one library that fall short on the same GPUs, with the same hint.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DoubtfulGap {
    pub(crate) path: Vec<String>,
    /// Those with most kernels first; empty where the binary tells none.
    pub(crate) sources: Vec<String>,
    /// Mangled and sorted.
    pub(crate) kernels: Vec<String>,
    pub(crate) gpus: Vec<String>,
    pub(crate) hint: &'static str,
}

/// A gap whose fix is known, or that a policy has something to say about, is told in full instead.
pub(super) fn is_listed(violation: &Violation) -> bool {
    let is_required =
        || violation.row.is_some_and(|row| violation.slots().any(|it| row.is_required(it)));
    let is_stub = violation.kind.rule == Rule::HollowKernel && !is_required();
    violation.level == Level::Error
        && violation.kind.is_gap
        && violation.row.is_some_and(|row| row.request.asks())
        && violation.slots().next().is_some()
        && (violation.has_hint() || is_stub)
        && violation.remarks.iter().all(|it| matches!(it, Remark::Compiled { .. }))
        && (is_stub || violation.subject.is_none_or(|it| family_fix(it, violation).is_none()))
}

#[derive(Default)]
struct Source<'a> {
    kernels: HashSet<&'a str>,
    goals: BTreeMap<Goal, String>,
}

pub(super) fn list(violations: &[Violation]) -> Vec<DoubtfulGap> {
    let mut by_source = BTreeMap::<_, Source>::new();
    for violation in violations.iter().filter(|it| is_listed(it)) {
        let name = |goal: Goal| {
            let gpu = violation.gpus.iter().find(|gpu| Goal::Gpu(gpu.arch) == goal);
            gpu.map_or_else(|| goal.to_string(), |gpu| gpu.name.clone())
        };
        for kernel in &violation.kernels {
            let hint = kernel.hint.map_or("body compiled out", |hint| hint.brief());
            let source =
                by_source.entry((&violation.path, hint, violation.source_of(kernel))).or_default();
            source.kernels.extend(kernel.name);
            for goal in violation.goals() {
                source.goals.entry(goal).or_insert_with(|| name(goal));
            }
        }
    }
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for ((path, hint, file), Source { kernels, goals }) in by_source {
        alike.entry((path, hint, goals)).or_default().push((file, kernels));
    }
    let gaps = alike.into_iter().map(|((path, hint, goals), mut sources)| {
        sources.sort_by_key(|(_, kernels)| std::cmp::Reverse(kernels.len()));
        let kernels: BTreeSet<_> = sources.iter().flat_map(|(_, kernels)| kernels).collect();
        DoubtfulGap {
            path: path.clone(),
            sources: sources.iter().filter_map(|(file, _)| file.map(str::to_owned)).collect(),
            kernels: kernels.into_iter().map(|&name| name.to_owned()).collect(),
            gpus: goals.into_values().collect(),
            hint,
        }
    });
    let mut gaps: Vec<_> = gaps.collect();
    gaps.sort_by(|a, b| (&a.path, b.kernels.len()).cmp(&(&b.path, a.kernels.len())));
    gaps
}
