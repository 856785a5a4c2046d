//! `hollow-kernel`: the kernel that the loader chooses is a stub.

use std::collections::{BTreeMap, BTreeSet};

use crate::arch::Target;
use crate::demangle::demangle;
use crate::inventory::{Body, Hollow, Image};
use crate::judge::check::assessment::Assessment;
use crate::judge::check::case::Focus;
use crate::judge::check::hearing::Hearing;
use crate::judge::check::rule::{Definition, Kind};
use crate::judge::check::violation::Facts;
use crate::judge::check::wording::Wording;
use crate::judge::check::{Aim, Level, Rule, Violation};
use crate::judge::loader::{Goal, PerName, Slot, Subject, nvidia_arch};
use crate::limits::Limits;

pub(super) const DEFINITION: Definition = Definition {
    summary: "the chosen kernel is a stub",
    about: "The kernel that the loader chooses writes nothing: it is empty, or only prints, \
            asserts or traps. A kernel that is like that for every target is spared if it takes no \
            arguments, if it reads data, or if it is empty for several architectures and not \
            asked for by name. This needs every image decoded, and healthy libraries have \
            stubs, so it is off. `--verify` makes it a warning; `--deny hollow-kernel` or \
            the policy, an error.",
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
    is_optional: true,
    on_subject,
    ..Definition::SILENT
};

const EMPTY: Kind = Kind::new(Rule::HollowKernel, "empty", Level::Warning, "it only returns");
const TRAP: Kind = Kind::new(Rule::HollowKernel, "trap", Level::Warning, "it only traps");
const PRINT: Kind = Kind::new(Rule::HollowKernel, "print", Level::Warning, "it only prints");
const ASSERT: Kind =
    Kind::new(Rule::HollowKernel, "assert", Level::Warning, "it only fails an assertion");

fn on_subject<'a>(hearing: &Hearing<'a>) -> Vec<Violation<'a>> {
    let case = hearing.case;
    if !case.request.hollow_kernels {
        return Vec::new();
    }
    let copies = copies_by_name(&case.subject);
    let mut groups = BTreeMap::<_, (Vec<_>, BTreeSet<Aim>)>::new();
    for (slot, image, body) in bodies(&case.subject) {
        let Some(hollow) = body.hollow.filter(|_| case.focus(slot) != Focus::Ignored) else {
            continue;
        };
        let name = case.subject.name_of(slot).unwrap_or_default();
        if is_meant(name, body, copies[case.subject.slots[slot].name], case.focus(slot)) {
            continue;
        }
        let chooses = |(_, it): &&(Aim, Assessment)| {
            it.outcomes[slot].image.is_some_and(|chosen| std::ptr::eq(chosen, image))
        };
        let mut aims: Vec<_> = hearing.asked.iter().filter(chooses).map(|it| Some(&it.0)).collect();
        // Without a request, all the targets share a finding.
        if !case.request.asks() {
            aims.push(None);
        }
        for aim in aims {
            let (slots, aims) = groups.entry((aim, hollow)).or_default();
            slots.push((slot, Some(image)));
            aims.insert(aim.cloned().unwrap_or_else(|| Goal::Image(image.target).into()));
        }
    }
    let violations = groups.into_iter().map(|((_, hollow), (slots, aims))| {
        let facts = Stubs { subject: &case.subject, hollow };
        Violation::new(kind_of(hollow), facts).within(case, aims).affecting(slots)
    });
    violations.collect()
}

fn bodies<'a>(subject: &'a Subject<'a>) -> impl Iterator<Item = (Slot, &'a Image, Body)> {
    subject.modules.iter().flat_map(|module| {
        module.all_images().flat_map(move |image| {
            let bodies = image.kernels.known().iter().zip(&image.bodies);
            bodies.filter_map(move |(&kernel, &body)| Some((module.slot_of(kernel)?, image, body)))
        })
    })
}

/// What a kernel is like over all the images that hold it.
#[derive(Clone, Copy, Default)]
struct Copies {
    some_work: bool,
    first_target: Option<Target>,
    has_several_architectures: bool,
}

fn copies_by_name(subject: &Subject) -> PerName<Copies> {
    let number = |target| nvidia_arch(target).map(|arch| arch.number).ok_or(target);
    let mut by_name = subject.per_name(Copies::default());
    for (slot, image, body) in bodies(subject) {
        let copies = &mut by_name[subject.slots[slot].name];
        copies.some_work |= body.hollow.is_none();
        let first = *copies.first_target.get_or_insert(image.target);
        copies.has_several_architectures |= number(first) != number(image.target);
    }
    by_name
}

/// Whether a kernel that writes nothing was written so, like CUB's `EmptyKernel`, a greeting, or a
/// check of some data. One that is asked for by name is meant to do something.
fn is_meant(name: &str, body: Body, copies: Copies, focus: Focus) -> bool {
    let takes_no_arguments = || demangle(name, Limits::default().demangle_depth).ends_with("()");
    let is_always_empty = body.hollow == Some(Hollow::Empty)
        && copies.has_several_architectures
        && focus != Focus::Insisted;
    !copies.some_work && (is_always_empty || body.reads_memory || takes_no_arguments())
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

impl Facts for Stubs<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let (what, effect, error) = match self.hollow {
            Hollow::Empty => ("are empty", "would do nothing", None),
            Hollow::Print => ("only print", "would write nothing", None),
            Hollow::Trap => ("only trap", "would abort", Some("unspecified launch failure")),
            Hollow::Assert => ("only assert", "would abort", Some("device-side assert triggered")),
        };
        Wording::of(self.subject, format!("has kernels that {what} on {}", violation.label()))
            .kernels(effect)
            .at_run_time(error)
            .help(
                "an #if on the architecture compiled the body out; make sure that the host code \
                 never launches them there",
            )
    }
}
