//! The choice of LLVM's offload runtime, after its plugin manager. GCC's images fit the same rules.

use super::{Fit, Launch, Refusal, dpcpp, hip};
use crate::arch::{Target, Version};
use crate::inventory::{Binary, Format, Image, Kind};

/// The first LLVM release that loads no code object before version 5.
const FIRST_WITHOUT_V4: u16 = 21;

/// The first compatible image is registered, even if a later one fits better.
pub(super) fn fit(image: &Image, host: &Binary, gpu: Target) -> Option<Fit> {
    if compiles(image, host.format) {
        // The plugins compare only the triple, and compile for the device they find.
        return (image.vendor == gpu.vendor()).then_some(Fit::new(Launch::Jit, 0));
    }
    let fit = dpcpp::fit(image, gpu)?;
    let is_old = hip::code_object_version(image).is_some_and(|version| version < 5);
    if is_old && runtime_release(host).is_some_and(|release| release >= FIRST_WITHOUT_V4) {
        return Some(Fit::refused(Refusal::OldOpenMpImage));
    }
    Some(Fit::new(fit.launch, 0))
}

/// libomptarget has the LLVM release in its name, so a binary runs with no other.
fn runtime_release(host: &Binary) -> Option<u16> {
    let suffix = host.needed.iter().find_map(|name| name.strip_prefix("libomptarget.so."))?;
    Version::parse(suffix.trim_end_matches("git")).map(|version| version.major)
}

/// Whether the runtime compiles this image at load, as `-fopenmp-target-jit` arranges.
pub(super) fn compiles(image: &Image, host: Format) -> bool {
    image.kind == Kind::Bitcode && matches!(host, Format::Program | Format::Library)
}
