//! `subgroup-size`: a kernel needs a sub-group or wavefront size that a GPU does not offer.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::violation::Describe;
use super::{Context, Definition, Violation};
use crate::arch::{Gpu, Target};
use crate::inventory::Image;
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::dpcpp::{Excess, excess, requirement};
use crate::judge::loader::{Cause, Goal, Subject, expected, foreign_wavefront};
use crate::judge::support::{Entry, Row};
use crate::judge::wording::{Wording, listed};

pub(super) const DEFINITION: Definition = Definition {
    summary: "a kernel needs a sub-group size that a GPU does not offer",
    about: "A kernel requires a sub-group or wavefront size that a requested GPU's runtime \
            does not offer. NVIDIA offers 32; AMD 64 through gfx9, and 32 from gfx10; \
            Intel 16 and 32, and 8 on some. HIP dispatches a kernel of the other \
            wavefront size all the same, so that is a warning. Without `--gpu` it is a note.",
    at_run_time: &[
        "DPC++: `Sub-group size 32 is not supported on the device`",
        "HIP: no error, but wave64 code is unsupported from gfx10 on",
    ],
    causes: &[
        "`reqd_sub_group_size` was written for one vendor; others build it with a warning.",
        "`-mwavefrontsize64` reached a gfx10 or later target.",
    ],
    fixes: &[
        "CMake: take `-mwavefrontsize64` out of `CMAKE_HIP_FLAGS`",
        "hipcc: drop `-mwavefrontsize64`, and write the kernel in terms of `warpSize`",
        "DPC++: drop the attribute, or launch a variant chosen by `sub_group_sizes`; then \
         waive the variants that are never launched there",
    ],
    kinds: &[&GPU, &WAVEFRONT, &OWN_TARGET],
    on_subject,
    ..Definition::SILENT
};

const GPU: Kind =
    Kind::new(Rule::SubgroupSize, "gpu", Level::Error, "a requested GPU does not offer the size")
        .avoidable_gap();
const WAVEFRONT: Kind = Kind::new(
    Rule::SubgroupSize,
    "wavefront",
    Level::Warning,
    "HIP launches the kernel on a requested GPU, but does not support its wavefront size there",
);
const OWN_TARGET: Kind = Kind::new(
    Rule::SubgroupSize,
    "own-target",
    Level::Note,
    "without `--gpu`, the very GPU that an image is for does not offer it",
);

fn on_subject<'a>(context: &Context<'a>) -> Vec<Violation<'a>> {
    let row = context.row;
    let groups = context.gaps(Cause::SubGroupSize);
    let mut violations: Vec<_> =
        groups.map(|it| it.violation(&GPU, SizeNotOffered(&row.subject))).collect();
    for entry in context.asked().filter(|entry| !entry.goal.is_image()) {
        violations.extend(in_other_wavefront_size(row, entry));
    }
    if row.request.gpus.is_empty() {
        violations.extend(on_own_targets(row));
    }
    violations
}

/// What a violation's kernels require beyond its GPUs, of the sort that `cause` names.
pub(super) fn needs(subject: &Subject, violation: &Violation, cause: Cause) -> BTreeSet<Excess> {
    let mut needs = BTreeSet::new();
    for device in violation.goals().filter_map(Goal::target) {
        for kernel in &violation.kernels {
            let of_image = kernel.image.and_then(|image| excess(image, device));
            let needed = of_image.or_else(|| requirement(subject, kernel.slot?, device));
            needs.extend(needed.filter(|excess| excess.cause() == cause));
        }
    }
    needs
}

struct SizeNotOffered<'a>(&'a Subject<'a>);

impl Describe for SizeNotOffered<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let needs = needs(self.0, violation, Cause::SubGroupSize);
        let what = listed(&needs);
        let predicate =
            format!("has kernels that need {what}, which {} does not offer", violation.label());
        explained(Wording::of(self.0, predicate), violation, needs.first().copied())
    }
}

fn in_other_wavefront_size<'a>(row: &'a Row<'a>, entry: &Entry<'a>) -> Option<Violation<'a>> {
    let subject = &row.subject;
    let mut slots = Vec::new();
    for &slot in &entry.met {
        let image = entry.outcomes[slot].image;
        let foreign = image.map_or(&[][..], |it| foreign_wavefront(subject.module_of(slot), it));
        if subject.slots[slot].kernel.is_some_and(|kernel| foreign.binary_search(&kernel).is_ok()) {
            slots.push((slot, image));
        }
    }
    slots.first()?;
    Some(
        Violation::new(&WAVEFRONT, Unsupported(subject)).within(row, [entry.goal]).affecting(slots),
    )
}

struct Unsupported<'a>(&'a Subject<'a>);

impl Describe for Unsupported<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let (size, gpu) = (foreign_size(violation), violation.label());
        let predicate = format!("has kernels of {size}, which HIP does not support on {gpu}");
        explained(Wording::of(self.0, predicate), violation, None)
    }
}

fn on_own_targets<'a>(row: &'a Row<'a>) -> Vec<Violation<'a>> {
    let expect = &row.request.expect;
    let is_judged =
        |image: &&Image| expect.is_empty() || expect.iter().any(|&it| expected::meets(image, it));
    let mut groups = BTreeMap::<_, (Vec<_>, BTreeSet<Target>)>::new();
    for module in row.judged_modules() {
        for image in module.images().filter(is_judged) {
            let needed = excess(image, image.target).filter(|it| it.cause() == Cause::SubGroupSize);
            let kernels = if needed.is_some() {
                image.kernels.known()
            } else {
                foreign_wavefront(module, image)
            };
            let slots = kernels.iter().filter_map(|&kernel| module.slot_of(kernel));
            for slot in slots.filter(|&slot| row.is_judged(slot)) {
                let (slots, targets) =
                    groups.entry((needed, image.target.sub_group_sizes())).or_default();
                slots.push((slot, Some(image)));
                targets.insert(Gpu::arch_of(image.target).unwrap_or(image.target));
            }
        }
    }
    let violations = groups.into_iter().map(|((needed, _), (slots, targets))| {
        let facts = OnOwnTarget { subject: &row.subject, needed };
        Violation::new(&OWN_TARGET, facts)
            .within(row, targets.into_iter().map(Goal::Image))
            .affecting(slots)
    });
    violations.collect()
}

struct OnOwnTarget<'a> {
    subject: &'a Subject<'a>,
    /// `None` for a HIP wavefront size.
    needed: Option<Excess>,
}

impl Describe for OnOwnTarget<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let what = self.needed.map_or_else(|| foreign_size(violation), |excess| excess.to_string());
        let predicate =
            format!("has kernels that need {what}, which is not offered on {}", violation.label());
        explained(Wording::of(self.subject, predicate), violation, self.needed)
    }
}

fn offered(violation: &Violation) -> Option<&'static [u32]> {
    violation.goals().next()?.target()?.sub_group_sizes()
}

/// The wavefront size that HIP does not support on a processor.
fn foreign_size(violation: &Violation) -> String {
    format!("wavefront size {}", if offered(violation) == Some(&[32]) { 64 } else { 32 })
}

fn explained(wording: Wording, violation: &Violation, needed: Option<Excess>) -> Wording {
    let wording =
        wording.details(offered(violation).map(|sizes| format!("offered: {}", listed(sizes))));
    match needed {
        Some(Excess::SubGroupSize(size)) => wording
            .at_run_time(Some(format!("Sub-group size {size} is not supported on the device")))
            .help("drop reqd_sub_group_size, or choose the size for each device"),
        Some(Excess::Aspect(_)) | None => wording
            .kernels("launch, but may give wrong results")
            .help("drop -mwavefrontsize64: HIP supports only the GPU's own size"),
    }
}

impl fmt::Display for Excess {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::SubGroupSize(size) => write!(f, "sub-group size {size}"),
            Self::Aspect(name) => f.write_str(name),
        }
    }
}
