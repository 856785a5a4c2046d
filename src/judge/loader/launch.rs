//! What becomes of a kernel, and why.

use crate::arch::{RocmRefusal, Version};
use crate::inventory::{Hollow, Runtime};

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Launch {
    Native,
    Jit,
    /// IR in an object or device library, which a link step still to come will compile.
    OnceLinked,
    Fails(Cause),
}

impl Launch {
    pub(crate) fn launches(self) -> bool {
        !matches!(self, Self::Fails(_))
    }

    /// Whether an image that suits the GPU holds the kernel, whatever else keeps it from working.
    pub(crate) fn has_image(self) -> bool {
        self <= Self::Fails(Cause::DriverTooOld)
    }
}

/// From the nearest miss to the furthest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    /// Its body was compiled out.
    Stub(Hollow),
    /// The host or the link loses it, as a [`Fault`](super::Fault) tells.
    Fault,
    DriverTooOld,
    SubGroupSize,
    /// It needs a SYCL aspect, such as fp64, that the GPU lacks.
    Aspect,
    /// It has code for the GPU, which the runtime will not take.
    Refused(Refusal),
    /// The only image that fits is IR that no loader compiles.
    UnlinkedIr,
    /// The image that was chosen lacks it.
    NotInImage,
    /// No image of its unit fits.
    NoImage,
}

impl Cause {
    /// What a user sees when a runtime finds no image, or no kernel in it.
    pub(crate) fn at_run_time(self, runtime: Runtime) -> Option<&'static str> {
        Some(match (runtime, self) {
            (Runtime::Cuda, Self::NotInImage) => "named symbol not found",
            (Runtime::Cuda, _) => "no kernel image is available for execution on the device",
            (Runtime::Hip, _) => "invalid device function",
            (Runtime::Sycl, _) => "No kernel named {kernel} was found",
            (Runtime::OpenMp, Self::NotInImage) => "Failed to load kernel {kernel}",
            (Runtime::OpenMp, _) => "No images found compatible with the installed hardware",
            (Runtime::AdaptiveCpp | Runtime::LevelZero, _) => return None,
        })
    }
}

/// Why a runtime does not take code that suits a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Refusal {
    Rocm(RocmRefusal),
    /// It is for another revision of the Intel GPU, and keeps no SPIR-V.
    Revision,
    /// It is in Intel's older format, and keeps no SPIR-V.
    PatchTokens,
    /// DPC++ picks code for other Intel GPUs, which keeps no SPIR-V.
    OtherIntelImage,
    /// DPC++ picks code for other NVIDIA GPUs.
    OtherNvidiaImage,
    /// The program's libomptarget needs code objects of version 5.
    OldOpenMpImage,
}

/// What in an image sets the oldest driver that loads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Demand {
    Ptx(Version),
    TileIr(Version),
    Toolkit(Version),
    /// The major release of the CUDA runtime that loads it.
    Runtime(u16),
    Zstd,
    CodeObject(Version),
    CompressedBundle(u16),
    GenericProcessor,
    Spirv,
}
