//! What each runtime would load on a GPU. Nothing here knows what was promised.
//!
//! Take a library of two CUDA source files, the second built with an older list:
//!
//! ```text
//! libx.so   unit 0   sm_80, sm_90   fill, scale
//!           unit 1   sm_80          scale, add_one
//! ```
//!
//! [`subjects`] makes it one [`Subject`], with a [`Module`] for each unit. The subject has three
//! names (`add_one`, `fill`, `scale`) and four *slots*, one for each kernel of each module, since a
//! runtime chooses for each unit by itself and the two copies of `scale` can fare differently.
//!
//! [`replay`] then gives each slot an [`Outcome`] for one [`Goal`]. For `Goal::Gpu(sm_90)`:
//!
//! ```text
//! slot 0  fill     Native          from unit 0's sm_90 cubin
//! slot 1  scale    Native          from unit 0's sm_90 cubin
//! slot 2  add_one  Fails(NoImage)
//! slot 3  scale    Fails(NoImage)
//! ```
//!
//! Each runtime's file says only how well one image fits one GPU, and `replay` does the choosing. A
//! kernel that has its image can still fail: `stubs` finds the bodies that were compiled out, and
//! each file of [`faults`] one way in which the host or the link loses code.

mod adaptivecpp;
mod cuda;
pub(crate) mod device_link;
pub(crate) mod dpcpp;
pub(crate) mod expected;
pub(crate) mod faults;
mod goal;
pub(crate) mod hip;
mod intel;
mod launch;
mod linked_hip;
mod openmp;
mod process;
mod replay;
mod stubs;
mod subject;

pub(crate) use faults::Fault;
pub(crate) use goal::{Goal, nvidia_arch, probes};
pub(crate) use launch::*;
pub(crate) use process::{Processes, is_sycl};
pub(crate) use replay::{Outcome, Outcomes, replay};
pub(crate) use subject::*;

use crate::arch::{Driver, Vendor};
use crate::inventory::{Image, KernelId, Kind, Runtime};

/// How well an image suits a GPU. The least wins, and the first in the file on a tie, so one that is
/// refused is reported only if nothing else suits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    launch: Launch,
    distance: u32,
}

impl Fit {
    fn new(launch: Launch, distance: u32) -> Self {
        Self { launch, distance }
    }

    fn refused(refusal: Refusal) -> Self {
        Self::new(Launch::Fails(Cause::Refused(refusal)), 0)
    }
}

/// The oldest driver that loads an image, and what in the image demands it.
pub(crate) fn floor(image: &Image) -> Option<(Driver, Demand)> {
    match image.vendor {
        Vendor::Nvidia => cuda::floor(image),
        Vendor::Amd => hip::floor(image),
        Vendor::Intel | Vendor::Any => None,
    }
}

/// The oldest driver that loads every image chosen.
pub(crate) fn oldest_driver<'a>(outcomes: impl Iterator<Item = Outcome<'a>>) -> Option<Driver> {
    let chosen = outcomes.filter(|outcome| outcome.launch.has_image());
    let images = without_repeats(chosen.filter_map(|outcome| outcome.image));
    images.filter_map(floor).map(|(driver, _)| driver).max()
}

/// Whether some runtime, release or GPU could refuse any of a subject's code. It rarely can, and
/// finding out which does takes a replay for each.
pub(crate) fn may_be_refused(subject: &Subject) -> bool {
    let is_doubtful = |image: &Image| match image.vendor {
        Vendor::Nvidia => image.selection.descriptor.is_some(),
        Vendor::Amd => hip::may_be_refused(image),
        Vendor::Intel => {
            matches!(image.kind, Kind::Zebin | Kind::PatchTokens) && !image.ir_fallback
        }
        Vendor::Any => false,
    };
    let mut modules = subject.modules.iter();
    modules.any(|module| module.runtime == Runtime::OpenMp || module.images().any(is_doubtful))
}

/// Neighbouring slots nearly always share their image.
pub(crate) fn without_repeats<'a>(
    images: impl Iterator<Item = &'a Image>,
) -> impl Iterator<Item = &'a Image> {
    let mut previous = std::ptr::null();
    images.filter(move |&image| !std::ptr::eq(std::mem::replace(&mut previous, image), image))
}

/// The kernels of an image whose wavefront size HIP does not support. OpenMP takes either
/// size, and Tensile's assembly kernels choose theirs on purpose.
pub(crate) fn foreign_wavefront<'a>(module: &Module, image: &'a Image) -> &'a [KernelId] {
    let through_hip = module.runtime != Runtime::OpenMp
        && module.standing != Standing::Embedded
        && module.binary.part_of.is_none();
    let requires = image.requires.as_deref().filter(|_| through_hip);
    requires.map_or(&[], |requires| &requires.foreign_wavefront)
}
