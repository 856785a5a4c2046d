//! Stubs in PTX.

use memchr::{memchr, memmem};

use super::Effects;
use crate::inventory::Body;
use crate::read::image::ptx::{skip_blank, word};

/// Debugging information makes a stub several times as long as it would be.
const LONGEST_STUB_BYTES: usize = 16 << 10;
/// Instructions that touch nothing but registers, or only steer the thread.
#[rustfmt::skip]
const HARMLESS: [&str; 27] = [
    "abs", "add", "and", "bar", "barrier", "bfe", "bfi", "bra", "cvt", "cvta", "div", "exit", "mad",
    "max", "min", "mov", "mul", "neg", "not", "or", "rem", "ret", "selp", "setp", "shl", "shr",
    "sub",
];
const PRIVATE_SPACES: [&str; 3] = ["param", "local", "const"];

/// `block` is a kernel's body, with its braces.
pub(in crate::read::image) fn body(block: &[u8]) -> Body {
    let mut effects = Effects { works: block.len() > LONGEST_STUB_BYTES, ..Effects::default() };
    let mut rest = block;
    while !effects.works && !skip_blank(rest).is_empty() {
        rest = statement(skip_blank(rest), &mut effects);
    }
    effects.body(block.len())
}

/// Notes what the first statement of `text` does, and gives what follows it.
fn statement<'a>(text: &'a [u8], effects: &mut Effects) -> &'a [u8] {
    let (first, after) = word(text);
    let past = |end| &after[memchr(end, after).map_or(after.len(), |at| at + 1)..];
    match (first, after) {
        (b"", [b'@', b'!', guard @ ..] | [b'@', guard @ ..]) => word(guard).1,
        (b"", _) => &after[1..],
        (b".loc", _) => past(b'\n'),
        ([b'.', ..], _) => past(b';'),
        (_, [b':', next, ..]) if *next != b':' => &after[1..],
        _ => {
            let rest = past(b';');
            instruction(first, &after[..after.len() - rest.len()], effects);
            rest
        }
    }
}

fn instruction(name: &[u8], operands: &[u8], effects: &mut Effects) {
    let mut parts = str::from_utf8(name).unwrap_or_default().split('.');
    let has = |text: &[u8]| memmem::find(operands, text).is_some();
    let opcode = parts.next().unwrap_or_default();
    let mut is_private = || parts.any(|part| PRIVATE_SPACES.contains(&part)) || has(b"[%SP");
    match opcode {
        "ld" | "ldu" => effects.reads |= !is_private(),
        "st" => effects.works |= !is_private(),
        "trap" | "brkpt" => effects.traps = true,
        "call" => effects.call(callee(operands)),
        _ => effects.works |= !HARMLESS.contains(&opcode) || has(b"%clock") || has(b"%globaltimer"),
    }
}

/// The operands are `(RESULT), NAME, (ARGUMENTS)`, and only the name is always there.
fn callee(operands: &[u8]) -> &[u8] {
    let operands = skip_blank(operands);
    let result = memchr(b',', operands).filter(|_| operands.starts_with(b"("));
    word(&operands[result.map_or(0, |at| at + 1)..]).0
}
