//! `--without`: what dropping some targets would save, and what GPUs would then make of the rest.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::arch::{Driver, Selector, Target};
use crate::inventory::{Binary, Image, Inventory, Weight};
use crate::judge::loader::{
    Fate, Goal, Outcome, Subject, oldest_driver, probes, replay, replay_without, subjects,
};

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct Without {
    /// Those of the build that the list covers.
    pub(super) targets: BTreeSet<Target>,
    pub(super) cost_bytes: u64,
    pub(super) stored_bytes: u64,
    /// The GPUs that use any of those targets now.
    pub(super) gpus: Vec<Consequence>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct Consequence {
    /// An architecture, or `future` for the NVIDIA GPUs still to come.
    pub(super) gpu: String,
    #[serde(flatten)]
    pub(super) change: Change,
}

/// Counts of kernels, each by the worst that happens to it in any unit of its binary.
#[derive(Clone, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct Change {
    /// Those that launch now.
    pub(super) kernels: usize,
    /// Those that would come from another image, by the same route as now.
    pub(super) moved: usize,
    /// Those that would need the driver to compile them, and do not now.
    pub(super) jit: usize,
    pub(super) lost: usize,
    /// The oldest driver that would do, if that is newer than now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) oldest_driver: Option<String>,
}

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Effect {
    Kept,
    Moved,
    Jit,
    Lost,
}

impl Without {
    pub(super) fn new(inventory: &Inventory, selectors: &[Selector]) -> Self {
        let is_dropped = |image: &Image| Selector::any_covers(selectors, image.target);
        let images = inventory.binaries.iter().flat_map(Binary::images);
        let dropped: Vec<_> = images.filter(|image| is_dropped(image)).collect();
        let total =
            |of: fn(&Image) -> u64| dropped.iter().map(|it| of(it)).fold(0, u64::saturating_add);

        let subjects = subjects(inventory);
        let is_for_x86 = Binary::are_for_x86(&inventory.binaries);
        let gpus =
            probes(&[inventory]).into_iter().filter(|gpu| !(is_for_x86 && gpu.is_arm_only()));
        let gpus = gpus.map(|gpu| (gpu.name, Goal::Gpu(gpu.arch)));
        let mut consequences = Vec::new();
        for (gpu, goal) in gpus.chain([("future".to_owned(), Goal::Future)]) {
            let change = Change::on(goal, &subjects, &is_dropped);
            if change.moved + change.jit + change.lost > 0 {
                consequences.push(Consequence { gpu, change });
            }
        }
        Self {
            targets: dropped.iter().map(|image| image.target).collect(),
            cost_bytes: total(|image| Weight::of(image).dropped_bytes),
            stored_bytes: total(|image| image.stored_bytes),
            gpus: consequences,
        }
    }
}

impl Change {
    fn on(goal: Goal, subjects: &[Subject<'_>], is_dropped: &dyn Fn(&Image) -> bool) -> Self {
        let mut change = Self::default();
        let (mut old_floor, mut new_floor): (Option<Driver>, Option<Driver>) = (None, None);
        for subject in subjects.iter().filter(|subject| subject.holds(goal.vendor())) {
            let before = replay(subject, goal, &[]);
            let after = replay_without(subject, goal, &[], is_dropped);
            old_floor = old_floor.max(oldest_driver(before.iter().copied()));
            new_floor = new_floor.max(oldest_driver(after.iter().copied()));
            let mut worst = subject.per_name(None);
            for (slot, occupant) in subject.slots.iter_enumerated() {
                let effect = effect(before[slot], after[slot], is_dropped);
                worst[occupant.name] = worst[occupant.name].max(effect);
            }
            worst.named.iter().chain([&worst.unnamed]).flatten().for_each(|&it| change.count(it));
        }
        change.oldest_driver = new_floor.filter(|_| new_floor > old_floor).map(|it| it.to_string());
        change
    }

    fn count(&mut self, effect: Effect) {
        self.kernels += 1;
        match effect {
            Effect::Kept => {}
            Effect::Moved => self.moved += 1,
            Effect::Jit => self.jit += 1,
            Effect::Lost => self.lost += 1,
        }
    }
}

/// `None` for a kernel that does not launch as it is.
fn effect(
    before: Outcome<'_>,
    after: Outcome<'_>,
    is_dropped: &dyn Fn(&Image) -> bool,
) -> Option<Effect> {
    before.fate.launches().then(|| match after.fate {
        Fate::Fails(_) => Effect::Lost,
        Fate::Jit if before.fate != Fate::Jit => Effect::Jit,
        _ if before.image.is_some_and(is_dropped) => Effect::Moved,
        Fate::Native | Fate::Jit | Fate::OnceLinked => Effect::Kept,
    })
}
