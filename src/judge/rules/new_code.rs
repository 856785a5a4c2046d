//! `new-code`: a release has libraries or kernels that the one before had not.

use super::advice::{ADD_A_TARGET, NO_IMAGE};
use super::violation::Describe;
use super::{Definition, Violation};
use crate::arch::dialect;
use crate::judge::diff::{Change, Difference};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::wording::Wording;

pub(super) const DEFINITION: Definition = Definition {
    summary: "diff: a library, a kernel or a gap is new",
    about: "The new build has a library or kernels that the old one had not. That is a note, \
            unless the new kernels miss a GPU that the older ones run on and nothing shows that \
            this is deliberate.",
    at_run_time: NO_IMAGE,
    causes: &["A new source file or library came with an architecture list of its own."],
    fixes: ADD_A_TARGET,
    kinds: &[&GAP, &LIBRARY, &KERNELS],
    on_change,
    ..Definition::SILENT
};

const GAP: Kind = Kind::new(
    Rule::NewCode,
    "gap",
    Level::Warning,
    "new kernels miss a GPU that the others run on",
)
.gap()
.change();
const LIBRARY: Kind =
    Kind::new(Rule::NewCode, "library", Level::Note, "a library with device code is new").change();
const KERNELS: Kind =
    Kind::new(Rule::NewCode, "kernels", Level::Note, "a library has new kernels").change();

fn on_change<'a>(change: &'a Change<'a>) -> Option<Violation<'a>> {
    match change.difference {
        Difference::NewGap => Some(change.violation(&GAP, NewGap(change))),
        Difference::NewLibrary => Some(change.violation(&LIBRARY, NewLibrary(change))),
        Difference::NewKernels => Some(change.violation(&KERNELS, NewKernels(change))),
        _ => None,
    }
}

struct NewGap<'a>(&'a Change<'a>);

impl Describe for NewGap<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let (title, gpus) = (self.0.title(), violation.gpus());
        Wording::new(format!("{title} has new kernels that do not run on {gpus}"))
            .help("build their source for the same list as the rest, unless the host avoids them")
    }
}

struct NewLibrary<'a>(&'a Change<'a>);

impl Describe for NewLibrary<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let targets = violation.subject.map(|subject| dialect::spell(&subject.targets));
        Wording::new(format!("{} is new", self.0.title()))
            .kernels("in no older library")
            .details(targets.map(|targets| format!("it has: {targets}")))
    }
}

struct NewKernels<'a>(&'a Change<'a>);

impl Describe for NewKernels<'_> {
    fn describe(&self, _: &Violation) -> Wording {
        Wording::new(format!("{} has new kernels", self.0.title())).kernels("added or renamed")
    }
}
