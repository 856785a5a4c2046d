//! What a CUDA image brings to a device link: the symbols that it defines and needs, which
//! function uses which, and the virtual architecture that it was compiled from.

use std::collections::BTreeSet;

use foldhash::HashSet;
use object::LittleEndian as LE;
use object::SymbolIndex;
use object::elf::{SHT_NOTE, SHT_REL, SHT_RELA, SHT_SYMTAB, STB_GLOBAL, STB_LOCAL, STT_FUNC};

use super::elf::{Elf, is_defined};
use super::{NameAllowance, cubin, ptx};
use crate::bytes::{Fields, Parsed, Unreadable, before_nul};
use crate::inventory::Kind;

/// In a symbol's `st_other`. `extern __shared__` arrays are sized at launch, and defined nowhere.
const IS_SHARED: u8 = 0x40;
/// `.note.nv.cuinfo`, or in CUDA 12 `.note.nv.cuver`: a version, then the virtual architecture.
const CUDA_NOTE: u32 = 1000;

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Symbols<'a> {
    pub(crate) defined: Vec<&'a [u8]>,
    pub(crate) needed: Vec<&'a [u8]>,
    /// A function, or `None` for any kernel, and a symbol that its code refers to.
    pub(crate) uses: BTreeSet<(Option<&'a [u8]>, &'a [u8])>,
}

/// Of a cubin, or else of PTX.
pub(crate) fn symbols(bytes: &[u8], kind: Kind) -> Parsed<Symbols<'_>> {
    if kind == Kind::Cubin { cubin_symbols(bytes) } else { ptx_symbols(before_nul(bytes)) }
}

fn cubin_symbols(bytes: &[u8]) -> Parsed<Symbols<'_>> {
    let elf = Elf::parse(bytes)?;
    let table = elf.symbols(SHT_SYMTAB)?;
    let (mut symbols, mut allowance) = (Symbols::default(), NameAllowance::for_bytes(bytes));
    for symbol in table.iter().filter(|symbol| symbol.st_bind() != STB_LOCAL) {
        let name = allowance.spend(table.symbol_name(LE, symbol)?)?;
        if is_defined(symbol) {
            symbols.defined.push(name);
        } else if symbol.st_bind() == STB_GLOBAL && symbol.st_other.0 & 0xe0 != IS_SHARED {
            symbols.needed.push(name);
        }
    }

    // A section of relocations names its section of code, which names its function.
    let sections: Vec<_> = elf.sections().collect();
    let mut uses = BTreeSet::new();
    for section in sections.iter().filter(|it| [SHT_REL, SHT_RELA].contains(&it.sh_type.get(LE))) {
        let code = sections.get(section.sh_info.get(LE) as usize).ok_or(Unreadable::TRUNCATED)?;
        let user = code.sh_info.get(LE) as usize & 0xff_ffff;
        if table.symbols().get(user).is_some_and(|it| it.st_type() == STT_FUNC) {
            uses.extend(elf.relocations(section)?.map(|(_, used)| (user, used as usize)));
        }
    }
    for (user, used) in uses {
        let (user, used) = (table.symbol(SymbolIndex(user))?, table.symbols().get(used));
        if let Some(used) = used.filter(|it| it.st_type() == STT_FUNC || !is_defined(it)) {
            let mut name = |symbol| allowance.spend(table.symbol_name(LE, symbol)?);
            let user = if cubin::is_kernel(user) { None } else { Some(name(user)?) };
            symbols.uses.insert((user, name(used)?));
        }
    }
    Ok(symbols)
}

fn ptx_symbols(text: &[u8]) -> Parsed<Symbols<'_>> {
    let (mut symbols, mut allowance) = (Symbols::default(), NameAllowance::for_bytes(text));
    for directive in [&b".visible"[..], b".weak", b".common", b".extern"] {
        for at in ptx::definitions(text, directive) {
            let Some((name, is_shared)) = declared(&text[at..]) else { continue };
            if directive != b".extern" {
                symbols.defined.push(allowance.spend(name)?);
            } else if !is_shared {
                symbols.needed.push(allowance.spend(name)?);
            }
        }
    }

    let entries = ptx::definitions(text, b".entry").map(|at| (at, true));
    let mut starts: Vec<_> =
        entries.chain(ptx::definitions(text, b".func").map(|at| (at, false))).collect();
    starts.sort_unstable();
    let ends = starts.iter().skip(1).map(|&(at, _)| at).chain([text.len()]);
    let mut functions = Vec::new();
    for (&(start, is_kernel), end) in starts.iter().zip(ends) {
        if let Some((name, _)) = declared(&text[start..end]) {
            functions.push((
                allowance.spend(name)?,
                is_kernel,
                ptx::block(&text[start..end]).unwrap_or_default(),
            ));
        }
    }
    let known: HashSet<_> = functions.iter().map(|it| it.0).chain(symbols.needed.clone()).collect();
    for (name, is_kernel, body) in functions {
        let words = body.split(|byte| !byte.is_ascii_alphanumeric() && !b"_$".contains(byte));
        let user = (!is_kernel).then_some(name);
        for used in words.filter(|word| known.contains(word)) {
            if symbols.uses.insert((user, used)) {
                allowance.spend(name)?;
            }
        }
    }
    Ok(symbols)
}

/// The name in a declaration, and whether it is of shared memory. The name is the first word that is
/// no directive, no number, and not in the brackets of a result or an attribute.
pub(super) fn declared(declaration: &[u8]) -> Option<(&[u8], bool)> {
    const MOST_WORDS: usize = 16;
    const LONGEST_BRACKETS: usize = 256;
    let (mut rest, mut is_shared) = (declaration, false);
    for _ in 0..MOST_WORDS {
        let word;
        (word, rest) = ptx::word(rest);
        match word {
            [] if rest.starts_with(b"(") => {
                rest = &rest[rest.iter().take(LONGEST_BRACKETS).position(|&it| it == b')')? + 1..];
            }
            [] => return None,
            [b'.' | b'0'..=b'9', ..] => is_shared |= word == b".shared",
            name => return Some((name, is_shared)),
        }
    }
    None
}

/// What `cudaFuncGetAttributes` gives as a cubin's `ptxVersion`: 80 if it came from `compute_80`.
pub(crate) fn virtual_architecture(cubin: &[u8]) -> Parsed<Option<u32>> {
    if cubin.u8_at(8)? <= 7 {
        return Ok(Some(cubin.u32_at(48)? >> 16 & 0xff));
    }
    let elf = Elf::parse(cubin)?;
    for section in elf.sections().filter(|section| section.sh_type.get(LE) == SHT_NOTE).take(8) {
        if let Some((_, note)) = elf.notes(section)?.into_iter().find(|it| it.0 == CUDA_NOTE) {
            return Ok(Some(note.u16_at(2)?.into()));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ptx_declarations_name_their_symbols() {
        let text = ".version 9.0\n.target sm_90\n\
            .extern .func  (.param .b32 func_retval0) _Z6helperi\n(\n.param .b32 x\n);\n\
            .extern .func free\n(\n);\n// .extern .func commented();\n\
            .extern .shared .align 4 .b8 tile[];\n.extern .global .align 4 .u32 table;\n\
            .visible .global .attribute(.managed) .align 4 .u32 mine;\n\
            .global .align 1 .b8 $str[2] = {120};\n.weak .entry kernel(\n)\n{\ncall.uni local;\n}\n\
            .func local()\n{\n{ call.uni (r), _Z6helperi, (x); }\nld.u32 %r1, [table];\n}\n\
            .extern .func later();\n";
        let found = symbols(text.as_bytes(), Kind::Ptx).unwrap();
        assert_eq!(found.defined, [&b"mine"[..], b"kernel"]);
        assert_eq!(found.needed, [&b"_Z6helperi"[..], b"free", b"table", b"later"]);
        let uses: [(Option<&[u8]>, &[u8]); 3] =
            [(None, b"local"), (Some(b"local"), b"_Z6helperi"), (Some(b"local"), b"table")];
        assert_eq!(found.uses, uses.into());
    }
}
