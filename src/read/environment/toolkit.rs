//! The libraries of GPU toolkits, drivers and PyTorch, known by their names.

use crate::arch::Vendor;

/// The start of each library's name, and the project on PyPI that holds it. Where one start begins
/// another, the longer comes first.
const SUPPLIED: &[(&str, &str)] = &[
    ("cudart", "nvidia-cuda-runtime"),
    ("cublas", "nvidia-cublas"),
    ("cudnn", "nvidia-cudnn"),
    ("cufft", "nvidia-cufft"),
    ("cufile", "nvidia-cufile"),
    ("cupti", "nvidia-cuda-cupti"),
    ("curand", "nvidia-curand"),
    ("cusolver", "nvidia-cusolver"),
    ("cusparselt", "nvidia-cusparselt"),
    ("cusparse", "nvidia-cusparse"),
    ("nccl", "nvidia-nccl"),
    ("npp", "nvidia-npp"),
    ("nvjitlink", "nvidia-nvjitlink"),
    ("nvjpeg", "nvidia-nvjpeg"),
    ("nvrtc", "nvidia-cuda-nvrtc"),
    ("nvshmem_host", "nvidia-nvshmem"),
    ("nvtoolsext", "nvidia-nvtx"),
    ("sycl", "intel-sycl-rt"),
    ("mkl_sycl", "onemkl-sycl"),
];
const ROCM: [&str; 16] = [
    "amdhip",
    "amd_comgr",
    "hsa-runtime",
    "hipblas",
    "hipfft",
    "hiprand",
    "hiprtc",
    "hipsolver",
    "hipsparse",
    "miopen",
    "rccl",
    "rocblas",
    "rocfft",
    "rocrand",
    "rocsolver",
    "rocsparse",
];
const TORCH: [&str; 10] = [
    "c10",
    "c10_cuda",
    "c10_hip",
    "c10_xpu",
    "torch",
    "torch_cpu",
    "torch_cuda",
    "torch_hip",
    "torch_python",
    "torch_xpu",
];
/// A machine with the GPU has these, and the one that is asked need not be such a machine.
const DRIVERS: [&str; 11] = [
    "cuda",
    "nvcuda",
    "nvcuvid",
    "nvml",
    "nvoptix",
    "nvencodeapi64",
    "cudadebugger",
    "opencl",
    "ze_loader",
    "drm",
    "drm_amdgpu",
];

/// `cudart` for `libcudart.so.12`, and `cudart64_12` for `cudart64_12.dll`.
fn stem(file: &str) -> String {
    let name = file.rsplit(['/', '\\']).next().unwrap_or(file).to_ascii_lowercase();
    let name = name.strip_prefix("lib").unwrap_or(&name);
    name.split('.').next().unwrap_or_default().to_owned()
}

/// The project that holds a library, without the `-cu12` that some of its builds add.
pub(crate) fn project_of(file: &str) -> Option<&'static str> {
    let stem = stem(file);
    let of_toolkit = SUPPLIED.iter().find(|(start, _)| stem.starts_with(start));
    of_toolkit.map(|(_, project)| *project).or(TORCH.contains(&stem.as_str()).then_some("torch"))
}

fn is_of_rocm(file: &str) -> bool {
    let stem = stem(file);
    ROCM.iter().any(|start| stem.starts_with(start))
}

/// Whether it is one of CUDA's, ROCm's or oneAPI's own.
pub(crate) fn is_of_toolkit(file: &str) -> bool {
    vendor_of(file).is_some()
}

/// For a library of a toolkit.
pub(crate) fn vendor_of(file: &str) -> Option<Vendor> {
    match project_of(file) {
        Some(project) if project.starts_with("nvidia") => Some(Vendor::Nvidia),
        Some(project) => (project != "torch").then_some(Vendor::Intel),
        None => is_of_rocm(file).then_some(Vendor::Amd),
    }
}

pub(crate) fn is_of_driver(file: &str) -> bool {
    let stem = stem(file);
    DRIVERS.contains(&stem.as_str())
        || stem.starts_with("nvidia-")
        || (stem.starts_with("amdhip64") && file.to_ascii_lowercase().ends_with(".dll"))
}

/// Whether a file that needs this library is for a GPU, or extends PyTorch.
pub(crate) fn is_for_gpu(file: &str) -> bool {
    project_of(file).is_some() || is_of_rocm(file) || ["cuda", "nvcuda"].contains(&&*stem(file))
}

/// The major release of CUDA, for the libraries that are numbered after it.
pub(crate) fn cuda_major(file: &str) -> Option<u16> {
    let stem = stem(file);
    let is_numbered =
        ["cudart", "cublas", "cupti", "nvjitlink", "nvrtc"].iter().any(|it| stem.starts_with(it));
    let number =
        file.split_once(".so.").map(|it| it.1).or_else(|| stem.rsplit_once('_').map(|it| it.1))?;
    number.get(..2)?.parse().ok().filter(|major| is_numbered && (10..20).contains(major))
}
