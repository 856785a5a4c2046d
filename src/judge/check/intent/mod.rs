//! Tells a deliberate gap from a forgotten one, by evidence in the binary.
//!
//! `lists` sorts a subject's CUDA and HIP units by the targets that they were built for. The widest
//! lists are its *general-purpose* code, and never have an excuse. For any other unit that lacks a
//! GPU, an [`Inquiry`] first looks for what rules intent out: a program that cannot tell GPUs apart,
//! nvcc's default target, or general-purpose code that lacks the GPU as well. It then takes the first
//! [`Evidence`] that it finds. Nothing is counted, so more stale units never make a better case.

mod evidence;
mod kernels;
mod lists;
mod loaded;
mod names;
mod units;
mod variants;
mod wavefront;

use std::cell::OnceCell;

use typed_index_collections::TiVec;

pub(crate) use evidence::Evidence;
pub use evidence::Excuse;
pub(super) use evidence::excuses;
pub(super) use lists::{List, Lists, reaches};
use variants::Templates;
use wavefront::WavefrontTwins;

use super::case::Case;
use crate::arch::Vendor;
use crate::inventory::{Binary, Image, Runtime};
use crate::judge::loader::{Cause, Fate, Goal, ModuleId, Outcomes, Slot, Standing, Subject};

/// What has been worked out about a subject, whatever the goal. Each part waits until it is needed.
pub(super) struct Clues {
    lists: OnceCell<Lists>,
    named: OnceCell<names::Named>,
    templates: OnceCell<Templates>,
    twins: WavefrontTwins,
}

impl Clues {
    pub(super) fn new(subject: &Subject) -> Self {
        let (lists, named, templates) = Default::default();
        Self { lists, named, templates, twins: WavefrontTwins::new(subject) }
    }

    pub(super) fn lists(&self, subject: &Subject) -> &Lists {
        self.lists.get_or_init(|| Lists::new(subject))
    }

    fn named(&self, subject: &Subject) -> &names::Named {
        self.named.get_or_init(|| names::Named::new(subject, self.lists(subject)))
    }

    fn templates(&self, subject: &Subject) -> &Templates {
        self.templates.get_or_init(|| Templates::new(subject))
    }
}

/// The search for evidence on one goal.
pub(super) struct Inquiry<'i, 'a> {
    case: &'a Case<'a>,
    goal: Goal,
    outcomes: &'i Outcomes<'a>,
    /// Whether any kernel has an image. One that is too new for the driver counts, so that a promise
    /// about drivers changes no other verdict.
    is_served: bool,
    can_choose: OnceCell<bool>,
    units: TiVec<ModuleId, OnceCell<Option<Evidence<'a>>>>,
}

impl<'i, 'a> Inquiry<'i, 'a> {
    pub(super) fn new(case: &'a Case<'a>, goal: Goal, outcomes: &'i Outcomes<'a>) -> Self {
        let is_served = outcomes.iter().any(|outcome| has_image(outcome.fate));
        let units = vec![OnceCell::new(); case.subject.modules.len()].into();
        Self { case, goal, outcomes, is_served, can_choose: OnceCell::new(), units }
    }

    /// Why the kernel in a slot may fall short on purpose.
    pub(super) fn evidence(
        &self,
        slot: Slot,
        cause: Cause,
        chosen: Option<&Image>,
    ) -> Option<Evidence<'a>> {
        let subject = &self.case.subject;
        let module = subject.module_of(slot);
        let is_absent = matches!(cause, Cause::NotInImage | Cause::NoImage);
        if module.standing == Standing::Pooled {
            let is_spare_ir = cause == Cause::UnlinkedIr && !subject.is_device_library;
            let is_served = self.is_served || (is_absent && self.is_extra_for_one_gpu());
            return (is_served && (is_absent || is_spare_ir)).then_some(Evidence::LooseFiles);
        } else if module.standing == Standing::Embedded && is_absent {
            return self.of_embedded(slot);
        }
        match module.runtime {
            Runtime::Cuda | Runtime::Hip
                if is_absent && module.standing == Standing::Registered =>
            {
                match chosen.filter(|_| cause == Cause::NotInImage) {
                    Some(chosen) => self.of_kernel(slot, chosen).filter(|_| self.is_served),
                    None => {
                        self.of_unit(subject.slots[slot].module).or_else(|| self.unregistered(slot))
                    }
                }
            }
            Runtime::Sycl if is_absent => self.of_absent_sycl_kernel(slot),
            Runtime::Sycl => self.of_demanding_sycl_kernel(slot, cause),
            Runtime::Cuda
            | Runtime::Hip
            | Runtime::AdaptiveCpp
            | Runtime::OpenMp
            | Runtime::LevelZero => None,
        }
    }

    /// Why a whole unit may have nothing for the goal.
    pub(super) fn of_unit(&self, module: ModuleId) -> Option<Evidence<'a>> {
        *self.units[module].get_or_init(|| self.can_choose().then(|| self.search_unit(module))?)
    }

    fn unregistered(&self, slot: Slot) -> Option<Evidence<'a>> {
        let subject = &self.case.subject;
        let is_registered = subject.module_of(slot).registers(subject.slots[slot].kernel?)?;
        (!is_registered && self.is_served).then_some(Evidence::Unregistered)
    }

    fn can_choose(&self) -> bool {
        *self.can_choose.get_or_init(|| can_choose(&self.case.subject))
    }
}

/// Whether only specialised units, if any, have PTX for future GPUs.
pub(crate) fn stops_at_its_list(subject: &Subject) -> bool {
    let targets = Lists::new(subject).general_targets(subject);
    targets.iter().any(|it| it.vendor() == Vendor::Nvidia) && !reaches(&targets, Goal::Future)
}

/// A process that never asks which GPU it has launches the same kernels on all of them.
pub(super) fn can_choose(subject: &Subject) -> bool {
    let may_ask = |binary: &Binary| binary.host.asks_device != Some(false);
    !subject.is_in_program() || subject.binaries().chain(subject.peers()).any(may_ask)
}

fn has_image(fate: Fate) -> bool {
    fate <= Fate::Fails(Cause::DriverTooOld)
}
