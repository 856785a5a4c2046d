//! Driver and runtime releases.

use super::Version;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Driver {
    /// An NVIDIA driver branch, such as 535.
    Nvidia(u32),
    Rocm(Version),
}

impl Driver {
    /// Reads `535`, `535.104.05`, `cuda:12.2` or `rocm:6.2`.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        todo!("{text}")
    }
}

impl std::fmt::Display for Driver {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Nvidia(branch) => write!(f, "{branch}"),
            Self::Rocm(version) => write!(f, "rocm:{version}"),
        }
    }
}
