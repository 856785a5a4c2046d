//! What the rules are shown of one row: its entries, and their gaps by cause.
//!
//! With a request, the gaps are those of its goals. Without one the subject is its own request: what
//! one of its units or images has, the others must have.

use std::collections::{BTreeMap, BTreeSet};

use super::violation::Describe;
use super::{Kernel, Violation};
use crate::arch::{Gpu, Target};
use crate::inventory::{Image, Kind, Runtime};
use crate::judge::kind;
use crate::judge::loader::{Cause, Fault, Goal, Launch, Module, Standing, distinct_targets};
use crate::judge::support::{Damage, Entry, Gap, Row};
use crate::judge::wording::Wording;

pub(crate) struct Context<'a> {
    pub(super) row: &'a Row<'a>,
    /// Those of the coverage matrix, asked for or not.
    pub(crate) entries: Vec<Entry<'a>>,
    /// Without a request, the goals that the subject has code for.
    own_goals: BTreeSet<Goal>,
    groups: Vec<GapGroup<'a>>,
}

/// Gaps with one cause, all with a hint or none.
pub(super) struct GapGroup<'a> {
    row: &'a Row<'a>,
    goals: Vec<Goal>,
    pub(super) cause: Cause,
    gaps: Vec<Gap<'a>>,
}

impl<'a> Context<'a> {
    pub(crate) fn new(row: &'a Row<'a>, entries: Vec<Entry<'a>>) -> Self {
        let mut context = Self { row, entries, own_goals: BTreeSet::new(), groups: Vec::new() };
        if row.request.asks() {
            context.entries = context.entries.into_iter().map(Entry::with_hints).collect();
            let with_code = context.entries.iter().filter(|entry| !entry.has_no_code);
            context.groups = with_code.flat_map(|it| by_cause(row, it.goal, &it.gaps)).collect();
        } else if context.compares_with_itself() {
            context.own_goals = row.own_goals();
            let own = [uneven_cubins(row), uneven_targets(row), context.on_own_goals()];
            context.groups = merged(own.into_iter().flatten());
        }
        context
    }

    pub(super) fn compares_with_itself(&self) -> bool {
        let row = self.row;
        !(row.request.asks() || row.is_left_out() || row.subject.is_device_library)
            && row.damage != Damage::Unseen
    }

    /// The entries of the requested goals.
    pub(super) fn asked(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.entries.iter().filter(|_| self.row.request.asks())
    }

    /// Without a request, the entries of the goals that the subject has code for.
    pub(super) fn own(&self) -> impl Iterator<Item = &Entry<'a>> {
        self.entries.iter().filter(|entry| self.own_goals.contains(&entry.goal))
    }

    pub(super) fn groups(&self) -> impl Iterator<Item = &GapGroup<'a>> {
        self.groups.iter()
    }

    pub(super) fn gaps(&self, cause: Cause) -> impl Iterator<Item = &GapGroup<'a>> {
        self.groups().filter(move |group| group.cause == cause)
    }

    /// Stubs, and what is too new for a `--driver`, which alone is a promise for every GPU that the
    /// subject has code for.
    fn on_own_goals(&self) -> Vec<GapGroup<'a>> {
        let mut groups = Vec::new();
        for entry in self.own() {
            let has_promise = self.row.request.promised(entry.goal.vendor()).is_some();
            let counts = |gap: &&Gap| {
                matches!(gap.cause, Cause::Stub(_))
                    || (has_promise && gap.cause == Cause::DriverTooOld)
            };
            groups.extend(by_cause(self.row, entry.goal, entry.gaps.iter().filter(counts)));
        }
        groups
    }

    /// The loader's faults. One that a policy could accept as a gap needs a request, like a gap.
    pub(super) fn faults(&self) -> Vec<Violation<'a>> {
        let mut all: Vec<_> = self.row.faults.iter().map(|fault| (fault, Vec::new())).collect();
        for entry in self.asked() {
            all.extend(entry.faults.iter().map(|fault| (fault, vec![entry.goal])));
        }
        for entry in self.own() {
            for fault in entry.faults.iter().filter(|fault| !fault.kind.is_gap) {
                match all.iter_mut().find(|(other, _)| other.wording == fault.wording) {
                    Some((_, goals)) => goals.push(entry.goal),
                    None => all.push((fault, vec![entry.goal])),
                }
            }
        }
        let violation = |(fault, goals): (&Fault<'a>, Vec<Goal>)| {
            let violation =
                Violation::new(fault.kind, fault.wording.clone()).within(self.row, goals);
            let mut violation = violation.affecting(fault.slots.iter().map(|&slot| (slot, None)));
            violation.kernels.extend(fault.unlisted.iter().copied().map(Kernel::named));
            Violation { path: fault.binary.path.clone(), ..violation }
        };
        all.into_iter().map(violation).collect()
    }
}

/// A fault's own words, and the GPUs that it is about.
impl Describe for Wording {
    fn describe(&self, violation: &Violation) -> Wording {
        let message = format!("{} {}", self.message, violation.label());
        Self { message: message.trim_end().to_owned(), ..self.clone() }
    }
}

impl<'a> GapGroup<'a> {
    /// The module of its first kernel, which stands for the rest.
    pub(super) fn module(&self) -> &'a Module<'a> {
        self.row.subject.module_of(self.gaps[0].slot)
    }

    pub(super) fn violation(
        &self,
        kind: &'static kind::Kind,
        facts: impl Describe + 'a,
    ) -> Violation<'a> {
        Violation::new(kind, facts).within(self.row, self.goals.clone()).with_gaps(&self.gaps)
    }
}

/// Those without a hint first.
fn by_cause<'a: 'g, 'g>(
    row: &'a Row<'a>,
    goal: Goal,
    gaps: impl IntoIterator<Item = &'g Gap<'a>>,
) -> Vec<GapGroup<'a>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for gap in gaps {
        groups.entry((gap.hint.is_some(), gap.cause)).or_default().push(*gap);
    }
    groups
        .into_iter()
        .map(|((_, cause), gaps)| GapGroup { row, goals: vec![goal], cause, gaps })
        .collect()
}

/// One group for all the targets that lack the very same kernels.
fn merged<'a>(groups: impl Iterator<Item = GapGroup<'a>>) -> Vec<GapGroup<'a>> {
    let mut merged: Vec<GapGroup> = Vec::new();
    for group in groups {
        let is_same = |other: &&mut GapGroup<'a>| {
            let key = |gap: &Gap<'a>| (gap.slot, gap.cause, gap.hint);
            other.gaps.len() == group.gaps.len()
                && other.gaps.iter().map(key).eq(group.gaps.iter().map(key))
        };
        match merged.iter_mut().find(is_same) {
            Some(other) => other.goals.extend(group.goals),
            None => merged.push(group),
        }
    }
    merged
}

/// Each cubin that a GPU would be given, against the rest of its unit.
fn uneven_cubins<'a>(row: &'a Row<'a>) -> Vec<GapGroup<'a>> {
    let is_cubin = |image: &&Image| image.kind == Kind::Cubin;
    let is_uneven = |module: &&Module| {
        let is_short = |image: &Image| image.kernels.known().len() < module.slots().len();
        (module.runtime, module.standing) == (Runtime::Cuda, Standing::Registered)
            && module.images().filter(is_cubin).any(is_short)
    };
    let modules: Vec<_> = row.subject.modules.iter().filter(is_uneven).collect();
    let cubins = modules.iter().flat_map(|module| module.images()).filter(is_cubin);
    let gpus: BTreeSet<_> = distinct_targets(cubins).into_iter().filter_map(Gpu::arch_of).collect();
    let mut groups = Vec::new();
    for gpu in gpus {
        let is_own =
            |image: &Image| image.kind == Kind::Cubin && Gpu::arch_of(image.target) == Some(gpu);
        let mut gaps = row.entry_among(Goal::Gpu(gpu), &modules).with_hints().gaps;
        gaps.retain(|gap| gap.cause == Cause::NotInImage && gap.image.is_some_and(is_own));
        groups.extend(by_cause(row, Goal::Gpu(gpu), &gaps));
    }
    groups
}

/// Everywhere else, what one unit or kernel has, all of the same runtime must have.
fn uneven_targets<'a>(row: &'a Row<'a>) -> Vec<GapGroup<'a>> {
    let family = |module: &Module| match module.standing {
        Standing::Embedded => None,
        Standing::Registered if module.runtime == Runtime::Cuda => None,
        Standing::Registered | Standing::Pooled => {
            Some((module.runtime, module.standing == Standing::Pooled))
        }
    };
    let families: BTreeSet<_> = row.subject.modules.iter().filter_map(family).collect();
    let mut groups = Vec::new();
    for key in families {
        let is_kin = |module: &&Module| family(module) == Some(key);
        let images = row.subject.modules.iter().filter(is_kin).flat_map(Module::images);
        // DPC++ adds empty images for targets that nothing was compiled for.
        let targets =
            distinct_targets(images.filter(|it| key.0 == Runtime::Hip || !it.kernels.is_none()));
        for &target in &targets {
            if matches!(target, Target::Compute(arch) if targets.contains(&Target::Sm(arch))) {
                continue;
            }
            let goal = Goal::Image(target);
            let mut modules = row.modules_for(goal);
            modules.retain(is_kin);
            let mut gaps = row.entry_among(goal, &modules).with_hints().gaps;
            gaps.retain(|gap| gap.cause >= Cause::NotInImage);
            drop_those_served_otherwise(row, target, &mut gaps);
            groups.extend(by_cause(row, goal, &gaps));
        }
    }
    groups
}

/// A generic AMD processor and its members are two ways to say the same, so a kernel that has
/// machine code for every GPU of a target does not lack that target.
fn drop_those_served_otherwise(row: &Row, target: Target, gaps: &mut Vec<Gap>) {
    let (Target::Gfx(built), false) = (target, gaps.is_empty()) else { return };
    let mut unserved = BTreeSet::new();
    for gpu in built.gpus() {
        let outcomes = row.outcomes(Goal::Gpu(Target::Gfx(gpu)), None);
        unserved.extend(
            gaps.iter().map(|gap| gap.slot).filter(|&it| {
                outcomes[it].launch == Launch::Jit || !outcomes[it].launch.has_image()
            }),
        );
    }
    gaps.retain(|gap| unserved.contains(&gap.slot));
}
