//! The five states, and how they add up.

use serde::Serialize;

use crate::arch::Driver;

/// How a binary runs on a GPU, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Support {
    /// Every kernel works, from machine code.
    Native,
    /// Every kernel works, some only once the driver has compiled them.
    Jit,
    /// Some kernels work, and something else does not.
    Partial,
    /// No kernel works.
    Missing,
    /// Something that the answer rests on was not read.
    NotJudged,
}

/// A state, with the kernels behind it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tally {
    pub(crate) support: Support,
    pub(crate) kernels: usize,
    /// Those that work in every unit that has them.
    pub(crate) launching: usize,
    /// Those of them that the driver must compile.
    pub(crate) jit: usize,
    /// The oldest that knows the GPU and loads the code.
    pub(crate) oldest_driver: Option<Driver>,
}

impl Tally {
    /// Of two libraries together.
    pub(crate) fn plus(self, other: Self) -> Self {
        let (best, worst) = (self.support.min(other.support), self.support.max(other.support));
        let is_mixed = worst == Support::Missing && best < worst;
        Self {
            support: if is_mixed { Support::Partial } else { worst },
            kernels: self.kernels + other.kernels,
            launching: self.launching + other.launching,
            jit: self.jit + other.jit,
            oldest_driver: self.oldest_driver.max(other.oldest_driver),
        }
    }
}
