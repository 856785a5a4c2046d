//! The lines in which amd-smi and rocm-smi name a GPU, as text or as indented JSON.

use super::Sighting;
use super::tools::{named, processor};
use crate::arch::{Gpu, Target};
use crate::read::machine::sysfs;

pub(super) fn read(line: &str) -> Option<Sighting> {
    labelled(line).or_else(|| table_row(line))
}

/// `MARKET_NAME: NAME`, or `GPU[0] : GFX Version: gfx942`.
fn labelled(line: &str) -> Option<Sighting> {
    let line = if line.starts_with("GPU[") { line.split_once(':')?.1 } else { line };
    let (label, value) = line.split_once(':')?;
    let padding = [' ', '\t', '"', ','];
    let value = value.trim_matches(padding);
    match label.trim_matches(padding).to_ascii_lowercase().as_str() {
        "target_graphics_version" | "gfx version" => {
            Some(Sighting { arch: Some(graphics_version(value)?), ..Sighting::default() })
        }
        "market_name" | "card series" => product(value),
        _ => None,
    }
}

/// Some releases write each part in decimal: `gfx9010` is gfx90a, and `gfx11000` is gfx1100.
fn graphics_version(text: &str) -> Option<Target> {
    let digits = text.strip_prefix("gfx")?;
    let (major, rest) = digits.split_at_checked(if digits.starts_with('1') { 2 } else { 1 })?;
    if rest.len() != 3 {
        return processor(text);
    }
    let (minor, stepping) = rest.split_at_checked(1)?;
    Some(sysfs::gfx(major.parse().ok()?, minor.parse().ok()?, stepping.parse().ok()?)?.arch)
}

/// `| 0000:09:00.0    NAME | 0 %  49 °C ...`
fn table_row(line: &str) -> Option<Sighting> {
    let (address, name) = line.strip_prefix('|')?.split('|').next()?.trim().split_once(' ')?;
    let is_address = address.matches(':').count() == 2 && address.contains('.');
    product(name.trim()).filter(|_| is_address)
}

/// They take names from pci.ids, and print a number where that has none.
fn product(name: &str) -> Option<Sighting> {
    let is_name = Gpu::vendor_named(name).is_some() || Gpu::parse(name).is_ok();
    is_name.then(|| Sighting { is_secondhand: true, ..named(name) })
}
