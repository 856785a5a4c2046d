//! The CMake and environment variables that hold target lists.

use super::{QUOTES, TargetList, did_you_mean, item, kokkos, open, spack};

const RUNTIMES: &str = "LLVM_RUNTIME_TARGETS";
const LIBCLC: &str = "LIBCLC_TARGETS_TO_BUILD";

/// A variable that build systems read targets from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Variable {
    name: &'static str,
    /// The one dialect that its items must be in, where that is stricter than our own reading.
    only: Option<&'static str>,
}

impl Variable {
    const ALL: [Self; 20] = [
        Self { name: "CMAKE_CUDA_ARCHITECTURES", only: Some(item::CMAKE) },
        Self { name: "CUDA_ARCHITECTURES", only: Some(item::CMAKE) },
        Self { name: "CUDAARCHS", only: Some(item::CMAKE) },
        Self { name: "TORCH_CUDA_ARCH_LIST", only: Some(item::TORCH) },
        Self { name: "GPU_TARGETS", only: None },
        Self { name: "AMDGPU_TARGETS", only: None },
        Self { name: "CMAKE_HIP_ARCHITECTURES", only: None },
        Self { name: "HIP_ARCHITECTURES", only: None },
        Self { name: "PYTORCH_ROCM_ARCH", only: None },
        Self { name: "TORCH_XPU_ARCH_LIST", only: None },
        Self { name: "cuda_compute_capabilities", only: None },
        Self { name: "EASYBUILD_CUDA_COMPUTE_CAPABILITIES", only: None },
        Self { name: "amdgcn_capabilities", only: None },
        Self { name: "EASYBUILD_AMDGCN_CAPABILITIES", only: None },
        Self { name: "ACPP_TARGETS", only: None },
        Self { name: "HIPSYCL_TARGETS", only: None },
        Self { name: "CUDA_TARGETS", only: None },
        Self { name: "HIP_TARGETS", only: None },
        Self { name: RUNTIMES, only: None },
        Self { name: LIBCLC, only: None },
    ];

    fn named(name: &str) -> Option<Self> {
        // EasyBuild's configuration file has dashes where its recipes have underscores.
        let name = name.replace('-', "_");
        Self::ALL.into_iter().find(|variable| variable.name.eq_ignore_ascii_case(&name))
    }

    fn parse(self, value: &str) -> Result<TargetList, String> {
        let name = self.name;
        if value.trim_matches(QUOTES).trim_matches([' ', ';']).is_empty() {
            return Err(open(&format!("an empty {name}"), "the toolkit and the build machine"));
        }
        let read = match name {
            RUNTIMES | LIBCLC => item::parse_list(&gpu_triples(value))?,
            _ => item::parse_list(value)?,
        };
        if let Some(only) = self.only
            && read.dialects != [only]
        {
            let example = if only == item::CMAKE { "80-real;90" } else { "8.0;9.0+PTX" };
            return Err(format!("{name} is written like `{example}`, not `{value}`"));
        }
        let mut list = TargetList::default();
        list.add(name, read.targets);
        Ok(list)
    }
}

/// LLVM's lists also name hosts, and R600, whose code we do not read. What may be a misspelt GPU
/// stays, to be refused.
fn gpu_triples(list: &str) -> String {
    let is_other = |item: &str| {
        let item = item.to_ascii_lowercase();
        let mut parts = item.split('-');
        let systems = ["linux", "windows", "apple", "fuchsia", "freebsd", "elf", "eabi", "eabihf"];
        matches!(parts.next(), Some("default" | "r600" | "wasm32" | "wasm64"))
            || parts.any(|part| systems.contains(&part))
    };
    let list = list.replace(QUOTES, "");
    list.split([';', ',', ' ']).filter(|item| !is_other(item)).collect::<Vec<_>>().join(";")
}

/// Reads an assignment. One to an unknown variable holds the list if it stands `alone`, or if its
/// name and value both say so; otherwise it is one of a build's many other settings.
pub(super) fn parse(name: &str, value: &str, alone: bool) -> Result<TargetList, String> {
    if let Some(variable) = Variable::named(name) {
        return variable.parse(value);
    }
    if let Some(variant) = spack::variant(name) {
        return spack::parse(variant, value);
    }
    if let Some(architecture) = kokkos::option(name) {
        return kokkos::parse_option(&architecture, value);
    }
    let name = name.to_ascii_uppercase();
    if name == "KOKKOS_ARCH" {
        return kokkos::parse_list(value);
    }
    let holds_targets = ["ARCH", "TARGETS"].iter().any(|part| name.contains(part));
    if alone || (holds_targets && item::looks_like_list(value)) {
        let names = Variable::ALL.map(|variable| variable.name);
        return item::parse_list(value).map_err(|error| match did_you_mean(&name, names) {
            hint if hint.is_empty() => error,
            hint => format!("{name} holds no target list{hint}"),
        });
    }
    Ok(TargetList::default())
}

/// The name and value of `NAME=VALUE`, `-DNAME=VALUE` or `NAME:TYPE=VALUE`.
pub(super) fn split_assignment(word: &str) -> Option<(&str, &str)> {
    let (name, value) = word.split_once('=')?;
    let name = name.split(':').next()?;
    let lower_case_define = name.strip_prefix("-d").filter(|name| Variable::named(name).is_some());
    let name = name.strip_prefix("-D").or(lower_case_define).unwrap_or(name);
    let is_name = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        || Variable::named(name).is_some();
    // `arch=compute_80,code=sm_80` is the value of `-gencode`.
    let is_gencode = value.to_ascii_lowercase().contains("code=") && !value.starts_with('-')
        || matches!(name, "arch" | "code");
    (is_name && !name.is_empty() && !is_gencode).then_some((name, value))
}

/// Rewrites CMake's `set(NAME a b)`, YAML's `NAME: a` and Make's `NAME ?= a` as `NAME='a b'`.
pub(super) fn as_assignment(text: &str) -> String {
    let call = text.split_once('(').filter(|(name, _)| name.trim().eq_ignore_ascii_case("set"));
    let inner = call.and_then(|(_, rest)| rest.strip_suffix(')')).map(str::trim);
    let body = inner.map_or(text, |inner| inner.split(" CACHE ").next().unwrap_or(inner));
    let end = body.find([' ', ':', '\n', '\t']).unwrap_or(body.len());
    let (name, rest) = body.split_at(end);
    let spaced = rest.starts_with(char::is_whitespace) || rest.starts_with(": ");
    if !spaced || (inner.is_none() && Variable::named(name).is_none()) {
        return text.to_owned();
    }
    let value = rest.trim_start().trim_start_matches([':', '?', '=']).replace(QUOTES, "");
    format!("{name}='{}'", value.trim())
}
