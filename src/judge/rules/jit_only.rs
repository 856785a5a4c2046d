//! `jit-only`: kernels launch only once the driver has compiled them.

use super::advice::{ADD_A_TARGET, how_to_add, how_to_even_out};
use super::violation::Describe;
use super::{Context, Definition, Violation};
use crate::arch::Target;
use crate::inventory::{self, Image, Runtime};
use crate::judge::diff::{Change, Difference};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::{Subject, distinct_targets, floor};
use crate::judge::wording::{Wording, listed};

pub(super) const DEFINITION: Definition = Definition {
    summary: "a requested GPU depends on JIT",
    about: "Kernels reach a requested GPU only by being compiled at load. For SPIR-V and \
            AdaptiveCpp's `generic`, where that is the norm, it is a note.",
    at_run_time: &[
        "The first launch waits for the compiler, and does so again wherever its cache is lost.",
        "Old PTX lacks newer instructions, and may hold only stubs of newer kernels.",
    ],
    causes: &["The GPU is newer than the architecture list."],
    fixes: ADD_A_TARGET,
    kinds: &[&FALLBACK, &PORTABLE, &LOST_MACHINE_CODE],
    on_subject,
    on_change,
    ..Definition::SILENT
};

const FALLBACK: Kind = Kind::new(
    Rule::JitOnly,
    "fallback",
    Level::Warning,
    "a requested GPU has no machine code for some kernels",
)
.spanning_gpus();
const PORTABLE: Kind = Kind::new(
    Rule::JitOnly,
    "portable",
    Level::Note,
    "it takes SPIR-V, OptiX-IR, GCC's PTX or AdaptiveCpp's `generic`, which are meant to be compiled at load",
)
.spanning_gpus();
const LOST_MACHINE_CODE: Kind = Kind::new(
    Rule::JitOnly,
    "lost-machine-code",
    Level::Warning,
    "a GPU had machine code, and now needs JIT",
)
.change()
.spanning_gpus();

fn on_subject<'a>(context: &Context<'a>) -> Vec<Violation<'a>> {
    let row = context.row;
    let mut violations = Vec::new();
    for entry in context.asked().filter(|it| !it.goal.is_image() && !it.has_no_code) {
        let slots = entry.jit();
        let Some(&first) = slots.first() else { continue };
        let chosen = || slots.iter().map(|&slot| (slot, entry.outcomes[slot].image));
        let is_portable = |image: &Image| {
            matches!(image.kind, inventory::Kind::Spirv | inventory::Kind::OptixIr)
                || image.target == Target::Generic
        };
        // GCC emits no machine code for NVIDIA.
        let is_gcc = row.subject.module_of(first).binary.host.offloads_with_gcc;
        let kind = if is_gcc || chosen().filter_map(|(_, image)| image).all(is_portable) {
            &PORTABLE
        } else {
            &FALLBACK
        };
        let facts = Compiled {
            subject: &row.subject,
            runtime: row.subject.module_of(first).runtime,
            is_all: slots.len() == entry.met.len(),
        };
        let violation = Violation::new(kind, facts).within(row, [entry.goal]).affecting(chosen());
        let needs = violation.images().filter_map(floor).map(|(driver, _)| driver).max();
        // A package's range or `+PTX` asks only that it run.
        let artifact = row.subject.artifact().map(|id| &row.inventory().artifacts[id.0]);
        let is_declared = artifact.is_some_and(|artifact| artifact.declared.is_some());
        let level = if is_declared { Level::Note } else { violation.level };
        violations.push(Violation { needs, level, ..violation });
    }
    violations
}

struct Compiled<'a> {
    subject: &'a Subject<'a>,
    runtime: Runtime,
    is_all: bool,
}

impl Describe for Compiled<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let help = if *violation.kind == PORTABLE {
            "this is usual; machine code would only shorten the first launch".to_owned()
        } else if !self.is_all && self.runtime == Runtime::Cuda {
            how_to_even_out(self.subject, violation, self.subject.modules.len())
        } else {
            how_to_add(self.runtime, self.subject, violation)
        };
        // One finding may speak for several GPUs, each of which takes its own image.
        let mut images = Vec::new();
        for (row, goal) in
            violation.row.into_iter().flat_map(|row| violation.goals().map(move |it| (row, it)))
        {
            let outcomes = row.outcomes(goal, row.request.driver_for(goal));
            images.extend(violation.slots().filter_map(|slot| outcomes[slot].image));
        }
        let extent = if self.is_all { "only" } else { "partly" };
        Wording::of(self.subject, format!("reaches {} {extent} by JIT", violation.label()))
            .kernels("must be compiled at load")
            .detail(format!("from: {}", listed(distinct_targets(images.into_iter()))))
            .details(violation.needs.map(|driver| format!("oldest driver that can: {driver}")))
            .help(help)
    }
}

fn on_change<'a>(change: &'a Change<'a>) -> Option<Violation<'a>> {
    let has_turned = matches!(change.difference, Difference::TurnedToJit);
    has_turned.then(|| change.violation(&LOST_MACHINE_CODE, Turned(change)))
}

struct Turned<'a>(&'a Change<'a>);

impl Describe for Turned<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        Wording::new(format!("{} now depends on JIT on {}", self.0.title(), violation.gpus()))
            .kernels("had machine code")
            .details(self.0.context())
            .help("the first launch now waits for the driver's compiler; put the target back to avoid it")
    }
}
