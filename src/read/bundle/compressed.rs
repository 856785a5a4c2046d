//! Compressed offload bundles (CCOB): one stream that holds a whole binary bundle.

use md5::{Digest, Md5};

use super::{Contained, Part};
use crate::bytes::{Fields, Parsed, Unreadable};
use crate::inventory::Codec;
use crate::read::codec::{Decoder, Packed};

pub(crate) const MAGIC: &[u8] = b"CCOB";

#[derive(Clone, Copy, Debug)]
pub(crate) struct Bundle<'a> {
    pub(crate) version: u16,
    pub(crate) packed: Packed<'a>,
    hash: [u8; 8],
}

/// Whether this is a header rather than a word: a small version and method follow the magic.
pub(crate) fn opens(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC)
        && [5, 7].iter().all(|&high| bytes.get(high).is_none_or(|&byte| byte == 0))
}

pub(crate) fn start_in_data(data: &[u8], at: usize) -> Option<usize> {
    (opens(&data[at..]) && matches!(data[at..].u16_at(4), Ok(1..=3))).then_some(at)
}

pub(crate) fn read<'a>(bytes: &'a [u8], decoder: Decoder<'_>) -> Parsed<Contained<'a>> {
    let (bundle, length) = parse(bytes, decoder)?;
    Ok(Contained::one(None, vec![Part::Compressed(bundle)], length))
}

/// The bundle that `bytes` starts with, and its length.
pub(crate) fn parse<'a>(bytes: &'a [u8], decoder: Decoder<'_>) -> Parsed<(Bundle<'a>, usize)> {
    let version = bytes.u16_at(4)?;
    let (total, size, header) = match version {
        1 => (bytes.len() as u64, bytes.u32_at(8)?.into(), 20),
        2 => (bytes.u32_at(8)?.into(), bytes.u32_at(12)?.into(), 24),
        3 => (bytes.u64_at(8)?, bytes.u64_at(16)?, 32),
        _ => return Err(Unreadable::unknown(format_args!("compressed bundle version {version}"))),
    };
    let codec = match bytes.u16_at(6)? {
        0 => Codec::Zlib,
        1 => Codec::Zstd,
        method => return Err(Unreadable::unknown(format_args!("compression method {method}"))),
    };
    let mut packed = Packed { codec, stream: bytes.slice(0, total)?.tail(header)?, size };
    if version == 1 {
        packed.stream = &packed.stream[..decoder.stream_length(packed)?];
    }
    let bundle = Bundle { version, packed, hash: bytes.array(header - 8)? };
    Ok((bundle, header as usize + packed.stream.len()))
}

impl Bundle<'_> {
    pub(crate) fn check_hash(&self, contents: &[u8]) -> Parsed<()> {
        match Md5::digest(contents).starts_with(&self.hash) {
            true => Ok(()),
            false => Err(Unreadable::because("its contents do not match their hash")),
        }
    }
}
