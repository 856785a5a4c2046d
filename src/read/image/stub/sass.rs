//! Stubs in NVIDIA machine code, from sm_50 on.
//!
//! NVIDIA does not document its encodings. These are from what `nvdisasm -hex` prints.

use std::cell::LazyCell;

use super::callees::Callees;
use super::{Op, Step, follow, hollowness, working};
use crate::inventory::Body;

const STACK_POINTER: u8 = 1;
const ALWAYS: u64 = 7;
const SLOT_BANK: u64 = 4;
/// Any number of branches can lead into one run of plain instructions.
const LONGEST_SKIP: usize = 64;

/// An instruction, before what its registers hold is known. Bytes are registers.
enum Instruction {
    Does(Op),
    /// Adds or copies, and so may pass an address on.
    Derives(u8, [Option<u8>; 2]),
    Sets(u8, Value),
    /// From constant bank 4, at the offset in the second register.
    LoadsSlot(u8, u8),
    /// From the generic address in the second register, or else from global memory.
    Loads(u8, Option<u8>),
    /// To the generic address in this register.
    Stores(u8),
    /// Another function, by a relocation or else through this register.
    Calls(u8),
}

#[derive(Clone, Copy, PartialEq)]
enum Value {
    Unknown,
    /// Under `-G` the stack is reached through generic addresses.
    Stack,
    Constant(u32),
    Callee(Op),
}

/// `code` is the whole of the section of that index.
pub(in crate::read::image) fn body(
    code: &[u8],
    section: u32,
    architecture: u32,
    callees: &Callees,
) -> Body {
    let callee = |offset: usize| callees.direct(section, offset as u64);
    match architecture {
        70.. => read(code, FromSm70 { architecture }, callee, callees),
        50.. => read(code, FromSm50, callee, callees),
        _ => Body::new(code.len(), None),
    }
}

/// Instructions of so many bytes. The last two methods spare decoding most of them.
trait Encoding<const BYTES: usize> {
    /// Also tells whether it always runs.
    fn decode(&self, word: &[u8; BYTES], at: usize) -> (Instruction, bool);

    /// Whether it surely leads only to the next and, unless it `may_write`, writes nothing.
    fn is_plain(&self, _word: &[u8; BYTES], _may_write: bool) -> bool {
        false
    }

    fn may_read_stack_pointer(&self, _word: &[u8; BYTES]) -> bool {
        true
    }
}

struct FromSm50;

struct FromSm70 {
    architecture: u32,
}

impl Encoding<8> for FromSm50 {
    #[inline(always)]
    fn decode(&self, word: &[u8; 8], at: usize) -> (Instruction, bool) {
        from_sm_50(u64::from_le_bytes(*word), at)
    }
}

impl Encoding<16> for FromSm70 {
    #[inline(always)]
    fn decode(&self, word: &[u8; 16], at: usize) -> (Instruction, bool) {
        from_sm_70(u128::from_le_bytes(*word), at, self.architecture)
    }

    #[inline(always)]
    fn is_plain(&self, word: &[u8; 16], may_write: bool) -> bool {
        let opcode = u16::from_le_bytes([word[0], word[1]]) & 0x1ff;
        !(0x140..=0x15f).contains(&opcode) & (may_write | (opcode < 0x185))
    }

    #[inline(always)]
    fn may_read_stack_pointer(&self, word: &[u8; 16]) -> bool {
        (word[3] == STACK_POINTER) | (word[4] == STACK_POINTER)
    }
}

/// Whether a body works even though every call aborts, so that no register need be followed.
fn plainly_works<const BYTES: usize>(
    words: &[[u8; BYTES]],
    encoding: &impl Encoding<BYTES>,
) -> bool {
    let shares_stack = |(at, word): (usize, &[u8; BYTES])| {
        encoding.may_read_stack_pointer(word)
            && matches!(encoding.decode(word, at).0, Instruction::Derives(to, from)
                if to != STACK_POINTER && from.contains(&Some(STACK_POINTER)))
    };
    // Up to here, no other register can hold an address on the stack.
    let first_shared =
        LazyCell::new(|| words.iter().enumerate().position(shares_stack).unwrap_or(words.len()));
    let at_worst = |at: usize| {
        let (instruction, always) = encoding.decode(&words[at], at);
        let op = match instruction {
            Instruction::Does(op) => op,
            Instruction::Calls(_) => Op::Traps,
            Instruction::Stores(to) if to != STACK_POINTER && at < *first_shared => Op::Writes,
            _ => Op::Nothing,
        };
        Step { op, is_conditional: !always }
    };
    let step_at = |at: usize, wrote| {
        let plain = words[at..].iter().take(LONGEST_SKIP);
        match plain.take_while(|word| encoding.is_plain(word, wrote)).count() {
            0 => at_worst(at),
            skipped => Step { op: Op::Jumps(at + skipped), is_conditional: false },
        }
    };
    let writes = |(at, word)| !encoding.is_plain(word, false) && at_worst(at).op == Op::Writes;
    words.iter().enumerate().rev().any(writes) && hollowness(words.len(), step_at).is_none()
}

fn read<const BYTES: usize>(
    code: &[u8],
    encoding: impl Encoding<BYTES>,
    direct_callee: impl Fn(usize) -> Option<Op>,
    callees: &Callees,
) -> Body {
    let words = code.as_chunks().0;
    if plainly_works(words, &encoding) {
        return working(code);
    }
    let instructions = || words.iter().enumerate().map(|(at, word)| encoding.decode(word, at));
    let mut registers = [Value::Unknown; 256];
    let step = |(at, (instruction, always)): (usize, (Instruction, bool))| {
        let held = |register: u8| match register {
            STACK_POINTER => Value::Stack,
            _ => registers[usize::from(register)],
        };
        let (mut op, mut set) = (Op::Nothing, None);
        match instruction {
            Instruction::Does(does) => op = does,
            Instruction::Sets(to, value) => set = Some((to, value)),
            Instruction::Derives(to, from) => {
                let is_stack = from.into_iter().flatten().any(|it| held(it) == Value::Stack);
                set = Some((to, if is_stack { Value::Stack } else { Value::Unknown }));
            }
            Instruction::LoadsSlot(to, offset) => {
                let callee = match held(offset) {
                    Value::Constant(offset) => callees.in_slot(offset),
                    _ => None,
                };
                set = Some((to, callee.map_or(Value::Unknown, Value::Callee)));
            }
            Instruction::Loads(to, address) => {
                let is_stack = address.is_some_and(|it| held(it) == Value::Stack);
                (op, set) = (if is_stack { op } else { Op::Reads }, Some((to, Value::Unknown)));
            }
            Instruction::Stores(address) if held(address) == Value::Stack => {}
            Instruction::Stores(_) => op = Op::Writes,
            Instruction::Calls(address) => {
                op = match (direct_callee(at * BYTES), held(address)) {
                    (Some(op), _) | (None, Value::Callee(op)) => op,
                    _ => Op::MayWrite,
                }
            }
        }
        if let Some((to, value)) = set.filter(|&(to, _)| to != u8::MAX) {
            registers[usize::from(to)] = value;
        }
        Step { op, is_conditional: !always }
    };
    follow(code, || instructions().enumerate().map(step).collect())
}

#[inline(always)]
fn from_sm_70(whole: u128, at: usize, architecture: u32) -> (Instruction, bool) {
    use Instruction::{Calls, Derives, Does, Loads, LoadsSlot, Sets, Stores};
    let word = whole as u64;
    let [_, _, to, first, second, ..] = word.to_le_bytes();
    let (form, operand) = (word >> 9 & 7, (word >> 32) as u32);
    let second = (form == 1).then_some(second);
    let target = || {
        let words = operand as i32 as isize >> 2;
        let words = if architecture >= 90 { words << 8 | isize::from(to) } else { words };
        (at + 1).wrapping_add_signed(words >> 2)
    };
    let mut always = word >> 12 & 0xf == ALWAYS;
    let instruction = match word & 0x1ff {
        // MOV; IADD3, LEA, LOP3, IADD, VIADD
        0x002 if form == 4 => Sets(to, Value::Constant(operand)),
        0x002 => Derives(to, [None, second]),
        0x010..=0x012 | 0x035 | 0x036 => Derives(to, [Some(first), second]),
        // FSETP, ISETP, PLOP3, R2UR, and the rest of what sets a uniform register
        0x00b | 0x00c | 0x01c | 0x080..=0x0ff => Does(Op::Nothing),
        // BRA, CALL, EXIT and RET have a second predicate, and BRA can also test for divergence.
        control @ (0x143 | 0x144 | 0x147 | 0x14d | 0x150) => {
            always &= (whole >> 87) as u64 & 0xf == ALWAYS;
            match (control, form) {
                (0x143, _) => Calls(if form == 1 { first } else { u8::MAX }),
                (0x144, 1) => Does(Op::Lost),
                (0x144, _) => Does(Op::Calls(target())),
                (0x147, _) => {
                    always &= form == 4 && operand & 3 == 0;
                    Does(Op::Jumps(target()))
                }
                (0x14d, _) => Does(Op::Exits),
                _ => Does(Op::Resumes),
            }
        }
        // BRX, JMP, JMX, RTT, BRXU, JMXU, KILL; BPT.TRAP
        0x149 | 0x14a | 0x14c | 0x14f | 0x158 | 0x159 | 0x15b => Does(Op::Lost),
        0x15c if (whole >> 84) & 7 == 3 => Does(Op::Traps),
        0x182 if operand >> 8 == (SLOT_BANK as u32) << 14 => LoadsSlot(to, first),
        // LD; textures, LDG
        0x180 => Loads(to, Some(first)),
        0x160..=0x17f | 0x181 => Loads(to, None),
        // ST; STG, ATOM, RED, SUST, ATOMG, UTMASTG, UTMAREDG
        0x185 => Stores(first),
        0x186 | 0x18a | 0x18b | 0x18e | 0x19b..=0x19e | 0x1a2 | 0x1a3 | 0x1a6 | 0x1a8 | 0x1a9 => {
            Does(Op::Writes)
        }
        0x1b5 | 0x1b6 => Does(Op::Writes),
        // Other control; STL, CCTL, MEMBAR, ERRBAR, LDCU, R2UR, S2UR
        0x140..=0x15f | 0x187 | 0x18f | 0x192 | 0x1ab | 0x1ac | 0x1c2 | 0x1c3 => Does(Op::Nothing),
        // Arithmetic, LDC, LDL, LDS; SHFL
        ..=0x184 | 0x189 => Sets(to, Value::Unknown),
        _ => Does(Op::MayWrite),
    };
    (instruction, always)
}

#[inline(always)]
fn from_sm_50(word: u64, at: usize) -> (Instruction, bool) {
    use Instruction::{Calls, Derives, Does, Loads, LoadsSlot, Sets, Stores};
    let (to, first, second) = (word as u8, (word >> 8) as u8, (word >> 20) as u8);
    let target = || (at + 1).wrapping_add_signed(((word << 20) as i64 >> 43) as isize);
    let is_unguarded = word >> 16 & 0xf == ALWAYS;
    // Control instructions also test the condition code.
    let mut always = is_unguarded && to & 0x3f == 0xf;
    let instruction = match word >> 48 {
        // Every fourth word schedules the next three.
        _ if at.is_multiple_of(4) => Does(Op::Nothing),
        // MOV32I; MOV, I2I; IADD, LOP, LEA; the same with a constant
        0x0100..=0x010f => Sets(to, Value::Constant((word >> 20) as u32)),
        0x5c98 | 0x5ce0 => Derives(to, [None, Some(second)]),
        0x5c10 | 0x5c47 | 0x5bd7 => Derives(to, [Some(first), Some(second)]),
        0x4c10 | 0x4c47 | 0x3810 | 0x1c00..=0x1c0f => Derives(to, [Some(first), None]),
        // JMX, JCAL, BPT.TRAP
        0xe200 => Calls(first),
        opcode @ (0xe220 | 0xe3a0) => {
            always = opcode == 0xe220 || to == 0xc0;
            if opcode == 0xe220 { Calls(u8::MAX) } else { Does(Op::Traps) }
        }
        // BRA; SSY, PBK and PCNT, which note where SYNC, BRK and CONT go on
        0xe240 | 0xe290 | 0xe2a0 | 0xe2b0 => Does(Op::Jumps(target())),
        // The paths from there are walked already, so these need only show what was written.
        0xe300 | 0xe340 | 0xe350 | 0xf0f8 => Does(Op::Exits),
        // CAL, RET; JMP, BRX, PEXIT, LONGJMP, KIL
        0xe260 => Does(Op::Calls(target())),
        0xe320 => Does(Op::Resumes),
        0xe210 | 0xe250 | 0xe230 | 0xe310 | 0xe330 => Does(Op::Lost),
        0xef90..=0xef97 if word >> 20 & 0x1f_ffff == SLOT_BANK << 16 => LoadsSlot(to, first),
        // LD; textures, LDG
        0x8000..=0x9fff => Loads(to, Some(first)),
        0xc000..=0xdfff | 0xeec8..=0xeed7 => Loads(to, None),
        // ST; SUST, RED, ATOM, STG
        0xa000..=0xbfff => Stores(first),
        0xeb20..=0xeb3f | 0xebf8..=0xebff | 0xed00..=0xedff | 0xeef0..=0xeeff | 0xeed8..=0xeedf => {
            Does(Op::Writes)
        }
        // ISETP, PSETP, NOP, other control, STL, CCTL, MEMBAR
        0x5b60..=0x5b6f | 0x4b60..=0x4b6f | 0x3660..=0x366f | 0x5090 | 0x50b0 => Does(Op::Nothing),
        0xe200..=0xe3ff | 0xef50..=0xef57 | 0xef60..=0xef7f | 0xef98 => Does(Op::Nothing),
        // SHFL, LDL, LDS, LDC; then the other memory instructions
        0xef10..=0xef17 | 0xef40..=0xef4f | 0xef90..=0xef97 => Sets(to, Value::Unknown),
        0xe400..=0xefff => Does(Op::MayWrite),
        _ => Sets(to, Value::Unknown),
    };
    (instruction, always)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inventory::Hollow;

    const SM_90: FromSm70 = FromSm70 { architecture: 90 };

    #[test]
    fn a_generic_store_writes_unless_its_address_comes_from_the_stack_pointer() {
        let word = |opcode: u128, [to, first, second]: [u8; 3]| {
            let registers = u128::from(u32::from_le_bytes([to, first, second, 0]));
            (u128::from(ALWAYS) << 87 | registers << 16 | 0x7200 | opcode).to_le_bytes()
        };
        let (store, exit) = (word(0x185, [0, 4, 0]), word(0x14d, [0; 3]));
        for (first, is_hollow) in [
            (word(0x010, [4, 2, 3]), false),
            (word(0x010, [STACK_POINTER, STACK_POINTER, 3]), false),
            (word(0x010, [4, STACK_POINTER, 3]), true),
            (word(0x002, [4, 0, STACK_POINTER]), true),
        ] {
            let words = [first, store, exit];
            let found = body(words.as_flattened(), 0, 90, &Callees::default());
            assert_eq!(found.hollow, is_hollow.then_some(Hollow::Empty));
            assert_eq!([found.writes, plainly_works(&words, &SM_90)], [!is_hollow; 2]);
        }
    }

    #[test]
    fn what_is_skipped_as_plain_could_not_change_a_path() {
        for word in 0..1_u128 << 12 {
            let (writes, only_goes_on) = match from_sm_70(word, 0, 90).0 {
                Instruction::Does(Op::Writes | Op::MayWrite) => (true, true),
                Instruction::Does(op) => (false, matches!(op, Op::Nothing | Op::Reads)),
                Instruction::Stores(_) => (true, true),
                instruction => (false, !matches!(instruction, Instruction::Calls(_))),
            };
            let is_plain = |may_write| SM_90.is_plain(&word.to_le_bytes(), may_write);
            assert!(only_goes_on || !is_plain(true), "{word:#x}");
            assert!((only_goes_on && !writes) || !is_plain(false), "{word:#x}");
        }
    }
}
