//! Where an ELF file's functions start and end, by its unwinding tables, which stripping keeps.

use std::ops::Range;

use crate::bytes::Fields;
use crate::read::host::Host;

/// Version 1, with pairs of 32-bit offsets from the index: what every linker writes.
const HEADER: [u8; 4] = [1, 0x1b, 0x03, 0x3b];
/// In a frame description, after its length, its parent and the function's start.
const FUNCTION_LENGTH_FIELD: u64 = 12;

impl Host<'_> {
    pub(in crate::read::host) fn function_around(&self, address: u64) -> Option<Range<u64>> {
        let index = self.frame_index?;
        let (entries, _) = index.bytes.strip_prefix(&HEADER)?.get(8..)?.as_chunks::<8>();
        let field = |entry: &[u8; 8], at| {
            let offset = entry.u32_at(at).unwrap_or_default() as i32;
            index.address.wrapping_add_signed(offset.into())
        };
        let entry = entries[..entries.partition_point(|it| field(it, 0) <= address)].last()?;
        let length = self.at(field(entry, 4)).ok()?.u32_at(FUNCTION_LENGTH_FIELD).ok()?;
        let function = field(entry, 0)..field(entry, 0).checked_add(length.into())?;
        function.contains(&address).then_some(function)
    }

    /// The function that starts at an address.
    pub(in crate::read::host) fn function_at(&self, address: u64) -> Option<Range<u64>> {
        self.is_code(address)
            .then(|| self.function_around(address))?
            .filter(|it| it.start == address)
    }
}
