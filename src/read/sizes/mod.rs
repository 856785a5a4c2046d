//! Weighs images: what the package around them would lose without them.
//!
//! An image's size in its file says little about that. A wheel deflates a plain cubin to a quarter
//! and packed PTX hardly at all, and xz or zstd store the code of a second, similar target almost
//! for free. Repacking once for each target would take minutes, so `sampler` repacks samples with
//! a fast compressor, with and without the target, and `rates` scales the result to the bytes that
//! the file really takes in its package. `shared` does the same inside the compressed streams that
//! hold several images, and `compress_mode` estimates what nvcc could save.
//!
//! Samples are chosen by position and never by chance, so a file always weighs the same.

mod compress_mode;
mod rates;
mod sampler;
mod shared;

use crate::arch::Selector;
use crate::inventory::{Image, Unit, Weight};
use crate::read::codec::Decoder;
use crate::read::package::{Codec, File};
use crate::read::storage::Quota;
use rates::{Lot, Piece, Rates};
use sampler::{Model, Sampler};

/// Asks a scan to weigh every image.
#[derive(Clone, Debug, Default)]
pub(crate) struct Weighing {
    /// Targets to weigh together as well, since they may have bytes in common.
    pub(crate) without: Vec<Selector>,
}

impl Weighing {
    /// Sets the weight of every image in `units`, which were read from `file`.
    pub(crate) fn weigh(&self, file: &File<'_>, units: &mut [Unit], decoder: Decoder<'_>) {
        // Samples are decoded a second time, which must not use up the package's allowance.
        let quota = Quota::new(decoder.limits);
        let decoder = Decoder { expansion: &quota.for_file(file.bytes.len() as u64), ..decoder };

        let images: Vec<&Image> = units.iter().flat_map(|unit| &unit.images).collect();
        let in_stream = shared::rates(self, file.bytes, &images, decoder);
        let in_package = match file.packing {
            Some(packing) => {
                let model = match packing.codec {
                    Codec::Deflate | Codec::Zlib | Codec::Gzip => Model::Deflate,
                    _ => Model::Zstd { window: packing.window },
                };
                let sampler = Sampler::new(file.bytes, model, decoder.budget);
                let pieces: Vec<_> = images.iter().map(|image| self.piece_of_file(image)).collect();
                rates::measure(&sampler, packing.stored_bytes(file.bytes.len()), &pieces)
            }
            None => vec![Rates::even(1.0); images.len()],
        };
        let recompressed = compress_mode::sizes(file.bytes, units, decoder);

        for (index, image) in units.iter_mut().flat_map(|unit| &mut unit.images).enumerate() {
            let (inner, outer) = (in_stream[index], in_package[index]);
            let weighed = |rate: f64| (image.stored_bytes as f64 * rate).round() as u64;
            image.weight = Some(Box::new(Weight {
                bytes: weighed(inner.alone * outer.alone),
                whole_bytes: weighed(inner.all * outer.all),
                dropped_bytes: weighed(inner.dropped * outer.dropped),
                recompressed_bytes: recompressed[index],
            }));
        }
    }

    fn drops(&self, image: &Image) -> bool {
        self.without.iter().any(|selector| selector.covers(image.target))
    }

    fn piece_of_file(&self, image: &Image) -> Piece {
        let own = image.offset.map(|offset| offset..offset.saturating_add(image.stored_bytes));
        let (lot, range) = match &image.shared {
            Some(shared) => (Lot::Mixed, Some(shared.stream.clone())),
            None => (Lot::Of { target: image.target, is_packed: image.codec.is_some() }, own),
        };
        Piece { lot, range, bytes: image.stored_bytes, is_dropped: self.drops(image) }
    }
}

/// `count` evenly spaced positions in things of the given sizes, laid end to end: each as the
/// index of a thing and an offset in it. A large thing may be met several times.
fn spread_over(sizes: impl Iterator<Item = u64> + Clone, count: u64) -> Vec<(usize, u64)> {
    let total: u128 = sizes.clone().map(u128::from).sum();
    let position = |step: u64| total * u128::from(2 * step + 1) / u128::from(2 * count);
    let mut positions = (0..count).map(position).peekable();
    let (mut picks, mut start) = (Vec::new(), 0);
    for (index, size) in sizes.enumerate() {
        let end = start + u128::from(size);
        while let Some(position) = positions.next_if(|&position| position < end) {
            picks.push((index, (position - start) as u64));
        }
        start = end;
    }
    picks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn picks_fall_in_proportion_to_size() {
        assert_eq!(spread_over([10, 0, 30].into_iter(), 4), [(0, 5), (2, 5), (2, 15), (2, 25)]);
        assert_eq!(spread_over([0, 0].into_iter(), 4), []);
    }
}
