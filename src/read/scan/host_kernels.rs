//! Compares the kernels that host code asks for with those that the images hold.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use foldhash::{HashMap, HashSet};
use rayon::iter::Either;
use rayon::prelude::*;

use super::locate::HostFacts;
use crate::bytes::{Parsed, before_nul, to_text};
use crate::demangle::demangle;
use crate::inventory::{Binary, HostKernels, Image, KernelId, Kernels, Kind, Role, Runtime};
use crate::limits::Limits;
use crate::read::host::registration::Registrations;
use crate::read::host::{Host, gcc_regions, literals, offload_entries, records};
use crate::read::image::NameAllowance;
use crate::search::places;

const OPENING_BYTES: usize = 4;

/// A runtime, and the calls that register kernels with it.
pub(super) type Registering<'a> = (Runtime, Registrations<'a>);

/// `None` for a file that registers nothing, or lists its kernels in a table instead.
pub(super) fn registers_with(host: &Host<'_>) -> Option<Runtime> {
    let sections = [(Runtime::Cuda, records::CUDA_SECTION), (Runtime::Hip, records::HIP_SECTION)];
    let found = sections.into_iter().find(|(_, name)| host.has_section(name));
    let (runtime, _) = found.filter(|_| host.has_plain_pointers())?;
    let listed = offload_entries::kernels(host).unwrap_or_default();
    listed.iter().all(|&(other, _)| other != runtime).then_some(runtime)
}

pub(super) fn read(
    host: &Host<'_>,
    facts: &HostFacts<'_>,
    registering: Option<&Registering<'_>>,
    binary: &Binary,
) -> Parsed<HostKernels> {
    let has_runtime = |runtime| binary.units.iter().any(|unit| unit.runtime == runtime);
    if !host.has_plain_pointers() {
        let reason = "its host architecture is not supported".to_owned();
        return Ok(if binary.units.is_empty() {
            HostKernels::NotRead
        } else {
            HostKernels::Unchecked(reason)
        });
    }
    let orphans = gcc_regions_without_code(host, binary);
    if !orphans.is_empty() {
        return Ok(HostKernels::Read { runtime: Runtime::OpenMp, held: Vec::new(), orphans });
    }
    let ids: HashMap<&[u8], KernelId> =
        binary.names().iter().map(String::as_bytes).zip(0..).collect();
    // A unit whose names cannot be known may hold any of them. LTO-IR beside other code is the same.
    let is_opaque = |it: &Image| it.kernels == Kernels::Unknown && it.role != Role::Embedded;
    let may_hide = binary.units.iter().any(|unit| {
        let is_readable = unit.images.iter().any(|it| matches!(it.kernels, Kernels::Known(_)));
        unit.images.iter().any(|it| is_opaque(it) && !(it.kind == Kind::LtoIr && is_readable))
    });

    let mut asked =
        offload_entries::kernels(host).map_err(|error| error.within("offload entries"))?;
    if facts.is_sycl || has_runtime(Runtime::Sycl) {
        let names = facts.plain_data.iter().flat_map(|data| literals::sycl_kernel_names(data));
        let mut allowance = NameAllowance::for_bytes(host.bytes);
        for name in names {
            if ids.contains_key(allowance.spend(name)?) || literals::can_name_kernel(name) {
                asked.push((Runtime::Sycl, name));
            }
        }
    }
    if let Some(&(runtime, ref registrations)) = registering {
        // A split library's kernels are in other files, so any C++ name may be one.
        let is_kernel =
            |name: &[u8]| ids.contains_key(name) || (facts.is_split && name.starts_with(b"_Z"));
        let names = registrations.kernels(&is_kernel);
        let units = binary.units.iter().filter(|unit| unit.runtime == runtime);
        let has_kernels = units
            .flat_map(|unit| &unit.images)
            .any(|image| image.role == Role::Main && !image.kernels.known().is_empty());
        // An object's relocations leave no doubt: a device link's registers nothing itself.
        if names.is_empty() && has_kernels && !(host.is_object() && host.processor().is_some()) {
            // Whatever the calls are, each passes a string, so only a string can name a lost kernel.
            let is_stray = |name: &[u8]| !ids.contains_key(name) && names_function(name);
            if let Some(stray) = strings(host, facts, Opening::of([&b"_Z"[..]]))
                .find_first(|name| is_stray(name) && !may_hide)
            {
                let stray = to_text(stray);
                return Err(format!(
                    "cannot tell whether it registers {stray}, which no image holds"
                )
                .into());
            }
            let held = (0..binary.names().len() as KernelId).collect();
            return Ok(HostKernels::Read { runtime, held, orphans: Vec::new() });
        }
        asked.extend(names.into_iter().map(|name| (runtime, name)));
    }

    // Names are long and mostly held, so only the others are sorted.
    let first = asked.par_iter().map(|&(runtime, name)| (name, runtime)).min().map(|(_, it)| it);
    let (mut held, mut asked): (Vec<_>, Vec<_>) = asked
        .into_par_iter()
        .partition_map(|it| ids.get(it.1).map_or(Either::Right(it), |&id| Either::Left(id)));
    held.sort_unstable();
    held.dedup();
    if registering.is_some() && !host.is_object() {
        held.extend(named_in_data(host, facts, binary, &held));
        held.sort_unstable();
    }
    asked.sort_unstable_by_key(|&(runtime, name)| (name, runtime));
    asked.dedup_by_key(|&mut (_, name)| name);
    asked.retain(|_| !may_hide);
    let orphans = asked.iter().map(|(_, name)| to_text(name).into_owned()).collect();
    let runtime = asked.first().map(|&(runtime, _)| runtime).or(first);
    Ok(runtime.map_or(HostKernels::NotRead, |runtime| HostKernels::Read { runtime, held, orphans }))
}

/// That host code never asks for a kernel excuses its gaps, so this must not rest on our following
/// every call. These are the kernels besides the sorted `held` whose names the host has as strings.
fn named_in_data(
    host: &Host<'_>,
    facts: &HostFacts<'_>,
    binary: &Binary,
    held: &[KernelId],
) -> Vec<KernelId> {
    let registered = binary.images().filter(|image| image.role != Role::Embedded);
    let mut is_open = vec![false; binary.names().len()];
    registered.flat_map(|image| image.kernels.known()).for_each(|&id| is_open[id as usize] = true);
    held.iter().for_each(|&id| is_open[id as usize] = false);
    let names = binary.names().iter().map(String::as_bytes).zip(0..);
    let open: HashMap<_, KernelId> = names.filter(|&(_, id)| is_open[id as usize]).collect();
    if open.is_empty() {
        return Vec::new();
    }
    let opening = Opening::of(open.keys().copied());
    let named = strings(host, facts, opening).filter_map(|string| open.get(string).copied());
    let is_named: Vec<_> = is_open.iter().map(|_| AtomicBool::new(false)).collect();
    named.for_each(|id| is_named[id as usize].store(true, Relaxed));
    open.into_values().filter(|&id| is_named[id as usize].load(Relaxed)).collect()
}

/// The host's own string literals that start with an `opening`.
fn strings<'a>(
    host: &Host<'_>,
    facts: &HostFacts<'a>,
    opening: Opening,
) -> impl ParallelIterator<Item = &'a [u8]> {
    const CHUNK_BYTES: usize = 4 << 20;
    let sections: Vec<_> =
        host.literal_sections().map(|section| section.bytes.as_ptr_range()).collect();
    let is_literal = move |data: &&&[u8]| sections.iter().any(|it| it.contains(&data.as_ptr()));
    let starts_one =
        move |[before, next @ ..]: &[u8; OPENING_BYTES + 1]| (*before == 0) & opening.fits(next);
    let chunks = facts
        .plain_data
        .iter()
        .filter(is_literal)
        .flat_map(|&data| (0..data.len()).step_by(CHUNK_BYTES).map(move |start| (data, start)));
    let chunks = Vec::from_iter(chunks).into_par_iter().with_max_len(1);
    chunks.flat_map_iter(move |(data, start)| {
        let window = &data[start..data.len().min(start + CHUNK_BYTES + OPENING_BYTES)];
        let zeros = places(window, starts_one).take_while(|&at| at < CHUNK_BYTES);
        let starts =
            (start == 0).then_some(0).into_iter().chain(zeros.map(move |at| start + at + 1));
        starts.map(|start| before_nul(&data[start..]))
    })
}

/// The least and the greatest byte that some names have in each of their first places. Most of a
/// host's constants are numbers, whose zeros would otherwise make millions of strings.
#[derive(Clone, Copy)]
struct Opening([(u8, u8); OPENING_BYTES]);

impl Opening {
    fn of<'n>(prefixes: impl IntoIterator<Item = &'n [u8]>) -> Self {
        let mut bounds = [(u8::MAX, 0); OPENING_BYTES];
        for prefix in prefixes {
            for (at, (least, most)) in bounds.iter_mut().enumerate() {
                let (low, high) = prefix.get(at).map_or((0, u8::MAX), |&byte| (byte, byte));
                (*least, *most) = (low.min(*least), high.max(*most));
            }
        }
        Self(bounds)
    }

    #[inline(always)]
    fn fits(self, bytes: &[u8; OPENING_BYTES]) -> bool {
        let bytes = bytes.iter().zip(self.0);
        bytes.fold(true, |all, (&byte, (least, most))| all & (least <= byte) & (byte <= most))
    }
}

fn names_function(string: &[u8]) -> bool {
    let name = str::from_utf8(string).ok().filter(|name| name.starts_with("_Z"));
    name.is_some_and(|name| demangle(name, Limits::default().demangle_depth).ends_with(')'))
}

/// libgomp pairs the host's regions with an image's by their places, so their numbers must agree.
/// Without symbols, the last ones stand for those that are missing.
fn gcc_regions_without_code(host: &Host<'_>, binary: &Binary) -> Vec<String> {
    let mut regions = gcc_regions::functions(host);
    let units = binary.units.iter().filter(|unit| unit.runtime == Runtime::OpenMp);
    let images = units.flat_map(|unit| &unit.images).filter(|_| !regions.is_empty());
    if images.clone().any(|image| image.kernels == Kernels::Unknown) {
        return Vec::new();
    }
    let compiled = images.map(|image| {
        let names = image.kernels.known().iter().map(|&id| binary.name(id).replace('$', "."));
        names.filter(|name| name.contains("._omp_fn.")).collect::<HashSet<_>>()
    });
    let fewest = compiled.min_by_key(HashSet::len).unwrap_or_default();
    regions.sort_by_key(|region| !fewest.contains(region));
    let mut lacking = regions.split_off(fewest.len().min(regions.len()));
    lacking.sort_unstable();
    lacking
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_opening_fits_every_name_however_short_and_no_run_of_zeros() {
        let opening = Opening::of([&b"_Z4fillv"[..], b"scale", b"k"]);
        for (bytes, fits) in
            [(b"_Z4f", true), (b"scal", true), (b"k\0\xff\x01", true), (b"\0\0\0\0", false)]
        {
            assert_eq!(opening.fits(bytes), fits, "{bytes:?}");
        }
    }
}
