//! `heavier-kernel`: a kernel takes more of a GPU than it did.

use super::violation::Describe;
use super::{Definition, Violation};
use crate::demangle::{demangle, template};
use crate::judge::diff::{Change, Difference, Growth};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::wording::Wording;
use crate::limits::Limits;
use crate::numbers::grouped;

const KERNELS_DETAILED: usize = 5;
const NAME_CHARACTERS: usize = 60;

pub(super) const DEFINITION: Definition = Definition {
    summary: "diff --resources: a kernel began to spill, or grew",
    about: "A kernel is in both builds, and on the same target it now spills registers, or takes \
            more registers, stack or shared memory. Only `diff --resources` looks for this.",
    at_run_time: &["The kernel still launches, and may be slower."],
    causes: &[
        "The compiler or its flags changed.",
        "The kernel's code, its tile size or its launch bounds changed.",
    ],
    fixes: &[
        "nvcc: `-Xptxas -v` shows each kernel's spills",
        "hipcc: `-Rpass-analysis=kernel-resource-usage` does the same",
    ],
    kinds: &[&SPILLS, &GROWTH],
    on_change,
    ..Definition::SILENT
};

const SPILLS: Kind =
    Kind::new(Rule::HeavierKernel, "spills", Level::Warning, "it did not spill, and now does")
        .change();
const GROWTH: Kind = Kind::new(
    Rule::HeavierKernel,
    "growth",
    Level::Note,
    "its registers, stack, spills or shared memory grew",
)
.change();

fn on_change<'a>(change: &'a Change<'a>) -> Option<Violation<'a>> {
    let (kind, predicate) = match change.difference {
        Difference::BeganToSpill => (&SPILLS, "began to spill"),
        Difference::Grew => (&GROWTH, "take more registers or memory"),
        _ => return None,
    };
    Some(change.violation(kind, Heavier { change, predicate }))
}

struct Heavier<'a> {
    change: &'a Change<'a>,
    predicate: &'static str,
}

impl Describe for Heavier<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let mut undetailed = violation.names();
        let mut details = Vec::new();
        // The largest growth comes first, so each kernel is shown on its worst target.
        for growth in &self.change.growths {
            if let Ok(at) = undetailed.binary_search(&growth.name) {
                undetailed.remove(at);
                details.push(detail(growth));
            }
            if details.len() == KERNELS_DETAILED {
                break;
            }
        }
        Wording::new(format!("{} has kernels that {}", self.change.title(), self.predicate))
            .harmless()
            .details(details)
            .help("`fatscope list --resources --kernel NAME` shows every target")
    }
}

/// `gemm<float> on sm_90: spills 0 -> 46, stack 0 -> 96`.
fn detail(growth: &Growth<'_>) -> String {
    let changed = growth.figures().filter(|(_, old, new)| old != new);
    let figure = |(what, old, new): (&str, u32, u32)| {
        format!("{what} {} -> {}", grouped(old as usize), grouped(new as usize))
    };
    let figures: Vec<_> = changed.map(figure).collect();
    format!("{} on {}: {}", short_name(growth.name), growth.target, figures.join(", "))
}

/// From the kernel's own name on, with as many template arguments as fit.
fn short_name(mangled: &str) -> String {
    let name = demangle(mangled, Limits::default().demangle_depth);
    let template = template(&name);
    let own = template.rsplit("::").find(|step| !step.starts_with('{')).unwrap_or_default();
    let name = &name[name.find(own).unwrap_or(0)..];
    match name.char_indices().nth(NAME_CHARACTERS) {
        Some((end, _)) => format!("{}...", &name[..end]),
        None => name.to_owned(),
    }
}
