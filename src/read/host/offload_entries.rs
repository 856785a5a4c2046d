//! The tables in which LLVM's offloading lists what the host expects to find in the images.

use super::Host;
use crate::bytes::{Fields, Parsed};
use crate::inventory::Runtime;

pub(super) const TABLE: &[u8] = b"llvm_offload_entries";
pub(super) const ENTRY_BYTES: usize = 56;
const NAME_FIELD: u64 = 24;

/// The tables before LLVM 20, which had one per runtime.
const OLD_TABLES: [(&[u8], Runtime); 3] = [
    (b"omp_offloading_entries", Runtime::OpenMp),
    (b"cuda_offloading_entries", Runtime::Cuda),
    (b"hip_offloading_entries", Runtime::Hip),
];

/// The runtime behind the producer number of an offload entry or an OffloadBinary.
pub(crate) fn runtime_of(producer: u16) -> Option<Runtime> {
    match producer {
        1 => Some(Runtime::OpenMp),
        2 => Some(Runtime::Cuda),
        3 | 4 => Some(Runtime::Hip),
        8 => Some(Runtime::Sycl),
        _ => None,
    }
}

/// Whether the data at an address reads as an OpenMP entry: a zero word, version 1, and a name.
pub(super) fn is_entry(host: &Host<'_>, address: u64) -> bool {
    const OPENING: [u8; 12] = [0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0];
    let name = || host.pointer(address.wrapping_add(NAME_FIELD));
    host.at(address).is_ok_and(|bytes| bytes.starts_with(&OPENING))
        && name().is_ok_and(|name| name != 0 && host.is_data(name))
}

/// Entries with a size are variables, and those without a name carry only flags.
pub(crate) fn kernels<'a>(host: &Host<'a>) -> Parsed<Vec<(Runtime, &'a [u8])>> {
    let mut allowance = crate::read::image::NameAllowance::for_bytes(host.bytes);
    let mut found = Vec::new();
    for section in &host.sections {
        let old = OLD_TABLES.iter().find(|(name, _)| host.is_named(section, name));
        let (length, name_field) = match old {
            Some(_) => (32, 8),
            None if host.is_named(section, TABLE) => (ENTRY_BYTES, NAME_FIELD),
            None => continue,
        };
        for (index, entry) in section.bytes.chunks_exact(length).enumerate() {
            let runtime = old.map(|(_, runtime)| *runtime).or(runtime_of(entry.u16_at(10)?));
            let name_at = section.address.wrapping_add((index * length) as u64 + name_field);
            if let Some(runtime) = runtime
                && entry.u64_at(name_field + 8)? == 0
                && host.pointer(name_at)? != 0
            {
                let name = allowance.spend(host.string(name_at)?)?;
                found.extend((!name.is_empty() && name != b".requires").then_some((runtime, name)));
            }
        }
    }
    Ok(found)
}
