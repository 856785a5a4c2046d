//! One file with device code, and its units.

use serde::{Deserialize, Serialize};

use super::{
    ArtifactId, HostKernels, HostSide, Image, KernelId, Sidecar, SidecarKind, Unit, is_default,
};
use crate::arch::Target;

/// A program, library, object or loose image.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Binary {
    /// From the argument, or the file found under it, inward: wheel, member, archive member.
    pub path: Vec<String>,
    /// Absent from inventories that were saved before artifacts were recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) artifact: Option<ArtifactId>,
    /// Someone else's library, which auditwheel or delvewheel copied into the wheel.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) bundled: bool,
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
    /// The kind of sidecar that it is a file of. It is then judged through that sidecar.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) part_of: Option<SidecarKind>,
    /// Indexes of the inventory's binaries that it loads, directly or through files that are not among them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) loads: Vec<usize>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) host: HostSide,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) host_kernels: HostKernels,
    /// The SYCL targets its objects were compiled for (`.tgtsym`), even if the link dropped them.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) compiled_for: Vec<Target>,
}

impl Binary {
    /// Whether some binaries' host code is all for x86-64. Loose images have none, and do not count.
    pub(crate) fn are_for_x86<'a>(binaries: impl IntoIterator<Item = &'a Self>) -> bool {
        let mut processors = binaries.into_iter().filter_map(|it| it.host.processor).peekable();
        processors.peek().is_some() && processors.all(|it| it == super::Processor::X86_64)
    }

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
#[cfg_attr(test, derive(schemars::JsonSchema))]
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
