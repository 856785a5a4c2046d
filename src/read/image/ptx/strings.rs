//! PTX that a program keeps as a string among its data.
//!
//! Rust and C++ strings need not end in a NUL, so a module ends with its last whole statement.

use memchr::{memchr, memchr2_iter, memmem};

use super::{Lexer, braces, header, skip_blank, word};
use crate::bytes::{Parsed, Unreadable, before_nul};

pub(crate) const MARK: &[u8] = b".version";
/// Room for comments between `.version` and `.target`.
const LONGEST_HEADER: usize = 1024;
const FRAGMENT: Unreadable = Unreadable::because("it is only a piece of a module");

/// Directives that end with their line.
const LINES: [&[u8]; 4] = [b".target", b".address_size", b".file", b".loc"];
/// Directives that open a declaration, which ends with `;` or a block.
#[rustfmt::skip]
const DECLARATIONS: [&[u8]; 17] = [
    b".visible", b".extern", b".weak", b".common", b".entry", b".func", b".alias", b".pragma",
    b".global", b".const", b".shared", b".local", b".section", b".tex", b".texref", b".samplerref",
    b".surfref",
];

pub(crate) fn start_in_data(data: &[u8], at: usize) -> Option<usize> {
    header(&data[at..data.len().min(at + LONGEST_HEADER)]).map(|_| at)
}

/// The length of the module that `data` starts with. It must define a function.
pub(crate) fn extent(data: &[u8]) -> Parsed<usize> {
    // Never past the next module, or a file full of them would be walked once for each.
    let next = memmem::find_iter(data, MARK).skip(1).find_map(|at| start_in_data(data, at));
    let text = before_nul(&data[..next.unwrap_or(data.len())]);
    let (mut end, mut defines_function) = (0, false);
    loop {
        let rest = skip_blank(&text[end..]);
        let directive = word(rest).0;
        let length = if LINES.contains(&directive) || (directive == MARK && end == 0) {
            memchr(b'\n', rest).unwrap_or(rest.len())
        } else if DECLARATIONS.contains(&directive) {
            let length = declaration_length(rest).ok_or(FRAGMENT)?;
            defines_function |= directive != b".section" && rest[length - 1] == b'}';
            length
        } else {
            break;
        };
        end = text.len() - rest.len() + length;
    }
    defines_function.then_some(end).ok_or(FRAGMENT)
}

fn declaration_length(text: &[u8]) -> Option<usize> {
    let mut lexer = Lexer::new(text);
    let stop = memchr2_iter(b';', b'{', text).find(|&at| lexer.is_code(at))?;
    if text[stop] == b';' {
        return Some(stop + 1);
    }
    let end = stop + braces(&text[stop..]).find(|&(_, depth)| depth == 0)?.0 + 1;
    // A variable's initial values are followed by a `;`.
    let after = text[end..].trim_ascii_start();
    let is_variable = text[..stop].trim_ascii_end().ends_with(b"=") && after.starts_with(b";");
    Some(if is_variable { text.len() - after.len() + 1 } else { end })
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = ".version 8.5\n.target sm_80\n.address_size 64\n";
    const BODY: &str = ".global .b8 t[2] = {1, 2};\n// }\n.visible .entry k()\n{\n{ ret; }\n}";

    #[test]
    fn a_module_ends_with_its_last_statement_whatever_follows() {
        let module = format!("{HEADER}{BODY}");
        for after in ["", "\0.entry", "\n\nafter{", "\n.rodata;", &module, "// next\n.version"] {
            assert_eq!(extent(format!("{module}{after}").as_bytes()), Ok(module.len()), "{after}");
        }
    }

    #[test]
    fn pieces_for_building_code_at_run_time_are_no_module() {
        for rest in ["", ".global .b8 t[2] = {1, 2};", ".visible .entry k()\n{\n\0ret;\n}"] {
            assert_eq!(extent(format!("{HEADER}{rest}").as_bytes()), Err(FRAGMENT), "{rest}");
        }
        assert_eq!(start_in_data(b".version %d.%d\n.target sm_%d\n", 0), None);
    }
}
