//! The descriptors through which DPC++ registers a linked file's images.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::clang::EntryId;
use super::{Description, Payload, Stored};
use crate::arch::{IntelIp, Target};
use crate::bytes::{Fields, Parsed, Unreadable, to_text};
use crate::inventory::{Naming, Requirements};
use crate::read::codec::Packed;
use crate::read::host::{Holds, Host};
use crate::read::image::NameAllowance;

const OFFLOAD_KIND_SYCL: u8 = 4;
const FORMAT_COMPRESSED: u8 = 4;
const IMAGE_RECORD_BYTES: usize = 16;
const ASPECT_ESIMD: u32 = 53;
/// Real tables have a few dozen sets, and each descriptor could name the same huge one.
const MOST_PROPERTY_SETS: usize = 256;
const MOST_REQUIREMENTS: usize = 256;
const MOST_DESCRIPTORS: usize = 1 << 19;
const DESCRIPTORS_IN_A_RUN: usize = 256;

#[derive(Clone, Copy)]
pub(crate) struct Descriptor {
    pub(crate) address: u64,
    /// Its place in the file, which is the order of registration.
    index: u32,
    version: u8,
    target: Target,
}

/// Everything that looks like a descriptor.
///
/// Section names vary and PE cuts them short, so descriptors are found by their first eight bytes.
pub(crate) fn descriptors(host: &Host<'_>) -> Parsed<Vec<Descriptor>> {
    let holds_pointers = |name: &[u8]| {
        name.is_empty()
            || [&b".data"[..], b".rdata", b".rodata", b".ldata", b".lrodata"]
                .iter()
                .any(|prefix| name.starts_with(prefix))
    };
    let mut found = Vec::new();
    for section in host
        .sections
        .iter()
        .filter(|section| section.holds == Holds::Data && holds_pointers(section.name))
    {
        let skip = if host.is_object() { 0 } else { section.address.wrapping_neg() % 8 };
        let words = section.bytes.tail(skip).unwrap_or_default().as_chunks::<8>().0;
        for (index, word) in words.iter().enumerate() {
            if let [version @ 1..=15, 0, OFFLOAD_KIND_SYCL, ..=15, 0, 0, 0, 0] = *word {
                let address = section.address.wrapping_add(skip + index as u64 * 8);
                if let Some(target) = target_at(host, address.wrapping_add(8)) {
                    found.push(Descriptor { address, index: found.len() as u32, version, target });
                }
                if found.len() > MOST_DESCRIPTORS {
                    return Err(Unreadable::because("it has implausibly many SYCL descriptors"));
                }
            }
        }
    }
    Ok(found)
}

fn target_at(host: &Host<'_>, address: u64) -> Option<Target> {
    let name = host.at(host.pointer(address).ok()?).ok()?.short_string(0, 64).ok()?;
    Target::from_triple(str::from_utf8(name).ok()?.trim_start_matches("llvm_"), "")
}

/// How many images the toolchain's own list (`.tgtimg`) says there are.
pub(crate) fn listed_images(host: &Host<'_>) -> usize {
    let records = host.sections_named(b".tgtimg").flat_map(|section| {
        let offsets =
            (0..section.bytes.len() / IMAGE_RECORD_BYTES).map(|index| index * IMAGE_RECORD_BYTES);
        offsets.map(|offset| section.address.wrapping_add(offset as u64))
    });
    // An incremental link pads the list with zeros.
    records.filter(|&record| host.pointer(record).is_ok_and(|image| image != 0)).count()
}

/// Each descriptor's payload, in order.
///
/// Runs of them are read in parallel, each on a share of the allowance. If one fails, all are read
/// again in turn, so the outcome is that of one thread.
pub(crate) fn payloads<'a>(
    host: &Host<'a>,
    descriptors: &[Descriptor],
) -> impl Iterator<Item = Parsed<Payload<'a>>> {
    let mut allowance = NameAllowance::for_bytes(host.bytes);
    let runs = descriptors.par_chunks(DESCRIPTORS_IN_A_RUN);
    let count = runs.len();
    let read_run = |run: &[Descriptor]| {
        let mut share = allowance.share(count);
        run.iter().map(|&it| read_descriptor(host, it, &mut share).ok()).collect::<Option<Vec<_>>>()
    };
    let whole = runs.map(read_run).collect::<Option<Vec<_>>>();
    let rest = if whole.is_some() { &[] } else { descriptors };
    let in_turn = rest.iter().map(move |&it| read_descriptor(host, it, &mut allowance));
    whole.into_iter().flatten().flatten().map(Ok).chain(in_turn)
}

fn read_descriptor<'a>(
    host: &Host<'a>,
    Descriptor { address, index, version, mut target }: Descriptor,
    allowance: &mut NameAllowance,
) -> Parsed<Payload<'a>> {
    // Version 3 dropped the manifest that came before the image.
    let spans = address.wrapping_add(match version {
        1 | 2 => 48,
        3 => 32,
        _ => return Err(Unreadable::unknown(format_args!("descriptor version {version}"))),
    });
    let (_, image) = host.span(spans)?;
    let stored = match host.at(address)?.u8_at(3)? {
        FORMAT_COMPRESSED => Stored::Packed(Packed::zstd_frame(image)?),
        _ => Stored::Plain(image),
    };
    let kernels = entry_names(host, spans.wrapping_add(16), allowance)?;
    let mut description =
        Description { kernels, descriptor: Some(index), ..Description::default() };

    let (sets, bytes) = host.span(spans.wrapping_add(32))?;
    for set in records(sets, bytes, 24).take(MOST_PROPERTY_SETS) {
        let (properties, bytes) = host.span(set.wrapping_add(8))?;
        let properties = records(properties, bytes, 32);
        match allowance.spend(host.string(set)?)? {
            b"SYCL/devicelib metadata" => description.is_support = true,
            b"SYCL/exported symbols" => description.exports |= !bytes.is_empty(),
            b"SYCL/kernel names" if description.kernels.is_empty() => {
                let names = properties.map(|property| allowance.spend(host.string(property)?));
                description.kernels = names.collect::<Parsed<_>>()?;
            }
            b"SYCL/device requirements" => {
                for property in properties.take(MOST_REQUIREMENTS) {
                    let (name, value) =
                        (allowance.spend(host.string(property)?)?, value(host, property)?);
                    if name == b"compile_target"
                        && target == Target::Spir64Gen
                        && let Some((device, naming)) = alias(value)
                    {
                        (target, description.alias) = (device, Some(naming));
                    }
                    add_requirement(&mut description.requires, name, value);
                }
            }
            _ => {}
        }
    }
    Ok(Payload { stored, label: Some(target), description: Some(Box::new(description)) })
}

/// An alias that is newer than our table names no device here, but its code does.
fn alias(value: &[u8]) -> Option<(Target, Naming)> {
    let text = to_text(&value[..value.len().min(64)]);
    let name = text.strip_prefix("intel_gpu_")?;
    let naming = if IntelIp::of_family(name).is_some() { Naming::Family } else { Naming::Device };
    Some((IntelIp::parse_compiler_name(name).map_or(Target::Spir64Gen, Target::IntelGpu), naming))
}

fn records(address: u64, bytes: &[u8], length: usize) -> impl Iterator<Item = u64> + use<> {
    (0..bytes.len() / length).map(move |index| address.wrapping_add((index * length) as u64))
}

fn entry_names<'a>(
    host: &Host<'a>,
    span: u64,
    allowance: &mut NameAllowance,
) -> Parsed<Vec<&'a [u8]>> {
    let (entries, bytes) = host.span(span)?;
    // The new driver's entries have a version and a producer where the old ones have their name.
    let (length, name_field) =
        if bytes.array(8) == Ok([1, 0, 8, 0, 0, 0, 0, 0]) { (56, 24) } else { (32, 8) };
    allowance.spend(bytes)?;
    records(entries, bytes, length)
        .map(|entry| allowance.spend(host.string(entry.wrapping_add(name_field))?))
        .collect()
}

/// A number is kept in the size field; a byte array starts with its length in bits.
fn value<'a>(host: &Host<'a>, property: u64) -> Parsed<&'a [u8]> {
    let record = host.at(property)?;
    match record.u32_at(16)? {
        1 => record.slice(24, 4),
        2 => {
            host.at(host.pointer(property.wrapping_add(8))?)?.slice(0, record.u64_at(24)?)?.tail(8)
        }
        _ => Ok(&[]),
    }
}

/// Records one property of the set `SYCL/device requirements`.
pub(super) fn add_requirement(requires: &mut Requirements, name: &[u8], value: &[u8]) {
    match name {
        b"aspects" => {
            let numbers = value.as_chunks().0.iter().take(MOST_REQUIREMENTS);
            requires.aspects = numbers.map(|number| u32::from_le_bytes(*number)).collect();
        }
        b"reqd_sub_group_size" => requires.sub_group_size = value.u32_at(0).ok(),
        _ => {}
    }
    if requires.sub_group_size == Some(1) || requires.aspects.contains(&ASPECT_ESIMD) {
        requires.sub_group_size = None;
    }
}

/// The targets in `.tgtsym`, whose strings read `sycl-TRIPLE[-PROCESSOR].SYMBOL`.
pub(crate) fn compiled_targets(host: &Host<'_>) -> Vec<Target> {
    let strings =
        host.sections_named(b".tgtsym").flat_map(|section| section.bytes.split(|&byte| byte == 0));
    let ids = strings.filter_map(|string| Some(&string[..memchr::memchr(b'.', string)?]));
    let mut distinct = BTreeSet::new();
    for id in ids.filter(|id| id.starts_with(b"sycl-")) {
        if distinct.insert(id) && distinct.len() == MOST_PROPERTY_SETS {
            break;
        }
    }
    let targets: BTreeSet<_> =
        distinct.into_iter().filter_map(|id| EntryId::new(id).target()).collect();
    targets.into_iter().collect()
}
