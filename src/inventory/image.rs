//! Code for one target.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Resources, Selection, Weight, is_default};
use crate::arch::{Target, Vendor, Version};

/// An index into [`Binary::kernels`](super::Binary::kernels).
pub(crate) type KernelId = u32;

/// Code for one target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Image {
    pub vendor: Vendor,
    pub target: Target,
    pub kind: Kind,
    pub role: Role,
    /// Where it starts in its binary; for a compressed image, where the compressed stream does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offset: Option<u64>,
    /// Its size in the file. Images compressed together share the stream's size in proportion.
    pub stored_bytes: u64,
    /// Its size once decompressed.
    pub bytes: u64,
    /// Ascending indexes into the binary's kernels. In JSON, null if names cannot be known, and
    /// absent if they were not read.
    #[serde(default, skip_serializing_if = "is_default")]
    #[cfg_attr(test, schemars(with = "Option<Vec<u32>>"))]
    pub kernels: Kernels,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) codec: Option<Codec>,
    /// Of the format: PTX ISA, Tile IR, cubin ABI (7.0, 8.0), code object (2.0 to 6.0), SPIR-V.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) version: Option<Version>,
    /// The CUDA toolkit that built a cubin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) toolkit: Option<Version>,
    /// The major release of the CUDA runtime that its binary is linked with, if newer than its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) newer_runtime: Option<u16>,
    /// The version of the compressed offload bundle (CCOB) around it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) bundle_version: Option<u16>,
    /// A relocatable object, or PTX that was compiled to be linked.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) unlinked: bool,
    /// Whether an image without kernels defines device functions, as a device library does.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) device_functions: bool,
    /// Intel GPU code packed with SPIR-V, which the driver compiles when the code does not fit.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) ir_fallback: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) selection: Selection,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) requires: Option<Box<Requirements>>,
    /// One per kernel, in the same order. Empty below `Depth::Bodies`, and for most kinds of IR.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) bodies: Box<[Body]>,
    /// What the scan's image sink returned for it.
    #[serde(skip)]
    pub(crate) ticket: Option<u32>,
    /// Only at `Depth::Bodies`.
    #[serde(skip)]
    pub(crate) shared: Option<Box<SharedStream>>,
    #[serde(skip)]
    pub(crate) weight: Option<Box<Weight>>,
}

/// A compressed stream that holds several images.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SharedStream {
    pub(crate) codec: Codec,
    /// Where it lies in the file.
    pub(crate) stream: Range<u64>,
    /// Its size once decompressed.
    pub(crate) size: u64,
    /// Where this image starts in the decompressed bytes.
    pub(crate) offset: u64,
}

impl Image {
    pub(crate) fn imports(&self) -> &[String] {
        self.requires.as_ref().map_or(&[], |requires| &requires.imports)
    }

    /// A main image of unknown size whose kernels have not been read.
    pub(crate) fn new(target: Target, kind: Kind) -> Self {
        Self {
            vendor: target.vendor(),
            target,
            kind,
            role: Role::Main,
            offset: None,
            stored_bytes: 0,
            bytes: 0,
            kernels: Kernels::NotRead,
            codec: None,
            version: None,
            toolkit: None,
            newer_runtime: None,
            bundle_version: None,
            unlinked: false,
            device_functions: false,
            ir_fallback: false,
            selection: Selection::default(),
            requires: None,
            bodies: Box::default(),
            ticket: None,
            shared: None,
            weight: None,
        }
    }
}

/// An image's kernels. Not read and unknown are never the same as none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kernels {
    /// The scan stopped at [`Depth::Targets`](super::Depth::Targets). Absent in JSON.
    #[default]
    NotRead,
    /// Names cannot be known: LTO-IR, or damage that is also listed as a problem. `null` in JSON.
    Unknown,
    /// Ascending indexes into the binary's table of names.
    Known(Box<[u32]>),
}

impl Kernels {
    /// The indexes; empty unless the kernels are known.
    pub fn known(&self) -> &[u32] {
        match self {
            Self::Known(kernels) => kernels,
            Self::NotRead | Self::Unknown => &[],
        }
    }

    /// Whether the image is known to hold no kernel.
    pub(crate) fn is_none(&self) -> bool {
        matches!(self, Self::Known(kernels) if kernels.is_empty())
    }
}

impl Serialize for Kernels {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Known(kernels) => kernels.serialize(serializer),
            Self::NotRead | Self::Unknown => serializer.serialize_none(),
        }
    }
}

impl<'de> Deserialize<'de> for Kernels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Option::deserialize(deserializer)?.map_or(Self::Unknown, Self::Known))
    }
}

/// The format of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    Cubin,
    Ptx,
    LtoIr,
    CodeObject,
    Bitcode,
    Spirv,
    Zebin,
    PatchTokens,
    Cpu,
    /// NVIDIA's bytecode for tile kernels. Like PTX, it has a `compute_` target.
    TileIr = 10,
    /// The IR of OptiX programs, whose names cannot be known. It too has a `compute_` target.
    OptixIr = 11,
    /// Preprocessed source, textual assembly, GCC's IR, or something we could not read.
    // serde wants this variant last, and callers may rely on its number.
    #[serde(other)]
    Unknown = 9,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Why an image is in its binary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Role {
    Main,
    /// A copy kept beside a linked image, for relinking.
    Relocatable,
    /// In a host file's data rather than registered with the runtime.
    Embedded,
    /// The toolchain's own device library.
    Support,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Codec {
    Gzip,
    Lz4,
    Zlib,
    Zstd,
}

/// What an image's kernels need from a device, and from other images.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default)]
pub(crate) struct Requirements {
    /// SYCL aspect numbers, needed by every kernel: 5 is fp16, 6 fp64, 53 ESIMD.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) aspects: Vec<u32>,
    /// The SYCL sub-group size that every kernel requires. ESIMD's nominal 1 is left out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) sub_group_size: Option<u32>,
    /// AMD kernels compiled for the wavefront size that is not their processor's own, ascending.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) foreign_wavefront: Vec<KernelId>,
    /// The functions that PTX or AdaptiveCpp's IR calls, and leaves to other code to define.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) imports: Vec<String>,
    /// The functions that AdaptiveCpp's IR offers to other images.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) exports: Vec<String>,
}

/// One kernel's code in one image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(from = "Option<SavedBody>", into = "Option<SavedBody>")]
pub(crate) struct Body {
    pub(crate) bytes: u32,
    pub(crate) hollow: Option<Hollow>,
    /// It is not hollow, and has a store to device memory. A body may be known to be neither.
    pub(crate) writes: bool,
    /// Of a hollow kernel: whether it looks at data first, as one that checks or prints it does.
    pub(crate) reads_memory: bool,
    pub(crate) resources: Option<Resources>,
}

/// What a kernel does, if that is known.
#[derive(Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
enum SavedBody {
    Writes,
    #[serde(untagged)]
    Hollow(Hollow),
}

impl From<Body> for Option<SavedBody> {
    fn from(body: Body) -> Self {
        body.hollow.map(SavedBody::Hollow).or(body.writes.then_some(SavedBody::Writes))
    }
}

impl From<Option<SavedBody>> for Body {
    fn from(saved: Option<SavedBody>) -> Self {
        match saved {
            Some(SavedBody::Hollow(hollow)) => Self::new(0, Some(hollow)),
            _ => Self { writes: saved.is_some(), ..Self::default() },
        }
    }
}

/// How a kernel fails to do any work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum Hollow {
    /// It may return, and has then written nothing.
    Empty,
    /// No path returns, whatever it writes first.
    Trap,
    /// As `empty`, and it prints.
    Print,
    /// As `trap`, and some path ends in a failed assertion.
    Assert,
}

impl Body {
    pub(crate) fn new(bytes: usize, hollow: Option<Hollow>) -> Self {
        Self { bytes: bytes.try_into().unwrap_or(u32::MAX), hollow, ..Self::default() }
    }
}
