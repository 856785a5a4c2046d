//! Lists without options. Every item shows its own dialect, so they may be mixed.

use super::{QUOTES, TargetList, did_you_mean, kokkos, nvhpc, ocloc, open};
use crate::arch::{IntelIp, NvArch, Target};

pub(super) const CMAKE: &str = "CMake architectures";
pub(super) const TORCH: &str = "TORCH_CUDA_ARCH_LIST";
pub(super) const SYCL: &str = "-fsycl-targets";
pub(super) const ACPP: &str = "AdaptiveCpp targets";
const NAMES: &str = "target names";

/// What `torch.utils.cpp_extension` expands its names to.
const TORCH_NAMES: [(&str, &str); 15] = [
    ("kepler", "3.5+ptx"),
    ("kepler+tesla", "3.7"),
    ("maxwell", "5.0;5.2+ptx"),
    ("maxwell+tegra", "5.3"),
    ("pascal", "6.0;6.1+ptx"),
    ("volta", "7.0+ptx"),
    ("volta+tegra", "7.2"),
    ("turing", "7.5+ptx"),
    ("ampere", "8.0;8.6+ptx"),
    ("ampere+tegra", "8.7"),
    ("ada", "8.9+ptx"),
    ("hopper", "9.0+ptx"),
    ("blackwell", "10.0;10.3;12.0;12.1+ptx"),
    ("blackwell+tegra", "11.0"),
    ("rubin", "10.7+ptx"),
];

pub(super) fn parse_list(text: &str) -> Result<TargetList, String> {
    let mut list = TargetList::default();
    let text = text.replace(QUOTES, "").replace(['[', ']', '\\'], " ");
    for group in text.split(';') {
        // An AdaptiveCpp flow applies up to the next semicolon.
        let mut flow = None;
        let separates = |letter: char| letter == ',' || letter.is_whitespace();
        for typed in group.split(separates).filter(|item| !item.is_empty()) {
            let item = typed.to_ascii_lowercase();
            let (head, tail) = item.split_once(':').unwrap_or((&item, ""));
            if let Some(named) = Flow::named(head) {
                flow = Some(named);
                list.add(ACPP, named.first(typed, tail)?);
            } else if let Some(target) = flow.and_then(|flow| flow.architecture(&item)) {
                list.add(ACPP, [target]);
            } else {
                let (dialect, targets) = parse_item(&item).ok_or_else(|| refusal(typed))?;
                list.add(dialect, targets);
            }
        }
    }
    Ok(list)
}

/// Whether a word among options is meant as targets, rightly spelt or not.
pub(super) fn looks_like_list(word: &str) -> bool {
    let word = word.to_ascii_lowercase();
    let first = word.split([',', ';', ' ']).next().unwrap_or_default();
    let prefixes = ["sm", "gfx", "compute", "spir", "intel_gpu", "nvidia_gpu", "amd_gpu"];
    let is_target_like = prefixes.iter().any(|prefix| first.starts_with(prefix))
        && first.contains(|letter: char| letter.is_ascii_digit() || letter == '_')
        && !first.contains('.');
    let is_open = ["native", "all", "all-major", "auto", "common"].contains(&first);
    let is_near =
        |(name, _): &(&str, _)| name.len() > 4 && strsim::damerau_levenshtein(name, first) < 2;
    !word.contains(['=', '/'])
        && (is_target_like
            || is_open
            || TORCH_NAMES.iter().any(is_near)
            || first.starts_with(|letter: char| letter.is_ascii_digit())
            || parse_list(first).is_ok_and(|list| !list.targets.is_empty()))
}

fn parse_item(item: &str) -> Option<(&'static str, Vec<Target>)> {
    if let Ok(target) = item.parse() {
        return Some((NAMES, vec![target]));
    }
    let cmake = || cmake(item).map(|targets| (CMAKE, targets));
    let torch = || torch(item).map(|targets| (TORCH, targets));
    let sycl = || sycl(item).map(|target| (SYCL, vec![target]));
    let triple = || Target::parse_triple(item).map(|target| ("target triples", vec![target]));
    let device = || ocloc::device(item).map(|target| ("Intel devices", vec![target]));
    let nvhpc = || nvhpc::capability(item).map(|target| (nvhpc::DIALECT, vec![target]));
    let kokkos = || {
        let target = kokkos::target(item.trim_start_matches("kokkos_arch_"))?;
        Some((kokkos::DIALECT, vec![target]))
    };
    cmake()
        .or_else(torch)
        .or_else(sycl)
        .or_else(triple)
        .or_else(device)
        .or_else(nvhpc)
        .or_else(kokkos)
}

/// `90`, `90a-real`, `80-virtual`.
fn cmake(item: &str) -> Option<Vec<Target>> {
    let (number, kind) = item.split_once('-').map_or((item, None), |(a, b)| (a, Some(b)));
    // Longer numbers are AMD processors that lost their `gfx`.
    let arch = NvArch::parse(number).filter(|arch| (10..600).contains(&arch.number))?;
    match kind {
        None => Some(vec![Target::Sm(arch), Target::Compute(arch)]),
        Some("real") => Some(vec![Target::Sm(arch)]),
        Some("virtual") => Some(vec![Target::Compute(arch)]),
        Some(_) => None,
    }
}

/// `9.0`, `9.0a+ptx`, `8.6(8.0)`, `ampere`.
fn torch(item: &str) -> Option<Vec<Target>> {
    let (name, ptx) = item.strip_suffix("+ptx").map_or((item, false), |name| (name, true));
    if let Some((_, meaning)) = TORCH_NAMES.iter().find(|(known, _)| *known == name) {
        let added = if ptx && !meaning.ends_with("+ptx") { "+ptx" } else { "" };
        return Some(format!("{meaning}{added}").split(';').filter_map(torch).flatten().collect());
    }
    let dotted = |text: &str| {
        let (major, minor) = text.split_once('.')?;
        let one_digit = minor.trim_end_matches(['a', 'f']).len() == 1;
        NvArch::parse(&format!("{major}{minor}")).filter(|_| one_digit && !major.is_empty())
    };
    let arch = match name.strip_suffix(')').and_then(|name| name.split_once('(')) {
        Some((real, source)) => dotted(source).and(dotted(real))?,
        None => dotted(name)?,
    };
    Some([Target::Sm(arch)].into_iter().chain(ptx.then_some(Target::Compute(arch))).collect())
}

/// DPC++'s aliases.
fn sycl(item: &str) -> Option<Target> {
    if let Some(arch) = item.strip_prefix("nvidia_gpu_sm_") {
        return NvArch::parse(arch).map(Target::Sm);
    }
    let target = item.strip_prefix("amd_gpu_")?.replace('_', "-").parse().ok();
    target.filter(|target| matches!(target, Target::Gfx(_)))
}

/// One of AdaptiveCpp's compilation flows. `generic` is an ordinary target name.
#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Cpu,
    Cuda,
    /// Explicit multipass embeds PTX text instead of a fat binary.
    CudaPtx,
    Nvcxx,
    Hip,
}

impl Flow {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "omp" | "omp.library-only" | "omp.accelerated" => Self::Cpu,
            "cuda" | "cuda.integrated-multipass" => Self::Cuda,
            "cuda.explicit-multipass" => Self::CudaPtx,
            "cuda-nvcxx" => Self::Nvcxx,
            "hip" | "hip.integrated-multipass" | "hip.explicit-multipass" => Self::Hip,
            _ => return None,
        })
    }

    /// Reads what follows the flow's colon.
    fn first(self, typed: &str, architecture: &str) -> Result<Option<Target>, String> {
        match (self, architecture) {
            (Self::Cpu, "") => Ok(None),
            (Self::Nvcxx, "") => Ok(Some(Target::Nvptx64)),
            (Self::Cpu, _) => Err(format!("`{typed}`: the omp flow takes no architectures")),
            _ => self.architecture(architecture).map(Some).ok_or_else(|| {
                let example = match self {
                    Self::Hip => "hip:gfx90a",
                    Self::Nvcxx => "cuda-nvcxx:cc80",
                    _ => "cuda:sm_80",
                };
                format!("`{typed}` needs an explicit architecture, as in `{example}`")
            }),
        }
    }

    fn architecture(self, item: &str) -> Option<Target> {
        match (self, item.parse().ok()) {
            (Self::Nvcxx, None) => nvhpc::capability(item),
            (Self::CudaPtx, Some(Target::Sm(arch))) => Some(Target::Compute(arch)),
            (Self::Cuda | Self::Nvcxx, target @ Some(Target::Sm(_)))
            | (Self::Hip, target @ Some(Target::Gfx(_) | Target::AmdSpirv)) => target,
            _ => None,
        }
    }
}

/// Why an item could not be read: it is open, or a typo.
pub(super) fn refusal(typed: &str) -> String {
    let item = typed.to_ascii_lowercase();
    let is_group = item.starts_with("gfx")
        && (["-all", "-dcgpu", "-dgpu", "-igpu"].iter().any(|end| item.ends_with(end))
            || item.ends_with('x'));
    let depends_on = match item.trim_end_matches("+ptx") {
        "native" | "auto" | "ccnative" => "the GPUs of the build machine",
        "all" | "all-major" | "common" | "ccall" | "ccall-major" => "the toolkit's version",
        "off" | "false" | "no" | "n" | "0" | "ignore" | "notfound" => "the compiler's default",
        _ if is_group => "the ROCm release, which defines the group",
        _ if item.contains('$') => "a variable that was not expanded",
        _ if ocloc::is_open(&item) => return ocloc::refusal(typed),
        _ => return format!("`{typed}` is not a target{}", suggestion(&item)),
    };
    open(&format!("`{typed}`"), depends_on)
}

fn suggestion(item: &str) -> String {
    if crate::arch::Gpu::parse_list(item).is_ok() && !item.starts_with(['s', 'g', '9', '1']) {
        return "; it names a GPU, which belongs in --gpu".into();
    }
    let digits: String = item.chars().filter(char::is_ascii_digit).collect();
    let mut candidates = Vec::new();
    for suffix in ["", "a", "f"] {
        candidates.extend(["sm_", "compute_"].map(|start| format!("{start}{digits}{suffix}")));
        candidates.extend(["-real", "-virtual"].map(|end| format!("{digits}{suffix}{end}")));
        candidates.push(format!("nvidia_gpu_sm_{digits}{suffix}"));
    }
    let (processor, _) = item.split_once(':').unwrap_or((item, ""));
    let number = processor.trim_start_matches(|letter: char| !letter.is_ascii_digit());
    let number = number.replace('o', "0");
    candidates.extend(
        ["", ":xnack-", ":xnack+", ":sramecc+", ":sramecc-"]
            .map(|feature| format!("gfx{number}{feature}")),
    );
    candidates.push(format!("gfx{digits}-generic"));
    candidates.push(format!("{}+PTX", item.trim_end_matches(|end: char| !end.is_ascii_digit())));
    candidates.extend(IntelIp::known().map(|ip| Target::IntelGpu(ip).to_string()));
    candidates.extend(TORCH_NAMES.map(|(name, _)| name.to_owned()));
    let fixed = "spir64 spir64_gen spir64_x86_64 nvptx64-nvidia-cuda amdgcn-amd-amdhsa \
                 amdgcnspirv generic native_cpu";
    candidates.extend(fixed.split(' ').map(str::to_owned));
    candidates.retain(|candidate| parse_item(&candidate.to_ascii_lowercase()).is_some());
    if let Some(prefixed) = candidates.iter().find(|name| name.strip_prefix("gfx") == Some(item)) {
        return format!("; did you mean `{prefixed}`?");
    }
    match did_you_mean(item, candidates) {
        hint if hint.is_empty() => {
            "; targets look like sm_90, 90-real, 9.0+PTX, gfx942 or spir64".into()
        }
        hint => hint,
    }
}
