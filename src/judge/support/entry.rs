//! One row on one goal: which kernels meet it, and which fall short.

use super::release::Damage;
use super::{Hint, Row, Search, Support, Tally};
use crate::arch::{Gpu, Target};
use crate::inventory::{Depth, Image, Kernels, Kind, Sidecar};
use crate::judge::loader::dpcpp::requirement;
use crate::judge::loader::{
    Cause, Fault, Goal, Launch, Module, Outcome, Outcomes, Slot, Standing, oldest_driver,
};

/// A kernel that cannot do its work, with no proof that this is harmless.
#[derive(Clone, Copy)]
pub(crate) struct Gap<'a> {
    pub(crate) slot: Slot,
    pub(crate) cause: Cause,
    /// The image that was chosen, if any.
    pub(crate) image: Option<&'a Image>,
    /// Why it may be deliberate. Only [`Entry::with_hints`] looks for that.
    pub(crate) hint: Option<Hint<'a>>,
}

pub(crate) struct Entry<'a> {
    row: &'a Row<'a>,
    pub(crate) goal: Goal,
    pub(crate) outcomes: Outcomes<'a>,
    /// The kernels that were put to the goal and meet it.
    pub(crate) met: Vec<Slot>,
    pub(crate) gaps: Vec<Gap<'a>>,
    /// Those that are particular to the goal. The row has the rest.
    pub(crate) faults: Vec<Fault<'a>>,
    /// No kernel at all has code for it.
    pub(crate) has_no_code: bool,
}

impl<'a> Row<'a> {
    pub(crate) fn entry(&'a self, goal: Goal) -> Entry<'a> {
        self.entry_among(goal, &self.modules_for(goal))
    }

    /// Puts only some modules to the goal.
    pub(crate) fn entry_among(&'a self, goal: Goal, modules: &[&Module<'a>]) -> Entry<'a> {
        let (outcomes, faults) = self.replay(goal, self.request.driver_for(goal), &|_| false);
        let slots = modules.iter().flat_map(|module| module.slots());
        let best = slots.map(|slot| outcomes[slot].launch).min();
        let search = Search::new(self, goal, &outcomes);
        let (mut met, mut gaps) = (Vec::new(), Vec::new());
        for module in modules {
            for slot in self.slots(module) {
                let Outcome { launch, image } = outcomes[slot];
                let cause = match launch {
                    Launch::Fails(cause) => self.refine(goal, slot, cause),
                    Launch::OnceLinked if self.request.is_strict() => Cause::UnlinkedIr,
                    Launch::Native | Launch::Jit | Launch::OnceLinked => {
                        met.push(slot);
                        continue;
                    }
                };
                let gap = Gap { slot, cause, image, hint: None };
                // What is optional is judged too when it is asked for by name, or is all there is.
                let is_judged = !is_optional(module, goal, launch)
                    || self.is_required(slot)
                    || (Some(launch) == best && !launch.launches());
                if is_judged && self.damage.leaves_certain(cause) && !search.proves_harmless(gap) {
                    gaps.push(gap);
                }
            }
        }
        let has_no_code = best.is_none_or(|best| best >= Launch::Fails(Cause::NotInImage));
        Entry { row: self, goal, outcomes, met, gaps, faults: self.narrow(faults), has_no_code }
    }

    /// DPC++ leaves a kernel out of the code for a device that could never run it, and a source may
    /// leave its body out.
    fn refine(&self, goal: Goal, slot: Slot, cause: Cause) -> Cause {
        let (Goal::Gpu(gpu), Cause::NotInImage | Cause::Stub(_)) = (goal, cause) else {
            return cause;
        };
        requirement(&self.subject, slot, gpu).map_or(cause, |excess| excess.cause())
    }
}

/// Code in a program's data must serve each GPU, by itself or through another image with the same
/// kernels. But LTO-IR there is for the program to link as it runs, and a list of expected targets
/// speaks only of what the build registers.
fn is_optional(module: &Module, goal: Goal, launch: Launch) -> bool {
    // ROCr keeps code objects so old that their GPUs cannot be read, so nothing is proved of them.
    let is_unplaced = |it: &Image| (it.kind, it.target) == (Kind::CodeObject, Target::Amdgcn);
    module.standing == Standing::Embedded
        && (module.images().all(|image| image.kind == Kind::LtoIr || is_unplaced(image))
            || !(matches!(goal, Goal::Gpu(_)) || launch == Launch::Fails(Cause::DriverTooOld)))
}

impl<'a> Entry<'a> {
    pub(crate) fn with_hints(mut self) -> Self {
        let search = Search::new(self.row, self.goal, &self.outcomes);
        self.gaps.iter_mut().for_each(|gap| gap.hint = search.hint(*gap));
        self
    }

    /// The kernels that launch only after JIT. Optional ones count if nothing is native.
    pub(crate) fn jit(&self) -> Vec<Slot> {
        let has = |slot: Slot, launch| self.outcomes[slot].launch == launch;
        let some_native = self.met.iter().any(|&slot| has(slot, Launch::Native));
        let counts = |slot| {
            !some_native || !is_optional(self.row.subject.module_of(slot), self.goal, Launch::Jit)
        };
        self.met.iter().copied().filter(|&slot| has(slot, Launch::Jit) && counts(slot)).collect()
    }

    /// The kinds of file beside the subject that cannot serve the goal.
    pub(crate) fn absent_sidecars(&self) -> impl Iterator<Item = &'a Sidecar> + use<'a, '_> {
        self.row.subject.absent_sidecars(self.goal).filter(|_| self.row.damage != Damage::Unseen)
    }

    /// The faults of the host and the link that the goal meets.
    pub(crate) fn all_faults(&self) -> impl Iterator<Item = &Fault<'a>> {
        self.row.faults.iter().chain(&self.faults)
    }

    /// A scan for some GPUs leaves unread what only others would load.
    fn was_read(&self) -> bool {
        let inventory = self.row.inventory();
        let is_scanned_for = inventory.only_for.is_empty()
            || matches!(self.goal, Goal::Gpu(gpu) if inventory.only_for.contains(&gpu));
        let is_read = |image: &Image| match &image.kernels {
            Kernels::NotRead => false,
            Kernels::Unknown => true,
            Kernels::Known(kernels) => image.bodies.len() == kernels.len(),
        };
        inventory.depth_held() == Depth::Bodies
            && self.row.damage == Damage::None
            && (is_scanned_for || self.outcomes.iter().filter_map(|it| it.image).all(is_read))
    }

    /// The one place where the five states are decided.
    pub(crate) fn tally(&self) -> Tally {
        let (subject, jit) = (&self.row.subject, self.jit());
        let failing = self.gaps.iter().map(|gap| gap.slot);
        // A name fares as the worst of its copies.
        let mut names = subject.per_name(None);
        self.met.iter().for_each(|&it| names[subject.slots[it].name] = Some(Support::Native));
        jit.iter().for_each(|&it| names[subject.slots[it].name] = Some(Support::Jit));
        failing.clone().for_each(|it| names[subject.slots[it].name] = Some(Support::Missing));
        let count = |worst| names.values().flatten().filter(|&&it| it <= worst).count();
        let unlisted: usize = self.all_faults().map(|fault| fault.unlisted.len()).sum();

        let lacks_files = self.absent_sidecars().next().is_some();
        let is_elsewhere = subject.code_is_elsewhere(self.goal);
        let support = if !self.was_read() {
            Support::NotJudged
        } else if if is_elsewhere { lacks_files } else { self.met.is_empty() } {
            Support::Missing
        } else if lacks_files
            || self.all_faults().next().is_some()
            || !(is_elsewhere || self.gaps.is_empty())
        {
            Support::Partial
        } else if jit.is_empty() {
            Support::Native
        } else {
            Support::Jit
        };
        let floor =
            oldest_driver(self.met.iter().copied().chain(failing).map(|it| self.outcomes[it]));
        let first = if let Goal::Gpu(gpu) = self.goal { Gpu::of(gpu).first_driver() } else { None };
        let launching = if support == Support::Missing { 0 } else { count(Support::Jit) };
        Tally {
            support,
            kernels: count(Support::Missing) + unlisted,
            launching,
            jit: launching.saturating_sub(count(Support::Native)),
            oldest_driver: floor.and(floor.max(first)),
        }
    }
}
