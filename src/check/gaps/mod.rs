//! Finds the kernels that fall short of a want, and which of those gaps are by design.

mod excuse;
mod partition;
mod wavefront;

pub(super) use excuse::{Excuse, dropped_at_link, requirement};
pub(super) use partition::{Partition, TargetSet};
pub(super) use wavefront::WavefrontTwins;

use super::case::{Case, Damage, Focus};
use super::loader::dpcpp::Excess;
use super::loader::{Cause, Fate, Outcome, Want, replay};
use super::subject::{Module, Standing};
use crate::inventory::Image;

/// One kernel of one module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Site {
    pub(super) module: usize,
    pub(super) slot: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Gap<'a> {
    pub(super) site: Site,
    pub(super) cause: Cause,
    /// The image that was chosen, if any.
    pub(super) image: Option<&'a Image>,
    pub(super) excuse: Option<Excuse>,
}

/// A subject against one want.
pub(super) struct Assessment<'a> {
    pub(super) want: Want,
    /// One per slot of the subject.
    pub(super) outcomes: Vec<Outcome<'a>>,
    /// The kernels that were put to the want and meet it.
    pub(super) met: Vec<Site>,
    pub(super) gaps: Vec<Gap<'a>>,
    /// No kernel at all has code for it.
    pub(super) is_missing: bool,
}

impl<'a> Assessment<'a> {
    pub(super) fn new(case: &Case<'_, 'a>, want: Want) -> Self {
        Self::among(case, want, &case.modules_for(want))
    }

    pub(super) fn among(case: &Case<'_, 'a>, want: Want, modules: &[(usize, &Module<'a>)]) -> Self {
        let outcomes = replay(case.subject, want, case.request.drivers_for(want));
        let fates = modules.iter().flat_map(|(_, module)| &outcomes[module.slots.clone()]);
        let best = fates.map(|outcome| outcome.fate).min();
        let is_missing = best.is_none_or(|best| best >= Fate::Fails(Cause::NotInImage));
        let judge = excuse::Judge::new(case, want, &outcomes, best.is_some_and(Fate::launches));

        let (mut met, mut gaps) = (Vec::new(), Vec::new());
        for &(index, module) in modules {
            for slot in case.slots(module) {
                let (site, Outcome { fate, image }) =
                    (Site { module: index, slot }, outcomes[slot]);
                let cause = match fate {
                    Fate::Fails(cause) => cause,
                    Fate::OnceLinked if case.request.strict => Cause::UnlinkedIr,
                    _ => {
                        met.push(site);
                        continue;
                    }
                };
                // Embedded code is judged only when asked for by name, or when it is the last hope.
                let is_judged = module.standing != Standing::Embedded
                    || case.focus(module, slot) == Focus::Insisted
                    || (Some(fate) == best && !fate.launches());
                if !is_judged || !is_certain(case.damage, cause) {
                    continue;
                }
                let cause = refine(case, want, site, cause);
                let excusable = case.may_excuse(module, slot);
                let excuse = excusable.then(|| judge.excuse(site, cause, image)).flatten();
                gaps.push(Gap { site, cause, image, excuse });
            }
        }
        Self { want, outcomes, met, gaps, is_missing }
    }

    pub(super) fn fails(&self) -> bool {
        self.is_missing || self.gaps.iter().any(|gap| gap.excuse.is_none())
    }

    /// The kernels that launch only after JIT. Embedded ones count if nothing is native.
    pub(super) fn jit(&self, case: &Case) -> Vec<Site> {
        let has = |site: &Site, fate| self.outcomes[site.slot].fate == fate;
        let some_native = self.met.iter().any(|site| has(site, Fate::Native));
        let counts = |site: &Site| {
            !some_native || case.subject.modules[site.module].standing != Standing::Embedded
        };
        self.met.iter().copied().filter(|site| has(site, Fate::Jit) && counts(site)).collect()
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
fn refine(case: &Case, want: Want, site: Site, cause: Cause) -> Cause {
    let (Want::Gpu(gpu), Cause::NotInImage) = (want, cause) else { return cause };
    match requirement(case, site, gpu) {
        Some(Excess::SubGroupSize(_)) => Cause::SubGroupSize,
        Some(Excess::Aspect(_)) => Cause::Aspect,
        None => cause,
    }
}
