//! Turns assessments into findings.

pub(super) mod consistency;
pub(super) mod contents;
mod gap_findings;
pub(super) mod host;
pub(super) mod requested;
mod wording;

pub(super) use wording::listed;
