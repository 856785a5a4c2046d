//! The target lists in a `CMakeCache.txt` that somebody asked for.

use crate::arch::Target;
use crate::arch::dialect::{self, Compilation};
use crate::inventory::{Cache, CachedList};

const ADAPTIVECPP: [&str; 2] = ["ACPP_TARGETS", "HIPSYCL_TARGETS"];

/// Variables that stand for each other. Of several that are set, builds obey the first.
const ALTERNATIVES: [&[&str]; 6] = [
    &["TORCH_CUDA_ARCH_LIST", "CMAKE_CUDA_ARCHITECTURES", "CUDA_TARGETS"],
    &[
        "PYTORCH_ROCM_ARCH",
        "HIP_TARGETS",
        "GPU_TARGETS",
        "AMDGPU_TARGETS",
        "CMAKE_HIP_ARCHITECTURES",
    ],
    &["TORCH_XPU_ARCH_LIST"],
    &ADAPTIVECPP,
    &["LLVM_RUNTIME_TARGETS"],
    &["LIBCLC_TARGETS_TO_BUILD"],
];
const FLAGS: [&str; 3] = ["CMAKE_CXX_FLAGS", "CMAKE_CUDA_FLAGS", "CMAKE_HIP_FLAGS"];

/// What CMake writes above a variable from `-D`, until the project declares it.
const GIVEN_WITH_D: &str = "No help, variable specified on the command line.";

/// `NAME:TYPE=VALUE`, below its `//help`.
struct Entry<'a> {
    name: &'a str,
    kind: &'a str,
    value: &'a str,
    help: &'a str,
}

pub(super) fn lists(cache: &str) -> Vec<CachedList> {
    let entries = entries(cache);
    let set = |name: &&str| entries.iter().find(|it| it.name == *name && it.is_request());
    let obeyed = |names: &[&str]| names.iter().filter_map(set).min_by_key(|it| !it.is_by_user());
    let kokkos = entries.iter().filter(|entry| entry.name.starts_with("Kokkos_ARCH_"));
    let variables = ALTERNATIVES.into_iter().filter_map(obeyed).chain(kokkos);
    let mut lists: Vec<_> =
        variables.map(|it| it.list(dialect::parse_setting(it.name, it.value))).collect();
    lists.extend(FLAGS.iter().filter_map(set).map(|entry| {
        let compilation = dialect::words(entry.value).and_then(|it| Compilation::read(&it));
        entry.list(compilation.map(|it| it.list.targets))
    }));
    // AdaptiveCpp's package declares the variable, and its launcher is in no compile command.
    if obeyed(&ADAPTIVECPP).is_none()
        && let Some(empty) = entries.iter().find(|entry| entry.name == ADAPTIVECPP[0])
    {
        lists.push(empty.list(Ok(vec![Target::Generic])));
    }
    lists.retain(|list| !list.targets.as_ref().is_ok_and(Vec::is_empty) || is_adaptivecpp(list));
    lists
}

fn is_adaptivecpp(list: &CachedList) -> bool {
    ADAPTIVECPP.iter().any(|name| list.setting.starts_with(name))
}

/// What AdaptiveCpp builds where a command names nothing.
pub(super) fn adaptivecpp_targets(cache: &Cache) -> Option<&[Target]> {
    cache.lists.iter().find(|list| is_adaptivecpp(list))?.targets.as_deref().ok()
}

fn entries(cache: &str) -> Vec<Entry<'_>> {
    let (mut entries, mut help) = (Vec::new(), "");
    for line in cache.lines().map(str::trim) {
        if let Some(text) = line.strip_prefix("//") {
            help = text;
            continue;
        }
        if let Some((key, value)) = line.split_once('=') {
            let (name, kind) = key.split_once(':').unwrap_or((key, "UNINITIALIZED"));
            entries.push(Entry { name, kind, value: value.trim(), help });
        }
        help = "";
    }
    entries
}

impl Entry<'_> {
    fn list(&self, targets: Result<Vec<Target>, String>) -> CachedList {
        let setting = format!("{}={}", self.name, self.value);
        CachedList { setting, targets, by_user: self.is_by_user() }
    }

    fn is_by_user(&self) -> bool {
        // oneMath and AdaptiveCpp declare theirs empty.
        let has_no_default = self.name == "HIP_TARGETS" || ADAPTIVECPP.contains(&self.name);
        !self.value.is_empty()
            && (self.kind == "UNINITIALIZED" || self.help == GIVEN_WITH_D || has_no_default)
    }

    fn is_request(&self) -> bool {
        let is_default = match (self.name, self.value) {
            // The default of each release of nvcc and Clang.
            ("CMAKE_CUDA_ARCHITECTURES", "20" | "30" | "35" | "52" | "75") => {
                matches!(self.help, "" | "CUDA architectures")
            }
            // The builder's own GPUs, or the compiler's default.
            ("CMAKE_HIP_ARCHITECTURES", _) => self.help == "HIP architectures",
            // `find_package(hip)`, before ROCm 5.7.
            (
                "GPU_TARGETS" | "AMDGPU_TARGETS",
                "gfx900;gfx906;gfx908" | "gfx900;gfx906;gfx908;gfx90a;gfx1030",
            ) => true,
            (_, value) => value.is_empty(),
        };
        self.is_by_user() || !is_default
    }
}
