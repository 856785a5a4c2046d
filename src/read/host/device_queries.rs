//! Whether a file's own code can learn which GPU it runs on, and so choose among its kernels.

use std::sync::LazyLock;

use super::{Host, records, static_runtime};
use crate::inventory::Format;
use crate::search::Literals;

/// Parts of the names of functions that describe a GPU. As parts they also match versioned names,
/// and the wrappers that frameworks export, such as `at::cuda::getCurrentDeviceProperties`.
const QUERIES: &[&str] = &[
    "DeviceProp",
    "DeviceGetAttribute",
    "DeviceGetName",
    "DeviceGetArchitecture",
    "DeviceGetProperties",
    "ComputeCapability",
    "compute_capability",
    "ChooseDevice",
    // A kernel's attributes tell which image was loaded, or that none could be.
    "FuncGetAttribute",
    "KernelGetAttribute",
    "hsa_agent_get_info",
    "clGetDeviceInfo",
    "DeviceGetInfo",
    // SYCL's, as GCC and then as MSVC mangle them.
    "6device8get_info",
    "6device13get_info_impl",
    "6device3has",
    "ext_oneapi_architecture_is",
    "is_compatible",
    "has_kernel_bundle",
    "?has@device@",
    "@@device@_V1@sycl@@",
];

/// The static CUDA runtime's own. It defines them whether or not anyone calls them.
const RUNTIME_QUERIES: [&str; 5] = [
    "cudaGetDeviceProperties",
    "cudaGetDeviceProperties_v2",
    "cudaDeviceGetAttribute",
    "cudaChooseDevice",
    "cudaFuncGetAttributes",
];

/// With these, a file can call a function that it does not import.
const LOOKUPS: [&[u8]; 4] = [b"dlsym", b"dlvsym", b"GetProcAddress", b"GetDriverEntryPoint"];

static QUERY: LazyLock<Literals> =
    LazyLock::new(|| Literals::new(&Vec::from_iter(QUERIES.iter().map(|it| it.as_bytes()))));

/// `None` if we cannot tell. Only a program's code and data are searched, never a library's.
pub(super) fn asks_device(host: &Host<'_>) -> Option<bool> {
    let imports = host.imports()?;
    if imports.iter().any(|name| QUERY.find(name).is_some()) {
        return Some(true);
    }
    let imports_part =
        |part: &[u8]| imports.iter().any(|name| memchr::memmem::find(name, part).is_some());
    let is_program = host.format() == Format::Program;
    if host.has_section(records::CUDA_SECTION)
        && !host.is_object()
        && !imports_part(b"__cudaRegister")
    {
        return is_program.then(|| calls_static_query(host))?;
    }
    let may_look_up = LOOKUPS.iter().any(|part| imports_part(part));
    // Without imports it is linked statically, to a runtime that we cannot see into.
    let is_unclear = imports.is_empty() || (may_look_up && (!is_program || names_a_query(host)));
    (!is_unclear).then_some(false)
}

fn calls_static_query(host: &Host<'_>) -> Option<bool> {
    let queries = static_runtime::functions(host, &RUNTIME_QUERIES)?;
    let references = host.references_to(&queries);
    let is_own = |query, at| host.function_at(query).is_some_and(|code| code.contains(&at));
    Some(references.into_iter().any(|(query, from)| !is_own(query, from.at)))
}

fn names_a_query(host: &Host<'_>) -> bool {
    host.own_data().any(|data| QUERY.find(data).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_call_counts_as_asking() {
        for (file, expected) in [
            ("launches/files/static-asks", Some(true)),
            ("launches/files/static-never-asks", Some(false)),
            ("launches/programs/cub-alike", Some(true)),
            ("launches/programs/lto-link", Some(false)),
            ("cuda/windows/app.exe", Some(false)),
        ] {
            let bytes = std::fs::read(format!("{}/testdata/{file}", env!("CARGO_MANIFEST_DIR")));
            assert_eq!(asks_device(&Host::parse(&bytes.unwrap()).unwrap()), expected, "{file}");
        }
    }

    #[test]
    fn a_name_in_device_code_is_no_query() {
        let program = include_bytes!("../../../testdata/launches/programs/lto-link");
        for (section, expected) in [(&b".rodata"[..], true), (b".nv_fatbin", false)] {
            let start = Host::parse(program).unwrap().sections_named(section).next().unwrap().bytes;
            let (mut bytes, at) = (program.to_vec(), program.element_offset(&start[0]).unwrap());
            bytes[at..][..10].copy_from_slice(b"DeviceProp");
            assert_eq!(names_a_query(&Host::parse(&bytes).unwrap()), expected);
        }
    }
}
