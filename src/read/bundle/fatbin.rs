//! NVIDIA fat binaries: a container header, then an entry per image.

use std::ops::Range;

use memchr::memmem;

use super::{Contained, Part, Stored, plausible_count};
use crate::arch::{NvArch, Suffix, Target, Version};
use crate::bytes::{Fields, Parsed, Unreadable, only_padding};
use crate::inventory::{Codec, Image, Kind, Runtime};
use crate::read::codec::{Decoder, Packed};
use crate::search::places;

/// The magic number alone, and with the only version and header size there has been.
const MAGIC: &[u8] = b"\x50\xed\x55\xba";
pub(crate) const OPENING: &[u8] = b"\x50\xed\x55\xba\x01\x00\x10\x00";
const ENTRY_HEADER_BYTES: u64 = 64;
/// What follows the kind of every entry.
const ENTRY_VERSION: u16 = 0x0101;

const KIND_PTX: u16 = 1;
const KIND_CUBIN: u16 = 2;
const KIND_LTO_IR: u16 = 8;
const KIND_TILE_IR: u16 = 0x80;
const KIND_CONCATENATED: u16 = 0x100;

const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;
const FLAG_OBFUSCATED: u64 = 0x1_0000;
const FLAG_EXACT: u64 = 0x10_0000;
const FLAG_FAMILY: u64 = 0x20_0000;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry<'a> {
    /// At least `ENTRY_HEADER_BYTES` long.
    pub(crate) header: &'a [u8],
    /// With its padding.
    payload: &'a [u8],
}

pub(crate) fn opens(head: &[u8]) -> bool {
    head.starts_with(MAGIC)
}

pub(crate) fn start_in_data(data: &[u8], at: usize) -> Option<usize> {
    let bytes = &data[at..];
    (starts_entry(bytes.get(16..)?) && bytes.u64_at(8).ok()? >= ENTRY_HEADER_BYTES).then_some(at)
}

fn starts_entry(bytes: &[u8]) -> bool {
    bytes.u16_at(2) == Ok(ENTRY_VERSION)
}

/// nvprune can leave a container with nothing in it, which is still registered, and so a unit.
pub(crate) fn read<'a>(bytes: &'a [u8], _: Decoder<'_>) -> Parsed<Contained<'a>> {
    let (entries, length) = parse(bytes)?;
    Ok(Contained::one(Some(Runtime::Cuda), entries.into_iter().map(Part::Cuda).collect(), length))
}

/// The entries of the container that `bytes` starts with, and its length. They must fill it exactly.
pub(crate) fn parse(bytes: &[u8]) -> Parsed<(Vec<Entry<'_>>, usize)> {
    if bytes.slice(0, 8)? != OPENING {
        return Err(Unreadable::unknown(format_args!("fat binary version {}", bytes.u16_at(4)?)));
    }
    let mut rest = bytes.slice(16, bytes.u64_at(8)?)?;
    let length = 16 + rest.len();
    let mut entries = Vec::new();
    while !rest.is_empty() {
        let header = rest.slice(0, rest.u32_at(4)?.into())?;
        header.slice(0, ENTRY_HEADER_BYTES)?;
        let payload = rest.slice(header.len() as u64, header.u64_at(8)?)?;
        rest = &rest[header.len() + payload.len()..];
        entries.push(Entry { header, payload });
        plausible_count(entries.len() as u64)?;
    }
    Ok((entries, length))
}

/// What seem to be the entries of readable cubins, in bytes cut from anywhere in a file, and where each
/// lies. The last may run past their end, and its payload is then cut short.
pub(crate) fn cubins(bytes: &[u8]) -> impl Iterator<Item = (Range<usize>, Entry<'_>)> {
    const START: [u8; 4] = (KIND_CUBIN as u32 | (ENTRY_VERSION as u32) << 16).to_le_bytes();
    /// Only options and a file's name follow the fixed part. This sets look-alikes aside.
    const LONGEST_HEADER: u64 = 8 << 10;
    let entry_at = |at: usize| {
        let length = bytes[at..].u32_at(4).ok()?.into();
        let header = bytes[at..].slice(0, length).ok()?;
        (ENTRY_HEADER_BYTES..LONGEST_HEADER).contains(&length).then_some(())?;
        let (start, size) = (at + header.len(), u32::try_from(header.u64_at(8).ok()?).ok()?);
        let end = start.checked_add(size as usize)?;
        Some((at..end, Entry { header, payload: &bytes[start..end.min(bytes.len())] }))
    };
    // `memmem` would stop at each pair of its bytes, and those are common.
    let is_start =
        |bytes: &[u8; 4]| bytes.iter().zip(START).fold(true, |all, it| all & (*it.0 == it.1));
    let mut next = 0;
    std::iter::from_fn(move || {
        loop {
            let at = next + places(bytes.get(next..)?, is_start).next()?;
            next = at + 1;
            let Some((place, entry)) = entry_at(at) else { continue };
            next = place.end;
            if !entry.is_opaque() {
                return Some((place, entry));
            }
        }
    })
}

impl<'a> Entry<'a> {
    fn flags(self) -> u64 {
        self.header.u64_at(40).unwrap_or_default()
    }

    pub(crate) fn is_concatenated(self) -> bool {
        self.header.u16_at(0) == Ok(KIND_CONCATENATED)
    }

    /// Whether only NVIDIA's tools can read the payload.
    pub(crate) fn is_opaque(self) -> bool {
        self.header.u16_at(0) == Ok(KIND_LTO_IR) || self.flags() & FLAG_OBFUSCATED != 0
    }

    /// The path of the source file, which nvcc records under `-lineinfo` and `-G`.
    pub(crate) fn identifier(self) -> &'a [u8] {
        let field = |at| self.header.u32_at(at).map_or(0, u64::from);
        self.header.slice(field(32), field(36)).unwrap_or_default()
    }

    pub(crate) fn stored(self) -> Parsed<Stored<'a>> {
        let compressed_size = self.header.u32_at(16)?;
        let codec = match self.flags() & (FLAG_LZ4 | FLAG_ZSTD) {
            0 if compressed_size == 0 => return Ok(Stored::Plain(self.payload)),
            FLAG_LZ4 => Codec::Lz4,
            FLAG_ZSTD => Codec::Zstd,
            _ => return Err(Unreadable::unknown("compression")),
        };
        let stream = self.payload.slice(0, compressed_size.into())?;
        let after = &self.payload[stream.len()..];
        if (0..8).any(|padding| after.tail(padding).is_ok_and(starts_entry)) {
            return Err(Unreadable::because("its size takes in the entry that follows"));
        }
        Ok(Stored::Packed(Packed { codec, stream, size: self.header.u64_at(56)? }))
    }

    /// What the header says. The driver goes by it, and only it shows every `a` and `f`.
    pub(crate) fn describe(self) -> Parsed<Image> {
        let suffix = match self.flags() {
            flags if flags & FLAG_EXACT != 0 => Suffix::Exact,
            flags if flags & FLAG_FAMILY != 0 => Suffix::Family,
            _ => Suffix::Plain,
        };
        let arch = NvArch { number: self.header.u32_at(28)?, suffix };
        let mut image = match self.header.u16_at(0)? {
            KIND_PTX => Image::new(Target::Compute(arch), Kind::Ptx),
            KIND_CUBIN => Image::new(Target::Sm(arch), Kind::Cubin),
            KIND_LTO_IR => Image::new(Target::Lto(arch), Kind::LtoIr),
            KIND_TILE_IR => Image::new(Target::Compute(arch), Kind::TileIr),
            kind => return Err(Unreadable::unknown(format_args!("entry kind {kind:#x}"))),
        };
        if image.kind == Kind::Ptx {
            image.version = Some(Version::new(self.header.u16_at(26)?, self.header.u16_at(24)?));
            // The header keeps the options for ptxas.
            image.unlinked = memmem::find(self.header, b"--compile-only").is_some();
        } else if image.kind == Kind::TileIr {
            let [minor, major] = self.header.array(26)?;
            image.version = Some(Version::new(major.into(), minor.into()));
        }
        Ok(image)
    }

    /// The headers of a concatenated entry's members, with where each lies once decompressed.
    pub(crate) fn members(self) -> Parsed<Vec<(Self, u64, u64)>> {
        let table = self.header.tail(self.header.u32_at(20)?.into())?;
        let mut rest = table.slice(0, table.u32_at(4)?.into())?.tail(8)?;
        let mut members = Vec::new();
        for _ in 0..plausible_count(table.u32_at(0)?.into())? {
            let string_end = |field: u64| -> Parsed<u64> {
                let (offset, length) = (rest.u32_at(field)?, rest.u32_at(field + 4)?);
                Ok(if offset == 0 { 0 } else { u64::from(offset) + u64::from(length) + 1 })
            };
            let options = u64::from(rest.u32_at(20)?);
            let options_end = if options == 0 { 0 } else { string_end(options)?.max(options + 8) };
            let length =
                ENTRY_HEADER_BYTES.max(string_end(32)?).max(options_end).next_multiple_of(8);
            let header = rest.slice(0, length)?;
            members.push((
                Self { header, payload: &[] },
                header.u32_at(4)?.into(),
                header.u64_at(8)?,
            ));
            rest = &rest[header.len()..];
        }
        only_padding(rest)?;
        let room = match self.stored()? {
            Stored::Plain(bytes) => bytes.len() as u64,
            Stored::Packed(packed) => packed.size,
        };
        let mut extents: Vec<_> = members.iter().map(|&(_, offset, size)| (offset, size)).collect();
        extents.sort_unstable();
        let end = extents.into_iter().try_fold(0, |reached, (offset, size): (u64, u64)| {
            offset.checked_add(size).filter(|&end| offset >= reached && end <= room)
        });
        end.map(|_| members).ok_or(Unreadable::because("its members overlap or lie outside it"))
    }
}
