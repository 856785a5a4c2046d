//! Self-extracting shell scripts: text, and then archives that the script cuts out of itself.
//!
//! The script is never run. What follows it starts on the first line that begins like a package or
//! program, and the script's variables are read only to tell several parts apart.

use memchr::memmem;

use super::fault::{Fault, Result};
use super::identify::{self, HEAD_BYTES};

const ELF: &[u8] = b"\x7fELF";
/// The line that ends the script of conda's `constructor`.
const CONSTRUCTOR_END: &[u8] = b"\n@@END_HEADER@@\n";
const USTAR_OFFSET: usize = 257;

/// What follows a script, which is nothing unless it is an installer.
pub(super) fn parts(bytes: &[u8]) -> Result<Vec<&[u8]>> {
    if !bytes.starts_with(b"#!") {
        return Ok(Vec::new());
    }
    let text = &bytes[..memchr::memchr(0, bytes).unwrap_or(bytes.len())];
    let start = (text.len() < bytes.len()).then(|| payload_start(bytes, text.len())).flatten();
    let (script, payload) = bytes.split_at(start.unwrap_or(text.len()));
    if let Some(sizes) =
        numbers(script, "filesizes").filter(|_| memmem::find(script, b"akeself").is_some())
    {
        return makeself(start.map(|_| payload), &sizes);
    }
    if start.is_none() {
        return Ok(Vec::new());
    }
    if script.ends_with(CONSTRUCTOR_END) {
        return constructor(payload);
    }
    // NVIDIA's driver installer puts a decompressor first, and gives the line of what follows it.
    let stated = numbers(script, "skip").and_then(|lines| start_of_line(bytes, lines[0]));
    match stated.filter(|&at| at > script.len() && identify::format(&bytes[at..]).is_some()) {
        Some(at) => Ok(vec![&bytes[at..]]),
        None => Ok(vec![payload]),
    }
}

/// Every package and program has a zero among its first bytes, and no script has one.
fn payload_start(bytes: &[u8], first_zero: usize) -> Option<usize> {
    let from = first_zero.saturating_sub(HEAD_BYTES);
    let mut lines = memchr::memchr_iter(b'\n', &bytes[from..first_zero]).map(|at| from + at + 1);
    lines.find(|&at| bytes[at..].starts_with(ELF) || identify::format(&bytes[at..]).is_some())
}

fn start_of_line(bytes: &[u8], line: usize) -> Option<usize> {
    Some(memchr::memchr_iter(b'\n', bytes).nth(line.checked_sub(2)?)? + 1)
}

/// The value of the first line such as `name="1 2"`.
fn numbers(script: &[u8], name: &str) -> Option<Vec<usize>> {
    let assignment = format!("\n{name}=");
    let rest = &script[memmem::find(script, assignment.as_bytes())? + assignment.len()..];
    let value = str::from_utf8(&rest[..memchr::memchr(b'\n', rest)?]).ok()?;
    let words = value.trim().trim_matches('"').split(' ');
    words.map(|word| word.parse().ok()).collect()
}

fn makeself<'a>(payload: Option<&'a [u8]>, sizes: &[usize]) -> Result<Vec<&'a [u8]>> {
    let unknown =
        || Fault::Unsupported("an installer that is encrypted, encoded or cut short".into());
    let mut rest = payload.ok_or_else(unknown)?;
    let cut = || Fault::truncated("the installer is shorter than its script says");
    sizes.iter().map(|&size| rest.split_off(..size).ok_or_else(cut)).collect()
}

/// The conda program comes first, and a tar archive of packages last.
fn constructor(payload: &[u8]) -> Result<Vec<&[u8]>> {
    if identify::format(payload).is_some() {
        return Ok(vec![payload]);
    }
    let mut headers =
        memmem::find_iter(payload, b"ustar").filter_map(|at| at.checked_sub(USTAR_OFFSET));
    let start = headers.find(|&at| identify::is_tar_header(&payload[at..]));
    let start = start.ok_or_else(|| Fault::truncated("the installer ends before its packages"))?;
    Ok(vec![&payload[start..]])
}
