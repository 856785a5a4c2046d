//! The lines in which PyTorch, ComfyUI, llama.cpp, Ollama and TensorFlow name the GPU they found.

use super::tools::{is_index, named, processor};
use super::{Sighting, capability};
use crate::arch::{Gpu, Target, Vendor};

pub(super) fn read(line: &str) -> Option<Sighting> {
    let readers =
        [torch_warning, torch_properties, comfyui, ggml_device, ggml_backend, ollama, tensorflow];
    readers.iter().find_map(|read| read(line))
}

fn with_arch(name: &str, arch: Option<Target>) -> Sighting {
    Sighting { arch, ..named(name) }
}

/// The word that `text` begins with, without the punctuation after it.
fn first_word(text: &str) -> &str {
    text.split([' ', ',']).next().unwrap_or_default().trim_end_matches('.')
}

fn of_a_vendor(name: &str) -> Option<Sighting> {
    Gpu::vendor_named(name).map(|_| named(name))
}

/// `NAME with CUDA capability sm_120 is not compatible`, or
/// `Found GPU0 NAME which is of compute capability (CC) 6.1.`
fn torch_warning(line: &str) -> Option<Sighting> {
    if let Some((before, after)) = line.split_once(" with CUDA capability ") {
        let arch = first_word(after).parse().ok().and_then(Gpu::arch_of)?;
        return Some(with_arch(before.rsplit(": ").next()?, Some(arch)));
    }
    let (_, found) = line.split_once("Found GPU")?.1.split_once(' ')?;
    let (name, after) = found.split_once(" which is of ")?;
    let number = after.split_once("capability ")?.1.trim_start_matches("(CC) ");
    Some(with_arch(name, capability(first_word(number))))
}

/// `_CudaDeviceProperties(name='NAME', major=8, minor=6, ...)`. ROCm's has a `gcnArchName`.
fn torch_properties(line: &str) -> Option<Sighting> {
    let (name, fields) = line.split_once("_CudaDeviceProperties(name='")?.1.split_once('\'')?;
    let field = |opening| fields.split_once(opening)?.1.split([',', '\'']).next();
    let arch = match field("gcnArchName='") {
        Some(id) => processor(id),
        None => capability(&format!("{}.{}", field("major=")?, field("minor=")?)),
    };
    Some(with_arch(name, arch))
}

/// `Device: cuda:0 NAME : cudaMallocAsync`, which a report labels `Name`, and `AMD arch: gfx1100`.
fn comfyui(line: &str) -> Option<Sighting> {
    let (label, value) = line.split_once(": ")?;
    if label == "AMD arch" {
        return Some(with_arch("", Some(processor(value.trim())?)));
    }
    let (device, name) = value.trim_start().split_once(' ')?;
    let (backend, index) = device.split_once(':')?;
    let name = name.split(" : ").next()?.trim_end_matches(" [ZLUDA]");
    let is_shaped = ["Device", "Name"].contains(&label) && ["cuda", "xpu"].contains(&backend);
    (is_shaped && is_index(index)).then(|| Sighting { is_secondhand: true, ..named(name) })
}

/// `Device 0: NAME, compute capability 6.1, VMM: yes`, or `Device 0: NAME, gfx1100 (0x1100), ...`
fn ggml_device(line: &str) -> Option<Sighting> {
    let (index, rest) = line.strip_prefix("Device ")?.split_once(": ")?;
    let (name, facts) = rest.split_once(',').filter(|_| is_index(index))?;
    let facts = facts.trim_start();
    let Some(number) = facts.strip_prefix("compute capability ") else {
        return Some(with_arch(name, Some(processor(first_word(facts))?)));
    };
    // The other backends print a number of their own there, also for a processor.
    match Gpu::vendor_named(name) {
        Some(Vendor::Nvidia) | None => Some(with_arch(name, capability(first_word(number)))),
        Some(_) => Gpu::parse(name.trim()).is_ok().then(|| named(name)),
    }
}

/// `using device CUDA0 (NAME) - 23 MiB free`, `CUDA0: NAME (24 MiB, ...)`, `ggml_vulkan: 0 = NAME
/// (DRIVER) | ...`, and the row `| 0| [level_zero:gpu:0]| NAME| 12.55| ...`.
fn ggml_backend(line: &str) -> Option<Sighting> {
    let is_device = |text: &str| {
        ["CUDA", "ROCm", "SYCL"].iter().any(|it| text.strip_prefix(it).is_some_and(is_index))
    };
    let name = if let Some((_, rest)) = line.split_once("using device ") {
        let (_, name) = rest.split_once(" (").filter(|(device, _)| is_device(device))?;
        name.split_once(") ")?.0
    } else if let Some(rest) = line.strip_prefix("ggml_vulkan: ") {
        rest.split_once(" = ")?.1.split(" (").next()?
    } else if line.starts_with('|') {
        line.split('|').skip_while(|cell| !cell.contains(":gpu:")).nth(1)?
    } else {
        line.split_once(": ").filter(|(device, _)| is_device(device))?.1.rsplit_once(" (")?.0
    };
    Some(Sighting { is_secondhand: true, ..of_a_vendor(name.trim())? })
}

/// `msg="inference compute" ... compute=8.6 driver=12.4 name="NAME"`. Later releases put the name
/// in `description`.
fn ollama(line: &str) -> Option<Sighting> {
    let (_, fields) = line.split_once("msg=\"inference compute\"")?;
    let quoted = |opening| fields.split_once(opening)?.1.split('"').next();
    let compute = first_word(fields.split_once(" compute=")?.1);
    let name = quoted(" description=\"").or_else(|| quoted(" name=\"")).unwrap_or_default();
    Some(with_arch(name, Some(capability(compute).or_else(|| processor(compute))?)))
}

/// `-> device: 0, name: NAME, pci bus id: 0000:01:00.0, compute capability: 8.6`
fn tensorflow(line: &str) -> Option<Sighting> {
    let (name, rest) = line.split_once(", name: ")?.1.split_once(", pci bus id: ")?;
    let number = rest.split_once("compute capability: ").map(|(_, number)| first_word(number));
    Some(with_arch(name, number.and_then(capability)))
}
