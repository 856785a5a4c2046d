//! The drivers that pasted text states.

use std::collections::BTreeSet;

use crate::arch::{Driver, Version};

/// From branch 610 on, nvidia-smi tells the kernel's driver from the user's.
const DRIVER_LABELS: [&str; 2] = ["driver version", "kmd version"];
const CUDA_LABELS: [&str; 2] = ["cuda version", "cuda umd version"];

/// Reads `535.104.05`. Other vendors' drivers have fewer digits in front, or four parts.
pub(super) fn branch(version: &str) -> Option<u32> {
    let parts: Vec<u32> =
        version.split(['.', ',']).map(|part| part.parse().ok()).collect::<Option<_>>()?;
    parts.first().copied().filter(|branch| (300..1000).contains(branch) && parts.len() <= 3)
}

pub(super) fn branches<'a>(lines: &'a [&str]) -> impl Iterator<Item = u32> + 'a {
    lines.iter().filter_map(|line| stated_branch(line))
}

/// What will load code. A compatibility package lets an old branch load a later CUDA's.
pub(super) fn in_effect(branches: Vec<u32>, lines: &[&str]) -> Result<Vec<Driver>, String> {
    let mut branches = BTreeSet::from_iter(branches).into_iter();
    let branch = branches.next();
    if let Some((one, other)) = branch.zip(branches.next()) {
        return Err(format!("it gives drivers {one} and {other}; keep the lines of one machine"));
    }
    let nvidia = branch.map(Driver::Nvidia).max(cuda_of_driver(lines));
    Ok(nvidia.into_iter().chain(lines.iter().find_map(|line| rocm(line))).collect())
}

fn stated_branch(line: &str) -> Option<u32> {
    DRIVER_LABELS.iter().find_map(|label| branch(value_of(line, label)?))
}

/// Elsewhere than in the output of nvidia-smi or sycl-ls, a CUDA version is the toolkit's.
fn cuda_of_driver(lines: &[&str]) -> Option<Driver> {
    let previous_lines = std::iter::once(&"").chain(lines);
    let version = previous_lines.zip(lines).find_map(|(previous, line)| {
        let is_in_heading = line.contains("NVIDIA-SMI") && stated_branch(line).is_some();
        let is_in_query = previous.contains("  :")
            && previous.starts_with(['D', 'K'])
            && stated_branch(previous).is_some();
        if is_in_heading || is_in_query {
            CUDA_LABELS.iter().find_map(|label| value_of(line, label))
        } else {
            line.rsplit_once(" [CUDA ")?.1.strip_suffix(']')
        }
    });
    Driver::parse(&format!("cuda:{}", version?)).ok()
}

/// collect_env writes HIP's version as `6.2.41133`, and sycl-ls as `60241.133`.
fn rocm(line: &str) -> Option<Driver> {
    if let Some(version) = value_of(line, "hip runtime version") {
        return Version::parse(version).map(Driver::Rocm);
    }
    let packed: u32 = line.rsplit_once(" [HIP ")?.1.split('.').next()?.parse().ok()?;
    let (major, minor) = (u16::try_from(packed / 10_000).ok()?, (packed / 100 % 100) as u16);
    (major > 0).then_some(Driver::Rocm(Version::new(major, minor)))
}

/// The dotted number after `label` and a colon.
fn value_of<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let after = line.to_ascii_lowercase().find(label)? + label.len();
    let value = line[after..].trim_start().strip_prefix(':')?.trim_start();
    let end = value.find(|it: char| !(it.is_ascii_digit() || it == '.')).unwrap_or(value.len());
    Some(value[..end].trim_end_matches('.'))
}
