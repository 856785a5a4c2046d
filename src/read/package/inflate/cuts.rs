//! Finds the places where a deflate block seems to start on a byte boundary.

use std::sync::{LazyLock, OnceLock};

use libdeflater::DecompressionError::InsufficientSpace;
use libdeflater::Decompressor;

use super::inflater::{Inflater, STORED_HEADER, WINDOW};
use crate::search::places;

/// Blocks are tens of kilobytes, and one in eight starts on a byte boundary.
pub(super) const FURTHEST_SEARCH: usize = 1 << 20;
const MOST_TRIALS: usize = 512;
const TRIAL_OUTPUT: usize = 8 << 10;
/// Empty blocks can go on for the whole stream, and each looks like a cut.
const TRIAL_INPUT: usize = 2 * TRIAL_OUTPUT;

/// A stream divided evenly into steps, and the first such place from each step on.
pub(super) struct Cuts<'a> {
    stored: &'a [u8],
    reach: usize,
    found: Vec<OnceLock<Option<usize>>>,
}

impl<'a> Cuts<'a> {
    /// A search goes no further than `reach` steps.
    pub(super) fn new(stored: &'a [u8], steps: usize, reach: usize) -> Self {
        let reach = (stored.len() / steps * reach).min(FURTHEST_SEARCH);
        Self { stored, reach, found: (0..steps).map(|_| OnceLock::new()).collect() }
    }

    pub(super) fn steps(&self) -> usize {
        self.found.len()
    }

    fn even_start_of(&self, step: usize) -> usize {
        self.stored.len() / self.steps() * step
    }

    /// Its cut, or else where it starts.
    pub(super) fn start_of(&self, step: usize) -> usize {
        self.at(step).unwrap_or_else(|| self.even_start_of(step))
    }

    /// The two ends of the stream are cuts too.
    pub(super) fn at(&self, step: usize) -> Option<usize> {
        match self.found.get(step) {
            _ if step == 0 => Some(0),
            Some(found) => *found.get_or_init(|| self.search(self.even_start_of(step))),
            None => Some(self.stored.len()),
        }
    }

    fn search(&self, from: usize) -> Option<usize> {
        let within = from..self.stored.len().min(from + self.reach);
        let search = places(&self.stored[within.clone()], may_start_block).map(|at| from + at);
        let likely = search.filter_map(|at| Some(at + block_start(&self.stored[at..])?));
        let mut decoder = Decompressor::new();
        let mut trials = likely.filter(|at| within.contains(at)).take(MOST_TRIALS);
        trials.find(|&at| decodes(&self.stored[at..], &mut decoder))
    }
}

/// Whether some bytes start with blocks that give `TRIAL_OUTPUT`.
fn decodes(blocks: &[u8], decoder: &mut Decompressor) -> bool {
    let blocks = &blocks[..blocks.len().min(TRIAL_INPUT)];
    // Few have a sound header, and that shows without the cost of setting up a history.
    decoder.deflate_decompress(blocks, &mut []) == Err(InsufficientSpace)
        && Inflater::after(&[0; WINDOW], 0)
            .is_some_and(|mut it| it.fill(blocks, &mut [0; TRIAL_OUTPUT]) == Some(TRIAL_OUTPUT))
}

/// Whether a header's first bytes fit a stored or dynamic block that is not the last.
fn may_start_block(&[first, second, _, fourth]: &[u8; 4]) -> bool {
    let is_dynamic = (first & 7 == 0b100) & (first < 30 << 3) & (second & 31 < 30);
    is_dynamic | ((first == 0) & (second == !fourth))
}

/// For bytes that pass [`may_start_block`], how far on a block may start: here, if they look like a
/// dynamic block, or else after the stored block that they may start. That one's own header can
/// share a byte with the block before it.
fn block_start(bytes: &[u8]) -> Option<usize> {
    let bits = u128::from_le_bytes(*bytes.first_chunk()?);
    let field = |at: u32, width: u32| (bits >> at) as u32 & ((1 << width) - 1);
    if field(0, 8) == 0 {
        let length = field(8, 16);
        return (length ^ field(24, 16) == 0xffff).then_some(STORED_HEADER + length as usize);
    }
    // The lengths of the code that spells the other codes must make a complete tree.
    let lengths = (bits >> 17) as u64 & ((1 << (3 * (field(13, 4) + 4))) - 1);
    let tree = (0..5).map(|four| SHARES_OF_TREE[(lengths >> (12 * four)) as usize & 0xfff]);
    (tree.sum::<u16>() == 128).then_some(0)
}

/// For four lengths of three bits each, how many 128ths of a tree their codes take.
static SHARES_OF_TREE: LazyLock<[u16; 1 << 12]> = LazyLock::new(|| {
    let share = |length: usize| if length == 0 { 0 } else { 128_u16 >> length };
    std::array::from_fn(|lengths| (0..4).map(|at| share(lengths >> (3 * at) & 7)).sum())
});

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_trial_takes_blocks_that_copy_from_before_them_but_not_endless_empty_ones() {
        let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), Default::default());
        let text = b"kernel ".repeat(TRIAL_OUTPUT);
        encoder.write_all(&text).and_then(|()| encoder.flush()).unwrap();
        let cut = encoder.get_ref().len();
        encoder.write_all(&text).unwrap();
        let blocks = encoder.finish().unwrap().split_off(cut);
        for (empty_blocks, is_cut) in [(0, true), (10, true), (TRIAL_INPUT, false)] {
            let stored = [b"\0\0\0\xff\xff".repeat(empty_blocks), blocks.clone()].concat();
            assert_eq!(decodes(&stored, &mut Decompressor::new()), is_cut, "{empty_blocks}");
        }
    }
}
