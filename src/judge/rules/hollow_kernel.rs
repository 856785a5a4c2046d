//! `hollow-kernel`: the kernel that the loader chooses is a stub.

use super::violation::Describe;
use super::{Context, Definition, Violation};
use crate::arch::Gpu;
use crate::demangle::demangle;
use crate::inventory::{Hollow, Image};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::{Cause, Slot, Subject};
use crate::judge::support::Row;
use crate::judge::wording::Wording;
use crate::limits::Limits;

pub(super) const DEFINITION: Definition = Definition {
    summary: "the chosen kernel is a stub",
    about: "The kernel that the loader chooses does no work: it always traps or fails an \
            assertion, or it writes nothing while the same kernel writes in another image. That \
            is a warning under `--lenient`, and a note when nothing is promised. A kernel that \
            writes nothing in any image may have been written so. It is a note if it takes \
            arguments, reads no data, and either prints or is built for one architecture alone. \
            `--deny hollow-kernel`, which `init` writes into a policy, fails those however many \
            architectures they are built for.",
    at_run_time: &[
        "An empty or printing kernel reports success, and writes nothing.",
        "A trap gives `unspecified launch failure`, and an assertion `device-side assert triggered`.",
    ],
    causes: &[
        "The body is under `#if __CUDA_ARCH__ >= ...`, and the GPU gets an older image.",
        "The body needs an `a` target, as CUTLASS's do, and was built for the plain one.",
        "The body is under an `#if` that names only some AMD processors.",
    ],
    fixes: &[
        "Build for the architecture that the body needs, or have the host refuse the launch.",
        "CMake, nvcc, PyTorch: add that GPU's own architecture, rather than older PTX",
        "hipcc: add the processor to the guard",
    ],
    kinds: &[&EMPTY, &TRAP, &PRINT, &ASSERT],
    on_subject,
    ..Definition::SILENT
};

const fn stub(name: &'static str, meaning: &'static str) -> Kind {
    Kind::new(Rule::HollowKernel, name, Level::Error, meaning).avoidable_gap().spanning_gpus()
}

const EMPTY: Kind = stub("empty", "it returns, and writes nothing");
const TRAP: Kind = stub("trap", "it always traps");
const PRINT: Kind = stub("print", "it only prints");
const ASSERT: Kind = stub("assert", "it always fails an assertion");

fn on_subject<'a>(context: &Context<'a>) -> Vec<Violation<'a>> {
    let (subject, request) = (&context.row.subject, &context.row.request);
    let mut violations = Vec::new();
    for group in context.groups() {
        let Cause::Stub(hollow) = group.cause else { continue };
        let mut violation = group.violation(kind_of(hollow), Stubs { subject, hollow });
        // Healthy libraries guard stubs, so each is in doubt unless it was asked for by name.
        if !violation.slots().any(|slot| context.row.is_required(slot)) {
            violation.level =
                if request.asks() { request.level_of_doubtful_gaps() } else { Level::Note };
        }
        violations.push(violation);
    }
    if !subject.has_hollow_kernels() {
        return violations;
    }
    for entry in context.asked().chain(context.own()) {
        for hollow in [Hollow::Empty, Hollow::Print] {
            let is_suspect =
                |&&slot: &&Slot| is_suspect(context.row, slot, entry.outcomes[slot].image, hollow);
            let slots = entry.met.iter().filter(is_suspect).map(|&slot| (slot, None));
            let violation = Violation::new(kind_of(hollow), Suspects(subject));
            let violation = violation.within(context.row, [entry.goal]).affecting(slots);
            if !violation.kernels.is_empty() {
                violations.push(Violation { level: Level::Note, ..violation });
            }
        }
    }
    violations
}

/// Whether a kernel that writes nothing in any image is unlike those that are written so: CUB's
/// `EmptyKernel`, a greeting, or a check of some data. One that is asked for by name is meant to work.
fn is_suspect(row: &Row, slot: Slot, chosen: Option<&Image>, hollow: Hollow) -> bool {
    let subject = &row.subject;
    let body =
        chosen.zip(subject.slots[slot].kernel).and_then(|(image, kernel)| image.body(kernel));
    if !body.is_some_and(|it| it.hollow == Some(hollow) && !it.reads_memory) {
        return false;
    }
    let mut gpus = subject.holders(slot).map(|it| Gpu::arch_of(it.target));
    let is_for_one_gpu = gpus.next().is_some_and(|first| gpus.all(|gpu| gpu == first));
    let must_write = row.request.denies_stubs || row.is_required(slot);
    let name = subject.name_of(slot).unwrap_or_default();
    (hollow == Hollow::Print || is_for_one_gpu || must_write)
        && !demangle(name, Limits::default().demangle_depth).ends_with("()")
}

struct Suspects<'a>(&'a Subject<'a>);

impl Describe for Suspects<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        Wording::of(
            self.0,
            format!("has kernels that write nothing on {}, or on any GPU", violation.label()),
        )
        .kernels(if *violation.kind == PRINT { "would only print" } else { "would do nothing" })
        .help("if they were not written so, build for the target that their #if asks for")
    }
}

fn kind_of(hollow: Hollow) -> &'static Kind {
    match hollow {
        Hollow::Empty => &EMPTY,
        Hollow::Trap => &TRAP,
        Hollow::Print => &PRINT,
        Hollow::Assert => &ASSERT,
    }
}

struct Stubs<'a> {
    subject: &'a Subject<'a>,
    hollow: Hollow,
}

impl Describe for Stubs<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let (what, effect, error) = match self.hollow {
            Hollow::Empty => ("write nothing", "would do nothing", None),
            Hollow::Print => ("only print", "would write nothing", None),
            Hollow::Trap => ("always trap", "would abort", Some("unspecified launch failure")),
            Hollow::Assert => {
                ("always assert", "would abort", Some("device-side assert triggered"))
            }
        };
        Wording::of(self.subject, format!("has kernels that {what} on {}", violation.label()))
            .kernels(effect)
            .at_run_time(error)
            .help(
                "an #if on the architecture compiled the body out; build for the target that it \
                 needs, which may be an `a` one",
            )
    }
}
