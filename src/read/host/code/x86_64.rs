//! The x86-64 instructions that name an address.

use std::ops::Range;

use super::{Operand, Reference};
use crate::bytes::Fields;
use crate::read::host::Section;

/// The address given by the displacement at `at`, which ends its instruction.
pub(in crate::read::host) fn relative(section: &Section<'_>, at: usize) -> Option<u64> {
    let displacement = section.bytes.u32_at(at as u64).ok()? as i32;
    Some(section.address.wrapping_add(at as u64 + 4).wrapping_add_signed(displacement.into()))
}

/// An import's stub jumps through its slot, perhaps after `endbr64` and `bnd`.
pub(super) fn stub_slot(section: &Section<'_>, at: usize) -> Option<u64> {
    match section.bytes[at..] {
        [0xff, 0x25, ..] => relative(section, at + 2),
        [0xf3, _, _, _, 0xff, 0x25, ..] => relative(section, at + 6),
        [0xf3, _, _, _, _, 0xff, 0x25, ..] => relative(section, at + 7),
        _ => None,
    }
}

/// In a file that `is_fixed` in memory, addresses may also be plain 32-bit immediates.
pub(super) fn visit(
    section: &Section<'_>,
    range: Range<usize>,
    is_fixed: bool,
    visit: &mut dyn FnMut(Reference),
) {
    let immediate = |at: usize| section.bytes.u32_at(at as u64).ok().map(u64::from);
    for at in range {
        let (is_call, operand) = match section.bytes[at..] {
            [0xe8 | 0xe9, ..] => (true, relative(section, at + 1).map(Operand::Address)),
            [0xff, 0x15 | 0x25, ..] => (true, relative(section, at + 2).map(Operand::Slot)),
            // `lea` and `mov`.
            [0x48 | 0x4c, opcode @ (0x8d | 0x8b), operands, ..] if operands & 0xc7 == 5 => {
                let operand = if opcode == 0x8d { Operand::Address } else { Operand::Slot };
                (false, relative(section, at + 3).map(operand))
            }
            [0xb8..=0xbf, ..] if is_fixed => (false, immediate(at + 1).map(Operand::Address)),
            [0xc7, 0xc0..=0xc7, ..] if is_fixed => (false, immediate(at + 2).map(Operand::Address)),
            _ => continue,
        };
        if let Some(operand) = operand {
            visit(Reference { at: section.address.wrapping_add(at as u64), is_call, operand });
        }
    }
}
