//! Driver and runtime releases, and the oldest that loads each kind of image.

use std::fmt;

use super::{Vendor, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Driver {
    /// An NVIDIA driver branch, such as 535.
    Nvidia(u32),
    /// The driver of a CUDA release past the table, whose branch is not known.
    Cuda(Version),
    Rocm(Version),
}

/// CUDA release, the PTX version it emits, and its driver branch.
/// Source: the release history in NVIDIA's PTX ISA manual.
const CUDA_RELEASES: &[(Version, Version, u32)] = &[
    release((11, 0), (7, 0), 450),
    release((11, 1), (7, 1), 455),
    release((11, 2), (7, 2), 460),
    release((11, 3), (7, 3), 465),
    release((11, 4), (7, 4), 470),
    release((11, 5), (7, 5), 495),
    release((11, 6), (7, 6), 510),
    release((11, 7), (7, 7), 515),
    release((11, 8), (7, 8), 520),
    release((12, 0), (8, 0), 525),
    release((12, 1), (8, 1), 530),
    release((12, 2), (8, 2), 535),
    release((12, 3), (8, 3), 545),
    release((12, 4), (8, 4), 550),
    release((12, 5), (8, 5), 555),
    release((12, 6), (8, 5), 560),
    release((12, 7), (8, 6), 565),
    release((12, 8), (8, 7), 570),
    release((12, 9), (8, 8), 575),
    release((13, 0), (9, 0), 580),
    release((13, 1), (9, 1), 590),
    release((13, 2), (9, 2), 595),
    release((13, 3), (9, 3), 610),
    release((13, 4), (9, 4), 615),
    release((13, 5), (9, 5), 620),
];

const fn release(cuda: (u16, u16), ptx: (u16, u16), branch: u32) -> (Version, Version, u32) {
    (Version::new(cuda.0, cuda.1), Version::new(ptx.0, ptx.1), branch)
}

impl Driver {
    /// zstd in a fat binary. Source: nvcc's manual, under `--compress-mode`.
    pub(crate) const FOR_ZSTD: Self = Self::Nvidia(550);

    /// Reads `535`, `535.104.05`, `cuda:12.2` or `rocm:6.2`.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let lower = text.trim().to_ascii_lowercase();
        let version_after = |name: &str| {
            let number = lower.strip_prefix(name)?.trim_start_matches([':', '-', ' ']);
            is_dotted_number(number).then(|| Version::parse(number)).flatten()
        };
        if let Some(version) = version_after("rocm") {
            return Ok(Self::Rocm(version));
        }
        if let Some(version) = version_after("cuda") {
            return branch_of(version, |release| release.0).ok_or_else(|| {
                format!("`{text}` is older than CUDA 11.0; give its driver branch, such as 440")
            });
        }
        let number = lower.strip_prefix('r').unwrap_or(&lower);
        let branch = number.split('.').next().and_then(|branch| branch.parse().ok());
        match branch.filter(|_| is_dotted_number(number)) {
            // Only JetPack has this branch. It began with CUDA 12.2, and has had 12.6 since 540.4.
            Some(540) if Version::parse(number).is_some_and(|it| !(1..4).contains(&it.minor)) => {
                Ok(Self::Nvidia(560))
            }
            Some(branch @ 100..) => Ok(Self::Nvidia(branch)),
            Some(_) => Err(format!("`{text}` is ambiguous; write cuda:{number} or rocm:{number}")),
            None => Err(format!(
                "`{text}` is not a driver; write 535, 535.104.05, cuda:12.2 or rocm:6.2"
            )),
        }
    }

    pub(crate) fn vendor(self) -> Vendor {
        match self {
            Self::Nvidia(_) | Self::Cuda(_) => Vendor::Nvidia,
            Self::Rocm(_) => Vendor::Amd,
        }
    }

    /// `driver 535`, `a driver for CUDA 14.0` or `ROCm 6.2`.
    pub(crate) fn name(self) -> String {
        match self {
            Self::Nvidia(branch) => format!("driver {branch}"),
            Self::Cuda(release) => format!("a driver for CUDA {release}"),
            Self::Rocm(release) => format!("ROCm {release}"),
        }
    }

    /// The first CUDA release whose driver is at least this one.
    pub(crate) fn cuda_release(self) -> Option<Version> {
        match self {
            Self::Cuda(release) => Some(release),
            _ => CUDA_RELEASES.iter().find(|it| Self::Nvidia(it.2) >= self).map(|it| it.0),
        }
    }

    /// The newest CUDA release whose every kind of image this loads.
    pub(crate) fn newest_cuda(self) -> Option<Version> {
        match self {
            Self::Nvidia(branch) => CUDA_RELEASES.iter().rfind(|it| it.2 <= branch).map(|it| it.0),
            Self::Cuda(release) => Some(release),
            Self::Rocm(_) => None,
        }
    }

    /// Whether the table goes on after this driver, so that its CUDA release is certain.
    pub(crate) fn has_known_successor(self) -> bool {
        CUDA_RELEASES.last().is_some_and(|newest| self < Self::Nvidia(newest.2))
    }

    /// The oldest driver that compiles this PTX version; `None` before CUDA 11.
    pub(crate) fn for_ptx(version: Version) -> Option<Self> {
        branch_of(version, |release| release.1)
    }

    /// Tile IR is numbered like CUDA, and a driver takes none newer than itself. Source: "Stability"
    /// in NVIDIA's Tile IR specification.
    pub(crate) fn for_tile_ir(version: Version) -> Option<Self> {
        branch_of(version, |release| release.0)
    }

    /// Cubins load on every driver of their toolkit's major release.
    pub(crate) fn for_toolkit(toolkit: Version) -> Option<Self> {
        branch_of(Version::new(toolkit.major, 0), |release| release.0)
    }
}

fn is_dotted_number(text: &str) -> bool {
    text.split('.').all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Past the table, PTX is taken to keep step with CUDA, as it has since 13.0.
fn branch_of(version: Version, column: fn(&(Version, Version, u32)) -> Version) -> Option<Driver> {
    if version < column(CUDA_RELEASES.first()?) {
        return None;
    }
    if let Some(release) = CUDA_RELEASES.iter().find(|release| column(release) >= version) {
        return Some(Driver::Nvidia(release.2));
    }
    let newest = CUDA_RELEASES.last()?;
    let major = version.major.saturating_add(newest.0.major - column(newest).major);
    Some(Driver::Cuda(Version::new(major, version.minor)))
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nvidia(branch) => write!(f, "{branch}"),
            Self::Cuda(version) => write!(f, "cuda:{version}"),
            Self::Rocm(version) => write!(f, "rocm:{version}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_driver_is_read() {
        for text in ["535", "535.104.05", "R535", "cuda:12.2", "CUDA 12.2.1"] {
            assert_eq!(Driver::parse(text), Ok(Driver::Nvidia(535)), "{text}");
        }
        assert_eq!(Driver::parse("rocm:6.2.4"), Ok(Driver::Rocm(Version::new(6, 2))));
        assert!(Driver::parse("12.2").unwrap_err().contains("cuda:12.2"));
        for text in ["", "latest", "535.x", "cuda:", "cuda:10.2", "rocm:6.x", "+535"] {
            assert!(Driver::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn ptx_needs_its_own_release_and_a_cubin_only_its_major() {
        assert_eq!(Driver::for_ptx(Version::new(8, 5)), Some(Driver::Nvidia(555)));
        assert_eq!(Driver::for_ptx(Version::new(6, 4)), None);
        assert_eq!(Driver::for_toolkit(Version::new(12, 9)), Some(Driver::Nvidia(525)));
        assert_eq!(Driver::for_toolkit(Version::new(13, 2)), Some(Driver::Nvidia(580)));
    }

    #[test]
    fn past_the_table_no_branch_is_invented() {
        let ptx = |minor| Driver::for_ptx(Version::new(9, minor)).unwrap();
        assert!(Driver::Nvidia(617) < ptx(5) && ptx(5) == Driver::Nvidia(620));
        let driver = Driver::parse("cuda:13.8").unwrap();
        assert!(ptx(5) < ptx(7) && ptx(8) == driver && driver < ptx(9));
        assert_eq!(ptx(8).to_string(), "cuda:13.8");
        assert!(Driver::for_toolkit(Version::new(14, 0)) > Some(driver));
    }

    #[test]
    fn jetpacks_driver_loads_more_than_its_number_says() {
        let cuda = |text| Driver::parse(text).unwrap().newest_cuda().unwrap().to_string();
        assert_eq!(["540", "540.4.0", "540.3.0"].map(cuda), ["12.6", "12.6", "12.2"]);
    }
}
