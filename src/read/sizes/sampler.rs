//! Estimates what cutting some bytes out of a stream would save once it is compressed.
//!
//! The stream is divided into spans. A span is compressed after the window of bytes before it, so
//! the spans' sizes add up to the stream's. A cut changes the spans that it lies in and those that
//! look back at it; a sample of these is compressed as it is and as it would be.

use std::cell::RefCell;
use std::io;
use std::ops::Range;
use std::sync::OnceLock;

use flate2::{Compress, Compression, FlushCompress};
use rayon::prelude::*;
use zstd::zstd_safe::{CParameter, compress_bound};

use crate::read::storage::Budget;

const DEFLATE_WINDOW: usize = 32 << 10;
const SHORT_STREAM: usize = 8 * DEFLATE_WINDOW;
/// Wider windows would cost more time than they add accuracy.
const WIDEST_WINDOW: u64 = 16 << 20;
/// With long-distance matching, this level shares a stream among its targets nearly as xz and
/// zstd's highest levels do, fifty times as fast.
const ZSTD_LEVEL: i32 = 6;

thread_local! {
    /// Kept, since its state is an aligned allocation, and glibc cannot reuse the gap that one leaves.
    static DEFLATE: RefCell<Compress> = RefCell::new(Compress::new(Compression::default(), false));
}

/// The compressor that stands in for the real one.
#[derive(Clone, Copy)]
pub(super) enum Model {
    Deflate,
    Zstd { window: u64 },
}

/// Ranges of a stream, ascending and apart.
#[derive(Default)]
pub(super) struct Cut(Vec<Range<usize>>);

impl Cut {
    pub(super) fn new(ranges: impl Iterator<Item = Range<u64>>, length: usize) -> Self {
        let within = |offset: u64| offset.min(length as u64) as usize;
        let mut ranges: Vec<_> = ranges.map(|it| within(it.start)..within(it.end)).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        let mut merged: Vec<Range<usize>> = Vec::new();
        for range in ranges.into_iter().filter(|range| !range.is_empty()) {
            match merged.last_mut() {
                Some(last) if range.start <= last.end => last.end = last.end.max(range.end),
                _ => merged.push(range),
            }
        }
        Self(merged)
    }

    /// What the cut leaves of `span`, from last to first.
    fn remains(&self, span: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let before_end = self.0.partition_point(|range| range.start < span.end);
        let inside = self.0[..before_end].iter().rev().take_while(move |it| it.end > span.start);
        let mut end = span.end;
        let gaps = inside.cloned().chain(std::iter::once(0..span.start));
        let remains = gaps.map(move |gap| gap.end..std::mem::replace(&mut end, gap.start));
        remains.filter(|range| !range.is_empty())
    }

    fn bytes_in(&self, span: Range<usize>) -> usize {
        span.len() - self.remains(span).map(|range| range.len()).sum::<usize>()
    }
}

pub(super) struct Sampler<'a> {
    bytes: &'a [u8],
    model: Model,
    budget: &'a Budget,
    /// How far the compressor looks back.
    reach: usize,
    span_bytes: usize,
    samples_per_cut: usize,
    /// Each span's compressed size, with nothing cut.
    sizes: Vec<OnceLock<usize>>,
}

impl<'a> Sampler<'a> {
    pub(super) fn new(bytes: &'a [u8], model: Model, budget: &'a Budget) -> Self {
        let (reach, span_bytes, samples_per_cut) = match model {
            // In a short stream the tables of each span would count for too much.
            Model::Deflate if bytes.len() <= SHORT_STREAM => (DEFLATE_WINDOW, SHORT_STREAM, 1),
            Model::Deflate => (DEFLATE_WINDOW, DEFLATE_WINDOW, 160),
            Model::Zstd { window } => {
                let reach = window.clamp(1 << 20, WIDEST_WINDOW) as usize;
                // Reading the window takes time too, which only a long stream repays.
                (reach, if bytes.len() <= 4 * reach { reach } else { reach / 4 }, 32)
            }
        };
        let sizes = vec![OnceLock::new(); bytes.len().div_ceil(span_bytes)];
        Self { bytes, model, budget, reach, span_bytes, samples_per_cut, sizes }
    }

    pub(super) fn length(&self) -> usize {
        self.bytes.len()
    }

    pub(super) fn reach(&self) -> usize {
        self.reach
    }

    /// Of the whole stream.
    pub(super) fn compressed_size(&self) -> f64 {
        let spans = choose((0..self.sizes.len()).collect(), 4 * self.samples_per_cut);
        let sampled: usize = spans.iter().map(|&span| self.range(span).len()).sum();
        let size = self.sum(&spans, |span| self.size(span) as i64);
        size as f64 * self.length() as f64 / sampled.max(1) as f64
    }

    /// `None` if the sample met none of the cut.
    pub(super) fn saving_per_byte(&self, cut: &Cut) -> Option<f64> {
        let spans = choose(self.changed_by(cut), self.samples_per_cut);
        let removed: usize = spans.iter().map(|&span| cut.bytes_in(self.range(span))).sum();
        let saved = self.sum(&spans, |span| self.size(span) as i64 - self.size_after(span, cut));
        (removed > 0).then(|| saved.max(0) as f64 / removed as f64)
    }

    fn range(&self, span: usize) -> Range<usize> {
        span * self.span_bytes..self.length().min((span + 1) * self.span_bytes)
    }

    fn changed_by(&self, cut: &Cut) -> Vec<usize> {
        let mut spans: Vec<usize> = Vec::new();
        for range in &cut.0 {
            let first = (range.start / self.span_bytes).max(spans.last().map_or(0, |it| it + 1));
            let end = self.length().min(range.end + self.reach).div_ceil(self.span_bytes);
            spans.extend(first..end);
        }
        spans
    }

    fn sum(&self, spans: &[usize], of: impl Fn(usize) -> i64 + Sync) -> i64 {
        if Budget::is_held_here() {
            return spans.iter().map(|&span| of(span)).sum();
        }
        spans.par_iter().map(|&span| of(span)).sum()
    }

    fn size(&self, span: usize) -> usize {
        *self.sizes[span].get_or_init(|| self.size_after(span, &Cut::default()) as usize)
    }

    fn size_after(&self, span: usize, cut: &Cut) -> i64 {
        let range = self.range(span);
        if cut.bytes_in(range.clone()) == range.len() {
            return 0;
        }
        let copies = range.start.min(self.reach) + 2 * range.len();
        let _share = self.budget.reserve(copies + self.model.state_bytes());
        let window = self.gather(cut.remains(0..range.start), self.reach);
        let contents = self.gather(cut.remains(range), self.span_bytes);
        // A compressor fails only for want of memory, and the bytes then count as they are.
        self.model.compress(&window, &contents).unwrap_or(contents.len()) as i64
    }

    /// The last `most` bytes of some ranges, which come from last to first.
    fn gather(&self, ranges: impl Iterator<Item = Range<usize>>, most: usize) -> Vec<u8> {
        let (mut parts, mut room) = (Vec::new(), most);
        for range in ranges {
            let taken = range.len().min(room);
            parts.push(&self.bytes[range.end - taken..range.end]);
            room -= taken;
            if room == 0 {
                break;
            }
        }
        parts.reverse();
        parts.concat()
    }
}

/// At most `count` spans, evenly spread by the golden ratio. Cuts that overlap choose the same
/// ones, which are then compressed only once as they are.
fn choose(mut spans: Vec<usize>, count: usize) -> Vec<usize> {
    spans.sort_unstable_by_key(|&span| (span as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    spans.truncate(count);
    spans
}

impl Model {
    fn state_bytes(self) -> usize {
        match self {
            Self::Deflate => 1 << 19,
            Self::Zstd { .. } => 8 << 20,
        }
    }

    /// The size of `contents`, compressed after `window`.
    fn compress(self, window: &[u8], contents: &[u8]) -> io::Result<usize> {
        let mut out = Vec::with_capacity(compress_bound(contents.len()) + 1024);
        match self {
            Self::Deflate => DEFLATE.with_borrow_mut(|deflate| {
                deflate.reset();
                deflate.set_dictionary(window)?;
                deflate.compress_vec(contents, &mut out, FlushCompress::Finish).map(drop)
            })?,
            Self::Zstd { window: reach } => {
                let mut zstd = zstd::bulk::Compressor::new(ZSTD_LEVEL)?;
                zstd.set_parameter(CParameter::EnableLongDistanceMatching(true))?;
                let window_log = reach.clamp(1 << 20, WIDEST_WINDOW).next_power_of_two().ilog2();
                zstd.set_parameter(CParameter::WindowLog(window_log))?;
                zstd.compress_to_buffer_with_prefix(contents, &mut out, window)?;
            }
        }
        Ok(out.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_leaves_what_lies_between_its_ranges() {
        let cut = Cut::new([30..40, 10..20, 15..25, 90..500].into_iter(), 100);
        assert_eq!(cut.remains(0..100).collect::<Vec<_>>(), [40..90, 25..30, 0..10]);
        assert_eq!(cut.remains(12..45).collect::<Vec<_>>(), [40..45, 25..30]);
        assert_eq!([0..100, 12..35, 31..39, 50..60].map(|span| cut.bytes_in(span)), [35, 18, 8, 0]);
    }
}
