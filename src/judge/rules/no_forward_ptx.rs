//! `no-forward-ptx`: the next generation of NVIDIA GPUs would find nothing to compile.

use super::violation::Describe;
use super::{Context, Definition, Violation};
use crate::arch::{Suffix, Target, Vendor};
use crate::inventory::{self, Image};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::{Cause, Goal, Module, Subject};
use crate::judge::support::{Damage, Gap};
use crate::judge::wording::{Wording, listed};

pub(super) const DEFINITION: Definition = Definition {
    summary: "there is no plain PTX for future NVIDIA GPUs",
    about: "A binary has no plain PTX, so the next generation of NVIDIA GPUs cannot run \
            it. PTX with an `a` or `f` suffix does not carry forward.",
    at_run_time: &["On a newer GPU: `no kernel image is available for execution on the device`"],
    causes: &["Only cubins were asked for.", "`90-virtual` became `90a-virtual`."],
    fixes: &[
        "CMake: add `90-virtual`",
        "nvcc: add `-gencode arch=compute_90,code=compute_90`",
        "PyTorch: end `TORCH_CUDA_ARCH_LIST` with `9.0+PTX`",
    ],
    kinds: &[&BINARY, &UNIT],
    on_subject,
    ..Definition::SILENT
};

const BINARY: Kind =
    Kind::new(Rule::NoForwardPtx, "binary", Level::Note, "no unit has plain PTX").gap();
const UNIT: Kind =
    Kind::new(Rule::NoForwardPtx, "unit", Level::Note, "some units have none").avoidable_gap();

fn on_subject<'a>(context: &Context<'a>) -> Vec<Violation<'a>> {
    let (row, subject) = (context.row, &context.row.subject);
    let is_final =
        |image: &Image| matches!(image.kind, inventory::Kind::Cubin | inventory::Kind::Ptx);
    let applies = (!row.request.asks()
        || context.asked().any(|it| it.goal.vendor() == Vendor::Nvidia))
        && subject.modules.iter().flat_map(Module::all_images).any(is_final)
        && !(subject.is_device_library || row.is_left_out())
        && row.damage == Damage::None;
    if !applies {
        return Vec::new();
    }
    let entry = row.entry(Goal::Future).with_hints();
    let is_doubtful = |gap: &Gap| gap.hint.is_some() && !row.request.is_strict();
    if entry.has_no_code && (entry.gaps.is_empty() || !entry.gaps.iter().all(is_doubtful)) {
        return vec![Violation::new(&BINARY, NoPtx(subject)).within(row, [Goal::Future])];
    }
    let mut gaps = entry.gaps;
    gaps.retain(|gap| gap.cause == Cause::NoImage && !is_doubtful(gap));
    gaps.iter_mut().for_each(|gap| gap.hint = None);
    let violation = Violation::new(&UNIT, NoPtx(subject)).within(row, [Goal::Future]);
    Vec::from_iter((!gaps.is_empty()).then(|| violation.with_gaps(&gaps)))
}

struct NoPtx<'a>(&'a Subject<'a>);

impl Describe for NoPtx<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let extent = if *violation.kind == UNIT { " in some units" } else { "" };
        let has_suffix =
            |it: &&Target| matches!(it, Target::Compute(arch) if arch.suffix != Suffix::Plain);
        let suffixed = listed(self.0.targets.iter().filter(has_suffix));
        Wording::of(self.0, format!("has no PTX for future GPUs{extent}"))
            .harmless()
            .details(
                (!suffixed.is_empty())
                    .then(|| format!("PTX with a suffix does not carry forward: {suffixed}")),
            )
            .help("add plain PTX for the newest architecture: NN-virtual in CMake, +PTX in PyTorch")
    }
}
