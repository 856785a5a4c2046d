//! Which CUDA runtime a program or library is linked with.

use std::collections::BTreeSet;

use super::links::Links;
use super::{Host, records, static_runtime};
use crate::inventory::CudaRuntime;

/// The runtime's function names itself once, and calls about a dozen others.
const MOST_FUNCTIONS: usize = 32;
/// The function that stores the constant is a few instructions long.
const OPENING_BYTES: u64 = 32;

/// The name of the function that tells a static runtime's release.
pub(crate) const MARK: &[u8] = b"cudaRuntimeGetVersion\0";

/// `marks` are the file's data from each `MARK` on. `callees` are those of the calls that register
/// kernels, sorted.
pub(crate) fn read(
    host: &Host<'_>,
    links: &Links,
    marks: &[&[u8]],
    callees: &[u64],
) -> Option<CudaRuntime> {
    let is_registrar = |name: &&[u8]| *name == b"__cudaRegisterFatBinary";
    let shared = links.needed.iter().filter_map(|name| shared_release(name)).max();
    let is_static = host.has_section(records::CUDA_SECTION)
        && !host.is_object()
        && !host.imports()?.iter().any(is_registrar);
    let own = is_static.then(|| static_release(host, marks, callees)).flatten();
    (is_static || shared.is_some()).then_some(CudaRuntime { is_static, major: own.max(shared) })
}

/// From `libcudart.so.12`, auditwheel's `libcudart-9335f6a2.so.12.8.90`, or `cudart64_110.dll`.
fn shared_release(library: &str) -> Option<u16> {
    let name = library.rsplit('/').next()?.to_ascii_lowercase();
    let version = match name.strip_prefix("cudart64_") {
        Some(version) => version,
        None => {
            name.strip_prefix("libcudart")
                .filter(|it| it.starts_with(['.', '-']))?
                .split_once(".so.")?
                .1
        }
    };
    // Until CUDA 11, a DLL's number ended in the minor release.
    match version.split(['.', '-']).next()?.parse().ok()? {
        number @ ..50 => Some(number),
        number => Some(number / 10),
    }
}

/// `cudaRuntimeGetVersion` stores a constant such as 12090, itself or in a function that it calls.
fn static_release(host: &Host<'_>, marks: &[&[u8]], near: &[u64]) -> Option<u16> {
    let mut constants = Vec::new();
    let functions = static_runtime::functions_naming(host, marks, near)?;
    for start in functions.into_iter().take(MOST_FUNCTIONS) {
        let code = static_runtime::code(host, start).unwrap_or_default();
        let (own, callees) = host.constants_and_callees(code);
        constants.extend(own);
        for callee in callees.into_iter().take(MOST_FUNCTIONS) {
            constants
                .extend(host.constants_and_callees(callee..callee.saturating_add(OPENING_BYTES)).0);
        }
    }
    let releases = constants
        .into_iter()
        .filter(|it| (9000..30_000).contains(it) && it % 10 == 0 && it % 1000 < 200);
    let majors: BTreeSet<_> = releases.map(|it| (it / 1000) as u16).collect();
    majors.first().copied().filter(|_| majors.len() == 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shared_runtime_is_known_by_every_spelling_of_its_name() {
        for (name, release) in [
            ("libcudart.so.13", Some(13)),
            ("libcudart.so.11.0", Some(11)),
            ("libcudart-9335f6a2.so.12.8.90", Some(12)),
            ("CUDART64_12.dll", Some(12)),
            ("cudart64_110.dll", Some(11)),
            ("cudart64_92.dll", Some(9)),
            ("libcudart.so", None),
            ("libcudart_shim.so.13", None),
        ] {
            assert_eq!(shared_release(name), release, "{name}");
        }
    }
}
