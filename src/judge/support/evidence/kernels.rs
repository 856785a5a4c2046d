//! Evidence for one kernel that the chosen image lacks.

use super::names::states;
use super::{Hint, Search, reaches};
use crate::arch::{Gpu, Target};
use crate::inventory::{Image, KernelId, Kind, Role, Runtime, Unit};
use crate::judge::loader::dpcpp::requirement;
use crate::judge::loader::{Goal, Module, Slot, holds, nvidia_arch};

/// With fewer in a unit, asking each of them costs less than indexing the whole subject.
const IMAGES_WORTH_AN_INDEX: usize = 64;

impl<'a> Search<'_, 'a> {
    pub(super) fn of_kernel(&self, slot: Slot, chosen: &Image) -> Option<Hint<'a>> {
        let subject = &self.row.subject;
        let (module, kernel) = (subject.module_of(slot), subject.slots[slot].kernel?);
        let is_hip = module.runtime == Runtime::Hip;
        if !self.can_choose() || self.is_lost_in_link(module, kernel, chosen) {
            return None;
        } else if is_hip && chosen.kernels.is_none() {
            return Some(Hint::EmptyImage);
        } else if !is_hip && !self.is_in_older_image(slot, kernel, chosen) {
            return Some(Hint::OnlyInNewerImages);
        }
        self.by_kernel_name(slot)
    }

    pub(super) fn by_kernel_name(&self, slot: Slot) -> Option<Hint<'a>> {
        let subject = &self.row.subject;
        let name = subject.name_of(slot)?;
        let gpus: Vec<_> = subject.holders(slot).filter_map(|it| Gpu::arch_of(it.target)).collect();
        let is_named = states(name, gpus.into_iter()) && !states(name, self.gpu().into_iter());
        is_named.then_some(Hint::KernelName(name))
    }

    /// Whether the device link left the kernel's object out, which nobody means.
    fn is_lost_in_link(&self, module: &Module, kernel: KernelId, chosen: &Image) -> bool {
        let holds = |image: &Image| holds(image, kernel);
        if module.copies.is_empty() {
            false
        } else if chosen.role == Role::Relocatable {
            let suits =
                |image: &Image| image.kind != Kind::LtoIr && reaches(&[image.target], self.goal);
            let is_left_out = |copy: &&&Unit| !copy.images.iter().any(suits);
            module.copies.iter().filter(is_left_out).any(|copy| copy.images.iter().any(holds))
        } else {
            module.dropped_at_link(kernel, chosen) || !module.images().any(holds)
        }
    }

    fn is_in_older_image(&self, slot: Slot, kernel: KernelId, chosen: &Image) -> bool {
        let subject = &self.row.subject;
        let number = |image: &Image| nvidia_arch(image.target).map(|arch| arch.number);
        let is_older = |image: &Image| {
            number(image) <= number(chosen)
                && (self.row.request.asks() || image.kind == Kind::Cubin)
        };
        let module = subject.module_of(slot);
        match module.images().nth(IMAGES_WORTH_AN_INDEX) {
            Some(_) => subject.holders(slot).any(is_older),
            None => module.all_images().any(|image| is_older(image) && holds(image, kernel)),
        }
    }

    pub(super) fn of_absent_sycl_kernel(&self, slot: Slot) -> Option<Hint<'a>> {
        let (Goal::Image(target), subject) = (self.goal, &self.row.subject) else { return None };
        if requirement(subject, slot, target).is_some() {
            return Some(Hint::Requirement).filter(|_| self.is_served || !self.row.request.asks());
        }
        let is_other_form = |image: &Image| match target {
            Target::Spir64 => matches!(image.target, Target::IntelGpu(_) | Target::Spir64Gen),
            Target::IntelGpu(_) | Target::Spir64Gen => image.target == Target::Spir64,
            _ => false,
        };
        let is_covered = !self.row.request.asks() && subject.holders(slot).any(is_other_form);
        is_covered.then_some(Hint::OtherIntelForm)
    }
}
