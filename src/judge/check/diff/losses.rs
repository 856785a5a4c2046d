//! What got worse between a library and its successor.

use std::collections::{BTreeMap, BTreeSet};

use super::side::{Copies, Kernel, OnGpu, Side};
use super::{Change, Comparison, Difference};
use crate::arch::{Driver, Gpu, Target};
use crate::judge::check::Aim;
use crate::judge::loader::{Goal, sidecars};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Lost {
    MachineCode,
    Everything,
    Kernels,
}

/// What the GPUs that are reported together have in common.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Anchor {
    /// The old image that served them.
    Image(Target),
    Alone(Goal),
}

/// Losses with the same key are reported together.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Loss {
    lost: Lost,
    anchor: Anchor,
    /// Empty if everything is lost, whichever kernels ran there.
    kernels: Vec<Kernel>,
}

#[derive(Default)]
struct Affected {
    gpus: Vec<Aim>,
    /// Of the new side; if everything is lost, of the old.
    kernels: BTreeSet<Kernel>,
}

pub(super) struct Losses<'a> {
    old: &'a Side<'a>,
    new: &'a Side<'a>,
    comparison: &'a Comparison<'a>,
    /// The kernels on both sides, as each numbers them.
    kept: Vec<(Kernel, Kernel)>,
    losses: BTreeMap<Loss, Affected>,
    /// By the new floor, then the old.
    floors: BTreeMap<(Driver, Option<Driver>), Vec<Aim>>,
}

impl<'a> Losses<'a> {
    pub(super) fn new(
        old: &'a Side<'a>,
        new: &'a Side<'a>,
        comparison: &'a Comparison<'a>,
        kept: Vec<(Kernel, Kernel)>,
    ) -> Self {
        Self { old, new, comparison, kept, losses: BTreeMap::new(), floors: BTreeMap::new() }
    }

    /// For a library and its successor, which no longer has the `removed` kernels.
    pub(super) fn of_library(mut self, gpus: &[Aim], removed: &[Kernel]) -> Vec<Change<'a>> {
        for gpu in gpus {
            let before = self.old.on(gpu.goal);
            let asked = self.kept.iter().map(|&(old, _)| old).chain(removed.iter().copied());
            let ran: Vec<_> = asked.filter(|&old| before.copies[old].launching > 0).collect();
            let Some(&first) = ran.first() else { continue };
            let after = self.new.on(gpu.goal);
            if self.compares_kernels() && after.copies.values().all(|copies| copies.launching == 0)
            {
                self.record(Lost::Everything, gpu, before.copies[first].from, ran);
            } else {
                self.compare(gpu, &before, &after);
            }
        }
        self.changes().chain(self.lost_sidecars(gpus)).collect()
    }

    /// For kernels that moved to another library.
    pub(super) fn of_moved(mut self, gpus: &[Aim]) -> Vec<Change<'a>> {
        for gpu in gpus {
            let before = self.old.on(gpu.goal);
            if self.kept.iter().any(|&(old, _)| before.copies[old].launching > 0) {
                self.compare(gpu, &before, &self.new.on(gpu.goal));
            }
        }
        self.changes().collect()
    }

    fn changes(&self) -> impl Iterator<Item = Change<'a>> {
        let losses = self.losses.iter().map(|(loss, affected)| self.loss(loss, affected));
        losses.chain(self.floors.iter().map(|(&floors, gpus)| self.raised_floor(floors, gpus)))
    }

    fn compare(&mut self, gpu: &Aim, before: &OnGpu, after: &OnGpu) {
        if let Some(floor) = after.oldest_driver.filter(|&floor| Some(floor) > before.oldest_driver)
        {
            self.floors.entry((floor, before.oldest_driver)).or_default().push(gpu.clone());
        }
        if !self.compares_kernels() {
            return;
        }
        // A new unit for one GPU adds failing copies of a shared template, and takes none away.
        self.record_where(Lost::Kernels, gpu, before, after, |old, new| {
            new.launching < old.launching && new.failing > old.failing
                || (old.launching > 0 && new.launching == 0)
        });
        self.record_where(Lost::MachineCode, gpu, before, after, |old, new| {
            new.native < old.native && new.jit > old.jit
        });
    }

    fn record_where(
        &mut self,
        lost: Lost,
        gpu: &Aim,
        before: &OnGpu,
        after: &OnGpu,
        is_worse: fn(Copies, Copies) -> bool,
    ) {
        let worse =
            self.kept.iter().filter(|&&(old, new)| is_worse(before.copies[old], after.copies[new]));
        let (olds, news): (Vec<Kernel>, Vec<Kernel>) = worse.copied().unzip();
        if let Some(&first) = olds.first() {
            self.record(lost, gpu, before.copies[first].from, news);
        }
    }

    fn record(&mut self, lost: Lost, gpu: &Aim, from: Option<Target>, kernels: Vec<Kernel>) {
        let image = from.filter(|_| !self.comparison.singles_out(gpu.goal));
        let anchor = image.map_or(Anchor::Alone(gpu.goal), Anchor::Image);
        let key = if lost == Lost::Everything { Vec::new() } else { kernels.clone() };
        let affected = self.losses.entry(Loss { lost, anchor, kernels: key }).or_default();
        affected.gpus.push(gpu.clone());
        affected.kernels.extend(kernels);
    }

    fn change(&self, difference: Difference<'a>, gpus: &[Aim]) -> Change<'a> {
        let target = if let [only] = gpus { only.goal.target() } else { None };
        Change {
            gpus: gpus.to_vec(),
            target,
            ..Change::new(difference, Some(self.old), Some(self.new))
        }
    }

    fn loss(&self, loss: &Loss, Affected { gpus, kernels }: &Affected) -> Change<'a> {
        let (difference, side) = match loss.lost {
            Lost::MachineCode => (Difference::TurnedToJit, self.new),
            Lost::Everything => (Difference::LostGpus, self.old),
            Lost::Kernels => (Difference::LostKernels, self.new),
        };
        let target = match loss.anchor {
            Anchor::Alone(gpu) => gpu.target(),
            Anchor::Image(image) => match Gpu::arch_of(image) {
                Some(own) if gpus.iter().any(|gpu| gpu.goal == Goal::Gpu(own)) => Some(own),
                _ if matches!(image, Target::Sm(_) | Target::IntelGpu(_)) => gpus[0].goal.target(),
                _ => Some(image),
            },
        };
        Change {
            target,
            kernels: side.names(kernels.iter().copied()),
            ..self.change(difference, gpus)
        }
    }

    fn raised_floor(&self, (new, old): (Driver, Option<Driver>), gpus: &[Aim]) -> Change<'a> {
        let promised = (self.comparison.promised)(&self.new.subject.path, new.vendor());
        self.change(Difference::RaisedFloor { old, new, promised }, gpus)
    }

    /// Code in files beside the library, which may lie outside what was scanned.
    pub(super) fn lost_sidecars(&self, gpus: &[Aim]) -> Vec<Change<'a>> {
        let mut changes = Vec::new();
        for old in self.old.subject.sidecars() {
            // Without the sidecar, the code is back inside the library.
            let Some(new) = self.new.subject.sidecars().find(|new| new.kind == old.kind) else {
                continue;
            };
            // Their kernels have been compared.
            if old.is_rejoined && new.is_rejoined {
                continue;
            }
            let is_lost =
                |gpu: &&Aim| !sidecars::fails(old, gpu.goal) && sidecars::fails(new, gpu.goal);
            let (apart, together): (Vec<_>, Vec<_>) = gpus
                .iter()
                .filter(is_lost)
                .cloned()
                .partition(|gpu| self.comparison.singles_out(gpu.goal));
            let groups = apart.chunks(1).chain((!together.is_empty()).then_some(&together[..]));
            changes.extend(groups.map(|gpus| self.change(Difference::LostSidecar(new), gpus)));
        }
        changes
    }

    /// A sidecar's kernels are tuned anew for each release, and its library answers for its GPUs.
    fn compares_kernels(&self) -> bool {
        !self.new.subject.is_sidecar() || !self.comparison.kernels.is_empty()
    }
}
