//! Where an ELF file's functions start and end, by its unwinding tables, which stripping keeps.

use std::ops::Range;
use std::sync::OnceLock;

use crate::bytes::Fields;
use crate::read::host::{Host, Section};

/// Version 1, with pairs of 32-bit offsets from the index: what every linker writes.
const HEADER: [u8; 4] = [1, 0x1b, 0x03, 0x3b];
/// In a frame description, after its length, its parent and the function's start.
const FUNCTION_LENGTH_FIELD: u64 = 12;
const ENTRIES_PER_BUCKET: usize = 4;

/// The offsets from the index of a function and of its frame description.
type Entry = [[u8; 4]; 2];

/// `.eh_frame_hdr`, which lists the functions in order.
pub(in crate::read::host) struct FrameIndex<'a> {
    address: u64,
    entries: &'a [Entry],
    /// The code is cut into buckets of `1 << shift` bytes, since a binary search of all the entries
    /// would miss the cache several times for each kernel.
    shift: u32,
    /// For each bucket, and for their end, how many functions start before it.
    before: OnceLock<Vec<u32>>,
}

fn start([start, _]: &Entry) -> i64 {
    i32::from_le_bytes(*start).into()
}

fn bucket_count(entries: &[Entry]) -> usize {
    entries.len() / ENTRIES_PER_BUCKET + 1
}

impl<'a> FrameIndex<'a> {
    pub(in crate::read::host) fn new(section: &Section<'a>) -> Self {
        let table = section.bytes.strip_prefix(&HEADER).and_then(|rest| rest.get(8..));
        let entries = table.unwrap_or_default().as_chunks().0.as_chunks().0;
        let span = entries.last().map_or(0, |last| start(last).abs_diff(start(&entries[0])));
        let shift = (span / bucket_count(entries) as u64 + 1).next_power_of_two().ilog2();
        Self { address: section.address, entries, shift, before: OnceLock::new() }
    }

    /// The first and the last take whatever lies beyond them. There must be an entry.
    fn bucket(&self, offset: i64) -> usize {
        let bucket = offset.saturating_sub(start(&self.entries[0])) >> self.shift;
        bucket.clamp(0, bucket_count(self.entries) as i64 - 1) as usize
    }

    fn count_before(&self) -> Vec<u32> {
        let mut before = vec![0; bucket_count(self.entries) + 1];
        for (entry, count) in self.entries.iter().zip(1..=u32::MAX) {
            before[self.bucket(start(entry)) + 1] = count;
        }
        for bucket in 1..before.len() {
            before[bucket] = before[bucket].max(before[bucket - 1]);
        }
        before
    }

    /// The addresses of the last function that starts at or before one, and of its description.
    fn last_up_to(&self, address: u64) -> Option<[u64; 2]> {
        self.entries.first()?;
        let offset = address.wrapping_sub(self.address) as i64;
        let (before, bucket) =
            (self.before.get_or_init(|| self.count_before()), self.bucket(offset));
        let (first, end) = (before[bucket] as usize, before[bucket + 1] as usize);
        let count = first + self.entries[first..end].partition_point(|it| start(it) <= offset);
        let entry = self.entries[..count].last()?;
        Some(entry.map(|field| self.address.wrapping_add_signed(i32::from_le_bytes(field).into())))
    }
}

impl Host<'_> {
    pub(in crate::read::host) fn function_around(&self, address: u64) -> Option<Range<u64>> {
        let [start, description] = self.frame_index.as_ref()?.last_up_to(address)?;
        let length = self.at(description).ok()?.u32_at(FUNCTION_LENGTH_FIELD).ok()?;
        let function = start..start.checked_add(length.into())?;
        function.contains(&address).then_some(function)
    }

    /// The function that starts at an address.
    pub(in crate::read::host) fn function_at(&self, address: u64) -> Option<Range<u64>> {
        self.is_code(address)
            .then(|| self.function_around(address))?
            .filter(|it| it.start == address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::read::host::Holds;

    const INDEX: u64 = 1 << 40;

    fn last_up_to(starts: &[i32], offset: i64) -> Option<i64> {
        let entries = starts.iter().flat_map(|start| [start.to_le_bytes(), [0; 4]]);
        let bytes =
            [HEADER, [0; 4], [0; 4]].into_iter().chain(entries).collect::<Vec<_>>().concat();
        let section = Section { name: b"", address: INDEX, bytes: &bytes, holds: Holds::Tables };
        let [start, _] = FrameIndex::new(&section).last_up_to(INDEX.wrapping_add_signed(offset))?;
        Some(start.wrapping_sub(INDEX) as i64)
    }

    #[test]
    fn the_buckets_lead_to_the_entry_that_a_plain_search_finds() {
        let uneven = Vec::from_iter((-40..40).map(|it| it * it * it + it));
        let extremes = [i32::MIN, -1, 0, 1, 2, 3, 4, i32::MAX];
        for starts in [&[][..], &[7], &[7; 9], &uneven, &extremes] {
            let near = starts.iter().flat_map(|&it| [-1, 0, 1].map(|step| i64::from(it) + step));
            for offset in near.chain([-(1 << 35), 1 << 35]) {
                let expected = starts.iter().map(|&it| i64::from(it)).rfind(|&it| it <= offset);
                assert_eq!(last_up_to(starts, offset), expected, "{offset} in {starts:?}");
            }
        }
    }

    #[test]
    fn an_index_out_of_order_gives_one_of_its_own_entries_or_none() {
        let starts = [900, 5, -3000, 70, 70_000, 8, 1, 2, 3, -9];
        for offset in starts {
            let found = last_up_to(&starts, offset.into());
            assert!(found.is_none_or(|it| starts.contains(&(it as i32))), "{offset}");
        }
    }
}
