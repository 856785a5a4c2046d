//! The GPUs that a build runs on, summed up without findings.

use std::rc::Rc;

use super::assessment::Assessment;
use super::case::Case;
use super::intent::Inquiry;
use super::release::Release;
use super::rules::missing_sidecar::absent_sidecars;
use super::{Request, Support};
use crate::arch::{Driver, Gpu};
use crate::inventory::{ArtifactId, Binary, Inventory};
use crate::judge::loader::{Fate, Goal, oldest_driver, probes, subjects};

/// How some subjects run on one GPU, deliberate gaps aside.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Reach {
    pub(crate) gpu: Gpu,
    /// `Native`, or `Jit` if over 1% of some subject's kernels need it.
    pub(crate) support: Support,
    pub(crate) oldest_driver: Option<Driver>,
}

/// The GPUs on which every binary of their vendor runs: by vendor, oldest first. Nothing is claimed
/// for an inventory that is incomplete.
pub(crate) fn runs_on(inventory: &Inventory) -> Vec<Reach> {
    if inventory.problems.is_empty() { reach(inventory, None) } else { Vec::new() }
}

/// The same for one artifact, or with `None` for them all, by what could be read.
pub(crate) fn reach(inventory: &Inventory, artifact: Option<ArtifactId>) -> Vec<Reach> {
    let inventory = &*inventory.rejoined();
    let release = Rc::new(Release::new(inventory));
    let request = Rc::new(Request { gpus: probes(&[inventory]), ..Request::default() });
    let mut subjects = subjects(inventory);
    subjects.retain(|subject| artifact.is_none() || subject.artifact() == artifact);
    let open = |subject| Case::new(Rc::clone(&release), subject, Rc::clone(&request));
    let cases: Vec<_> = subjects.into_iter().map(open).collect();
    let on = |gpu: &Gpu| {
        let goal = Goal::Gpu(gpu.arch);
        let (mut worst, mut oldest_driver) = (None, None);
        for case in cases.iter().filter(|case| case.answers_for(goal)) {
            let (support, floor) = support(case, goal)?;
            (worst, oldest_driver) = (worst.max(Some(support)), oldest_driver.max(floor));
        }
        Some(Reach { gpu: gpu.clone(), support: worst?, oldest_driver })
    };
    let is_for_x86 = Binary::are_for_x86(cases.iter().flat_map(|case| case.subject.binaries()));
    request.gpus.iter().filter(|gpu| !(is_for_x86 && gpu.is_arm_only())).filter_map(on).collect()
}

fn support<'a>(case: &'a Case<'a>, goal: Goal) -> Option<(Support, Option<Driver>)> {
    if absent_sidecars(case, goal).next().is_some() {
        return None;
    }
    if case.code_is_elsewhere(goal) {
        return Some((Support::Native, None));
    }
    let assessment = Assessment::new(case, goal);
    if assessment.fails() {
        return None;
    }
    // PTX in the units meant for other generations says nothing about this one.
    let inquiry = Inquiry::new(case, goal, &assessment.outcomes);
    let some_native = assessment.met.iter().any(|&it| assessment.outcomes[it].fate == Fate::Native);
    let mut compiled = assessment.jit(case);
    compiled
        .retain(|&slot| !some_native || inquiry.of_unit(case.subject.slots[slot].module).is_none());
    // Nor does one probe kernel among thousands, as in cuBLAS.
    let needs_jit = compiled.len() * 100 > assessment.met.len();
    let floor = oldest_driver(assessment.met.iter().map(|&slot| assessment.outcomes[slot]));
    Some((if needs_jit { Support::Jit } else { Support::Native }, floor))
}
