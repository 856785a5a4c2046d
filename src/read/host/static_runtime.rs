//! Finds the functions of a CUDA runtime that was linked statically, with or without symbols.
//!
//! Each public function passes its own name to profilers, so it is the one that refers to that string.

use std::ops::Range;

use super::code::Place;
use super::{Host, Section};
use crate::bytes::Fields;
use crate::search::Literals;

/// Of the name of every such function.
const PREFIX: &[u8] = b"cuda";
/// More strings than this are not the runtime's own.
const MOST_STRINGS: usize = 256;
/// The runtime's take well under 1,000 bytes.
const LONGEST_FUNCTION: u64 = 4096;
/// The runtime is one object, with less code than this.
const RUNTIME_BYTES: u64 = 1 << 20;

/// Where the functions with these names start, sorted. `None` if none could be found.
pub(super) fn functions(host: &Host<'_>, names: &[&str]) -> Option<Vec<u64>> {
    // `functions_naming` could do nothing with the strings.
    host.frame_index.as_ref()?;
    // A search looks at the first bytes, and thousands of strings start as these do.
    let endings: Vec<_> = names.iter().map(|name| format!("{}\0", &name[PREFIX.len()..])).collect();
    let endings = Literals::new(&Vec::from_iter(endings.iter().map(String::as_bytes)));
    let mut strings = Vec::new();
    for section in host.literal_sections() {
        let before = endings.find_iter(section.bytes).map(|it| &section.bytes[..it.start()]);
        let starts = before.filter_map(|before| before.strip_suffix(PREFIX)).map(<[u8]>::len);
        strings.extend(starts.take(MOST_STRINGS).map(|at| &section.bytes[at..]));
    }
    functions_naming(host, &strings, &[])
}

/// The same, given the file's bytes from wherever it has one of their names.
///
/// The code around the sorted addresses `near` is searched first, and the rest only if it has none.
pub(super) fn functions_naming(host: &Host<'_>, names: &[&[u8]], near: &[u64]) -> Option<Vec<u64>> {
    // Without this, a function cannot be told from the next.
    host.frame_index.as_ref()?;
    let mut strings = Vec::new();
    for section in host.literal_sections() {
        let starts = names.iter().filter_map(|name| section.bytes.element_offset(name.first()?));
        strings.extend(starts.take(MOST_STRINGS).map(|at| section.address.wrapping_add(at as u64)));
    }
    strings.sort_unstable();
    let is_near = |(section, range): &(&Section<'_>, Range<usize>)| {
        let [start, end] =
            [range.start, range.end].map(|at| section.address.wrapping_add(at as u64));
        let next = near.partition_point(|&at| at < start.saturating_sub(RUNTIME_BYTES));
        near.get(next).is_some_and(|&at| at < end.saturating_add(RUNTIME_BYTES))
    };
    let chunks: (Vec<_>, Vec<_>) = host.code_chunks().into_iter().partition(is_near);
    <[_; 2]>::from(chunks).into_iter().find_map(|chunks| {
        let references = host.references_from(chunks, &strings).into_iter();
        let functions = references.filter_map(|(_, from)| host.function_around(from.at));
        let mut starts: Vec<u64> = functions.map(|function| function.start).collect();
        starts.sort_unstable();
        starts.dedup();
        (!starts.is_empty()).then_some(starts)
    })
}

/// As much of the function at an address as could be the runtime's.
pub(super) fn code(host: &Host<'_>, address: u64) -> Option<Range<u64>> {
    let code = host.function_at(address)?;
    Some(code.start..code.end.min(code.start.saturating_add(LONGEST_FUNCTION)))
}

/// Whether the function at an address has one of these names.
pub(super) fn is_function(host: &Host<'_>, address: u64, names: &[&[u8]]) -> bool {
    let Some(code) = code(host, address) else { return false };
    let literal = |place: Place| host.at(place.here()?).ok()?.short_string(0, 64).ok();
    host.references_in(code)
        .into_iter()
        .filter_map(|(_, to)| literal(to))
        .any(|it| names.contains(&it))
}
