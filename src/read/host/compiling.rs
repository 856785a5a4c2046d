//! Whether a file compiles kernels while it runs, as rocFFT and MIOpen do.

use memchr::memmem;

use super::Host;
use super::links::Links;
use crate::inventory::Compiles;

/// Parts of the names of the libraries that compile or load such kernels.
const LIBRARIES: [&str; 5] = ["amdhip", "hiprtc", "nvrtc", "libcuda.", "nvcuda"];
const MODULE_LOADERS: [&[u8]; 2] = [b"hipModuleLoad", b"cuModuleLoad"];

pub(crate) fn evidence(host: &Host<'_>, links: &Links) -> Option<Compiles> {
    let is_gpu_library = |name: &String| LIBRARIES.iter().any(|part| name.contains(part));
    let imports = links.needed.iter().any(is_gpu_library).then(|| host.imports())??;
    let calls = |function: &[u8]| imports.iter().any(|name| name.starts_with(function));
    let holds_source = || host.own_data().any(|data| memmem::find(data, b"__global__ ").is_some());
    if calls(b"hiprtcCompileProgram") {
        Some(Compiles::WithHiprtc)
    } else if calls(b"nvrtcCompileProgram") {
        Some(Compiles::WithNvrtc)
    } else {
        (MODULE_LOADERS.into_iter().any(calls) && holds_source()).then_some(Compiles::OwnSource)
    }
}
