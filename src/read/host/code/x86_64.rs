//! The x86-64 instructions that name an address.

use std::ops::{Range, RangeInclusive};

use iced_x86::{Code, Decoder, DecoderOptions, Instruction, Mnemonic, Register};
use rayon::iter::Either;

use super::{Operand, Reference};
use crate::read::host::Section;
use crate::search::places;

fn instructions(section: &Section<'_>, range: Range<usize>) -> impl Iterator<Item = Instruction> {
    let address = section.address.wrapping_add(range.start as u64);
    let code = section.bytes.get(range).unwrap_or_default();
    Decoder::with_ip(64, code, address, DecoderOptions::NONE).into_iter()
}

/// An import's stub jumps through its slot, perhaps after `endbr64`.
pub(super) fn stub_slot(section: &Section<'_>, at: usize) -> Option<u64> {
    // Setting up a decoder costs more than this look for the jump's opcode.
    section.bytes.get(at..)?.windows(2).take(8).find(|pair| pair == b"\xff\x25")?;
    let opening = instructions(section, at..section.bytes.len());
    let jump = opening.take(2).find(|it| it.code() != Code::Endbr64)?;
    (jump.code() == Code::Jmp_rm64 && jump.is_ip_rel_memory_operand())
        .then(|| jump.ip_rel_memory_address())
}

/// In a file that `is_fixed` in memory, addresses may also be plain immediates. Elsewhere, the large
/// code model gives them as distances from the global offset `table`.
pub(super) fn references(
    section: &Section<'_>,
    range: Range<usize>,
    is_fixed: bool,
    table: u64,
) -> impl Iterator<Item = Reference> {
    instructions(section, range).filter_map(move |it| {
        let operand = operand(&it, is_fixed, table)?;
        let is_call = matches!(it.mnemonic(), Mnemonic::Call | Mnemonic::Jmp);
        Some(Reference { at: it.ip(), is_call, operand })
    })
}

fn operand(it: &Instruction, is_fixed: bool, table: u64) -> Option<Operand> {
    Some(match it.code() {
        Code::Call_rel32_64 | Code::Jmp_rel32_64 => Operand::Address(it.near_branch64()),
        Code::Mov_r32_imm32 | Code::Mov_rm64_imm32 if is_fixed => {
            Operand::Address(it.immediate32().into())
        }
        Code::Mov_r64_imm64 => {
            Operand::Address(it.immediate64().wrapping_add(if is_fixed { 0 } else { table }))
        }
        Code::Call_rm64 if !it.is_ip_rel_memory_operand() => Operand::Unknown,
        _ if !it.is_ip_rel_memory_operand() => return None,
        Code::Lea_r64_m => Operand::Address(it.ip_rel_memory_address()),
        Code::Call_rm64 | Code::Jmp_rm64 | Code::Mov_r64_rm64 => {
            Operand::Slot(it.ip_rel_memory_address())
        }
        _ => return None,
    })
}

/// The constants that some code stores through a pointer.
pub(super) fn constants(section: &Section<'_>, range: Range<usize>) -> Vec<u32> {
    let is_store =
        |it: &Instruction| it.code() == Code::Mov_rm32_imm32 && it.memory_displacement64() == 0;
    instructions(section, range).filter(is_store).map(|it| it.immediate32()).collect()
}

/// Where four bytes would name a wanted address if they ended such an instruction. Decoding only
/// around these is several times faster than decoding everything. All that is wanted lies in `bounds`.
pub(super) fn operands_naming(
    section: &Section<'_>,
    range: Range<usize>,
    is_fixed: bool,
    bounds: RangeInclusive<u64>,
    is_wanted: impl Fn(u64) -> bool,
) -> Vec<usize> {
    let code = &section.bytes[range.start..section.bytes.len().min(range.end + 4)];
    let start = section.address.wrapping_add(range.start as u64);
    // The upper bytes of a distance rule out nearly all places, if what is wanted lies together.
    let least = i128::from(*bounds.start()) - i128::from(start) - code.len() as i128;
    let most = i128::from(*bounds.end()) - i128::from(start);
    let allowed = |shift: u32| {
        let spread = u8::try_from((most >> shift) - (least >> shift)).unwrap_or(u8::MAX);
        let lowest = (least >> shift) as u8;
        move |byte: u8| byte.wrapping_sub(lowest) <= spread
    };
    let (is_third, is_fourth) = (allowed(16), allowed(24));
    let is_relative = move |&[before, _, _, third, fourth]: &[u8; 5]| {
        ((before & 0xfe == 0xe8) | (before & 0xc7 == 5)) & is_third(third) & is_fourth(fourth)
    };
    let is_absolute = move |bytes: &[u8; 5]| is_fixed & (bytes[0].wrapping_sub(0xb8) < 16);
    let names_one = |&place: &usize| {
        let Some(bytes @ &[_, a, b, c, d]) = code[place..].first_chunk() else { return false };
        let (value, next) =
            (i32::from_le_bytes([a, b, c, d]), start.wrapping_add(place as u64 + 5));
        (is_relative(bytes) && is_wanted(next.wrapping_add_signed(value.into())))
            || (is_absolute(bytes) && is_wanted(value as u32 as u64))
    };
    let candidates = match is_fixed {
        true => Either::Left(places(code, move |bytes| is_relative(bytes) | is_absolute(bytes))),
        false => Either::Right(places(code, is_relative)),
    };
    candidates.filter(names_one).map(|place| range.start + place + 1).collect()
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
