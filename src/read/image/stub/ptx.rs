//! Stubs in PTX.

use std::sync::LazyLock;

use foldhash::HashMap;
use memchr::{memchr, memmem};

use super::{Op, Step, follow, working};
use crate::inventory::Body;
use crate::read::image::ptx::{imports::callee, skip_blank, word};
use crate::search::Literals;

/// Instructions that change nothing but registers, or only hold the thread up.
#[rustfmt::skip]
const HARMLESS: [&str; 45] = [
    "abs", "activemask", "add", "addc", "and", "bar", "barrier", "bfe", "bfi", "brev", "clz", "cvt",
    "cvta", "div", "fence", "fma", "isspacep", "lop3", "mad", "max", "membar", "min",
    "mov", "mul", "nanosleep", "neg", "not", "or", "popc", "prmt", "rcp", "rem", "selp", "set",
    "setp", "shf", "shfl", "shl", "shr", "sqrt", "sub", "subc", "testp", "vote", "xor",
];

static ABORTS: LazyLock<Literals> =
    LazyLock::new(|| Literals::new(&[b"trap", b"brkpt", b"assert"]));

/// `block` is a kernel's body, with its braces.
pub(in crate::read::image) fn body(block: &[u8]) -> Body {
    if memmem::rfind(block, b"st.global").is_some() && ABORTS.find(block).is_none() {
        return working(block);
    }
    follow(block, || steps(block))
}

fn steps(mut text: &[u8]) -> Vec<Step> {
    let (mut steps, mut is_conditional) = (Vec::new(), false);
    // Inline assembly repeats its labels, each time in a block of its own.
    let (mut open_blocks, mut labels, mut branches) = (vec![], HashMap::default(), vec![]);
    while let (first, after @ [_, ..]) = word(text) {
        let past = |end| &after[memchr(end, after).map_or(after.len(), |at| at + 1)..];
        let block = open_blocks.last().copied().filter(|_| open_blocks.len() > 1);
        text = match (first, after) {
            (b"", [b'@', b'!', guard @ ..] | [b'@', guard @ ..]) => {
                is_conditional = true;
                word(guard).1
            }
            (b"", [sign, rest @ ..]) => {
                match sign {
                    b'{' => open_blocks.push(rest.len()),
                    b'}' => drop(open_blocks.pop()),
                    _ => {}
                }
                rest
            }
            (b".loc", _) => past(b'\n'),
            ([b'.', ..], _) => past(b';'),
            _ if let [b':', rest @ ..] = skip_blank(after)
                && !rest.starts_with(b":") =>
            {
                labels.insert((block, first), steps.len());
                rest
            }
            _ => {
                let rest = past(b';');
                let operands = &after[..after.len() - rest.len()];
                if matches!(first, b"bra" | b"bra.uni") {
                    branches.push((steps.len(), block, word(operands).0));
                }
                let is_conditional = std::mem::take(&mut is_conditional);
                steps.push(Step { op: instruction(first, operands), is_conditional });
                rest
            }
        };
    }
    for (at, block, label) in branches {
        let target = labels.get(&(block, label)).or_else(|| labels.get(&(None, label)));
        steps[at].op = target.map_or(Op::Lost, |&target| Op::Jumps(target));
    }
    steps.push(Step { op: Op::Exits, is_conditional: false });
    steps
}

fn instruction(name: &[u8], operands: &[u8]) -> Op {
    let mut parts = str::from_utf8(name).unwrap_or_default().split('.');
    let opcode = parts.next().unwrap_or_default();
    let mut space =
        || parts.find(|it| ["global", "shared", "local", "param", "const"].contains(it));
    match opcode {
        "ret" | "exit" => Op::Exits,
        "trap" | "brkpt" => Op::Traps,
        "bra" | "brx" => Op::Lost,
        "call" => Op::calling(callee(operands)),
        "ld" | "ldu" | "tex" | "st" | "atom" | "red" | "sust" | "sured" => match space() {
            Some("local" | "param" | "const") => Op::Nothing,
            None if memmem::find(operands, b"[%SP").is_some() => Op::Nothing,
            _ if matches!(opcode, "ld" | "ldu" | "tex") => Op::Reads,
            Some("shared") => Op::MayWrite,
            _ => Op::Writes,
        },
        // A bulk copy names its destination first.
        "cp" | "wmma" if name.ends_with(b".global.shared") || name.starts_with(b"wmma.store") => {
            if space() == Some("global") {
                Op::Writes
            } else {
                Op::MayWrite
            }
        }
        _ if HARMLESS.binary_search(&opcode).is_ok() => Op::Nothing,
        _ => Op::MayWrite,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::inventory::Hollow;

    #[test]
    fn a_label_is_looked_up_in_its_own_block_first() {
        let wait = "{ WAIT: @p bra DONE; bra WAIT; DONE: }";
        let hollow = |text: String| body(format!("{{ {text} }}").as_bytes()).hollow;
        assert_eq!(hollow(format!("{wait} brkpt; {wait} ret;")), Some(Hollow::Trap));
        assert_eq!(hollow("{ @p bra OUT; } trap; OUT : ret;".into()), Some(Hollow::Empty));
        assert_eq!(hollow("@p bra NOWHERE; trap;".into()), None);
        assert!(HARMLESS.is_sorted());
    }
}
