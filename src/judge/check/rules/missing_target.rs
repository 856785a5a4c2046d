//! `missing-target`: no kernel at all has code for a goal.

use std::collections::BTreeSet;

use super::no_device_code::with_run_time_advice;
use crate::arch::Target;
use crate::inventory::{self, Format, Inventory, Problem, Runtime};
use crate::judge::check::advice::{
    ADD_A_TARGET, GCC_NO_IMAGE, LAST_FLAG_WINS, NO_IMAGE, absence_at_run_time, how_to_add,
    qualified, targets_of,
};
use crate::judge::check::assessment::Gap;
use crate::judge::check::case::Case;
use crate::judge::check::hearing::Hearing;
use crate::judge::check::release::{Damage, is_sycl_program};
use crate::judge::check::rule::{Definition, Kind};
use crate::judge::check::violation::Facts;
use crate::judge::check::wording::{Wording, file_name, listed};
use crate::judge::check::{Aim, Evidence, Examination, Level, Rule, Violation};
use crate::judge::loader::{Cause, Goal, Module, Subject, SubjectKind, distinct_targets, expected};

pub(super) const DEFINITION: Definition = Definition {
    summary: "a binary has no kernels for a requested target or GPU",
    about: "A binary holds kernels, and none for a target or GPU that it must answer for. \
            Without a request, a SYCL library lacks a vendor that its program has; as a \
            warning, a SYCL link dropped a target that its objects had.",
    at_run_time: NO_IMAGE,
    causes: &[
        "The architecture list is out of date, or came from the builder's own GPU.",
        "`-fsycl-targets` was given twice: DPC++ keeps only the last, without a warning.",
        "Plain code became `a` code, which runs on exactly one architecture.",
        "Only the link step named the target, which yields an image without kernels.",
        "AMD code was built for `xnack+` alone, and GPUs start with it off.",
    ],
    fixes: ADD_A_TARGET,
    kinds: &[&BINARY, &INPUT, &DROPPED_BY_LINK, &OTHER_HOST],
    on_subject,
    on_release,
    ..Definition::SILENT
};

const BINARY: Kind = Kind::new(
    Rule::MissingTarget,
    "binary",
    Level::Error,
    "a binary has kernels, and none for the target or GPU",
)
.gap();
const INPUT: Kind = Kind::new(
    Rule::MissingTarget,
    "input",
    Level::Error,
    "no binary of the input, or of one build of a project, answers for it",
);
const DROPPED_BY_LINK: Kind = Kind::new(
    Rule::MissingTarget,
    "dropped-by-link",
    Level::Warning,
    "a SYCL link dropped a target that its objects had; an error under `--strict`",
)
.gap();
const OTHER_HOST: Kind = Kind::new(
    Rule::MissingTarget,
    "other-host",
    Level::Warning,
    "the GPU comes only with Arm hosts, and the binaries are for x86-64",
);

fn on_subject<'a>(hearing: &Hearing<'a>) -> Vec<Violation<'a>> {
    let case = hearing.case;
    let mut violations = Vec::new();
    for (aim, assessment) in hearing.asked.iter().filter(|(_, assessment)| assessment.is_missing) {
        if case.damage != Damage::Unseen && !case.code_is_elsewhere(aim.goal) {
            violations.push(excused(case, no_code(case, aim.clone()), &assessment.gaps));
        }
    }
    if hearing.compares_with_itself() && case.subject.uses(Runtime::Sycl) {
        let targets = targets_of_its_programs(case).into_iter();
        violations.extend(targets.map(|target| no_code(case, Goal::Image(target).into())));
        violations.extend(dropped_by_link(case));
    }
    violations
}

fn no_code<'a>(case: &'a Case<'a>, aim: Aim) -> Violation<'a> {
    let mut modules = case.modules_for(aim.goal);
    if modules.is_empty() {
        modules = case.subject.modules.iter().collect();
    }
    let slots = modules.iter().flat_map(|module| case.slots(module));
    let facts = NoCode { subject: &case.subject, runtime: modules.first().map(|it| it.runtime) };
    Violation::new(&BINARY, facts).within(case, [aim]).affecting(slots.map(|slot| (slot, None)))
}

/// A binary is excused only if all of it is.
fn excused<'a>(case: &'a Case<'a>, violation: Violation<'a>, gaps: &[Gap<'a>]) -> Violation<'a> {
    if !gaps.is_empty() && gaps.iter().all(|gap| gap.evidence.is_some()) {
        return Violation { kernels: Vec::new(), ..violation }.with_gaps(case, gaps);
    }
    let subject = &case.subject;
    // One bitcode file beside a library can never match the library's whole list.
    let is_spare = subject.is_device_library
        && subject.kind == SubjectKind::Loose
        && violation.goals().all(|goal| case.release.is_supplied(subject, goal.vendor()));
    if is_spare && !case.request.strict {
        return Violation {
            level: case.excused_level(),
            evidence: Some(Evidence::LooseFiles),
            ..violation
        };
    }
    violation
}

struct NoCode<'a> {
    subject: &'a Subject<'a>,
    runtime: Option<Runtime>,
}

impl Facts for NoCode<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let subject = self.subject;
        let targets: Vec<_> = violation.goals().filter_map(Goal::target).collect();
        let mut wording = Wording::of(subject, format!("has no code for {}", violation.label()))
            .details(holdings(subject));
        let empty = subject.binaries().flat_map(|it| it.images()).filter(|it| it.kernels.is_none());
        for target in distinct_targets(empty).iter().filter(|target| targets.contains(target)) {
            wording =
                wording.detail(format!("it lists {target}, but only in images without kernels"));
        }
        let mut compiled = subject.binaries().flat_map(|binary| &binary.compiled_for);
        if compiled.any(|&compiled| targets.iter().any(|&it| expected::target_meets(compiled, it)))
        {
            wording = wording.detail("its objects had it; the link dropped it");
        }
        let Some(runtime) = self.runtime else { return wording };
        wording = wording.help(how_to_add(runtime, subject, violation));
        if subject.is_device_library {
            return wording;
        }
        let is_gcc = subject.binaries().any(|binary| binary.host.offloads_with_gcc);
        let error =
            if is_gcc { Some(GCC_NO_IMAGE) } else { absence_at_run_time(runtime, Cause::NoImage) };
        qualified(wording.at_run_time(error), subject, violation)
    }
}

/// What the subject has, and what the binaries that load it have.
fn holdings(subject: &Subject) -> Vec<String> {
    let images = subject.modules.iter().flat_map(Module::all_images);
    let own = distinct_targets(images.filter(|image| subject.is_code(image)));
    let mut lines = vec![format!("it has: {}", listed(own))];
    let loaders = subject.loaders().map(|binary| (file_name(&binary.path), targets_of(binary)));
    for (loader, targets) in loaders.filter(|(_, targets)| !targets.is_empty()).take(2) {
        lines.push(format!("{loader}, which loads it, has: {}", listed(targets)));
    }
    lines
}

/// A SYCL program's kernels and its libraries' run on the same device. Gives one target of each
/// vendor that the subject lacks.
fn targets_of_its_programs(case: &Case) -> Vec<Target> {
    let subject = &case.subject;
    if case.release.vendors_of_programs.iter().all(|&vendor| subject.holds(vendor)) {
        return Vec::new();
    }
    let programs = subject.loaders().filter(|binary| is_sycl_program(binary));
    let mut targets: Vec<_> = programs.flat_map(targets_of).collect();
    targets.sort_unstable();
    targets.dedup_by_key(|target| target.vendor());
    targets.retain(|target| !subject.holds(target.vendor()));
    targets
}

/// Objects may be compiled for more targets than one link asks for, so this alone does not fail.
fn dropped_by_link<'a>(case: &'a Case<'a>) -> Option<Violation<'a>> {
    let [member] = case.subject.members.raw[..] else { return None };
    let kept = targets_of(member.binary);
    let mut dropped = member.binary.compiled_for.clone();
    dropped.retain(|&target| !kept.iter().any(|&kept| expected::target_meets(kept, target)));
    if dropped.is_empty() || !matches!(member.binary.format, Format::Program | Format::Library) {
        return None;
    }
    let facts = DroppedByLink { subject: &case.subject, kept };
    let violation =
        Violation::new(&DROPPED_BY_LINK, facts).within(case, dropped.into_iter().map(Goal::Image));
    Some(if case.request.strict {
        Violation { level: Level::Error, ..violation }
    } else {
        violation
    })
}

struct DroppedByLink<'a> {
    subject: &'a Subject<'a>,
    kept: Vec<Target>,
}

impl Facts for DroppedByLink<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        Wording::of(
            self.subject,
            format!("was compiled for {}, but not linked so", listed(&violation.aims)),
        )
        .detail(format!("it has: {}", listed(&self.kept)))
        .help(format!("{LAST_FLAG_WINS}, to the link as well"))
    }
}

fn on_release<'a>(examination: &'a Examination<'a>) -> Vec<Violation<'a>> {
    let is_bare = |subject: &Subject| subject.binaries().all(|binary| binary.units.is_empty());
    let has_nothing =
        examination.cases.iter().all(|case| !case.has_code() && is_bare(&case.subject));
    if has_nothing || !examination.is_complete() {
        return Vec::new();
    }
    let (mut violations, mut seen) = (Vec::new(), BTreeSet::new());
    for request in &examination.requests {
        for aim in
            request.all_aims().filter(|aim| seen.insert((aim.goal, request.is_arm_only(aim))))
        {
            let answers = |case: &&Case| {
                !case.is_left_out()
                    && case.request.all_aims().any(|other| other == aim)
                    && case.answers_for(aim.goal)
            };
            let holders =
                examination.cases.iter().filter(answers).map(|case| case.subject.artifact());
            let line = request.lines.of_goal(|goal| goal == aim.goal);
            let is_spared = |case: &Case| {
                request.is_arm_only(&aim) && case.is_for_x86() && case.answers_for(aim.goal)
            };
            for artifact in examination.lacking(holders) {
                if examination.cases_of(artifact).any(is_spared) {
                    let violation = Violation::new(&OTHER_HOST, OtherHost).aimed([aim.clone()]);
                    violations
                        .push(examination.charged_to(artifact, Violation { line, ..violation }));
                    continue;
                }
                let judged = examination.cases_of(artifact).filter(|case| !case.is_left_out());
                let facts = NoBinary(
                    judged.flat_map(|case| case.subject.targets.clone()).collect(),
                    examination.release.inventory,
                );
                let violation =
                    Violation { line, ..Violation::new(&INPUT, facts).aimed([aim.clone()]) };
                violations.push(examination.charged_to(artifact, violation));
            }
        }
    }
    violations
}

struct OtherHost;

impl Facts for OtherHost {
    fn describe(&self, violation: &Violation) -> Wording {
        let gpus = violation.label();
        Wording::new(format!("nothing was judged for {gpus}, which only Arm hosts have"))
            .detail("the binaries are for x86-64")
            .help("check the AArch64 build instead")
    }
}

/// The targets that there are instead.
struct NoBinary<'a>(BTreeSet<Target>, &'a Inventory);

impl Facts for NoBinary<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let (place, whole) = match file_name(&violation.path) {
            "" => (String::new(), "the input"),
            build => (format!(" in {build}"), "it"),
        };
        let wording = Wording::new(format!("no binary{place} has code for {}", violation.label()))
            .details((!self.0.is_empty()).then(|| format!("{whole} has: {}", listed(&self.0))))
            .help("the backend for it was not built, or not packaged");
        with_run_time_advice(wording, self.1, violation)
    }
}

/// Says so when an expected cubin is there only with a suffix, and so serves fewer GPUs.
pub(in crate::judge::check) fn notes(hearing: &Hearing) -> Vec<Problem> {
    let mut notes = Vec::new();
    for assessment in hearing.assessments() {
        let Goal::Image(expected @ Target::Sm(_)) = assessment.goal else { continue };
        let images = assessment.met.iter().filter_map(|&slot| assessment.outcomes[slot].image);
        let others = images.filter(|it| it.kind == inventory::Kind::Cubin && it.target != expected);
        let stand_ins = distinct_targets(others);
        if !stand_ins.is_empty() {
            let message = format!("{expected} is met by {}", listed(stand_ins));
            notes.push(Problem { path: hearing.case.subject.path.clone(), message });
        }
    }
    notes
}
