//! Stubs in NVIDIA machine code, from sm_50 on.
//!
//! NVIDIA does not document its encodings. These are from what `nvdisasm -hex` prints.

use super::Effects;
use crate::inventory::Body;

/// A stub has about 40 instructions, and several times as many under `-G`.
const MOST_INSTRUCTIONS: usize = 256;
const STACK_POINTER: u8 = 1;

/// All that matters here of one instruction. Numbers are registers.
enum Step {
    /// Adds or copies, and so may pass an address on.
    Derives {
        to: u8,
        from: [Option<u8>; 2],
    },
    Sets(u8),
    Compares(u8),
    /// The address is `None` for global memory, which the stack is no part of.
    Loads {
        to: u8,
        address: Option<u8>,
    },
    /// To a generic address.
    Stores(u8),
    Calls,
    Traps,
    Works,
    Other,
}

/// Whether code is short enough for its callees to be worth looking up.
pub(in crate::read::image) fn may_be_stub(code: &[u8], architecture: u32) -> bool {
    architecture >= 50 && code.len() <= MOST_INSTRUCTIONS * if architecture >= 70 { 16 } else { 8 }
}

pub(in crate::read::image) fn body(code: &[u8], architecture: u32, callees: &[&[u8]]) -> Body {
    let words = code.as_chunks::<8>().0.iter().map(|word| u64::from_le_bytes(*word));
    let mut effects = if architecture >= 70 {
        follow(words.step_by(2).map(from_sm_70), callees)
    } else {
        // Every fourth word schedules the next three.
        let instructions = words.enumerate().filter(|(index, _)| index % 4 != 0);
        follow(instructions.map(|(_, word)| from_sm_50(word)), callees)
    };
    callees.iter().for_each(|callee| effects.call(callee));
    effects.body(code.len())
}

/// Under `-G` the stack is reached through generic addresses, so this tracks which registers hold one.
fn follow(steps: impl Iterator<Item = Step>, callees: &[&[u8]]) -> Effects {
    let mut effects = Effects::default();
    let mut derived = [false; 256];
    let mut checks_stack = false;
    for step in steps {
        let is_stack = |register: u8| register == STACK_POINTER || derived[usize::from(register)];
        match step {
            Step::Derives { to, from } => {
                derived[usize::from(to)] = from.into_iter().flatten().any(is_stack);
            }
            Step::Sets(register) => derived[usize::from(register)] = false,
            Step::Compares(register) => checks_stack = register == STACK_POINTER,
            Step::Loads { to, address } => {
                effects.reads |= !address.is_some_and(is_stack);
                derived[usize::from(to)] = false;
            }
            Step::Stores(address) => effects.works |= !is_stack(address),
            // With no callee named, it calls through a pointer.
            Step::Calls => effects.works |= callees.is_empty(),
            // `-G` opens a function with a trap for stack overflow.
            Step::Traps => effects.traps |= !std::mem::take(&mut checks_stack),
            Step::Works => effects.works = true,
            Step::Other => {}
        }
    }
    effects
}

/// `word` is the low half of an instruction.
fn from_sm_70(word: u64) -> Step {
    let [_, _, to, first, second, ..] = word.to_le_bytes();
    let second = (word >> 9 & 7 == 1).then_some(second);
    match word & 0x1ff {
        // MOV; IADD3, LEA, LOP3, IADD, VIADD
        0x002 => Step::Derives { to, from: [None, second] },
        0x010..=0x012 | 0x035 | 0x036 => Step::Derives { to, from: [Some(first), second] },
        0x00c => Step::Compares(first),
        // BRA back, as in a loop that watches the clock; NANOSLEEP
        0x147 if is_loop(word) => Step::Works,
        0x15d => Step::Works,
        0x143 => Step::Calls,
        0x15c => Step::Traps,
        // LD; textures, LDG; ST
        0x180 => Step::Loads { to, address: Some(first) },
        0x160..=0x17f | 0x181 => Step::Loads { to, address: None },
        0x185 => Step::Stores(first),
        // PLOP3, R2UR, control; STL, CCTL, MEMBAR, ERRBAR, LDCU, R2UR, S2UR
        0x01c | 0x0ca | 0x140..=0x15f | 0x187 | 0x18f | 0x192 | 0x1ab | 0x1ac | 0x1c2 | 0x1c3 => {
            Step::Other
        }
        // LDC, LDL, and everything below the memory instructions
        0x182 | 0x183 | ..0x140 => Step::Sets(to),
        _ => Step::Works,
    }
}

/// Every function ends with a branch to itself, which is no loop.
fn is_loop(branch: u64) -> bool {
    const TO_ITSELF: [u64; 2] = [0xffff_fff0_0000_7947, 0xffff_fffc_00fc_7947];
    branch >> 63 == 1 && !TO_ITSELF.contains(&branch)
}

fn from_sm_50(word: u64) -> Step {
    let (to, first, second) = (word as u8, (word >> 8) as u8, (word >> 20) as u8);
    match word >> 48 {
        // MOV, I2I; IADD, LOP, LEA; the same with a constant
        0x5c98 | 0x5ce0 => Step::Derives { to, from: [None, Some(second)] },
        0x5c10 | 0x5c47 | 0x5bd7 => Step::Derives { to, from: [Some(first), Some(second)] },
        0x4c10 | 0x4c47 | 0x3810 | 0x1c00..=0x1c0f => {
            Step::Derives { to, from: [Some(first), None] }
        }
        0x5b60..=0x5b6f | 0x4b60..=0x4b6f | 0x3660..=0x366f => Step::Compares(first),
        // CS2R, which reads the clock
        0x50c8 => Step::Works,
        // JMX, JCAL
        0xe200 | 0xe220 => Step::Calls,
        0xe3a0 => Step::Traps,
        // LD; textures, LDG; ST
        0x8000..=0x9fff => Step::Loads { to, address: Some(first) },
        0xc000..=0xdfff | 0xeec8..=0xeed7 => Step::Loads { to, address: None },
        0xa000..=0xbfff => Step::Stores(first),
        // PSETP, NOP, control, STL, CCTL, MEMBAR, SYNC
        0x5090 | 0x50b0 | 0xe200..=0xe3ff | 0xef50..=0xef57 | 0xef60..=0xef7f | 0xef98 | 0xf0f8 => {
            Step::Other
        }
        // LDL, LDC; then the other memory instructions
        0xef40..=0xef47 | 0xef90..=0xef97 => Step::Sets(to),
        0xe400..=0xefff => Step::Works,
        _ => Step::Sets(to),
    }
}
