//! A subject against one goal: which kernels meet it, and which fall short.

use super::case::{Case, Focus};
use super::embedded::Alternatives;
use super::intent::{Evidence, Inquiry};
use super::release::Damage;
use crate::inventory::Image;
use crate::judge::loader::dpcpp::requirement;
use crate::judge::loader::{Cause, Fate, Goal, Module, Outcome, Outcomes, Slot, replay};

/// A kernel that falls short.
#[derive(Clone, Copy)]
pub(super) struct Gap<'a> {
    pub(super) slot: Slot,
    pub(super) cause: Cause,
    /// The image that was chosen, if any.
    pub(super) image: Option<&'a Image>,
    /// Why it looks deliberate.
    pub(super) evidence: Option<Evidence<'a>>,
}

pub(super) struct Assessment<'a> {
    pub(super) goal: Goal,
    pub(super) outcomes: Outcomes<'a>,
    /// The kernels that were put to the goal and meet it.
    pub(super) met: Vec<Slot>,
    pub(super) gaps: Vec<Gap<'a>>,
    /// No kernel at all has code for it.
    pub(super) is_missing: bool,
}

impl<'a> Assessment<'a> {
    pub(super) fn new(case: &'a Case<'a>, goal: Goal) -> Self {
        Self::among(case, goal, &case.modules_for(goal))
    }

    pub(super) fn among(case: &'a Case<'a>, goal: Goal, modules: &[&Module<'a>]) -> Self {
        let outcomes = replay(&case.subject, goal, case.request.driver_for(goal).as_slice());
        let slots = modules.iter().flat_map(|module| module.slots());
        let best = slots.map(|slot| outcomes[slot].fate).min();
        let is_missing = best.is_none_or(|best| best >= Fate::Fails(Cause::NotInImage));
        let inquiry = Inquiry::new(case, goal, &outcomes);

        let alternatives = Alternatives::new(case, goal, &outcomes);
        let (mut met, mut gaps) = (Vec::new(), Vec::new());
        for module in modules {
            for slot in case.slots(module) {
                let Outcome { fate, image } = outcomes[slot];
                let cause = match fate {
                    Fate::Fails(cause) => cause,
                    Fate::OnceLinked if case.request.strict => Cause::UnlinkedIr,
                    Fate::Native | Fate::Jit | Fate::OnceLinked => {
                        met.push(slot);
                        continue;
                    }
                };
                // Alternatives are all judged when asked for by name, or when nothing launches.
                let is_judged = alternatives.is_unavoidable(slot)
                    || case.focus(slot) == Focus::Insisted
                    || (Some(fate) == best && !fate.launches());
                if is_judged && is_certain(case.damage, cause) {
                    let cause = refine(case, goal, slot, cause);
                    let evidence =
                        case.may_excuse(slot).then(|| inquiry.evidence(slot, cause, image));
                    gaps.push(Gap { slot, cause, image, evidence: evidence.flatten() });
                }
            }
        }
        Self { goal, outcomes, met, gaps, is_missing }
    }

    pub(super) fn fails(&self) -> bool {
        (self.is_missing && self.gaps.is_empty())
            || self.gaps.iter().any(|gap| gap.evidence.is_none())
    }

    /// The kernels that launch only after JIT. Alternatives count if nothing is native.
    pub(super) fn jit(&self, case: &'a Case<'a>) -> Vec<Slot> {
        let has = |slot: Slot, fate| self.outcomes[slot].fate == fate;
        let some_native = self.met.iter().any(|&slot| has(slot, Fate::Native));
        let alternatives = Alternatives::new(case, self.goal, &self.outcomes);
        let counts = |slot| !some_native || alternatives.is_unavoidable(slot);
        self.met.iter().copied().filter(|&slot| has(slot, Fate::Jit) && counts(slot)).collect()
    }
}

fn is_certain(damage: Damage, cause: Cause) -> bool {
    match damage {
        Damage::None => true,
        Damage::Images => cause != Cause::UnlinkedIr,
        Damage::Unseen => cause < Cause::UnlinkedIr,
    }
}

/// DPC++ leaves a kernel out of the code for a device that could never run it.
fn refine(case: &Case, goal: Goal, slot: Slot, cause: Cause) -> Cause {
    let (Goal::Gpu(gpu), Cause::NotInImage) = (goal, cause) else { return cause };
    requirement(&case.subject, slot, gpu).map_or(cause, |excess| excess.cause())
}
