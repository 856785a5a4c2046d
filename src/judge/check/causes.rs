//! Gathers the violations that are one cause on several GPUs, so that a person reads it once.

use foldhash::{HashMap, HashSet};

use super::{Affected, Remark, Rule, Violation};
use crate::judge::loader::{Slot, Subject};

/// The places of the violations of each such cause, and the one violation that tells it.
pub(super) fn causes<'a>(violations: &[Violation<'a>]) -> Vec<(Vec<usize>, Violation<'a>)> {
    let (mut groups, mut places) = (Vec::<Vec<usize>>::new(), HashMap::default());
    for (at, it) in violations.iter().enumerate().filter(|(_, it)| may_join(it)) {
        // Deliberate gaps and short lists differ from GPU to GPU, and are one cause all the same.
        let varies = it.is_excused() || it.facts.spans_units();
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
            (it.is_excused(), it.is_renamed()),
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
fn identity<'a>(kernel: &Affected<'a>) -> Result<Slot, Option<&'a str>> {
    kernel.slot.ok_or(kernel.name)
}

/// The other rules word what is particular to a GPU, such as its sub-group sizes.
fn may_join(violation: &Violation) -> bool {
    let rule = violation.kind.rule;
    let spans_goals = if violation.kind.is_change {
        matches!(rule, Rule::LostTarget | Rule::LostKernel | Rule::JitOnly)
            && !violation.aims.is_empty()
            && !violation.kernels.is_empty()
    } else {
        violation.aims.len() == 1
            && matches!(
                rule,
                Rule::MissingTarget
                    | Rule::PartialTarget
                    | Rule::MissingKernel
                    | Rule::DriverTooOld
                    | Rule::JitOnly
                    | Rule::UnlinkedIr
                    | Rule::HollowKernel
            )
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
    let mut aims: Vec<_> = all().flat_map(|it| it.aims.clone()).collect();
    if whole.kind.is_change {
        aims.sort();
    }
    whole.aimed(aims)
}
