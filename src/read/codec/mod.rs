//! Decompresses images, in full or only as far as a reader needs, within the scan's budgets.

mod lz4;
mod zlib;
mod zstd;

use std::io::{self, Read, Write};
use std::ops::Deref;

use crate::bytes::{Parsed, Unreadable};
use crate::inventory::Codec;
use crate::limits::Limits;
use crate::read::storage::{Budget, Buffer, Bytes, Expansion, Spool};

const WRONG_SIZE: Unreadable = Unreadable::because("does not decompress to its stated size");

/// Decoders may write this far past what they have decoded.
const STRIDE: usize = 64;
/// zstd writes a whole block at a time.
const SLACK: usize = zstd::BLOCK_BYTES + STRIDE;

/// A compressed stream, and the size its wrapper says it expands to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Packed<'a> {
    pub(crate) codec: Codec,
    pub(crate) stream: &'a [u8],
    pub(crate) size: u64,
}

impl<'a> Packed<'a> {
    /// A bare zstd frame, which must state its own size.
    pub(crate) fn zstd_frame(stream: &'a [u8]) -> Parsed<Self> {
        Ok(Self { codec: Codec::Zstd, stream, size: zstd::content_size(stream)? })
    }
}

/// A reader's answer on seeing the start of an image.
pub(crate) enum Step<T> {
    Done(T),
    /// Show me at least this many bytes.
    Need(usize),
    /// The start will not do.
    NeedAll,
}

/// A decoder that can pause. Each call gets the same buffer.
trait Resumable {
    /// Decodes until `out` holds at least `wanted` bytes or the stream ends; gives how many it holds.
    fn advance(&mut self, out: &mut [u8], wanted: usize) -> Parsed<usize>;
}

/// Decodes a raw LZ4 block until it ends or `out` is full, and gives the length.
pub(crate) fn lz4_block(block: &[u8], out: &mut [u8]) -> Parsed<usize> {
    lz4::Block::new(block).advance(out, out.len())
}

#[derive(Clone, Copy)]
pub(crate) struct Decoder<'a> {
    pub(crate) budget: &'a Budget,
    pub(crate) expansion: &'a Expansion<'a>,
    pub(crate) limits: &'a Limits,
}

impl<'a> Decoder<'a> {
    /// Decodes everything, and checks the size and any checksum.
    pub(crate) fn whole(self, packed: Packed<'_>) -> Parsed<Expanded<'a>> {
        let size = self.charge(packed)?;
        if size > Budget::LARGEST
            && let Some(spooled) = self.spool(packed)?
        {
            return Ok(Expanded::Spooled(spooled));
        }
        let mut buffer = self.buffer(size + STRIDE)?;
        decode(packed, size, &mut buffer)?;
        Ok(Expanded::Buffered(buffer, size))
    }

    /// The same, in the caller's buffer. `None` if that is too small, or anything is amiss.
    pub(crate) fn whole_in<'b>(self, packed: Packed<'_>, buffer: &'b mut [u8]) -> Option<&'b [u8]> {
        let buffer = buffer.get_mut(..usize::try_from(packed.size).ok()?.checked_add(STRIDE)?)?;
        let size = self.charge(packed).ok()?;
        decode(packed, size, buffer).ok()?;
        Some(&buffer[..size])
    }

    /// Counts one decoding of all of a stream against the limits, and gives its size.
    pub(crate) fn charge(self, packed: Packed<'_>) -> Parsed<usize> {
        let size = self.admit(packed.size)?;
        // A long stream can yield nothing, and any number of entries can point at it.
        self.expansion.charge(packed.size.max(packed.stream.len() as u64))?;
        Ok(size)
    }

    /// Shows `read` ever more of the start, until it is done. `None` means that it needs `whole`.
    pub(crate) fn start<T>(
        self,
        packed: Packed<'_>,
        mut read: impl FnMut(&[u8]) -> Parsed<Step<T>>,
    ) -> Parsed<Option<T>> {
        let size = usize::try_from(packed.size).unwrap_or(usize::MAX);
        let furthest = (size / 3).clamp(1 << 20, 16 << 20).min(size);
        let mut buffer = self.buffer(furthest + SLACK)?;
        let mut run = |decoder: &mut dyn Resumable| {
            let (mut wanted, mut held) = (furthest.min(2048), 0);
            loop {
                let before = held;
                held = decoder.advance(&mut buffer[..furthest + SLACK], wanted)?;
                self.expansion.charge((held - before) as u64)?;
                if held < wanted || held > size {
                    return Err(WRONG_SIZE);
                }
                match read(&buffer[..held])? {
                    Step::Done(answer) => return Ok(Some(answer)),
                    Step::Need(more) if held < furthest => wanted = more.clamp(held + 1, furthest),
                    Step::Need(_) | Step::NeedAll => return Ok(None),
                }
            }
        };
        match packed.codec {
            Codec::Lz4 => run(&mut lz4::Block::new(packed.stream)),
            Codec::Zlib => run(&mut zlib::Stream::new(packed.stream)),
            Codec::Gzip => Ok(None),
            Codec::Zstd => run(&mut zstd::Frame::new(packed.stream)?),
        }
    }

    /// Where a stream ends, for wrappers that do not say. Only zlib has to be decoded for that.
    pub(crate) fn stream_length(self, packed: Packed<'_>) -> Parsed<usize> {
        if packed.codec == Codec::Zstd {
            return zstd::frame_length(packed.stream);
        }
        self.admit(packed.size)?;
        self.expansion.charge(packed.size)?;
        let mut reader = flate2::bufread::ZlibDecoder::new(packed.stream);
        copy_exactly(&mut reader, &mut io::sink(), packed.size)?;
        Ok(packed.stream.len() - reader.into_inner().len())
    }

    /// Refuses a stated size that is past the limit.
    pub(crate) fn admit(self, size: u64) -> Parsed<usize> {
        let limit = self.limits.image_bytes;
        let admitted = usize::try_from(size).ok().filter(|_| size <= limit.min(1 << 40));
        let what = format_args!("claims to expand to {size} bytes");
        admitted.ok_or_else(|| Limits::refusal(what, "image-bytes", limit).into())
    }

    fn buffer(self, bytes: usize) -> Parsed<Buffer<'a>> {
        let buffer = self.budget.buffer(bytes);
        buffer.map_err(|error| format!("no memory for {bytes} decompressed bytes: {error}").into())
    }

    /// Streams into a temporary file, unless the codec's window is as large as the output.
    fn spool(self, packed: Packed<'_>) -> Parsed<Option<Bytes>> {
        let mut spool = Spool::default();
        match packed.codec {
            Codec::Zlib => {
                let mut reader = flate2::bufread::ZlibDecoder::new(packed.stream);
                copy_exactly(&mut reader, &mut spool, packed.size)?;
            }
            Codec::Gzip => {
                let mut reader = flate2::bufread::GzDecoder::new(packed.stream);
                copy_exactly(&mut reader, &mut spool, packed.size)?;
            }
            Codec::Zstd if zstd::window_size(packed.stream)? <= Budget::LARGEST as u64 => {
                let _window = self.budget.reserve(zstd::window_size(packed.stream)? as usize);
                let mut reader = ::zstd::Decoder::with_buffer(packed.stream)?.single_frame();
                copy_exactly(&mut reader, &mut spool, packed.size)?;
            }
            Codec::Zstd | Codec::Lz4 => return Ok(None),
        }
        Ok(Some(spool.finish()?))
    }
}

/// `buffer` has room for a `STRIDE` more than `size`.
fn decode(packed: Packed<'_>, size: usize, mut buffer: &mut [u8]) -> Parsed<()> {
    let written = match packed.codec {
        Codec::Lz4 => lz4::Block::new(packed.stream).advance(buffer, size + 1)?,
        Codec::Zlib => zlib::Stream::new(packed.stream).advance(buffer, size + 1)?,
        Codec::Gzip => {
            let mut reader = flate2::bufread::GzDecoder::new(packed.stream);
            copy_exactly(&mut reader, &mut buffer, packed.size).map(|()| size)?
        }
        Codec::Zstd => zstd::decode(packed.stream, buffer)?,
    };
    if written == size { Ok(()) } else { Err(WRONG_SIZE) }
}

/// Counts what a decoder yields against the expansion limit.
pub(crate) struct Charged<'a, R>(pub(crate) R, pub(crate) &'a Expansion<'a>);

impl<R: Read> Read for Charged<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.0.read(buffer)?;
        self.1.charge(count as u64).map_err(io::Error::other)?;
        Ok(count)
    }
}

pub(crate) fn message_pack<'a, T: serde::Deserialize<'a>>(bytes: &'a [u8]) -> Parsed<T> {
    let mut reader = rmp_serde::Deserializer::from_read_ref(bytes);
    reader.set_max_depth(32);
    T::deserialize(&mut reader)
        .map_err(|error| format!("truncated or damaged MessagePack ({error})").into())
}

fn copy_exactly(reader: &mut dyn Read, writer: &mut dyn Write, size: u64) -> Parsed<()> {
    let mut reader = io::BufReader::with_capacity(1 << 20, reader.take(size + 1));
    if io::copy(&mut reader, writer)? == size { Ok(()) } else { Err(WRONG_SIZE) }
}

/// Holds a share of the budget: do not wait on the thread pool while it lives.
pub(crate) enum Expanded<'a> {
    Buffered(Buffer<'a>, usize),
    Spooled(Bytes),
}

impl Deref for Expanded<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Buffered(buffer, length) => &buffer[..*length],
            Self::Spooled(bytes) => bytes,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::read::storage::Quota;

    fn compress(codec: Codec, plain: &[u8]) -> Vec<u8> {
        match codec {
            Codec::Lz4 => lz4_flex::compress(plain),
            Codec::Zstd => ::zstd::bulk::compress(plain, 1).unwrap(),
            Codec::Gzip => unreachable!("gzip streams are only decoded whole"),
            Codec::Zlib => {
                let mut encoder =
                    flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
                encoder.write_all(plain).unwrap();
                encoder.finish().unwrap()
            }
        }
    }

    fn with_decoder(test: impl FnOnce(Decoder<'_>)) {
        let limits = Limits::default();
        let quota = Quota::new(&limits);
        test(Decoder {
            budget: &Budget::default(),
            expansion: &quota.for_file(1 << 30),
            limits: &limits,
        });
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 48,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]
        #[test]
        fn every_codec_agrees_with_its_encoder(
            runs in prop::collection::vec((prop::collection::vec(0u8..4, 1..40), 1usize..600), 1..60),
            codec in prop::sample::select(vec![Codec::Lz4, Codec::Zlib, Codec::Zstd]),
        ) {
            let plain: Vec<u8> = runs.iter().flat_map(|(run, times)| run.repeat(*times)).collect();
            let stream = compress(codec, &plain);
            let packed = Packed { codec, stream: &stream, size: plain.len() as u64 };
            with_decoder(|decoder| {
                assert!(*decoder.whole(packed).unwrap() == *plain);
                let half = plain.len() / 2;
                let start = decoder.start(packed, |start| {
                    Ok(if start.len() < half { Step::Need(start.len() * 2) } else { Step::Done(start.to_vec()) })
                });
                assert!(plain.starts_with(&start.unwrap().unwrap()));
                for size in [packed.size - 1, packed.size + 1] {
                    assert!(decoder.whole(Packed { size, ..packed }).is_err());
                }
                assert!(decoder.whole(Packed { stream: &stream[..stream.len() - 1], ..packed }).is_err());
            });
        }
    }

    #[test]
    fn an_image_larger_than_the_budget_goes_to_a_file() {
        let plain = vec![7; Budget::LARGEST + 1];
        let stream = compress(Codec::Zstd, &plain);
        with_decoder(|decoder| {
            let expanded = decoder.whole(Packed::zstd_frame(&stream).unwrap()).unwrap();
            assert!(matches!(expanded, Expanded::Spooled(_)) && *expanded == *plain);
        });
    }
}
