//! Finds device code in a host file's ordinary data, in one pass over it.

use std::sync::LazyLock;

use rayon::prelude::*;

use super::containers::Layout;
use super::sidecars;
use super::table::{CONTAINERS, Container, IfUnreadable, InData};
use crate::bytes::{Parsed, Unreadable, before_nul};
use crate::inventory::{Role, Runtime};
use crate::read::bundle::{Group, Part, fatbin};
use crate::read::codec::Decoder;
use crate::read::host::{Host, cuda_runtime};
use crate::read::image;
use crate::search::Literals;

const CHUNK_BYTES: usize = 8 << 20;
/// Chunks overlap by more than the longest mark.
const OVERLAP_BYTES: usize = 64;
/// What each hit weighs against the expansion limit.
const HIT_WEIGHT: u64 = 256;
/// Real files have a handful of look-alikes, and each may cost a walk over the rest of the file.
const MOST_FALSE_STARTS: usize = 256;

/// Strings that are no container, but worth finding in the same pass.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Clue {
    GccPtx,
    Sidecar,
    CudaRuntime,
}

const CLUES: [(Clue, &[u8]); 4] = [
    (Clue::GccPtx, b"// BEGIN PREAMBLE"),
    (Clue::Sidecar, sidecars::MARKS[0]),
    (Clue::Sidecar, sidecars::MARKS[1]),
    (Clue::CudaRuntime, cuda_runtime::MARK),
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    /// By its row of the table.
    Container(usize),
    Clue(Clue),
}

struct Searcher {
    marks: Vec<Mark>,
    texts: Literals,
}

static SEARCHER: LazyLock<Searcher> = LazyLock::new(|| {
    let rows = CONTAINERS.iter().enumerate();
    let containers = rows.filter_map(|(row, it)| Some((Mark::Container(row), it.in_data?.mark)));
    let clues = CLUES.map(|(clue, text)| (Mark::Clue(clue), text));
    let (marks, texts): (_, Vec<_>) = containers.chain(clues).unzip();
    Searcher { marks, texts: Literals::new(&texts) }
});

impl Searcher {
    fn next(&self, window: &[u8]) -> Option<(Mark, usize)> {
        let found = self.texts.find(window)?;
        Some((self.marks[found.pattern().as_usize()], found.start()))
    }
}

/// Where something starts, in one of the pieces of data.
pub(super) struct Hit {
    mark: Mark,
    piece: usize,
    at: usize,
}

fn row_of(mark: Mark) -> Option<(&'static Container, InData)> {
    let Mark::Container(row) = mark else { return None };
    CONTAINERS[row].in_data.map(|in_data| (&CONTAINERS[row], in_data))
}

/// A whole fat binary is stepped over: they can be a third of a library's data.
fn hits_in_chunk(data: &[u8], piece: usize, chunk: usize) -> Vec<Hit> {
    let window = &data[..data.len().min(chunk + CHUNK_BYTES + OVERLAP_BYTES)];
    let (mut hits, mut from, mut may_step) = (Vec::new(), chunk, true);
    while let Some((mark, skipped)) = window.get(from..).and_then(|rest| SEARCHER.next(rest))
        && from + skipped < chunk + CHUNK_BYTES
    {
        let found = from + skipped;
        from = found + 1;
        let start = row_of(mark).map_or(Some(found), |(_, in_data)| (in_data.start)(data, found));
        let Some(at) = start else { continue };
        hits.push(Hit { mark, piece, at });
        if may_step && fatbin::opens(&data[at..]) {
            match fatbin::parse(&data[at..]) {
                Ok((_, length)) => from = at + length,
                // Each broken one could cost a long walk.
                Err(_) => may_step = false,
            }
        }
    }
    hits
}

pub(super) fn search(data: &[&[u8]], decoder: Decoder<'_>) -> Parsed<Vec<Hit>> {
    let chunks = data.iter().enumerate().flat_map(|(piece, bytes)| {
        (0..bytes.len()).step_by(CHUNK_BYTES).map(move |start| (piece, start))
    });
    let search_chunk = |(piece, start): (usize, usize)| {
        let hits = hits_in_chunk(data[piece], piece, start);
        decoder.expansion.charge(hits.len() as u64 * HIT_WEIGHT)?;
        Ok(hits)
    };
    // Chunks of fat binaries cost nothing, so even shares of the list would be uneven work.
    let chunks = Vec::from_iter(chunks).into_par_iter().with_max_len(1);
    let hits: Vec<Vec<Hit>> = chunks.map(search_chunk).collect::<Parsed<_>>()?;
    Ok(hits.into_iter().flatten().collect())
}

/// Adds what the hits prove to be, and gives the bytes that it takes.
pub(super) fn add_units<'a>(
    host: &Host<'a>,
    data: &[&'a [u8]],
    hits: &[Hit],
    layout: &mut Layout<'a>,
) -> Vec<&'a [u8]> {
    let is_gcc = crate::read::host::gcc_regions::has_table(host);
    let (mut gcc_images, mut gcc_modules) = (Vec::new(), Vec::new());
    let mut pool: Option<(&[u8], Role, Vec<Group<'a>>)> = None;
    let mut taken: Vec<&[u8]> = Vec::new();
    let mut false_starts = 0;
    for &Hit { mark, piece, at } in hits {
        let bytes = &data[piece][at..];
        if layout.has_given_up() {
            break;
        } else if taken.last().is_some_and(|last| last.as_ptr_range().contains(&bytes.as_ptr())) {
            continue;
        } else if mark == Mark::Clue(Clue::GccPtx) && is_gcc {
            taken.push(before_nul(bytes));
            gcc_modules.push(before_nul(bytes));
        }
        let Some((container, in_data)) = row_of(mark) else { continue };
        match container.read(bytes, layout.decoder) {
            Ok(contained) if contained.length == 0 => {}
            Ok(contained) => {
                taken.push(&bytes[..contained.length]);
                if is_gcc && bytes.starts_with(image::ELF_MAGIC) {
                    gcc_images.extend(contained.into_parts());
                } else if container.is_pooled {
                    let (.., pooled) = pool.get_or_insert((bytes, in_data.role, Vec::new()));
                    layout.pool(pooled, contained.groups);
                } else {
                    layout.add_groups(bytes, in_data.role, contained.groups);
                }
            }
            Err(problem) => match in_data.if_unreadable {
                IfUnreadable::Damage => layout.report(bytes, problem),
                IfUnreadable::Fragment => {}
                kind @ (IfUnreadable::LookAlike | IfUnreadable::CostlyLookAlike) => {
                    false_starts += 1;
                    if let Err(refusal) =
                        admit_look_alike(kind, bytes, false_starts, layout.decoder)
                    {
                        layout.problems.push(refusal);
                        break;
                    }
                }
            },
        }
    }
    if let Some((first, role, pooled)) = pool {
        layout.add_groups(first, role, pooled);
    }
    gcc_images.extend((!gcc_modules.is_empty()).then_some(Part::PtxModules(gcc_modules)));
    if let Some(first) = taken.first().filter(|_| !gcc_images.is_empty()) {
        layout.add(first, Some(Runtime::OpenMp), Role::Main, gcc_images);
    }
    taken
}

fn admit_look_alike(
    kind: IfUnreadable,
    rest: &[u8],
    count: usize,
    decoder: Decoder<'_>,
) -> Parsed<()> {
    if count > MOST_FALSE_STARTS {
        return Err(Unreadable::because(
            "its data holds too many broken look-alikes of device code",
        ));
    }
    let walked = if kind == IfUnreadable::CostlyLookAlike { rest.len() } else { 0 };
    Ok(decoder.expansion.charge(walked as u64)?)
}

/// The data from each [`cuda_runtime::MARK`] on.
pub(super) fn runtime_marks<'a>(data: &[&'a [u8]], hits: &[Hit]) -> Vec<&'a [u8]> {
    let marks = hits.iter().filter(|hit| hit.mark == Mark::Clue(Clue::CudaRuntime));
    marks.map(|hit| &data[hit.piece][hit.at..]).collect()
}

pub(super) fn hints_at_sidecars(hits: &[Hit]) -> bool {
    hits.iter().any(|hit| hit.mark == Mark::Clue(Clue::Sidecar))
}
