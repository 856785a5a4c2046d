//! LLVM's OffloadBinary, which the new offload driver puts in `.llvm.offloading`.

use super::{Contained, Part, nothing_lost, plausible_count};
use crate::arch::{Label, Target};
use crate::bytes::{Fields, Parsed, Unreadable, to_text};
use crate::inventory::Runtime;
use crate::read::codec::Decoder;
use crate::read::host::offload_entries::runtime_of;

pub(crate) const MAGIC: &[u8] = b"\x10\xff\x10\xad";
const ENTRY_BYTES: u64 = 40;
/// From version 2, the flag of an entry that has only strings.
const HAS_NO_IMAGE: u32 = 1;
const LONGEST_VALUE: usize = 256;

#[derive(Debug)]
pub(crate) struct Entry<'a> {
    pub(crate) runtime: Option<Runtime>,
    pub(crate) label: Option<Target>,
    /// The stated image kind can be 0, so only the bytes tell what this is.
    pub(crate) image: &'a [u8],
}

pub(crate) fn opens(head: &[u8]) -> bool {
    head.starts_with(MAGIC)
}

/// A known version, with its entries right after the header.
pub(crate) fn start_in_data(data: &[u8], at: usize) -> Option<usize> {
    let bytes = &data[at..];
    (matches!(bytes.u32_at(4), Ok(1 | 2)) && bytes.u64_at(16) == Ok(32)).then_some(at)
}

pub(crate) fn read<'a>(bytes: &'a [u8], _: Decoder<'_>) -> Parsed<Contained<'a>> {
    let (entries, length) = parse(bytes)?;
    let part = |entry: Entry<'a>| (entry.runtime, Part::plain(entry.image, entry.label));
    Ok(Contained::by_runtime(entries.into_iter().map(part), length))
}

/// The entries of the binary that `bytes` starts with, and its length.
pub(crate) fn parse(bytes: &[u8]) -> Parsed<(Vec<Entry<'_>>, usize)> {
    let version = bytes.u32_at(4)?;
    let (count, string_bytes) = match version {
        1 => (1, 16),
        2 => (plausible_count(bytes.u64_at(24)?)?, 24),
        version => {
            return Err(Unreadable::unknown(format_args!("OffloadBinary version {version}")));
        }
    };
    let binary = bytes.slice(0, bytes.u64_at(8)?)?;
    let (mut entries, mut end) = (Vec::new(), 0);
    for entry in
        binary.slice(binary.u64_at(16)?, count * ENTRY_BYTES)?.chunks_exact(ENTRY_BYTES as usize)
    {
        if version >= 2 && entry.u32_at(4)? & HAS_NO_IMAGE != 0 {
            continue;
        }
        let strings =
            binary.slice(entry.u64_at(8)?, plausible_count(entry.u64_at(16)?)? * string_bytes)?;
        let value = |key: &[u8]| {
            let string = |pair: &[u8], field| {
                binary.short_string(pair.u64_at(field).ok()?, LONGEST_VALUE).ok()
            };
            let mut pairs = strings.chunks_exact(string_bytes as usize).take(64);
            pairs
                .find(|pair| string(pair, 0) == Some(key))
                .and_then(|pair| string(pair, 8))
                .map(to_text)
        };
        let label = value(b"triple").map(|triple| {
            let cpu = || Target::Other(Label::new(triple.split('-').next().unwrap_or_default()));
            Target::from_triple(&triple, &value(b"arch").unwrap_or_default()).unwrap_or_else(cpu)
        });
        let image = binary.slice(entry.u64_at(24)?, entry.u64_at(32)?)?;
        end = end.max(entry.u64_at(24)? + image.len() as u64);
        entries.push(Entry { runtime: runtime_of(entry.u16_at(2)?), label, image });
    }
    // The images come last.
    nothing_lost(binary.tail(end)?)?;
    Ok((entries, binary.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_2_holds_several_entries() {
        let words =
            |words: &[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
        let text = b"triple\0amdgcn-amd-amdhsa\0arch\0gfx90a\0gfx942\0AB";
        let (strings, at) = (32 + 2 * 40, 32 + 2 * 40 + 4 * 24);
        let hip = 4 << 16;
        let bytes = [
            [MAGIC, &2_u32.to_le_bytes()].concat(),
            words(&[at + text.len() as u64, 32, 2]),
            words(&[hip, strings, 2, at + 44, 1, hip, strings + 48, 2, at + 45, 1]),
            words(&[at, at + 7, 17, at + 25, at + 30, 6, at, at + 7, 17, at + 25, at + 37, 6]),
            text.to_vec(),
        ]
        .concat();
        let (entries, length) = parse(&bytes).unwrap();
        let found: Vec<_> =
            entries.iter().map(|entry| (entry.label.unwrap().to_string(), entry.image)).collect();
        assert_eq!(found, [("gfx90a".to_owned(), &b"A"[..]), ("gfx942".to_owned(), &b"B"[..])]);
        assert_eq!((entries[1].runtime, length), (Some(Runtime::Hip), bytes.len()));

        let mut with_strings_only = bytes.clone();
        with_strings_only[32 + 4] = HAS_NO_IMAGE as u8;
        let (entries, _) = parse(&with_strings_only).unwrap();
        assert_eq!(entries.iter().map(|entry| entry.image).collect::<Vec<_>>(), [b"B"]);
    }
}
