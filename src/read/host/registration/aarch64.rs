//! Finds registration calls in AArch64 code, and follows the registers that hold the name.

use std::ops::Range;

use memchr::memmem;

use super::{Call, MOST_CALLS_PER_CHUNK};
use crate::read::host::code::aarch64::{address, branch_target, is_store, word};
use crate::read::host::{Host, Section};

/// `mov w4, #-1`.
const THREAD_LIMIT: [u8; 4] = 0x1280_0004_u32.to_le_bytes();
/// In instructions. A page address may be loaded a few calls earlier than it is used.
const CALL_REACH: usize = 32;
const PAGE_REACH: usize = 128;
const NAME_REGISTER: u32 = 2;

pub(super) fn calls(host: &Host<'_>, section: &Section<'_>, range: Range<usize>) -> Vec<Call> {
    let limits =
        memmem::find_iter(&section.bytes[range.clone()], &THREAD_LIMIT).map(|at| range.start + at);
    let call_around = |limit: usize| {
        let instructions = (limit..).step_by(4).take(CALL_REACH);
        let (call, function) =
            instructions.into_iter().find_map(|at| Some((at, branch_target(section, at)?)))?;
        let callee = host.stub_slot(function).unwrap_or(function);
        Some(Call { callee, arguments: vec![value_before(section, call, NAME_REGISTER, 3)?] })
    };
    limits.filter(|at| at % 4 == 0).take(MOST_CALLS_PER_CHUNK).filter_map(call_around).collect()
}

/// The constant in `register` just before `at`, through at most `steps` additions and moves.
fn value_before(section: &Section<'_>, at: usize, register: u32, steps: u32) -> Option<u64> {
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
