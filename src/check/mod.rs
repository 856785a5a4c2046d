//! Loader models and rules: pure functions of an inventory.

mod case;
mod coverage;
pub(crate) mod diff;
mod finding;
mod gaps;
mod judge;
mod loader;
mod matrix;
mod request;
mod rule;
mod rules;
mod subject;
#[cfg(test)]
mod tests;

pub(crate) use coverage::{Cell, Coverage, CoverageRow, Support};
pub(crate) use finding::Origin;
pub use finding::{Finding, Level, Report, Verdict};
pub(crate) use judge::judge;
pub(crate) use loader::load;
pub(crate) use matrix::runs_on;
pub(crate) use request::Request;
pub use rule::Rule;
pub(crate) use subject::{Subject, SubjectKind, subjects};
