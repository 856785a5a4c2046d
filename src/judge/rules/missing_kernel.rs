//! `missing-kernel`: there is an image, and a kernel is not to be had from it.

use std::collections::BTreeSet;

use super::advice::{NO_KERNEL, odd_object_help, qualified, where_they_exist};
use super::subgroup_size::needs;
use super::violation::Describe;
use super::{Context, Definition, Demands, Kernel, Violation};
use crate::inventory::{HostKernels, Problem, Runtime};
use crate::judge::diff::{Change, Difference};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::dpcpp::Excess;
use crate::judge::loader::{Cause, Goal, Standing, Subject, distinct_targets};
use crate::judge::support::Table;
use crate::judge::wording::{Wording, listed};

pub(super) const DEFINITION: Definition = Definition {
    summary: "the chosen image, or every image, lacks a kernel",
    about: "The image that the loader chooses lacks a kernel of its unit, or host code \
            asks for a kernel that no image holds. The loader does not try another image. \
            It also fires when a SYCL kernel needs an aspect that a requested GPU lacks, \
            and when `--kernel` matches nothing.",
    at_run_time: NO_KERNEL,
    causes: &[
        "An `#if` on the architecture hides a kernel, or the launch that instantiates it.",
        "A template argument, such as the wavefront size, differs between host and device.",
        "An `-rdc` object lacks a target of the device link; nvlink only warns.",
        "One SYCL object was compiled with other `-fsycl-targets`.",
    ],
    fixes: &[
        "Guard a kernel's body, never its declaration or its launch.",
        "CMake: with `CUDA_SEPARABLE_COMPILATION`, give all targets the same architectures",
        "nvcc: compile every `-rdc` object for all the architectures of the link",
        "hipcc: instantiate the kernel for both wavefront sizes, and choose at run time",
        "DPC++: give every compilation the same, single `-fsycl-targets`",
        "PyTorch: rebuild from clean after changing `TORCH_CUDA_ARCH_LIST`",
    ],
    kinds: &[&NOT_IN_IMAGE, &ASPECT, &UNMATCHED],
    on_subject,
    on_release,
    notes,
    on_change,
};

const NOT_IN_IMAGE: Kind = Kind::new(
    Rule::MissingKernel,
    "not-in-image",
    Level::Error,
    "the image that the loader chooses lacks a kernel of its unit",
)
.avoidable_gap()
.spanning_gpus();
const ASPECT: Kind = Kind::new(
    Rule::MissingKernel,
    "aspect",
    Level::Error,
    "a SYCL kernel needs an aspect, such as fp64, that a requested GPU lacks",
)
.avoidable_gap()
.spanning_gpus();
const UNMATCHED: Kind = Kind::new(
    Rule::MissingKernel,
    "unmatched",
    Level::Error,
    "a pattern of `--kernel` or `required-kernels` matches no kernel",
);

fn on_subject<'a>(context: &Context<'a>) -> Vec<Violation<'a>> {
    let subject = &context.row.subject;
    let mut violations = Vec::new();
    for group in
        context.gaps(Cause::NotInImage).filter(|it| it.module().standing == Standing::Registered)
    {
        let facts = NotInImage { subject, runtime: group.module().runtime };
        violations.push(group.violation(&NOT_IN_IMAGE, facts));
    }
    violations.extend(context.gaps(Cause::Aspect).map(|it| it.violation(&ASPECT, Aspect(subject))));
    violations
}

struct NotInImage<'a> {
    subject: &'a Subject<'a>,
    runtime: Runtime,
}

impl Describe for NotInImage<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let Self { subject, runtime } = *self;
        let is_loaded = runtime != Runtime::Sycl
            && matches!(violation.goals().collect::<Vec<_>>()[..], [Goal::Gpu(_)]);
        let chosen = listed(distinct_targets(violation.images()));
        let wording = Wording::of(subject, format!("lacks some kernels for {}", violation.label()))
            .detail(where_they_exist(subject, violation))
            .details(is_loaded.then(|| format!("the loader takes {chosen}, and tries no other")))
            .at_run_time(Cause::NotInImage.at_run_time(runtime))
            .help(self.help(violation));
        qualified(wording, violation)
    }
}

impl NotInImage<'_> {
    fn help(&self, violation: &Violation) -> &'static str {
        let subject = self.subject;
        let was_dropped = |kernel: &Kernel| {
            let Some((slot, image)) = kernel.slot.zip(kernel.image) else { return false };
            subject.slots[slot]
                .kernel
                .is_some_and(|id| subject.module_of(slot).dropped_at_link(id, image))
        };
        let is_linked = violation.slots().any(|slot| !subject.module_of(slot).copies.is_empty());
        match self.runtime {
            Runtime::Cuda if violation.kernels.iter().any(was_dropped) => {
                "an -rdc object lacks this target, and nvlink leaves its kernels out with only a \
                 warning; compile every object for the architectures of the link"
            }
            Runtime::Cuda if is_linked => odd_object_help(Runtime::Cuda),
            Runtime::Cuda => {
                "an #if on __CUDA_ARCH__ hides the kernel or its launch; guard only its body"
            }
            Runtime::Hip => {
                "an #if on the GPU or its wavefront size hides the kernel or changes its template \
                 arguments; guard only its body"
            }
            Runtime::Sycl | Runtime::AdaptiveCpp | Runtime::OpenMp | Runtime::LevelZero => {
                odd_object_help(self.runtime)
            }
        }
    }
}

struct Aspect<'a>(&'a Subject<'a>);

impl Describe for Aspect<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let needs = needs(self.0, violation, Cause::Aspect);
        let (what, label) = (listed(&needs), violation.label());
        let is_fp64 = needs.first() == Some(&Excess::Aspect("fp64"));
        Wording::of(self.0, format!("has kernels that need {what}, which {label} does not offer"))
            .at_run_time(is_fp64.then_some("Required aspect fp64 is not supported on the device"))
            .help("if the code asks device::has before it launches them, `fatscope init` accepts them")
    }
}

fn on_release<'a>(table: &'a Table<'a>, _: &'a Demands) -> Vec<Violation<'a>> {
    let (mut violations, mut seen) = (Vec::new(), BTreeSet::new());
    for request in table.requests.iter().filter(|_| table.is_complete()) {
        for pattern in request.patterns().filter(|pattern| seen.insert(pattern.as_str())) {
            let matches = table.matched.iter().filter(|(text, _)| text == pattern.as_str());
            for artifact in table.lacking(matches.map(|&(_, artifact)| artifact)) {
                let (line, violation) =
                    (request.lines.of_pattern(pattern), Violation::new(&UNMATCHED, Unmatched));
                violations.push(
                    Violation { pattern: Some(pattern), line, ..violation }
                        .charged_to(table, artifact),
                );
            }
        }
    }
    violations
}

fn on_change<'a>(change: &'a Change<'a>) -> Option<Violation<'a>> {
    let Difference::Unmatched(pattern) = change.difference else { return None };
    Some(Violation { pattern: Some(pattern), ..Violation::new(&UNMATCHED, Unmatched) })
}

struct Unmatched;

impl Describe for Unmatched {
    fn describe(&self, violation: &Violation) -> Wording {
        Wording::new("no kernel matches a name that was asked for")
            .details(violation.pattern.map(|pattern| format!("pattern: {}", pattern.as_str())))
            .help("a pattern must match a whole name, as '*gemm*' can; `fatscope list --kernels` shows the names")
    }
}

/// The binaries whose host code could not be asked.
fn notes(context: &Context) -> Vec<Problem> {
    let notes = context.row.subject.binaries().filter_map(|binary| {
        let HostKernels::Unchecked(reason) = &binary.host_kernels else { return None };
        let message = format!("the kernels its host code asks for were not checked: {reason}");
        Some(Problem { path: binary.path.clone(), message })
    });
    notes.collect()
}
