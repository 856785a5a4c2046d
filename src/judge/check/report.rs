//! What `check` and `diff` conclude.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::causes::causes;
use super::{DoubtfulGap, Finding};
use crate::arch::Target;
use crate::inventory::{ArtifactId, ArtifactKind, Inventory, Problem};
use crate::judge::kind::Level;
use crate::judge::rules::Violation;
use crate::judge::support::{Coverage, artifact_name};

/// The outcome of a check or diff.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    Pass,
    Fail,
    /// Something could not be read. This wins over `Fail`.
    Incomplete,
}

/// The findings of a check or diff.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Report {
    pub findings: Vec<Finding>,
    /// What could not be read.
    pub problems: Vec<Problem>,
    /// Remarks that belong to no rule: what was not checked, libraries that were not found.
    pub notes: Vec<Problem>,
    /// Each binary against each GPU. Empty for a diff.
    pub coverage: Coverage,
    /// Each artifact that has device code, a finding or a problem. Empty for a diff.
    pub artifacts: Vec<ArtifactVerdict>,
    /// The gaps that fail a promise and may be deliberate.
    pub(crate) doubtful: Vec<DoubtfulGap>,
    /// The command that would accept the gaps among its errors.
    pub(crate) init_command: Option<String>,
    pub(crate) excluded: Vec<Vec<String>>,
    /// How the request was read, a line each: "expecting sm_80, sm_90 (read as CMake architectures)".
    pub(crate) preamble: Vec<String>,
    /// For `diff`, the stored bytes of each target, old then new.
    pub(crate) sizes: Vec<(Target, u64, u64)>,
}

/// How one package, installed distribution or argument fared.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ArtifactVerdict {
    pub name: String,
    pub path: Vec<String>,
    pub verdict: Verdict,
    /// It is no package, but a file or folder that was named.
    #[serde(skip)]
    pub(crate) is_argument: bool,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Verdict {
    fn of(is_incomplete: bool, has_errors: bool) -> Self {
        match (is_incomplete, has_errors) {
            (true, _) => Self::Incomplete,
            (false, true) => Self::Fail,
            (false, false) => Self::Pass,
        }
    }
}

impl Report {
    pub fn verdict(&self) -> Verdict {
        let has_errors = self.findings.iter().any(|finding| finding.level == Level::Error);
        Verdict::of(!self.problems.is_empty(), has_errors)
    }

    /// Whether it fails on gaps that `init` could accept.
    pub(crate) fn has_gaps_to_accept(&self) -> bool {
        self.verdict() == Verdict::Fail
            && self.findings.iter().any(|it| it.level == Level::Error && it.may_be_deliberate)
    }

    pub(crate) fn with_problem(mut self, problem: Problem) -> Self {
        self.problems.push(problem);
        self
    }

    /// What a scan had to say, before anything is judged.
    pub(crate) fn of_scan(inventory: &Inventory) -> Self {
        let unrecognised = inventory.unrecognised.iter().map(|argument| Problem {
            path: vec![argument.clone()],
            message: "neither a binary nor a package, so it was not checked".to_owned(),
        });
        Self {
            problems: inventory.problems.clone(),
            notes: inventory.notes.iter().cloned().chain(unrecognised).collect(),
            excluded: inventory.excluded.clone(),
            ..Self::default()
        }
    }

    /// Words violations of `inventory`, proved faults first. `policy` names the file that their lines are in.
    pub(super) fn word(&mut self, violations: &[Violation], inventory: &Inventory, policy: &str) {
        let word = |violation: &Violation| {
            let artifact = violation.artifact.map(|id| artifact_name(inventory, id));
            Finding::new(violation, artifact, policy)
        };
        self.findings = violations.iter().map(word).collect();
        for (places, whole) in causes(violations) {
            let whole = Arc::new(word(&whole));
            places.into_iter().for_each(|at| self.findings[at].whole = Some(Arc::clone(&whole)));
        }
        self.findings.sort_by_key(|it| {
            (it.level, it.is_doubtful, it.may_be_deliberate && it.level == Level::Error)
        });
    }
}

pub(super) fn artifact_verdicts(
    inventory: &Inventory,
    problems: &[Problem],
    violations: &[Violation],
) -> Vec<ArtifactVerdict> {
    let unread = unread_artifacts(inventory, problems);
    let errors = violations.iter().filter(|violation| violation.level == Level::Error);
    let failed: HashSet<_> = errors.filter_map(|violation| violation.artifact).collect();
    let mut shown: HashSet<_> = inventory.binaries.iter().filter_map(|it| it.artifact).collect();
    shown.extend(violations.iter().filter_map(|it| it.artifact).chain(unread.iter().copied()));
    let artifacts = (0..).map(ArtifactId).zip(&inventory.artifacts);
    artifacts
        .filter(|(id, artifact)| shown.contains(id) && !artifact.dependency)
        .map(|(id, artifact)| ArtifactVerdict {
            name: artifact_name(inventory, id),
            path: artifact.path.clone(),
            is_argument: artifact.kind == ArtifactKind::Argument,
            verdict: Verdict::of(unread.contains(&id), failed.contains(&id)),
        })
        .collect()
}

/// A problem belongs to its binary's artifact, or else to the innermost package around it.
fn unread_artifacts(inventory: &Inventory, problems: &[Problem]) -> HashSet<ArtifactId> {
    if problems.is_empty() {
        return HashSet::default();
    }
    let packages = inventory.artifacts.iter().map(|it| &it.path[..]).zip((0..).map(ArtifactId));
    let binaries = inventory.binaries.iter().filter_map(|it| Some((&it.path[..], it.artifact?)));
    let owners: HashMap<_, _> = packages.chain(binaries).collect();
    let owner = |Problem { path, .. }: &Problem| {
        (1..=path.len()).rev().find_map(|length| owners.get(&path[..length]).copied())
    };
    problems.iter().filter_map(owner).collect()
}
