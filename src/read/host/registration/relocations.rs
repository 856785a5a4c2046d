//! In an object file, relocations name the registrar and point at each kernel's name.

use foldhash::HashMap;
use object::{
    Architecture, Object, ObjectSection, ObjectSymbol, Relocation, RelocationTarget, SectionKind,
};

use super::{Names, REGISTRARS};
use crate::bytes::Fields;
use crate::read::host::Host;

/// A call has a handful of relocated arguments: the handle, the stub, and the name twice.
const REACH: usize = 10;

pub(super) fn registered_kernels<'a>(host: &Host<'a>, names: &Names<'_, 'a>) -> Vec<&'a [u8]> {
    let imported =
        |symbol: object::Symbol<'a, '_>| Some((symbol.index(), names.imported(&symbol)?));
    let imports: HashMap<_, _> = host.file.symbols().filter_map(imported).collect();
    let mut relocations_left = host.most_relocations();
    let mut registered = Vec::new();
    for section in host.file.sections().filter(|section| section.kind() == SectionKind::Text) {
        let mut relocations: Vec<_> = section.relocations().take(relocations_left).collect();
        relocations_left -= relocations.len();
        relocations.sort_by_key(|&(offset, _)| offset);
        let code = section.data().unwrap_or_default();
        let mut previous_call = 0;
        for (index, (_, relocation)) in relocations.iter().enumerate() {
            let RelocationTarget::Symbol(symbol) = relocation.target() else { continue };
            let Some(&callee) = imports.get(&symbol) else { continue };
            if REGISTRARS.contains(&callee.strip_prefix(b"__imp_").unwrap_or(callee)) {
                let mut arguments = relocations[previous_call..index].iter().rev().take(REACH);
                let name = arguments.find_map(|(offset, argument)| {
                    names.at(target(host, code, *offset, argument)?)
                });
                registered.extend(name);
            }
            if callee.starts_with(b"__cuda") || callee.starts_with(b"__hip") {
                previous_call = index;
            }
        }
    }
    registered
}

fn target(host: &Host<'_>, code: &[u8], offset: u64, relocation: &Relocation) -> Option<u64> {
    let mut addend = relocation.addend();
    if host.file.architecture() == Architecture::X86_64 {
        if relocation.has_implicit_addend() {
            addend += i64::from(code.u32_at(offset).ok()? as i32);
        }
        // A displacement counts from the end of its four bytes.
        if relocation.kind() != object::RelocationKind::Absolute {
            addend = addend.wrapping_add(4);
        }
    }
    Some(host.symbol_address(relocation)?.wrapping_add_signed(addend))
}
