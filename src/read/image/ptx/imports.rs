//! The functions that a module calls, and that neither it nor the driver defines.

use foldhash::HashSet;
use memchr::memmem;

use super::{EXTERN, Lexer, definitions, skip_blank, word};
use crate::bytes::{Parsed, to_text};
use crate::read::image::NameAllowance;
use crate::read::image::linkage::declared;

/// From the table in ptxas. The prefixes also take in the device runtime, which the driver links
/// to a program that was built with `-ewp`.
const SUPPLIED: [&[u8]; 5] = [b"vprintf", b"malloc", b"free", b"__assertfail", b"__profile"];
const SUPPLIED_PREFIXES: [&[u8]; 3] = [b"cnp", b"cuda", b"__cuda"];
/// Enough to name in a report.
const MOST_KEPT: usize = 8;

/// Every `.extern` lies in the first `externs` bytes.
pub(super) fn find(
    text: &[u8],
    externs: usize,
    allowance: &mut NameAllowance,
) -> Parsed<Vec<String>> {
    let mut undefined = HashSet::default();
    for declaration in statements(text, definitions(&text[..externs], EXTERN)) {
        if word(word(declaration).1).0 == b".func"
            && let Some((name, _)) = declared(declaration)
            && !SUPPLIED.contains(&name)
            && !SUPPLIED_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
        {
            undefined.insert(allowance.spend(name)?);
        }
    }
    if undefined.is_empty() {
        return Ok(Vec::new());
    }
    // GCC's modules are read as one, and declare each other's functions.
    for (name, _) in statements(text, definitions(text, b".func")).filter_map(declared) {
        undefined.remove(name);
    }
    // A declaration alone does no harm.
    let mut lexer = Lexer::new(text);
    let calls = memmem::find_iter(text, b"call").filter(|&at| {
        let stands_alone =
            at > 0 && (text[at - 1].is_ascii_whitespace() || b";{".contains(&text[at - 1]));
        stands_alone && matches!(text.get(at + 4), Some(b'.' | b'(' | ..=b' ')) && lexer.is_code(at)
    });
    let called = statements(text, calls).map(|call| callee(word(call).1));
    let imports = called.filter(|name| undefined.remove(name));
    Ok(imports.take(MOST_KEPT).map(|name| to_text(name).into_owned()).collect())
}

/// The text from each start to the next, so that none of it is walked twice.
fn statements(text: &[u8], starts: impl Iterator<Item = usize>) -> impl Iterator<Item = &[u8]> {
    let mut starts = starts.peekable();
    std::iter::from_fn(move || Some(&text[starts.next()?..*starts.peek().unwrap_or(&text.len())]))
}

/// The operands of a call are `(RESULT), NAME, (ARGUMENTS)`, and only the name is always there.
pub(in crate::read::image) fn callee(operands: &[u8]) -> &[u8] {
    let operands = skip_blank(operands);
    let result = memchr::memchr(b',', operands).filter(|_| operands.starts_with(b"("));
    word(&operands[result.map_or(0, |at| at + 1)..]).0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_called_and_not_supplied_is_an_import() {
        let text = b".extern .func (.param .b32 r) used(.param .b32 x);\n.extern .func unused();\n\
            .extern .func vprintf();\n.extern .func later();\n.extern .global .u32 table;\n\
            .entry k() {\n// call unused, ();\ncall.uni (r),\nused, (x);\ncall vprintf;\n\
            call later; call (r), used, (x);\n}\n.visible .func later() { ret; }";
        assert_eq!(find(text, text.len(), &mut NameAllowance::for_bytes(text)).unwrap(), ["used"]);
    }
}
