//! What kernels take from a GPU, and what images take in a package. Saved inventories leave both out.

use serde::Serialize;

use super::{Binary, Image, KernelId, Role};
use crate::arch::Target;

/// What one thread and one block of a kernel occupy, as its compiler recorded it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Resources {
    /// NVIDIA's registers, AMD's vector registers, or the size of Intel's register file.
    pub(crate) registers: u32,
    /// Private memory, spills included; `None` where recursion leaves it open.
    pub(crate) stack_bytes: Option<u32>,
    /// Static shared memory, which AMD calls LDS and Intel SLM.
    pub(crate) shared_bytes: u32,
    /// NVIDIA's spill instructions, AMD's spilled registers or Intel's spilled bytes; `None` where
    /// the compiler does not say.
    pub(crate) spills: Option<u32>,
}

impl Resources {
    /// Of each kernel in each image that can run; a relocatable copy's figures are not final.
    pub(crate) fn of_kernels(binary: &Binary) -> impl Iterator<Item = (KernelId, Target, Self)> {
        binary.images().filter(|image| image.role != Role::Relocatable).flat_map(|image| {
            let kernels = image.kernels.known().iter().zip(&image.bodies);
            kernels.filter_map(|(&kernel, body)| Some((kernel, image.target, body.resources?)))
        })
    }
}

/// An image's part in the size of the package around it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Weight {
    /// Its share of what the package would lose without its target.
    pub(crate) bytes: u64,
    /// The same without any target, and so with its part of what the targets have in common.
    pub(crate) whole_bytes: u64,
    /// The same without all the targets of `--without`, if it is among them.
    pub(crate) dropped_bytes: u64,
    /// What it would take under nvcc's `--compress-mode=size`, if that applies to it.
    pub(crate) recompressed_bytes: Option<u64>,
}

impl Weight {
    /// An image that was not weighed counts as it is stored.
    pub(crate) fn of(image: &Image) -> Self {
        let bytes = image.stored_bytes;
        let stored = Self { bytes, whole_bytes: bytes, dropped_bytes: bytes, ..Self::default() };
        image.weight.as_deref().copied().unwrap_or(stored)
    }
}
