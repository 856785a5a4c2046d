//! Kernels that launch and do no work, because their body was compiled out.
//!
//! Many kernels are written to do nothing, or only to print. So a body is a stub only if no path
//! through it returns, or if it writes nothing while the same kernel writes in another image.

use super::{Cause, Launch, Outcomes, Slot, Subject};
use crate::inventory::{Body, Hollow, Image, KernelId};

#[derive(Default)]
pub(super) struct Stubs<'a>(Vec<(Slot, &'a Image, Hollow)>);

impl<'a> Stubs<'a> {
    pub(super) fn find(subject: &Subject<'a>) -> Self {
        if !subject.has_hollow_kernels() {
            return Self::default();
        }
        let (mut hollow, mut works) = (Vec::new(), subject.per_name(false));
        let modules = subject.modules.iter();
        for (module, image) in modules.flat_map(|it| it.all_images().map(move |image| (it, image)))
        {
            for (&kernel, body) in image.kernels.known().iter().zip(&image.bodies) {
                match (module.slot_of(kernel), body.hollow) {
                    (Some(slot), Some(how)) => hollow.push((slot, image, how)),
                    (Some(slot), None) => works[subject.slots[slot].name] |= body.writes,
                    (None, _) => {}
                }
            }
        }
        hollow.retain(|&(slot, _, how)| {
            matches!(how, Hollow::Trap | Hollow::Assert) || works[subject.slots[slot].name]
        });
        Self(hollow)
    }

    /// Fails each kernel that would launch from a stub.
    pub(super) fn mark(&self, outcomes: &mut Outcomes<'a>) {
        for &(slot, image, how) in &self.0 {
            let outcome = &mut outcomes[slot];
            if outcome.launch.launches() && outcome.image.is_some_and(|it| std::ptr::eq(it, image))
            {
                outcome.launch = Launch::Fails(Cause::Stub(how));
            }
        }
    }
}

impl Subject<'_> {
    pub(crate) fn has_hollow_kernels(&self) -> bool {
        let images = self.modules.iter().flat_map(|module| module.all_images());
        images.flat_map(|image| &image.bodies).any(|body| body.hollow.is_some())
    }
}

impl Image {
    /// `None` unless it holds the kernel, and its bodies were read.
    pub(crate) fn body(&self, kernel: KernelId) -> Option<&Body> {
        self.bodies.get(self.kernels.known().binary_search(&kernel).ok()?)
    }
}
