//! What the images in one compressed stream take of it, for each of their bytes.

use std::collections::BTreeMap;
use std::ops::Range;

use super::sampler::{Cut, Sampler};
use crate::arch::Target;

/// Each lot takes a pass of its own. With more than this, all get the stream's average.
const MOST_LOTS: usize = 128;

/// Images that would go together, and compress alike.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Lot {
    Of {
        target: Target,
        is_packed: bool,
    },
    /// Inner streams, which hold several targets.
    Mixed,
}

/// An image, as a stream's compressor sees it.
pub(super) struct Piece {
    pub(super) lot: Lot,
    pub(super) range: Option<Range<u64>>,
    pub(super) bytes: u64,
    pub(super) is_dropped: bool,
}

/// The compressed bytes that are saved for each byte of an image.
#[derive(Clone, Copy)]
pub(super) struct Rates {
    /// When its target goes.
    pub(super) alone: f64,
    /// When every target goes.
    pub(super) all: f64,
    /// When the targets of `--without` go.
    pub(super) dropped: f64,
}

impl Rates {
    pub(super) fn even(rate: f64) -> Self {
        Self { alone: rate, all: rate, dropped: rate }
    }
}

/// The rates of each piece, in a stream that really compresses to `stored_bytes`.
pub(super) fn measure(sampler: &Sampler<'_>, stored_bytes: u64, pieces: &[Piece]) -> Vec<Rates> {
    let mut lots: BTreeMap<Lot, Vec<&Piece>> = BTreeMap::new();
    for piece in pieces {
        lots.entry(piece.lot).or_default().push(piece);
    }
    let average = stored_bytes as f64 / sampler.length().max(1) as f64;
    let all: Vec<_> = pieces.iter().collect();
    let is_one_lot = lots.len() == 1 && bytes_of(&all) > 0.98 * sampler.length() as f64;
    if lots.is_empty() || is_one_lot || lots.len() > MOST_LOTS {
        return vec![Rates::even(average); pieces.len()];
    }

    let scale = stored_bytes as f64 / sampler.compressed_size().max(1.0);
    let mut scales = Scales { sampler, scale, average, alone: BTreeMap::new() };
    scales.alone = lots.iter().map(|(&lot, pieces)| (lot, scales.rate(pieces))).collect();
    let dropped: Vec<_> = pieces.iter().filter(|piece| piece.is_dropped).collect();
    let (all, dropped) = (scales.gain_together(&all), scales.gain_together(&dropped));
    let rates = |piece: &Piece| {
        let alone = scales.alone[&piece.lot];
        Rates { alone, all: alone + all, dropped: alone + dropped }
    };
    pieces.iter().map(rates).collect()
}

struct Scales<'a> {
    sampler: &'a Sampler<'a>,
    /// From the sampler's compressor to the real one.
    scale: f64,
    /// For pieces whose place is not known.
    average: f64,
    alone: BTreeMap<Lot, f64>,
}

impl Scales<'_> {
    fn rate(&self, pieces: &[&Piece]) -> f64 {
        let ranges = pieces.iter().filter_map(|piece| piece.range.clone());
        let rate = self.sampler.saving_per_byte(&Cut::new(ranges, self.sampler.length()));
        rate.map_or(self.average, |rate| rate * self.scale)
    }

    /// What several lots have in common, and so save only if all of them go.
    fn gain_together(&self, pieces: &[&Piece]) -> f64 {
        let bytes = bytes_of(pieces);
        // The compressor sees only the end of a neighbour that is far larger than its window.
        let are_in_reach = bytes < 4.0 * (self.sampler.reach() * pieces.len()) as f64;
        if !are_in_reach || pieces.iter().all(|piece| piece.lot == pieces[0].lot) {
            return 0.0;
        }
        let apart = pieces.iter().map(|piece| piece.bytes as f64 * self.alone[&piece.lot]);
        (self.rate(pieces) - apart.sum::<f64>() / bytes.max(1.0)).max(0.0)
    }
}

fn bytes_of(pieces: &[&Piece]) -> f64 {
    pieces.iter().map(|piece| piece.bytes as f64).sum()
}
