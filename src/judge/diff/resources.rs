//! Kernels that take more registers, stack or shared memory than they did.

use std::collections::{BTreeMap, BTreeSet};

use super::side::{Kernel, Side};
use super::{Change, Comparison, Difference};
use crate::arch::Target;
use crate::inventory::Resources;
use crate::judge::loader::{Goal, NameId, distinct_targets};

/// Added to both figures of a ratio, so that a few bytes where there were none do not rank first.
const SLACK: f64 = 16.0;

/// One kernel on one target.
pub(crate) struct Growth<'a> {
    pub(crate) name: &'a str,
    pub(crate) target: Target,
    old: Resources,
    new: Resources,
}

impl Growth<'_> {
    /// Each figure that both sides know, with its old and new value.
    pub(crate) fn figures(&self) -> impl Iterator<Item = (&'static str, u32, u32)> {
        let (old, new) = (self.old, self.new);
        let figures = [
            ("spills", old.spills, new.spills),
            ("stack", old.stack_bytes, new.stack_bytes),
            ("registers", Some(old.registers), Some(new.registers)),
            ("shared", Some(old.shared_bytes), Some(new.shared_bytes)),
        ];
        figures.into_iter().filter_map(|(name, old, new)| Some((name, old?, new?)))
    }

    fn began_to_spill(&self) -> bool {
        self.old.spills == Some(0) && self.new.spills > Some(0)
    }

    /// By how many times its fastest-growing figure grew.
    fn factor(&self) -> f64 {
        let factor = |(_, old, new)| (f64::from(new) + SLACK) / (f64::from(old) + SLACK);
        self.figures().map(factor).fold(0.0, f64::max)
    }
}

/// `kept` pairs the kernels that both sides have. Nothing is found unless resources were read.
pub(crate) fn changes<'a>(
    old: &'a Side<'a>,
    new: &'a Side<'a>,
    comparison: &Comparison,
    kept: &[(Kernel, Kernel)],
) -> Vec<Change<'a>> {
    let (before, after) = (usages(old), usages(new));
    if before.is_empty() || after.is_empty() {
        return Vec::new();
    }
    let (targets, mut growths) = (targets_asked_about(new, comparison), Vec::new());
    for (was, is) in kept.iter().filter_map(|&(was, is)| was.zip(is)) {
        let (Some(before), Some(after)) = (before.get(&was), after.get(&is)) else { continue };
        let name = new.subject.names[is];
        for (&target, &new) in after.iter().filter(|(target, _)| targets.contains(target)) {
            growths.extend(before.get(&target).map(|&old| Growth { name, target, old, new }));
        }
    }
    growths.retain(|growth| growth.factor() > 1.0);
    growths.sort_by(|a, b| b.factor().total_cmp(&a.factor()));
    let (spilling, others) = growths.into_iter().partition(Growth::began_to_spill);
    let change = |(difference, growths): (Difference<'a>, Vec<Growth<'a>>)| {
        let kernels: BTreeSet<_> = growths.iter().map(|growth| growth.name).collect();
        let first = growths.first()?.target;
        Some(Change {
            target: growths.iter().all(|growth| growth.target == first).then_some(first),
            kernels: kernels.into_iter().collect(),
            growths,
            ..Change::new(difference, Some(old), Some(new))
        })
    };
    let found = [(Difference::BeganToSpill, spilling), (Difference::Grew, others)];
    found.into_iter().filter_map(change).collect()
}

/// Where a kernel has several copies for one target, the heaviest stands for them.
fn usages(side: &Side<'_>) -> BTreeMap<NameId, BTreeMap<Target, Resources>> {
    let mut usages: BTreeMap<_, BTreeMap<_, Resources>> = BTreeMap::new();
    let weight = |it: &Resources| (it.spills, it.stack_bytes, it.registers, it.shared_bytes);
    for binary in side.subject.binaries() {
        for (kernel, target, resources) in Resources::of_kernels(binary) {
            let Ok(name) = side.subject.names.binary_search(&binary.name(kernel)) else { continue };
            let heaviest = usages.entry(name).or_default().entry(target).or_insert(resources);
            *heaviest = std::cmp::max_by_key(*heaviest, resources, weight);
        }
    }
    usages
}

/// Those that the named GPUs load; with none named, all.
fn targets_asked_about(side: &Side<'_>, comparison: &Comparison) -> Vec<Target> {
    if comparison.gpus.is_empty() {
        return side.subject.targets.clone();
    }
    let outcomes = comparison.gpus.iter().map(|it| side.row.outcomes(Goal::Gpu(it.arch), None));
    distinct_targets(outcomes.flatten().filter_map(|outcome| outcome.image))
}
