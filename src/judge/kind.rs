//! The names that findings go by: rules, their kinds, and levels. Users' scripts and policies rely on them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A rule of `check` or `diff`. Prints as its name, such as `missing-target`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Rule {
    NoDeviceCode,
    MissingTarget,
    PartialTarget,
    MissingKernel,
    DriverTooOld,
    UnlinkedIr,
    SubgroupSize,
    MissingSidecar,
    JitOnly,
    UnexpectedTarget,
    NoForwardPtx,
    HollowKernel,
    SizeBudget,
    StaleWaiver,
    LostTarget,
    LostKernel,
    HeavierKernel,
    ImageRefused,
    NewCode,
}

/// How serious a finding is. Only errors fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Level {
    Error,
    Warning,
    Note,
}

/// One of the faults that a rule reports. Its name is frozen, as JSON and waivers use it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kind {
    pub(crate) rule: Rule,
    pub(crate) name: &'static str,
    pub(crate) level: Level,
    pub(crate) meaning: &'static str,
    /// Its kernels do not launch on its goal, which a policy may accept as a gap.
    pub(crate) is_gap: bool,
    /// It is a gap in part of a library, which host code that asks for the GPU can avoid.
    pub(crate) is_avoidable: bool,
    /// It is reported even when its rule is turned off.
    pub(crate) is_persistent: bool,
    /// Only `diff` reports it.
    pub(crate) is_change: bool,
    /// Its wording is the same for any GPU, so a person can be told of several at once.
    pub(crate) spans_gpus: bool,
}

impl Kind {
    pub(crate) const fn new(
        rule: Rule,
        name: &'static str,
        level: Level,
        meaning: &'static str,
    ) -> Self {
        Self {
            rule,
            name,
            level,
            meaning,
            is_gap: false,
            is_avoidable: false,
            is_persistent: false,
            is_change: false,
            spans_gpus: false,
        }
    }

    pub(crate) const fn gap(self) -> Self {
        Self { is_gap: true, ..self }
    }

    pub(crate) const fn avoidable_gap(self) -> Self {
        Self { is_avoidable: true, ..self.gap() }
    }

    pub(crate) const fn persistent(self) -> Self {
        Self { is_persistent: true, ..self }
    }

    pub(crate) const fn change(self) -> Self {
        Self { is_change: true, ..self }
    }

    pub(crate) const fn spanning_gpus(self) -> Self {
        Self { spans_gpus: true, ..self }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
