//! Finds device code in a host file's ordinary data, in one pass over it.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, packed};
use memchr::memmem;
use rayon::prelude::*;

use super::containers::{Contained, Layout, bare_elf, container};
use crate::bundle::{Part, clang, compressed, fatbin, hcf};
use crate::bytes::{Fields, Parsed, Unreadable, before_nul, to_text};
use crate::codec::Decoder;
use crate::host::Host;
use crate::image::{self, spirv};
use crate::inventory::{Role, Runtime};

const CHUNK_BYTES: usize = 8 << 20;
/// What each hit weighs against the expansion limit.
const HIT_WEIGHT: u64 = 256;
/// Real files have a handful of look-alikes, and each may cost a walk over the rest of the file.
const MOST_FALSE_STARTS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mark {
    Fatbin,
    Bundle,
    CompressedBundle,
    Elf,
    Spirv,
    Hcf,
    GccPtx,
    TensileVariable,
}

const MARKS: [(Mark, &[u8]); 8] = [
    (Mark::Fatbin, fatbin::OPENING),
    (Mark::Bundle, clang::MAGIC),
    (Mark::CompressedBundle, compressed::MAGIC),
    (Mark::Elf, image::ELF_MAGIC),
    (Mark::Spirv, spirv::MAGIC),
    (Mark::Hcf, hcf::MARKER),
    (Mark::GccPtx, b"// BEGIN PREAMBLE"),
    (Mark::TensileVariable, b"_TENSILE_LIBPATH"),
];

/// The vectorised searcher needs SSSE3 or NEON.
static VECTORISED: LazyLock<Option<packed::Searcher>> =
    LazyLock::new(|| packed::Searcher::new(MARKS.map(|mark| mark.1)));
static PORTABLE: LazyLock<Option<AhoCorasick>> =
    LazyLock::new(|| AhoCorasick::new(MARKS.map(|mark| mark.1)).ok());

/// A mark, the piece of data that it is in, and where.
pub(super) struct Hit(Mark, usize, usize);

/// Cheap tests that rule out nearly every accidental match.
fn is_promising(mark: Mark, bytes: &[u8]) -> bool {
    match mark {
        Mark::Fatbin => {
            bytes.u16_at(18) == Ok(0x0101) && bytes.u64_at(8).is_ok_and(|size| size >= 64)
        }
        Mark::Bundle => clang::has_table(bytes),
        Mark::CompressedBundle => {
            compressed::is_compressed(bytes) && matches!(bytes.u16_at(4), Ok(1..=3))
        }
        Mark::Elf => image::kind_of(bytes).is_some(),
        // Version 1, and a capability first.
        Mark::Spirv => bytes.u16_at(6) == Ok(1) && bytes.u32_at(20) == Ok(0x2_0011),
        Mark::Hcf | Mark::GccPtx | Mark::TensileVariable => true,
    }
}

fn next_mark(window: &[u8]) -> Option<(Mark, usize)> {
    let found = match &*VECTORISED {
        Some(searcher) => searcher.find(window),
        None => PORTABLE.as_ref()?.find(window),
    }?;
    Some((MARKS[found.pattern().as_usize()].0, found.start()))
}

/// The marks in the chunk that `rest` starts with. A whole fat binary is stepped over: they can be
/// a third of a library's data.
fn marks_in_chunk(rest: &[u8]) -> Vec<(Mark, usize)> {
    let window = &rest[..rest.len().min(CHUNK_BYTES + clang::MAGIC.len())];
    let (mut marks, mut from, mut may_step) = (Vec::new(), 0, true);
    while let Some((mark, skipped)) = window.get(from..).and_then(next_mark) {
        let at = from + skipped;
        from = at + 1;
        if at >= CHUNK_BYTES || !is_promising(mark, &rest[at..]) {
            continue;
        }
        marks.push((mark, at));
        if mark == Mark::Fatbin && may_step {
            match fatbin::parse(&rest[at..]) {
                Ok((_, length)) => from = at + length,
                // Each broken one could cost a long walk.
                Err(_) => may_step = false,
            }
        }
    }
    marks
}

pub(super) fn search(data: &[&[u8]], decoder: Decoder<'_>) -> Parsed<Vec<Hit>> {
    let chunks = data.iter().enumerate().flat_map(|(piece, bytes)| {
        (0..bytes.len()).step_by(CHUNK_BYTES).map(move |start| (piece, start))
    });
    let search_chunk = |(piece, start): (usize, usize)| {
        let marks = marks_in_chunk(&data[piece][start..]);
        decoder.expansion.charge(marks.len() as u64 * HIT_WEIGHT)?;
        Ok(marks.into_iter().map(|(mark, at)| Hit(mark, piece, start + at)).collect())
    };
    let hits: Vec<Vec<Hit>> =
        chunks.collect::<Vec<_>>().into_par_iter().map(search_chunk).collect::<Parsed<_>>()?;
    Ok(hits.into_iter().flatten().collect())
}

/// Adds what the hits prove to be, and gives the bytes that it takes.
pub(super) fn add_units<'a>(
    host: &Host<'a>,
    data: &[&'a [u8]],
    hits: &[Hit],
    layout: &mut Layout<'a>,
) -> Vec<&'a [u8]> {
    // Without section names, nothing tells registered code from the rest.
    let is_unsectioned = host.sections.iter().all(|section| section.name.is_empty());
    let is_gcc = host.has_section(b".gnu.offload_funcs");
    let (mut gcc_images, mut gcc_modules) = (Vec::new(), Vec::new());
    let mut taken: Vec<&[u8]> = Vec::new();
    let mut false_starts = 0;
    for &Hit(mark, piece, at) in hits {
        let bytes = &data[piece][at..];
        if layout.has_given_up() {
            break;
        } else if taken.last().is_some_and(|last| last.as_ptr_range().contains(&bytes.as_ptr())) {
            continue;
        }
        let parsed = match mark {
            Mark::Fatbin | Mark::Bundle | Mark::CompressedBundle => {
                container(bytes, layout.decoder)
            }
            Mark::Elf => bare_elf(bytes),
            Mark::Spirv => Some(
                spirv::extent(bytes)
                    .map(|length| (vec![(None, Part::plain(&bytes[..length], None))], length)),
            ),
            Mark::Hcf => hcf::text_before(data[piece], at).map(|text| hcf_parts(text, bytes)),
            Mark::GccPtx if is_gcc => {
                taken.push(before_nul(bytes));
                gcc_modules.push(before_nul(bytes));
                continue;
            }
            Mark::GccPtx | Mark::TensileVariable => continue,
        };
        match parsed {
            Some(Ok((parts, length))) => {
                taken.push(&bytes[..length]);
                match mark {
                    Mark::Elf if is_gcc => {
                        gcc_images.extend(parts.into_iter().map(|(_, part)| part))
                    }
                    Mark::Fatbin if is_unsectioned => {
                        layout.add_by_runtime(bytes, Role::Main, parts)
                    }
                    Mark::Fatbin | Mark::Elf | Mark::Spirv => {
                        layout.add_by_runtime(bytes, Role::Embedded, parts)
                    }
                    _ => layout.add_by_runtime(bytes, Role::Main, parts),
                }
            }
            // These are too particular to be an accident, so they are damage.
            Some(Err(problem)) if matches!(mark, Mark::Fatbin | Mark::Bundle | Mark::Hcf) => {
                layout.report(bytes, problem);
            }
            Some(Err(_)) => {
                false_starts += 1;
                if let Err(refusal) = layout.decoder.expansion.charge(walked(mark, bytes)) {
                    layout.problems.push(refusal.into());
                    break;
                }
            }
            None => false_starts += 1,
        }
        if false_starts > MOST_FALSE_STARTS {
            layout.problems.push(Unreadable::because(
                "its data holds too many broken look-alikes of device code",
            ));
            break;
        }
    }
    gcc_images.extend((!gcc_modules.is_empty()).then_some(Part::PtxModules(gcc_modules)));
    if let Some(first) = taken.first().filter(|_| !gcc_images.is_empty()) {
        layout.add(first, Some(Runtime::OpenMp), Role::Main, gcc_images);
    }
    taken
}

/// The most that it can cost to rule out a look-alike. Some formats end only where a walk does.
fn walked(mark: Mark, bytes: &[u8]) -> u64 {
    if matches!(mark, Mark::Spirv | Mark::CompressedBundle) { bytes.len() as u64 } else { 0 }
}

fn hcf_parts<'a>(text: &'a [u8], from_marker: &'a [u8]) -> Parsed<(Contained<'a>, usize)> {
    let (parts, length) =
        hcf::parse(text, &from_marker[hcf::MARKER.len()..]).map_err(|error| error.within("HCF"))?;
    Ok((
        parts.into_iter().map(|part| (Some(Runtime::AdaptiveCpp), part)).collect(),
        hcf::MARKER.len() + length,
    ))
}

/// A library that loads Tensile files names them, and has a variable such as
/// `ROCBLAS_TENSILE_LIBPATH` to override its folder, here `rocblas`.
pub(super) fn tensile_folder(data: &[&[u8]], hits: &[Hit]) -> Option<String> {
    let mut variables = hits.iter().filter(|hit| hit.0 == Mark::TensileVariable).take(64);
    let folder = variables.find_map(|&Hit(_, piece, at)| {
        let before = &data[piece][..at];
        let length =
            before.iter().rev().take(32).take_while(|byte| byte.is_ascii_uppercase()).count();
        (length > 0).then(|| to_text(&before[at - length..]).to_lowercase())
    })?;
    data.iter().any(|bytes| memmem::find(bytes, b"TensileLibrary").is_some()).then_some(folder)
}
