//! No GPU loads a device library, so it is compared by the targets that it can be linked for.

use super::side::Side;
use super::{Change, Comparison, Difference};
use crate::arch::{Selector, Target, gpus_served};
use crate::judge::loader::Goal;

pub(super) fn loss<'a>(
    old: &'a Side<'a>,
    new: Option<&'a Side<'a>>,
    comparison: &Comparison,
) -> Option<Change<'a>> {
    let is_asked = |&target: &Target| {
        let served = gpus_served(target);
        comparison.gpus.is_empty() || comparison.gpus.iter().any(|gpu| served.contains(&gpu.arch))
    };
    // Code without a processor links into any.
    let kept = new.map_or(&[][..], |new| &new.subject.targets);
    let is_kept = |&target: &Target| kept.iter().any(|&it| Selector(it).includes(target));
    let lost = old.subject.targets.iter().filter(|it| is_asked(it) && !is_kept(it));
    let gpus: Vec<_> = lost.copied().map(Goal::Image).collect();
    if gpus.is_empty() || !comparison.kernels.is_empty() {
        return None;
    }
    if kept.is_empty() {
        return Some(Change::new(Difference::Gone, Some(old), None));
    }
    let target = gpus[0].target().filter(|_| gpus.len() == 1);
    Some(Change { gpus, target, ..Change::new(Difference::LostGpus, Some(old), new) })
}
