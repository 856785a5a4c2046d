//! Target lists, as build systems and compilers write them.

use super::Target;

/// A list, and how it was read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TargetList {
    /// Never empty, and without repeats.
    pub(crate) targets: Vec<Target>,
    /// For the user: "CMake architectures", "TORCH_CUDA_ARCH_LIST".
    pub(crate) dialect: String,
}

pub(crate) fn parse(text: &str) -> Result<TargetList, String> {
    todo!("{text}")
}
