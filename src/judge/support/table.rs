//! A row for each subject of an inventory, with the request that applies to it.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::release::Release;
use super::requests::classify;
use super::{Facts, Request, Row};
use crate::inventory::{ArtifactId, Inventory};
use crate::judge::loader::{Subject, subjects_by_class};

pub(crate) struct Table<'a> {
    pub(crate) release: Rc<Release<'a>>,
    /// The top level's, then those of the paths that have their own.
    pub(crate) requests: Vec<Rc<Request>>,
    pub(crate) rows: Vec<Row<'a>>,
    /// The patterns that match a kernel, each with the artifact of that kernel.
    pub(crate) matched: BTreeSet<(String, Option<ArtifactId>)>,
}

impl<'a> Table<'a> {
    /// With nothing promised.
    pub(crate) fn of(facts: &'a Facts) -> Self {
        Self::new(facts, Request::default(), |_| None)
    }

    /// `narrowed` gives the request for a path that has its own; other paths get `request`.
    pub(crate) fn new(
        facts: &'a Facts,
        request: Request,
        narrowed: impl FnMut(&[String]) -> Option<Rc<Request>>,
    ) -> Self {
        let (requests, classes) = classify(facts, Rc::new(request), narrowed);
        let release = Rc::new(Release::new(facts));
        let open = |subject: Subject<'a>, requests: &[Rc<Request>]| {
            let request = Rc::clone(&requests[classes[subject.members.raw[0].index]]);
            Row::new(Rc::clone(&release), subject, request)
        };
        let subjects = subjects_by_class(facts, |index| classes[index]);
        let mut rows: Vec<_> = subjects.into_iter().map(|it| open(it, &requests)).collect();
        let mut matched = BTreeSet::new();
        for row in &rows {
            matched.extend(row.matched.iter().map(|it| (it.clone(), row.subject.artifact())));
        }
        // A `--kernel` that matches nothing fails, and narrows nothing: the cause may lie elsewhere.
        if matched.is_empty() && rows.iter().all(Row::is_left_out) {
            let widen =
                |it: &Rc<Request>| Rc::new(Request { kernels: Vec::new(), ..Request::clone(it) });
            let widened: Vec<_> = requests.iter().map(widen).collect();
            rows = rows.into_iter().map(|row| open(row.subject, &widened)).collect();
        }
        Self { release, requests, rows, matched }
    }

    pub(crate) fn inventory(&self) -> &'a Inventory {
        self.release.inventory
    }

    pub(crate) fn subjects(&self) -> impl Iterator<Item = &Subject<'a>> {
        self.rows.iter().map(|row| &row.subject)
    }

    /// What could not be read may hold anything, so nothing can be called absent from the input.
    pub(crate) fn is_complete(&self) -> bool {
        self.release.inventory.problems.is_empty()
    }

    /// Who lacks something that the artifacts `holders` have: each alternative of theirs that has
    /// other device code, or `None` for the whole input if there are no holders.
    pub(crate) fn lacking(
        &self,
        holders: impl IntoIterator<Item = Option<ArtifactId>>,
    ) -> Vec<Option<ArtifactId>> {
        let holders: Vec<_> = holders.into_iter().collect();
        if holders.is_empty() {
            return vec![None];
        }
        let builds = self.release.lacking(&holders.into_iter().flatten().collect());
        let has_code = |&build: &ArtifactId| self.rows_of(Some(build)).any(Row::has_code);
        builds.into_keys().filter(has_code).map(Some).collect()
    }

    /// The rows of one artifact, or with `None` of them all.
    pub(crate) fn rows_of(&self, artifact: Option<ArtifactId>) -> impl Iterator<Item = &Row<'a>> {
        self.rows.iter().filter(move |row| artifact.is_none() || row.subject.artifact() == artifact)
    }
}
