//! The AArch64 instructions that name an address.

use std::ops::Range;

use super::{Operand, Reference};
use crate::bytes::Fields;
use crate::read::host::Section;

/// In instructions: how far a compiler may move the `add` that completes an `adrp`.
const ADD_REACH: usize = 32;

pub(in crate::read::host) fn word(section: &Section<'_>, at: usize) -> Option<u32> {
    section.bytes.u32_at(at as u64).ok()
}

/// A store's register is a source, where other instructions have their destination.
pub(in crate::read::host) fn is_store(word: u32) -> bool {
    word >> 25 & 5 == 4 && word >> 22 & 1 == 0
}

fn signed(field: u32, bits: u32) -> i64 {
    i64::from((field << (32 - bits)) as i32 >> (32 - bits))
}

/// The target of a `b` or `bl`.
pub(in crate::read::host) fn branch_target(section: &Section<'_>, at: usize) -> Option<u64> {
    let word = word(section, at).filter(|word| word >> 26 & 31 == 5)?;
    Some(section.address.wrapping_add(at as u64).wrapping_add_signed(signed(word, 26) * 4))
}

/// The address that an `adr` or `adrp` loads.
pub(in crate::read::host) fn address(section: &Section<'_>, at: usize) -> Option<u64> {
    let word = word(section, at).filter(|word| word >> 24 & 31 == 0x10)?;
    let offset = signed((word >> 5 & 0x7_ffff) << 2 | word >> 29 & 3, 21);
    let here = section.address.wrapping_add(at as u64);
    Some(if word >> 31 == 1 {
        (here & !0xfff).wrapping_add_signed(offset << 12)
    } else {
        here.wrapping_add_signed(offset)
    })
}

/// What an `adr` names, or an `adrp` with the first `add` or `ldr` that uses its register.
fn loaded(section: &Section<'_>, at: usize) -> Option<Operand> {
    let (address, load) = (address(section, at)?, word(section, at)?);
    if load >> 31 == 0 {
        return Some(Operand::Address(address));
    }
    let following = (1..=ADD_REACH).map_while(|step| word(section, at + step * 4));
    following.filter(|word| word >> 5 & 31 == load & 31).find_map(|word| {
        let offset = u64::from(word >> 10 & 0xfff);
        match word >> 22 {
            0x244 => Some(Operand::Address(address.wrapping_add(offset))),
            0x3e5 => Some(Operand::Slot(address.wrapping_add(offset * 8))),
            _ => None,
        }
    })
}

/// An import's stub is `adrp x16`, then `ldr x17` from its slot, perhaps after `bti`.
pub(super) fn stub_slot(section: &Section<'_>, start: usize) -> Option<u64> {
    [start, start + 4].into_iter().find_map(|at| {
        let load = word(section, at + 4).filter(|word| word & 0xffc0_03ff == 0xf940_0211)?;
        Some(address(section, at)?.wrapping_add(u64::from(load >> 10 & 0xfff) * 8))
    })
}

pub(super) fn visit(section: &Section<'_>, range: Range<usize>, visit: &mut dyn FnMut(Reference)) {
    for at in range.step_by(4) {
        let branch = branch_target(section, at).map(Operand::Address);
        if let Some(operand) = branch.or_else(|| loaded(section, at)) {
            let at = section.address.wrapping_add(at as u64);
            visit(Reference { at, is_call: branch.is_some(), operand });
        }
    }
}
