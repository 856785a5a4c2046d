//! What each rule means, for `explain` and the manual.

use super::Rule;

pub(super) struct Entry {
    pub(super) level: &'static str,
    pub(super) summary: &'static str,
    pub(super) about: &'static str,
    at_run_time: &'static [&'static str],
    causes: &'static [&'static str],
    fixes: &'static [&'static str],
}

impl Entry {
    pub(super) fn sections(&self) -> impl Iterator<Item = (&str, &[&str])> {
        [("At run time", self.at_run_time), ("Usual causes", self.causes), ("Fix", self.fixes)]
            .into_iter()
            .filter(|(_, items)| !items.is_empty())
    }
}

const NO_IMAGE: &[&str] = &[
    "CUDA: `no kernel image is available for execution on the device`",
    "HIP: `invalid device function`, or `hipErrorNoBinaryForGpu`",
    "DPC++: `No kernel named ... was found`",
    "OpenMP: the region runs on the host, or aborts under `OMP_TARGET_OFFLOAD=mandatory`",
];

const NO_KERNEL: &[&str] = &[
    "CUDA: `named symbol not found`",
    "HIP: `invalid device function`, or `Cannot find Symbol`",
    "DPC++: `No kernel named ... was found`, or `Required aspect fp64 is not supported on the device`",
];

const ADD_A_TARGET: &[&str] = &[
    "CMake: add it to `CMAKE_CUDA_ARCHITECTURES`, `CMAKE_HIP_ARCHITECTURES` or `GPU_TARGETS`",
    "nvcc: `-gencode arch=compute_90,code=sm_90`, once for each architecture",
    "hipcc: `--offload-arch=gfx942`, once for each processor",
    "DPC++: one `-fsycl-targets=spir64,nvidia_gpu_sm_80,amd_gpu_gfx90a`, when compiling and when \
     linking",
    "PyTorch: add it to `TORCH_CUDA_ARCH_LIST` or `PYTORCH_ROCM_ARCH`",
];

pub(super) fn entry(rule: Rule) -> Entry {
    match rule {
        Rule::NoDeviceCode => Entry {
            level: "error",
            summary: "there is no device code, or none is registered",
            about: "The input holds no kernels and no device library, or a binary's host code asks \
                    for kernels and it registers no image at all.",
            at_run_time: NO_KERNEL,
            causes: &[
                "The build found no GPU compiler, and fell back to the CPU.",
                "The host linker made the binary, so the device link never ran.",
                "The path is wrong, or the kernels are in a library that it loads.",
            ],
            fixes: &[
                "CMake: `enable_language(CUDA)` or `HIP`, so that a missing compiler is an error",
                "nvcc: link `-rdc` objects with nvcc, or add a `-dlink` step",
                "hipcc: link `-fgpu-rdc` objects with `-fgpu-rdc --hip-link`",
                "DPC++: pass `-fsycl` to the link too",
                "PyTorch: on a builder without a GPU, force the extension on (often `FORCE_CUDA=1`)",
                "Pass `--with-libs` to include the libraries that a program loads.",
            ],
        },
        Rule::MissingTarget => Entry {
            level: "error",
            summary: "a binary has no kernels for a requested target or GPU",
            about: "A binary holds kernels, and none for a target or GPU that it must answer for. \
                    Without a request, a SYCL library lacks a vendor that its program has; as a \
                    warning, a SYCL link dropped a target that its objects had.",
            at_run_time: NO_IMAGE,
            causes: &[
                "The architecture list is out of date, or came from the builder's own GPU.",
                "`-fsycl-targets` was given twice: DPC++ keeps only the last, without a warning.",
                "Plain code became `a` code, which runs on exactly one architecture.",
                "Only the link step named the target, which yields an image without kernels.",
                "AMD code was built for `xnack+` alone, and GPUs start with it off.",
            ],
            fixes: ADD_A_TARGET,
        },
        Rule::PartialTarget => Entry {
            level: "error",
            summary: "some units lack a target that others have",
            about: "Some units of a binary lack a target that was requested, or that the others \
                    have. The loader chooses for each unit separately, so the binary loads and \
                    only those kernels fail. A gap by design is a warning with a request, and a \
                    note without; `--strict` makes it an error.",
            at_run_time: NO_IMAGE,
            causes: &[
                "One source file or static library was compiled with other flags, or with none.",
                "A stale object survived a change of the architecture list.",
            ],
            fixes: &[
                "CMake: set `CMAKE_CUDA_ARCHITECTURES` before any target is created, and look for \
                 a `CUDA_ARCHITECTURES` or `HIP_ARCHITECTURES` property that overrides it",
                "nvcc: give every compilation the same `-gencode` flags",
                "hipcc: give every compilation the same `--offload-arch` flags",
                "DPC++: give every compilation the same, single `-fsycl-targets`",
                "PyTorch: an extra flag containing `arch` turns `TORCH_CUDA_ARCH_LIST` off for \
                 that extension",
            ],
        },
        Rule::MissingKernel => Entry {
            level: "error",
            summary: "the chosen image, or every image, lacks a kernel",
            about: "The image that the loader chooses lacks a kernel of its unit, or host code \
                    asks for a kernel that no image holds. The loader does not try another image. \
                    It also fires when a SYCL kernel needs an aspect that a requested GPU lacks, \
                    and when `--kernel` matches nothing.",
            at_run_time: NO_KERNEL,
            causes: &[
                "An `#if` on the architecture hides a kernel, or the launch that instantiates it.",
                "A template argument, such as the wavefront size, differs between host and device.",
                "An `-rdc` object lacks a target of the device link; nvlink only warns.",
                "One SYCL object was compiled with other `-fsycl-targets`.",
            ],
            fixes: &[
                "Guard a kernel's body, never its declaration or its launch.",
                "CMake: with `CUDA_SEPARABLE_COMPILATION`, give all targets the same architectures",
                "nvcc: compile every `-rdc` object for all the architectures of the link",
                "hipcc: instantiate the kernel for both wavefront sizes, and choose at run time",
                "DPC++: give every compilation the same, single `-fsycl-targets`",
                "PyTorch: rebuild from clean after changing `TORCH_CUDA_ARCH_LIST`",
            ],
        },
        Rule::DriverTooOld => Entry {
            level: "error",
            summary: "the chosen image needs a newer driver than promised",
            about: "The image that the loader chooses needs a newer driver than `--driver` \
                    promises. The loader does not fall back to an older image.",
            at_run_time: &[
                "CUDA: `the provided PTX was compiled with an unsupported toolchain`, or `CUDA \
                 driver version is insufficient for CUDA runtime version`",
                "HIP: `device kernel image is invalid`",
            ],
            causes: &[
                "PTX needs a driver as new as its toolkit, even within a major release.",
                "Cubins from CUDA 12 need driver 525, and from CUDA 13 driver 580.",
                "zstd compression needs driver 550.",
                "A new code object or bundle version, a generic processor or SPIR-V needs a new ROCm.",
            ],
            fixes: &[
                "CMake: add a `-real` architecture for the GPU, so that it needs no PTX",
                "nvcc: use an older toolkit, or `--compress-mode=speed`",
                "hipcc: `-mcode-object-version=5`, and `--no-offload-compress`",
                "DPC++: point `--cuda-path` at an older toolkit",
                "PyTorch: name the GPU in `TORCH_CUDA_ARCH_LIST` instead of relying on `+PTX`",
            ],
        },
        Rule::UnlinkedIr => Entry {
            level: "error",
            summary: "a target exists only as IR that no loader compiles",
            about: "A requested target exists only as LTO-IR, bitcode or another form that needs \
                    a link step. That is fine in objects, static archives and device libraries, \
                    unless `--strict` is given.",
            at_run_time: NO_IMAGE,
            causes: &["The device link was skipped.", "LTO was on where machine code was meant."],
            fixes: &[
                "CMake: set `CUDA_RESOLVE_DEVICE_SYMBOLS`, or turn `INTERPROCEDURAL_OPTIMIZATION` off",
                "nvcc: link with `-dlto`, or ask for `code=sm_90` instead of `code=lto_90`",
                "hipcc: link with `-fgpu-rdc --hip-link`, or drop `-fgpu-rdc`",
                "DPC++: link with the SYCL compiler",
                "PyTorch: pass `dlink=True` to `CUDAExtension`",
            ],
        },
        Rule::SubgroupSize => Entry {
            level: "error",
            summary: "a kernel needs a sub-group size that a GPU does not offer",
            about: "A kernel requires a sub-group or wavefront size that a requested GPU's runtime \
                    does not offer. NVIDIA offers 32; AMD 64 through gfx9, and 32 from gfx10; \
                    Intel 16 and 32, and 8 on some. Without `--gpu` it is a note.",
            at_run_time: &[
                "DPC++: `Sub-group size 32 is not supported on the device`",
                "HIP: wave64 code is unsupported from gfx10 on",
            ],
            causes: &[
                "`reqd_sub_group_size` was written for one vendor; others build it with a warning.",
                "`-mwavefrontsize64` reached a gfx10 or later target.",
            ],
            fixes: &[
                "CMake: take `-mwavefrontsize64` out of `CMAKE_HIP_FLAGS`",
                "hipcc: drop `-mwavefrontsize64`, and write the kernel in terms of `warpSize`",
                "DPC++: drop the attribute, or launch a variant chosen by `sub_group_sizes`; then \
                 waive the variants that are never launched there",
            ],
        },
        Rule::MissingSidecar => Entry {
            level: "error",
            summary: "a GPU lacks its kpack archive or its Tensile files",
            about: "A library loads device code from files beside it, and those for a requested \
                    GPU are not in the input.",
            at_run_time: &[
                "kpack: `invalid device function`",
                "Tensile: `Cannot read TensileLibrary.dat: No such file or directory for GPU arch`",
            ],
            causes: &[
                "A wheel repair tool copied the library, and not the folder beside it.",
                "The files were pruned to save space, or ship in a package of their own.",
            ],
            fixes: &[
                "Ship the folder at the place the finding names.",
                "CMake: build the library with the GPU in `GPU_TARGETS`",
                "PyTorch: bundle the files for every entry of `PYTORCH_ROCM_ARCH`",
                "If they ship separately, unpack both packages into one folder and check that.",
            ],
        },
        Rule::JitOnly => Entry {
            level: "warning",
            summary: "a requested GPU depends on JIT",
            about: "Kernels reach a requested GPU only by being compiled at load. For SPIR-V and \
                    AdaptiveCpp's `generic`, where that is the norm, it is a note.",
            at_run_time: &[
                "The first launch waits for the compiler, and does so again wherever its cache is lost.",
                "Old PTX lacks newer instructions, and may hold only stubs of newer kernels.",
            ],
            causes: &["The GPU is newer than the architecture list."],
            fixes: ADD_A_TARGET,
        },
        Rule::UnexpectedTarget => Entry {
            level: "warning",
            summary: "there are images that nobody asked for",
            about: "With `--expect`, a binary has images for other targets too. The finding gives \
                    their size.",
            at_run_time: &["Nothing fails; the package is larger than it need be."],
            causes: &[
                "CMake's `90` and nvcc's `-arch=sm_90` make PTX as well as a cubin.",
                "A bundled library has its own architecture list.",
            ],
            fixes: &[
                "Add the target to the expected list, if it is wanted.",
                "CMake: write `90-real` for the cubin alone",
                "nvcc: use `-gencode` instead of `-arch`, and `nvprune` on static libraries",
                "hipcc, DPC++: drop it from `--offload-arch` or `-fsycl-targets`",
                "PyTorch: keep `+PTX` on the newest entry only",
            ],
        },
        Rule::NoForwardPtx => Entry {
            level: "note",
            summary: "there is no plain PTX for future NVIDIA GPUs",
            about: "A binary has no plain PTX, so the next generation of NVIDIA GPUs cannot run \
                    it. PTX with an `a` or `f` suffix does not carry forward.",
            at_run_time: &[
                "On a newer GPU: `no kernel image is available for execution on the device`",
            ],
            causes: &["Only cubins were asked for.", "`90-virtual` became `90a-virtual`."],
            fixes: &[
                "CMake: add `90-virtual`",
                "nvcc: add `-gencode arch=compute_90,code=compute_90`",
                "PyTorch: end `TORCH_CUDA_ARCH_LIST` with `9.0+PTX`",
            ],
        },
        Rule::HollowKernel => Entry {
            level: "off",
            summary: "the chosen kernel is empty, or only traps",
            about: "The kernel that the loader chooses returns or traps at once. This needs every \
                    image decoded, and healthy libraries have such kernels, so it is off. \
                    `--verify` makes it a warning; `--deny hollow-kernel` or the policy, an error.",
            at_run_time: &[
                "An empty kernel reports success, and writes nothing.",
                "A trap gives `unspecified launch failure`.",
            ],
            causes: &[
                "The body is under `#if __CUDA_ARCH__ >= ...`, and the GPU gets an older image.",
                "The body is under an `#if` that names only some AMD processors.",
            ],
            fixes: &[
                "Build for the architecture that the body needs, or have the host refuse the launch.",
                "CMake, nvcc, PyTorch: add that GPU's own architecture, rather than older PTX",
                "hipcc: add the processor to the guard",
            ],
        },
        Rule::SizeBudget => Entry {
            level: "error",
            summary: "a size is over the policy's limit",
            about: "The input, or the device code in it, is larger than the policy allows.",
            at_run_time: &["Nothing fails, but a package index may refuse the upload."],
            causes: &[
                "A target or many template instances were added.",
                "Debug information was left in.",
            ],
            fixes: &[
                "CMake: drop minor architectures that an older cubin already serves",
                "nvcc: `--compress-mode=size`, which needs driver 550",
                "hipcc, DPC++: `--offload-compress`",
                "PyTorch: shorten `TORCH_CUDA_ARCH_LIST`",
            ],
        },
        Rule::StaleWaiver => Entry {
            level: "warning",
            summary: "a waiver matched nothing",
            about: "A waiver in the policy matched no finding. Left there, it would hide the fault \
                    if it came back.",
            at_run_time: &[],
            causes: &["The fault was fixed.", "The file or kernel that it names was renamed."],
            fixes: &["Delete the waiver, or correct its pattern."],
        },
        Rule::LostTarget => Entry {
            level: "error",
            summary: "diff: a GPU ran some kernels, and now runs none",
            about: "Some kernels of a binary ran on a GPU in the old build, and none do in the new \
                    one. Future NVIDIA GPUs count.",
            at_run_time: NO_IMAGE,
            causes: &[
                "A new toolkit dropped the architecture, or changed what `all` means.",
                "Plain PTX was dropped, or gained an `a` suffix.",
            ],
            fixes: ADD_A_TARGET,
        },
        Rule::LostKernel => Entry {
            level: "error",
            summary: "diff: a kernel that is still there has lost a GPU",
            about: "A kernel is in both builds, and no longer runs on a GPU that it ran on. One \
                    that was removed everywhere is a note.",
            at_run_time: NO_KERNEL,
            causes: &[
                "Its source file now has an architecture list of its own.",
                "A new `#if` on the architecture hides it.",
            ],
            fixes: ADD_A_TARGET,
        },
    }
}
