//! Which build of a framework is installed, by the facts in its files.

use std::fmt;

use super::{Installed, file_name};
use crate::arch::{Vendor, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Build {
    Cpu,
    Cuda(Version),
    Rocm(Version),
    /// All that the name of HIP's library tells.
    RocmMajor(u16),
    Xpu,
}

impl Build {
    /// What a Python file says, if it is one in which a framework records its build.
    pub(super) fn stated_in(file: &str, read: impl FnOnce() -> String) -> Option<Self> {
        let is_torch = match file {
            "torch/version.py" => true,
            "onnxruntime/capi/build_and_package_info.py" | "onnxruntime/capi/version_info.py" => {
                false
            }
            _ => return None,
        };
        let text = read();
        let value = |name: &str| {
            let mut assignments = text.lines().filter_map(|line| line.split_once('='));
            let (_, value) =
                assignments.find(|it| it.0.split(':').next().map(str::trim) == Some(name))?;
            Some(value.trim().trim_matches(['"', '\'']))
        };
        let version = |names: &[&str]| names.iter().find_map(|name| Version::parse(value(name)?));
        if let Some(version) = version(&["cuda", "cuda_version"]) {
            Some(Self::Cuda(version))
        } else if let Some(version) = version(&["rocm", "hip", "rocm_version"]) {
            Some(Self::Rocm(version))
        } else if value("xpu").is_some_and(|it| it != "None") || text.contains("+xpu") {
            Some(Self::Xpu)
        } else {
            (is_torch && value("cuda") == Some("None")).then_some(Self::Cpu)
        }
    }

    pub(crate) fn vendor(self) -> Option<Vendor> {
        match self {
            Self::Cpu => None,
            Self::Cuda(_) => Some(Vendor::Nvidia),
            Self::Rocm(_) | Self::RocmMajor(_) => Some(Vendor::Amd),
            Self::Xpu => Some(Vendor::Intel),
        }
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cpu => f.write_str("CPU"),
            Self::Cuda(version) => write!(f, "CUDA {version}"),
            Self::Rocm(version) => write!(f, "ROCm {version}"),
            Self::RocmMajor(major) => write!(f, "ROCm {major}"),
            Self::Xpu => f.write_str("oneAPI"),
        }
    }
}

/// JAX and ONNX Runtime reach a GPU through plugins, and are CPU builds without one.
pub(super) fn settle(all: &mut [Installed]) {
    for number in 0..all.len() {
        let own = &all[number];
        let has = |it: &Installed, is_plugin: &dyn Fn(&str) -> bool| {
            it.libraries.iter().any(|library| is_plugin(&library.path.to_string_lossy()))
        };
        let mut beside = all.iter().filter(|it| it.scope == own.scope && !it.is_shadowed);
        let has_plugin = match own.python_name.as_str() {
            "jaxlib" => {
                let is_own = |it: &super::installed::Library| {
                    let folder = it.path.parent().map_or("", file_name);
                    ["cuda", "rocm"].contains(&folder)
                };
                own.libraries.iter().any(is_own)
                    || beside.any(|it| {
                        has(it, &|path| path.contains("jax_plugins") || path.ends_with("libtpu.so"))
                    })
            }
            // Both builds of ONNX Runtime write the same files, which is reported as such.
            "onnxruntime" => beside.any(|it| {
                has(it, &|path| {
                    path.contains("onnxruntime_providers_") && !path.contains("providers_shared")
                })
            }),
            _ => true,
        };
        if !has_plugin {
            all[number].build = Some(Build::Cpu);
        }
    }
}
