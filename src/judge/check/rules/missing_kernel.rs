//! `missing-kernel`: there is an image, and a kernel is not to be had from it.

use std::collections::BTreeSet;

use super::launches::{device_link, host_code};
use super::subgroup_size::needs;
use crate::inventory::{Binary, HostKernels, Kernels, Problem, Role, Runtime, Sidecar, Unit};
use crate::judge::check::advice::{
    NO_KERNEL, absence_at_run_time, odd_object_help, qualified, where_they_exist,
};
use crate::judge::check::case::{Case, orphans};
use crate::judge::check::diff::{Change, Difference};
use crate::judge::check::hearing::Hearing;
use crate::judge::check::release::Damage;
use crate::judge::check::rule::{Definition, Kind};
use crate::judge::check::violation::Facts;
use crate::judge::check::wording::{Wording, file_name, listed};
use crate::judge::check::{Affected, Examination, Level, Rule, Violation};
use crate::judge::loader::dpcpp::Excess;
use crate::judge::loader::{Cause, Goal, Standing, Subject, distinct_targets, is_sycl};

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
    kinds: &[
        &NOT_IN_IMAGE,
        &IN_NO_IMAGE,
        &ASPECT,
        &UNMATCHED,
        &host_code::HOST_ONLY_TEMPLATE,
        &host_code::UNDEFINED_STUB,
        &device_link::CUB_ARCHITECTURE,
    ],
    on_subject,
    on_release,
    on_change,
    ..Definition::SILENT
};

const NOT_IN_IMAGE: Kind = Kind::new(
    Rule::MissingKernel,
    "not-in-image",
    Level::Error,
    "the image that the loader chooses lacks a kernel of its unit",
)
.gap();
const IN_NO_IMAGE: Kind = Kind::new(
    Rule::MissingKernel,
    "in-no-image",
    Level::Error,
    "host code asks for a kernel that no image holds",
);
const ASPECT: Kind = Kind::new(
    Rule::MissingKernel,
    "aspect",
    Level::Error,
    "a SYCL kernel needs an aspect, such as fp64, that a requested GPU lacks",
)
.gap();
const UNMATCHED: Kind = Kind::new(
    Rule::MissingKernel,
    "unmatched",
    Level::Error,
    "a pattern of `--kernel` or `required-kernels` matches no kernel",
);

fn on_subject<'a>(hearing: &Hearing<'a>) -> Vec<Violation<'a>> {
    let (case, subject) = (hearing.case, &hearing.case.subject);
    let with_images = subject.binaries().filter(|binary| binary.images().next().is_some());
    let mut violations: Vec<_> =
        with_images.filter_map(|binary| in_no_image(case, binary)).collect();
    for shortfall in hearing.shortfalls(Cause::NotInImage) {
        if shortfall.is_renamed() {
            violations.push(shortfall.violation(&NOT_IN_IMAGE, Renamed(subject)));
        } else if shortfall.module().standing == Standing::Registered {
            let facts = NotInImage { subject, runtime: shortfall.module().runtime };
            violations.push(shortfall.violation(&NOT_IN_IMAGE, facts));
        }
    }
    violations
        .extend(hearing.shortfalls(Cause::Aspect).map(|it| it.violation(&ASPECT, Aspect(subject))));
    violations.extend(host_code::violations(case));
    violations.extend(device_link::refused_by_cub(hearing));
    violations
}

struct NotInImage<'a> {
    subject: &'a Subject<'a>,
    runtime: Runtime,
}

impl Facts for NotInImage<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let Self { subject, runtime } = *self;
        let is_loaded = runtime != Runtime::Sycl
            && matches!(violation.goals().collect::<Vec<_>>()[..], [Goal::Gpu(_)]);
        let chosen = listed(distinct_targets(violation.images()));
        let wording = Wording::of(subject, format!("lacks some kernels for {}", violation.label()))
            .detail(where_they_exist(subject, violation))
            .details(is_loaded.then(|| format!("the loader takes {chosen}, and tries no other")))
            .at_run_time(absence_at_run_time(runtime, Cause::NotInImage))
            .help(self.help(violation));
        qualified(wording, subject, violation)
    }
}

impl NotInImage<'_> {
    fn help(&self, violation: &Violation) -> &'static str {
        let subject = self.subject;
        let was_dropped = |kernel: &Affected| {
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

struct Renamed<'a>(&'a Subject<'a>);

impl Facts for Renamed<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        Wording::of(self.0, format!("has some kernels under other names for {}", violation.label()))
            .kernels("named for the other wavefront size")
    }
}

struct Aspect<'a>(&'a Subject<'a>);

impl Facts for Aspect<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let needs = needs(self.0, violation, Cause::Aspect);
        let (what, label) = (listed(&needs), violation.label());
        let is_fp64 = needs.first() == Some(&Excess::Aspect("fp64"));
        Wording::of(self.0, format!("has kernels that need {what}, which {label} does not offer"))
            .at_run_time(is_fp64.then_some("Required aspect fp64 is not supported on the device"))
            .help("if the code asks device::has before it launches them, waive them")
    }
}

pub(super) fn registering_runtime(binary: &Binary) -> Option<Runtime> {
    match binary.host_kernels {
        HostKernels::Read { runtime, .. } => Some(runtime),
        HostKernels::NotRead | HostKernels::Unchecked(_) => None,
    }
}

/// The kernels that a binary's host code asks for, and that nothing within its reach holds.
pub(super) fn lost_orphans<'a>(
    case: &'a Case<'a>,
    binary: &'a Binary,
) -> impl Iterator<Item = &'a str> {
    let subject = &case.subject;
    // They may be in an image whose names cannot be known.
    let is_opaque = |unit: &Unit| {
        let hides =
            |it: &crate::Image| !matches!(it.kernels, Kernels::Known(_)) && it.role == Role::Main;
        !unit.images.is_empty() && unit.images.iter().all(hides)
    };
    let is_certain = case.damage == Damage::None
        && !binary.sidecars.iter().any(Sidecar::holds_its_code)
        && !binary.units.iter().any(is_opaque);
    let orphans = if is_certain { orphans(binary) } else { &[] };
    orphans.iter().map(String::as_str).filter(move |name| {
        let holds = |peer: &Binary| {
            is_sycl(peer) && peer.names().binary_search_by(|it| it.as_str().cmp(name)).is_ok()
        };
        subject.names.binary_search(name).is_err()
            && !(registering_runtime(binary) == Some(Runtime::Sycl) && subject.peers().any(holds))
            && (case.request.kernels.is_empty()
                || case.request.patterns_matching(name).next().is_some())
    })
}

fn in_no_image<'a>(case: &'a Case<'a>, binary: &'a Binary) -> Option<Violation<'a>> {
    let kernels: Vec<_> = lost_orphans(case, binary).map(Affected::named).collect();
    let runtime = registering_runtime(binary).filter(|_| !kernels.is_empty())?;
    let violation = Violation::new(&IN_NO_IMAGE, InNoImage(runtime, binary)).about(&case.subject);
    Some(Violation { path: binary.path.clone(), kernels, ..violation })
}

struct InNoImage<'a>(Runtime, &'a Binary);

impl Facts for InNoImage<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let name = file_name(&violation.path);
        let wording = Wording::new(format!("{name} asks for kernels that no image holds"));
        if self.1.host.offloads_with_gcc {
            return wording.at_run_time(Some("Cannot map target functions or variables")).help(
                "an object lost its .gnu.offload_lto sections before the link; do not strip objects",
            );
        }
        let help = if self.0 == Runtime::Sycl {
            "link with the SYCL compiler, and give the link the same -fsycl-targets as each object"
        } else {
            "the device link or nvprune dropped them, or only the host pass instantiates them; \
             compare the architectures of each step"
        };
        wording.at_run_time(absence_at_run_time(self.0, Cause::NotInImage)).help(help)
    }
}

fn on_release<'a>(examination: &'a Examination<'a>) -> Vec<Violation<'a>> {
    let (mut violations, mut seen) = (Vec::new(), BTreeSet::new());
    for request in examination.requests.iter().filter(|_| examination.is_complete()) {
        for pattern in request.patterns().filter(|pattern| seen.insert(pattern.as_str())) {
            let matches = examination.matched.iter().filter(|(text, _)| text == pattern.as_str());
            for artifact in examination.lacking(matches.map(|&(_, artifact)| artifact)) {
                let (line, violation) =
                    (request.lines.of_pattern(pattern), Violation::new(&UNMATCHED, Unmatched));
                violations.push(
                    examination.charged_to(
                        artifact,
                        Violation { pattern: Some(pattern), line, ..violation },
                    ),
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

impl Facts for Unmatched {
    fn describe(&self, violation: &Violation) -> Wording {
        Wording::new("no kernel matches a name that was asked for")
            .details(violation.pattern.map(|pattern| format!("pattern: {}", pattern.as_str())))
            .help("a pattern must match a whole name, as '*gemm*' can; `fatscope list --kernels` shows the names")
    }
}

/// The binaries whose host code could not be asked.
pub(in crate::judge::check) fn notes<'a>(case: &'a Case) -> impl Iterator<Item = Problem> + 'a {
    case.subject.binaries().filter_map(|binary| {
        let HostKernels::Unchecked(reason) = &binary.host_kernels else { return None };
        let message = format!("the kernels its host code asks for were not checked: {reason}");
        Some(Problem { path: binary.path.clone(), message })
    })
}
