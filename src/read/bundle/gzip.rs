//! Device code that a program keeps in its data as a gzip stream, as FFmpeg does its PTX.

use std::io::Read;

use flate2::bufread::GzDecoder;

use super::{Contained, Part, Stored, clang, fatbin};
use crate::bytes::Parsed;
use crate::inventory::{Codec, Kind};
use crate::read::codec::{Charged, Decoder, Packed};
use crate::read::image;

pub(crate) const MAGIC: &[u8] = b"\x1f\x8b\x08";
/// So much tells what a stream holds, even under a long licence.
const HEAD_BYTES: usize = 8 << 10;

/// Its only flag may be that of a file name. Few accidents have that, a known level of compression and a
/// known operating system too.
pub(crate) fn start_in_data(data: &[u8], at: usize) -> Option<usize> {
    matches!(data[at..].first_chunk::<10>()?, [_, _, _, 0 | 8, .., 0 | 2 | 4, ..=19 | 255])
        .then_some(at)
}

/// Most streams hold something else, and give nothing.
pub(crate) fn read<'a>(bytes: &'a [u8], decoder: Decoder<'_>) -> Parsed<Contained<'a>> {
    decoder.expansion.charge(HEAD_BYTES as u64)?;
    let mut head = Vec::with_capacity(HEAD_BYTES);
    let start = GzDecoder::new(&bytes[..bytes.len().min(HEAD_BYTES)]);
    // What came out before an error tells whether that error is any concern of ours.
    _ = start.take(HEAD_BYTES as u64).read_to_end(&mut head);
    let is_image =
        matches!(image::kind_of(&head), Some(Kind::Ptx | Kind::Cubin | Kind::CodeObject));
    if !(is_image || fatbin::opens(&head) || clang::opens(&head)) {
        return Ok(Contained { groups: Vec::new(), length: 0 });
    }

    // Only inflating it shows where it ends. One that fails may have walked all the rest.
    let mut reader = Charged(GzDecoder::new(bytes), decoder.expansion);
    let size = std::io::copy(&mut reader, &mut std::io::sink());
    let stream = &bytes[..bytes.len() - reader.0.get_ref().len()];
    decoder.expansion.charge(stream.len() as u64)?;
    let stored = Stored::Packed(Packed { codec: Codec::Gzip, stream, size: size? });
    Ok(Contained::one(None, vec![Part::new(stored, None)], stream.len()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_header_counts_only_without_flags_or_with_a_name() {
        let opens = |&flags: &u8| {
            super::start_in_data(&[0x1f, 0x8b, 8, flags, 0, 0, 0, 0, 0, 3], 0).is_some()
        };
        assert_eq!(Vec::from_iter((0..=u8::MAX).filter(opens)), [0, 8]);
    }
}
