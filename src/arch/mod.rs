//! What an image is compiled for, and how that is spelled.

mod amd;
mod compatibility;
pub(crate) mod declared;
pub(crate) mod dialect;
mod driver;
mod gpu;
mod intel;
mod label;
mod nvidia;
mod reach;
mod rocm;
mod selector;
mod triple;
pub(crate) mod variant;
mod version;

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) use amd::{AmdId, Mode};
pub(crate) use driver::Driver;
pub(crate) use gpu::Gpu;
pub(crate) use intel::IntelIp;
pub(crate) use label::Label;
pub(crate) use nvidia::{NVIDIA_ARCHITECTURES, NvArch, Suffix};
pub(crate) use reach::{FUTURE_NVIDIA, gpus_served};
pub(crate) use rocm::{Releases, RocmRefusal};
pub(crate) use selector::Selector;
pub(crate) use version::Version;

/// Whose GPUs an image is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Vendor {
    Nvidia,
    Amd,
    Intel,
    /// Compiled at run time for whichever GPU is there.
    Any,
}

impl fmt::Display for Vendor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Nvidia => "NVIDIA",
            Self::Amd => "AMD",
            Self::Intel => "Intel",
            Self::Any => "any vendor",
        })
    }
}

/// What an image is compiled for. Prints and parses as its canonical spelling, such as `sm_90a`.
///
/// In a list of expected targets, the three bare triples stand for any image of that triple.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(with = "String"))]
#[non_exhaustive]
pub enum Target {
    /// `sm_90`: a cubin, or bitcode for that processor.
    Sm(NvArch),
    /// `compute_90`: PTX.
    Compute(NvArch),
    /// `lto_90`: NVIDIA's link-time IR.
    Lto(NvArch),
    /// `nvptx64`: the bare triple.
    Nvptx64,
    /// `gfx90a:xnack-`, `gfx11-generic`.
    Gfx(AmdId),
    /// `amdgcnspirv`: SPIR-V that HIP compiles at load.
    AmdSpirv,
    /// `amdgcn`: the bare triple.
    Amdgcn,
    /// `intel_gpu_pvc`.
    IntelGpu(IntelIp),
    /// `spir64_gen`: the bare triple of Intel GPU machine code.
    Spir64Gen,
    /// `spir64`: SPIR-V.
    Spir64,
    /// `spir64_x86_64`: SYCL kernels compiled for the CPU.
    Spir64X86,
    /// `generic`: AdaptiveCpp's IR.
    Generic,
    /// Anything else, such as `native_cpu`, under the name its producer gave it.
    Other(Label),
}

const FIXED_SPELLINGS: [(Target, &str); 7] = [
    (Target::Nvptx64, "nvptx64"),
    (Target::AmdSpirv, "amdgcnspirv"),
    (Target::Amdgcn, "amdgcn"),
    (Target::Spir64Gen, "spir64_gen"),
    (Target::Spir64, "spir64"),
    (Target::Spir64X86, "spir64_x86_64"),
    (Target::Generic, "generic"),
];

impl Target {
    /// Whose GPUs this target is for.
    pub fn vendor(self) -> Vendor {
        match self {
            Self::Sm(_) | Self::Compute(_) | Self::Lto(_) | Self::Nvptx64 => Vendor::Nvidia,
            Self::Gfx(_) | Self::AmdSpirv | Self::Amdgcn => Vendor::Amd,
            Self::IntelGpu(_) | Self::Spir64Gen | Self::Spir64 | Self::Spir64X86 => Vendor::Intel,
            Self::Other(_) if self == Self::tensorrt() => Vendor::Nvidia,
            Self::Other(name) if name.as_str().starts_with("spir") => Vendor::Intel,
            Self::Generic | Self::Other(_) => Vendor::Any,
        }
    }

    /// What a TensorRT engine is listed under, since its GPU cannot be read.
    pub(crate) fn tensorrt() -> Self {
        Self::Other(Label::new("tensorrt"))
    }

    /// Reads a spelling found in a file, where an unknown one must survive.
    pub(crate) fn lenient(spelling: &str) -> Self {
        spelling.parse().unwrap_or_else(|_| Self::Other(Label::new(spelling)))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sm(arch) => write!(f, "sm_{arch}"),
            Self::Compute(arch) => write!(f, "compute_{arch}"),
            Self::Lto(arch) => write!(f, "lto_{arch}"),
            Self::Gfx(id) => id.fmt(f),
            Self::IntelGpu(ip) => write!(f, "intel_gpu_{ip}"),
            Self::Other(name) => f.write_str(name.as_str()),
            fixed => {
                let spelling = FIXED_SPELLINGS.iter().find(|(target, _)| target == fixed);
                f.write_str(spelling.map_or("unknown", |(_, spelling)| spelling))
            }
        }
    }
}

/// A spelling that names no target.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a target")]
pub struct UnknownTarget(String);

impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = if let Some(arch) = text.strip_prefix("sm_") {
            NvArch::parse(arch).map(Self::Sm)
        } else if let Some(arch) = text.strip_prefix("compute_") {
            NvArch::parse(arch).map(Self::Compute)
        } else if let Some(arch) = text.strip_prefix("lto_") {
            NvArch::parse(arch).map(Self::Lto)
        } else if let Some(device) = text.strip_prefix("intel_gpu_") {
            IntelIp::parse_compiler_name(device).map(Self::IntelGpu)
        } else if text.starts_with("gfx") {
            AmdId::parse(text).map(Self::Gfx)
        } else {
            let fixed = FIXED_SPELLINGS.iter().find(|(_, spelling)| *spelling == text);
            fixed.map(|(target, _)| *target)
        };
        parsed.ok_or_else(|| UnknownTarget(text.to_owned()))
    }
}

impl Serialize for Target {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Target {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::lenient(&String::deserialize(deserializer)?))
    }
}
