//! What a user can do about a failure.

use super::imports;
use crate::arch::{Driver, Gpu, Target, Vendor};
use crate::inventory::Processor;
use crate::judge::doctor::{Cause, Diagnosis, Distribution, Failure, State};
use crate::read::environment::Build;

/// The label of a line that is a command.
pub(super) const COMMAND: &str = "try: ";

/// Each line with its label.
pub(super) fn all(
    distribution: &Distribution,
    failure: &Failure,
    diagnosis: &Diagnosis,
) -> Vec<(&'static str, String)> {
    let gpu = &failure.gpu;
    let mut drivers = diagnosis.machine.drivers.iter().copied();
    let driver = drivers.find(|driver| driver.vendor() == gpu.arch.vendor());
    let mut help = match &failure.cause {
        Cause::CpuBuild | Cause::OtherVendor => {
            format!("install {}", gpu_build(distribution, gpu, driver))
        }
        Cause::OtherProcessor(own) => format!("install the builds for {}", platform(*own)),
        Cause::Overwritten(other) => {
            format!("uninstall both {other} and {0}, then install {0} alone", distribution.name)
        }
        Cause::Unloadable(unloadable) => imports::help(unloadable),
        Cause::NoCode | Cause::Kernels => {
            format!("install {}", other_version(distribution, gpu, driver))
        }
        Cause::NoSidecar => {
            format!("install the package that holds the files for {}, or another build", gpu.arch)
        }
        Cause::Driver(needed) => newer_driver(*needed, gpu, driver),
    };
    let runs = |&(column, other): &(usize, &Gpu)| {
        (State::Native..=State::Partial).contains(&distribution.states[column])
            && distribution.tallies[column].is_some_and(|it| it.launching * 2 >= it.kernels)
            && other.arch.vendor() == gpu.arch.vendor()
    };
    if let Some((_, other)) = diagnosis.machine.gpus.iter().enumerate().find(runs) {
        help += &format!(
            "; or use only the {}, with {}",
            other.name,
            selecting_variable(gpu.arch.vendor())
        );
    }
    let mut lines = vec![("help: ", help)];
    if let Some((sibling, value)) =
        failure.sibling.as_ref().and_then(|it| Some((it, gfx_version(it)?)))
    {
        lines.push((
            "unsupported: ",
            format!("HSA_OVERRIDE_GFX_VERSION={value} runs its code for {sibling} here"),
        ));
    }
    lines.extend(find_command(distribution, failure, driver).map(|command| (COMMAND, command)));
    lines
}

/// `None` where no other release would mend it, or no index has one.
fn find_command(
    distribution: &Distribution,
    failure: &Failure,
    driver: Option<Driver>,
) -> Option<String> {
    let gpu = &failure.gpu;
    let name = match (&failure.cause, distribution.name.as_str(), gpu.arch.vendor()) {
        (Cause::Unloadable(_) | Cause::Overwritten(_), ..) => return None,
        (Cause::CpuBuild, "onnxruntime", Vendor::Nvidia) => "onnxruntime-gpu",
        (Cause::CpuBuild, "onnxruntime" | "jaxlib", _) => return None,
        (_, name, _) => name,
    };
    let spelling = if Gpu::parse(&gpu.name).as_ref() == Ok(gpu) {
        gpu.name.clone()
    } else {
        gpu.arch.to_string()
    };
    let mut words = vec!["fatscope", "find", name, "--gpu", &spelling];
    let driver = driver.map(|it| it.to_string());
    words.extend(driver.iter().flat_map(|driver| ["--driver", driver]));
    if let Cause::OtherProcessor(own) = failure.cause {
        words.extend(["--platform", platform(own)]);
    }
    shlex::try_join(words).ok().filter(|_| distribution.is_python)
}

fn platform(processor: Processor) -> &'static str {
    match processor {
        Processor::X86_64 => "linux_x86_64",
        Processor::Aarch64 => "linux_aarch64",
    }
}

fn gpu_build(distribution: &Distribution, gpu: &Gpu, driver: Option<Driver>) -> String {
    let toolkit = toolkits(gpu, driver);
    match (distribution.name.as_str(), gpu.arch.vendor()) {
        ("onnxruntime", Vendor::Nvidia) => {
            format!("onnxruntime-gpu in its place, built for {toolkit}")
        }
        ("jaxlib", _) => format!("JAX's plugin for {toolkit}"),
        _ => format!("a build for {toolkit}"),
    }
}

/// The releases whose builds can serve a GPU with a driver: `CUDA 12.8 or newer`.
fn toolkits(gpu: &Gpu, driver: Option<Driver>) -> String {
    match (gpu.arch.vendor(), gpu.first_driver()) {
        (Vendor::Nvidia, first) => {
            let oldest =
                first.and_then(Driver::cuda_release).filter(|it| it.major >= 12 || it.minor >= 8);
            // A driver runs the machine code of every release with its own major number.
            let of_driver = driver.and_then(Driver::newest_cuda).map(|it| it.major);
            match (oldest, of_driver.into_iter().chain(last_cuda_major(gpu)).min()) {
                (Some(oldest), Some(major)) if oldest.major <= major => {
                    format!("CUDA {oldest} to {major}.x")
                }
                (Some(oldest), _) => format!("CUDA {oldest} or newer"),
                (None, Some(major)) => format!("CUDA {major} or older"),
                (None, None) => "CUDA".to_owned(),
            }
        }
        (Vendor::Amd, Some(first)) => format!("{} or newer", first.name()),
        (Vendor::Amd, None) => "ROCm".to_owned(),
        (Vendor::Intel | Vendor::Any, _) => "Intel GPUs (XPU)".to_owned(),
    }
}

/// Source: the architectures that each release of nvcc dropped.
fn last_cuda_major(gpu: &Gpu) -> Option<u16> {
    match gpu.arch {
        Target::Sm(arch) if arch.number < 35 => Some(10),
        Target::Sm(arch) if arch.number < 50 => Some(11),
        Target::Sm(arch) if arch.number < 75 => Some(12),
        _ => None,
    }
}

fn other_version(distribution: &Distribution, gpu: &Gpu, driver: Option<Driver>) -> String {
    let mut supported = distribution.supports.iter().map(|it| it.arch);
    let built_with = match distribution.built_with {
        Some(Build::Cuda(version)) => Some(version),
        _ => None,
    };
    let first = gpu.first_driver().and_then(Driver::cuda_release);
    let is_too_new =
        built_with.zip(last_cuda_major(gpu)).is_some_and(|(own, last)| own.major > last);
    let is_too_old =
        built_with.zip(first).is_some_and(|(own, first)| own < first && first.minor > 0);
    if is_too_new
        || is_too_old
        || (gpu.arch.vendor() == Vendor::Amd && gpu.first_driver().is_some())
    {
        format!("a build for {}", toolkits(gpu, driver))
    } else if gpu.arch.vendor() != Vendor::Nvidia || distribution.supports.is_empty() {
        "another version or build".to_owned()
    } else if supported.clone().all(|arch| arch < gpu.arch) {
        format!("a newer version, built for {}", toolkits(gpu, driver))
    } else if supported.all(|arch| arch > gpu.arch) {
        "an older version, or a build for an older CUDA".to_owned()
    } else {
        "another version or build".to_owned()
    }
}

fn newer_driver(needed: Driver, gpu: &Gpu, present: Option<Driver>) -> String {
    let last = gpu.last_driver().filter(|&last| last < needed);
    let toolkit = match present.or(last) {
        Some(rocm @ Driver::Rocm(_)) => {
            return format!("update ROCm, or install a build for {}", rocm.name());
        }
        driver => driver
            .and_then(Driver::newest_cuda)
            .map_or("an older CUDA".to_owned(), |it| format!("CUDA {it} or older")),
    };
    match last {
        Some(last) => {
            format!("{last} is the last driver for this GPU, so install a build for {toolkit}")
        }
        None if present < gpu.first_driver() => {
            "update the driver, which does not know this GPU".to_owned()
        }
        None => format!("update the driver, or install a build for {toolkit}"),
    }
}

/// `10.3.0` for gfx1030.
fn gfx_version(gpu: &Gpu) -> Option<String> {
    let name = gpu.arch.to_string();
    let number: u32 = name.strip_prefix("gfx")?.parse().ok()?;
    Some(format!("{}.{}.{}", number / 100, number / 10 % 10, number % 10))
}

fn selecting_variable(vendor: Vendor) -> &'static str {
    match vendor {
        Vendor::Nvidia => "CUDA_VISIBLE_DEVICES",
        Vendor::Amd => "HIP_VISIBLE_DEVICES",
        Vendor::Intel | Vendor::Any => "ONEAPI_DEVICE_SELECTOR",
    }
}
