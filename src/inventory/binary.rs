//! One file with device code, and its units.

use serde::{Deserialize, Serialize};

use super::{Image, KernelId, is_default};
use crate::target::Target;

/// A program, library, object or loose image.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Binary {
    /// From the argument, or the file found under it, inward: wheel, member, archive member.
    pub path: Vec<String>,
    #[serde(default)]
    pub(crate) format: Format,
    /// Whether the last step of `path` is a member of a static archive.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) archive_member: bool,
    /// The size of the whole file.
    #[serde(default)]
    pub(crate) bytes: u64,
    /// Bytes of its device-code sections that are neither image, header nor padding.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) unexplained_bytes: u64,
    /// Its sorted, mangled kernel names, which images index; `None` if names were not read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernels: Option<Vec<String>>,
    /// In the order of the file.
    pub units: Vec<Unit>,
    /// The libraries it names: `DT_NEEDED`, or PE imports.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) needed: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) sidecars: Vec<Sidecar>,
    /// Indexes of the inventory's binaries that it loads, directly or not.
    #[serde(skip)]
    pub(crate) loads: Vec<usize>,
    #[serde(skip)]
    pub(crate) host_kernels: HostKernels,
    /// The SYCL targets its objects were compiled for (`.tgtsym`), even if the link dropped them.
    #[serde(skip)]
    pub(crate) compiled_for: Vec<Target>,
}

impl Binary {
    /// The images of all its units.
    pub fn images(&self) -> impl Iterator<Item = &Image> {
        self.units.iter().flat_map(|unit| &unit.images)
    }

    /// The name table; empty if names were not read.
    pub(crate) fn names(&self) -> &[String] {
        self.kernels.as_deref().unwrap_or_default()
    }

    pub(crate) fn name(&self, kernel: KernelId) -> &str {
        &self.names()[kernel as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Format {
    Program,
    #[default]
    Library,
    /// A host object, still to be linked.
    Object,
    /// A wrapper with no host file around it: fat binary, offload bundle, OffloadBinary, SYCLBIN.
    Bundle,
    /// A single bare image: cubin, PTX, code object, SPIR-V, zebin, bitcode.
    Image,
    /// A kpack archive, which holds the code of libraries that were split.
    Kpack,
}

/// The images among which a runtime chooses: one CUDA fat binary, one HIP bundle, or all the
/// SYCL images of a binary.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Unit {
    #[serde(default)]
    pub(crate) runtime: Runtime,
    /// For a relocatable copy, the index of the unit it was linked into. Needs kernel names.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) linked_into: Option<usize>,
    /// In the order of the file, which the driver's choice depends on.
    pub images: Vec<Image>,
}

/// Whose loader picks among a unit's images. A bare image gets its vendor's.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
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

/// The kernels that a binary's host code registers or launches by name.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum HostKernels {
    /// Not asked for, or there is no host code to ask.
    #[default]
    NotRead,
    /// We could not tell, for this reason.
    Unchecked(String),
    Read {
        runtime: Runtime,
        /// Those that some image of this binary holds, sorted.
        held: Vec<KernelId>,
        /// Those that none does, sorted.
        orphans: Vec<String>,
    },
}

/// Device code that a binary loads from files beside it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sidecar {
    pub(crate) kind: SidecarKind,
    /// Where the binary looks, relative to itself.
    pub(crate) location: String,
    /// The targets whose files were found there.
    pub(crate) targets: Vec<Target>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum SidecarKind {
    /// The binary's own HIP code, moved out of it.
    Kpack,
    /// Matrix kernels in addition to the binary's own.
    Tensile,
}
