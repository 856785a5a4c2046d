//! Puts each subject of an inventory to its request, and shows the result to every rule.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::case::Case;
use super::coverage::Columns;
use super::fitting::{classify, variant_notes};
use super::hearing::Hearing;
use super::release::Release;
use super::report::artifact_verdicts;
use super::rules::{missing_kernel, missing_sidecar, missing_target};
use super::{Budget, Report, Request, Rule, Violation};
use crate::inventory::{ArtifactId, Inventory, Problem};
use crate::judge::loader::{Subject, subjects_by_class};
use crate::pattern::Pattern;

/// What a policy asks of the input as a whole.
#[derive(Clone, Debug, Default)]
pub(crate) struct Demands {
    pub(crate) budgets: Vec<Budget>,
    /// With the line of each.
    pub(crate) required_binaries: Vec<(Pattern, usize)>,
}

pub(crate) struct Examination<'a> {
    pub(super) release: Rc<Release<'a>>,
    pub(super) demands: &'a Demands,
    /// The top level's, then those of the paths that have their own.
    pub(super) requests: Vec<Rc<Request>>,
    pub(super) cases: Vec<Case<'a>>,
    /// The patterns that match a kernel, each with the artifact of that kernel.
    pub(super) matched: BTreeSet<(String, Option<ArtifactId>)>,
}

/// One request for everything, and no policy. The inventory must be read to `Depth::Host`, or to
/// `Depth::Bodies` for hollow kernels.
pub(crate) fn judge(inventory: &Inventory, request: &Request) -> Report {
    let (inventory, demands) = (inventory.rejoined(), Demands::default());
    let examination = Examination::new(&inventory, request.clone(), |_| None, &demands);
    let (violations, report) = examination.hear();
    examination.report(report, &violations, "")
}

impl<'a> Examination<'a> {
    /// `narrowed` gives the request for a path that has its own; other paths get `request`.
    pub(crate) fn new(
        inventory: &'a Inventory,
        request: Request,
        narrowed: impl FnMut(&[String]) -> Option<Rc<Request>>,
        demands: &'a Demands,
    ) -> Self {
        let (requests, classes) = classify(inventory, Rc::new(request), narrowed);
        let release = Rc::new(Release::new(inventory));
        let open = |subject: Subject<'a>, requests: &[Rc<Request>]| {
            let request = Rc::clone(&requests[classes[subject.members.raw[0].index]]);
            Case::new(Rc::clone(&release), subject, request)
        };
        let subjects = subjects_by_class(inventory, |index| classes[index]);
        let mut cases: Vec<_> = subjects.into_iter().map(|it| open(it, &requests)).collect();
        let mut matched = BTreeSet::new();
        for case in &cases {
            matched.extend(case.matched.iter().map(|it| (it.clone(), case.subject.artifact())));
        }
        // A `--kernel` that matches nothing fails, and narrows nothing: the cause may lie elsewhere.
        if matched.is_empty() && cases.iter().all(Case::is_left_out) {
            let widen =
                |it: &Rc<Request>| Rc::new(Request { kernels: Vec::new(), ..Request::clone(it) });
            let widened: Vec<_> = requests.iter().map(widen).collect();
            cases = cases.into_iter().map(|case| open(case.subject, &widened)).collect();
        }
        Self { release, demands, requests, cases, matched }
    }

    pub(crate) fn subjects(&self) -> impl Iterator<Item = &Subject<'a>> {
        self.cases.iter().map(|case| &case.subject)
    }

    /// The violations, at their kinds' own levels, and a report that has all but findings.
    pub(crate) fn hear(&'a self) -> (Vec<Violation<'a>>, Report) {
        let inventory = self.release.inventory;
        let (mut violations, mut report) = (Vec::new(), Report::of_scan(inventory));
        let columns = Columns::new(&self.requests, &self.cases);
        report.coverage.columns = columns.names();
        report.preamble.extend(variant_notes(inventory));
        let notes: BTreeSet<_> =
            self.requests.iter().flat_map(|request| request.driver_notes()).collect();
        report.notes.extend(notes.into_iter().map(|message| Problem { path: Vec::new(), message }));
        for case in &self.cases {
            let hearing = Hearing::new(case);
            for rule in Rule::ALL {
                violations.extend((rule.definition().on_subject)(&hearing));
            }
            report.notes.extend(missing_kernel::notes(case));
            report.notes.extend(missing_sidecar::notes(case));
            report.notes.extend(missing_target::notes(&hearing));
            report.coverage.rows.extend(columns.row(&hearing));
        }
        for rule in Rule::ALL {
            violations.extend((rule.definition().on_release)(self));
        }
        (violations, report)
    }

    /// Completes the report with the violations that stand. `policy` names the file that their
    /// lines are in.
    pub(crate) fn report(
        &self,
        mut report: Report,
        violations: &[Violation],
        policy: &str,
    ) -> Report {
        report.word(violations, self.release.inventory, policy);
        report.artifacts = artifact_verdicts(self.release.inventory, violations);
        report
    }

    /// What could not be read may hold anything, so nothing can be called absent from the input.
    pub(super) fn is_complete(&self) -> bool {
        self.release.inventory.problems.is_empty()
    }

    /// Who lacks something that the artifacts `holders` have: each alternative of theirs that has
    /// other device code, or `None` for the whole input if there are no holders.
    pub(super) fn lacking(
        &self,
        holders: impl IntoIterator<Item = Option<ArtifactId>>,
    ) -> Vec<Option<ArtifactId>> {
        let holders: Vec<_> = holders.into_iter().collect();
        if holders.is_empty() {
            return vec![None];
        }
        let builds = self.release.lacking(&holders.into_iter().flatten().collect());
        let has_code = |&build: &ArtifactId| self.cases_of(Some(build)).any(Case::has_code);
        builds.into_keys().filter(has_code).map(Some).collect()
    }

    /// The cases of one artifact, or with `None` of them all.
    pub(super) fn cases_of(&self, artifact: Option<ArtifactId>) -> impl Iterator<Item = &Case<'a>> {
        self.cases
            .iter()
            .filter(move |case| artifact.is_none() || case.subject.artifact() == artifact)
    }

    /// Places a violation in one artifact, or with `None` leaves it to the whole input.
    pub(super) fn charged_to<'v>(
        &self,
        artifact: Option<ArtifactId>,
        violation: Violation<'v>,
    ) -> Violation<'v> {
        let path = artifact.map(|id| self.release.artifact(id).path.clone()).unwrap_or_default();
        let mut judged =
            self.release.inventory.artifacts.iter().enumerate().filter(|(_, it)| !it.dependency);
        let only = judged.next().filter(|_| judged.next().is_none()).map(|(at, _)| ArtifactId(at));
        Violation { path, artifact: artifact.or(only), ..violation }
    }
}
