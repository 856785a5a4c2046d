//! Gathers the violations that are one cause on several GPUs, so that a person reads it once.

use foldhash::{HashMap, HashSet};

use crate::judge::loader::{Slot, Subject};
use crate::judge::rules::{Kernel, Remark, Violation};

/// The places of the violations of each such cause, and the one violation that tells it.
pub(super) fn causes<'a>(violations: &[Violation<'a>]) -> Vec<(Vec<usize>, Violation<'a>)> {
    let (mut groups, mut places) = (Vec::<Vec<usize>>::new(), HashMap::default());
    for (at, it) in violations.iter().enumerate().filter(|(_, it)| may_join(it)) {
        // Deliberate gaps and short lists differ from GPU to GPU, and are one cause all the same.
        let varies = it.has_hint() || it.facts.spans_units();
        let kernels: Option<Vec<_>> = (!varies).then(|| it.kernels.iter().map(identity).collect());
        let goal = it.goals().next().map(|goal| (goal.vendor(), goal.is_image()));
        let subject = it.subject.map(std::ptr::from_ref::<Subject>);
        let key = (
            it.kind.rule,
            it.kind.name,
            it.level,
            subject,
            it.place(),
            goal,
            kernels,
            it.needs.map(|driver| driver.to_string()),
            &it.remarks,
            (it.has_hint(), super::doubtful::is_listed(it)),
            it.kernels.is_empty().then(|| it.facts.describe(it).details),
        );
        let place = *places.entry(key).or_insert_with(|| {
            groups.push(Vec::new());
            groups.len() - 1
        });
        groups[place].push(at);
    }
    groups.retain(|group| group.len() > 1);
    groups.into_iter().map(|group| (group.clone(), merged(&group, violations))).collect()
}

/// A slot, or for a diff's kernels, which have none, the name.
fn identity<'a>(kernel: &Kernel<'a>) -> Result<Slot, Option<&'a str>> {
    kernel.slot.ok_or(kernel.name)
}

fn may_join(violation: &Violation) -> bool {
    let spans_goals = violation.kind.spans_gpus
        && match violation.kind.is_change {
            true => !violation.goals.is_empty() && !violation.kernels.is_empty(),
            false => violation.goals.len() == 1,
        };
    let is_accepted =
        |it: &Remark| matches!(it, Remark::AcceptedByName { .. } | Remark::AcceptedGap { .. });
    spans_goals && !violation.remarks.iter().any(is_accepted)
}

fn merged<'a>(group: &[usize], violations: &[Violation<'a>]) -> Violation<'a> {
    let all = || group.iter().map(|&at| &violations[at]);
    let mut seen = HashSet::default();
    let kernels = all().flat_map(|it| &it.kernels).filter(|kernel| seen.insert(identity(kernel)));
    let whole = Violation { kernels: kernels.copied().collect(), ..violations[group[0]].clone() };
    let mut goals: Vec<_> = all().flat_map(|it| it.goals()).collect();
    if whole.kind.is_change {
        goals.sort();
    }
    let gpus = if whole.row.is_some() { whole.gpus } else { &[] };
    Violation { gpus, ..whole.for_goals(goals) }
}
