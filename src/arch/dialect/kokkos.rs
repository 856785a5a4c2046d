//! Kokkos's architecture options: `-DKokkos_ARCH_AMPERE80=ON`.

use super::{TargetList, item, open};
use crate::arch::{AmdId, IntelIp, NvArch, Target};

pub(super) const DIALECT: &str = "Kokkos architectures";

const NVIDIA_GENERATIONS: [&str; 10] = [
    "kepler",
    "maxwell",
    "pascal",
    "volta",
    "turing",
    "ampere",
    "ada",
    "hopper",
    "blackwell",
    "rubin",
];

/// The architecture in an option's name, in lower case.
pub(super) fn option(name: &str) -> Option<String> {
    name.to_ascii_lowercase().strip_prefix("kokkos_arch_").map(str::to_owned)
}

/// Reads one option. Those that are off, or that tune for a CPU, name nothing.
pub(super) fn parse_option(architecture: &str, value: &str) -> Result<TargetList, String> {
    // Words that follow without quotes arrive as part of the value.
    let (switch, rest) = value.split_once(' ').unwrap_or((value, ""));
    let mut list = item::parse_list(rest)?;
    if ["on", "true", "yes", "y", "1"].contains(&switch.to_ascii_lowercase().as_str()) {
        list.add(DIALECT, gpu_of(architecture)?);
    }
    Ok(list)
}

/// Reads the older `KOKKOS_ARCH=Zen3,Ampere80`.
pub(super) fn parse_list(value: &str) -> Result<TargetList, String> {
    let mut list = TargetList::default();
    for architecture in value.to_ascii_lowercase().split([',', ';', ' ']) {
        list.add(DIALECT, gpu_of(architecture)?);
    }
    Ok(list)
}

/// `None` for a CPU. A name that looks like a GPU's must be one, or it would go unchecked.
fn gpu_of(name: &str) -> Result<Option<Target>, String> {
    if ["intel_gen9", "intel_gen11", "intel_gen12lp"].contains(&name) {
        return Err(open(&format!("Kokkos's {}", name.to_ascii_uppercase()), "ocloc's version"));
    }
    let stem = name.trim_end_matches(|end: char| end.is_ascii_digit());
    let is_near = |generation: &&str| strsim::damerau_levenshtein(generation, stem) <= 1;
    // Of the CPUs, only Arm's have a word and then a number like a compute capability.
    let is_word = stem.bytes().all(|byte| byte.is_ascii_alphabetic()) && stem != "armv";
    let number = name[stem.len()..].parse().ok().filter(|&number| is_word && number >= 30);
    // A generation to come. Products, such as A100 and MI100, have shorter words.
    if let Some(number @ 100..200) = number.filter(|_| stem.len() > 3 && !stem.starts_with("navi"))
    {
        return Ok(Some(Target::Sm(NvArch::plain(number))));
    }
    let names_gpu = number.is_some()
        || NVIDIA_GENERATIONS.iter().any(is_near)
        || ["amd_", "intel_", "vega", "navi"].iter().any(|start| name.starts_with(start));
    match target(name) {
        None if names_gpu => Err(format!(
            "`{}` is not one of Kokkos's GPUs, which look like AMPERE80, AMD_GFX90A or INTEL_PVC",
            name.to_ascii_uppercase()
        )),
        target => Ok(target),
    }
}

/// Source: `cmake/kokkos_arch.cmake`. Whether PTX comes with the cubin depends on the compiler.
pub(super) fn target(name: &str) -> Option<Target> {
    if let Some(number) = NVIDIA_GENERATIONS.iter().find_map(|it| name.strip_prefix(it)) {
        return NvArch::parse(number).filter(|arch| arch.number >= 30).map(Target::Sm);
    }
    if let Some(number) = ["amd_gfx", "vega", "navi"].iter().find_map(|it| name.strip_prefix(it)) {
        return AmdId::parse(&format!("gfx{}", number.trim_end_matches("_apu"))).map(Target::Gfx);
    }
    match name.strip_prefix("intel_")? {
        "gen" => Some(Target::Spir64),
        "xehp" => Some(Target::IntelGpu(IntelIp::new(12, 50, 4))),
        device => IntelIp::parse_compiler_name(device).map(Target::IntelGpu),
    }
}
