//! What several rules say of a gap: what there is instead, what a user sees, and the fix.

use std::collections::BTreeMap;

use super::Violation;
use crate::arch::{Gpu, NvArch, Suffix, Target, Vendor, Version};
use crate::inventory::{Binary, Format, Kind, Role, Runtime};
use crate::judge::loader::{Goal, Module, Subject, distinct_targets, nvidia_arch};
use crate::judge::support::can_choose;
use crate::judge::wording::{Wording, listed};
use crate::numbers::counted;

pub(super) const NO_IMAGE: &[&str] = &[
    "CUDA: `no kernel image is available for execution on the device`",
    "HIP: `invalid device function`, or `hipErrorNoBinaryForGpu`",
    "DPC++: `No kernel named ... was found`",
    "OpenMP: the region runs on the host, or aborts under `OMP_TARGET_OFFLOAD=mandatory`",
];

pub(super) const NO_KERNEL: &[&str] = &[
    "CUDA: `named symbol not found`",
    "HIP: `invalid device function`, or `Cannot find Symbol`",
    "DPC++: `No kernel named ... was found`, or `Required aspect fp64 is not supported on the device`",
];

pub(super) const ADD_A_TARGET: &[&str] = &[
    "CMake: add it to `CMAKE_CUDA_ARCHITECTURES`, `CMAKE_HIP_ARCHITECTURES` or `GPU_TARGETS`",
    "nvcc: `-gencode arch=compute_90,code=sm_90`, once for each architecture",
    "hipcc: `--offload-arch=gfx942`, once for each processor",
    "DPC++: one `-fsycl-targets=spir64,nvidia_gpu_sm_80,amd_gpu_gfx90a`, when compiling and when \
     linking",
    "PyTorch: add it to `TORCH_CUDA_ARCH_LIST` or `PYTORCH_ROCM_ARCH`",
];

/// The targets for which a binary has kernels.
pub(super) fn targets_of(binary: &Binary) -> Vec<Target> {
    distinct_targets(binary.images().filter(|i| i.role == Role::Main && !i.kernels.is_none()))
}

/// libgomp takes an image for all the regions or for none.
pub(super) const GCC_NO_IMAGE: &str =
    "OMP_TARGET_OFFLOAD is set to MANDATORY, but device cannot be used for offloading";

/// The first and last CUDA releases that compile for an architecture, where either is of concern.
/// Source: the architectures that nvcc 11.0 to 13.5 list.
fn toolkits(arch: NvArch) -> (Option<Version>, Option<Version>) {
    let release = |major, minor| Some(Version::new(major, minor));
    match arch.number {
        ..50 => (None, release(11, 8)),
        50..75 => (None, release(12, 9)),
        89 | 90 => (release(11, 8), None),
        100 | 120 => (release(12, 8), None),
        101 => (release(12, 8), release(12, 9)),
        103 | 121 => (release(12, 9), None),
        88 | 110 => (release(13, 0), None),
        _ => (None, None),
    }
}

/// The fix for kernels that have nothing for a violation's goals, where there is more to it than a list.
fn beyond_flags(subject: &Subject, violation: &Violation) -> Option<String> {
    if let Some(fix) = family_fix(subject, violation) {
        return Some(fix);
    }
    let modules = modules_of(subject, violation);
    let images = || modules.iter().flat_map(|module| module.all_images());
    let built: Vec<_> = distinct_targets(images()).into_iter().filter_map(nvidia_arch).collect();
    let wanted: Vec<_> = violation.goals().filter_map(|goal| nvidia_arch(goal.target()?)).collect();
    if let Some(toolkit) = images().filter_map(|image| image.toolkit).max() {
        for &arch in &wanted {
            match toolkits(arch) {
                (Some(first), _) if toolkit < first => {
                    return Some(format!(
                        "CUDA {toolkit}, which built it, cannot compile for sm_{arch}; move to CUDA {first} or later and add it, or add PTX"
                    ));
                }
                (_, Some(last)) if toolkit.major > last.major => {
                    return Some(format!(
                        "CUDA {toolkit}, which built it, no longer compiles for sm_{arch}; build with CUDA {last}, or stop promising that GPU"
                    ));
                }
                _ => {}
            }
        }
    }
    let is_specific = !built.is_empty() && built.iter().all(|arch| arch.suffix != Suffix::Plain);
    (is_specific && !wanted.is_empty()).then(|| {
            let rest = match can_choose(subject) {
                true => "have the host choose other kernels there, and accept the gap in the policy",
                false => "the program never asks which GPU it has, so make it ask, and choose other kernels there",
            };
            format!("`a` and `f` targets use instructions that other GPUs lack, so no flag will do; {rest}")
        })
}

/// Where a GPU lacks code that an earlier member of its own family has: what it has, and the fix.
pub(crate) fn family_fix(subject: &Subject, violation: &Violation) -> Option<String> {
    let gpus = violation
        .goals()
        .filter(|goal| !goal.is_image())
        .filter_map(|goal| nvidia_arch(goal.target()?));
    let targets =
        distinct_targets(modules_of(subject, violation).iter().flat_map(|it| it.all_images()));
    let exact =
        || targets.iter().filter_map(|&it| nvidia_arch(it)).filter(|it| it.suffix == Suffix::Exact);
    // Only Blackwell and later have family targets.
    let (gpu, kin) = gpus.filter(|gpu| gpu.major() >= 10).find_map(|gpu| {
        let lacking = |it: &NvArch| it.major() == gpu.major() && it.number < gpu.number;
        Some((gpu, exact().find(lacking)?))
    })?;
    let family = NvArch { suffix: Suffix::Family, ..kin };
    Some(format!(
        "sm_{gpu} lacks what its own family has as sm_{kin}; build that for sm_{family} (CUDA 12.9 or later), which serves both"
    ))
}

/// How to get a violation's goals into a build.
pub(super) fn how_to_add(runtime: Runtime, subject: &Subject, violation: &Violation) -> String {
    let targets: Vec<_> = violation.goals().filter_map(Goal::target).collect();
    let all = listed(&targets);
    let flags = |spell: &dyn Fn(Target) -> String| {
        targets.iter().map(|&it| spell(it)).collect::<Vec<_>>().join(" ")
    };
    let offload = || flags(&|target| format!("--offload-arch={target}"));
    let is_gcc = subject.binaries().any(|binary| binary.host.offloads_with_gcc);
    let is_bitcode = |binary: &Binary| {
        binary.format == Format::Image && binary.images().all(|it| it.kind == Kind::Bitcode)
    };
    match (runtime, targets.first()) {
        // No offloading compiler made it.
        _ if subject.binaries().all(is_bitcode) => format!("build it for {all} too"),
        (Runtime::OpenMp, Some(target)) if is_gcc && target.vendor() == Vendor::Nvidia => {
            "pass -foffload=nvptx-none when compiling and when linking; its -misa must not be \
             newer than the GPU"
                .to_owned()
        }
        (Runtime::OpenMp, Some(target @ Target::Gfx(_))) if is_gcc => format!(
            "pass -foffload=amdgcn-amdhsa -foffload-options=amdgcn-amdhsa=-march={target}; GCC builds for \
             one AMD processor at a time"
        ),
        (Runtime::OpenMp, _) if is_gcc => {
            "name it in -foffload, which takes nvptx-none and amdgcn-amdhsa".to_owned()
        }
        (Runtime::Sycl, _) => format!(
            "add {} to the one -fsycl-targets list, when compiling and when linking",
            targets.iter().map(|&it| for_dpcpp(it)).collect::<Vec<_>>().join(",")
        ),
        (Runtime::AdaptiveCpp, _) => format!("add {all} to ACPP_TARGETS, or use `generic`"),
        (Runtime::Cuda, Some(Target::Sm(_) | Target::Compute(_))) => {
            beyond_flags(subject, violation).unwrap_or_else(|| {
                let number = |target: Target| {
                    nvidia_arch(target).map(|arch| arch.to_string()).unwrap_or_default()
                };
                let in_cmake = |&it: &Target| {
                    number(it) + if matches!(it, Target::Compute(_)) { "-virtual" } else { "" }
                };
                let gencode = flags(&|target| {
                    format!("-gencode arch=compute_{},code={target}", number(target))
                });
                format!(
                    "add {} to CMAKE_CUDA_ARCHITECTURES, or pass {gencode}",
                    listed(targets.iter().map(in_cmake))
                )
            })
        }
        (Runtime::Hip, Some(Target::Gfx(_) | Target::AmdSpirv)) => {
            format!("add {all} to GPU_TARGETS, or pass {}", offload())
        }
        (Runtime::OpenMp, Some(target)) if target.vendor() != Vendor::Intel => {
            format!("pass {} when compiling and when linking", offload())
        }
        (Runtime::Cuda | Runtime::Hip | Runtime::OpenMp | Runtime::LevelZero, _) => {
            format!("build it for {all} too")
        }
    }
}

/// A target as `-fsycl-targets` spells it.
fn for_dpcpp(target: Target) -> String {
    match target {
        Target::Sm(arch) | Target::Compute(arch) => format!("nvidia_gpu_sm_{arch}"),
        Target::Gfx(id) => format!("amd_gpu_{}", id.processor.as_str().replace('-', "_")),
        Target::Nvptx64 => "nvptx64-nvidia-cuda".to_owned(),
        Target::Amdgcn => "amdgcn-amd-amdhsa".to_owned(),
        other => other.to_string(),
    }
}

/// The fix for some of a subject's `units` that lack what the others have.
pub(super) fn how_to_even_out(subject: &Subject, violation: &Violation, units: usize) -> String {
    let lacking = modules_of(subject, violation);
    let runtime = lacking[0].runtime;
    let beyond = (runtime == Runtime::Cuda).then(|| beyond_flags(subject, violation)).flatten();
    beyond.unwrap_or_else(|| match lacking.len() {
        1 => odd_object_help(runtime).to_owned(),
        some if some * 2 <= units => {
            odd_object_help(runtime).replacen("one object was", &format!("{some} objects were"), 1)
        }
        _ => format!(
            "most units lack it, so the build's own list does: {}",
            how_to_add(runtime, subject, violation)
        ),
    })
}

/// The likely cause when only part of a binary lacks a target.
pub(super) fn odd_object_help(runtime: Runtime) -> &'static str {
    match runtime {
        Runtime::Sycl => "one object was compiled with other -fsycl-targets",
        Runtime::Cuda => {
            "one object was compiled with other architecture flags; look for a target or source \
             file that sets its own CUDA_ARCHITECTURES or -gencode"
        }
        Runtime::AdaptiveCpp => "one object was compiled with other --acpp-targets",
        Runtime::Hip | Runtime::OpenMp | Runtime::LevelZero => {
            "one object was compiled with other architecture flags; look for a target or source \
             file that sets its own --offload-arch"
        }
    }
}

/// The modules that hold a violation's kernels, each once.
pub(super) fn modules_of<'a>(
    subject: &'a Subject<'a>,
    violation: &Violation,
) -> Vec<&'a Module<'a>> {
    let mut modules: Vec<_> = violation.slots().map(|slot| subject.slots[slot].module).collect();
    modules.sort_unstable();
    modules.dedup();
    modules.into_iter().map(|module| &subject.modules[module]).collect()
}

pub(super) fn where_they_exist(subject: &Subject, violation: &Violation) -> String {
    let holders = violation.slots().flat_map(|slot| subject.holders(slot));
    format!("they exist for: {}", listed(distinct_targets(holders)))
}

/// A line for each of the commonest target sets among some units.
pub(super) fn units_by_targets(modules: &[&Module]) -> Vec<String> {
    const SHOWN: usize = 3;
    let mut counts = BTreeMap::<_, usize>::new();
    modules.iter().for_each(|module| *counts.entry(module.targets()).or_default() += 1);
    let mut sets: Vec<_> = counts.into_iter().collect();
    sets.sort_by_key(|&(_, units)| std::cmp::Reverse(units));
    let rest = sets.split_off(if sets.len() > SHOWN + 1 { SHOWN } else { sets.len() });
    let line = |(targets, units): (Vec<Target>, usize)| {
        format!("{} with only: {}", counted(units, "unit"), listed(targets))
    };
    let others = (!rest.is_empty()).then(|| {
        let units = rest.iter().map(|(_, units)| units).sum();
        format!("{} with {} other sets of targets", counted(units, "unit"), rest.len())
    });
    sets.into_iter().map(line).chain(others).collect()
}

/// Kernels that lack expected images may still launch on those images' GPUs, from others.
pub(super) fn qualified(wording: Wording, violation: &Violation) -> Wording {
    let Some(row) = violation.row.filter(|_| !violation.goals.is_empty()) else { return wording };
    let mut images = Vec::new();
    for goal in violation.goals() {
        let device = match goal {
            // No GPU of today needs these.
            Goal::Image(Target::Compute(_) | Target::Lto(_) | Target::AmdSpirv) => continue,
            Goal::Image(device @ Target::Gfx(id)) if !id.is_generic() => Some(device),
            Goal::Image(expected) => Gpu::arch_of(expected),
            Goal::Gpu(_) | Goal::Future => None,
        };
        let Some(device) = device else { return wording };
        let outcomes = row.outcomes(Goal::Gpu(device), None);
        if !violation.slots().all(|slot| outcomes[slot].launch.launches()) {
            return wording;
        }
        images.extend(violation.slots().filter_map(|slot| outcomes[slot].image));
    }
    let from = distinct_targets(images.into_iter());
    let line =
        (!from.is_empty()).then(|| format!("they still launch there, from: {}", listed(from)));
    wording.harmless().details(line)
}
