//! `partial-target`: some units have nothing for a goal, while others do.

use std::collections::{BTreeMap, BTreeSet};

use super::advice::{
    NO_IMAGE, how_to_even_out, modules_of, qualified, units_by_targets, where_they_exist,
};
use super::violation::Describe;
use super::{Context, Definition, Violation};
use crate::inventory::Runtime;
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::{Cause, Goal, Module, Standing, Subject};
use crate::judge::support::{Gap, List, Lists, Row, Search, reaches};
use crate::judge::wording::{Wording, listed};
use crate::numbers::{counted, grouped};

pub(super) const DEFINITION: Definition = Definition {
    summary: "some units lack a target that others have",
    about: "Some units of a binary lack a target that was requested, or that the others \
            have. The loader chooses for each unit separately, so the binary loads and \
            only those kernels fail. A gap that looks deliberate is a note when nothing is \
            promised, and a warning under `--lenient`.",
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
    kinds: &[&UNIT, &LOOSE_FILES],
    on_subject,
    ..Definition::SILENT
};

const UNIT: Kind = Kind::new(
    Rule::PartialTarget,
    "unit",
    Level::Error,
    "some units lack a target that was requested, or that the others have",
)
.avoidable_gap()
.spanning_gpus();
const LOOSE_FILES: Kind = Kind::new(
    Rule::PartialTarget,
    "loose-files",
    Level::Error,
    "some kernels are only in files or embedded images for other targets",
)
.avoidable_gap()
.spanning_gpus();

fn on_subject<'a>(context: &Context<'a>) -> Vec<Violation<'a>> {
    let subject = &context.row.subject;
    let mut violations = Vec::new();
    if context.compares_with_itself() {
        violations.extend(odd_cuda_units(context.row));
    }
    for group in context.gaps(Cause::NotInImage).chain(context.gaps(Cause::NoImage)) {
        if group.module().standing != Standing::Registered {
            violations.push(group.violation(&LOOSE_FILES, LooseFiles(subject)));
        } else if group.cause == Cause::NoImage {
            violations.push(group.violation(&UNIT, Units(subject)));
        }
    }
    violations
}

struct LooseFiles<'a>(&'a Subject<'a>);

impl Describe for LooseFiles<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let label = violation.label();
        Wording::of(self.0, format!("lacks some kernels for {label}"))
            .kernels("built only for other targets")
            .detail(where_they_exist(self.0, violation))
            .help(format!("build them for {label} too"))
    }
}

struct Units<'a>(&'a Subject<'a>);

impl Describe for Units<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let (subject, lacking) = (self.0, modules_of(self.0, violation));
        let runtime = lacking[0].runtime;
        let meets_one = |it: &&Module| violation.goals().any(|goal| reaches(&it.targets(), goal));
        let some = if violation.goals.len() > 1 && lacking.iter().any(meets_one) {
            "some of "
        } else {
            ""
        };
        let wording = Wording::of(
            subject,
            format!("lacks {some}{} in {}", violation.label(), share(subject, &lacking)),
        )
        .details(units_by_targets(&lacking))
        .at_run_time(Cause::NoImage.at_run_time(runtime))
        .help(how_to_even_out(subject, violation, peers(subject, lacking[0])));
        qualified(wording, violation)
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
fn odd_cuda_units<'a>(row: &'a Row<'a>) -> Vec<Violation<'a>> {
    let (subject, lists) = (&row.subject, row.lists());
    let cuda = || lists.all().filter(|list| list.runtime == Runtime::Cuda);
    let Some(usual) = lists.general(Runtime::Cuda).max_by_key(|list| list.modules.len()) else {
        return Vec::new();
    };
    let odd: Vec<_> = cuda().map(|list| (list, lacking(list, lists))).collect();
    let goals: BTreeSet<_> = odd.iter().flat_map(|(_, lacking)| lacking).copied().collect();
    let outcomes: Vec<_> = goals.iter().map(|&goal| row.outcomes(goal, None)).collect();
    let searches =
        goals.iter().zip(&outcomes).map(|(&goal, it)| (goal, Search::new(row, goal, it)));
    let searches: BTreeMap<_, _> = searches.collect();

    let (mut violations, mut hinted) = (Vec::new(), Vec::new());
    let is_odd = |(list, lacking): &&(&List, Vec<Goal>)| {
        !lacking.is_empty() || (list.is_nvcc_default() && cuda().count() > 1)
    };
    for (list, lacking) in odd.iter().filter(is_odd) {
        let gap = |slot| {
            let gap = Gap { slot, cause: Cause::NoImage, image: None, hint: None };
            let each = || lacking.iter().map(|goal| &searches[goal]);
            if !lacking.is_empty() && each().all(|search| search.proves_harmless(gap)) {
                return None;
            }
            let mut hints = each().map(|search| search.hint(gap));
            let hint = hints
                .next()
                .flatten()
                .filter(|_| !row.request.is_strict() && hints.all(|it| it.is_some()));
            Some(Gap { hint, ..gap })
        };
        let gaps =
            list.modules.iter().flat_map(|&it| row.slots(&subject.modules[it])).filter_map(gap);
        let (by_design, faulty): (Vec<_>, Vec<_>) = gaps.partition(|gap| gap.hint.is_some());
        if !faulty.is_empty() {
            let has_them = |other: &&List| {
                lacking.iter().filter_map(|it| it.target()).any(|gpu| other.gpus.contains(&gpu))
            };
            let usual = lists.general(Runtime::Cuda).find(has_them).unwrap_or(usual);
            let violation = Violation::new(&UNIT, OddUnits { row, list, usual });
            violations.push(violation.within(row, lacking.clone()).with_gaps(&faulty));
        }
        hinted.extend(by_design);
    }
    if !hinted.is_empty() {
        let violation = Violation::new(&UNIT, SpecialisedUnits(subject)).about(row);
        violations.push(violation.with_gaps(&hinted));
    }
    violations
}

/// The GPUs of the general-purpose code that a list has no cubin for. A build for one GPU may take a
/// library for an earlier one of its generation, and that GPU runs both.
fn lacking(list: &List, lists: &Lists) -> Vec<Goal> {
    let usual = lists.usual_gpus(Runtime::Cuda);
    let is_served =
        |gpu| lists.all().all(|it| it.runtime != Runtime::Cuda || it.gpus.contains(gpu));
    if usual.len() == 1 && list.gpus.iter().any(is_served) {
        return Vec::new();
    }
    usual.difference(&list.gpus).copied().map(Goal::Image).collect()
}

struct OddUnits<'a> {
    row: &'a Row<'a>,
    list: &'a List,
    usual: &'a List,
}

impl Describe for OddUnits<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let (subject, modules) = (&self.row.subject, modules_of(&self.row.subject, violation));
        let share = share(subject, &modules);
        let predicate = match &violation.goals[..] {
            [] => format!("has only nvcc's default target in {share}"),
            lacking => format!("lacks {} in {share}", listed(lacking)),
        };
        let usual = counted(self.usual.modules.len(), "unit");
        let (rescued, lost): (Vec<_>, Vec<_>) =
            violation.goals().filter_map(Goal::target).partition(|&gpu| {
                let outcomes = self.row.outcomes(Goal::Gpu(gpu), None);
                violation.slots().all(|slot| outcomes[slot].launch.launches())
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
            .at_run_time(Cause::NoImage.at_run_time(Runtime::Cuda))
    }
}

struct SpecialisedUnits<'a>(&'a Subject<'a>);

impl Describe for SpecialisedUnits<'_> {
    fn describe(&self, violation: &Violation) -> Wording {
        let modules = modules_of(self.0, violation);
        let units = counted(modules.len(), "unit");
        Wording::of(self.0, format!("has {units} built for only some of its GPUs"))
            .harmless()
            .details(units_by_targets(&modules))
    }
}
