//! The errors that runtimes print, and what lies behind each.

mod imports;

const DOCTOR: &str = "fatscope doctor";
const CHECK: &str = "fatscope check PATH --gpu native";

/// One way in which device code fails at run time.
pub(crate) struct Symptom {
    pub(crate) meaning: &'static str,
    /// Parts of its messages, and the names of its error codes.
    phrases: &'static [&'static str],
    /// Its numbers in CUDA, HIP and OpenCL.
    codes: &'static [i32],
    /// The likeliest first, each with the rule that reports it, if one does.
    pub(crate) causes: &'static [(&'static str, Option<&'static str>)],
    /// Each with what it is for.
    pub(crate) commands: &'static [(&'static str, &'static str)],
}

const FIND_IT: &[(&str, &str)] = &[
    (DOCTOR, "which installed package is at fault"),
    (CHECK, "which kernels of a binary or package are"),
];
const FIND_STUBS: &[(&str, &str)] =
    &[("fatscope check PATH --gpu native --deny hollow-kernel", "which kernels are stubs")];

const NO_TARGET: (&str, Option<&str>) =
    ("The package was built for other GPUs than this one.", Some("missing-target"));
const ONE_UNIT: (&str, Option<&str>) =
    ("Some of its source files were built for fewer GPUs than the rest.", Some("partial-target"));
const HIDDEN_KERNEL: (&str, Option<&str>) = (
    "The code for this GPU lacks the kernel: an #if hid it, or the device link dropped it.",
    Some("missing-kernel"),
);
const NEVER_LINKED: (&str, Option<&str>) =
    ("The only code for this GPU is IR that no link step compiled.", Some("unlinked-ir"));
const NEWER_TOOLKIT: (&str, Option<&str>) = (
    "The code was built by a toolkit that is newer than the driver can load.",
    Some("driver-too-old"),
);
const DAMAGED: (&str, Option<&str>) = (
    "The file is damaged, as by a cut download or by a tool that rewrote it; --verify finds that.",
    None,
);

/// Sources: `cudaGetErrorString` of CUDA 13.0, and the runtimes that the tests replay.
static SYMPTOMS: &[Symptom] = &[
    Symptom {
        meaning: "A library has no code that this NVIDIA GPU can load.",
        phrases: &[
            "no kernel image is available",
            "cudaErrorNoKernelImageForDevice",
            "CUDA_ERROR_NO_BINARY_FOR_GPU",
            "not compatible with the current PyTorch installation",
            "does not include kernels for this GPU",
            "which is of compute capability",
            "which is of cuda capability",
            "STATUS_ARCH_MISMATCH",
            "NOT_SUPPORTED_ARCH_MISMATCH",
        ],
        codes: &[209],
        causes: &[
            NO_TARGET,
            ONE_UNIT,
            ("The GPU is newer than the build, which kept no PTX for it.", Some("no-forward-ptx")),
            NEVER_LINKED,
        ],
        commands: FIND_IT,
    },
    Symptom {
        meaning: "A library has no code that this AMD GPU can load.",
        phrases: &[
            "hipErrorNoBinaryForGpu",
            "Unable to find code object for all current devices",
            "No compatible code objects found",
            "HSA_STATUS_ERROR_INVALID_ISA",
        ],
        codes: &[209],
        causes: &[
            NO_TARGET,
            ONE_UNIT,
            ("The code is for the other mode of xnack or sramecc.", Some("missing-target")),
            ("The runtime also sees an integrated GPU; HIP_VISIBLE_DEVICES hides it.", None),
        ],
        commands: FIND_IT,
    },
    Symptom {
        meaning: "The runtime found no code for the kernel that was launched.",
        phrases: &["invalid device function"],
        codes: &[98],
        causes: &[NO_TARGET, ONE_UNIT, HIDDEN_KERNEL],
        commands: FIND_IT,
    },
    Symptom {
        meaning: "The code that was loaded for this GPU lacks a kernel or variable.",
        phrases: &[
            "named symbol not found",
            "invalid device symbol",
            "ErrorSymbolNotFound",
            "ErrorInvalidSymbol",
            "CUDA_ERROR_NOT_FOUND",
            "Cannot find Symbol",
        ],
        codes: &[13, 500],
        causes: &[
            HIDDEN_KERNEL,
            ("The link left out all the device code.", Some("no-device-code")),
            ONE_UNIT,
        ],
        commands: FIND_IT,
    },
    Symptom {
        meaning: "The driver cannot compile the PTX that this GPU depends on.",
        phrases: &[
            "compiled with an unsupported toolchain",
            "unsupported PTX version",
            "Unsupported .version",
            "PTX JIT compilation failed",
            "ErrorInvalidPtx",
        ],
        codes: &[218, 222],
        causes: &[
            NEWER_TOOLKIT,
            (
                "There is no machine code for this GPU, which would need no compiler.",
                Some("jit-only"),
            ),
            (
                "A library wrote the PTX at run time with too new an NVRTC, which fatscope cannot see.",
                None,
            ),
        ],
        commands: FIND_IT,
    },
    Symptom {
        meaning: "This GPU depends on PTX, and the driver's compiler is absent or switched off.",
        phrases: &[
            "JIT compiler library not found",
            "ErrorJitCompilerNotFound",
            "JIT compilation was disabled",
            "ErrorJitCompilationDisabled",
        ],
        codes: &[221, 223],
        causes: &[
            ("There is no machine code for this GPU.", Some("jit-only")),
            ("CUDA_DISABLE_PTX_JIT is set, or libnvidia-ptxjitcompiler is not installed.", None),
        ],
        commands: FIND_IT,
    },
    Symptom {
        meaning: "The driver found code for this GPU, and could not load it.",
        phrases: &[
            "device kernel image is invalid",
            "ErrorInvalidKernelImage",
            "ErrorInvalidImage",
            "ErrorInvalidSource",
            "HSA_STATUS_ERROR_INVALID_CODE_OBJECT",
        ],
        codes: &[200, 300],
        causes: &[NEWER_TOOLKIT, NO_TARGET, DAMAGED],
        commands: FIND_IT,
    },
    Symptom {
        meaning: "The driver is older than the CUDA runtime that a package brings.",
        phrases: &[
            "driver version is insufficient",
            "ErrorInsufficientDriver",
            "NVIDIA driver on your system is too old",
            "not supported in the installed CUDA driver",
            "ErrorCallRequiresNewerDriver",
        ],
        codes: &[35, 36],
        causes: &[
            NEWER_TOOLKIT,
            ("No driver is installed, or a container was started without the GPUs.", None),
        ],
        commands: &[(DOCTOR, "which driver each installed package needs")],
    },
    Symptom {
        meaning: "The driver itself does not work, whatever the packages hold.",
        phrases: &[
            "no CUDA-capable device",
            "libcuda.so.1: cannot open",
            "libnvidia-ml.so.1: cannot open",
            "ErrorNoDevice",
            "unsupported display driver",
            "SystemDriverMismatch",
            "Driver/library version mismatch",
            "forward compatibility was attempted",
            "CompatNotSupportedOnDevice",
        ],
        codes: &[100, 803, 804],
        causes: &[
            ("The driver was upgraded, and the machine has not restarted since.", None),
            ("A container lacks the GPUs, or CUDA_VISIBLE_DEVICES hides them.", None),
            ("A container's compatibility package does not suit this driver or GPU.", None),
        ],
        commands: &[("nvidia-smi", "whether the driver answers")],
    },
    Symptom {
        meaning: "The kernel was compiled to a stub for this GPU.",
        phrases: &["Arch conditional MMA instruction used"],
        codes: &[],
        causes: &[(
            "It needs a target such as sm_90a, and was built for plain sm_90.",
            Some("hollow-kernel"),
        )],
        commands: FIND_STUBS,
    },
    Symptom {
        meaning: "A kernel started, and was stopped.",
        phrases: &[
            "unspecified launch failure",
            "ErrorLaunchFailure",
            "CUDA_ERROR_LAUNCH_FAILED",
            "device-side assert triggered",
            "cudaErrorAssert",
        ],
        codes: &[710, 719],
        causes: &[
            ("The kernel has a bug or was given bad arguments, which fatscope cannot see.", None),
            ("It was compiled to a stub that traps or asserts on this GPU.", Some("hollow-kernel")),
        ],
        commands: FIND_STUBS,
    },
    Symptom {
        meaning: "A ROCm library keeps its kernels in separate files, and has none for this GPU.",
        phrases: &["TensileLibrary", "hipErrorSharedObjectInitFailed"],
        codes: &[],
        causes: &[
            (
                "The files for this GPU were not built, packaged or installed.",
                Some("missing-sidecar"),
            ),
            NO_TARGET,
        ],
        commands: FIND_IT,
    },
    Symptom {
        meaning: "The SYCL runtime found no image of a kernel for this device.",
        phrases: &[
            "No kernel named",
            "has no image for the selected device",
            "Kernel is incompatible with all devices",
            "INVALID_KERNEL_NAME",
            "INVALID_BINARY",
            "INVALID_NATIVE_BINARY",
        ],
        codes: &[-42, -46],
        causes: &[
            NO_TARGET,
            ONE_UNIT,
            (
                "The link was made without -fsycl, or with other -fsycl-targets.",
                Some("no-device-code"),
            ),
        ],
        commands: FIND_IT,
    },
    Symptom {
        meaning: "The SYCL runtime chose an image that the driver could not build.",
        phrases: &["The program was built for"],
        codes: &[-11],
        causes: &[
            (
                "The image is for another GPU or revision, and keeps no SPIR-V.",
                Some("image-refused"),
            ),
            ("The build log below the message names a fault in the kernel.", None),
        ],
        commands: FIND_IT,
    },
    Symptom {
        meaning: "A library's own device code was not linked into it.",
        phrases: &["undefined symbol: __cudaRegisterLinkedBinary", "__device_stub__"],
        codes: &[],
        causes: &[
            (
                "For __cudaRegisterLinkedBinary, the device link was not run or is out of date.",
                Some("no-device-code"),
            ),
            (
                "For a __device_stub__, the object with that kernel was not linked.",
                Some("missing-kernel"),
            ),
        ],
        commands: FIND_IT,
    },
    Symptom {
        meaning: "The runtime refused a call, for one of many reasons.",
        phrases: &["invalid resource handle", "invalid argument", "ErrorInvalidResourceHandle"],
        codes: &[400],
        causes: &[
            ("The program passed a bad stream, event or size, which fatscope cannot see.", None),
            ("At a launch, the kernel's unit was never registered.", Some("no-device-code")),
            ("In attention on ROCm, AOTriton has no images for this GPU.", Some("missing-sidecar")),
        ],
        commands: FIND_IT,
    },
    Symptom {
        meaning: "A SYCL kernel needs something that this GPU lacks.",
        phrases: &["Required aspect", "Sub-group size", "Double type is not supported"],
        codes: &[],
        causes: &[(
            "It uses fp64, ESIMD or a sub-group size that the GPU does not have.",
            Some("missing-kernel"),
        )],
        commands: FIND_IT,
    },
    Symptom {
        meaning: "The OpenMP runtime has no image for this GPU.",
        phrases: &[
            "No images found compatible with the installed hardware",
            "device cannot be used for offloading",
            "Cannot map target functions or variables",
        ],
        codes: &[],
        causes: &[
            NO_TARGET,
            ("The link left out all the device code.", Some("no-device-code")),
            ("One object's regions were not compiled for the device.", Some("missing-kernel")),
        ],
        commands: &[(CHECK, "which GPUs the program was built for")],
    },
];

/// What a message, a traceback or a bare code points to. Words win over numbers.
pub(crate) fn find(text: &str) -> Vec<&'static Symptom> {
    let mut squeezed = squeeze(text);
    let mut quoted = Vec::new();
    for symptom in SYMPTOMS.iter().chain(imports::SYMPTOMS).chain(imports::GENERAL) {
        let length = squeezed.len();
        for phrase in symptom.phrases.iter().map(|phrase| squeeze(phrase)) {
            // What one symptom explains is not left for a more general one.
            if squeezed.contains(&phrase) {
                squeezed = squeezed.replace(&phrase, " ");
            }
        }
        quoted.extend((squeezed.len() < length).then_some(symptom));
    }
    if !quoted.is_empty() {
        return quoted;
    }
    let codes = codes_in(text);
    SYMPTOMS.iter().filter(|it| it.codes.iter().any(|code| codes.contains(code))).collect()
}

/// Wrapped lines and spellings such as `INVALID_PTX` and `InvalidPtx` all come out alike.
fn squeeze(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase()).collect()
}

/// A number that stands alone, or after a word such as `error`. Others are lines and sizes.
fn codes_in(text: &str) -> Vec<i32> {
    let text = text.to_ascii_lowercase();
    let is_in_word = |it: char| it.is_ascii_alphanumeric() || it == '-';
    let words: Vec<_> = text.split(|it| !is_in_word(it)).filter(|word| !word.is_empty()).collect();
    if let [only] = words[..] {
        return only.parse().into_iter().collect();
    }
    let labels = ["error", "err", "code", "status", "returned", "returns", "cuda", "hip"];
    let labelled = words.windows(2).filter(|pair| labels.iter().any(|it| pair[0].ends_with(it)));
    labelled.filter_map(|pair| pair[1].parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::check::Rule;

    #[test]
    fn a_message_is_known_by_its_words_or_else_its_code() {
        for (text, meaning) in [
            (
                "RuntimeError: CUDA error: no kernel image is\n  available for execution",
                "NVIDIA GPU",
            ),
            ("CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "cannot compile the PTX"),
            ("hipErrorInvalidDeviceFunction at line 209", "no code for the kernel"),
            ("k.cu:98: cudaError=222", "cannot compile the PTX"),
            ("AssertionError: Torch not compiled with CUDA enabled", "CPU"),
            ("libcudart.so.13: cannot open shared object file", "library that"),
            ("libcuda.so.1: cannot open shared object file", "driver itself"),
            ("_C.so: undefined symbol: _ZN3c104cuda9SetDeviceEi", "another torch"),
            (
                "undefined symbol: __nvJitLinkAddData_12_1, version libnvJitLink.so.12",
                "two releases",
            ),
            ("undefined symbol: __cudaRegisterLinkedBinary_1_a_cu", "own device code"),
            ("undefined symbol: foo", "no loaded file"),
            ("35", "older than the CUDA runtime"),
            ("Native API returns: -42", "SYCL runtime"),
        ] {
            let found = find(text);
            assert!(found.len() == 1 && found[0].meaning.contains(meaning), "{text}");
        }
        assert!(find("out of memory at line 209").is_empty());
    }

    #[test]
    fn causes_name_real_rules() {
        let causes = SYMPTOMS.iter().flat_map(|symptom| symptom.causes);
        for rule in causes.filter_map(|&(_, rule)| rule) {
            assert!(Rule::parse(rule).is_ok(), "{rule}");
        }
    }
}
