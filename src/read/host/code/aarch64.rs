//! The AArch64 instructions that name an address.

use std::ops::Range;

use super::{Operand, Reference};
use crate::bytes::Fields;
use crate::read::host::Section;

/// In instructions: how far a compiler may move the `add` that completes an `adrp`.
const ADD_REACH: usize = 32;
/// A page address may be loaded a few calls earlier than it is used.
const PAGE_REACH: usize = 128;

fn word(section: &Section<'_>, at: usize) -> Option<u32> {
    section.bytes.u32_at(at as u64).ok()
}

/// A store's register is a source, where other instructions have their destination.
fn is_store(word: u32) -> bool {
    word >> 25 & 5 == 4 && word >> 22 & 1 == 0
}

fn signed(field: u32, bits: u32) -> i64 {
    i64::from((field << (32 - bits)) as i32 >> (32 - bits))
}

/// The target of a `b` or `bl`.
fn branch_target(section: &Section<'_>, at: usize) -> Option<u64> {
    let word = word(section, at).filter(|word| word >> 26 & 31 == 5)?;
    Some(section.address.wrapping_add(at as u64).wrapping_add_signed(signed(word, 26) * 4))
}

/// The address that an `adr` or `adrp` loads.
fn address(section: &Section<'_>, at: usize) -> Option<u64> {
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

pub(super) fn references(
    section: &Section<'_>,
    range: Range<usize>,
) -> impl Iterator<Item = Reference> {
    range.step_by(4).filter_map(|at| {
        let through_register = word(section, at).is_some_and(|it| it & !0x3e0 == 0xd63f_0000);
        let branch = branch_target(section, at).map(Operand::Address);
        let branch = branch.or(through_register.then_some(Operand::Unknown));
        let operand = branch.or_else(|| loaded(section, at))?;
        let at = section.address.wrapping_add(at as u64);
        Some(Reference { at, is_call: branch.is_some(), operand })
    })
}

/// The constant in `register` just before `at`, through at most `steps` additions and moves.
pub(in crate::read::host) fn value_before(
    section: &Section<'_>,
    at: usize,
    register: u32,
    steps: u32,
) -> Option<u64> {
    for at in (1..=PAGE_REACH).map_while(|back| at.checked_sub(back * 4)) {
        let word = word(section, at)?;
        if branch_target(section, at).is_some() {
            // Only x19 to x28 survive a call.
            (register >= 19).then_some(())?;
        } else if word & 31 == register && !is_store(word) {
            let from = |source: u32| value_before(section, at, source & 31, steps.checked_sub(1)?);
            return match word {
                _ if word >> 22 == 0x244 => {
                    Some(from(word >> 5)?.wrapping_add((word >> 10 & 0xfff).into()))
                }
                _ if word & 0xffe0_ffe0 == 0xaa00_03e0 => from(word >> 16),
                _ => address(section, at),
            };
        }
    }
    None
}

/// Whether the last instruction in some code that sets `x0` sets it to 0.
pub(in crate::read::host) fn clears_x0(section: &Section<'_>, code: Range<usize>) -> bool {
    let mut words = code.step_by(4).rev().filter_map(|at| word(section, at));
    matches!(words.find(|&it| !is_store(it) && it & 31 == 0), Some(0xd280_0000 | 0xaa1f_03e0))
}

/// The constants that some code puts in a 32-bit register.
pub(super) fn constants(section: &Section<'_>, range: Range<usize>) -> Vec<u32> {
    let words = range.step_by(4).filter_map(|at| word(section, at));
    words.filter(|word| word >> 21 == 0x294).map(|word| word >> 5 & 0xffff).collect()
}
