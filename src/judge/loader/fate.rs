//! What becomes of a kernel, and why.

use crate::arch::{RocmRefusal, Version};

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fate {
    Native,
    Jit,
    /// IR in an object or device library, which a link step still to come will compile.
    OnceLinked,
    Fails(Cause),
}

impl Fate {
    pub(crate) fn launches(self) -> bool {
        !matches!(self, Self::Fails(_))
    }
}

/// From the nearest miss to the furthest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    DriverTooOld,
    SubGroupSize,
    /// It needs a SYCL aspect, such as fp64, that the GPU lacks.
    Aspect,
    /// It has code for the GPU, which the runtime will not take.
    Refused(Refusal),
    /// The only image that fits is IR that no loader compiles.
    UnlinkedIr,
    /// The CUDA driver links again, and the copies that have code lack a symbol.
    UnresolvedSymbol,
    /// It is CUB's, and was not compiled for the virtual architecture that its link reports.
    CubArchitecture,
    /// The image that was chosen lacks it.
    NotInImage,
    /// No image of its unit fits.
    NoImage,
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
    Zstd,
    CodeObject(Version),
    CompressedBundle(u16),
    GenericProcessor,
    Spirv,
}
