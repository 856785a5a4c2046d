//! Files that stand where a binary or package was meant, and are neither.

use super::fault::Fault;
use super::identify::{self, TAR_BLOCK, head_of};
use crate::bytes::leading_zeros;

const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";
/// Real binaries that hold no device code for us: Mach-O, WebAssembly, XCOFF, and the objects of
/// MSVC's link-time code generation.
const OTHER_BINARIES: &[&[u8]] = &[
    b"\xcf\xfa\xed\xfe",
    b"\xce\xfa\xed\xfe",
    b"\xca\xfe\xba\xbe",
    b"\0asm",
    b"\x01\xf7",
    b"\x01\xdf",
    b"\0\0\xff\xff",
];
/// A longer text is a document, whatever words it has.
const LONGEST_ERROR_MESSAGE: usize = 512;
const ERROR_PHRASES: &[&str] = &[
    "not found",
    "forbidden",
    "unauthorized",
    "access denied",
    "bad request",
    "bad gateway",
    "gateway timeout",
    "server error",
    "service unavailable",
    "too many requests",
    "rate limit",
    "\"error",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Argument,
    Found,
    AmongTests,
}

/// Whether the rest of a file that starts like no binary or package is worth a look: a script
/// can have an archive appended, and `fault` may have something to say.
pub(super) fn deserves_second_look(name: &str, head: &[u8]) -> bool {
    head.starts_with(b"#!") || head.starts_with(LFS_POINTER) || identify::named_like_code(name)
}

/// What is wrong with a file that is no binary or package, if one was meant.
pub(super) fn fault(name: &str, standing: Standing, bytes: &[u8]) -> Option<Fault> {
    let is_argument = standing == Standing::Argument;
    if bytes.starts_with(LFS_POINTER) && (is_argument || identify::named_like_code(name)) {
        return says("a Git LFS pointer, not the file itself; run `git lfs pull`");
    }
    let as_package = || (is_argument || identify::named_like_package(name)).then_some(());
    as_package()
        .and_then(|()| no_package(name, is_argument, bytes))
        .or_else(|| no_binary(name, standing, bytes))
}

pub(super) fn empty() -> Fault {
    Fault::Unreadable("an empty file; the build or download that made it may have failed".into())
}

fn says(message: &str) -> Option<Fault> {
    Some(Fault::Unreadable(message.to_owned()))
}

fn no_package(name: &str, is_argument: bool, bytes: &[u8]) -> Option<Fault> {
    let named_like_tar = identify::named_like_tar(name);
    let named_like_package = identify::named_like_package(name);
    if bytes.is_empty() {
        Some(empty())
    } else if let Some(fault) = error_page(bytes) {
        Some(fault)
    } else if identify::is_start_of_magic(bytes) {
        Some(Fault::truncated("only the first bytes of a package are there"))
    } else if !named_like_package {
        None
    } else if let Some(fault) = error_message(bytes) {
        Some(fault)
    } else if named_like_tar && bytes.len() < 2 * TAR_BLOCK {
        Some(Fault::truncated("it is too short to be a tar archive"))
    } else if named_like_tar && bytes.len() <= 1 << 20 && is_zeroed(bytes) {
        None
    } else if bytes.iter().take(512).any(|&byte| byte == 0) || (is_argument && !is_link(bytes)) {
        Some(Fault::damaged("it is named like a package but does not start like one"))
    } else {
        None
    }
}

fn no_binary(name: &str, standing: Standing, bytes: &[u8]) -> Option<Fault> {
    let is_meant = identify::named_like_library(name)
        || (identify::named_like_binary(name) && standing != Standing::AmongTests);
    if !is_meant || bytes.is_empty() {
        None
    } else if is_zeroed(head_of(bytes)) {
        Some(Fault::damaged("it is named like a binary but starts with nothing but zeros"))
    } else if let Some(fault) = error_page(bytes).or_else(|| error_message(bytes)) {
        Some(fault)
    } else if standing == Standing::Argument && !stands_for_binary(bytes) {
        Some(Fault::damaged("it is named like a binary but does not start like one"))
    } else {
        None
    }
}

fn stands_for_binary(bytes: &[u8]) -> bool {
    OTHER_BINARIES.iter().any(|magic| bytes.starts_with(magic))
        || is_link(bytes)
        || is_linker_script(head_of(bytes))
}

fn is_zeroed(bytes: &[u8]) -> bool {
    leading_zeros(bytes) == bytes.len()
}

/// Git and zip programs store a symbolic link as its target's name where they cannot make one.
fn is_link(bytes: &[u8]) -> bool {
    let Ok(target) = str::from_utf8(head_of(bytes).trim_ascii_end()) else { return false };
    !target.contains(char::is_control) && identify::named_like_code(target)
}

fn is_linker_script(head: &[u8]) -> bool {
    let is_command = |before: &[u8]| {
        ["INPUT", "GROUP"].iter().any(|name| before.trim_ascii_end().ends_with(name.as_bytes()))
    };
    !head.contains(&0) && memchr::memchr_iter(b'(', head).any(|at| is_command(&head[..at]))
}

fn error_page(bytes: &[u8]) -> Option<Fault> {
    let text = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    let text = head_of(text).trim_ascii_start().to_ascii_lowercase();
    let has = |tag: &[u8]| memchr::memmem::find(&text, tag).is_some();
    let pages: [&[u8]; 6] = [b"<!doctype html", b"<html", b"<head", b"<body", b"<title", b"<h1"];
    if text.starts_with(b"<") && pages.into_iter().any(has) {
        says("an HTML page, not a binary or package; a download may have failed")
    } else if text.starts_with(b"<") && has(b"<error") {
        says("a server's XML error page, not a binary or package; a download may have failed")
    } else {
        None
    }
}

/// Such as `404: Not Found`, in plain text or JSON.
fn error_message(bytes: &[u8]) -> Option<Fault> {
    let text = str::from_utf8(bytes.get(..=LONGEST_ERROR_MESSAGE).map_or(bytes, |_| &[])).ok()?;
    let text = text.to_ascii_lowercase();
    let is_error = ERROR_PHRASES.iter().any(|phrase| text.contains(phrase));
    let message = "a server's error message, not a binary or package; a download may have failed";
    (is_error && !is_linker_script(bytes)).then(|| Fault::Unreadable(message.into()))
}
