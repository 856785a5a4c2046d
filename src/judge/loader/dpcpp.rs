//! DPC++'s lookup by kernel name, after the program manager in intel/llvm.
//!
//! A kernel has a descriptor for each target that it was built for. The runtime picks one and hands
//! it to the driver, which chooses among that descriptor's images. [`fit`] says how an image would
//! fare if it were reached, and [`picked`] corrects for the backends that pick without looking.

use super::{Cause, Fit, Launch, Module, Refusal, Slot, Subject, cuda, hip, intel};
use crate::arch::{IntelIp, Target, Vendor};
use crate::inventory::{Image, Kind, Naming, Runtime};

/// Each backend takes the images of its own triple, and hands them to its vendor's loader.
pub(super) fn fit(image: &Image, gpu: Target) -> Option<Fit> {
    match (gpu, image.target) {
        // The link step makes PTX as well as a cubin.
        (Target::Sm(gpu), Target::Sm(arch)) if image.kind == Kind::Bitcode => arch
            .ptx_runs_on(gpu.number)
            .then(|| Fit::new(Launch::OnceLinked, gpu.number - arch.number)),
        (Target::Sm(gpu), _) => cuda::fit(image, gpu.number),
        (Target::Gfx(gpu), _) => hip::fit(image, gpu),
        (Target::IntelGpu(gpu), _) if alias_admits(image, gpu) => intel::fit(image, gpu),
        _ => None,
    }
}

/// Code built for an alias is offered to no other device, not even for the SPIR-V inside it.
fn alias_admits(image: &Image, gpu: IntelIp) -> bool {
    let Some(naming) = image.selection.alias else { return true };
    let Target::IntelGpu(built) = image.target else { return false };
    built == gpu || (naming == Naming::Family && built.stands_in_for(gpu))
}

/// Whether the runtime would hand an image to a GPU's driver as machine code, fit or not.
pub(crate) fn is_offered(image: &Image, gpu: Target) -> bool {
    let is_intel_code = matches!(image.kind, Kind::Zebin | Kind::PatchTokens);
    image.selection.descriptor.is_some()
        && match gpu {
            Target::IntelGpu(gpu) => is_intel_code && alias_admits(image, gpu),
            _ => image.vendor == gpu.vendor(),
        }
}

/// A descriptor that is picked for a kernel, whatever it holds.
#[derive(Clone, Copy)]
pub(super) struct Pick<'a> {
    /// The driver's choice among its images, or the first if none fits.
    pub(super) image: &'a Image,
    pub(super) fit: Option<Fit>,
}

/// The descriptors that may be picked for each kernel, and what to call a miss.
///
/// The CUDA and Intel backends take the first of their triple. libsycl 2025.3 offers the last in the
/// file first, while an earlier release took the first on NVIDIA GPUs, so there both must serve.
pub(super) fn picked<'a>(
    module: &Module<'a>,
    images: impl Iterator<Item = &'a Image>,
    gpu: Target,
) -> Option<(Vec<(Slot, Pick<'a>)>, Refusal)> {
    let (miss, either_end) = match gpu.vendor() {
        Vendor::Nvidia => (Refusal::OtherNvidiaImage, true),
        Vendor::Intel => (Refusal::OtherIntelImage, false),
        // The HIP backend looks for the processor.
        Vendor::Amd | Vendor::Any => return None,
    };
    let offered: Vec<_> = images.filter(|image| is_offered(image, gpu)).collect();
    let mut picks = Vec::new();
    for descriptor in offered.chunk_by(|a, b| a.selection.descriptor == b.selection.descriptor) {
        let fitting = descriptor.iter().filter_map(|&image| Some((fit(image, gpu)?, image)));
        let pick = match fitting.min_by_key(|&(fit, _)| fit) {
            Some((fit, image)) => Pick { image, fit: Some(fit) },
            None => Pick { image: descriptor[0], fit: None },
        };
        picks.extend(module.slots_in(pick.image).map(|slot| (slot, pick)));
    }
    picks.sort_by_key(|&(slot, _)| slot);
    let mut ends = Vec::new();
    for of_kernel in picks.chunk_by(|a, b| a.0 == b.0) {
        ends.extend(of_kernel.first().filter(|_| either_end && of_kernel.len() > 1));
        ends.extend(of_kernel.last());
    }
    Some((ends, miss))
}

/// Something a kernel requires that a device does not offer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Excess {
    SubGroupSize(u32),
    Aspect(&'static str),
}

impl Excess {
    pub(crate) fn cause(self) -> Cause {
        match self {
            Self::SubGroupSize(_) => Cause::SubGroupSize,
            Self::Aspect(_) => Cause::Aspect,
        }
    }
}

/// What a SYCL kernel requires beyond a device, by the images that do hold it.
pub(crate) fn requirement(subject: &Subject, slot: Slot, device: Target) -> Option<Excess> {
    if subject.module_of(slot).runtime != Runtime::Sycl {
        return None;
    }
    subject.holders(slot).find_map(|image| excess(image, device))
}

/// What the kernels of an image require beyond a device.
pub(crate) fn excess(image: &Image, device: Target) -> Option<Excess> {
    let requires = image.requires.as_deref()?;
    let refused = |size: &u32| device.sub_group_sizes().is_some_and(|sizes| !sizes.contains(size));
    let aspect = requires.aspects.iter().find_map(|&aspect| device.lacks_aspect(aspect));
    requires.sub_group_size.filter(refused).map(Excess::SubGroupSize).or(aspect.map(Excess::Aspect))
}
