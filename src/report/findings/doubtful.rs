//! The gaps that may be deliberate: one line for each library, hint and set of GPUs.

use std::collections::BTreeSet;
use std::io;

use super::Judgement;
use super::wording::representatives;
use crate::judge::check::{DoubtfulGap, Finding};
use crate::judge::wording::file_name;
use crate::report::names::brief;
use crate::report::numbers::grouped;
use crate::report::table::{Column, Table, cell};
use crate::report::terminal::{BAD, STRONG, Terminal};
use crate::report::text::joined;

const LINES_SHOWN: usize = 14;
const NAME_WIDTH: usize = 32;
const GPUS_NAMED: usize = 3;

/// `findings` are those that the list stands for.
pub(super) fn write(
    terminal: &mut Terminal,
    judgement: &Judgement,
    findings: &[&Finding],
) -> io::Result<()> {
    if findings.is_empty() {
        return Ok(());
    }
    let rules: BTreeSet<_> = findings.iter().map(|finding| finding.rule).collect();
    terminal.paragraph();
    terminal.spans(&[
        (BAD.bold(), &format!("error[{}]", joined(rules, ", "))),
        (STRONG, ": these gaps may be deliberate"),
    ])?;
    let libraries: Vec<_> = judgement.report.doubtful.chunk_by(|a, b| a.path == b.path).collect();
    let mut table = Table::new(&[
        (Column::Path, "library and source"),
        (Column::Number, "kernels"),
        (Column::Text, "fail on"),
        (Column::Text, "hint"),
    ]);
    // Each library has a heading, and an even share of the other lines.
    let shown = &libraries[..libraries.len().min(LINES_SHOWN / 2)];
    let lines = |most: usize| shown.iter().map(|gaps| 1 + gaps.len().min(most)).sum::<usize>();
    let most = (1..LINES_SHOWN).take_while(|&most| lines(most) <= LINES_SHOWN).last().unwrap_or(1);
    let mut hidden = judgement.report.doubtful.len();
    for gaps in shown {
        let name = file_name(&gaps[0].path);
        let has_namesake = libraries.iter().filter(|it| file_name(&it[0].path) == name).count() > 1;
        table.heading(&if has_namesake { gaps[0].path.join("/") } else { name.to_owned() });
        for gap in gaps.iter().take(most) {
            let gpus = match &gap.gpus[..] {
                [first, .., last] if gap.gpus.len() > GPUS_NAMED => {
                    format!("{first} .. {last} ({})", gap.gpus.len())
                }
                gpus => joined(gpus, ", "),
            };
            table.row(
                [
                    &format!("  {}", origin(judgement, gap)),
                    &grouped(gap.kernels.len()),
                    &gpus,
                    gap.hint,
                ]
                .map(cell),
            );
            hidden -= 1;
        }
    }
    table.write(terminal)?;
    terminal.more(0, hidden, if hidden == 1 { "gap" } else { "gaps" })
}

/// The source files, or where the binary tells none, the commonest kernel.
fn origin(judgement: &Judgement, gap: &DoubtfulGap) -> String {
    let kernel = representatives(&gap.kernels)
        .first()
        .map(|it| brief(&judgement.demangler.demangle(it), NAME_WIDTH));
    match (&gap.sources[..], kernel) {
        ([only], Some(kernel)) if gap.kernels.len() == 1 => format!("{only} ({kernel})"),
        ([only], _) => only.clone(),
        ([first, rest @ ..], _) => format!("{first} +{}", grouped(rest.len())),
        ([], kernel) => kernel.unwrap_or_else(|| "?".to_owned()),
    }
}
