//! What got worse between a library and its successor.

use std::collections::{BTreeMap, BTreeSet};

use super::side::{Copies, Kernel, Side};
use super::{Change, Comparison, Difference};
use crate::arch::{Driver, Gpu, Target};
use crate::demangle::stable_kernel;
use crate::judge::loader::{Cause, Fault, Goal, PerName, Slot, oldest_driver, sidecars};
use crate::judge::support::{Entry, Gap};
use crate::judge::wording::Wording;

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
struct Extent {
    gpus: Vec<Goal>,
    /// Of the new side; if everything is lost, of the old.
    kernels: BTreeSet<Kernel>,
    /// The copies of those that fail on the new side.
    slots: BTreeSet<Slot>,
    /// What the loader said, if it has more to say than that an image is gone.
    cause: Option<Wording>,
}

pub(crate) struct Losses<'a> {
    old: &'a Side<'a>,
    new: &'a Side<'a>,
    comparison: &'a Comparison<'a>,
    /// The kernels on both sides, as each numbers them.
    kept: Vec<(Kernel, Kernel)>,
    losses: BTreeMap<Loss, Extent>,
    /// By the new floor, then the old.
    floors: BTreeMap<(Driver, Option<Driver>), Vec<Goal>>,
    /// The new faults that stop no kernel which both sides hold.
    faults: Vec<(Fault<'a>, Vec<Goal>)>,
}

impl<'a> Losses<'a> {
    pub(crate) fn new(
        old: &'a Side<'a>,
        new: &'a Side<'a>,
        comparison: &'a Comparison<'a>,
        kept: Vec<(Kernel, Kernel)>,
    ) -> Self {
        let (losses, floors, faults) = Default::default();
        Self { old, new, comparison, kept, losses, floors, faults }
    }

    /// For a library and its successor, which no longer has the `removed` kernels.
    pub(crate) fn of_library(mut self, gpus: &[Goal], removed: &[Kernel]) -> Vec<Change<'a>> {
        for &gpu in gpus {
            let before = self.old.row.entry(gpu);
            let copies = self.old.copies(&before);
            let asked = self.kept.iter().map(|&(old, _)| old).chain(removed.iter().copied());
            let ran: Vec<_> = asked.filter(|&old| copies[old].launching > 0).collect();
            let Some(&first) = ran.first() else { continue };
            let after = self.new.row.entry(gpu);
            if self.compares_kernels() && after.met.is_empty() {
                self.record(Lost::Everything, &after, copies[first].from, ran);
            } else {
                self.compare(&before, &copies, &after);
                self.compare_faults(&before, &after);
            }
        }
        self.changes().chain(self.lost_sidecars(gpus)).collect()
    }

    /// For kernels that moved to another library.
    pub(crate) fn of_moved(mut self, gpus: &[Goal]) -> Vec<Change<'a>> {
        for &gpu in gpus {
            let before = self.old.row.entry(gpu);
            let copies = self.old.copies(&before);
            if self.kept.iter().any(|&(old, _)| copies[old].launching > 0) {
                self.compare(&before, &copies, &self.new.row.entry(gpu));
            }
        }
        self.changes().collect()
    }

    fn changes(&self) -> impl Iterator<Item = Change<'a>> {
        let losses = self.losses.iter().map(|(loss, extent)| self.loss(loss, extent));
        let faults = self.faults.iter().map(|(fault, gpus)| Change {
            kernels: fault.unlisted.clone(),
            cause: Some(fault.wording.clone()),
            ..self.change(Difference::NewFault, gpus)
        });
        let floors = self.floors.iter().map(|(&floors, gpus)| self.raised_floor(floors, gpus));
        losses.chain(faults).chain(floors)
    }

    fn compare(&mut self, before: &Entry, copies: &PerName<Copies>, after: &Entry) {
        let floor = |it: &Entry| oldest_driver(it.met.iter().map(|&slot| it.outcomes[slot]));
        if let (old, Some(new)) = (floor(before), floor(after))
            && Some(new) > old
        {
            self.floors.entry((new, old)).or_default().push(after.goal);
        }
        if !self.compares_kernels() {
            return;
        }
        let now = self.new.copies(after);
        for lost in [Lost::Kernels, Lost::MachineCode] {
            let is_worse = |old: Copies, new: Copies| match lost {
                Lost::MachineCode => new.native < old.native && new.jit > old.jit,
                // A new unit for one GPU adds failing copies of a shared template, and takes none away.
                _ => {
                    new.launching < old.launching
                        && (new.failing > old.failing || (new.launching == 0 && new.failing > 0))
                }
            };
            let worse = self.kept.iter().filter(|&&(old, new)| is_worse(copies[old], now[new]));
            let (olds, news): (Vec<Kernel>, Vec<Kernel>) = worse.copied().unzip();
            if let Some(&first) = olds.first() {
                self.record(lost, after, copies[first].from, news);
            }
        }
    }

    fn compare_faults(&mut self, before: &Entry, after: &Entry<'a>) {
        let stable = |name: &&'a str| stable_kernel(name);
        let old: BTreeSet<_> =
            before.all_faults().flat_map(|it| &it.unlisted).map(|it| stable_kernel(it)).collect();
        for fault in after.all_faults().filter(|fault| fault.slots.is_empty()) {
            let mut unlisted = fault.unlisted.clone();
            unlisted.retain(|name| self.comparison.asks_for(name) && !old.contains(&stable(name)));
            let is_new_kind = self.comparison.kernels.is_empty()
                && before.all_faults().all(|it| it.kind != fault.kind);
            if !is_new_kind && unlisted.is_empty() {
                continue;
            }
            let is_apart = self.comparison.singles_out(after.goal);
            match self.faults.iter_mut().find(|(it, _)| !is_apart && it.wording == fault.wording) {
                Some((_, gpus)) => gpus.push(after.goal),
                None => self.faults.push((Fault { unlisted, ..fault.clone() }, vec![after.goal])),
            }
        }
    }

    fn record(
        &mut self,
        lost: Lost,
        after: &Entry,
        from: Option<Target>,
        mut kernels: Vec<Kernel>,
    ) {
        let image = from.filter(|_| !self.comparison.singles_out(after.goal));
        let anchor = image.map_or(Anchor::Alone(after.goal), Anchor::Image);
        kernels.sort_unstable();
        let key = if lost == Lost::Everything { Vec::new() } else { kernels.clone() };
        let extent = self.losses.entry(Loss { lost, anchor, kernels: key }).or_default();
        let is_lost = |gap: &&Gap| match lost {
            Lost::MachineCode => false,
            Lost::Everything => true,
            Lost::Kernels => kernels.binary_search(&self.new.kernel_in(gap.slot)).is_ok(),
        };
        let gaps: Vec<_> = after.gaps.iter().filter(is_lost).collect();
        if extent.cause.is_none() {
            extent.cause = gaps.iter().find_map(|gap| cause_of(gap, after));
        }
        extent.slots.extend(gaps.iter().filter(|_| lost == Lost::Kernels).map(|gap| gap.slot));
        extent.gpus.push(after.goal);
        extent.kernels.extend(kernels);
    }

    fn change(&self, difference: Difference<'a>, gpus: &[Goal]) -> Change<'a> {
        let target = if let [only] = gpus { only.target() } else { None };
        Change {
            gpus: gpus.to_vec(),
            target,
            named: self.comparison.gpus,
            ..Change::new(difference, Some(self.old), Some(self.new))
        }
    }

    fn loss(&self, loss: &Loss, Extent { gpus, kernels, slots, cause }: &Extent) -> Change<'a> {
        let (difference, side) = match loss.lost {
            Lost::MachineCode => (Difference::TurnedToJit, self.new),
            Lost::Everything => (Difference::LostGpus, self.old),
            Lost::Kernels => (Difference::LostKernels, self.new),
        };
        let target = match loss.anchor {
            Anchor::Alone(gpu) => gpu.target(),
            Anchor::Image(image) => match Gpu::arch_of(image) {
                Some(own) if gpus.contains(&Goal::Gpu(own)) => Some(own),
                _ if matches!(image, Target::Sm(_) | Target::IntelGpu(_)) => gpus[0].target(),
                _ => Some(image),
            },
        };
        Change {
            target,
            kernels: side.names(kernels.iter().copied().filter(|_| slots.is_empty())),
            slots: slots.iter().copied().collect(),
            cause: cause.clone(),
            ..self.change(difference, gpus)
        }
    }

    fn raised_floor(&self, (new, old): (Driver, Option<Driver>), gpus: &[Goal]) -> Change<'a> {
        let promised = (self.comparison.promised)(&self.new.subject.path, new.vendor());
        self.change(Difference::RaisedFloor { old, new, promised }, gpus)
    }

    /// Code in files beside the library, which may lie outside what was scanned.
    pub(crate) fn lost_sidecars(&self, gpus: &[Goal]) -> Vec<Change<'a>> {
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
            let is_lost = |&&gpu: &&Goal| !sidecars::fails(old, gpu) && sidecars::fails(new, gpu);
            let (apart, together): (Vec<Goal>, Vec<Goal>) =
                gpus.iter().filter(is_lost).partition(|&&gpu| self.comparison.singles_out(gpu));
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

fn cause_of(gap: &Gap, entry: &Entry) -> Option<Wording> {
    match gap.cause {
        Cause::Fault => entry.all_faults().find(|it| it.slots.contains(&gap.slot)).map(|it| it.wording.clone()),
        Cause::Stub(_) => Some(
            Wording::new("their bodies are now stubs")
                .kernels("do no work")
                .help("an #if on the architecture compiles the body out; build for the target that it needs"),
        ),
        _ => None,
    }
}
