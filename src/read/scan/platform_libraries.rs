//! The libraries that the machine of a program's user supplies, and that hold none of its kernels.

use super::paths;

/// Names up to their first dot, in lower case. A final `*` stands for any ending.
const NAMES: [&str; 6] = [
    // The GPU vendors' drivers and runtimes.
    "libcuda libcudart libcudart-* libnvidia-* libnvrtc* libnvjitlink* libnvcuvid libnvoptix \
     libnvtoolsext* libcupti* libamdhip64* libhsa-runtime64* libhsakmt libhiprtc* libamd_comgr* \
     libroctx64 libsycl libsycl-* libur_* libze_* libopencl libopencl-* libomptarget libllvmoffload \
     libacpp-* libvulkan",
    "nvcuda cudart64_* nvml nvapi64 nvrtc* nvjitlink_* nvcuvid nvencodeapi64 nvtoolsext* cupti64_* \
     amdhip64* hiprtc* amd_comgr* sycl6* sycl7* sycl8* sycl9* ur_* ze_* opencl omptarget acpp-* vulkan-1",
    // The C library, and what else a manylinux wheel may take from the system.
    "ld-linux* ld-musl* ld64 libc libm libmvec libdl librt libpthread libutil libnsl libanl libresolv \
     libcrypt libz libexpat libx11 libxext libxrender libice libsm libgl libglib-2 libgobject-2 libgthread-2",
    // The runtimes of host compilers and of Python.
    "libstdc++ libc++ libc++abi libunwind libgcc_s* libatomic libgomp libomp libiomp5* libgfortran \
     libquadmath libimf libsvml libirng libintlc libirc libmmd svml_dispmd libpython* python3*",
    "msvcp* msvcr* vcruntime* vcomp* concrt* ucrtbase* libstdc++-6 libwinpthread-1",
    // Windows.
    "api-ms-* ext-ms-* advapi32 bcrypt bcryptprimitives cfgmgr32 comctl32 comdlg32 crypt32 d3d9 d3d11 d3d12 \
     dbghelp dwmapi dxgi gdi32 imm32 iphlpapi kernel32 mswsock netapi32 ntdll ole32 oleaut32 opengl32 \
     powrprof psapi rpcrt4 secur32 setupapi shell32 shlwapi user32 userenv version winhttp wininet \
     winmm wintrust ws2_32 wsock32",
];

pub(super) fn includes(library: &str) -> bool {
    let name = paths::file_name(library).to_ascii_lowercase();
    let stem = name.split('.').next().unwrap_or_default();
    let mut known = NAMES.iter().flat_map(|names| names.split_whitespace());
    known.any(|it| it.strip_suffix('*').map_or(it == stem, |start| stem.starts_with(start)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_vendors_library_of_kernels_is_not_among_them() {
        for name in ["libcuda.so.1", "cudart64_12.dll", "KERNEL32.dll", "ld-linux-aarch64.so.1"] {
            assert!(includes(name), "{name}");
        }
        for name in ["libcublas.so.12", "libcudart_ops.so", "libcuda_ops.so", "kernels.dll"] {
            assert!(!includes(name), "{name}");
        }
    }
}
