//! The drivers that pasted text states.

use crate::arch::{Driver, Version};
use crate::read::machine::Machine;

/// From branch 610 on, nvidia-smi tells the kernel's driver from the user's. The last is in
/// `/proc/driver/nvidia/version`.
const DRIVER_LABELS: [&str; 6] = [
    "driver version",
    "driver_version",
    "kmd version",
    "nvidia-smi version",
    "nvidia driver",
    "kernel module",
];
const CUDA_LABELS: [&str; 2] = ["cuda version", "cuda umd version"];

/// Reads `535.104.05`. Other vendors' drivers have fewer digits in front, or four parts.
pub(super) fn branch(version: &str) -> Option<u32> {
    let parts: Vec<u32> =
        version.split(['.', ',']).map(|part| part.parse().ok()).collect::<Option<_>>()?;
    parts.first().copied().filter(|branch| (300..1000).contains(branch) && parts.len() <= 3)
}

/// The version of NVIDIA's driver on a line.
pub(super) fn stated(line: &str) -> Option<&str> {
    let mut values = DRIVER_LABELS.iter().filter_map(|label| value_of(line, label));
    values.find(|value| branch(value).is_some())
}

impl Machine {
    /// Sets the drivers to what will load code, given the `versions` of NVIDIA's that are stated.
    pub(super) fn read_drivers(
        &mut self,
        versions: &[&str],
        lines: &[&str],
        is_geforce: bool,
    ) -> Result<(), String> {
        let mut branches = versions.iter().filter_map(|version| branch(version));
        let first = branches.next();
        if let Some((one, other)) = first.zip(branches.find(|&other| Some(other) != first)) {
            return Err(format!(
                "it gives drivers {one} and {other}; keep the lines of one machine"
            ));
        }
        let own = versions.iter().find_map(|it| Driver::parse(&it.replace(',', ".")).ok());
        if let Some((branch, driver)) = first.zip(own).filter(|it| Driver::Nvidia(it.0) != it.1) {
            self.notes.push(format!("JetPack's driver {branch} loads what driver {driver} does"));
        }
        // A compatibility package lets an old branch load a later CUDA's code.
        let mut nvidia = own.max(cuda_of_driver(lines));
        if is_geforce && nvidia != own && own.is_some_and(Driver::has_known_successor) {
            nvidia = own;
            self.notes.push(
                "a forward-compatibility package is in use, which fails on GeForce with error 804; \
                 take its folder out of LD_LIBRARY_PATH"
                    .to_owned(),
            );
        }
        self.drivers.extend(nvidia.into_iter().chain(lines.iter().find_map(|line| rocm(line))));
        Ok(())
    }
}

/// Elsewhere than in the output of nvidia-smi, sycl-ls, Ollama or PyTorch's complaint of an old
/// driver, a CUDA version is the toolkit's.
fn cuda_of_driver(lines: &[&str]) -> Option<Driver> {
    let previous_lines = std::iter::once(&"").chain(lines);
    previous_lines.zip(lines).find_map(|(previous, line)| {
        let is_in_heading = line.contains("NVIDIA-SMI") && stated(line).is_some();
        let is_in_query = previous.contains("  :")
            && previous.starts_with(['D', 'K'])
            && stated(previous).is_some();
        let version = if is_in_heading || is_in_query {
            CUDA_LABELS.iter().find_map(|label| value_of(line, label))?.to_owned()
        } else if line.contains("driver on your system is too old") {
            let packed: u32 = value_of(line, "found version")?.parse().ok()?;
            format!("{}.{}", packed / 1000, packed % 1000 / 10)
        } else if line.to_ascii_lowercase().contains(" library=cuda ") {
            value_of(line, " driver")?.to_owned()
        } else {
            line.rsplit_once(" [CUDA ")?.1.strip_suffix(']')?.to_owned()
        };
        Driver::parse(&format!("cuda:{version}")).ok()
    })
}

/// collect_env writes HIP's version as `6.2.41133`, sycl-ls as `60241.133`, and ComfyUI as `(6, 2)`.
fn rocm(line: &str) -> Option<Driver> {
    if let Some(version) = value_of(line, "hip runtime version") {
        return Version::parse(version).map(Driver::Rocm);
    }
    if let Some(pair) = line.strip_prefix("ROCm version: (") {
        return Version::parse(&pair.strip_suffix(')')?.replace(", ", ".")).map(Driver::Rocm);
    }
    if line.starts_with("AMDSMI Tool") || line.starts_with("| AMD-SMI") {
        return Version::parse(value_of(line, "rocm version")?).map(Driver::Rocm);
    }
    let packed: u32 = line.rsplit_once(" [HIP ")?.1.split('.').next()?.parse().ok()?;
    let (major, minor) = (u16::try_from(packed / 10_000).ok()?, (packed / 100 % 100) as u16);
    (major > 0).then_some(Driver::Rocm(Version::new(major, minor)))
}

/// The dotted number after `label`.
fn value_of<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let after = line.to_ascii_lowercase().find(label)? + label.len();
    let value = line[after..].trim_start_matches([' ', '\t', ':', '=', '"', '\'']);
    let end = value.find(|it: char| !(it.is_ascii_digit() || it == '.')).unwrap_or(value.len());
    Some(value[..end].trim_end_matches('.'))
}
