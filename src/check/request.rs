//! What a binary is asked to support.

use crate::pattern::Pattern;
use crate::target::{Driver, Gpu, Target};

/// With neither targets nor GPUs, the build is only compared with itself.
#[derive(Clone, Debug, Default)]
pub(crate) struct Request {
    pub(crate) expect: Vec<Target>,
    pub(crate) gpus: Vec<Gpu>,
    /// The oldest drivers promised; a vendor without one is assumed to have its newest.
    pub(crate) drivers: Vec<Driver>,
    /// Narrows the verdict to these kernels, and removes their excuses.
    pub(crate) kernels: Vec<Pattern>,
    /// Kernels that must exist, and have no excuses; the others are still judged.
    pub(crate) required_kernels: Vec<Pattern>,
    pub(crate) strict: bool,
    pub(crate) hollow_kernels: bool,
}
