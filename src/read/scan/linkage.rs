//! Decodes again, in full, the few images of a device link whose symbols or virtual architecture
//! can decide a launch. For the rest, kernel names are enough.

use std::collections::{BTreeMap, BTreeSet};

use super::containers::{Layout, Located};
use super::names;
use crate::arch::{NVIDIA_ARCHITECTURES, Target};
use crate::bytes::{Parsed, to_text};
use crate::inventory::{CubBuild, Image, Kind, Linkage, SymbolDigest, Unit};
use crate::read::bundle::{Part, Stored};
use crate::read::codec::{Decoder, Packed};
use crate::read::image::linkage;

/// Sets `UnitSide::linkage`. Needs `Unit::linked_into` and `UnitSide::used_variables`.
pub(super) fn read(
    units: &mut [Unit],
    origins: &[&Located<'_>],
    names: &[String],
    only_for: &[Target],
    layout: &Layout<'_>,
) -> Parsed<()> {
    let mut links: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (copy, unit) in units.iter().enumerate() {
        if let Some(link) = unit.linked_into {
            links.entry(link).or_default().push(copy);
        }
    }
    if links.is_empty() {
        return Ok(());
    }
    let number = |gpu: &Target| if let Target::Sm(arch) = gpu { Some(arch.number) } else { None };
    let asked: Vec<u32> = match only_for {
        // The last stands for the GPUs to come, which only plain PTX reaches.
        [] => NVIDIA_ARCHITECTURES.iter().copied().chain([9_990]).collect(),
        _ => only_for.iter().filter_map(number).collect(),
    };
    let is_cub: Vec<bool> = names.iter().map(|name| CubBuild::of(name).is_some()).collect();
    for (link, copies) in links {
        let images = copies.iter().flat_map(|&copy| &units[copy].images);
        let has_cub = images.flat_map(|it| it.kernels.known()).any(|&id| is_cub[id as usize]);
        let has_variables = copies.iter().any(|&it| !units[it].host.used_variables.is_empty());
        let gpus = relinked_gpus(&asked, units, link, &copies, has_cub);
        for copy in copies {
            let is_wanted = |image: &Image| gpus.iter().any(|&gpu| runs(image, gpu));
            units[copy].host.linkage = read_unit(&units[copy], origins[copy], is_wanted, layout)?;
        }
        let is_asked =
            |image: &Image| only_for.is_empty() || asked.iter().any(|&gpu| runs(image, gpu));
        let is_wanted = |image: &Image| (has_cub || has_variables) && is_asked(image);
        units[link].host.linkage = read_unit(&units[link], origins[link], is_wanted, layout)?;
    }
    Ok(())
}

fn runs(image: &Image, gpu: u32) -> bool {
    match (image.kind, image.target) {
        (Kind::Cubin, Target::Sm(arch)) => arch.cubin_fits(gpu),
        (Kind::Ptx, Target::Compute(arch)) => arch.ptx_runs_on(gpu),
        _ => false,
    }
}

/// The GPUs for which the driver links again, and may get another result than nvlink did: because
/// it must leave a copy out, because it takes code that nvlink never saw, or because CUB will ask
/// what it got.
fn relinked_gpus(
    gpus: &[u32],
    units: &[Unit],
    link: usize,
    copies: &[usize],
    has_cub: bool,
) -> Vec<u32> {
    let linked = &units[link].images;
    let is_served = |gpu| {
        linked.iter().any(|it| matches!(it.target, Target::Sm(arch) if arch.cubin_runs_on(gpu)))
    };
    let number = |image: &Image| match image.target {
        Target::Sm(arch) | Target::Compute(arch) => Some(arch.number),
        _ => None,
    };
    let seen: BTreeSet<_> = linked.iter().filter_map(number).collect();
    let is_unseen = |copy: usize, gpu| {
        let fitting = units[copy].images.iter().filter(|image| runs(image, gpu));
        let numbers: Vec<_> = fitting.filter_map(number).collect();
        numbers.is_empty() || !numbers.iter().all(|number| seen.contains(number))
    };
    let may_differ = |gpu| has_cub || copies.iter().any(|&copy| is_unseen(copy, gpu));
    gpus.iter().copied().filter(|&gpu| !is_served(gpu) && may_differ(gpu)).collect()
}

/// One for each image, or none at all.
fn read_unit(
    unit: &Unit,
    origin: &Located<'_>,
    is_wanted: impl Fn(&Image) -> bool,
    &Layout { decoder, early, .. }: &Layout<'_>,
) -> Parsed<Vec<Option<Linkage>>> {
    // A concatenated entry is several images.
    if origin.parts.len() != unit.images.len() || !unit.images.iter().any(&is_wanted) {
        return Ok(Vec::new());
    }
    let read = |(image, part): (&Image, &Part<'_>)| match part {
        Part::Cuda(entry) if is_wanted(image) && !entry.is_opaque() && !entry.is_concatenated() => {
            match entry.stored()? {
                Stored::Plain(bytes) => read_image(image, bytes, decoder).map(Some),
                Stored::Packed(packed) => {
                    let stream = early.restored(packed.stream, decoder.budget)?;
                    read_image(image, &decoder.whole(Packed { stream, ..packed })?, decoder)
                        .map(Some)
                }
            }
        }
        _ => Ok(None),
    };
    unit.images.iter().zip(&origin.parts).map(read).collect()
}

fn read_image(image: &Image, bytes: &[u8], decoder: Decoder<'_>) -> Parsed<Linkage> {
    let virtual_architecture = match image.target {
        Target::Compute(arch) => Some(arch.number),
        _ => linkage::virtual_architecture(bytes)?,
    };
    let symbols = linkage::symbols(bytes, image.kind)?;
    let mut defined: Vec<_> = symbols.defined.into_iter().map(SymbolDigest::of).collect();
    defined.sort_unstable();
    let needed: Vec<_> = symbols.needed.iter().map(|name| to_text(name).into_owned()).collect();
    let digests =
        |(user, used): (Option<_>, _)| (user.map(SymbolDigest::of), SymbolDigest::of(used));
    let uses: Vec<_> = symbols.uses.into_iter().map(digests).collect();
    decoder.expansion.charge((size_of_val(&*defined) + size_of_val(&*uses)) as u64)?;
    names::charge(&needed, decoder)?;
    Ok(Linkage { virtual_architecture, defined, needed, uses })
}
