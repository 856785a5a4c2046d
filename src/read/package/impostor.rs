//! Files that stand where a binary or package was meant, and are neither.

use super::fault::Fault;
use super::identify::{self, TAR_BLOCK, head_of};
use crate::bytes::{Fields, leading_zeros};
use crate::read::paths::file_name;

const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";
/// Real binaries that hold no device code for us: Mach-O, WebAssembly, XCOFF, the objects of MSVC's
/// link-time code generation, and Ptex textures, which end in `.ptx`.
const OTHER_BINARIES: &[&[u8]] = &[
    b"\xcf\xfa\xed\xfe",
    b"\xce\xfa\xed\xfe",
    b"\xfe\xed\xfa",
    b"\xca\xfe\xba",
    b"\0asm",
    b"\x01\xf7",
    b"\x01\xdf",
    b"\0\0\xff\xff",
    b"Ptex",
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

/// The NVIDIA Container Toolkit mounts the driver over empty files of these names, which stay
/// behind in an image that was saved from a container.
const MOUNT_POINTS: &[&str] = &[
    "libcuda.so",
    "libcudadebugger.so",
    "libnvcuvid.so",
    "libnvoptix.so",
    "libnvidia-",
    "_nvidia.so",
];

/// Whether the rest of a file that starts like no binary or package is worth a look: a script
/// can have an archive appended, and `in_file` may have something to say.
pub(super) fn deserves_second_look(name: &str, head: &[u8]) -> bool {
    head.starts_with(b"#!") || identify::named_like_code(name)
}

/// What is wrong with an argument that is no binary or package.
pub(super) fn in_argument(name: &str, bytes: &[u8]) -> Option<Fault> {
    if bytes.is_empty() {
        Some(empty())
    } else if let Some(fault) = failed_download(bytes).or_else(|| cut_magic(bytes)) {
        Some(fault)
    } else if stands_for_binary(bytes) || is_empty_tar(name, bytes) {
        None
    } else if let Some(fault) = in_file(name, bytes) {
        Some(fault)
    } else if identify::named_like_code(name) {
        Some(wrong_start(name))
    } else {
        says("neither a binary nor a package; leave it out, or skip it with --exclude")
    }
}

/// The same for a file that was found in a folder or package, where only its name says what was
/// meant. Other programs use most of these names too, so those need evidence in the bytes.
pub(super) fn in_file(name: &str, bytes: &[u8]) -> Option<Fault> {
    let head = head_of(bytes);
    if !identify::named_like_code(name) || is_empty_tar(name, bytes) {
        None
    } else if bytes.is_empty() {
        let is_mount_point = MOUNT_POINTS.iter().any(|part| file_name(name).contains(part));
        (!is_mount_point && !identify::ends_in(name, &[&["obj", "exe"]])).then(empty)
    } else if let Some(fault) = failed_download(bytes).or_else(|| error_message(bytes)) {
        Some(fault)
    } else if stands_for_binary(bytes) {
        None
    } else if identify::named_like_package(name)
        && let Some(fault) = cut_magic(bytes)
    {
        Some(fault)
    } else if identify::named_like_tar(name) && bytes.len() < 2 * TAR_BLOCK {
        Some(Fault::truncated("it is too short to be a tar archive"))
    } else if is_zeroed(head) {
        Some(Fault::damaged("it starts with nothing but zeros"))
    } else if head.iter().take(TAR_BLOCK).any(|&byte| byte == 0) {
        (identify::named_like_code_unless_text(name) || lacks_only_its_magic(head))
            .then(|| wrong_start(name))
    } else {
        (identify::named_only_like_code(name) && !is_about_code(name, head))
            .then(|| wrong_start(name))
    }
}

/// For a link that leads nowhere. Those to libraries, documents and Java's archives often lead into
/// another of a system's packages, which need not be installed.
pub(super) fn in_dangling_link(name: &str) -> Option<Fault> {
    let may_be_optional = name.split('/').any(|folder| matches!(folder, "share" | "jvm"));
    let message = "a link that leads nowhere, in place of a package";
    says(message).filter(|_| identify::named_like_package(name) && !may_be_optional)
}

pub(super) fn empty() -> Fault {
    Fault::Unreadable("an empty file; the build or download that made it may have failed".into())
}

fn says(message: &str) -> Option<Fault> {
    Some(Fault::Unreadable(message.to_owned()))
}

fn wrong_start(name: &str) -> Fault {
    let kind = if identify::named_like_package(name) { "package" } else { "binary" };
    Fault::damaged(format!("it is named like a {kind} but does not start like one"))
}

fn cut_magic(bytes: &[u8]) -> Option<Fault> {
    let cut = || Fault::truncated("only the first bytes of a package are there");
    identify::is_start_of_magic(bytes).then(cut)
}

fn is_empty_tar(name: &str, bytes: &[u8]) -> bool {
    identify::named_like_tar(name)
        && (2 * TAR_BLOCK..=1 << 20).contains(&bytes.len())
        && is_zeroed(bytes)
}

/// Whether the rest of an ELF, `ar` or PE header is in its place.
fn lacks_only_its_magic(head: &[u8]) -> bool {
    let pe_signature = head.u32_at(0x3c).and_then(|offset| head.array(offset.into()));
    (head.u32_at(20), head.u16_at(52), head.u16_at(58)) == (Ok(1), Ok(64), Ok(64))
        || head.array(66) == Ok(object::archive::TERMINATOR)
        || pe_signature == Ok(*b"PE\0\0")
}

/// Text that takes a library's name: a manual page, a record of `update-alternatives`, or a file
/// such as `README.dll`.
fn is_about_code(name: &str, head: &[u8]) -> bool {
    [".", "'\\\"", "auto\n", "manual\n"].iter().any(|start| head.starts_with(start.as_bytes()))
        || ["README.", "Makefile.", "Dockerfile."]
            .iter()
            .any(|stem| file_name(name).starts_with(stem))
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

fn failed_download(bytes: &[u8]) -> Option<Fault> {
    let text = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    let text = head_of(text).trim_ascii_start().to_ascii_lowercase();
    let has = |tag: &[u8]| memchr::memmem::find(&text, tag).is_some();
    let pages: [&[u8]; 6] = [b"<!doctype html", b"<html", b"<head", b"<body", b"<title", b"<h1"];
    if text.starts_with(LFS_POINTER) {
        says("a Git LFS pointer, not the file itself; run `git lfs pull`")
    } else if text.starts_with(b"<") && pages.into_iter().any(has) {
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
