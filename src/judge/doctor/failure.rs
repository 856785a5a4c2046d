//! What stops a distribution on a GPU, or what it lacks there, in the terms that decide what its
//! user can do.

use super::Unloadable;
use crate::arch::{Driver, Gpu};
use crate::inventory::Processor;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cause {
    CpuBuild,
    OtherVendor,
    /// The machine has this processor, and it was built for the other.
    OtherProcessor(Processor),
    /// This other distribution wrote files of the same names.
    Overwritten(String),
    Unloadable(Box<Unloadable>),
    /// Nothing in it was built for the GPU.
    NoCode,
    /// The files that hold a library's kernels for the GPU are not installed.
    NoSidecar,
    /// Kernels cannot launch, though there is code for the GPU.
    Kernels,
    /// The driver that it needs.
    Driver(Driver),
}

impl Cause {
    /// The gravest is least: a newer driver is no use where code is missing.
    pub(crate) fn rank(&self) -> u8 {
        match self {
            Self::CpuBuild | Self::OtherVendor | Self::OtherProcessor(_) => 0,
            Self::Overwritten(_) => 1,
            Self::Unloadable(_) => 2,
            Self::NoCode => 3,
            Self::NoSidecar | Self::Kernels => 4,
            Self::Driver(_) => 5,
        }
    }

    pub(crate) fn is_lack_of_code(&self) -> bool {
        matches!(self, Self::NoCode | Self::NoSidecar | Self::Kernels)
    }
}

#[derive(Clone)]
pub(crate) struct Failure {
    pub(crate) gpu: Gpu,
    pub(crate) cause: Cause,
    pub(crate) binaries: Vec<Vec<String>>,
    /// How many cannot launch, and how many those binaries have.
    pub(crate) kernels: usize,
    pub(crate) of_kernels: usize,
    /// Mangled.
    pub(crate) first_kernel: Option<String>,
    /// The folded distribution that it is in.
    pub(crate) within: Option<String>,
    /// A GPU that ROCm can be told to take this one for, and on which the distribution runs.
    pub(crate) sibling: Option<Gpu>,
}

impl Failure {
    pub(super) fn new(gpu: &Gpu, cause: Cause) -> Self {
        Self {
            gpu: gpu.clone(),
            cause,
            binaries: Vec::new(),
            kernels: 0,
            of_kernels: 0,
            first_kernel: None,
            within: None,
            sibling: None,
        }
    }

    /// One for several binaries, with the cause of the first, unless that is only one's own.
    pub(super) fn merged<'a>(all: impl IntoIterator<Item = &'a Self>) -> Option<Self> {
        let mut all = all.into_iter();
        let mut merged = all.next()?.clone();
        for next in all {
            merged.binaries.extend(next.binaries.iter().cloned());
            merged.kernels += next.kernels;
            merged.of_kernels += next.of_kernels;
            if let (Cause::Driver(own), Cause::Driver(other)) = (&mut merged.cause, &next.cause) {
                *own = *other.max(own);
            }
        }
        Some(merged)
    }
}
