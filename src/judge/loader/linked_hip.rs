//! The ROCm releases that a file can run with, by the name under which it links HIP.

use crate::arch::{RocmRefusal, Version};
use crate::inventory::Binary;

/// The newest release whose refusals are known.
pub(super) const NEWEST: Version =
    RocmRefusal::TURNING_POINTS[RocmRefusal::TURNING_POINTS.len() - 1];

/// `None` if none of the binaries names a major release, as `libamdhip64.so.6` and `amdhip64_6.dll` do.
pub(super) fn newest<'a>(binaries: impl Iterator<Item = &'a Binary>) -> Option<Version> {
    let last_of_its_series = |name: &String| {
        let (_, rest) = name.split_once("amdhip64")?;
        let major = rest.split_once(".so.").map(|it| it.1).or(rest.strip_prefix('_'))?;
        Some(match major.split('.').next()?.parse().ok()? {
            4 => Version::new(4, 5),
            5 => Version::new(5, 7),
            6 => Version::new(6, 4),
            _ => NEWEST,
        })
    };
    binaries.flat_map(|binary| &binary.needed).filter_map(last_of_its_series).max()
}
