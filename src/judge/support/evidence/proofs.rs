//! Proofs that a kernel which cannot work on a goal is never missed there.

use super::Search;
use crate::inventory::Runtime;
use crate::judge::loader::dpcpp::{excess, requirement};
use crate::judge::loader::{Cause, Outcome, Slot, Standing};
use crate::judge::support::Gap;

impl Search<'_, '_> {
    pub(crate) fn proves_harmless(&self, gap: Gap) -> bool {
        let module = self.row.subject.module_of(gap.slot);
        if self.row.is_required(gap.slot) || module.standing != Standing::Registered {
            return false;
        }
        match (module.runtime, gap.cause) {
            (Runtime::Hip, Cause::NotInImage) if self.has_twin(gap) => true,
            (Runtime::Cuda | Runtime::Hip, Cause::NoImage | Cause::NotInImage | Cause::Stub(_)) => {
                self.is_never_registered(gap.slot)
            }
            (Runtime::Sycl, Cause::Aspect | Cause::SubGroupSize) => {
                self.has_working_variant(gap.slot)
            }
            // DPC++ leaves such a kernel out of an expected image.
            (Runtime::Sycl, Cause::NoImage | Cause::NotInImage | Cause::Stub(_))
                if self.goal.is_image() =>
            {
                let need =
                    self.goal.target().and_then(|it| requirement(&self.row.subject, gap.slot, it));
                need.is_some() && self.has_working_variant(gap.slot)
            }
            _ => false,
        }
    }

    /// The chosen image holds it under rocPRIM's name for the other wavefront size.
    fn has_twin(&self, gap: Gap) -> bool {
        let subject = &self.row.subject;
        let Some((kernel, chosen)) = subject.slots[gap.slot].kernel.zip(gap.image) else {
            return false;
        };
        self.row.index.twins.held(subject.module_of(gap.slot), kernel, chosen)
    }

    /// Nothing can launch a kernel that the host never registers.
    fn is_never_registered(&self, slot: Slot) -> bool {
        let subject = &self.row.subject;
        let is_registered =
            subject.slots[slot].kernel.and_then(|it| subject.module_of(slot).registers(it));
        self.is_served && is_registered == Some(false)
    }

    /// It declares a need that no rebuild could meet, and its template has an instance without that
    /// need which does some work.
    fn has_working_variant(&self, slot: Slot) -> bool {
        let works = |&slot: &Slot| {
            let (subject, Outcome { launch, image }) = (&self.row.subject, self.outcomes[slot]);
            let Some((image, device)) = image.zip(self.goal.target()) else { return false };
            let body = subject.slots[slot].kernel.and_then(|kernel| image.body(kernel));
            launch.has_image()
                && excess(image, device).is_none()
                && body.is_none_or(|it| it.hollow.is_none())
        };
        let find = || self.outcomes.keys().filter(works).filter_map(|it| self.family(it)).collect();
        self.can_choose()
            && self.family(slot).is_some_and(|it| self.working.get_or_init(find).contains(&it))
    }
}
