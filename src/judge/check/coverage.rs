//! The matrix of binaries against GPUs that ends a check.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde::Serialize;

use super::assessment::Assessment;
use super::case::Case;
use super::hearing::Hearing;
use super::release::{Damage, artifact_name};
use super::rules::missing_sidecar::absent_sidecars;
use super::{Aim, Evidence, Request};
use crate::arch::Gpu;
use crate::judge::loader::{Goal, oldest_driver};

/// How each binary fares on each GPU or target.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Coverage {
    /// The GPUs and targets that were requested; without a request, the GPUs the build has code for.
    pub columns: Vec<String>,
    pub rows: Vec<CoverageRow>,
}

/// One binary, static archive or folder of loose files.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CoverageRow {
    /// The package or installed distribution that it belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifact: Option<String>,
    pub path: Vec<String>,
    /// One per column; `None` where the column does not apply to this binary.
    pub cells: Vec<Option<Cell>>,
}

/// One binary on one GPU.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Cell {
    pub support: Support,
    /// How many of `kernels` launch.
    pub launching: usize,
    pub kernels: usize,
    /// The oldest driver that would do, as `--driver` spells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oldest_driver: Option<String>,
}

/// How a binary runs on a GPU, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Support {
    Native,
    /// Every kernel launches, some only once the driver has compiled them.
    Jit,
    Partial,
    Missing,
}

/// Each has a name, and the aims that go by it: `sm_80` may be both expected and a GPU.
pub(super) struct Columns(Vec<(String, Vec<Aim>)>);

impl Columns {
    pub(super) fn new(requests: &[Rc<Request>], cases: &[Case]) -> Self {
        let mut aims: Vec<_> = requests.iter().flat_map(|request| request.all_aims()).collect();
        aims.sort_by_key(|aim| !aim.goal.is_image());
        let speaks_for_itself =
            |case: &&Case| !(case.request.asks() || case.is_left_out() || case.request.is_spared);
        let mut own =
            Vec::from_iter(cases.iter().filter(speaks_for_itself).flat_map(Case::own_goals));
        own.sort_by_key(|goal| (goal.target(), *goal));
        aims.extend(own.into_iter().map(Aim::from));
        let (mut columns, mut seen) = (Vec::<(String, Vec<Aim>)>::new(), BTreeSet::new());
        for aim in aims.into_iter().filter(|aim| seen.insert(aim.clone())) {
            match columns.iter_mut().find(|(name, _)| *name == aim.name()) {
                Some((_, namesakes)) => namesakes.push(aim),
                None => columns.push((aim.name(), vec![aim])),
            }
        }
        Self(columns)
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.0.iter().map(|(name, _)| name.clone()).collect()
    }

    pub(super) fn row(&self, hearing: &Hearing) -> Option<CoverageRow> {
        let case = hearing.case;
        // A row for a damaged binary would call unread code native.
        if case.damage != Damage::None || case.is_left_out() || case.request.is_spared {
            return None;
        }
        let asked: Vec<_> = case.request.all_aims().collect();
        let cell_for = |aim: &Aim| {
            if case.request.asks() {
                let assessment =
                    hearing.assessments().find(|it| it.goal == aim.goal && asked.contains(aim));
                return assessment.map(|assessment| cell(case, assessment));
            }
            case.answers_for(aim.goal).then(|| cell(case, &Assessment::new(case, aim.goal)))
        };
        let worst = |(_, aims): &(String, Vec<Aim>)| {
            aims.iter().filter_map(cell_for).max_by_key(|cell| cell.support)
        };
        let cells: Vec<_> = self.0.iter().map(worst).collect();
        cells.iter().any(Option::is_some).then(|| CoverageRow {
            artifact: case.subject.artifact().map(|id| artifact_name(case.release.inventory, id)),
            path: case.subject.path.clone(),
            cells,
        })
    }
}

fn cell(case: &Case, assessment: &Assessment) -> Cell {
    let subject = &case.subject;
    // `Some(false)` for a kernel that fails, `Some(true)` for one that launches.
    let mut states = subject.per_name(None);
    assessment.met.iter().for_each(|&slot| states[subject.slots[slot].name] = Some(true));
    for gap in &assessment.gaps {
        let state = &mut states[subject.slots[gap.slot].name];
        match gap.evidence {
            None => *state = Some(false),
            // The same kernel under another name, or one that nothing launches.
            Some(Evidence::WavefrontTwin | Evidence::Unregistered) => {}
            Some(_) => _ = state.get_or_insert(false),
        }
    }
    let kernels = states.values().flatten().count();
    let launching = states.values().flatten().filter(|&&launches| launches).count();
    let lacks_sidecar = absent_sidecars(case, assessment.goal).next().is_some();
    let support = if case.code_is_elsewhere(assessment.goal) {
        if lacks_sidecar { Support::Missing } else { Support::Native }
    } else if launching == 0 {
        Support::Missing
    } else if launching < kernels || lacks_sidecar {
        Support::Partial
    } else if assessment.jit(case).is_empty() {
        Support::Native
    } else {
        Support::Jit
    };
    let slots = assessment.met.iter().copied().chain(assessment.gaps.iter().map(|gap| gap.slot));
    let oldest_driver = oldest_driver(slots.map(|slot| assessment.outcomes[slot]));
    let first =
        if let Goal::Gpu(gpu) = assessment.goal { Gpu::of(gpu).first_driver() } else { None };
    let oldest_driver = oldest_driver.map(|floor| floor.max(first.unwrap_or(floor)));
    Cell { support, launching, kernels, oldest_driver: oldest_driver.map(|it| it.to_string()) }
}
