//! What the support table says of one distribution on one GPU.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::{Cause, Failure, Member, alternatives};
use crate::arch::Gpu;
use crate::inventory::{Processor, SidecarKind};
use crate::judge::loader::{self, Goal, probes, sidecars};
use crate::judge::support::{Entry, Row, Support, Tally};

/// GPUs that run a sibling's code once `HSA_OVERRIDE_GFX_VERSION` names it, the likeliest sibling
/// first. AMD does not support this. Source: users' reports in ROCm's trackers.
const SIBLINGS: [(&str, &str); 5] = [
    ("gfx902 gfx909 gfx90c", "gfx900"),
    ("gfx1011 gfx1012", "gfx1010"),
    ("gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036", "gfx1030"),
    ("gfx1101 gfx1102 gfx1103 gfx1150 gfx1151", "gfx1100"),
    ("gfx1103", "gfx1102"),
];
/// A name with more builds than this is of numbered parts, which are not compared with each other.
const MOST_ALTERNATIVES: usize = 64;

#[derive(Default)]
pub(super) struct Verdict {
    /// `None` if nothing in it is for the GPU's vendor.
    pub(super) tally: Option<Tally>,
    pub(super) failures: Vec<Failure>,
    pub(super) gaps: Vec<Failure>,
}

struct Judged<'a> {
    row: &'a Row<'a>,
    tally: Tally,
    shortfall: Option<Failure>,
    /// Whether its shortfall ends the process, whatever else has code.
    aborts: bool,
}

/// `processor` is the machine's, if that is known.
pub(super) fn judge(member: &Member, gpu: &Gpu, processor: Option<Processor>) -> Verdict {
    if let Some(processor) = if gpu.is_arm_only() { Some(Processor::Aarch64) } else { processor } {
        let rows = member.rows.iter().filter(|row| row.answers_for(Goal::Gpu(gpu.arch)));
        let binaries = rows.flat_map(|row| row.subject.binaries());
        let mut own = binaries.filter_map(|binary| binary.host.processor).peekable();
        if own.peek().is_some() && own.all(|it| it != processor) {
            let failures = vec![Failure::new(gpu, Cause::OtherProcessor(processor))];
            return Verdict { failures, ..Verdict::default() };
        }
    }
    let mut verdict = without_advice(member, gpu);
    for failure in verdict.failures.iter_mut().filter(|it| it.cause.is_lack_of_code()) {
        let name = Gpu::arch_of(gpu.arch).unwrap_or(gpu.arch).to_string();
        let listed = SIBLINGS.iter().filter(|(gpus, _)| gpus.split(' ').any(|it| it == name));
        let mut siblings = listed.filter_map(|(_, sibling)| Gpu::parse(sibling).ok());
        failure.sibling = siblings.find(|it| without_advice(member, it).failures.is_empty());
    }
    verdict
}

fn without_advice(member: &Member, gpu: &Gpu) -> Verdict {
    let goal = Goal::Gpu(gpu.arch);
    let rows = member.rows.iter().filter(|row| row.answers_for(goal));
    let mut all = best_builds(rows.map(|row| Judged::new(row, gpu)).collect());
    all.sort_by_key(|it| Reverse(it.tally.kernels - it.tally.launching));
    let tally = all.iter().map(|it| it.tally).reduce(Tally::plus);

    let own_rows = member.own_rows();
    let is_own = |it: &&Judged| own_rows.iter().any(|&row| std::ptr::eq(row, it.row));
    let mut own: Vec<_> = all.iter().filter(is_own).collect();
    if own.is_empty() {
        own.extend(&all);
    }
    let of_own = own.iter().filter_map(|it| it.shortfall.as_ref());
    let (of_driver, of_code): (Vec<_>, Vec<_>) =
        of_own.partition(|it| matches!(it.cause, Cause::Driver(_)));
    let mut failures = Vec::new();
    let is_missing = |it: &&Judged| it.tally.support == Support::Missing;
    // A framework can do nothing without its chief library, whatever its small ones serve.
    let chief = own
        .iter()
        .max_by_key(|it| (it.tally.kernels, is_missing(it)))
        .filter(|_| member.is_framework());
    if (own.iter().all(is_missing) || chief.is_some_and(is_missing)) && of_driver.is_empty() {
        failures.extend(Failure::merged(of_code));
    } else {
        let aborting = all.iter().filter(|it| it.aborts).filter_map(|it| it.shortfall.as_ref());
        failures.extend(Failure::merged(aborting));
    }
    failures.extend(Failure::merged(of_driver));
    Verdict { tally, failures, gaps: all.into_iter().filter_map(|it| it.shortfall).collect() }
}

/// Of several builds of a library, the one that runs best.
fn best_builds(mut all: Vec<Judged>) -> Vec<Judged> {
    // One that only waits for a driver is nearer than one that has no code.
    let lacks_code =
        |it: &Judged| it.shortfall.as_ref().is_some_and(|it| it.cause.is_lack_of_code());
    let needs_driver = |it: &Judged| it.shortfall.is_some() && !lacks_code(it);
    all.sort_by_key(|it| {
        let Tally { support, kernels, launching, oldest_driver, .. } = it.tally;
        (
            support,
            needs_driver(it) == (support < Support::Missing),
            kernels - launching,
            oldest_driver,
        )
    });
    let mut kept = HashMap::<_, Vec<&Row>>::default();
    all.retain(|it| {
        let better =
            kept.entry(alternatives::unnumbered(&it.row.subject.path.concat())).or_default();
        let mut others = better.iter().take(MOST_ALTERNATIVES);
        let is_replaced = it.tally.support != Support::NotJudged
            && others.any(|other| alternatives::replaces(&other.subject, &it.row.subject));
        better.extend((!is_replaced).then_some(it.row));
        !is_replaced
    });
    all
}

impl<'a> Judged<'a> {
    fn new(row: &'a Row<'a>, gpu: &Gpu) -> Self {
        let entry = row.entry(Goal::Gpu(gpu.arch));
        let tally = entry.tally();
        let is_short = matches!(tally.support, Support::Partial | Support::Missing);
        let shortfall = is_short.then(|| Failure {
            binaries: vec![row.subject.path.clone()],
            kernels: tally.kernels - tally.launching,
            of_kernels: tally.kernels,
            first_kernel: first_kernel(row, &entry),
            ..Failure::new(gpu, cause(&entry, tally))
        });
        // PyTorch turns to another backend where AOTriton, hipBLASLt or hipSPARSELt has nothing for a
        // GPU. It does not where they have only some files, and rocBLAS aborts.
        let aborts = entry.absent_sidecars().any(|sidecar| {
            sidecars::shortfalls(sidecar, entry.goal).any(|it| !it.incidental)
                || (sidecar.kind == SidecarKind::Tensile && sidecar.location.contains("rocblas"))
        });
        Self { row, tally, shortfall, aborts }
    }
}

fn cause(entry: &Entry, tally: Tally) -> Cause {
    let has = |cause| entry.gaps.iter().any(|gap| gap.cause == cause);
    match tally.oldest_driver {
        Some(driver) if has(loader::Cause::DriverTooOld) => Cause::Driver(driver),
        _ if entry.absent_sidecars().next().is_some() => Cause::NoSidecar,
        _ if entry.has_no_code && has(loader::Cause::NoImage) => Cause::NoCode,
        _ => Cause::Kernels,
    }
}

fn first_kernel(row: &Row, entry: &Entry) -> Option<String> {
    let names = entry.gaps.iter().filter_map(|gap| row.subject.slots[gap.slot].name);
    let unlisted = || entry.all_faults().find_map(|fault| fault.unlisted.first().copied());
    names.min().map(|name| row.subject.names[name]).or_else(unlisted).map(str::to_owned)
}

/// The GPUs like those in `lacking` on which its largest library has code for most kernels.
pub(super) fn supported(member: &Member, lacking: &[&Gpu]) -> Vec<Gpu> {
    let Some(first) = lacking.first() else { return Vec::new() };
    let own = member.own_rows().into_iter().filter(|row| row.answers_for(Goal::Gpu(first.arch)));
    let Some(row) = own.max_by_key(|row| row.subject.slots.len()) else { return Vec::new() };
    let mut gpus = probes(&[row.inventory()]);
    gpus.retain(|gpu| {
        let is_alike = gpu.arch.vendor() == first.arch.vendor()
            && (first.is_arm_only() || !gpu.is_arm_only())
            && lacking.iter().all(|it| it.arch != gpu.arch);
        is_alike && {
            let entry = row.entry(Goal::Gpu(gpu.arch));
            // Another machine may have another driver.
            let waiting =
                entry.gaps.iter().filter(|gap| gap.cause == loader::Cause::DriverTooOld).count();
            let served = entry.met.len() + waiting;
            served >= entry.gaps.len() - waiting
                && entry.absent_sidecars().next().is_none()
                && (served > 0 || row.subject.code_is_elsewhere(entry.goal))
        }
    });
    gpus
}
