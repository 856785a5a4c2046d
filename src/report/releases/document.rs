//! `find --format json`.

use serde::Serialize;

use super::{Page, Release};
use crate::inventory::SCHEMA;
use crate::judge::check::Verdict;
use crate::judge::doctor::State;
use crate::report::Look;

/// What `find` prints with `--format json`.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct Document<'a> {
    schema: u32,
    /// `fail` means that every release was tried, and none runs.
    verdict: Verdict,
    project: &'a str,
    gpus: Vec<&'a str>,
    drivers: Vec<String>,
    /// The release to install.
    found: Option<Tried<'a>>,
    /// Newest first.
    tried: Vec<Tried<'a>>,
    /// Versions, newest first.
    not_tried: Vec<&'a str>,
    downloads: usize,
    downloaded_bytes: u64,
    /// Whether the budget ended the search.
    over_budget: bool,
    notes: Vec<&'a str>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Tried<'a> {
    version: &'a str,
    wheel: &'a str,
    /// `doctor`'s, one for each GPU.
    states: Vec<State>,
    /// Why it fails, or what it lacks.
    reasons: Vec<String>,
    command: &'a str,
}

impl<'a> Document<'a> {
    pub(super) fn new(page: &'a Page, look: Look) -> Self {
        let tried = |release: &'a Release| {
            Some(Tried {
                version: &release.version,
                wheel: &release.wheel,
                states: page.states(release.diagnosis.as_ref()?).map(|(state, _)| state).collect(),
                reasons: page.reasons(release, look),
                command: &release.command,
            })
        };
        let untried = page.releases.iter().filter(|it| it.diagnosis.is_none());
        Self {
            schema: SCHEMA,
            verdict: page.verdict(),
            project: page.project,
            gpus: page.machine.gpus.iter().map(|gpu| &*gpu.name).collect(),
            drivers: page.machine.drivers.iter().map(ToString::to_string).collect(),
            found: page.best.and_then(tried),
            tried: page.releases.iter().filter_map(tried).collect(),
            not_tried: untried.map(|it| &*it.version).collect(),
            downloads: page.downloads.len(),
            downloaded_bytes: page.downloads.iter().sum(),
            over_budget: page.stop.is_some(),
            notes: page.machine.notes.iter().chain(&page.unreached).map(String::as_str).collect(),
        }
    }
}

#[test]
fn the_schema_is_generated() {
    crate::report::json::assert_schema_is_current::<Document>("find");
}
