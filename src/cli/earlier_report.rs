//! Tells a report that fatscope wrote from any other file, by its content.

use std::path::Path;

use memchr::memmem;

use crate::read::storage::map_file;
use crate::text_file::open_regular;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    /// No file, or an empty one.
    Nothing,
    /// From `check` or `diff`.
    Verdict,
    Listing,
    /// A listing as JSON, which `diff` can open if it has kernel names.
    Inventory {
        has_names: bool,
    },
    Other,
}

const VERDICT_STARTS: &[&str] =
    &["## fatscope: ", "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"fatscope\""];
const LISTING_STARTS: &[&str] = &[
    "binary\ttarget",
    "binary\tunit\ttarget\t",
    "bytes\ttargets\tcopies\t",
    "| Vendor | Architecture | ",
    "no device code ",
];

pub(super) fn content(path: &Path) -> Content {
    if !path.metadata().is_ok_and(|file| file.len() > 0) {
        return Content::Nothing;
    }
    let bytes = open_regular(path).and_then(|file| map_file(&file));
    bytes
        .ok()
        .and_then(|bytes| str::from_utf8(&bytes).ok().map(recognise))
        .unwrap_or(Content::Other)
}

fn recognise(text: &str) -> Content {
    let has = |part: &str| memmem::find(text.as_bytes(), part.as_bytes()).is_some();
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    let first_key = text.strip_prefix("{\"schema\":").and_then(|rest| rest.split('"').nth(1));
    let is_page = text.starts_with("<!doctype html>") && has("<footer>fatscope ");
    // A document or a log may quote a table.
    let is_own_text = || !has("```") && !has("$ fatscope ");
    match first_key {
        Some("verdict") => Content::Verdict,
        Some("binaries") => Content::Inventory { has_names: !has("\"depth\":\"targets\"") },
        _ if is_page && has("<title>fatscope list ") => Content::Listing,
        _ if is_page || starts_with_any(VERDICT_STARTS) => Content::Verdict,
        _ if text.starts_with("{\"$schema\":") && has("\"driver\":{\"name\":\"fatscope\"") => {
            Content::Verdict
        }
        _ if is_own_text() && ends_in_verdict(text) => Content::Verdict,
        _ if starts_with_any(LISTING_STARTS) || is_short_listing(text) => Content::Listing,
        _ if is_own_text() && text.lines().any(is_total) => Content::Listing,
        _ => Content::Other,
    }
}

/// Such as `fail: 1 error`, which may be wrapped onto indented lines.
fn ends_in_verdict(text: &str) -> bool {
    let line = text.lines().rfind(|line| !line.starts_with(' ')).unwrap_or_default();
    let Some(("pass" | "fail" | "incomplete", summary)) = line.split_once(": ") else {
        return false;
    };
    let noun = summary.split([' ', ',', ';']).nth(1).unwrap_or_default().trim_end_matches('s');
    matches!(noun, "finding" | "error" | "warning" | "note" | "part")
}

/// Such as `1 binary, 2 images, 2 kernels, 11.7 kB of device code`.
fn is_total(line: &str) -> bool {
    line.starts_with(|first: char| first.is_ascii_digit()) && line.ends_with("B of device code")
}

/// Variant properties, or the sentence that stands in place of a Markdown table.
fn is_short_listing(text: &str) -> bool {
    match text.split_once('\n') {
        Some(("property", rest)) => rest.lines().all(|line| line.contains(" :: ")),
        Some((line, "")) => {
            line.contains("his build") && (line.contains("GPU") || line.contains("device code"))
        }
        _ => false,
    }
}
