//! The table in which GCC lists the host's copy of each region that it offloads.

use super::{Host, Section};

const TABLE: &[u8] = b".gnu.offload_funcs";

pub(crate) fn has_table(host: &Host<'_>) -> bool {
    host.has_section(TABLE)
}

/// Each region's symbol, or else its address. An object's are still to be compiled for the device.
pub(crate) fn functions(host: &Host<'_>) -> Vec<String> {
    let entries = host.sections_named(TABLE).filter(|_| !host.is_object()).flat_map(Section::words);
    let mut addresses: Vec<_> = entries.filter_map(|(at, _)| host.pointer(at).ok()).collect();
    addresses.sort_unstable();
    addresses.dedup();
    addresses.retain(|&address| address != 0);
    host.function_labels(&addresses)
}
