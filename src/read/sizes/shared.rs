//! Compressed bundles and concatenated entries, where one stream holds several targets.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::rates::{self, Lot, Piece, Rates};
use super::sampler::{Model, Sampler};
use super::{Weighing, spread_over};
use crate::arch::Target;
use crate::bytes::Fields;
use crate::inventory::{Codec, Image};
use crate::read::codec::{Decoder, Packed};

/// How many picks are spread over a file's streams.
const PICKS: u64 = 12;

/// For each image, what its stream would lose for each of its stored bytes. Those in the streams
/// that were not picked get their target's mean.
pub(super) fn rates(
    weighing: &Weighing,
    file: &[u8],
    images: &[&Image],
    decoder: Decoder<'_>,
) -> Vec<Rates> {
    let start = |image: &Image| image.shared.as_ref().map(|shared| shared.stream.start);
    let streams: Vec<_> = images.chunk_by(|a, b| start(a) == start(b)).collect();
    let stored = |images: &&[&Image]| match &images[0].shared {
        Some(shared) => shared.stream.end.saturating_sub(shared.stream.start),
        None => 0,
    };
    let picks = spread_over(streams.iter().map(stored), PICKS);
    let picks: Vec<_> = picks.chunk_by(|a, b| a.0 == b.0).map(|it| (it[0].0, it.len())).collect();
    let measure = |&(stream, _): &(usize, usize)| measure(weighing, file, streams[stream], decoder);
    let measured: Vec<_> = picks.par_iter().map(measure).collect();

    let mut means: BTreeMap<Target, Mean> = BTreeMap::new();
    let mut exact = BTreeMap::new();
    for (&(stream, times), rates) in picks.iter().zip(measured) {
        let Some(rates) = rates else { continue };
        for (image, rates) in streams[stream].iter().zip(&rates) {
            let share = image.stored_bytes as f64 / stored(&streams[stream]) as f64;
            means.entry(image.target).or_default().add(rates, share * times as f64);
        }
        exact.insert(stream, rates);
    }
    let estimated = |image: &&Image| match means.get(&image.target) {
        Some(mean) if image.shared.is_some() && mean.weight > 0.0 => mean.rates(),
        _ => Rates::even(1.0),
    };
    let mut rates = Vec::with_capacity(images.len());
    for (index, stream) in streams.iter().enumerate() {
        rates
            .extend(exact.remove(&index).unwrap_or_else(|| stream.iter().map(estimated).collect()));
    }
    rates
}

/// `None` for a damaged stream, which the scan has reported.
fn measure(
    weighing: &Weighing,
    file: &[u8],
    images: &[&Image],
    decoder: Decoder<'_>,
) -> Option<Vec<Rates>> {
    let shared = images[0].shared.as_ref()?;
    let stored_bytes = shared.stream.end.checked_sub(shared.stream.start)?;
    let stream = file.slice(shared.stream.start, stored_bytes).ok()?;
    let bytes = decoder.whole(Packed { codec: shared.codec, stream, size: shared.size }).ok()?;
    let model = match shared.codec {
        Codec::Zstd => Model::Zstd { window: shared.size },
        Codec::Zlib | Codec::Gzip | Codec::Lz4 => Model::Deflate,
    };
    let piece = |image: &&Image| Piece {
        lot: Lot::Of { target: image.target, is_packed: false },
        range: image.shared.as_ref().map(|it| it.offset..it.offset.saturating_add(image.bytes)),
        bytes: image.bytes,
        is_dropped: weighing.drops(image),
    };
    let pieces: Vec<_> = images.iter().map(piece).collect();
    let sampler = Sampler::new(&bytes, model, decoder.budget);
    let per_unpacked_byte = rates::measure(&sampler, stored_bytes, &pieces);

    let expansion =
        images.iter().map(|image| image.bytes as f64).sum::<f64>() / stored_bytes as f64;
    let per_stored_byte = |rates: Rates| Rates {
        alone: rates.alone * expansion,
        all: 1.0,
        dropped: rates.dropped * expansion,
    };
    Some(per_unpacked_byte.into_iter().map(per_stored_byte).collect())
}

#[derive(Default)]
struct Mean {
    alone: f64,
    dropped: f64,
    weight: f64,
}

impl Mean {
    fn add(&mut self, rates: &Rates, weight: f64) {
        self.alone += rates.alone * weight;
        self.dropped += rates.dropped * weight;
        self.weight += weight;
    }

    fn rates(&self) -> Rates {
        Rates { alone: self.alone / self.weight, all: 1.0, dropped: self.dropped / self.weight }
    }
}
