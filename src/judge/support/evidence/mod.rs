//! What the files say of a gap.
//!
//! A *proof* follows from a toolchain or a runtime, and removes the gap; `proofs` has them all. A
//! [`Hint`] is a guess at intent, from names and target lists. It orders findings, and lowers them
//! where nothing was promised, but never makes a claim that something runs.
//!
//! For hints, `lists` sorts a subject's CUDA and HIP units by the targets that they were built for.
//! The widest lists are its *general-purpose* code, which has none. For any other unit, a [`Search`]
//! first looks for what rules intent out: a program that cannot tell GPUs apart, nvcc's default
//! target, or general-purpose code that lacks the GPU as well. It then takes the first hint that it
//! finds. Nothing is counted, so more stale units never make a better case.

mod hint;
mod kernels;
mod lists;
mod loaded;
mod names;
mod proofs;
mod units;
mod variants;
mod wavefront;

use std::cell::OnceCell;

use typed_index_collections::TiVec;

pub use hint::Excuse;
pub(crate) use hint::Hint;
pub(crate) use lists::{List, Lists, reaches};
use variants::Templates;
use wavefront::WavefrontTwins;

use super::{Gap, Row};
use crate::arch::Vendor;
use crate::inventory::{Binary, Runtime};
use crate::judge::loader::{Cause, Goal, ModuleId, Outcomes, Standing, Subject};

/// What has been worked out about a subject, whatever the goal. Each part waits until it is needed.
pub(super) struct Index {
    lists: OnceCell<Lists>,
    named: OnceCell<names::Named>,
    templates: OnceCell<Templates>,
    twins: WavefrontTwins,
}

impl Index {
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
pub(crate) struct Search<'i, 'a> {
    row: &'a Row<'a>,
    goal: Goal,
    outcomes: &'i Outcomes<'a>,
    /// Whether any kernel has an image. One that is too new for the driver counts, so that a promise
    /// about drivers changes no other verdict.
    is_served: bool,
    can_choose: OnceCell<bool>,
    is_split_by_gpu: OnceCell<bool>,
    /// The templates that have an instance which works on the goal.
    working: OnceCell<foldhash::HashSet<usize>>,
    units: TiVec<ModuleId, OnceCell<Option<Hint<'a>>>>,
}

impl<'i, 'a> Search<'i, 'a> {
    pub(crate) fn new(row: &'a Row<'a>, goal: Goal, outcomes: &'i Outcomes<'a>) -> Self {
        let is_served = outcomes.iter().any(|outcome| outcome.launch.has_image());
        let units = vec![OnceCell::new(); row.subject.modules.len()].into();
        let (can_choose, is_split_by_gpu, working) = Default::default();
        Self { row, goal, outcomes, is_served, can_choose, is_split_by_gpu, working, units }
    }

    /// Why a gap may be deliberate.
    pub(crate) fn hint(&self, Gap { slot, cause, image: chosen, .. }: Gap) -> Option<Hint<'a>> {
        if self.row.is_required(slot) {
            return None;
        }
        let subject = &self.row.subject;
        let module = subject.module_of(slot);
        let is_absent = matches!(cause, Cause::NotInImage | Cause::NoImage);
        if module.standing == Standing::Pooled {
            let is_spare_ir = cause == Cause::UnlinkedIr && !subject.is_device_library;
            let is_served = self.is_served || (is_absent && self.is_extra_for_one_gpu());
            return (is_served && (is_absent || is_spare_ir)).then_some(Hint::LooseFiles);
        } else if module.standing == Standing::Embedded && is_absent {
            return self.of_embedded(slot);
        }
        match module.runtime {
            Runtime::Cuda | Runtime::Hip
                if is_absent && module.standing == Standing::Registered =>
            {
                match chosen.filter(|_| cause == Cause::NotInImage) {
                    Some(chosen) => self.of_kernel(slot, chosen).filter(|_| self.is_served),
                    None => self.of_unit(subject.slots[slot].module),
                }
            }
            Runtime::Sycl if is_absent => self.of_absent_sycl_kernel(slot),
            Runtime::Cuda
            | Runtime::Sycl
            | Runtime::Hip
            | Runtime::AdaptiveCpp
            | Runtime::OpenMp
            | Runtime::LevelZero => None,
        }
    }

    /// Why a whole unit may have nothing for the goal.
    fn of_unit(&self, module: ModuleId) -> Option<Hint<'a>> {
        *self.units[module].get_or_init(|| self.can_choose().then(|| self.search_unit(module))?)
    }

    fn can_choose(&self) -> bool {
        *self.can_choose.get_or_init(|| can_choose(&self.row.subject))
    }
}

/// Whether only specialised units, if any, have PTX for future GPUs.
pub(crate) fn stops_at_its_list(subject: &Subject) -> bool {
    let targets = Lists::new(subject).general_targets(subject);
    targets.iter().any(|it| it.vendor() == Vendor::Nvidia) && !reaches(&targets, Goal::Future)
}

/// A process that never asks which GPU it has launches the same kernels on all of them.
pub(crate) fn can_choose(subject: &Subject) -> bool {
    let may_ask = |binary: &Binary| binary.host.asks_device != Some(false);
    !subject.is_in_program() || subject.binaries().chain(subject.peers()).any(may_ask)
}
