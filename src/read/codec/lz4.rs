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
        while at < wanted {
            let Some((&token, rest)) = input.split_first() else { break };
            input = rest;
            let mut literals = usize::from(token >> 4);
            if literals < 15
                && let Some(from) = input.first_chunk::<STRIDE>()
                && let Some(to) = out[at..].first_chunk_mut::<STRIDE>()
            {
                *to = *from;
                input = &input[literals..];
            } else {
                literals = extended(literals, &mut input)?;
                let from = input.split_off(..literals).ok_or(DAMAGED)?;
                literals = literals.min(out.len() - at);
                out[at..at + literals].copy_from_slice(&from[..literals]);
            }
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
    if length <= 2 * STRIDE && length <= distance && at + 2 * STRIDE <= out.len() {
        out.copy_within(from..from + 2 * STRIDE, at);
        return length;
    }
    // Machine code repeats at the distance of a few instructions, and a call costs more than these.
    if distance >= STRIDE && length <= 16 * STRIDE && at + length + STRIDE <= out.len() {
        for copied in (0..length).step_by(STRIDE) {
            out.copy_within(from + copied..from + copied + STRIDE, at + copied);
        }
        return length;
    }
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
