//! `lost-target`: a GPU ran something of a library, and now runs nothing.

use super::advice::{ADD_A_TARGET, NO_IMAGE};
use super::missing_sidecar;
use super::violation::Describe;
use super::{Definition, Violation};
use crate::arch::{Gpu, dialect};
use crate::inventory::Sidecar;
use crate::judge::diff::{Change, Difference};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::Goal;
use crate::judge::wording::Wording;

pub(super) const DEFINITION: Definition = Definition {
    summary: "diff: a GPU ran some kernels, and now runs none",
    about: "Some kernels of a binary ran on a GPU in the old build, and none do in the new \
            one. Future NVIDIA GPUs count.",
    at_run_time: NO_IMAGE,
    causes: &[
        "A new toolkit dropped the architecture, or changed what `all` means.",
        "Plain PTX was dropped, or gained an `a` suffix.",
    ],
    fixes: ADD_A_TARGET,
    kinds: &[&GPU, &LIBRARY, &SIDECAR],
    on_change,
    ..Definition::SILENT
};

const GPU: Kind = Kind::new(
    Rule::LostTarget,
    "gpu",
    Level::Error,
    "no kernel of a library runs on a GPU any more",
)
.gap()
.change()
.spanning_gpus();
const LIBRARY: Kind = Kind::new(
    Rule::LostTarget,
    "library",
    Level::Error,
    "a library is gone, or has lost all its device code",
)
.change();
const SIDECAR: Kind = Kind::new(
    Rule::LostTarget,
    "sidecar",
    Level::Error,
    "files that a library loads for a GPU are gone",
)
.gap()
.change();

fn on_change<'a>(change: &'a Change<'a>) -> Option<Violation<'a>> {
    match change.difference {
        Difference::LostGpus => Some(change.violation(&GPU, LostGpus(change))),
        Difference::Gone => Some(change.violation(&LIBRARY, Gone(change))),
        Difference::LostSidecar(sidecar) => {
            Some(change.violation(&SIDECAR, LostSidecar(change, sidecar)))
        }
        _ => None,
    }
}

struct LostGpus<'a>(&'a Change<'a>);

impl Describe for LostGpus<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let verb =
            if violation.goals().all(|it| it.is_image()) { "has code for" } else { "runs on" };
        let wording = Wording::new(format!(
            "{} no longer {verb} {}",
            self.0.title(),
            violation.gpus()
        ))
        .details(products(violation))
        .details(self.0.context())
        .help(
            "put the target back in the build, or waive lost-target if it was dropped on purpose",
        );
        Wording { kernels_phrase: "ran there", ..self.0.explain(wording) }
    }
}

/// Users know their GPUs by these names. Those that were asked for have theirs in the headline.
fn products(violation: &Violation) -> Option<String> {
    let example = |goal| match goal {
        Goal::Gpu(arch) => Gpu::of(arch).examples().first().copied(),
        _ => None,
    };
    let headline = violation.gpus();
    let names =
        Vec::from_iter(violation.goals().filter_map(example).filter(|it| !headline.contains(it)));
    (!names.is_empty()).then(|| format!("such as: {}", names.join(", ")))
}

struct Gone<'a>(&'a Change<'a>);

impl Describe for Gone<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let targets = violation.subject.map(|subject| match subject.targets.is_empty() {
            true => subject.external_targets().collect(),
            false => subject.targets.clone(),
        });
        Wording::new(format!("{} is gone, or has lost all its device code", self.0.title()))
            .kernels("ran before")
            .details(targets.map(|targets| format!("it had: {}", dialect::spell(&targets))))
            .help("build it with GPU support again, or waive lost-target if it was dropped on purpose")
    }
}

struct LostSidecar<'a>(&'a Change<'a>, &'a Sidecar);

impl Describe for LostSidecar<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        Wording::new(format!(
            "{} lost files that it loads for {}",
            self.0.title(),
            violation.gpus()
        ))
        .details(missing_sidecar::details(self.1, violation.goals()))
        .help("ship the files, or waive lost-target if the GPU was dropped on purpose")
    }
}
