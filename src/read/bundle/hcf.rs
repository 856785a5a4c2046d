//! AdaptiveCpp's container (HCF): a tree written as text, a marker, then the images.

use memchr::memmem;

use super::{Contained, Description, Part, Stored, plausible_count};
use crate::arch::Target;
use crate::bytes::{Fields, Parsed, Unreadable, to_text};
use crate::inventory::Runtime;
use crate::read::codec::Decoder;
use crate::read::image::NameAllowance;

/// How the marker ends, after `__acpp` or the older `__hipsycl`.
pub(crate) const MARKER: &[u8] = b"_hcf_binary_appendix";
const DEEPEST_NODE: usize = 32;

/// Where the text starts that ends in the marker at `at`. `None` for the runtime's own string.
pub(crate) fn start_in_data(bytes: &[u8], at: usize) -> Option<usize> {
    let before = &bytes[..at];
    let before = before.strip_suffix(b"__acpp").or_else(|| before.strip_suffix(b"__hipsycl"))?;
    let is_text = |byte: u8| byte.is_ascii_graphic() || b" \n".contains(&byte);
    // Never past an earlier marker, or a file full of them would be walked once for each.
    let is_own = |&end: &usize| is_text(before[end - 1]) && !before[..end].ends_with(MARKER);
    let text = &before[before.len() - (1..=before.len()).rev().take_while(is_own).count()..];
    let start = memmem::rfind(text, b"generator=").filter(|_| text.ends_with(b"\n"))?;
    Some(before.len() - text.len() + start)
}

pub(crate) fn read<'a>(bytes: &'a [u8], _: Decoder<'_>) -> Parsed<Contained<'a>> {
    let (text, rest) = bytes.split_at(memmem::find(bytes, MARKER).ok_or(Unreadable::TRUNCATED)?);
    let (parts, length) = parse(text, &rest[MARKER.len()..])?;
    let length = text.len() + MARKER.len() + length;
    Ok(Contained::by_runtime(parts.into_iter().map(|it| (Some(Runtime::AdaptiveCpp), it)), length))
}

/// The images in `appendix`, and how much of it they take.
fn parse<'a>(text: &'a [u8], appendix: &'a [u8]) -> Parsed<(Vec<Part<'a>>, usize)> {
    let mut nodes: Vec<&[u8]> = Vec::new();
    let (mut description, mut binaries) = (Description::default(), Vec::new());
    let (mut start, mut size) = (None, None);
    let mut allowance = NameAllowance::for_bytes(text);
    for line in text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii) {
        let number = |key: &[u8]| to_text(line.strip_prefix(key)?).parse::<u64>().ok();
        if let Some(name) = line.strip_prefix(b"{.") {
            let mut owned = || allowance.spend(name).map(|name| to_text(name).into_owned());
            match nodes[..] {
                [b"kernels"] => description.kernels.push(allowance.spend(name)?),
                [b"images", _, b"imported-symbols"] => description.requires.imports.push(owned()?),
                [b"images", _, b"exported-symbols"] => description.requires.exports.push(owned()?),
                _ => {}
            }
            nodes.push(name);
        } else if line.starts_with(b"}.") && nodes.pop() == Some(b"__binary") {
            let (start, size) = start.take().zip(size.take()).ok_or(Unreadable::TRUNCATED)?;
            binaries.push((
                nodes.first().copied(),
                appendix.slice(start, size)?,
                (start + size) as usize,
            ));
            plausible_count(binaries.len() as u64)?;
        } else if nodes.last().is_some_and(|node| *node == b"__binary") {
            (start, size) = (number(b"start=").or(start), number(b"size=").or(size));
        }
        if nodes.len() > DEEPEST_NODE {
            break;
        }
    }
    if !nodes.is_empty() {
        return Err(Unreadable::because("its nodes are not balanced"));
    }
    let length = binaries.iter().map(|(.., end)| *end).max().unwrap_or(0);
    let part = |(root, image, _): (Option<&[u8]>, _, _)| match root {
        Some(b"images") => {
            let description = std::mem::take(&mut description);
            Part::described(Stored::Plain(image), Some(Target::Generic), description)
        }
        // Explicit multipass: PTX or a HIP bundle, which names its own target and kernels.
        _ => Part::plain(image, None),
    };
    Ok((binaries.into_iter().map(part).collect(), length))
}
