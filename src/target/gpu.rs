//! GPUs, by architecture or product name.

use super::Target;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Gpu {
    /// The product name, if the user gave one; otherwise the architecture.
    pub(crate) name: String,
    /// `Sm`, `Gfx` or `IntelGpu`.
    pub(crate) arch: Target,
}

impl Gpu {
    /// Reads a list such as `A100,RTX 5090,gfx1100,pvc`. An empty one is an error.
    pub(crate) fn parse_list(text: &str) -> Result<Vec<Self>, String> {
        todo!("{text}")
    }
}
