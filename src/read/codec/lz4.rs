//! Raw LZ4 blocks. Hand-written because no safe crate can stop early and resume, and kernel names
//! lie in the first few per cent of a cubin.

use super::Resumable;
use crate::bytes::{Parsed, Unreadable};

const DAMAGED: Unreadable = Unreadable::because("damaged LZ4 data");
const STRIDE: usize = 16;
const SHORTEST_MATCH: usize = 4;

pub(super) struct Block<'a> {
    input: &'a [u8],
    written: usize,
}

impl<'a> Block<'a> {
    pub(super) fn new(input: &'a [u8]) -> Self {
        Self { input, written: 0 }
    }
}

impl Resumable for Block<'_> {
    /// A sequence that overruns `out` is cut short, which leaves `out` full and ends the decoding.
    fn advance(&mut self, out: &mut [u8], wanted: usize) -> Parsed<usize> {
        let (mut input, mut at) = (self.input, self.written);
        loop {
            (input, at) = usual_sequences(input, out, at, wanted);
            let Some((&token, rest)) = input.split_first().filter(|_| at < wanted) else { break };
            input = rest;
            let literals = extended(usize::from(token >> 4), &mut input)?;
            let from = input.split_off(..literals).ok_or(DAMAGED)?;
            let literals = literals.min(out.len() - at);
            out[at..at + literals].copy_from_slice(&from[..literals]);
            at += literals;

            let Some((distance, rest)) = input.split_first_chunk() else {
                if input.is_empty() {
                    break;
                }
                return Err(DAMAGED);
            };
            input = rest;
            let distance = usize::from(u16::from_le_bytes(*distance));
            let length = extended(usize::from(token & 15), &mut input)? + SHORTEST_MATCH;
            if distance == 0 || distance > at {
                return Err(DAMAGED);
            }
            at += repeat(out, at, distance, length);
        }
        (self.input, self.written) = (input, at);
        Ok(at)
    }
}

/// Decodes for as long as sequences are short and far from both ends, as nearly all are. They can be
/// copied in fixed strides, past their own length. Gives the input left and the length written.
#[inline(never)]
fn usual_sequences<'a>(
    mut input: &'a [u8],
    out: &mut [u8],
    mut at: usize,
    wanted: usize,
) -> (&'a [u8], usize) {
    /// A length with one extra byte, rounded up to two strides.
    const LONGEST_MATCH: usize = 18 * STRIDE;
    let end = wanted.min(out.len().saturating_sub(STRIDE + LONGEST_MATCH));
    while let Some(sequence) = input.first_chunk::<{ 2 * STRIDE }>()
        && at < end
    {
        let (literals, nibble) = (usize::from(sequence[0] >> 4), usize::from(sequence[0] & 15));
        let distance = u16::from_le_bytes([sequence[literals + 1], sequence[literals + 2]]);
        let (distance, middle) = (usize::from(distance), at + literals);
        if literals == 15 || distance < STRIDE / 2 || distance > middle {
            break;
        }
        out[at..][..STRIDE].copy_from_slice(&sequence[1..=STRIDE]);
        let span = &mut out[middle - distance..][..distance + LONGEST_MATCH];
        let mut length = nibble + SHORTEST_MATCH;
        if nibble < 15 {
            // Wider loads would stall on what has only just been stored.
            copy::<8>(span, 0, distance);
            copy::<8>(span, 8, distance);
            copy::<2>(span, 16, distance);
            input = &input[literals + 3..];
        } else {
            let more = sequence[literals + 3];
            if more == u8::MAX || distance < STRIDE {
                break;
            }
            length += usize::from(more);
            let mut copied = 0;
            while copied < length {
                copy::<STRIDE>(span, copied, distance);
                copy::<STRIDE>(span, copied + STRIDE, distance);
                copied += 2 * STRIDE;
            }
            input = &input[literals + 4..];
        }
        at = middle + length;
    }
    (input, at)
}

#[inline(always)]
fn copy<const BYTES: usize>(span: &mut [u8], from: usize, distance: usize) {
    let mut bytes = [0; BYTES];
    bytes.copy_from_slice(&span[from..][..BYTES]);
    span[distance + from..][..BYTES].copy_from_slice(&bytes);
}

/// A length nibble of 15 continues in the following bytes.
#[inline]
fn extended(nibble: usize, input: &mut &[u8]) -> Parsed<usize> {
    let (mut length, mut more) = (nibble, nibble == 15);
    while more {
        let byte = *input.split_off_first().ok_or(DAMAGED)?;
        length += usize::from(byte);
        more = byte == 255;
    }
    Ok(length)
}

/// Copies `length` bytes from `distance` back, or as many as fit.
#[inline]
fn repeat(out: &mut [u8], at: usize, distance: usize, length: usize) -> usize {
    let from = at - distance;
    let length = length.min(out.len() - at);
    let mut copied = 0;
    while copied < length {
        // What has been copied repeats the pattern, so each round can take twice as much.
        let piece = (distance + copied).min(length - copied);
        out.copy_within(from..from + piece, at + copied);
        copied += piece;
    }
    length
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_short_sequence_is_decoded_as_the_reference_does() {
        let text: Vec<u8> = (1..=60).collect();
        for (literals, distance) in (0..15).flat_map(|it| (1..40).map(move |far| (it, far))) {
            for beyond in (0..50).chain(250..280) {
                let mut block = [&[0xf0, 45], &text[..], &[1, 0]].concat();
                block.push((literals << 4 | beyond.min(15)) as u8);
                block.extend(text[..literals].iter().chain(&[distance, 0]));
                if let Some(rest) = beyond.checked_sub(15) {
                    block.extend(vec![255; rest / 255].iter().chain(&[(rest % 255) as u8]));
                }
                block.extend([0xf0, 45].iter().chain(&text));
                let (mut found, mut expected) = ([0; 1024], [0; 1024]);
                let length = lz4_flex::decompress_into(&block, &mut expected).unwrap();
                assert_eq!(Block::new(&block).advance(&mut found, 1024), Ok(length));
                assert!(found[..length] == expected[..length], "{literals} {distance} {beyond}");
            }
        }
    }
}
