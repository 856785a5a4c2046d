//! What suggests that a gap is deliberate, and how it is told.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::arch::Target;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hint<'a> {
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
    OnlyInNewerImages,
    EmptyImage,
    LooseFiles,
    Requirement,
    OtherIntelForm,
}

/// A hint that a gap is deliberate, as a finding gives it.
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

impl Hint<'_> {
    /// Its `evidence[].kind` in JSON, a few words for a table, and the reason in full.
    fn names(self) -> [&'static str; 3] {
        match self {
            Self::Suffixed => [
                "suffixed-targets",
                "only `a` or `f` targets",
                "only `a` or `f` targets, while other code serves the GPU",
            ],
            Self::LaterStart(_) => {
                ["later-start", "starts at a later GPU", "built for every GPU from a later one on"]
            }
            Self::FileName(_) => {
                ["file-name", "file named for its GPU", "the file's name states its architecture"]
            }
            Self::KernelName(_) => [
                "kernel-name",
                "kernel named for its GPU",
                "a kernel's name states its architecture",
            ],
            Self::Companion(_) => [
                "companion",
                "beside kernels so named",
                "same list and namespace as a kernel named for its architecture",
            ],
            Self::Split(..) => [
                "split-library",
                "split by generation",
                "the library has kernels of its own for each generation",
            ],
            Self::Variant(_) => {
                ["variant", "the GPU has a variant", "the GPU has its own instance of the template"]
            }
            Self::OnlyInNewerImages => {
                ["newer-only", "only for newer GPUs", "they exist only for newer architectures"]
            }
            Self::EmptyImage => {
                ["empty-image", "compiled out whole", "whole bundles are compiled out for this GPU"]
            }
            Self::LooseFiles => {
                ["loose-files", "one image for each GPU", "each file is for one GPU"]
            }
            Self::Requirement => [
                "requirement",
                "needs more than the GPU",
                "they require more than the device offers",
            ],
            Self::OtherIntelForm => [
                "other-intel-form",
                "in the other Intel form",
                "Intel machine code and spir64 fill each other's gaps",
            ],
        }
    }

    pub(crate) fn brief(self) -> &'static str {
        self.names()[1]
    }

    pub(crate) fn reason(self) -> &'static str {
        self.names()[2]
    }

    fn witnesses(self) -> Vec<String> {
        match self {
            Self::LaterStart(target) => vec![target.to_string()],
            Self::FileName(name)
            | Self::KernelName(name)
            | Self::Companion(name)
            | Self::Variant(name) => vec![name.to_owned()],
            Self::Split(one, other) => vec![one.to_owned(), other.to_owned()],
            _ => Vec::new(),
        }
    }
}

impl Excuse {
    /// Hints by sort, each given with its kernel. The sort that speaks for the most kernels is first.
    pub(crate) fn gather<'a>(
        hints: impl Iterator<Item = (Hint<'a>, Option<&'a str>)>,
    ) -> Vec<Self> {
        let mut sorts = BTreeMap::<_, (Hint, foldhash::HashSet<&str>)>::new();
        for (hint, name) in hints {
            sorts.entry(hint.names()[0]).or_insert((hint, Default::default())).1.extend(name);
        }
        let excuses = sorts.into_iter().map(|(kind, (first, names))| Self {
            kind,
            reason: first.reason(),
            kernels: names.len(),
            witnesses: first.witnesses(),
        });
        let mut excuses: Vec<_> = excuses.collect();
        excuses.sort_by_key(|excuse| std::cmp::Reverse(excuse.kernels));
        excuses
    }
}
