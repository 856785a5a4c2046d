//! Findings as a compiler would print them.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use super::wording::{HOW_TO_ACCEPT, kernels_heading, source_line};
use super::{Judgement, coverage, doubtful};
use crate::arch::Target;
use crate::judge::check::{ArtifactVerdict, Finding, Level, Verdict};
use crate::report::Look;
use crate::report::numbers::{size, size_change};
use crate::report::table::{Column, Table, cell};
use crate::report::terminal::{
    ASIDE, BAD, FAINT, GOOD, NORMAL, STRONG, Terminal, level_name, level_style,
};
use crate::report::text::{joined, plain};

const ARTIFACTS_SHOWN: usize = 30;

pub(super) fn write(terminal: &mut Terminal, judgement: &Judgement) -> io::Result<()> {
    let report = judgement.report;
    let Look { is_quiet, unfolded, .. } = terminal.look;
    for line in report.preamble.iter().filter(|_| !is_quiet) {
        terminal.wrapped((NORMAL, ""), (FAINT, line))?;
    }
    let mut causes = judgement.causes(unfolded);
    let is_listed = |finding: &mut &Finding| finding.is_doubtful && !unfolded;
    let listed: Vec<_> = causes.extract_if(.., is_listed).collect();
    let (errors, others) = causes.split_at(causes.partition_point(|it| it.level == Level::Error));
    write_by_rule(terminal, judgement, errors, !listed.is_empty())?;
    doubtful::write(terminal, judgement, &listed)?;
    if let Some(command) = &report.init_command {
        terminal.paragraph();
        terminal.wrapped((ASIDE, "help: "), (NORMAL, HOW_TO_ACCEPT))?;
        terminal.line(STRONG, &format!("  {}", plain(command)))?;
    }
    if !is_quiet {
        write_by_rule(terminal, judgement, others, !listed.is_empty())?;
    }
    terminal.paragraph();
    if !is_quiet {
        write_overview(terminal, judgement)?;
    }
    terminal.problems(&report.problems)?;
    terminal.paragraph();
    let (verdict, summary) = judgement.verdict();
    let style = if report.verdict() == Verdict::Pass { GOOD } else { BAD };
    terminal.wrapped((style.bold(), &format!("{verdict}: ")), (NORMAL, &summary))
}

/// What follows the findings, short of the verdict.
fn write_overview(terminal: &mut Terminal, judgement: &Judgement) -> io::Result<()> {
    let report = judgement.report;
    coverage::write(terminal, report)?;
    if !report.sizes.is_empty() {
        terminal.paragraph();
        size_table(&report.sizes).write(terminal)?;
    }
    terminal.paragraph();
    write_artifacts(terminal, &report.artifacts)?;
    terminal.paragraph();
    if let Some(accepted) = judgement.accepted().filter(|_| !terminal.look.unfolded) {
        terminal.line(FAINT, &format!("{accepted} (--all shows them)"))?;
    }
    terminal.excluded(&report.excluded)?;
    terminal.notes(&report.notes)
}

/// A verdict for each of several packages, those that did not pass first. Files and folders that
/// were named one by one are in the matrix already.
fn write_artifacts(terminal: &mut Terminal, artifacts: &[ArtifactVerdict]) -> io::Result<()> {
    if artifacts.len() < 2 || artifacts.iter().all(|artifact| artifact.is_argument) {
        return Ok(());
    }
    let mut artifacts: Vec<_> = artifacts.iter().collect();
    artifacts.sort_by_key(|artifact| artifact.verdict == Verdict::Pass);
    let (shown, folded) = terminal.look.fold(&artifacts, ARTIFACTS_SHOWN);
    let mut table = Table::new(&[(Column::Path, "artifact"), (Column::Text, "verdict")]);
    for artifact in shown {
        let style = if artifact.verdict == Verdict::Pass { GOOD } else { BAD };
        table.row([cell(&artifact.name), (style, artifact.verdict.to_string())]);
    }
    table.write(terminal)?;
    terminal.more(0, folded.len(), "artifacts, none worse than these")
}

/// `is_crowded` if the list of gaps takes the room that further findings would have had.
fn write_by_rule(
    terminal: &mut Terminal,
    judgement: &Judgement,
    findings: &[&Finding],
    is_crowded: bool,
) -> io::Result<()> {
    let mut similar: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for &it in findings {
        let may_be_deliberate = it.may_be_deliberate && it.level == Level::Error;
        similar
            .entry((it.level, it.waived.is_some(), may_be_deliberate, it.rule))
            .or_default()
            .push(it);
    }
    similar
        .values()
        .try_for_each(|findings| write_similar(terminal, judgement, findings, is_crowded))
}

/// Findings of one rule and level: the first few in full, then headlines, then a count.
fn write_similar(
    terminal: &mut Terminal,
    judgement: &Judgement,
    findings: &[&Finding],
    is_crowded: bool,
) -> io::Result<()> {
    let (rule, level) = (findings[0].rule, findings[0].level);
    let (in_full, as_headlines) = match (level, is_crowded) {
        (Level::Error, false) => (5, 15),
        (Level::Error, true) => (1, 5),
        (Level::Warning, false) => (2, 5),
        (Level::Note, false) => (1, 2),
        (Level::Warning | Level::Note, true) => (0, 1),
    };
    let is_answered = findings[0].waived.is_some() && !terminal.look.unfolded;
    let (full, rest) =
        if is_answered { (&[][..], findings) } else { terminal.look.fold(findings, in_full) };
    for finding in full {
        terminal.paragraph();
        write_headline(terminal, finding, false)?;
        write_details(terminal, judgement, finding)?;
    }
    let (headlines, folded) = terminal.look.fold(rest, as_headlines);
    terminal.paragraph();
    headlines.iter().try_for_each(|finding| write_headline(terminal, finding, true))?;
    let targets: BTreeSet<_> = folded
        .iter()
        .filter_map(|finding| finding.target.as_deref())
        .map(Target::lenient)
        .collect();
    let targets = if (1..=12).contains(&targets.len()) {
        format!(", for {}", joined(targets, " "))
    } else {
        String::new()
    };
    terminal.more(0, folded.len(), &format!("{rule} {}s{targets}", level_name(level)))
}

/// `is_alone` if no details follow it.
fn write_headline(terminal: &mut Terminal, finding: &Finding, is_alone: bool) -> io::Result<()> {
    let label = format!("{}[{}]", level_name(finding.level), finding.rule);
    let waived =
        finding.waived.as_ref().filter(|_| is_alone).map(|reason| format!("; waived: {reason}"));
    terminal.spans(&[
        (level_style(finding.level), &label),
        (STRONG, ": "),
        (STRONG, &finding.message),
        (FAINT, &waived.unwrap_or_default()),
    ])
}

fn write_details(
    terminal: &mut Terminal,
    judgement: &Judgement,
    finding: &Finding,
) -> io::Result<()> {
    let look = terminal.look;
    for detail in judgement.details(finding, look.width - 2) {
        if detail.names_kernels && look.unfolded {
            terminal.line(NORMAL, &format!("  {}", kernels_heading(finding)))?;
            for kernel in &finding.kernels {
                terminal
                    .spans(&[(NORMAL, "    "), (NORMAL, &judgement.demangler.demangle(kernel))])?;
            }
        } else if detail.label == "source: " && look.unfolded {
            terminal.wrapped((ASIDE, "  source: "), (NORMAL, &source_line(finding, usize::MAX)))?;
        } else {
            terminal.wrapped((ASIDE, &format!("  {}", detail.label)), (NORMAL, &detail.text))?;
        }
    }
    Ok(())
}

/// Target, old, new and change, ending with the total.
pub(in crate::report) fn size_rows(sizes: &[(Target, u64, u64)]) -> Vec<[String; 4]> {
    let total =
        |side: fn(&(Target, u64, u64)) -> u64| sizes.iter().map(side).fold(0, u64::saturating_add);
    let total = ("total".to_owned(), total(|size| size.1), total(|size| size.2));
    let rows = sizes.iter().map(|&(target, old, new)| (target.to_string(), old, new));
    let present = |bytes| if bytes == 0 { "-".to_owned() } else { size(bytes) };
    rows.chain([total])
        .map(|(name, old, new)| [name, present(old), present(new), size_change(old, new)])
        .collect()
}

fn size_table(sizes: &[(Target, u64, u64)]) -> Table {
    let mut table = Table::new(&[
        (Column::Text, "target"),
        (Column::Number, "old"),
        (Column::Number, "new"),
        (Column::Number, "change"),
    ]);
    size_rows(sizes).into_iter().for_each(|row| table.row(row.map(cell)));
    table
}
