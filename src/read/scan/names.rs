//! One binary's table of kernel names, filled from many threads and sorted at the end.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashMap;
use rayon::prelude::*;

use crate::bytes::{Parsed, to_text};
use crate::inventory::{Image, KernelId, Kernels, Unit};
use crate::limits::Limits;
use crate::read::codec::Decoder;
use crate::read::storage::lock;

const SHARDS: usize = 16;
/// A name stays in memory for the whole run, so it weighs more than bytes that only pass through.
const WEIGHT: usize = 4;
const OVERHEAD_BYTES: usize = 64;

/// Counts names that are kept against the expansion limit.
pub(super) fn charge(
    names: impl IntoIterator<Item: AsRef<str>>,
    decoder: Decoder<'_>,
) -> Parsed<()> {
    let weights = names.into_iter().map(|name| name.as_ref().len() * WEIGHT + OVERHEAD_BYTES);
    Ok(decoder.expansion.charge(weights.sum::<usize>() as u64)?)
}

#[derive(Default)]
pub(super) struct NameTable {
    shards: [Mutex<HashMap<Box<str>, KernelId>>; SHARDS],
    count: AtomicU64,
}

impl NameTable {
    fn shard(&self, name: &[u8]) -> MutexGuard<'_, HashMap<Box<str>, KernelId>> {
        let shard = name.len() + name.get(name.len() / 2).map_or(0, |&byte| usize::from(byte));
        lock(&self.shards[shard % SHARDS])
    }

    pub(super) fn find(&self, name: &[u8]) -> Option<KernelId> {
        self.shard(name).get(&*to_text(name)).copied()
    }

    /// A provisional number for the name, which `finish` replaces.
    pub(super) fn intern(&self, name: &[u8], decoder: Decoder<'_>) -> Parsed<KernelId> {
        let limits = decoder.limits;
        if name.len() as u64 > limits.name_length {
            let what = format_args!("a kernel name of {} bytes", name.len());
            return Err(Limits::refusal(what, "name-length", limits.name_length).into());
        }
        let mut names = self.shard(name);
        let name = to_text(name);
        if let Some(&id) = names.get(&*name) {
            return Ok(id);
        }
        let id = self.count.fetch_add(1, Relaxed);
        if id >= limits.names.min(KernelId::MAX.into()) {
            return Err(Limits::refusal("too many kernel names", "names", limits.names).into());
        }
        charge([&name], decoder)?;
        names.insert(name.into(), id as KernelId);
        Ok(id as KernelId)
    }

    /// Sorts the names, and renumbers the images' kernels to match.
    pub(super) fn finish(self, units: &mut [Unit]) -> Vec<String> {
        let shards = self.shards.into_iter();
        let mut names: Vec<_> = shards
            .flat_map(|shard| shard.into_inner().unwrap_or_else(PoisonError::into_inner))
            .collect();
        names.par_sort_unstable();
        let mut final_ids =
            vec![0; names.iter().map(|&(_, id)| id as usize + 1).max().unwrap_or(0)];
        for (position, &(_, id)) in names.iter().enumerate() {
            final_ids[id as usize] = position as KernelId;
        }
        let images =
            units.par_iter_mut().flat_map(|unit| unit.images.par_iter_mut().with_min_len(64));
        images.for_each(|image| renumber(image, &final_ids));
        names.into_iter().map(|(name, _)| name.into()).collect()
    }
}

fn renumber(image: &mut Image, final_ids: &[KernelId]) {
    let Kernels::Known(provisional) = &mut image.kernels else { return };
    let mut ids = std::mem::take(provisional).into_vec();
    ids.iter_mut().for_each(|id| *id = final_ids[*id as usize]);
    if !image.bodies.is_empty() {
        let mut kernels: Vec<_> = ids.iter().zip(&image.bodies).collect();
        // A PTX kernel may be declared before it is defined.
        kernels.sort_unstable_by_key(|&(id, body)| (id, std::cmp::Reverse(body.bytes)));
        kernels.dedup_by_key(|&mut (id, _)| id);
        image.bodies = kernels.into_iter().map(|(_, &body)| body).collect();
    }
    ids.sort_unstable();
    ids.dedup();
    *provisional = ids.into();
    if let Some(requires) = &mut image.requires {
        requires.foreign_wavefront.iter_mut().for_each(|id| *id = final_ids[*id as usize]);
        requires.foreign_wavefront.sort_unstable();
        requires.foreign_wavefront.dedup();
    }
}
