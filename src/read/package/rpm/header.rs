//! An RPM header: an index of tagged values, and the store that they point into.

use crate::read::package::fault::{Fault, Result};

const MAGIC: &[u8] = b"\x8e\xad\xe8\x01";
const PREAMBLE: usize = 16;
const ENTRY: usize = 16;

pub(super) struct Header<'a> {
    pub(super) bytes: &'a [u8],
    index: &'a [u8],
    store: &'a [u8],
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

impl<'a> Header<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Result<Self> {
        let cut = || Fault::truncated("the RPM package ends inside a header");
        let preamble = bytes.get(..PREAMBLE).ok_or_else(cut)?;
        if !preamble.starts_with(MAGIC) {
            return Err(Fault::damaged("an RPM header is not where it should be"));
        }
        let index = big_endian(&preamble[8..12]) * ENTRY as u64;
        let length = PREAMBLE as u64 + index + big_endian(&preamble[12..]);
        let bytes = usize::try_from(length).ok().and_then(|length| bytes.get(..length));
        let bytes = bytes.ok_or_else(cut)?;
        let (index, store) = bytes[PREAMBLE..].split_at(index as usize);
        if index.chunks_exact(ENTRY).any(|entry| big_endian(&entry[8..12]) > store.len() as u64) {
            return Err(Fault::damaged("an RPM header points outside itself"));
        }
        Ok(Self { bytes, index, store })
    }

    /// A tag's type, the store from its first value on, and its number of values.
    fn find(&self, tag: u32) -> Option<(u64, &'a [u8], usize)> {
        let entry = self.index.chunks_exact(ENTRY).find(|entry| entry[..4] == tag.to_be_bytes())?;
        let values = &self.store[big_endian(&entry[8..12]) as usize..];
        Some((big_endian(&entry[4..8]), values, big_endian(&entry[12..]) as usize))
    }

    pub(super) fn numbers(&self, tag: u32) -> impl Iterator<Item = u64> + use<'a> {
        let (width, values, count) = match self.find(tag) {
            Some((kind @ 2..=5, values, count)) => (1 << (kind - 2), values, count),
            _ => (1, &[][..], 0),
        };
        values.chunks_exact(width).take(count).map(big_endian)
    }

    pub(super) fn strings(&self, tag: u32) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        let (_, values, count) = self.find(tag).unwrap_or_default();
        values.split(|&byte| byte == 0).take(count)
    }

    pub(super) fn binary(&self, tag: u32) -> Option<&'a [u8]> {
        self.find(tag).map(|(_, values, count)| &values[..count.min(values.len())])
    }
}
