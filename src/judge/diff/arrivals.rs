//! What a release has that the one before had not: libraries, kernels, and gaps in those.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use foldhash::HashSet;

use super::side::Side;
use super::{Change, Difference, Releases};
use crate::arch::Gpu;
use crate::judge::loader::{Cause, Goal, NameId, Slot};
use crate::judge::support::{Row, reaches};

impl<'a> Releases<'a> {
    /// A kernel that only moved between libraries is not new.
    pub(crate) fn arrived(&'a self) -> Vec<Change<'a>> {
        let known: HashSet<&str> = self.olds.iter().flat_map(Side::kernels).collect();
        let continued: HashSet<usize> = self.successors.iter().flatten().copied().collect();
        let was_split = self
            .olds
            .iter()
            .map(|old| old.subject.modules.is_empty() && old.subject.has_external_code());
        let had_unseen: HashSet<usize> = self
            .successors
            .iter()
            .zip(was_split)
            .filter_map(|(at, it)| at.filter(|_| it))
            .collect();
        let served_by_others = OnceCell::new();
        let (mut libraries, mut changes) = (Vec::new(), Vec::new());
        for (at, side @ &Side { row, subject, .. }) in self.news.iter().enumerate() {
            // A sidecar's kernels are tuned anew for each release, and a split library's may be old.
            if subject.is_sidecar() || subject.modules.is_empty() || had_unseen.contains(&at) {
                continue;
            }
            let fresh = side.named().filter(|(name, _)| !known.contains(name)).map(|(_, id)| id);
            let mut fresh: Vec<_> =
                fresh.filter(|&id| self.comparison.asks_for(subject.names[id])).collect();
            fresh.sort_unstable();
            let is_new = !continued.contains(&at);
            if fresh.is_empty() && !(is_new && self.comparison.kernels.is_empty()) {
                continue;
            }
            let change = |difference| Change {
                kernels: side.names(fresh.iter().copied().map(Some)),
                ..Change::new(difference, None, Some(side))
            };
            let mut gpus = self.gpus_for(side);
            gpus.retain(|&gpu| is_meant_for(row, gpu, is_new));
            if is_new {
                libraries.push(change(Difference::NewLibrary));
                let served = served_by_others.get_or_init(|| self.served_by(&continued));
                gpus.retain(|gpu| served.contains(gpu));
            } else {
                changes.push(change(Difference::NewKernels));
            }
            for (gpus, slots) in gaps(row, &gpus, &fresh, is_new) {
                let target = if let [only] = &gpus[..] { only.target() } else { None };
                let gap = Change::new(Difference::NewGap, None, Some(side));
                changes.push(Change { gpus, named: self.comparison.gpus, target, slots, ..gap });
            }
        }
        libraries.into_iter().chain(changes).collect()
    }

    /// The GPUs on which anything of some new sides launches.
    fn served_by(&self, sides: &HashSet<usize>) -> HashSet<Goal> {
        let launches =
            |&goal: &Goal| sides.iter().any(|&at| !self.news[at].row.entry(goal).met.is_empty());
        self.gpus.iter().copied().filter(launches).collect()
    }
}

/// A few units with PTX reach many GPUs that the project's own list leaves out. A new library is
/// held to the list of its artifact.
fn is_meant_for(row: &Row, goal: Goal, is_new: bool) -> bool {
    let subject = &row.subject;
    let list = match is_new {
        true => row.release.code_beside(subject).general.clone(),
        false => row.lists().general_targets(subject),
    };
    let is_for_arm = matches!(goal, Goal::Gpu(gpu) if Gpu::of(gpu).is_arm_only());
    let has_list = list.iter().any(|target| target.vendor() == goal.vendor());
    (!has_list || reaches(&list, goal)) && !(is_for_arm && row.is_for_x86())
}

/// The `fresh` kernels by the GPUs that they miss with no sign of intent. In a library that is not
/// new itself, only the GPUs that run its other kernels count.
fn gaps<'a>(
    row: &'a Row<'a>,
    gpus: &[Goal],
    fresh: &[NameId],
    is_new: bool,
) -> BTreeMap<Vec<Goal>, Vec<Slot>> {
    let is_fresh = |slot: Slot| {
        row.subject.slots[slot].name.is_some_and(|it| fresh.binary_search(&it).is_ok())
    };
    let mut missed = BTreeMap::<Slot, Vec<Goal>>::new();
    for &gpu in gpus.iter().filter(|&&gpu| !fresh.is_empty() && row.answers_for(gpu)) {
        let entry = row.entry(gpu).with_hints();
        if is_new || !entry.met.iter().copied().all(is_fresh) {
            let faults = entry
                .gaps
                .iter()
                .filter(|gap| gap.hint.is_none() && !matches!(gap.cause, Cause::Stub(_)));
            for gap in faults.filter(|gap| is_fresh(gap.slot)) {
                missed.entry(gap.slot).or_default().push(gpu);
            }
        }
    }
    let mut by_gpus = BTreeMap::<_, Vec<_>>::new();
    missed.into_iter().for_each(|(slot, gpus)| by_gpus.entry(gpus).or_default().push(slot));
    by_gpus
}
