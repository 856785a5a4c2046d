//! What a binary's host code does with its device code.

use serde::{Deserialize, Serialize};

use super::{KernelId, Runtime, is_default};

/// What a binary's host code does with its device code.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct HostSide {
    /// `None` for a file without host code, and for a processor that no GPU is sold beside.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) processor: Option<Processor>,
    /// Its OpenMP or OpenACC regions are GCC's, and not LLVM's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) offloads_with_gcc: bool,
    /// Whether it can learn which GPU it runs on, and so choose among kernels; `None` if we cannot tell.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) asks_device: Option<bool>,
    /// Why `dlopen` would refuse it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) unloadable: Option<Unloadable>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) symbols: LinkSymbols,
    /// The functions that launch a kernel template which no device pass instantiated: their
    /// symbols, or else their addresses.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) null_launches: Vec<String>,
    /// A tool moved the section of its device code, and start-up code still registers the old place.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) has_moved_code: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) cuda_runtime: Option<CudaRuntime>,
}

/// The CUDA runtime that a program or library is linked with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct CudaRuntime {
    /// It is a copy that no other file shares.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_static: bool,
    /// Its major release, where the file tells it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) major: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Unloadable {
    NoSegments,
    MisalignedSegment,
    NoDynamicSection,
}

/// The dynamic symbols by which one file's device code depends on another file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct LinkSymbols {
    /// Sorted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) undefined: Vec<LinkSymbol>,
    /// Sorted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) defined: Vec<SymbolDigest>,
    /// Those of its own that a file loaded earlier stands in for, to its harm.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) preempted: Vec<Preempted>,
}

/// A symbol that the dynamic loader takes from another file of the same process.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Preempted {
    pub(crate) symbol: PreemptedSymbol,
    /// The path of that file.
    pub(crate) by: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum PreemptedSymbol {
    /// The function by which an object reports to its device link, which then never completes.
    DeviceLink(LinkSymbol),
    /// The host function of a kernel. The other file has another runtime, so launches are lost.
    Stub(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct LinkSymbol(pub(crate) String);

impl LinkSymbol {
    /// A device link defines this, followed by a module ID, for each object that it took.
    pub(crate) const DEVICE_LINK: &str = "__cudaRegisterLinkedBinary";
    /// Each relocatable object defines this, followed by its module ID, for the device link.
    pub(crate) const RELOCATABLE_OBJECT: &str = "__fatbinwrap";
    /// Clang puts this in the name of the host function that launches a kernel.
    pub(crate) const KERNEL_STUB: &str = "__device_stub__";

    pub(crate) fn is_kernel_stub(&self) -> bool {
        self.0.contains(Self::KERNEL_STUB)
    }
}

/// Stands for a symbol's name where we only ask whether it is defined: a library can have 100,000.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct SymbolDigest(
    // Tools that hold JSON's numbers as doubles would round it.
    #[serde(with = "hexadecimal")]
    #[cfg_attr(test, schemars(with = "String"))]
    u64,
);

mod hexadecimal {
    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub(super) fn serialize<S: Serializer>(value: &u64, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&format_args!("{value:x}"))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
        u64::from_str_radix(&String::deserialize(deserializer)?, 16).map_err(D::Error::custom)
    }
}

impl SymbolDigest {
    pub(crate) fn of(name: &[u8]) -> Self {
        Self(twox_hash::XxHash3_64::oneshot(name))
    }
}

/// What a binary's host code does with one unit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct UnitSide {
    /// Its constructor is in a list that nothing runs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_never_registered: bool,
    /// It is a relocatable copy, in a file that has no device link and asks for none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_never_linked: bool,
    /// The device variables that host code uses.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) used_variables: Vec<String>,
    /// Kernels whose host function it shares, each with a unit that the runtime may take it from.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) launched_from_another: Vec<(KernelId, usize)>,
    /// For each image of a device link or copy, where it can decide a launch. Otherwise empty.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) linkage: Vec<Option<Linkage>>,
}

/// What a CUDA image brings to a device link.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Linkage {
    /// 80 if it was compiled from `compute_80`. A link has the lowest of its inputs'.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) virtual_architecture: Option<u32>,
    /// Sorted.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) defined: Vec<SymbolDigest>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) needed: Vec<String>,
    /// A function, or `None` for any kernel, and a symbol that its code refers to.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) uses: Vec<(Option<SymbolDigest>, SymbolDigest)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Processor {
    #[serde(rename = "x86_64")]
    X86_64,
    Aarch64,
}

/// The kernels that a binary's host code registers or launches by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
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
