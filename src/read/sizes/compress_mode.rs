//! What nvcc's `--compress-mode=size` would make of a file's cubins and PTX.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::spread_over;
use crate::bytes::Fields;
use crate::inventory::{Codec, Image, Kind, Role, Runtime, Unit};
use crate::read::codec::{Decoder, Packed};

const PICKS: u64 = 24;
const LARGEST_SAMPLE: usize = 2 << 20;
const LEVEL: i32 = 6;
/// That mode is zstd at one of its slowest levels, whose output is about this much of `LEVEL`'s.
const TIGHTER: f64 = 0.82;
/// An image that takes less than this of `LEVEL`'s output was built that way already.
const ALREADY_TIGHT: f64 = 0.95;

/// Images that compress alike: by kind, and by how they are stored now.
type Sort = (Kind, Option<u8>);

/// For each image in order, its size in that mode; `None` where the mode would change nothing.
pub(super) fn sizes(file: &[u8], units: &[Unit], decoder: Decoder<'_>) -> Vec<Option<u64>> {
    let sorted = || units.iter().flat_map(|unit| unit.images.iter().map(|it| (sort(unit, it), it)));
    let mut sorts: BTreeMap<Sort, Vec<&Image>> = BTreeMap::new();
    for (sort, image) in sorted() {
        if let Some(sort) = sort.filter(|_| image.stored_bytes < file.len() as u64) {
            sorts.entry(sort).or_default().push(image);
        }
    }
    let ratios: BTreeMap<_, _> =
        sorts.iter().map(|(&sort, images)| (sort, ratio(file, images, decoder))).collect();
    let size = |(sort, image): (Option<Sort>, &Image)| {
        Some((image.stored_bytes as f64 * (*ratios.get(&sort?)?)?).round() as u64)
    };
    sorted().map(size).collect()
}

/// `None` unless the image is one that nvcc puts in a fat binary.
fn sort(unit: &Unit, image: &Image) -> Option<Sort> {
    let is_from_nvcc = unit.runtime == Runtime::Cuda
        && matches!(image.role, Role::Main | Role::Relocatable)
        && matches!(image.kind, Kind::Cubin | Kind::Ptx)
        && image.shared.is_none();
    is_from_nvcc.then_some((image.kind, image.codec.map(|codec| codec as u8)))
}

/// Of the images' new size to their stored size.
fn ratio(file: &[u8], images: &[&Image], decoder: Decoder<'_>) -> Option<f64> {
    let sample_of = |(index, offset): (usize, u64)| {
        let image: &Image = images[index];
        let unpacked_offset = offset as f64 * image.bytes as f64 / image.stored_bytes as f64;
        (index, unpacked_offset as usize / LARGEST_SAMPLE)
    };
    let picks = spread_over(images.iter().map(|image| image.stored_bytes), PICKS);
    let picks: Vec<_> = picks.into_iter().map(sample_of).collect();
    let measure = |same: &[(usize, usize)]| {
        let (index, part) = same[0];
        Some((sample_ratio(file, images[index], part, decoder)?, same.len() as f64))
    };
    let samples: Vec<_> = picks.par_chunk_by(|a, b| a == b).filter_map(measure).collect();
    let count: f64 = samples.iter().map(|(_, times)| times).sum();
    let mean = samples.iter().map(|(ratio, times)| ratio * times).sum::<f64>() / count;
    let is_tight = images[0].codec == Some(Codec::Zstd) && mean * ALREADY_TIGHT > 1.0;
    (count > 0.0 && !is_tight).then_some(mean * TIGHTER)
}

/// Of an image's size at `LEVEL` to its stored size, judged by one part of it.
fn sample_ratio(file: &[u8], image: &Image, part: usize, decoder: Decoder<'_>) -> Option<f64> {
    let stream = file.slice(image.offset?, image.stored_bytes).ok()?;
    let unpacked = match image.codec {
        Some(codec) => Some(decoder.whole(Packed { codec, stream, size: image.bytes }).ok()?),
        None => None,
    };
    let bytes = unpacked.as_deref().unwrap_or(stream);
    let end = bytes.len().min((part + 1) * LARGEST_SAMPLE);
    let sample = &bytes[end.saturating_sub(LARGEST_SAMPLE)..end];
    let _share = decoder.budget.reserve(4 * LARGEST_SAMPLE);
    let packed = zstd::bulk::compress(sample, LEVEL).ok()?;
    let size = packed.len() as f64 * bytes.len() as f64 / sample.len().max(1) as f64;
    Some(size / image.stored_bytes as f64)
}
