//! The images among which a runtime chooses.

use serde::{Deserialize, Serialize};

use super::{Image, UnitSide, is_default};

/// The images among which a runtime chooses: one CUDA fat binary, one HIP bundle, or all the
/// SYCL images of a binary.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Unit {
    #[serde(default)]
    pub(crate) runtime: Runtime,
    /// For a relocatable copy, the index of the unit it was linked into. Needs kernel names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) linked_into: Option<usize>,
    /// The name of the source file that it was compiled from, where the binary tells it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// In the order of the file, which the driver's choice depends on.
    pub images: Vec<Image>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) host: UnitSide,
}

/// Whose loader picks among a unit's images. A bare image gets its vendor's.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Runtime {
    #[default]
    Cuda,
    Hip,
    /// DPC++.
    Sycl,
    AdaptiveCpp,
    /// LLVM's or GCC's OpenMP offloading.
    OpenMp,
    /// Bare SPIR-V or Intel GPU code, for Level Zero or OpenCL.
    LevelZero,
}
