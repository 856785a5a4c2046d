//! The matrix of binaries against GPUs that ends a check.

use serde::Serialize;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub(crate) struct Coverage {
    /// The GPUs and targets that were requested; without a request, the GPUs the build has code for.
    pub(crate) columns: Vec<String>,
    pub(crate) rows: Vec<CoverageRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct CoverageRow {
    pub(crate) path: Vec<String>,
    /// One per column; `None` where the column does not apply to this binary.
    pub(crate) cells: Vec<Option<Cell>>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Cell {
    pub(crate) support: Support,
    /// How many of `kernels` launch.
    pub(crate) launching: usize,
    pub(crate) kernels: usize,
    /// The oldest driver that would do, as `--driver` spells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) oldest_driver: Option<String>,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Support {
    Native,
    /// Every kernel launches, some only once the driver has compiled them.
    Jit,
    Partial,
    Missing,
}
