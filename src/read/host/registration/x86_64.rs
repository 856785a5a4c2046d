//! Finds registration calls in x86-64 code by their byte patterns, without a disassembler.

use std::ops::Range;
use std::sync::LazyLock;

use super::{Call, MOST_CALLS_PER_CHUNK};
use crate::bytes::Fields;
use crate::read::host::code::occurrences;
use crate::read::host::code::x86_64::relative;
use crate::read::host::{Host, Section};
use crate::search::Literals;

/// All ten arguments are set up within this many bytes.
const REACH: usize = 160;

/// Ways to pass -1 as the fifth argument: in `r8d`, or on Windows on the stack.
static SYSTEM_V_LIMITS: LazyLock<Literals> = LazyLock::new(|| {
    Literals::new(&[b"\x41\xb8\xff\xff\xff\xff", b"\x41\x83\xc8\xff", b"\x6a\xff\x41\x58"])
});
static WINDOWS_LIMITS: LazyLock<Literals> = LazyLock::new(|| {
    Literals::new(&[b"\xc7\x44\x24\x20\xff\xff\xff\xff", b"\x83\x4c\x24\x20\xff"])
});

pub(super) fn calls(host: &Host<'_>, section: &Section<'_>, range: Range<usize>) -> Vec<Call> {
    let code = Code { host, section };
    let patterns = if host.is_windows() { &WINDOWS_LIMITS } else { &SYSTEM_V_LIMITS };
    let limits = occurrences(patterns, section, range);
    limits.take(MOST_CALLS_PER_CHUNK).filter_map(|limit| code.call_around(limit)).collect()
}

struct Code<'h, 'a> {
    host: &'h Host<'a>,
    section: &'h Section<'a>,
}

impl Code<'_, '_> {
    fn call_around(&self, limit: usize) -> Option<Call> {
        let mut arguments = Vec::new();
        let mut at = limit + 4;
        let callee = loop {
            if at > limit + REACH {
                return None;
            } else if let Some(callee) = self.callee(at) {
                break callee;
            } else if let Some((address, length)) = self.loaded_address(at) {
                arguments.push(address);
                at += length;
            } else {
                at += 1;
            }
        };
        arguments.reverse();
        // Stop at the call before, whose own name must not be taken for ours. A byte that only
        // looks like a call is usually part of a displacement.
        for at in (limit.saturating_sub(REACH)..limit).rev() {
            let is_displacement =
                || (3..7).any(|back| self.loaded_address(at.wrapping_sub(back)).is_some());
            if self.callee(at).is_some() && !is_displacement() {
                break;
            }
            arguments.extend(self.loaded_address(at).map(|(address, _)| address));
        }
        Some(Call { callee, arguments })
    }

    /// The target of a `call` at `at`, or of a `jmp` that ends a function.
    fn callee(&self, at: usize) -> Option<u64> {
        match self.section.bytes.get(at..)? {
            [0xe8 | 0xe9, ..] => {
                let function = relative(self.section, at + 1)?;
                self.host
                    .is_code(function)
                    .then(|| self.host.stub_slot(function).unwrap_or(function))
            }
            [0xff, 0x15 | 0x25, ..] => {
                relative(self.section, at + 2).filter(|&slot| self.host.is_data(slot))
            }
            _ => None,
        }
    }

    /// The address that a `lea` or `mov` at `at` puts in a register, and the instruction's length.
    fn loaded_address(&self, at: usize) -> Option<(u64, usize)> {
        match self.section.bytes.get(at..)? {
            [0x48 | 0x4c, 0x8d, operands, ..] if operands & 0xc7 == 5 => {
                Some((relative(self.section, at + 3)?, 7))
            }
            [0xb9 | 0xba, immediate @ ..] if self.host.is_fixed() => {
                Some((immediate.u32_at(0).ok()?.into(), 5))
                    .filter(|&(address, _)| self.host.is_data(address))
            }
            _ => None,
        }
    }
}
