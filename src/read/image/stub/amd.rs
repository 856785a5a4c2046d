//! Stubs in AMD machine code. The encodings are those of AMD's manuals of each instruction set.
//!
//! Instructions vary in length, in another way for each generation, so every word is read as if one
//! began there. An operand that looks like an instruction can only add a path or a doubt, since
//! only the whole word of a trap or of the program's end cuts a path short.

use super::{Op, Step, follow, working};
use crate::inventory::Body;

pub(in crate::read::image) fn body(code: &[u8], generation: u32) -> Body {
    let words = code.as_chunks::<4>().0;
    let op = |(at, word): (usize, &[u8; 4])| match u32::from_le_bytes(*word) {
        // Nothing follows a call to a function that never returns.
        word if at + 1 == words.len() && is_call(word, generation) => Op::Traps,
        word => decode(word, at, generation),
    };
    let ops = || words.iter().enumerate().map(op);
    let may_abort = || {
        ops().next_back() == Some(Op::Traps)
            || memchr::memmem::find(code, &trap(generation).to_le_bytes()).is_some()
    };
    if ops().rev().any(|op| op == Op::Writes) && !may_abort() {
        return working(code);
    }
    let step = |op| Step { op, is_conditional: matches!(op, Op::Jumps(_)) };
    follow(code, || ops().map(step).collect())
}

/// `s_trap 2`. The other traps are a debugger's, and go on without one.
fn trap(generation: u32) -> u32 {
    if generation >= 11 { 0xbf90_0002 } else { 0xbf92_0002 }
}

/// `s_swappc`, of the SOP1 encoding.
fn is_call(word: u32, generation: u32) -> bool {
    word >> 23 == 0x17d
        && matches!((word >> 8 & 0xff, generation), (30, 8 | 9) | (33, ..=7 | 10) | (73, 11..))
}

fn decode(word: u32, at: usize, generation: u32) -> Op {
    let field = |shift: u32, bits: u32| word >> shift & ((1 << bits) - 1);
    match (word >> 23, generation) {
        (..0x160, _) => Op::Nothing,
        _ if word == trap(generation) => Op::Traps,
        // SOPP
        (0x17f, _) => match (field(16, 7), generation) {
            (1, ..=10) | (48, 11..) if field(0, 16) == 0 => Op::Exits,
            (2 | 4..=9 | 23..=26, ..=10) | (32..=42, 11..) => {
                Op::Jumps((at + 1).wrapping_add_signed((word as i16).into()))
            }
            _ => Op::Nothing,
        },
        _ if is_call(word, generation) => Op::MayWrite,
        // SOP1: s_setpc, s_add_pc
        (0x17d, _) => match (field(8, 8), generation) {
            (29, 8 | 9) | (32, ..=7 | 10) | (72 | 75, 11..) => Op::Lost,
            _ => Op::Nothing,
        },
        // SOPK: s_call
        (0x175, 9) | (0x176, 10) | (0x174, 11..) => Op::MayWrite,
        _ => match (word >> 26, generation) {
            (0x30.., ..6 | 13..) => Op::MayWrite,
            // FLAT, GLOBAL and SCRATCH; then MUBUF
            (0x37, ..=11) => {
                let scratch = field(if generation == 11 { 16 } else { 14 }, 2) == 1;
                access(field(18, 7), scratch, generation)
            }
            (0x3b, 12..) => access(field(14, 8), field(24, 2) == 1, generation),
            (0x38, ..=11) => access(field(18, 7), field(18, 7) > 29, generation),
            (0x31, 12..) => access(field(14, 8), false, generation),
            // Scalar stores and atomics, and loads; typed buffers and images
            (0x30, 8 | 9) | (0x3d, 10) if field(18, 8) >= 16 => Op::MayWrite,
            (0x30, ..=9) | (0x3d, 10..) => Op::Reads,
            (0x3a | 0x3c, ..=11) | (0x34, 12..) => Op::MayWrite,
            _ => Op::Nothing,
        },
    }
}

/// An instruction for vector memory. `is_doubtful` if a write may be to the stack or a cache.
fn access(opcode: u32, is_doubtful: bool, generation: u32) -> Op {
    match (opcode, generation) {
        (8..=15, ..=7 | 10) | (16..=23, 8 | 9 | 11..) => Op::Reads,
        (24..=31, ..=10) | (24..=29 | 48..=86, _) if !is_doubtful => Op::Writes,
        _ => Op::MayWrite,
    }
}
