//! Device code in files beside the binary that loads it.

use serde::{Deserialize, Serialize};

use super::{MovedCode, is_default};
use crate::arch::Target;

/// Device code that a binary loads from files beside it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Sidecar {
    pub(crate) kind: SidecarKind,
    /// Where the binary looks, relative to itself.
    pub(crate) location: String,
    /// The targets whose files are all there.
    pub(crate) targets: Vec<Target>,
    /// The targets that have only some of theirs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) incomplete: Vec<Shortfall>,
    /// The library that reads it is not among the inputs, so one of its own files carries this.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) without_library: bool,
    /// Where the binary's units are, if kpack archives hold any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) moved: Option<Box<MovedCode>>,
    /// Those units are back in the binary.
    #[serde(skip)]
    pub(crate) is_rejoined: bool,
}

impl Sidecar {
    /// Whether the binary's own code was split off into it, and was not put back.
    pub(crate) fn holds_its_code(&self) -> bool {
        self.kind == SidecarKind::Kpack && !self.is_rejoined
    }

    pub(crate) fn new(kind: SidecarKind, location: String, targets: Vec<Target>) -> Self {
        Self {
            kind,
            location,
            targets,
            incomplete: Vec::new(),
            without_library: false,
            moved: None,
            is_rejoined: false,
        }
    }

    /// Those of the targets that the build was meant for.
    pub(crate) fn shortfalls(&self) -> impl Iterator<Item = &Shortfall> {
        self.incomplete.iter().filter(|shortfall| !shortfall.incidental)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(crate) enum SidecarKind {
    /// The binary's own HIP code, moved out of it.
    Kpack,
    /// Matrix kernels in addition to the binary's own.
    Tensile,
    /// Attention kernels, compiled ahead of time by Triton.
    Aotriton,
}

/// The files that one target needs and cannot load.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Shortfall {
    pub(crate) target: Target,
    /// It is no fault by itself. Either the target has only leftovers, or only the files that it
    /// shares with the other xnack mode; or it is among `targets` too, and lacks an optional file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) incidental: bool,
    pub(crate) files: Vec<Lack>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct Lack {
    /// Relative to the sidecar's location.
    pub(crate) name: String,
    pub(crate) flaw: Flaw,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Flaw {
    Missing,
    Empty,
    /// It is cut short, or is not what its name says.
    Damaged,
    /// Its code is for another processor or mode.
    OtherTarget,
}

/// What shows that a file compiles kernels while it runs, and so may need none of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Compiles {
    WithHiprtc,
    WithNvrtc,
    /// It holds kernels as text, and loads modules.
    OwnSource,
}
