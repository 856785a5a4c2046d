//! `lost-kernel`: a kernel no longer runs where it did.

use super::advice::{ADD_A_TARGET, NO_KERNEL};
use super::violation::Describe;
use super::{Definition, Violation};
use crate::judge::diff::{Change, Difference};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::wording::Wording;

pub(super) const DEFINITION: Definition = Definition {
    summary: "diff: a kernel that is still there has lost a GPU",
    about: "A kernel is in both builds, and no longer runs on a GPU that it ran on. One \
            that was removed everywhere is a note.",
    at_run_time: NO_KERNEL,
    causes: &[
        "Its source file now has an architecture list of its own.",
        "A new `#if` on the architecture hides it.",
    ],
    fixes: ADD_A_TARGET,
    kinds: &[&GPU, &FAULT, &REMOVED],
    on_change,
    ..Definition::SILENT
};

const GPU: Kind =
    Kind::new(Rule::LostKernel, "gpu", Level::Error, "a kernel is still there, and has lost a GPU")
        .gap()
        .change()
        .spanning_gpus();
const FAULT: Kind = Kind::new(
    Rule::LostKernel,
    "fault",
    Level::Error,
    "the host code now asks for a kernel or variable that a GPU cannot have",
)
.change()
.spanning_gpus();
const REMOVED: Kind = Kind::new(
    Rule::LostKernel,
    "removed",
    Level::Note,
    "a kernel is gone from every image; an error under `--kernel`",
)
.change();

fn on_change<'a>(change: &'a Change<'a>) -> Option<Violation<'a>> {
    match change.difference {
        Difference::LostKernels => Some(change.violation(&GPU, LostGpus(change))),
        Difference::NewFault => Some(change.violation(&FAULT, NewFault(change))),
        // Removing a kernel everywhere is ordinary development, unless it was asked for by name.
        Difference::Removed { were_asked_for } => {
            let level = if were_asked_for { Level::Error } else { REMOVED.level };
            Some(Violation { level, ..change.violation(&REMOVED, Removed(change)) })
        }
        _ => None,
    }
}

struct LostGpus<'a>(&'a Change<'a>);

impl Describe for LostGpus<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let wording = Wording::new(format!(
            "{} has kernels that no longer run on {}",
            self.0.title(),
            violation.gpus()
        ))
        .details(self.0.context())
        .help("their source is now built for other targets, or an #if hides them from this one");
        self.0.explain(wording)
    }
}

struct NewFault<'a>(&'a Change<'a>);

impl Describe for NewFault<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let (title, gpus) = (self.0.title(), violation.gpus());
        self.0.explain(Wording::new(format!("{title} no longer runs in full on {gpus}")))
    }
}

struct Removed<'a>(&'a Change<'a>);

impl Describe for Removed<'_> {
    fn describe(&self, _: &Violation) -> Wording {
        Wording::new(format!("{} has kernels that were removed or renamed", self.0.title()))
            .kernels("gone from every image")
            .help("nothing to do if their source was removed or their signature changed")
    }
}
