//! Markdown for a job summary or a pull request comment.

use std::io::{self, Write};

use super::wording::{HOW_TO_ACCEPT, unreadable};
use super::{Judgement, coverage, text};
use crate::judge::check::{Finding, Level, Report};
use crate::judge::support::Support;
use crate::report::numbers::grouped;
use crate::report::terminal::{level_name, located};
use crate::report::text::{cut, joined, plain};

/// Bytes for each part. Together they stay under the 65,536 that a GitHub comment may hold.
const FOR_PROBLEMS: usize = 8_000;
const FOR_FIRST_ERRORS: usize = 12_000;
const FOR_FURTHER_ERRORS: usize = 10_000;
const FOR_OTHER_FINDINGS: usize = 8_000;
const FOR_COVERAGE: usize = 12_000;
const FOR_EACH_OTHER_PART: usize = 3_000;

const ERRORS_OPEN: usize = 5;
const LONGEST_LINE: usize = 400;
const COLUMNS_SHOWN: usize = 60;

pub(super) fn write(out: &mut dyn Write, judgement: &Judgement, unfolded: bool) -> io::Result<()> {
    let report = judgement.report;
    let (verdict, summary) = judgement.verdict();
    writeln!(out, "## fatscope: {verdict}\n\n{}: {summary}\n", code(&judgement.title()))?;
    let item = |line: String| format!("- {}\n", code(&line));
    write_within(out, FOR_EACH_OTHER_PART, report.preamble.iter().cloned().map(item))?;
    if !report.problems.is_empty() {
        writeln!(out, "### Not read\n")?;
        write_within(out, FOR_PROBLEMS, report.problems.iter().map(unreadable).map(item))?;
    }

    write_coverage(out, report)?;

    let findings = judgement.causes(unfolded);
    let (errors, others) =
        findings.split_at(findings.partition_point(|finding| finding.level == Level::Error));
    let (first, further) = errors.split_at(errors.len().min(ERRORS_OPEN));
    if !first.is_empty() {
        writeln!(out, "### Errors\n")?;
    }
    write_within(out, FOR_FIRST_ERRORS, blocks(judgement, first))?;
    write_folded(out, "Further errors", FOR_FURTHER_ERRORS, blocks(judgement, further))?;
    if let Some(command) = &report.init_command {
        writeln!(
            out,
            "{}",
            block([format!("help: {HOW_TO_ACCEPT}"), format!("  {command}")].into_iter())
        )?;
    }
    write_folded(out, "Warnings and notes", FOR_OTHER_FINDINGS, blocks(judgement, others))?;
    if let Some(accepted) = judgement.accepted() {
        writeln!(out, "{accepted}.\n")?;
    }
    if !report.sizes.is_empty() {
        writeln!(out, "### Size\n\n| target | old | new | change |\n|---|--:|--:|--:|")?;
        let rows = text::size_rows(&report.sizes).into_iter();
        let row = |[target, old, new, change]: [String; 4]| {
            format!("| {} | {old} | {new} | {change} |\n", cell(&target))
        };
        write_within(out, FOR_EACH_OTHER_PART, rows.map(row))?;
    }
    write_folded(out, "Notes", FOR_EACH_OTHER_PART, report.notes.iter().map(located).map(item))?;
    let excluded = report.excluded.iter().map(|path| item(path.join("/")));
    write_folded(out, "Excluded", FOR_EACH_OTHER_PART, excluded)
}

fn blocks(judgement: &Judgement, findings: &[&Finding]) -> impl ExactSizeIterator<Item = String> {
    findings.iter().map(|finding| {
        let headline =
            format!("{}[{}]: {}", level_name(finding.level), finding.rule, finding.message);
        let details =
            judgement.details(finding, 100).into_iter().map(|detail| format!("  {detail}"));
        block([headline].into_iter().chain(details))
    })
}

fn write_folded(
    out: &mut dyn Write,
    title: &str,
    budget: usize,
    pieces: impl ExactSizeIterator<Item = String>,
) -> io::Result<()> {
    if pieces.len() == 0 {
        return Ok(());
    }
    writeln!(out, "<details><summary>{title} ({})</summary>\n", grouped(pieces.len()))?;
    write_within(out, budget, pieces)?;
    writeln!(out, "</details>\n")
}

/// Writes pieces until `budget` bytes are spent, and counts the rest.
fn write_within(
    out: &mut dyn Write,
    budget: usize,
    pieces: impl ExactSizeIterator<Item = String>,
) -> io::Result<()> {
    let (total, mut spent) = (pieces.len(), 0);
    for (index, piece) in pieces.enumerate() {
        spent += piece.len();
        if spent > budget {
            return writeln!(
                out,
                "\n... and {} more, which `--format json` lists.\n",
                grouped(total - index)
            );
        }
        out.write_all(piece.as_bytes())?;
    }
    if total > 0 { writeln!(out) } else { Ok(()) }
}

fn write_coverage(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    let matrix = &report.coverage;
    if matrix.rows.is_empty() || matrix.columns.is_empty() {
        return Ok(());
    }
    let row = |first: String, cells: &mut dyn Iterator<Item = String>| {
        format!("| {first} | {} |\n", joined(cells.take(COLUMNS_SHOWN), " | "))
    };
    let mut header =
        row("binary".to_owned(), &mut matrix.columns.iter().map(|name| cell(&cut(name, 30))));
    header += &row("---".to_owned(), &mut matrix.columns.iter().map(|_| "---".to_owned()));
    write!(out, "### Coverage\n\n{header}")?;
    let mut rows = coverage::named_rows(matrix, &report.artifacts);
    coverage::worst_first(&mut rows, 30);
    let mut lines = Vec::new();
    for (name, binary) in rows {
        let mut cells =
            binary.cells.iter().map(|cell| match (coverage::word(cell.as_ref()), cell) {
                (word, Some(cell)) if cell.support >= Support::Partial => format!("**{word}**"),
                (word, _) => word,
            });
        lines.push(row(cell(&name), &mut cells));
    }
    if let Some(drivers) = coverage::oldest_drivers(matrix) {
        lines.push(row("oldest driver".to_owned(), &mut drivers.into_iter().map(str::to_owned)));
    }
    write_within(out, FOR_COVERAGE, lines.into_iter())?;
    match matrix.columns.len().saturating_sub(COLUMNS_SHOWN) {
        0 => Ok(()),
        more => writeln!(out, "... and {more} more GPUs, which `--format json` lists.\n"),
    }
}

/// Backticks that outnumber every run of them in `text`.
fn fence(text: &str, shortest: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(shortest.max(longest + 1))
}

/// Names go in code spans, the only place where GitHub makes no link, mention or emoji of them.
pub(in crate::report) fn code(text: &str) -> String {
    let text = plain(text);
    let text = cut(&text, LONGEST_LINE);
    let (fence, padding) =
        (fence(&text, 1), if text.contains('`') || text.is_empty() { " " } else { "" });
    format!("{fence}{padding}{text}{padding}{fence}")
}

/// A bar ends a table's cell even inside a code span, and renderers disagree on `\\|`.
pub(in crate::report) fn cell(text: &str) -> String {
    code(&text.replace('|', r"\u{7c}"))
}

pub(in crate::report) fn block(lines: impl Iterator<Item = String>) -> String {
    let line = |line: String| {
        let line = plain(&line);
        format!("{}{}", crate::report::text::line_guard(&line), cut(&line, LONGEST_LINE))
    };
    let text = joined(lines.map(line), "\n");
    let fence = fence(&text, 3);
    format!("{fence}text\n{text}\n{fence}\n")
}
