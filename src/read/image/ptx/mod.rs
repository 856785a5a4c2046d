//! NVIDIA's virtual assembly, as text.

pub(super) mod imports;
pub(crate) mod strings;

use std::sync::LazyLock;

use memchr::{memchr, memchr_iter, memchr2, memchr2_iter, memmem, memrchr};

use super::{Contents, Kernel, NameAllowance, stub};
use crate::arch::{NvArch, Target, Version};
use crate::bytes::{Parsed, Unreadable, before_nul};
use crate::inventory::{Depth, Image, Kind, Requirements};
use crate::search::places;

pub(crate) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const ENTRY: &[u8] = b".entry";
const EXTERN: &[u8] = b".extern";
const TRUNCATED: Unreadable = Unreadable::because("truncated: it ends inside a function");

static BLOCK_COMMENT: LazyLock<memmem::Finder<'static>> =
    LazyLock::new(|| memmem::Finder::new(b"/*"));

/// Skips white space and comments.
pub(super) fn skip_blank(mut text: &[u8]) -> &[u8] {
    loop {
        text = text.trim_ascii_start();
        let [b'/', b'/' | b'*', ..] = text else { return text };
        text = &text[comment_or_string(text)..];
    }
}

/// The next directive, name or number, and what follows it.
pub(super) fn word(text: &[u8]) -> (&[u8], &[u8]) {
    let text = skip_blank(text);
    let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_$%.".contains(byte);
    text.split_at(text.iter().take_while(in_word).count())
}

fn after_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text)
}

/// Whether the start of a file ends before a header could, as under a long licence.
pub(crate) fn may_follow(head: &[u8]) -> bool {
    const LONG: usize = 1024;
    let rest = skip_blank(after_byte_order_mark(head));
    let is_cut_header = rest.starts_with(strings::MARK) || strings::MARK.starts_with(rest);
    head.len() >= LONG && (is_cut_header || rest == b"/")
}

pub(super) fn is_ptx(text: &[u8]) -> bool {
    let (directive, rest) = word(after_byte_order_mark(text));
    let (version, rest) = word(rest);
    directive == b".version"
        && version.first().is_some_and(u8::is_ascii_digit)
        && b".target".starts_with(word(rest).0)
}

/// The module's `.version` and `.target`.
pub(crate) fn header(text: &[u8]) -> Option<(Version, NvArch)> {
    let (version, rest) = word(word(after_byte_order_mark(text)).1);
    let (b".target", operands) = word(rest) else { return None };
    let target = str::from_utf8(word(operands).0).ok()?;
    let arch = target.strip_prefix("sm_").or_else(|| target.strip_prefix("compute_"))?;
    Some((Version::parse(str::from_utf8(version).ok()?)?, NvArch::parse(arch)?))
}

pub(super) fn read(bytes: &[u8], depth: Depth, thorough: bool) -> Parsed<Contents<'_>> {
    let (version, arch) = header(bytes).ok_or(Unreadable::because("its .target is unreadable"))?;
    let mut image = Image::new(Target::Compute(arch), Kind::Ptx);
    image.version = Some(version);
    if depth == Depth::Targets {
        let text = before_nul(bytes);
        if thorough && !is_complete(text, braces(text).last()) {
            return Err(TRUNCATED);
        }
        return Ok(Contents { image, kernels: None });
    }

    let Outline { text, entries, externs } = Outline::of(bytes)?;
    let mut allowance = NameAllowance::for_bytes(text);
    // One walk over the braces shows both where each body ends, and that the last one does.
    let mut last_brace = None;
    let mut walk = braces(text).inspect(|&brace| last_brace = Some(brace));
    let mut kernels = Vec::new();
    let (mut closed, ends) = (0, entries.iter().skip(1).copied().chain([text.len()]));
    for (&start, end) in entries.iter().zip(ends) {
        let (name, rest) = word(word(&text[start..end]).1);
        if name.is_empty() {
            continue;
        }
        let opening = (depth == Depth::Bodies).then(|| body_start(rest)).flatten();
        let body = opening.map(|opening| {
            let opening = end - rest.len() + opening;
            if closed <= opening {
                let closing = walk.find(|&(at, depth)| depth == 0 && at > opening);
                closed = closing.map_or(text.len(), |(at, _)| at + 1);
            }
            stub::ptx::body(&text[opening..closed.min(end)])
        });
        kernels.push(Kernel { body, ..Kernel::named(allowance.spend(name)?) });
    }
    if thorough {
        walk.for_each(drop);
        if !is_complete(text, last_brace) {
            return Err(TRUNCATED);
        }
    }
    image.device_functions = kernels.is_empty()
        && definitions(text, b".func").any(|at| text[..at].trim_ascii_end().ends_with(b".visible"));
    let imports = imports::find(text, externs, &mut allowance)?;
    image.requires = (!imports.is_empty())
        .then(|| Box::new(Requirements { imports, ..Requirements::default() }));
    Ok(Contents { image, kernels: Some(kernels) })
}

/// What one pass over a module shows.
struct Outline<'a> {
    /// Up to its NUL.
    text: &'a [u8],
    /// Where each `.entry` is defined.
    entries: Vec<usize>,
    /// How much of the text holds every `.extern`. Compilers put those first.
    externs: usize,
}

impl<'a> Outline<'a> {
    fn of(bytes: &'a [u8]) -> Parsed<Self> {
        let matters = |&[first, second, _, fourth]: &[u8; 4]| {
            let is_directive = (first == b'.') & (second == b'e') & (fourth == b't');
            (first == 0) | is_directive | ((first == b'/') & (second == b'*'))
        };
        let mut outline = Self { text: bytes, entries: Vec::new(), externs: 0 };
        let (mut lexer, mut allowance) = (Lexer::new(bytes), NameAllowance::for_bytes(bytes));
        let mut has_block_comment = false;
        for at in places(bytes, matters) {
            let rest = &bytes[at..];
            if !has_block_comment {
                (lexer.no_block_before, has_block_comment) = (at, rest[0] == b'/');
            }
            if rest[0] == 0 {
                outline.text = &bytes[..at];
                break;
            } else if rest.starts_with(EXTERN) {
                outline.externs = at + EXTERN.len() + 1;
            } else if rest.starts_with(ENTRY) && lexer.is_definition(at, ENTRY) {
                allowance.spend(&[])?;
                outline.entries.push(at);
            }
        }
        Ok(Self { externs: outline.externs.min(outline.text.len()), ..outline })
    }
}

/// Tells code from comments and strings, in one pass over the text however often it is asked.
struct Lexer<'a> {
    text: &'a [u8],
    reached: usize,
    /// No block comment opens before this, as far as is known already.
    no_block_before: usize,
}

impl<'a> Lexer<'a> {
    fn new(text: &'a [u8]) -> Self {
        Self { text, reached: 0, no_block_before: 0 }
    }

    /// Compilers write millions of line comments between kernels, and no block comment.
    fn skip_lines_before(&mut self, at: usize) {
        const WORTH_SKIPPING: usize = 256;
        let Some(ahead) = self.text.get(self.reached..at).filter(|it| it.len() > WORTH_SKIPPING)
        else {
            return;
        };
        // Nothing else outlasts its line.
        let comment = (at > self.no_block_before).then(|| BLOCK_COMMENT.find(ahead)).flatten();
        let plain = &ahead[..comment.unwrap_or(ahead.len())];
        self.reached += memrchr(b'\n', plain).unwrap_or(0);
    }

    /// Whether the `directive` here is a word of its own, outside comments and `.extern` declarations.
    fn is_definition(&mut self, at: usize, directive: &[u8]) -> bool {
        let (before, after) = (&self.text[..at], self.text.get(at + directive.len()));
        after.is_none_or(|&byte| byte.is_ascii_whitespace() || byte == 0)
            && before.last().is_none_or(|byte| byte.is_ascii_whitespace() || b";}/".contains(byte))
            && !before.trim_ascii_end().ends_with(EXTERN)
            && self.is_code(at)
    }

    /// Positions must be asked about in ascending order.
    fn is_code(&mut self, at: usize) -> bool {
        self.skip_lines_before(at);
        while let Some(ahead) = self.text.get(self.reached..at) {
            let Some(skipped) = memchr2(b'/', b'"', ahead) else {
                self.reached = at;
                return true;
            };
            self.reached += skipped;
            self.reached += comment_or_string(&self.text[self.reached..]);
        }
        false
    }
}

/// The length of the one that `text` opens with, or else 1.
fn comment_or_string(text: &[u8]) -> usize {
    let length = match text {
        [b'/', b'/', ..] => memchr(b'\n', text),
        [b'/', b'*', rest @ ..] => memmem::find(rest, b"*/").map(|end| end + 4),
        [b'"', rest @ ..] => memchr2(b'"', b'\n', rest).map(|end| end + 2),
        _ => Some(1),
    };
    length.unwrap_or(text.len())
}

pub(super) fn definitions<'a>(
    text: &'a [u8],
    directive: &'static [u8],
) -> impl Iterator<Item = usize> + 'a {
    let mut lexer = Lexer::new(text);
    memmem::find_iter(text, directive).filter(move |&at| lexer.is_definition(at, directive))
}

/// The position of each brace, and how many blocks are open after it.
fn braces(text: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    let matters = |&[byte, next, third]: &[u8; 3]| {
        // nvcc empties the line comments of the PTX that it stores, and there are millions.
        let opens_comment = (byte == b'/') & (((next == b'/') & (third != b'\n')) | (next == b'*'));
        (byte == b'{') | (byte == b'}') | (byte == b'"') | opens_comment
    };
    let (mut code_from, mut depth) = (0, 0_usize);
    places(text, matters).filter_map(move |at| {
        match text[at] {
            _ if at < code_from => return None,
            b'{' => depth += 1,
            b'}' => depth = depth.saturating_sub(1),
            _ => {
                code_from = at + comment_or_string(&text[at..]);
                return None;
            }
        }
        Some((at, depth))
    })
}

/// Text has no length field, but it cannot end inside a block or a declaration.
fn is_complete(text: &[u8], last_brace: Option<(usize, usize)>) -> bool {
    let (last_brace, depth) = last_brace.unwrap_or_default();
    let tail = &text[last_brace..];
    let mut lexer = Lexer::new(tail);
    let tail = &tail[memchr_iter(b';', tail).filter(|&at| lexer.is_code(at)).last().unwrap_or(0)..];
    let openings: [&[u8]; 4] = [b".visible", b".weak", b".entry", b".func"];
    let last_word = tail.rsplit(u8::is_ascii_whitespace).next().unwrap_or_default();
    let is_opened = |opening: &&'static [u8]| {
        let is_begun = !last_word.is_empty() && opening.starts_with(last_word);
        (is_begun && Lexer::new(tail).is_code(tail.len() - last_word.len()))
            || definitions(tail, opening).next().is_some()
    };
    depth == 0 && !openings.iter().any(is_opened)
}

/// Where the brace is that opens a function's body. `None` if it is only declared.
fn body_start(function: &[u8]) -> Option<usize> {
    let mut lexer = Lexer::new(function);
    let start = memchr2_iter(b'{', b';', function).find(|&at| lexer.is_code(at));
    start.filter(|&at| function[at] == b'{')
}

/// The body of a function, with its braces.
pub(super) fn block(function: &[u8]) -> Option<&[u8]> {
    let block = &function[body_start(function)?..];
    Some(&block[..braces(block).find(|&(_, depth)| depth == 0).map_or(block.len(), |it| it.0 + 1)])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inventory::Hollow;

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
    fn comments_hide_entries_however_far_back_they_open() {
        let filler = "// a line\n".repeat(100);
        let text = format!(
            "{MODULE}{filler}/*\n{filler}.entry a()\n*/{filler}// .entry b()\n{filler}.entry c() {{}}"
        );
        let kernels = read(text.as_bytes(), Depth::Names, true).unwrap().kernels.unwrap();
        assert_eq!(kernels[3..].iter().map(|kernel| kernel.name).collect::<Vec<_>>(), [b"c"]);
    }

    #[test]
    fn a_module_ends_at_its_nul_and_may_import_anywhere_before() {
        let text = format!(
            "{MODULE}.extern .func late();\n.entry calls() {{ call late; }}\0.entry after() {{"
        );
        let Contents { image, kernels } = read(text.as_bytes(), Depth::Bodies, true).unwrap();
        let last = kernels.unwrap().pop().unwrap();
        assert_eq!((last.name, last.body.unwrap().bytes), (&b"calls"[..], 14));
        assert_eq!(image.requires.unwrap().imports, ["late"]);
    }

    #[test]
    fn a_brace_counts_after_an_empty_comment_but_not_within_another() {
        let text = b"{ //\n{ ///}\n} /*}*///\n}";
        assert_eq!(Vec::from_iter(braces(text).map(|(_, depth)| depth)), [1, 2, 1, 0]);
    }

    #[test]
    fn text_cut_inside_a_kernel_is_refused() {
        let cut = &MODULE[..MODULE.find("ret;").unwrap()];
        assert!(read(cut.as_bytes(), Depth::Names, true).is_err());
    }
}
