//! What Linux tells of GPUs under `/sys`. What cannot be read is not there for this process.

use std::fs;
use std::path::{Path, PathBuf};

use crate::arch::{AmdId, Gpu, Target, Vendor};

const AMD: u32 = 0x1002;
const DISPLAY_CLASS: u32 = 0x03;
const ACCELERATOR_CLASS: u32 = 0x12;

/// A GPU on the PCI bus, with or without a driver.
pub(super) struct Card {
    pub(super) vendor: Vendor,
    pub(super) device: u16,
}

pub(super) fn cards(sysfs: &Path) -> Vec<Card> {
    entries(&sysfs.join("bus/pci/devices")).iter().filter_map(|folder| card(folder)).collect()
}

fn card(folder: &Path) -> Option<Card> {
    let number = |name| {
        let text = fs::read_to_string(folder.join(name)).ok()?;
        u32::from_str_radix(text.trim().strip_prefix("0x")?, 16).ok()
    };
    let vendor = match (number("class")? >> 16, number("vendor")?) {
        (DISPLAY_CLASS, 0x10de) => Vendor::Nvidia,
        (DISPLAY_CLASS, 0x8086) => Vendor::Intel,
        // Instinct MI300 has no display. Intel's accelerators are NPUs.
        (DISPLAY_CLASS | ACCELERATOR_CLASS, AMD) => Vendor::Amd,
        _ => return None,
    };
    Some(Card { vendor, device: number("device")?.try_into().ok()? })
}

/// The GPUs of amdgpu's compute topology, which is what ROCm itself reads, each with its node's number.
pub(super) fn amd_gpus(sysfs: &Path) -> Vec<(u32, Gpu)> {
    let nodes = entries(&sysfs.join("class/kfd/kfd/topology/nodes"));
    let numbered =
        |node: &PathBuf| Some((node.file_name()?.to_str()?.parse().ok()?, amd_gpu(node)?));
    let mut gpus: Vec<_> = nodes.iter().filter_map(numbered).collect();
    gpus.sort_by_key(|(node, _)| *node);
    gpus
}

fn amd_gpu(node: &Path) -> Option<Gpu> {
    let properties = fs::read_to_string(node.join("properties")).ok()?;
    let value = properties.lines().find_map(|line| line.strip_prefix("gfx_target_version "))?;
    // Two decimal digits for each part: 90010 is gfx90a. A processor's node has 0.
    let version: u32 = value.trim().parse().ok()?;
    gfx(version / 10_000, version / 100 % 100, version % 100)
}

pub(super) fn gfx(major: u32, minor: u32, stepping: u32) -> Option<Gpu> {
    let id = AmdId::parse(&format!("gfx{major}{minor:x}{stepping:x}")).filter(|_| major > 0)?;
    Some(Gpu::of(Target::Gfx(id)))
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let listing = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = listing.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
