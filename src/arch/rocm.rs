//! What differs between ROCm releases: the first to load each format, and what later ones refuse.
//!
//! "Recorded" means that `oracles/` launched it under HIP 6.1, 6.3, 6.4 and 7.2.

use super::{AmdId, Driver, Version};

impl Driver {
    /// `amdgcnspirv` and the generic processors. Recorded.
    pub(crate) const FOR_PORTABLE_AMD_CODE: Self = Self::Rocm(Version::new(6, 4));

    pub(crate) fn rocm_release(self) -> Option<Version> {
        match self {
            Self::Rocm(release) => Some(release),
            Self::Nvidia(_) | Self::Cuda(_) => None,
        }
    }

    /// Version 4 is from LLVM review D99235, and 5 is unconfirmed. For 6, recorded.
    pub(crate) fn for_code_object(version: Version) -> Option<Self> {
        let (major, minor) = match version.major {
            ..=3 => return None,
            4 => (4, 1),
            5 => (5, 2),
            6.. => (6, 3),
        };
        Some(Self::Rocm(Version::new(major, minor)))
    }

    /// HIP's source first names the format in 6.2, and 7.1 is the first found to write version 3.
    /// The recordings agree with both.
    pub(crate) fn for_compressed_bundle(version: u16) -> Self {
        Self::Rocm(if version < 3 { Version::new(6, 2) } else { Version::new(7, 1) })
    }
}

/// Code that suits a GPU, and that HIP refuses in releases which are new enough for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum RocmRefusal {
    /// A compressed bundle of version 1, which does not state its size.
    FirstCompressedBundle,
    /// A code object that has lost its symbol table or its metadata.
    Stripped,
    /// A code object of version 2 or 3 whose header names the other xnack or sramecc mode.
    ModeBits,
    CodeObjectV2,
    CodeObjectV3,
    /// HIP asks for `gfx9-generic` with the device's sramecc mode, which that processor lacks.
    GenericOnGfx906,
    /// HIP's table of generic processors did not yet have gfx1152 and gfx1153.
    GenericOnGfx1152,
    /// No copy of that table has the GPUs after gfx1201, or gfx1154.
    GenericOnNewest,
    /// Any generic processor in a bundle keeps HIP from its SPIR-V.
    SpirvBesideGeneric,
}

/// The releases from `first` to `last`. An open end is every release on that side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Releases {
    pub(crate) first: Option<Version>,
    pub(crate) last: Option<Version>,
}

impl Releases {
    const ALL: Self = Self { first: None, last: None };

    const fn from(major: u16, minor: u16) -> Self {
        Self { first: Some(Version::new(major, minor)), last: None }
    }

    const fn through(self, major: u16, minor: u16) -> Self {
        Self { last: Some(Version::new(major, minor)), ..self }
    }

    /// An unnamed release is among them only if every release is.
    pub(crate) fn contain(self, release: Option<Version>) -> bool {
        let Some(release) = release else { return self == Self::ALL };
        self.first.is_none_or(|first| first <= release)
            && self.last.is_none_or(|last| release <= last)
    }
}

impl RocmRefusal {
    /// The releases in which some refusal begins.
    pub(crate) const TURNING_POINTS: [Version; 3] =
        [Version::new(6, 1), Version::new(6, 4), Version::new(7, 2)];

    /// A span begins at the first release known to refuse, so it never fails one that may load.
    pub(crate) fn releases(self) -> Releases {
        match self {
            // Recorded. `hip_code_object.cpp` compares the bits in 5.7 too.
            Self::FirstCompressedBundle | Self::ModeBits => Releases::ALL,
            // The next six are recorded.
            Self::CodeObjectV2 | Self::Stripped => Releases::from(6, 1),
            Self::CodeObjectV3 | Self::GenericOnGfx906 => Releases::from(7, 2),
            Self::GenericOnGfx1152 | Self::SpirvBesideGeneric => Releases::from(6, 4).through(6, 4),
            // Read in `hip_fatbin.cpp`.
            Self::GenericOnNewest => Releases::from(6, 4).through(7, 2),
        }
    }

    /// What keeps some release from using its generic processor on this GPU.
    pub(crate) fn of_generic_on(gpu: AmdId) -> Option<Self> {
        match gpu.processor.as_str() {
            "gfx906" => Some(Self::GenericOnGfx906),
            "gfx1152" | "gfx1153" => Some(Self::GenericOnGfx1152),
            "gfx1154" | "gfx1170" | "gfx1171" | "gfx1172" | "gfx1250" | "gfx1251" | "gfx1310" => {
                Some(Self::GenericOnNewest)
            }
            _ => None,
        }
    }
}
