//! `stale-waiver`: a part of the policy applied to nothing.

use super::violation::Describe;
use super::{Definition, Violation, unmet};
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::wording::Wording;

pub(super) const DEFINITION: Definition = Definition {
    summary: "a part of the policy matched nothing",
    about: "A waiver in the policy matched no finding. Left there, it would hide the fault \
            if it came back. An override or a budget that matches nothing is an error, since what \
            it asks for was not judged.",
    at_run_time: &[],
    causes: &["The fault was fixed.", "The file or kernel that it names was renamed."],
    fixes: &[
        "Delete it, or correct its pattern.",
        "If it is for another package of a matrix, move it into that `[[build]]`.",
    ],
    kinds: &[&WAIVER, &PATH, &UNAPPLIED, &unmet::BUILD],
    ..Definition::SILENT
};

const WAIVER: Kind =
    Kind::new(Rule::StaleWaiver, "waiver", Level::Warning, "a waiver matched no finding");
const PATH: Kind = Kind::new(
    Rule::StaleWaiver,
    "path",
    Level::Warning,
    "the path of an accepted gap matches no binary",
);
const UNAPPLIED: Kind = Kind::new(
    Rule::StaleWaiver,
    "unapplied",
    Level::Error,
    "an override or a budget matches nothing",
);

/// What a policy has that matched nothing.
pub(crate) enum Idle {
    Waiver(Rule),
    /// With its glob, as are the others.
    Override(String),
    Budget(String),
    Gaps(String),
}

impl Idle {
    pub(crate) fn at<'a>(self, line: usize) -> Violation<'a> {
        let kind = match self {
            Self::Waiver(_) => &WAIVER,
            Self::Gaps(_) => &PATH,
            Self::Override(_) | Self::Budget(_) => &UNAPPLIED,
        };
        Violation { line: Some(line), ..Violation::new(kind, self) }
    }
}

impl Describe for Idle {
    fn describe(&self, _: &Violation) -> Wording {
        let message = match self {
            Self::Waiver(rule) => format!("the waiver of {rule} matched nothing"),
            Self::Override(glob) => format!("the override for {glob} matches no binary"),
            Self::Budget(glob) => format!("the budget for {glob} matches nothing"),
            Self::Gaps(glob) => format!("the gaps for {glob} match no binary"),
        };
        Wording::new(message).help(match self {
            Self::Override(_) | Self::Budget(_) => {
                "correct it or remove it; if it is for another package, move it into that [[build]]"
            }
            Self::Waiver(_) | Self::Gaps(_) => {
                "remove it, or correct it if a file or target was renamed"
            }
        })
    }
}
