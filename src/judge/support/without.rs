//! `--without`: what dropping some targets would save, and what GPUs would then make of the rest.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Row, Table};
use crate::arch::{Driver, Selector, Target};
use crate::inventory::{Binary, Image, Weight};
use crate::judge::loader::{Goal, Launch, Outcome, oldest_driver, probes};

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Without {
    /// Those of the build that the list covers.
    pub(crate) targets: BTreeSet<Target>,
    pub(crate) cost_bytes: u64,
    pub(crate) stored_bytes: u64,
    /// The GPUs that use any of those targets now.
    pub(crate) gpus: Vec<Consequence>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Consequence {
    /// An architecture, or `future` for the NVIDIA GPUs still to come.
    pub(crate) gpu: String,
    #[serde(flatten)]
    pub(crate) change: Effects,
}

/// Counts of kernels, each by the worst that happens to it in any unit of its binary.
#[derive(Clone, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Effects {
    /// Those that launch now.
    pub(crate) kernels: usize,
    /// Those that would come from another image, by the same route as now.
    pub(crate) moved: usize,
    /// Those that would need the driver to compile them, and do not now.
    pub(crate) jit: usize,
    pub(crate) lost: usize,
    /// The oldest driver that would do, if that is newer than now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) oldest_driver: Option<String>,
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
    pub(crate) fn new(table: &Table, selectors: &[Selector]) -> Self {
        let inventory = table.inventory();
        let is_dropped = |image: &Image| Selector::any_covers(selectors, image.target);
        let images = inventory.binaries.iter().flat_map(Binary::images);
        let dropped: Vec<_> = images.filter(|image| is_dropped(image)).collect();
        let total =
            |of: fn(&Image) -> u64| dropped.iter().map(|it| of(it)).fold(0, u64::saturating_add);

        let is_for_x86 = Binary::are_for_x86(&inventory.binaries);
        let gpus =
            probes(&[inventory]).into_iter().filter(|gpu| !(is_for_x86 && gpu.is_arm_only()));
        let gpus = gpus.map(|gpu| (gpu.name, Goal::Gpu(gpu.arch)));
        let mut consequences = Vec::new();
        for (gpu, goal) in gpus.chain([("future".to_owned(), Goal::Future)]) {
            let change = Effects::on(goal, &table.rows, &is_dropped);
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

impl Effects {
    fn on(goal: Goal, rows: &[Row], is_dropped: &dyn Fn(&Image) -> bool) -> Self {
        let mut change = Self::default();
        let (mut old_floor, mut new_floor): (Option<Driver>, Option<Driver>) = (None, None);
        for row in rows.iter().filter(|row| row.subject.holds(goal.vendor())) {
            let (subject, driver) = (&row.subject, row.request.driver_for(goal));
            let (before, (after, _)) =
                (row.outcomes(goal, driver), row.replay(goal, driver, is_dropped));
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
    before.launch.launches().then(|| match after.launch {
        Launch::Fails(_) => Effect::Lost,
        Launch::Jit if before.launch != Launch::Jit => Effect::Jit,
        _ if before.image.is_some_and(is_dropped) => Effect::Moved,
        Launch::Native | Launch::Jit | Launch::OnceLinked => Effect::Kept,
    })
}
