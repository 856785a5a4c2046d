//! Shows the support table to the rules, and words what they find as a [`Report`].
//!
//! [`Check::run`] gives the violations at their kinds' own levels. A policy lowers, splits or drops
//! them, and [`Check::report`] has each one's rule word it, once, as a public [`Finding`].

mod causes;
mod compare;
mod doubtful;
mod finding;
mod report;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub(crate) use compare::compare;
pub(crate) use doubtful::DoubtfulGap;
pub use finding::{Finding, Origin, Source};
pub use report::{ArtifactVerdict, Report, Verdict};

pub use super::kind::{Level, Rule};
use super::rules::{self, Context, Demands, Violation};
use super::support::{Columns, Support, Table, declarations};
use crate::inventory::Problem;

pub(crate) struct Check<'a> {
    pub(crate) table: &'a Table<'a>,
    pub(crate) demands: &'a Demands,
}

impl<'a> Check<'a> {
    /// The violations, and a report that has all but findings.
    pub(crate) fn run(&self) -> (Vec<Violation<'a>>, Report) {
        let (table, columns) = (self.table, Columns::new(self.table));
        let (mut violations, mut report) = (Vec::new(), Report::of_scan(table.inventory()));
        report.coverage.columns = columns.names();
        let (declared, unclear) = declarations(table.inventory());
        report.preamble.extend(declared);
        report.problems.extend(unclear);
        let notes: BTreeSet<_> = table.requests.iter().flat_map(|it| it.driver_notes()).collect();
        report.notes.extend(notes.into_iter().map(|message| Problem { path: Vec::new(), message }));
        for row in &table.rows {
            let context = Context::new(row, columns.entries(row));
            let (found, notes) = rules::on_row(&context);
            violations.extend(found);
            report.notes.extend(notes);
            let Some(cells) = columns.row(row, &context.entries) else { continue };
            let is_unjudged =
                cells.cells.iter().flatten().any(|it| it.support == Support::NotJudged);
            if is_unjudged && row.request.asks() && table.is_complete() {
                let message =
                    match row.subject.targets.contains(&crate::arch::Target::tensorrt()) {
                        true => "a TensorRT engine does not tell its GPU; --exclude leaves it out",
                        false => "what a requested GPU would load from it was not read",
                    }
                    .to_owned();
                report.problems.push(Problem { path: row.subject.path.clone(), message });
            }
            report.coverage.rows.push(cells);
        }
        violations.extend(rules::on_release(table, self.demands));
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
        report.word(violations, self.table.inventory(), policy);
        report.doubtful = doubtful::list(violations);
        report.artifacts =
            report::artifact_verdicts(self.table.inventory(), &report.problems, violations);
        report
    }
}
