//! AOTriton's `AKS2` archives: one xz stream that holds a directory, then the code objects in it.

use std::io::Read;

use liblzma::bufread::XzDecoder;
use liblzma::stream::Stream;

use super::{Contained, Part};
use crate::arch::AmdId;
use crate::bytes::{Fields, Parsed, Unreadable, before_nul, to_text};
use crate::inventory::Runtime;
use crate::read::codec::Decoder;

const MAGIC: &[u8] = b"AKS2";
const XZ_MAGIC: &[u8] = b"\xfd7zXZ\0";
pub(crate) const HEADER_BYTES: usize = 16;
const ENTRY_BYTES: u64 = 20;
/// Real directories are tens of kilobytes, and real code objects hundreds.
const LARGEST_PIECE: u32 = 64 << 20;
/// Enough for xz's strongest preset.
const DECODER_MEMORY: u64 = 66 << 20;

pub(crate) fn opens(head: &[u8]) -> bool {
    head.starts_with(MAGIC) && head.iter().skip(HEADER_BYTES).zip(XZ_MAGIC).all(|(a, b)| a == b)
}

pub(crate) fn read<'a>(bytes: &'a [u8], _: Decoder<'_>) -> Parsed<Contained<'a>> {
    Ok(Contained::one(Some(Runtime::Hip), vec![Part::Aotriton(bytes)], bytes.len()))
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    /// The processor that its name ends in.
    pub(crate) processor: Option<AmdId>,
    /// Whether it is one tuning of the Triton kernel that the whole archive holds.
    pub(crate) is_variant: bool,
    pub(crate) size: u32,
}

/// Hands out an archive's code objects in the order of its directory.
pub(crate) struct Reader<'a> {
    stream: XzDecoder<&'a [u8]>,
    decoder: Decoder<'a>,
}

impl<'a> Reader<'a> {
    /// Also gives the entries, less the empty ones that stand for kernels that did not compile.
    pub(crate) fn open(bytes: &'a [u8], decoder: Decoder<'a>) -> Parsed<(Self, Vec<Entry>)> {
        let (total, count, directory) = (bytes.u32_at(4)?, bytes.u32_at(8)?, bytes.u32_at(12)?);
        let xz = Stream::new_stream_decoder(DECODER_MEMORY, 0).map_err(std::io::Error::from)?;
        let stream = bytes.tail(HEADER_BYTES as u64)?;
        // Only the start is decoded, so only this shows that the end is there.
        if !stream.ends_with(b"YZ") {
            return Err(Unreadable::TRUNCATED);
        }
        let mut reader = Self { stream: XzDecoder::new_stream(stream, xz), decoder };
        let mut entries = entries(&reader.next(directory)?, super::plausible_count(count.into())?)?;
        let sizes: u64 = entries.iter().map(|entry| u64::from(entry.size)).sum();
        if sizes + u64::from(directory) != u64::from(total) {
            return Err(Unreadable::TRUNCATED);
        }
        entries.retain(|entry| entry.size > 0);
        Ok((reader, entries))
    }

    pub(crate) fn next(&mut self, size: u32) -> Parsed<Vec<u8>> {
        if size > LARGEST_PIECE {
            return Err(Unreadable::because("it claims an implausible size"));
        }
        self.decoder.expansion.charge(size.into())?;
        let mut bytes = vec![0; size as usize];
        self.stream.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// Once every entry has been read, checks the stream's checksum.
    pub(crate) fn finish(mut self) -> Parsed<()> {
        match self.stream.read(&mut [0])? {
            0 => Ok(()),
            _ => Err(Unreadable::because("it holds more than its directory lists")),
        }
    }
}

fn entries(mut directory: &[u8], count: u64) -> Parsed<Vec<Entry>> {
    let (mut entries, mut end) = (Vec::new(), 0);
    for _ in 0..count {
        let (offset, size) = (directory.u32_at(8)?, directory.u32_at(12)?);
        let name = directory.slice(ENTRY_BYTES, directory.u32_at(16)?.into())?;
        directory = directory.tail(ENTRY_BYTES + name.len() as u64)?;
        if u64::from(offset) != end {
            return Err(Unreadable::TRUNCATED);
        }
        end += u64::from(size);
        let name = to_text(before_nul(name));
        let is_variant = name.contains("-Sig-") || name.starts_with(";;#F;");
        let processor = name.rfind("gfx").and_then(|at| AmdId::parse(&name[at..]));
        entries.push(Entry { processor, is_variant, size });
    }
    Ok(entries)
}
