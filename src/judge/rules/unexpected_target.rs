//! `unexpected-target`: there are images that `--expect` did not ask for.

use std::collections::BTreeMap;

use super::violation::Describe;
use super::{Context, Definition, Violation};
use crate::arch::Target;
use crate::inventory::{Image, Runtime};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::{Goal, Module, Subject, distinct_targets, expected};
use crate::judge::wording::{Wording, listed};
use crate::numbers::size;

pub(super) const DEFINITION: Definition = Definition {
    summary: "there are images that nobody asked for",
    about: "With `--expect`, a binary has images for other targets too. The finding gives \
            their size.",
    at_run_time: &["Nothing fails; the package is larger than it need be."],
    causes: &[
        "CMake's `90` and nvcc's `-arch=sm_90` make PTX as well as a cubin.",
        "A bundled library has its own architecture list.",
    ],
    fixes: &[
        "Add the target to the expected list, if it is wanted.",
        "CMake: write `90-real` for the cubin alone",
        "nvcc: use `-gencode` instead of `-arch`, and `nvprune` on static libraries",
        "hipcc, DPC++: drop it from `--offload-arch` or `-fsycl-targets`",
        "PyTorch: keep `+PTX` on the newest entry only",
    ],
    kinds: &[&EXTRA],
    on_subject,
    ..Definition::SILENT
};

const EXTRA: Kind = Kind::new(
    Rule::UnexpectedTarget,
    "extra",
    Level::Warning,
    "a binary has images for targets that are not in the list",
);

fn on_subject<'a>(context: &Context<'a>) -> Vec<Violation<'a>> {
    let row = context.row;
    let (subject, expect) = (&row.subject, &row.request.expect);
    if expect.is_empty() {
        return Vec::new();
    }
    let for_gpus = context.asked().filter(|entry| !entry.goal.is_image());
    let chosen = distinct_targets(for_gpus.flat_map(|it| &it.outcomes).filter_map(|it| it.image));
    let is_asked = |module: &Module, image: &Image| match image.target {
        target if chosen.contains(&target) => true,
        // The SYCL compilers add the PTX of each cubin asked for.
        Target::Compute(arch)
            if matches!(module.runtime, Runtime::Sycl | Runtime::AdaptiveCpp)
                && expect.contains(&Target::Sm(arch)) =>
        {
            true
        }
        // Tensile's assembly kernels serve both xnack modes, whichever was asked for.
        Target::Gfx(_) if subject.is_sidecar() => {
            expect.iter().any(|&target| module.is_built_for(Goal::Gpu(target)))
        }
        Target::Nvptx64 | Target::Amdgcn if subject.is_device_library => true,
        _ => expect.iter().any(|&target| expected::meets(image, target)),
    };
    let mut bytes = BTreeMap::<Target, u64>::new();
    for module in row.judged_modules() {
        for image in module.all_images().filter(|it| subject.is_code(it) && !is_asked(module, it)) {
            *bytes.entry(image.target).or_default() += image.stored_bytes;
        }
    }
    if bytes.is_empty() {
        return Vec::new();
    }
    let goals: Vec<_> = bytes.keys().copied().map(Goal::Image).collect();
    let violation = Violation::new(&EXTRA, Extra { subject, bytes }).about(row).for_goals(goals);
    vec![Violation { line: row.request.lines.of_goal(Goal::is_image), ..violation }]
}

struct Extra<'a> {
    subject: &'a Subject<'a>,
    bytes: BTreeMap<Target, u64>,
}

impl Describe for Extra<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let total = size(self.bytes.values().sum());
        let each = self.bytes.iter().map(|(target, &bytes)| format!("{target} {}", size(bytes)));
        Wording::of(
            self.subject,
            format!("has {total} for {}, which nobody asked for", violation.label()),
        )
        .details((self.bytes.len() > 1).then(|| format!("by target: {}", listed(each))))
        .help("expect them too, or drop them from the build")
    }
}
