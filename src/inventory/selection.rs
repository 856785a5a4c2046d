//! What, besides its target, decides whether a runtime takes an image.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub(crate) struct Selection {
    /// Which of its binary's SYCL descriptors holds it. DPC++ chooses a descriptor, and leaves
    /// the choice among that one's images to the driver.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) descriptor: Option<u32>,
    /// It was built for an `intel_gpu_*` alias, which DPC++ compares with the device.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) alias: Option<Naming>,
    /// It is a member of an ocloc archive, which the driver searches by name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) member: Option<Naming>,
    /// The last number of the Intel IP version that it was built for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) revision: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) mode_bits: Option<ModeBits>,
    /// A code object that has lost symbols or metadata which HIP looks for.
    #[serde(skip_serializing_if = "super::is_default")]
    pub(crate) stripped: bool,
}

/// What a name of Intel code stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Naming {
    /// `bmg_g21`, `20.1.0`.
    Device,
    /// `bmg`: that device, and those it stands in for.
    Family,
}

/// The header of a version 2 or 3 code object, which has no way to say "either mode".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct ModeBits {
    pub(crate) xnack: bool,
    pub(crate) sramecc: bool,
}
