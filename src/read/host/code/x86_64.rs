//! The x86-64 instructions that name an address.

use std::ops::Range;

use iced_x86::{Code, Decoder, DecoderOptions, Instruction, Mnemonic, Register};

use super::{Operand, Reference};
use crate::read::host::Section;

fn instructions(section: &Section<'_>, range: Range<usize>) -> impl Iterator<Item = Instruction> {
    let address = section.address.wrapping_add(range.start as u64);
    let code = section.bytes.get(range).unwrap_or_default();
    Decoder::with_ip(64, code, address, DecoderOptions::NONE).into_iter()
}

/// An import's stub jumps through its slot, perhaps after `endbr64`.
pub(super) fn stub_slot(section: &Section<'_>, at: usize) -> Option<u64> {
    let opening = instructions(section, at..section.bytes.len());
    let jump = opening.take(2).find(|it| it.code() != Code::Endbr64)?;
    (jump.code() == Code::Jmp_rm64 && jump.is_ip_rel_memory_operand())
        .then(|| jump.ip_rel_memory_address())
}

/// In a file that `is_fixed` in memory, addresses may also be plain immediates. Elsewhere, the large
/// code model gives them as distances from the global offset `table`.
pub(super) fn visit(
    section: &Section<'_>,
    range: Range<usize>,
    is_fixed: bool,
    table: u64,
    visit: &mut dyn FnMut(Reference),
) {
    for it in instructions(section, range) {
        let operand = match it.code() {
            Code::Call_rel32_64 | Code::Jmp_rel32_64 => Operand::Address(it.near_branch64()),
            Code::Mov_r32_imm32 | Code::Mov_rm64_imm32 if is_fixed => {
                Operand::Address(it.immediate32().into())
            }
            Code::Mov_r64_imm64 => {
                Operand::Address(it.immediate64().wrapping_add(if is_fixed { 0 } else { table }))
            }
            Code::Call_rm64 if !it.is_ip_rel_memory_operand() => Operand::Unknown,
            _ if !it.is_ip_rel_memory_operand() => continue,
            Code::Lea_r64_m => Operand::Address(it.ip_rel_memory_address()),
            Code::Call_rm64 | Code::Jmp_rm64 | Code::Mov_r64_rm64 => {
                Operand::Slot(it.ip_rel_memory_address())
            }
            _ => continue,
        };
        let is_call = matches!(it.mnemonic(), Mnemonic::Call | Mnemonic::Jmp);
        visit(Reference { at: it.ip(), is_call, operand });
    }
}

/// The constants that some code stores through a pointer.
pub(super) fn constants(section: &Section<'_>, range: Range<usize>) -> Vec<u32> {
    let is_store =
        |it: &Instruction| it.code() == Code::Mov_rm32_imm32 && it.memory_displacement64() == 0;
    instructions(section, range).filter(is_store).map(|it| it.immediate32()).collect()
}

/// Where four bytes would name a wanted address if they ended such an instruction. Decoding only
/// around these is several times faster than decoding everything.
pub(super) fn operands_naming(
    section: &Section<'_>,
    range: Range<usize>,
    is_fixed: bool,
    is_wanted: impl Fn(u64) -> bool,
) -> Vec<usize> {
    let code = &section.bytes[range.start..section.bytes.len().min(range.end + 4)];
    let is_relative = |before: u8| (before & 0xfe == 0xe8) | (before & 0xc7 == 5);
    let is_absolute = |before: u8| is_fixed & (0xb8..0xc8).contains(&before);
    let mut marks = Vec::new();
    for_each_place(
        code,
        |byte| is_relative(byte) | is_absolute(byte),
        |place| {
            let Some(&[before, a, b, c, d]) = code[place..].first_chunk() else { return };
            let (value, at) = (i32::from_le_bytes([a, b, c, d]), range.start + place + 1);
            let next = section.address.wrapping_add(at as u64 + 4);
            if (is_relative(before) && is_wanted(next.wrapping_add_signed(value.into())))
                || (is_absolute(before) && is_wanted(value as u32 as u64))
            {
                marks.push(at);
            }
        },
    );
    marks
}

/// Visits the places of the bytes that pass a test, in order. About one in twenty does, so a branch
/// on each would often be mispredicted; this tests 64 at a time.
fn for_each_place(bytes: &[u8], passes: impl Fn(u8) -> bool, mut visit: impl FnMut(usize)) {
    /// Moves the lowest bit of each of a word's bytes into its top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let (blocks, rest) = bytes.as_chunks::<64>();
    for (number, block) in blocks.iter().enumerate() {
        let flags = block.map(|byte| u8::from(passes(byte)));
        let gather = |at: usize| {
            (u64::from_le_bytes(flags.as_chunks().0[at]).wrapping_mul(GATHER) >> 56) as u8
        };
        let mut mask = u64::from_le_bytes(std::array::from_fn(gather));
        while mask != 0 {
            visit(number * 64 + mask.trailing_zeros() as usize);
            mask &= mask - 1;
        }
    }
    (bytes.len() - rest.len()..bytes.len()).filter(|&at| passes(bytes[at])).for_each(visit);
}

/// Whether the last instruction in some code that has `rdi` as its first operand sets it to 0.
pub(in crate::read::host) fn clears_rdi(section: &Section<'_>, code: Range<usize>) -> bool {
    let sets = |it: &Instruction| {
        matches!(it.op0_register(), Register::RDI | Register::EDI) && it.code() != Code::Push_r64
    };
    instructions(section, code).filter(sets).last().is_some_and(|it| match it.mnemonic() {
        Mnemonic::Xor => it.op1_register() == it.op0_register(),
        _ => it.code() == Code::Mov_r32_imm32 && it.immediate32() == 0,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn places_are_those_that_a_plain_filter_finds() {
        let bytes: Vec<_> = (0..1000_u32).map(|it| (it * it / 7) as u8).collect();
        for modulus in [1, 3, 20] {
            let (passes, mut places) = (|byte: u8| byte.is_multiple_of(modulus), Vec::new());
            super::for_each_place(&bytes, passes, |at| places.push(at));
            assert_eq!(places, Vec::from_iter((0..bytes.len()).filter(|&at| passes(bytes[at]))));
        }
    }
}
