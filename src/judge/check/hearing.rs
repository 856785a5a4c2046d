//! What the rules are shown of one case: its assessments, and their gaps by cause.
//!
//! With a request, each goal is assessed. Without one the subject is its own request: what one of
//! its units or images has, the others must have.

use std::collections::{BTreeMap, BTreeSet};

use super::assessment::{Assessment, Gap};
use super::case::Case;
use super::release::Damage;
use super::violation::Facts;
use super::{Aim, Evidence, Violation};
use crate::arch::{AmdId, Gpu, Mode, Target};
use crate::inventory::{Image, Kind, Runtime};
use crate::judge::loader::{
    Cause, Fate, Goal, Module, Refusal, Slot, Standing, distinct_targets, hip, replay,
};

pub(super) struct Hearing<'a> {
    pub(super) case: &'a Case<'a>,
    /// Each requested goal that the subject answers for.
    pub(super) asked: Vec<(Aim, Assessment<'a>)>,
    shortfalls: Vec<Shortfall<'a>>,
}

/// Gaps with one cause, all excused or none.
pub(super) struct Shortfall<'a> {
    pub(super) case: &'a Case<'a>,
    pub(super) aims: Vec<Aim>,
    pub(super) cause: Cause,
    pub(super) gaps: Vec<Gap<'a>>,
}

impl<'a> Hearing<'a> {
    pub(super) fn new(case: &'a Case<'a>) -> Self {
        let (mut asked, mut shortfalls) = (Vec::new(), Vec::new());
        for aim in
            case.request.aims().filter(|aim| !case.is_left_out() && case.answers_for(aim.goal))
        {
            let assessment = Assessment::new(case, aim.goal);
            if !assessment.is_missing {
                shortfalls.extend(by_cause(case, &aim, &assessment.gaps));
                shortfalls.extend(other_modes(case, &assessment));
            }
            asked.push((aim, assessment));
        }
        let mut hearing = Self { case, asked, shortfalls };
        if hearing.compares_with_itself() {
            let own = [uneven_cubins(case), uneven_targets(case), newer_than_the_driver(case)];
            hearing.shortfalls = merged(own.into_iter().flatten());
        }
        hearing
    }

    pub(super) fn compares_with_itself(&self) -> bool {
        let case = self.case;
        !(case.request.asks() || case.is_left_out() || case.subject.is_device_library)
            && case.damage != Damage::Unseen
    }

    pub(super) fn shortfalls(&self, cause: Cause) -> impl Iterator<Item = &Shortfall<'a>> {
        self.shortfalls.iter().filter(move |shortfall| shortfall.cause == cause)
    }

    /// The shortfalls whose code is there, and refused.
    pub(super) fn refusals(&self) -> impl Iterator<Item = (&Shortfall<'a>, Refusal)> {
        self.shortfalls.iter().filter_map(|shortfall| match shortfall.cause {
            Cause::Refused(refusal) => Some((shortfall, refusal)),
            _ => None,
        })
    }

    pub(super) fn assessments(&self) -> impl Iterator<Item = &Assessment<'a>> {
        self.asked.iter().map(|(_, assessment)| assessment)
    }
}

impl<'a> Shortfall<'a> {
    /// The module of its first kernel, which stands for the rest.
    pub(super) fn module(&self) -> &'a Module<'a> {
        self.case.subject.module_of(self.gaps[0].slot)
    }

    /// Whether its kernels are all there under other names.
    pub(super) fn is_renamed(&self) -> bool {
        is_renamed(&self.gaps[0])
    }

    pub(super) fn violation(
        &self,
        kind: &'static super::Kind,
        facts: impl Facts + 'a,
    ) -> Violation<'a> {
        Violation::new(kind, facts)
            .within(self.case, self.aims.clone())
            .with_gaps(self.case, &self.gaps)
    }
}

/// Nothing is lost with these, so they must not bury the kernels that are.
fn is_renamed(gap: &Gap) -> bool {
    gap.evidence == Some(Evidence::WavefrontTwin)
}

/// Errors first.
fn by_cause<'a>(case: &'a Case<'a>, aim: &Aim, gaps: &[Gap<'a>]) -> Vec<Shortfall<'a>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for gap in gaps {
        groups.entry((gap.evidence.is_some(), is_renamed(gap), gap.cause)).or_default().push(*gap);
    }
    let shortfall =
        |((_, _, cause), gaps)| Shortfall { case, aims: vec![aim.clone()], cause, gaps };
    groups.into_iter().map(shortfall).collect()
}

/// One shortfall for all the targets that lack the very same kernels.
fn merged<'a>(shortfalls: impl Iterator<Item = Shortfall<'a>>) -> Vec<Shortfall<'a>> {
    let mut merged: Vec<Shortfall> = Vec::new();
    for shortfall in shortfalls {
        let is_same = |other: &&mut Shortfall<'a>| {
            let key = |gap: &Gap<'a>| (gap.slot, gap.cause, gap.evidence);
            other.gaps.len() == shortfall.gaps.len()
                && other.gaps.iter().map(key).eq(shortfall.gaps.iter().map(key))
        };
        match merged.iter_mut().find(is_same) {
            Some(other) => other.aims.extend(shortfall.aims),
            None => merged.push(shortfall),
        }
    }
    merged
}

/// Code for only the mode that an AMD GPU ships in leaves out those who switch it.
fn other_modes<'a>(case: &'a Case<'a>, assessment: &Assessment<'a>) -> Vec<Shortfall<'a>> {
    let Some(Target::Gfx(gpu)) = assessment.goal.target() else { return Vec::new() };
    // A sidecar's own record says which modes it must have.
    if case.subject.binaries().any(|binary| binary.part_of.is_some()) {
        return Vec::new();
    }
    let judged = hip::modes(gpu, &case.subject.targets);
    let is_left = |of: fn(&AmdId) -> Mode, mode| {
        of(&gpu) == Mode::Any && judged.iter().all(|id| of(id) != Mode::Any && of(id) != mode)
    };
    let mut left = Vec::new();
    for mode in [Mode::On, Mode::Off] {
        left.extend(is_left(|id| id.xnack, mode).then_some(AmdId { xnack: mode, ..gpu }));
        left.extend(is_left(|id| id.sramecc, mode).then_some(AmdId { sramecc: mode, ..gpu }));
    }
    let mut shortfalls = Vec::new();
    for goal in left.into_iter().map(|mode| assessment.goal.with(Target::Gfx(mode))) {
        let outcomes = replay(&case.subject, goal, &[]);
        let gap = |&slot: &Slot| {
            let evidence = case.may_excuse(slot).then_some(Evidence::UsualModeOnly);
            let is_gap = !outcomes[slot].fate.launches()
                && case.subject.module_of(slot).standing != Standing::Embedded;
            is_gap.then_some(Gap { slot, cause: Cause::NoImage, image: None, evidence })
        };
        let gaps: Vec<_> = assessment.met.iter().filter_map(gap).collect();
        shortfalls.extend(by_cause(case, &goal.into(), &gaps));
    }
    shortfalls
}

/// Each cubin that a GPU would be given, against the rest of its unit.
fn uneven_cubins<'a>(case: &'a Case<'a>) -> Vec<Shortfall<'a>> {
    let is_cubin = |image: &&Image| image.kind == Kind::Cubin;
    let is_uneven = |module: &&Module| {
        let is_short = |image: &Image| image.kernels.known().len() < module.slots().len();
        (module.runtime, module.standing) == (Runtime::Cuda, Standing::Registered)
            && module.images().filter(is_cubin).any(is_short)
    };
    let modules: Vec<_> = case.subject.modules.iter().filter(is_uneven).collect();
    let cubins = modules.iter().flat_map(|module| module.images()).filter(is_cubin);
    let gpus: BTreeSet<_> = distinct_targets(cubins).into_iter().filter_map(Gpu::arch_of).collect();
    let mut shortfalls = Vec::new();
    for gpu in gpus {
        let is_own =
            |image: &Image| image.kind == Kind::Cubin && Gpu::arch_of(image.target) == Some(gpu);
        let mut gaps = Assessment::among(case, Goal::Gpu(gpu), &modules).gaps;
        gaps.retain(|gap| gap.cause == Cause::NotInImage && gap.image.is_some_and(is_own));
        shortfalls.extend(by_cause(case, &Goal::Gpu(gpu).into(), &gaps));
    }
    shortfalls
}

/// Everywhere else, what one unit or kernel has, all of the same runtime must have.
fn uneven_targets<'a>(case: &'a Case<'a>) -> Vec<Shortfall<'a>> {
    let family = |module: &Module| match module.standing {
        Standing::Embedded => None,
        Standing::Registered if module.runtime == Runtime::Cuda => None,
        Standing::Registered | Standing::Pooled => {
            Some((module.runtime, module.standing == Standing::Pooled))
        }
    };
    let families: BTreeSet<_> = case.subject.modules.iter().filter_map(family).collect();
    let mut shortfalls = Vec::new();
    for key in families {
        let is_kin = |module: &&Module| family(module) == Some(key);
        let images = case.subject.modules.iter().filter(is_kin).flat_map(Module::images);
        // DPC++ adds empty images for targets that nothing was compiled for.
        let targets =
            distinct_targets(images.filter(|it| key.0 == Runtime::Hip || !it.kernels.is_none()));
        for &target in &targets {
            if matches!(target, Target::Compute(arch) if targets.contains(&Target::Sm(arch))) {
                continue;
            }
            let goal = Goal::Image(target);
            let mut modules = case.modules_for(goal);
            modules.retain(is_kin);
            let mut gaps = Assessment::among(case, goal, &modules).gaps;
            gaps.retain(|gap| gap.cause >= Cause::NotInImage);
            drop_those_served_otherwise(case, target, &mut gaps);
            shortfalls.extend(by_cause(case, &goal.into(), &gaps));
        }
    }
    shortfalls
}

/// A generic AMD processor and its members are two ways to say the same, so a kernel that has
/// machine code for every GPU of a target does not lack that target.
fn drop_those_served_otherwise(case: &Case, target: Target, gaps: &mut Vec<Gap>) {
    let (Target::Gfx(built), false) = (target, gaps.is_empty()) else { return };
    let mut unserved = BTreeSet::new();
    for gpu in built.gpus() {
        let outcomes = replay(&case.subject, Goal::Gpu(Target::Gfx(gpu)), &[]);
        unserved.extend(
            gaps.iter().map(|gap| gap.slot).filter(|&it| outcomes[it].fate != Fate::Native),
        );
    }
    gaps.retain(|gap| unserved.contains(&gap.slot));
}

/// `--driver` alone is a promise for every GPU that the subject has code for.
fn newer_than_the_driver<'a>(case: &'a Case<'a>) -> Vec<Shortfall<'a>> {
    let mut shortfalls = Vec::new();
    for goal in
        case.own_goals().into_iter().filter(|it| case.request.promised(it.vendor()).is_some())
    {
        let mut gaps = Assessment::new(case, goal).gaps;
        gaps.retain(|gap| gap.cause == Cause::DriverTooOld);
        shortfalls.extend(by_cause(case, &goal.into(), &gaps));
    }
    shortfalls
}
