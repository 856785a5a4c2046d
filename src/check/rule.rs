//! The rules, by name.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A rule of `check` or `diff`. Prints as its name, such as `missing-target`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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
}

impl Rule {
    pub(crate) const ALL: [Self; 16] = [
        Self::NoDeviceCode,
        Self::MissingTarget,
        Self::PartialTarget,
        Self::MissingKernel,
        Self::DriverTooOld,
        Self::UnlinkedIr,
        Self::SubgroupSize,
        Self::MissingSidecar,
        Self::JitOnly,
        Self::UnexpectedTarget,
        Self::NoForwardPtx,
        Self::HollowKernel,
        Self::SizeBudget,
        Self::StaleWaiver,
        Self::LostTarget,
        Self::LostKernel,
    ];

    /// Finds a rule by name; the error suggests a near miss.
    pub(crate) fn parse(name: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|rule| rule.to_string() == name);
        found.ok_or_else(|| format!("`{name}` is not a rule"))
    }

    /// When it fires, in one line.
    pub(crate) fn summary(self) -> &'static str {
        ""
    }

    /// What `fatscope explain` prints.
    pub(crate) fn explanation(self) -> String {
        String::new()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
