//! The lines in which nvidia-smi, collect_env, rocminfo, sycl-ls and lspci name a GPU.

use super::{Sighting, capability};
use crate::arch::{AmdId, Gpu, IntelIp, Target, Vendor};

pub(super) fn read(line: &str) -> Option<Sighting> {
    let readers = [nvidia_smi_row, labelled_name, xpu_properties, sycl_ls, lspci];
    readers.iter().find_map(|read| read(line))
}

pub(super) fn named(name: &str) -> Sighting {
    Sighting { name: name.split_whitespace().collect::<Vec<_>>().join(" "), ..Sighting::default() }
}

pub(super) fn processor(text: &str) -> Option<Target> {
    AmdId::parse(text).filter(|id| !id.is_generic()).map(Target::Gfx)
}

pub(super) fn is_index(text: &str) -> bool {
    text.parse::<u16>().is_ok()
}

/// `|   0  NVIDIA H100 80GB HBM3   On  |   00000000:19:00.0 Off | ...`
fn nvidia_smi_row(line: &str) -> Option<Sighting> {
    let mut cells = line.trim_start_matches('|').split('|');
    let (index, rest) = cells.next()?.trim().split_once([' ', '\t'])?;
    let (name, mode) = rest.rsplit_once([' ', '\t'])?;
    let bus = cells.next()?.split_whitespace().next()?;
    let modes = ["on", "off", "wddm", "tcc", "mcdm", "n/a", "err!"];
    let has_mode = modes.contains(&mode.to_ascii_lowercase().trim_end_matches('*'));
    (is_index(index) && has_mode && (bus.contains(':') || bus == "N/A")).then(|| named(name))
}

/// `GPU 0: NAME (UUID: ...)` of `nvidia-smi -L`, `Product Name : NAME` of `nvidia-smi -q`, and
/// collect_env's `GPU models and configuration: NAME (gfx942)`.
fn labelled_name(line: &str) -> Option<Sighting> {
    let (label, value) = line.split_once(':')?;
    let label = label.trim_end().to_ascii_lowercase();
    let is_numbered = label.strip_prefix("gpu ").is_some_and(is_index);
    if label == "gpu models and configuration" && value.trim_start().starts_with("GPU ") {
        return labelled_name(value.trim_start());
    } else if !(is_numbered || label == "gpu models and configuration" || label == "product name") {
        return None;
    }
    let name = value.split(" (UUID").next()?.trim().trim_end_matches("NoGCNArchNameOnOldPyTorch");
    if let Some((name, remark)) = name.strip_suffix(')').and_then(|name| name.rsplit_once('('))
        && let Some(arch) = processor(remark)
    {
        return Some(Sighting { arch: Some(arch), ..named(name) });
    }
    (Gpu::vendor_named(name).is_some() || Gpu::parse(name).is_ok()).then(|| named(name))
}

/// collect_env's `_XpuDeviceProperties(name='NAME', ..., version='20.1.0', ...)`.
fn xpu_properties(line: &str) -> Option<Sighting> {
    let (_, fields) = line.split_once("_XpuDeviceProperties")?;
    let field = |opening| fields.split_once(opening)?.1.split('\'').next();
    let arch = field(" version='").and_then(IntelIp::parse).map(Target::IntelGpu);
    Some(Sighting { arch, ..named(field("(name='")?) })
}

/// `[level_zero:gpu][level_zero:0] PLATFORM, NAME VERSION [DRIVER]`
fn sycl_ls(line: &str) -> Option<Sighting> {
    let (backend, rest) = line.strip_prefix('[')?.split_once(']')?;
    let (_, device) = rest.split_once(", ").filter(|_| backend.contains(":gpu"))?;
    let device = device.rsplit_once(" [").map_or(device, |(device, _)| device).trim_end();
    if let Some((name, _)) = device.split_once(" OpenCL ") {
        return Some(named(name));
    }
    let (name, version) = device.rsplit_once(' ')?;
    let arch = if backend.contains("cuda") {
        // Some releases print a wrong minor number, so a known name is the better witness.
        capability(version).filter(|_| Gpu::parse(name).is_err())
    } else if backend.contains("hip") {
        processor(version)
    } else {
        IntelIp::parse(version).map(Target::IntelGpu)
    };
    Some(Sighting { arch, ..named(name) })
}

/// `01:00.0 VGA compatible controller [0300]: MAKER CHIP [PRODUCT] [10de:2684] (rev a1)`
fn lspci(line: &str) -> Option<Sighting> {
    let (class, device) = line.split_once(": ")?;
    let is_display = ["VGA compatible", "3D", "Display"]
        .iter()
        .any(|it| class.contains(&format!("{it} controller")));
    let vendor = Gpu::vendor_named(device)?;
    if !(is_display || (vendor == Vendor::Amd && class.contains("Processing accelerators"))) {
        return None;
    }
    let device = device.split(" (rev ").next()?.split(" (prog-if ").next()?;
    let numbered = device.rsplit_once(" [").filter(|(_, numbers)| numbers.contains(':'));
    let (name, number) = match numbered {
        Some((name, numbers)) => (name, numbers.split([':', ']']).nth(1)),
        None => (device, device.rsplit_once(" Device ").map(|(_, number)| number)),
    };
    let number =
        number.and_then(|it| u16::from_str_radix(it, 16).ok()).filter(|_| vendor == Vendor::Intel);
    let arch = number.and_then(Gpu::of_intel_device).map(|gpu| gpu.arch);
    Some(Sighting { arch, is_secondhand: true, ..named(name) })
}

/// An agent takes several lines: its processor, its product, and later its whole target ID. Returns
/// whether this was one of them.
pub(super) fn rocminfo(line: &str, sightings: &mut Vec<Sighting>) -> bool {
    let Some((label, value)) = line.split_once(':') else { return false };
    let (label, value) = (label.trim_end().to_ascii_lowercase(), value.trim());
    let agent = sightings.last_mut().filter(|it| matches!(it.arch, Some(Target::Gfx(_))));
    if label == "marketing name" {
        match agent.filter(|agent| agent.name.is_empty()) {
            Some(agent) => agent.name = named(value).name,
            // The host processor is an agent too.
            None => sightings.extend(Gpu::parse(value).is_ok().then(|| named(value))),
        }
    } else if label == "name" {
        let whole_id = value.strip_prefix("amdgcn-amd-amdhsa--");
        let Some(arch) = processor(whole_id.unwrap_or(value)) else { return false };
        let plain = Gpu::arch_of(arch);
        match agent.filter(|agent| whole_id.is_some() && agent.arch == plain) {
            Some(agent) => agent.arch = Some(arch),
            None => sightings.push(Sighting { arch: Some(arch), ..Sighting::default() }),
        }
    }
    ["name", "marketing name"].contains(&label.as_str())
}
