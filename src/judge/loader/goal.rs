//! What a subject is asked for.

use std::fmt;

use super::distinct_targets;
use crate::arch::{Gpu, NVIDIA_ARCHITECTURES, NvArch, Target, Vendor};
use crate::inventory::{Binary, Inventory};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Goal {
    /// To run on this architecture.
    Gpu(Target),
    /// To hold images of this target.
    Image(Target),
    /// To run on the NVIDIA GPUs still to come, which only plain PTX reaches.
    Future,
}

impl Goal {
    pub(crate) fn target(self) -> Option<Target> {
        match self {
            Self::Gpu(target) | Self::Image(target) => Some(target),
            Self::Future => None,
        }
    }

    pub(crate) fn vendor(self) -> Vendor {
        self.target().map_or(Vendor::Nvidia, Target::vendor)
    }

    pub(crate) fn is_image(self) -> bool {
        matches!(self, Self::Image(_))
    }

    /// The same kind of goal, for another target.
    pub(crate) fn with(self, target: Target) -> Self {
        if self.is_image() { Self::Image(target) } else { Self::Gpu(target) }
    }

    /// With the product's name if it is one of `gpus`, as in `H100 (sm_90)`.
    pub(crate) fn label(self, gpus: &[Gpu]) -> String {
        let gpu = gpus.iter().find(|gpu| Self::Gpu(gpu.arch) == self);
        gpu.map_or_else(|| self.to_string(), Gpu::to_string)
    }
}

impl fmt::Display for Goal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.target() {
            Some(target) => target.fmt(f),
            None => f.write_str("future NVIDIA GPUs"),
        }
    }
}

/// A GPU of the generation after all those that `built` and our tables name.
pub(super) fn next_generation(built: &[Target]) -> Target {
    let known = NVIDIA_ARCHITECTURES.iter().map(|&number| Target::Sm(NvArch::plain(number)));
    let newest =
        built.iter().copied().chain(known).filter_map(nvidia_arch).map(NvArch::major).max();
    Target::Sm(NvArch::plain(newest.unwrap_or(0).saturating_add(1).saturating_mul(10)))
}

/// The NVIDIA architecture that a target is for, in whichever form.
pub(crate) fn nvidia_arch(target: Target) -> Option<NvArch> {
    match target {
        Target::Sm(arch) | Target::Compute(arch) | Target::Lto(arch) => Some(arch),
        _ => None,
    }
}

/// The GPUs worth asking about: the known ones, and the others that the inventories name.
pub(crate) fn probes(inventories: &[&Inventory]) -> Vec<Gpu> {
    let binaries = inventories.iter().flat_map(|inventory| &inventory.binaries);
    let named = distinct_targets(binaries.flat_map(Binary::images));
    let mut gpus: Vec<_> =
        named.into_iter().filter_map(Gpu::built_for).chain(Gpu::known()).collect();
    gpus.sort_by_key(|gpu| gpu.arch);
    gpus.dedup();
    gpus
}
