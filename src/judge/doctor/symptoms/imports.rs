//! The errors of a package that cannot be imported, or is the wrong build. Only `doctor` sees these.

use super::{DOCTOR, Symptom};

const WHICH_BUILD: &[(&str, &str)] = &[(DOCTOR, "which build is installed, and which one fits")];
const WHO_SUPPLIES: &[(&str, &str)] =
    &[(DOCTOR, "which package needs it, and which should supply it")];
const SHADOWED: (&str, Option<&str>) =
    ("LD_LIBRARY_PATH puts an older copy before the one that was installed with it.", None);

/// Sources: PyTorch, torchvision, torchaudio, JAX and ONNX Runtime.
pub(super) static SYMPTOMS: &[Symptom] = &[
    Symptom {
        meaning: "The build that is installed is for the CPU alone, or for another vendor's GPUs.",
        phrases: &[
            "Torch not compiled with CUDA enabled",
            "Torch not compiled with XPU enabled",
            "not linked with support for cuda devices",
            "CUDA-enabled jaxlib is not installed",
            "backend, but no platforms that are instances of gpu",
            "Backend 'cuda' is not in the list of known backends",
            "is not in available provider names",
        ],
        codes: &[],
        causes: &[
            ("PyPI's torch for Windows, and plain jax and onnxruntime, are CPU builds.", None),
            ("Another package required the CPU build, which replaced the GPU's.", None),
            ("onnxruntime and onnxruntime-gpu are both installed, and share their files.", None),
        ],
        commands: WHICH_BUILD,
    },
    Symptom {
        meaning: "The build found no GPU of the vendor that it is for.",
        phrases: &["Found no NVIDIA driver", "No HIP GPUs are available", "no ROCm-capable device"],
        codes: &[],
        causes: &[
            ("It is for another vendor's GPUs, as PyPI's torch is on an AMD machine.", None),
            ("No driver is installed, or a container was started without the GPUs.", None),
        ],
        commands: WHICH_BUILD,
    },
    Symptom {
        meaning: "An extension was built for another torch than the one that is installed.",
        phrases: &[
            "operator torchvision::nms does not exist",
            "Couldn't load custom C++ ops",
            "Failed to load image Python extension",
            "were compiled with different CUDA",
            "partially initialized module 'torchvision'",
            "Could not load this library",
            "undefined symbol: _ZN3c10",
            "undefined symbol: _ZNK3c10",
            "undefined symbol: _ZN2at",
            "undefined symbol: _ZNK2at",
            "undefined symbol: _ZN5torch",
            "undefined symbol: _ZNK5torch",
            "undefined symbol: aoti_torch",
            "undefined symbol: torch_",
        ],
        codes: &[],
        causes: &[
            ("torch was upgraded or downgraded without it.", None),
            ("The two came from different indexes, for different CUDA releases or the CPU.", None),
        ],
        commands: &[(DOCTOR, "which extension it is, and what it lacks")],
    },
    Symptom {
        meaning: "NVIDIA's libraries come from two releases that do not fit together.",
        phrases: &[
            "undefined symbol: __nvJitLink",
            "undefined symbol: nccl",
            "undefined symbol: cublas",
            "undefined symbol: cudnn",
            "undefined symbol: cupti",
            "undefined symbol: cusparse",
            "undefined symbol: nvshmem",
        ],
        codes: &[],
        causes: &[("Another package downgraded or overwrote one of them.", None), SHADOWED],
        commands: WHO_SUPPLIES,
    },
    Symptom {
        meaning: "A package was built for another processor.",
        phrases: &["wrong ELF class", "Exec format error", "is not a valid Win32 application"],
        codes: &[],
        causes: &[("It is an x86-64 build, and Jetson, Grace and DGX Spark need Arm's.", None)],
        commands: WHICH_BUILD,
    },
];

/// What the dynamic loaders say. These count only where no other message says more.
pub(super) static GENERAL: &[Symptom] = &[
    Symptom {
        meaning: "A library that a package needs was not found.",
        phrases: &[
            "cannot open shared object file",
            "not found in the system path",
            "DLL load failed",
            "WinError 126",
            "LoadLibrary failed with error 126",
            "is not found or cannot be loaded",
            "Could not load dynamic library",
        ],
        codes: &[],
        causes: &[
            ("It was built for another major release of CUDA or ROCm than is installed.", None),
            ("The package that holds the library is not installed, or lost its files.", None),
            ("It needs torch's GPU libraries, and torch is a CPU build.", None),
        ],
        commands: WHO_SUPPLIES,
    },
    Symptom {
        meaning: "A library needs a symbol that no loaded file defines.",
        phrases: &[
            "undefined symbol",
            "not found (required by",
            "not defined in file",
            "WinError 127",
            "specified procedure could not be found",
        ],
        codes: &[],
        causes: &[
            ("It was built against another version of a library that it needs.", None),
            SHADOWED,
            ("For GLIBC or GLIBCXX, it was built on a newer system than this one.", None),
        ],
        commands: WHO_SUPPLIES,
    },
];
