//! Which gaps count in code that a program loads from its own data.
//!
//! Such a module is judged like a registered one, unless the program has an alternative to it. It
//! picks its modules itself, so it may keep one for each GPU, as cuFFT does, and load only that.

use std::cell::OnceCell;

use super::case::Case;
use crate::arch::Target;
use crate::inventory::Kind;
use crate::judge::loader::{
    Cause, Fate, Goal, Module, Outcomes, PerName, Slot, Standing, nvidia_arch,
};

/// What else a subject offers one goal, besides any one of its embedded modules.
pub(super) struct Alternatives<'a, 'o> {
    case: &'a Case<'a>,
    goal: Goal,
    outcomes: &'o Outcomes<'a>,
    best_by_name: OnceCell<PerName<Fate>>,
    is_split_by_gpu: OnceCell<bool>,
}

impl<'a, 'o> Alternatives<'a, 'o> {
    pub(super) fn new(case: &'a Case<'a>, goal: Goal, outcomes: &'o Outcomes<'a>) -> Self {
        Self {
            case,
            goal,
            outcomes,
            best_by_name: OnceCell::new(),
            is_split_by_gpu: OnceCell::new(),
        }
    }

    /// Whether the program has no way around what becomes of a kernel. A registered one has none.
    pub(super) fn is_unavoidable(&self, slot: Slot) -> bool {
        let subject = &self.case.subject;
        let (module, name) = (subject.module_of(slot), subject.slots[slot].name);
        if module.standing != Standing::Embedded {
            return true;
        }
        let fate = self.outcomes[slot].fate;
        let is_for_other_gpus = || is_for_one_gpu(module) && self.is_split_by_gpu();
        // LTO-IR is for the program to link as it runs.
        module.images().any(|image| image.kind != Kind::LtoIr)
            && match fate {
                Fate::Fails(Cause::DriverTooOld) => true,
                // A list of expected targets speaks of what the build registers.
                _ => matches!(self.goal, Goal::Gpu(_)) && !is_for_other_gpus(),
            }
            && (name.is_none() || fate <= self.best_by_name()[name])
    }

    fn best_by_name(&self) -> &PerName<Fate> {
        self.best_by_name.get_or_init(|| {
            let mut best = self.case.subject.per_name(Fate::Fails(Cause::NoImage));
            for (slot, occupant) in self.case.subject.slots.iter_enumerated() {
                best[occupant.name] = best[occupant.name].min(self.outcomes[slot].fate);
            }
            best
        })
    }

    /// Whether it keeps machine code for several GPUs, each in modules of its own.
    fn is_split_by_gpu(&self) -> bool {
        *self.is_split_by_gpu.get_or_init(|| {
            let modules = self.case.subject.modules.iter();
            let single =
                modules.filter(|it| it.standing == Standing::Embedded && is_for_one_gpu(it));
            let mut gpus = single
                .flat_map(Module::images)
                .filter(|image| [Kind::Cubin, Kind::CodeObject].contains(&image.kind))
                .map(|image| gpu_of(image.target));
            gpus.next().is_some_and(|first| gpus.any(|other| other != first))
        })
    }
}

fn is_for_one_gpu(module: &Module) -> bool {
    let mut gpus = module.images().map(|image| gpu_of(image.target));
    gpus.next().is_some_and(|first| gpus.all(|other| other == first))
}

/// `sm_90`, `sm_90a` and `compute_90` are for one GPU.
fn gpu_of(target: Target) -> Result<u32, Target> {
    nvidia_arch(target).map(|arch| arch.number).ok_or(target)
}
