//! Launches of kernel templates that no device pass instantiated.
//!
//! nvcc gives every kernel template the host body `cudaLaunchKernel(0, 0, 0, 0, 0, 0)`, and replaces
//! it for each instance that the device pass made. An instance that only the host pass sees keeps
//! that body: it compiles and links, is never registered, and fails on every GPU.

use std::sync::LazyLock;

use super::calls::NullCalls;
use super::code::{Call, Place, aarch64, x86_64};
use super::{Host, Section, dynamic, records, static_runtime};
use crate::inventory::Processor;
use crate::search::Literals;

const LAUNCH: [&[u8]; 2] = [b"cudaLaunchKernel", b"cudaLaunchKernel_ptsz"];
/// Six zeros are set up within this many bytes.
const REACH: usize = 96;

/// Ways to pass null for the kernel's parameters: in `r9`, or in `x5`.
pub(super) const X86_64_NO_PARAMETERS: &[&[u8]] = &[b"\x45\x31\xc9", b"\x41\xb9\0\0\0\0"];
pub(super) const AARCH64_NO_PARAMETERS: &[&[u8]] = &[b"\x05\x00\x80\xd2", b"\xe5\x03\x1f\xaa"];
static RDI_CLEARED: LazyLock<Literals> =
    LazyLock::new(|| Literals::new(&[b"\x31\xff", b"\xbf\0\0\0\0"]));

fn is_runtime_imported(host: &Host<'_>) -> bool {
    !host.slots_importing(&[b"__cudaRegisterFatBinary"]).is_empty()
}

/// Whether it is a linked ELF file that can launch a CUDA kernel.
pub(super) fn are_possible(host: &Host<'_>) -> bool {
    host.frame_index.is_some()
        && host.has_section(records::CUDA_SECTION)
        && !(is_runtime_imported(host) && host.slots_importing(&LAUNCH).is_empty())
}

/// The functions that make such a launch: their symbols, or else addresses.
pub(super) fn functions(host: &Host<'_>, NullCalls(calls): &NullCalls) -> Vec<String> {
    if calls.is_empty() {
        return Vec::new();
    }
    let is_dynamic = is_runtime_imported(host);
    let mut is_launch = foldhash::HashMap::default();
    let launches = calls.iter().filter(|&&(_, callee)| match callee {
        Place::Import(symbol) => LAUNCH.iter().any(|name| host.dynamic.is_named(&symbol, name)),
        Place::Unknown => false,
        Place::Here(address) => {
            !is_dynamic
                && *is_launch
                    .entry(address)
                    .or_insert_with(|| static_runtime::is_function(host, address, &LAUNCH))
        }
    });
    let mut functions: Vec<u64> = launches.map(|&(function, _)| function).collect();
    functions.sort_unstable();
    functions.dedup();
    retain_used(host, &mut functions);
    host.function_labels(&functions)
}

/// Most x86-64 code that clears `r9` leaves `rdi` alone, which is quicker to see than to decode.
pub(super) fn may_be_near(host: &Host<'_>, section: &Section<'_>, at: usize) -> bool {
    let near = at.saturating_sub(REACH)..section.bytes.len().min(at + REACH);
    host.processor() != Some(Processor::X86_64) || RDI_CLEARED.find(&section.bytes[near]).is_some()
}

/// The calls whose first argument is null, among those after the `marks` of a null sixth.
pub(super) fn calls(host: &Host<'_>, section: &Section<'_>, marks: &[usize]) -> Vec<(u64, Place)> {
    let is_kernel_null = match host.processor() {
        Some(Processor::X86_64) => x86_64::clears_rdi,
        _ => aarch64::clears_x0,
    };
    let null_launch = |Call { reference, setup, .. }| {
        let function = host.function_around(reference.at)?.start;
        let start = setup.start.max(function.saturating_sub(section.address) as usize);
        is_kernel_null(section, start..setup.end).then_some((function, host.follow(reference)?))
    };
    host.calls_after(section, marks).into_iter().filter_map(null_launch).collect()
}

/// Where two objects share an instance and the linker keeps the sound one, the other's body can stay
/// in the file with nothing that leads to it.
fn retain_used(host: &Host<'_>, functions: &mut Vec<u64>) {
    if functions.is_empty() {
        return;
    }
    let in_code = host.references_to(functions).into_iter().map(|(function, _)| function);
    let exported = host.dynamic.symbols.iter().filter_map(dynamic::address_of);
    let stored = host.dynamic.relocations().filter_map(|relocation| relocation.value());
    let is_one = |address: &u64| functions.binary_search(address).is_ok();
    let used: foldhash::HashSet<u64> =
        in_code.chain(exported).chain(stored).filter(is_one).collect();
    functions.retain(|function| used.contains(function));
}
