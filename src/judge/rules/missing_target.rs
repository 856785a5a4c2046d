//! `missing-target`: no kernel at all has code for a goal.

use std::collections::BTreeSet;

use super::advice::{ADD_A_TARGET, GCC_NO_IMAGE, NO_IMAGE, how_to_add, qualified, targets_of};
use super::no_device_code::with_run_time_advice;
use super::other_backend::{OTHER_BACKEND, other_backend};
use super::violation::Describe;
use super::{Context, Definition, Demands, Violation};
use crate::arch::{Gpu, Target};
use crate::inventory::{self, Format, Inventory, Problem, Runtime};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::{Cause, Goal, Module, Subject, SubjectKind, distinct_targets, expected};
use crate::judge::support::{Damage, Gap, Hint, Request, Row, Support, Table, is_sycl_program};
use crate::judge::wording::{Wording, file_name, listed};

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
    kinds: &[
        &BINARY,
        &INPUT,
        &DROPPED_BY_LINK,
        &OTHER_HOST,
        &super::unmet::IMAGES,
        &UNASKED,
        &OTHER_BACKEND,
    ],
    on_subject,
    on_release,
    notes,
    ..Definition::SILENT
};

const BINARY: Kind = Kind::new(
    Rule::MissingTarget,
    "binary",
    Level::Error,
    "a binary has kernels, and none for the target or GPU",
)
.gap()
.spanning_gpus();
const INPUT: Kind = Kind::new(
    Rule::MissingTarget,
    "input",
    Level::Error,
    "no binary of the input, or of one build of a project, answers for it",
)
.spanning_gpus();
const DROPPED_BY_LINK: Kind = Kind::new(
    Rule::MissingTarget,
    "dropped-by-link",
    Level::Warning,
    "a SYCL link dropped a target that its objects had; an error under `--strict`",
)
.gap()
.spanning_gpus();
const OTHER_HOST: Kind = Kind::new(
    Rule::MissingTarget,
    "other-host",
    Level::Warning,
    "the GPU comes only with Arm hosts, and the binaries are for x86-64; an error if nothing else was asked",
).spanning_gpus();

const UNASKED: Kind = Kind::new(
    Rule::MissingTarget,
    "unasked",
    Level::Note,
    "without a request, no kernel of a binary works on a GPU that the input has code for",
);

fn on_subject<'a>(context: &Context<'a>) -> Vec<Violation<'a>> {
    let row = context.row;
    let mut violations = Vec::new();
    for entry in context.asked().filter(|entry| entry.has_no_code && row.has_code()) {
        if row.damage != Damage::Unseen && !row.subject.code_is_elsewhere(entry.goal) {
            violations.push(with_hints(row, no_code(row, entry.goal), &entry.gaps));
        }
    }
    if context.compares_with_itself() && row.subject.uses(Runtime::Sycl) {
        let targets = targets_of_its_programs(row).into_iter();
        violations.extend(targets.map(|target| no_code(row, Goal::Image(target))));
        violations.extend(dropped_by_link(row));
    }
    let is_told = |it: &Violation| {
        violations.iter().any(|told| told.goals[0].vendor() == it.goals[0].vendor())
    };
    let suspect = other_backend(row).filter(|it| !is_told(it));
    violations.extend(suspect);
    violations
}

/// The cells of the matrix that say `missing`, and that none of a row's `violations` speaks of.
pub(super) fn unexplained<'a>(
    context: &Context<'a>,
    violations: &[Violation],
) -> Option<Violation<'a>> {
    let is_told = |goal: Goal| {
        let is_about = |it: &Violation| match &it.goals[..] {
            [] => it.level == Level::Error,
            goals => goals.iter().any(|own| own.target() == goal.target()),
        };
        violations.iter().any(is_about)
    };
    let untold = context.entries.iter().filter(|entry| !is_told(entry.goal));
    let missing = untold.filter(|entry| entry.tally().support == Support::Missing);
    let goals: Vec<_> = missing.map(|entry| entry.goal).collect();
    goals.first()?;
    let subject = &context.row.subject;
    let wording = Wording::of(subject, "runs no kernel on")
        .details(holdings(subject))
        .help("if it is meant to, --gpu says why it does not");
    Some(Violation::new(&UNASKED, wording).within(context.row, goals))
}

fn no_code<'a>(row: &'a Row<'a>, goal: Goal) -> Violation<'a> {
    let mut modules = row.modules_for(goal);
    if modules.is_empty() {
        modules = row.subject.modules.iter().collect();
    }
    let slots = modules.iter().flat_map(|module| row.slots(module));
    let facts = NoCode { subject: &row.subject, runtime: modules.first().map(|it| it.runtime) };
    Violation::new(&BINARY, facts).within(row, [goal]).affecting(slots.map(|slot| (slot, None)))
}

/// A binary has a hint only if all of it has.
fn with_hints<'a>(row: &'a Row<'a>, violation: Violation<'a>, gaps: &[Gap<'a>]) -> Violation<'a> {
    if !gaps.is_empty() && gaps.iter().all(|gap| gap.hint.is_some()) {
        return Violation { kernels: Vec::new(), ..violation }.with_gaps(gaps);
    }
    let subject = &row.subject;
    // One bitcode file beside a library can never match the library's whole list.
    let is_spare = subject.is_device_library
        && subject.kind == SubjectKind::Loose
        && violation.goals().all(|goal| row.release.is_supplied(subject, goal.vendor()));
    if is_spare {
        return Violation {
            level: row.request.level_of_doubtful_gaps(),
            hint: Some(Hint::LooseFiles),
            ..violation
        };
    }
    violation
}

struct NoCode<'a> {
    subject: &'a Subject<'a>,
    runtime: Option<Runtime>,
}

impl Describe for NoCode<'_> {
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
        let error = if is_gcc { Some(GCC_NO_IMAGE) } else { Cause::NoImage.at_run_time(runtime) };
        qualified(wording.at_run_time(error), violation)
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
fn targets_of_its_programs(row: &Row) -> Vec<Target> {
    let subject = &row.subject;
    if row.release.vendors_of_programs.iter().all(|&vendor| subject.holds(vendor)) {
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
fn dropped_by_link<'a>(row: &'a Row<'a>) -> Option<Violation<'a>> {
    let [member] = row.subject.members.raw[..] else { return None };
    let kept = targets_of(member.binary);
    let mut dropped = member.binary.compiled_for.clone();
    dropped.retain(|&target| !kept.iter().any(|&kept| expected::target_meets(kept, target)));
    if dropped.is_empty() || !matches!(member.binary.format, Format::Program | Format::Library) {
        return None;
    }
    let facts = DroppedByLink { subject: &row.subject, kept };
    let violation =
        Violation::new(&DROPPED_BY_LINK, facts).within(row, dropped.into_iter().map(Goal::Image));
    Some(if row.request.is_strict() {
        Violation { level: Level::Error, ..violation }
    } else {
        violation
    })
}

struct DroppedByLink<'a> {
    subject: &'a Subject<'a>,
    kept: Vec<Target>,
}

impl Describe for DroppedByLink<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        Wording::of(
            self.subject,
            format!("was compiled for {}, but not linked so", listed(&violation.goals)),
        )
        .detail(format!("it has: {}", listed(&self.kept)))
        .help("give the link the same -fsycl-targets as the compiler")
    }
}

fn on_release<'a>(table: &'a Table<'a>, _: &'a Demands) -> Vec<Violation<'a>> {
    let is_bare = |subject: &Subject| subject.binaries().all(|binary| binary.units.is_empty());
    let has_nothing = table.rows.iter().all(|row| !row.has_code() && is_bare(&row.subject));
    if has_nothing || !table.is_complete() {
        return Vec::new();
    }
    let (mut violations, mut seen) = (Vec::new(), BTreeSet::new());
    for request in &table.requests {
        let targets = request.expect.iter().map(|&target| (Goal::Image(target), &[][..]));
        let gpus = request.gpus.chunks(1).map(|gpu| (Goal::Gpu(gpu[0].arch), gpu));
        for (goal, gpus) in targets.chain(gpus) {
            let is_arm_only = gpus.iter().any(Gpu::is_arm_only);
            if !seen.insert((goal, is_arm_only)) {
                continue;
            }
            let is_asked = |request: &Request| match gpus {
                [gpu] => request.gpus.contains(gpu),
                _ => request.goals().any(|it| it == goal),
            };
            let could_answer = |row: &&Row| row.has_code() && row.answers_for(goal);
            let holders = table.rows.iter().filter(|it| !it.is_left_out() && is_asked(&it.request));
            for artifact in
                table.lacking(holders.filter(could_answer).map(|it| it.subject.artifact()))
            {
                let rows = || table.rows_of(artifact);
                let is_library =
                    |row: &Row| row.subject.is_device_library && row.subject.holds(goal.vendor());
                let violation = if is_arm_only && rows().filter(could_answer).any(Row::is_for_x86) {
                    let level = if rows().any(|it| it.request.asks()) {
                        Level::Warning
                    } else {
                        Level::Error
                    };
                    Violation { level, ..Violation::new(&OTHER_HOST, OtherHost) }
                } else if !goal.is_image() && rows().any(is_library) {
                    let libraries = rows().filter(|row| is_library(row));
                    let targets = libraries.flat_map(|row| row.subject.targets.clone()).collect();
                    Violation::new(&INPUT, DeviceLibraries(targets))
                } else {
                    let judged = rows().filter(|row| !row.is_left_out());
                    let targets = judged.flat_map(|row| row.subject.targets.clone()).collect();
                    Violation::new(&INPUT, NoBinary(targets, table.inventory()))
                };
                let line = request.lines.of_goal(|it| it == goal);
                violations.push(
                    Violation { line, gpus, ..violation.for_goals([goal]) }
                        .charged_to(table, artifact),
                );
            }
        }
    }
    violations
}

struct OtherHost;

impl Describe for OtherHost {
    fn describe(&self, violation: &Violation) -> Wording {
        let gpus = violation.label();
        Wording::new(format!("nothing was judged for {gpus}, which only Arm hosts have"))
            .detail("the binaries are for x86-64")
            .help("check the AArch64 build instead")
    }
}

/// Their targets.
struct DeviceLibraries(BTreeSet<Target>);

impl Describe for DeviceLibraries {
    fn describe(&self, violation: &Violation) -> Wording {
        Wording::new(format!("nothing would run on {}", violation.label()))
            .detail(format!("there are only device libraries, for: {}", listed(&self.0)))
            .help("no GPU loads those until a program links them; ask for their targets with --expect")
    }
}

/// The targets that there are instead.
struct NoBinary<'a>(BTreeSet<Target>, &'a Inventory);

impl Describe for NoBinary<'_> {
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
fn notes(context: &Context) -> Vec<Problem> {
    let mut notes = Vec::new();
    for entry in context.asked() {
        let Goal::Image(expected @ Target::Sm(_)) = entry.goal else { continue };
        let images = entry.met.iter().filter_map(|&slot| entry.outcomes[slot].image);
        let others = images.filter(|it| it.kind == inventory::Kind::Cubin && it.target != expected);
        let stand_ins = distinct_targets(others);
        if !stand_ins.is_empty() {
            let message = format!("{expected} is met by {}", listed(stand_ins));
            notes.push(Problem { path: context.row.subject.path.clone(), message });
        }
    }
    notes
}
