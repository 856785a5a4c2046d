//! NVIDIA's virtual assembly, as text.

use std::ops::Range;

use memchr::{memchr, memchr2_iter, memmem, memrchr};

use super::{Contents, Kernel};
use crate::bytes::{Parsed, Unreadable, before_nul};
use crate::inventory::{Body, Depth, Hollow, Image, Kind};
use crate::target::{NvArch, Target, Version};

/// No real line has this much before a directive; looking further would be quadratic.
const LONGEST_LINE_START: usize = 1024;

/// Skips white space and comments.
fn skip_blank(mut text: &[u8]) -> &[u8] {
    loop {
        text = text.trim_ascii_start();
        let end = match text {
            [b'/', b'/', ..] => memchr(b'\n', text),
            [b'/', b'*', rest @ ..] => memmem::find(rest, b"*/").map(|at| at + 4),
            _ => return text,
        };
        text = &text[end.unwrap_or(text.len())..];
    }
}

/// The next directive, name or number, and what follows it.
fn word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = skip_blank(text);
    let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_$%.".contains(byte);
    text.split_at(text.iter().take_while(in_word).count())
}

pub(super) fn is_ptx(text: &[u8]) -> bool {
    let (directive, rest) = word(text);
    let (version, rest) = word(rest);
    directive == b".version"
        && version.first().is_some_and(u8::is_ascii_digit)
        && b".target".starts_with(word(rest).0)
}

/// The module's `.version` and `.target`.
pub(crate) fn header(text: &[u8]) -> Option<(Version, NvArch)> {
    let (version, rest) = word(word(text).1);
    let target = str::from_utf8(word(word(rest).1).0).ok()?;
    let arch = target.strip_prefix("sm_").or_else(|| target.strip_prefix("compute_"))?;
    Some((Version::parse(str::from_utf8(version).ok()?)?, NvArch::parse(arch)?))
}

pub(super) fn read(bytes: &[u8], depth: Depth, thorough: bool) -> Parsed<Contents<'_>> {
    let (version, arch) = header(bytes).ok_or(Unreadable::because("its .target is unreadable"))?;
    let mut image = Image::new(Target::Compute(arch), Kind::Ptx);
    image.version = Some(version);
    let text = before_nul(bytes);
    if thorough && !is_complete(text) {
        return Err(Unreadable::because("truncated: it ends inside a function"));
    }
    if depth == Depth::Targets {
        return Ok(Contents { image, kernels: None });
    }

    let comments = block_comments(text);
    let mut kernels = Vec::new();
    let mut starts = definitions(text, b".entry", &comments).peekable();
    while let Some(start) = starts.next() {
        let definition = &text[start..starts.peek().copied().unwrap_or(text.len())];
        let (name, rest) = word(word(definition).1);
        if !name.is_empty() {
            let body = if depth == Depth::Bodies { body(rest) } else { None };
            kernels.push(Kernel { body, ..Kernel::named(name) });
        }
    }
    image.device_functions = kernels.is_empty()
        && definitions(text, b".func", &comments)
            .any(|at| line_before(text, at).starts_with(b".visible"));
    Ok(Contents { image, kernels: Some(kernels) })
}

fn line_before(text: &[u8], at: usize) -> &[u8] {
    let near = &text[at.saturating_sub(LONGEST_LINE_START)..at];
    near[memrchr(b'\n', near).map_or(0, |newline| newline + 1)..].trim_ascii_start()
}

fn is_in_line_comment_or_string(text: &[u8], at: usize) -> bool {
    let line = line_before(text, at);
    line.windows(2).any(|pair| pair == b"//")
        || line.iter().filter(|&&byte| byte == b'"').count() % 2 == 1
}

fn block_comments(text: &[u8]) -> Vec<Range<usize>> {
    let mut comments: Vec<Range<usize>> = Vec::new();
    for start in memmem::find_iter(text, b"/*") {
        let is_nested = comments.last().is_some_and(|last| start < last.end);
        if !is_nested && !is_in_line_comment_or_string(text, start) {
            let length = memmem::find(&text[start + 2..], b"*/");
            let comment = start..length.map_or(text.len(), |length| start + length + 4);
            // Only a comment with a directive in it matters, and this keeps the list short.
            comments.pop_if(|last| !text[last.clone()].contains(&b'.'));
            comments.push(comment);
        }
    }
    comments
}

/// Where `directive` stands as a word of its own, outside comments and `.extern` declarations.
fn definitions<'a>(
    text: &'a [u8],
    directive: &'static [u8],
    comments: &'a [Range<usize>],
) -> impl Iterator<Item = usize> + 'a {
    memmem::find_iter(text, directive).filter(move |&at| {
        let comment = comments.get(comments.partition_point(|comment| comment.end <= at));
        text.get(at + directive.len()).is_some_and(u8::is_ascii_whitespace)
            && (at == 0 || text[at - 1].is_ascii_whitespace() || b";}/".contains(&text[at - 1]))
            && !line_before(text, at).trim_ascii_end().ends_with(b".extern")
            && !is_in_line_comment_or_string(text, at)
            && !comment.is_some_and(|comment| comment.contains(&at))
    })
}

/// The length of the block that `text` opens with `{`.
fn block_length(text: &[u8]) -> Option<usize> {
    let mut depth = 0_usize;
    let end = memchr2_iter(b'{', b'}', text).find(|&at| {
        if !is_in_line_comment_or_string(text, at) {
            depth = if text[at] == b'{' { depth + 1 } else { depth.saturating_sub(1) };
        }
        depth == 0
    });
    end.map(|end| end + 1)
}

/// Text has no length field, but it cannot end between an `.entry` and the end of its body.
fn is_complete(text: &[u8]) -> bool {
    let comments = block_comments(text);
    definitions(text, b".entry", &comments).last().is_none_or(|start| {
        let open = memchr(b'{', &text[start..]);
        open.and_then(|open| block_length(&text[start + open..])).is_some()
    })
}

/// `None` for a forward declaration.
fn body(after_name: &[u8]) -> Option<Body> {
    let block = &after_name[memchr(b'{', after_name)?..];
    let length = block_length(block).unwrap_or(block.len());
    let mut rest = &block[1..length];
    let hollow = loop {
        let (first, after) = word(rest);
        let statement_end = match first {
            b"ret" | b"exit" => break Some(Hollow::Empty),
            b"trap" => break Some(Hollow::Trap),
            b".loc" => memchr(b'\n', after),
            [b'.', ..] => memchr(b';', after),
            _ if first.starts_with(b"ld.param") => memchr(b';', after),
            _ => after.starts_with(b":").then_some(0),
        };
        match statement_end {
            Some(end) => rest = &after[end + 1..],
            None => break None,
        }
    };
    Some(Body::new(length, hollow))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &str = "// a comment\n.version 8.5\n.target sm_90a, debug\n\
        .file 1 \"dir/*.entry x\"\n\
        .extern .entry declared(.param .u64 p);\n\
        // .entry commented()\n/* old:\n.entry blocked()\n*/\n\
        .visible .entry real(.param .u64 p)\n{\n.reg .b32 %r<2>;\n{ st.u32 [%r1], 1; }\nret;\n}\n\
        .weak .entry\nempty()\n{\n.loc 1 2 3\n$L0:\nret;\n}\n\
        .entry traps() { trap; }\n";

    #[test]
    fn only_defined_entries_are_kernels() {
        let contents = read(MODULE.as_bytes(), Depth::Bodies, true).unwrap();
        assert_eq!(contents.image.target.to_string(), "compute_90a");
        let kernels = contents.kernels.unwrap();
        let found: Vec<_> = kernels.iter().map(|k| (k.name, k.body.unwrap().hollow)).collect();
        let expected: [(&[u8], _); 3] =
            [(b"real", None), (b"empty", Some(Hollow::Empty)), (b"traps", Some(Hollow::Trap))];
        assert_eq!(found, expected);
    }

    #[test]
    fn text_cut_inside_a_kernel_is_refused() {
        let cut = &MODULE[..MODULE.find("ret;").unwrap()];
        assert!(read(cut.as_bytes(), Depth::Names, true).is_err());
    }
}
