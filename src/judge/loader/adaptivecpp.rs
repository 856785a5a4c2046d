//! AdaptiveCpp's choice within one HCF object, after its CUDA and HIP queues.

use super::{Fit, Launch, cuda, hip};
use crate::arch::Target;
use crate::inventory::Image;

/// `generic` is compiled for whichever GPU is there. Of explicit multipass PTX, the runtime takes
/// the first module whatever the device; a HIP bundle goes to HIP's own loader.
pub(super) fn fit(image: &Image, is_first: bool, gpu: Target) -> Option<Fit> {
    match (image.target, gpu) {
        (Target::Generic, _) => Some(Fit::new(Launch::Jit, 0)),
        (_, Target::Sm(gpu)) if is_first => cuda::fit(image, gpu.number),
        (_, Target::Gfx(gpu)) => hip::fit(image, gpu),
        _ => None,
    }
}
