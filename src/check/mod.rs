//! Loader models and rules: pure functions of an inventory.

mod coverage;
mod finding;
mod loader;
mod request;
mod rule;
mod subject;

pub(crate) use coverage::{Cell, Coverage, CoverageRow, Support};
pub(crate) use finding::Origin;
pub use finding::{Finding, Level, Report, Verdict};
pub(crate) use request::Request;
pub use rule::Rule;
#[allow(unused_imports)]
pub(crate) use {
    loader::{Cause, Fate, Loaded, load, probes},
    subject::{Subject, SubjectKind, subjects},
};

use crate::inventory::Inventory;

/// Judges an inventory read to `Depth::Host`, or to `Depth::Bodies` for hollow kernels.
///
/// `narrowed` gives the request for a path that a policy overrides; other paths get `request`.
/// Findings have their rules' default levels.
pub(crate) fn judge(
    inventory: &Inventory,
    request: &Request,
    narrowed: &(dyn Fn(&[String]) -> Option<Request> + Sync),
) -> Report {
    todo!("{} {request:?} {:?}", inventory.files, narrowed(&[]))
}

/// The known GPUs on which every binary of their vendor runs, natively or by JIT, oldest first.
pub(crate) fn runs_on(inventory: &Inventory) -> Vec<(crate::target::Gpu, Support)> {
    let _ = inventory;
    Vec::new()
}
