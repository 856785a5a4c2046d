//! In an object file, relocations name the registrar and point at each kernel's name.

use object::{
    Architecture, Object, ObjectSection, ObjectSymbol, Relocation, RelocationTarget, SectionKind,
};

use super::{REGISTRARS, name_at};
use crate::bytes::Fields;
use crate::host::Host;
use crate::image::NameAllowance;

/// A call has a handful of relocated arguments: the handle, the stub, and the name twice.
const REACH: usize = 10;

pub(super) fn registered_kernels<'a>(host: &Host<'a>) -> Vec<&'a [u8]> {
    let mut allowance = NameAllowance::for_bytes(host.bytes);
    let mut relocations_left = host.bytes.len() / 8;
    let mut names = Vec::new();
    for section in host.file.sections().filter(|section| section.kind() == SectionKind::Text) {
        let mut relocations: Vec<_> = section.relocations().take(relocations_left).collect();
        relocations_left -= relocations.len();
        relocations.sort_by_key(|&(offset, _)| offset);
        let code = section.data().unwrap_or_default();
        let mut previous_call = 0;
        for (index, (_, relocation)) in relocations.iter().enumerate() {
            let Some(callee) = imported_name(host, relocation) else { continue };
            if REGISTRARS.contains(&callee.strip_prefix(b"__imp_").unwrap_or(callee)) {
                let mut arguments = relocations[previous_call..index].iter().rev().take(REACH);
                let name = arguments.find_map(|(offset, argument)| {
                    name_at(host, target(host, code, *offset, argument)?)
                });
                names.extend(name.and_then(|name| allowance.spend(name).ok()));
            }
            if callee.starts_with(b"__cuda") || callee.starts_with(b"__hip") {
                previous_call = index;
            }
        }
    }
    names
}

fn imported_name<'a>(host: &Host<'a>, relocation: &Relocation) -> Option<&'a [u8]> {
    let RelocationTarget::Symbol(index) = relocation.target() else { return None };
    host.file.symbol_by_index(index).ok().filter(ObjectSymbol::is_undefined)?.name_bytes().ok()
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
