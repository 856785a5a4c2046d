//! `stale-waiver`: a part of the policy applied to nothing.

use super::violation::Describe;
use super::{Definition, Violation};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::wording::Wording;

pub(super) const DEFINITION: Definition = Definition {
    summary: "a waiver matched nothing",
    about: "A waiver in the policy matched no finding. Left there, it would hide the fault \
            if it came back.",
    at_run_time: &[],
    causes: &["The fault was fixed.", "The file or kernel that it names was renamed."],
    fixes: &["Delete the waiver, or correct its pattern."],
    kinds: &[&WAIVER, &PATH],
    ..Definition::SILENT
};

const WAIVER: Kind =
    Kind::new(Rule::StaleWaiver, "waiver", Level::Warning, "a waiver matched no finding");
const PATH: Kind = Kind::new(
    Rule::StaleWaiver,
    "path",
    Level::Warning,
    "the path of an override, a budget or a gap matches no binary",
);

/// What a policy has that matched nothing.
pub(crate) enum Idle {
    /// With its place among the waivers.
    Waiver(Rule, usize),
    /// With its glob, as are the others.
    Override(String),
    Budget(String),
    Gaps(String),
}

impl Idle {
    pub(crate) fn at<'a>(self, line: usize) -> Violation<'a> {
        let (kind, entry) =
            if let Self::Waiver(_, at) = self { (&WAIVER, Some(at)) } else { (&PATH, None) };
        Violation { line: Some(line), entry, ..Violation::new(kind, self) }
    }
}

impl Describe for Idle {
    fn describe(&self, _: &Violation) -> Wording {
        let message = match self {
            Self::Waiver(rule, _) => format!("the waiver of {rule} matched nothing"),
            Self::Override(glob) => format!("the override for {glob} matches no binary"),
            Self::Budget(glob) => format!("the budget for {glob} matches no binary"),
            Self::Gaps(glob) => format!("the gaps for {glob} match no binary"),
        };
        Wording::new(message).help("remove it, or correct it if a file or target was renamed")
    }
}
