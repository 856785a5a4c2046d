//! What can speak for a gap, and how it is told.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::arch::Target;
use crate::judge::check::Violation;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Evidence<'a> {
    /// The unit has only `a` or `f` targets.
    Suffixed,
    /// The unit starts at this target, and covers every GPU of the list from there.
    LaterStart(Target),
    /// A source or file name states an architecture that the unit has.
    FileName(&'a str),
    /// So does this kernel's.
    KernelName(&'a str),
    /// This kernel is named so, and shares the unit's list and its own namespace with it.
    Companion(&'a str),
    /// These kernels are named for two generations, and their units share no GPU.
    Split(&'a str, &'a str),
    /// This kernel is another instance of the same template, for the GPU.
    Variant(&'a str),
    Unregistered,
    OnlyInNewerImages,
    EmptyImage,
    WavefrontTwin,
    LooseFiles,
    Requirement,
    OtherIntelForm,
    UsualModeOnly,
}

/// One piece of evidence that a gap is deliberate.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Excuse {
    /// What sort it is, such as `later-start`.
    pub kind: &'static str,
    /// The same in words.
    pub reason: &'static str,
    /// How many of the finding's kernels it speaks for.
    pub kernels: usize,
    /// The target, file name or mangled kernel names that show it, for the first of those kernels.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub witnesses: Vec<String>,
}

impl Evidence<'_> {
    fn kind_and_reason(self) -> (&'static str, &'static str) {
        match self {
            Self::Suffixed => {
                ("suffixed-targets", "only `a` or `f` targets, while other code serves the GPU")
            }
            Self::LaterStart(_) => ("later-start", "built for every GPU from a later one on"),
            Self::FileName(_) => ("file-name", "the file's name states its architecture"),
            Self::KernelName(_) => ("kernel-name", "a kernel's name states its architecture"),
            Self::Companion(_) => {
                ("companion", "same list and namespace as a kernel named for its architecture")
            }
            Self::Split(..) => {
                ("split-library", "the library has kernels of its own for each generation")
            }
            Self::Variant(_) => ("variant", "the GPU has its own instance of the template"),
            Self::Unregistered => ("unregistered", "the host code never registers them"),
            Self::OnlyInNewerImages => ("newer-only", "they exist only for newer architectures"),
            Self::EmptyImage => ("empty-image", "whole bundles are compiled out for this GPU"),
            Self::WavefrontTwin => {
                ("wavefront-twin", "rocPRIM names its kernels after the wavefront size")
            }
            Self::LooseFiles => ("loose-files", "each file is for one GPU"),
            Self::Requirement => ("requirement", "they require more than the device offers"),
            Self::OtherIntelForm => {
                ("other-intel-form", "Intel machine code and spir64 fill each other's gaps")
            }
            Self::UsualModeOnly => ("usual-mode", "it has the mode that the GPU ships in"),
        }
    }

    fn witnesses(self) -> Vec<String> {
        match self {
            Self::LaterStart(target) => vec![target.to_string()],
            Self::FileName(name)
            | Self::KernelName(name)
            | Self::Companion(name)
            | Self::Variant(name) => vec![name.to_owned()],
            Self::Split(one, other) => vec![one.to_owned(), other.to_owned()],
            Self::Suffixed
            | Self::Unregistered
            | Self::OnlyInNewerImages
            | Self::EmptyImage
            | Self::WavefrontTwin
            | Self::LooseFiles
            | Self::Requirement
            | Self::OtherIntelForm
            | Self::UsualModeOnly => Vec::new(),
        }
    }
}

/// A violation's evidence by sort, that which speaks for the most kernels first.
pub(in crate::judge::check) fn excuses(violation: &Violation) -> Vec<Excuse> {
    let of_all = violation
        .kernels
        .iter()
        .map(|kernel| (kernel.evidence.or(violation.evidence), kernel.name));
    let mut sorts = BTreeMap::<_, (Evidence, foldhash::HashSet<&str>)>::new();
    for (evidence, name) in of_all.chain([(violation.evidence, None)]) {
        let Some(evidence) = evidence else { continue };
        sorts
            .entry(evidence.kind_and_reason())
            .or_insert((evidence, Default::default()))
            .1
            .extend(name);
    }
    let excuses = sorts.into_iter().map(|((kind, reason), (first, names))| Excuse {
        kind,
        reason,
        kernels: names.len(),
        witnesses: first.witnesses(),
    });
    let mut excuses: Vec<_> = excuses.collect();
    excuses.sort_by_key(|excuse| std::cmp::Reverse(excuse.kernels));
    excuses
}
