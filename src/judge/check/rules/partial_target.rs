//! `partial-target`: some units have nothing for a goal, while others do.

use std::collections::{BTreeMap, BTreeSet};

use super::launches::{device_link, variables};
use crate::inventory::Runtime;
use crate::judge::check::advice::{
    NO_IMAGE, absence_at_run_time, how_to_even_out, modules_of, qualified, units_by_targets,
    where_they_exist,
};
use crate::judge::check::assessment::Gap;
use crate::judge::check::case::Case;
use crate::judge::check::hearing::Hearing;
use crate::judge::check::intent::{Inquiry, List, Lists, reaches};
use crate::judge::check::rule::{Definition, Kind};
use crate::judge::check::violation::Facts;
use crate::judge::check::wording::{Wording, listed};
use crate::judge::check::{Level, Rule, Violation};
use crate::judge::loader::{Cause, Goal, Module, Standing, Subject, replay};
use crate::numbers::{counted, grouped};

pub(super) const DEFINITION: Definition = Definition {
    summary: "some units lack a target that others have",
    about: "Some units of a binary lack a target that was requested, or that the others \
            have. The loader chooses for each unit separately, so the binary loads and \
            only those kernels fail. A gap by design is a warning with a request, and a \
            note without; `--strict` makes it an error.",
    at_run_time: NO_IMAGE,
    causes: &[
        "One source file or static library was compiled with other flags, or with none.",
        "A stale object survived a change of the architecture list.",
    ],
    fixes: &[
        "CMake: set `CMAKE_CUDA_ARCHITECTURES` before any target is created, and look for \
         a `CUDA_ARCHITECTURES` or `HIP_ARCHITECTURES` property that overrides it",
        "nvcc: give every compilation the same `-gencode` flags",
        "hipcc: give every compilation the same `--offload-arch` flags",
        "DPC++: give every compilation the same, single `-fsycl-targets`",
        "PyTorch: an extra flag containing `arch` turns `TORCH_CUDA_ARCH_LIST` off for \
         that extension",
    ],
    kinds: &[&UNIT, &LOOSE_FILES, &device_link::RELINK, &variables::VARIABLES],
    on_subject,
    ..Definition::SILENT
};

const UNIT: Kind = Kind::new(
    Rule::PartialTarget,
    "unit",
    Level::Error,
    "some units lack a target that was requested, or that the others have",
)
.gap();
const LOOSE_FILES: Kind = Kind::new(
    Rule::PartialTarget,
    "loose-files",
    Level::Error,
    "some kernels are only in files or embedded images for other targets",
)
.gap();

fn on_subject<'a>(hearing: &Hearing<'a>) -> Vec<Violation<'a>> {
    let subject = &hearing.case.subject;
    let mut violations = Vec::new();
    if hearing.compares_with_itself() {
        violations.extend(odd_cuda_units(hearing.case));
    }
    for shortfall in hearing.shortfalls(Cause::NotInImage).chain(hearing.shortfalls(Cause::NoImage))
    {
        if shortfall.module().standing != Standing::Registered {
            violations.push(shortfall.violation(&LOOSE_FILES, LooseFiles(subject)));
        } else if shortfall.cause == Cause::NoImage {
            violations.push(shortfall.violation(&UNIT, Units(subject)));
        }
    }
    violations.extend(device_link::failed_relinks(hearing));
    violations.extend(variables::violations(hearing));
    violations
}

struct LooseFiles<'a>(&'a Subject<'a>);

impl Facts for LooseFiles<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let label = violation.label();
        Wording::of(self.0, format!("lacks some kernels for {label}"))
            .kernels("built only for other targets")
            .detail(where_they_exist(self.0, violation))
            .help(format!("build them for {label} too"))
    }
}

struct Units<'a>(&'a Subject<'a>);

impl Facts for Units<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let (subject, lacking) = (self.0, modules_of(self.0, violation));
        let runtime = lacking[0].runtime;
        let meets_one = |it: &&Module| violation.goals().any(|goal| reaches(&it.targets(), goal));
        let some =
            if violation.aims.len() > 1 && lacking.iter().any(meets_one) { "some of " } else { "" };
        let wording = Wording::of(
            subject,
            format!("lacks {some}{} in {}", violation.label(), share(subject, &lacking)),
        )
        .details(units_by_targets(&lacking))
        .at_run_time(absence_at_run_time(runtime, Cause::NoImage))
        .help(how_to_even_out(subject, violation, peers(subject, lacking[0])));
        qualified(wording, subject, violation)
    }

    fn spans_units(&self) -> bool {
        true
    }
}

/// `1 of 12 units`.
fn share(subject: &Subject, some: &[&Module]) -> String {
    format!("{} of {}", grouped(some.len()), counted(peers(subject, some[0]), "unit"))
}

/// How many units are loaded as this one is.
fn peers(subject: &Subject, module: &Module) -> usize {
    let is_peer =
        |other: &&Module| (other.runtime, other.standing) == (module.runtime, module.standing);
    subject.modules.iter().filter(is_peer).count()
}

/// Each CUDA list against the GPUs of the general-purpose code.
fn odd_cuda_units<'a>(case: &'a Case<'a>) -> Vec<Violation<'a>> {
    let (subject, lists) = (&case.subject, case.clues.lists(&case.subject));
    let cuda = || lists.all().filter(|list| list.runtime == Runtime::Cuda);
    let Some(usual) = lists.general(Runtime::Cuda).max_by_key(|list| list.modules.len()) else {
        return Vec::new();
    };
    let odd: Vec<_> = cuda().map(|list| (list, lacking(list, lists))).collect();
    let goals: BTreeSet<_> = odd.iter().flat_map(|(_, lacking)| lacking).copied().collect();
    let outcomes: Vec<_> = goals.iter().map(|&goal| replay(subject, goal, &[])).collect();
    let inquiries =
        goals.iter().zip(&outcomes).map(|(&goal, it)| (goal, Inquiry::new(case, goal, it)));
    let inquiries: BTreeMap<_, _> = inquiries.collect();

    let (mut violations, mut excused) = (Vec::new(), Vec::new());
    let is_odd = |(list, lacking): &&(&List, Vec<Goal>)| {
        !lacking.is_empty() || (list.is_nvcc_default() && cuda().count() > 1)
    };
    for (list, lacking) in odd.iter().filter(is_odd) {
        let gap = |slot| {
            let mut each =
                lacking.iter().map(|goal| inquiries[goal].evidence(slot, Cause::NoImage, None));
            let evidence = each
                .next()
                .flatten()
                .filter(|_| case.may_excuse(slot) && each.all(|it| it.is_some()));
            Gap { slot, cause: Cause::NoImage, image: None, evidence }
        };
        let gaps =
            list.modules.iter().flat_map(|&module| case.slots(&subject.modules[module])).map(gap);
        let (by_design, faulty): (Vec<_>, Vec<_>) = gaps.partition(|gap| gap.evidence.is_some());
        if !faulty.is_empty() {
            let has_them = |other: &&List| {
                lacking.iter().filter_map(|it| it.target()).any(|gpu| other.gpus.contains(&gpu))
            };
            let usual = lists.general(Runtime::Cuda).find(has_them).unwrap_or(usual);
            let violation = Violation::new(&UNIT, OddUnits { subject, list, usual });
            violations.push(violation.within(case, lacking.clone()).with_gaps(case, &faulty));
        }
        excused.extend(by_design);
    }
    if !excused.is_empty() {
        let violation = Violation::new(&UNIT, SpecialisedUnits(subject)).about(subject);
        violations.push(violation.with_gaps(case, &excused));
    }
    violations
}

/// The GPUs of the general-purpose code that a list has no cubin for.
fn lacking(list: &List, lists: &Lists) -> Vec<Goal> {
    lists.usual_gpus(Runtime::Cuda).difference(&list.gpus).copied().map(Goal::Image).collect()
}

struct OddUnits<'a> {
    subject: &'a Subject<'a>,
    list: &'a List,
    usual: &'a List,
}

impl Facts for OddUnits<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let (subject, modules) = (self.subject, modules_of(self.subject, violation));
        let share = share(subject, &modules);
        let predicate = match &violation.aims[..] {
            [] => format!("has only nvcc's default target in {share}"),
            lacking => format!("lacks {} in {share}", listed(lacking)),
        };
        let usual = counted(self.usual.modules.len(), "unit");
        let (rescued, lost): (Vec<_>, Vec<_>) =
            violation.goals().filter_map(Goal::target).partition(|&gpu| {
                let outcomes = replay(subject, Goal::Gpu(gpu), &[]);
                violation.slots().all(|slot| outcomes[slot].fate.launches())
            });
        let wording = Wording::of(subject, predicate)
            .details(units_by_targets(&modules))
            .detail(format!("{usual} with: {}", listed(&self.usual.targets)))
            .details((!rescued.is_empty()).then(|| format!("PTX still reaches {}, by JIT", listed(rescued))))
            .help(if self.list.is_nvcc_default() {
                "that is what nvcc builds without flags: the architecture list did not reach this object".to_owned()
            } else {
                how_to_even_out(subject, violation, peers(subject, modules[0]))
            });
        if lost.is_empty() {
            return wording.harmless();
        }
        wording
            .detail(format!("no PTX reaches {}", listed(lost)))
            .at_run_time(absence_at_run_time(Runtime::Cuda, Cause::NoImage))
    }
}

struct SpecialisedUnits<'a>(&'a Subject<'a>);

impl Facts for SpecialisedUnits<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let modules = modules_of(self.0, violation);
        let units = counted(modules.len(), "unit");
        Wording::of(self.0, format!("has {units} built for only some of its GPUs"))
            .harmless()
            .details(units_by_targets(&modules))
    }
}
