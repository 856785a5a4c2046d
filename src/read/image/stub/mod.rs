//! Tells a kernel that does work from a stub, which an `#if` on the architecture left behind.
//!
//! Each instruction set's file turns a body into [`Step`]s, and [`follow`] walks every path through
//! them. A body is hollow if no path returns, or if none that returns has written anything. What is
//! not understood may write but is not known to, so it makes no stub of this body or of another.
//!
//! Nearly every body plainly works, so each file first tries a cheaper way to show that.

pub(super) mod amd;
pub(super) mod callees;
pub(super) mod ptx;
pub(super) mod sass;

use memchr::memmem;

use crate::inventory::{Body, Hollow};

/// Longer bodies are not followed, which bounds the memory that their steps take.
const LONGEST_FOLLOWED: usize = 8 << 20;

/// All that matters here of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Op {
    Nothing,
    /// From memory that is not the thread's own.
    Reads,
    Prints,
    MayWrite,
    /// To memory that outlives the launch.
    Writes,
    Traps,
    Asserts,
    Exits,
    /// To the step of this index.
    Jumps(usize),
    /// A subroutine within the body.
    Calls(usize),
    /// To that subroutine's caller.
    Resumes,
    /// Jumps to a computed address.
    Lost,
}

#[derive(Clone, Copy)]
struct Step {
    op: Op,
    /// The next step may run in its place.
    is_conditional: bool,
}

impl Op {
    /// Under `-G`, even a trap is a call.
    fn calling(name: &[u8]) -> Self {
        let is = |function: &str| {
            let mangled = || format!("{}{function}E", function.len());
            name == function.as_bytes()
                || (name.starts_with(b"_ZN") && memmem::find(name, mangled().as_bytes()).is_some())
        };
        if name == b"vprintf" {
            Self::Prints
        } else if ["__assertfail", "__assert_fail", "_wassert"].into_iter().any(is) {
            Self::Asserts
        } else if ["__trap", "__brkpt"].into_iter().any(is) {
            Self::Traps
        } else {
            Self::MayWrite
        }
    }
}

fn working(code: &[u8]) -> Body {
    Body { writes: true, ..Body::new(code.len(), None) }
}

fn follow(code: &[u8], steps: impl FnOnce() -> Vec<Step>) -> Body {
    let steps = if code.len() <= LONGEST_FOLLOWED { steps() } else { Vec::new() };
    let hollow = hollowness(steps.len(), |at, _| steps[at]);
    let has = |op| steps.iter().any(|step| step.op == op);
    Body {
        writes: hollow.is_none() && has(Op::Writes),
        reads_memory: hollow.is_some() && has(Op::Reads),
        ..Body::new(code.len(), hollow)
    }
}

/// `step_at` is also told whether anything may have been written on the way.
fn hollowness(count: usize, step_at: impl Fn(usize, bool) -> Step) -> Option<Hollow> {
    let (mut exits, mut prints, mut abort) = (false, false, None);
    // Each step is visited at most twice: before anything may have been written, and after.
    let mut visited = vec![[false; 2]; count];
    let mut pending = vec![(0, false)];
    while let Some((at, wrote)) = pending.pop() {
        if std::mem::replace(&mut visited.get_mut(at)?[usize::from(wrote)], true) {
            continue;
        }
        let step = step_at(at, wrote);
        let may_write = matches!(step.op, Op::MayWrite | Op::Writes | Op::Calls(_));
        if may_write
            || step.is_conditional
            || matches!(step.op, Op::Nothing | Op::Reads | Op::Prints)
        {
            pending.push((at + 1, wrote || may_write));
        }
        match step.op {
            Op::Lost => return None,
            Op::Exits if wrote => return None,
            Op::Exits => exits = true,
            Op::Prints => prints = true,
            Op::Traps => abort = abort.or(Some(Hollow::Trap)),
            Op::Asserts => abort = Some(Hollow::Assert),
            // Taken first, a branch skips most of an ordinary kernel.
            Op::Jumps(target) | Op::Calls(target) => pending.push((target, wrote)),
            Op::Nothing | Op::Reads | Op::MayWrite | Op::Writes | Op::Resumes => {}
        }
    }
    match (exits, prints) {
        (false, _) => abort,
        (true, false) => Some(Hollow::Empty),
        (true, true) => Some(Hollow::Print),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::arch::Target;
    use crate::{Depth, ScanOptions};

    /// For each image, what each kernel is: a kind of stub, one that writes, or `?`.
    fn verdicts(fixture: &str) -> Vec<(Target, BTreeMap<String, String>)> {
        let path = format!("{}/testdata/loaded/{fixture}", env!("CARGO_MANIFEST_DIR"));
        let options = ScanOptions { depth: Depth::Bodies, ..ScanOptions::default() };
        let binary = crate::scan(&[path], &options).binaries.remove(0);
        let verdict = |body: &Body| match (body.hollow, body.writes) {
            (Some(Hollow::Empty), false) if body.reads_memory => "reads".to_owned(),
            (Some(hollow), false) => format!("{hollow:?}"),
            (hollow, writes) => (if writes && hollow.is_none() { "writes" } else { "?" }).into(),
        };
        assert!(binary.images().count() >= 4);
        let images = binary.images().map(|image| {
            let bodies = image.kernels.known().iter().zip(&image.bodies);
            (image.target, bodies.map(|(&id, it)| (binary.name(id).into(), verdict(it))).collect())
        });
        images.collect()
    }

    #[test]
    fn each_kind_of_stub_is_told_in_every_form_of_nvidia_code() {
        let images = [verdicts("stubs.fatbin"), verdicts("stubs-debug.fatbin")].concat();
        for (target, found) in images {
            let is_new = matches!(target, Target::Sm(arch) if arch.number >= 90);
            let guarded = |stub| if is_new { "writes" } else { stub };
            let expected = [
                ("returns", guarded("Empty")),
                ("traps", guarded("Trap")),
                ("prints", guarded("Print")),
                ("asserts", guarded("Assert")),
                ("works_then_breaks", guarded("Trap")),
                ("prints_then_asserts", guarded("Assert")),
                ("breaks_within_bounds", guarded("Empty")),
                ("_Z6greetsv", "Print"),
                ("checks_data", "reads"),
                ("empty_everywhere", "Empty"),
                ("logs_and_stores", "writes"),
                ("checks_in_a_loop", "writes"),
            ];
            for (kernel, verdict) in expected {
                assert_eq!(found[kernel], verdict, "{kernel} for {target}");
            }
            // What a callee writes is not looked into, and under `-G` even an atomic is a call.
            for kernel in ["calls", "checks_then_calls", "counts"] {
                assert!(["writes", "?"].contains(&&*found[kernel]), "{kernel} for {target}");
            }
            assert_ne!(found["spins"], "writes");
        }
    }

    #[test]
    fn each_kind_of_stub_is_told_in_every_generation_of_amd_code() {
        for (target, found) in verdicts("stubs.hipfb") {
            let expected = [
                ("checks_data", "reads"),
                ("counts", "writes"),
                ("fails_in_a_call", "Trap"),
                ("returns", "Empty"),
                ("stores", "writes"),
                ("stores_to_a_buffer", "writes"),
                ("traps", "Trap"),
                ("works_then_traps", "Trap"),
            ];
            let found: Vec<_> = found.iter().map(|(name, it)| (&**name, &**it)).collect();
            assert_eq!(found, expected, "{target}");
        }
    }

    #[test]
    fn a_function_that_is_only_named_like_a_trap_may_write() {
        assert_eq!(Op::calling(b"_ZN35_INTERNAL_0_4_t_cu_0_1234567896__trapEv"), Op::Traps);
        assert_eq!(Op::calling(b"_ZN4quad11__trapezoidEv"), Op::MayWrite);
    }
}
