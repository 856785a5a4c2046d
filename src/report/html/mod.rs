//! One offline page. It names no other file, and its content policy lets only our script run.

mod kernels;
mod sizes;

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use sha2::{Digest, Sha256};

use super::findings::{coverage, size_rows, subject, unreadable};
use super::list::{totals, unexplained};
use super::numbers::{counted, grouped};
use super::terminal::{level_name, located};
use super::text::markup;
use super::{Judgement, Look};
use crate::demangle::Demangler;
use crate::inventory::{Inventory, Problem};
use crate::judge::check::{ArtifactVerdict, Level};
use crate::judge::support::{Cell, Coverage, Support};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");
const FINDINGS_SHOWN: usize = 500;
const FINDINGS_OPEN: usize = 5;
/// What fits beside the names of the binaries.
const MATRIX_CHARACTERS: usize = 112;

pub(super) struct Page<'a> {
    pub(super) inventory: &'a Inventory,
    pub(super) coverage: &'a Coverage,
    /// Absent from a listing.
    pub(super) judgement: Option<&'a Judgement<'a>>,
    /// The sizes were asked for.
    pub(super) sizes_first: bool,
    pub(super) demangler: Demangler,
    pub(super) look: Look,
}

impl Page<'_> {
    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let inventory = self.inventory;
        let (problems, notes, excluded) = match self.judgement.map(|judgement| judgement.report) {
            Some(report) => (&report.problems, &report.notes, &report.excluded),
            None => (&inventory.problems, &inventory.notes, &inventory.excluded),
        };
        // Browsers hash a script after turning CRLF, which a Windows checkout may give it, into LF.
        let script = SCRIPT.replace('\r', "");
        self.write_head(out, &script, problems)?;
        write_list(out, "Not read", "unread", problems.iter().map(unreadable))?;
        let folds = !self.look.unfolded;
        if self.sizes_first {
            sizes::write(out, inventory, folds, self.demangler)?;
        }
        write_coverage(out, self.coverage, self.judgement.map_or(&[], |it| &it.report.artifacts))?;
        if let Some(judgement) = self.judgement {
            self.write_findings(out, judgement)?;
            write_size_changes(out, judgement)?;
        }
        if !self.sizes_first {
            sizes::write(out, inventory, folds, self.demangler)?;
        }
        kernels::write(out, inventory, folds, self.demangler)?;
        write_list(out, "Notes", "", notes.iter().chain(&unexplained(inventory)).map(located))?;
        write_list(out, "Excluded", "", excluded.iter().map(|path| path.join("/")))?;
        let version = env!("CARGO_PKG_VERSION");
        writeln!(
            out,
            "<footer>fatscope {version}</footer>\n<script>{script}</script>\n</body>\n</html>"
        )
    }

    fn write_head(
        &self,
        out: &mut dyn Write,
        script: &str,
        problems: &[Problem],
    ) -> io::Result<()> {
        let title = match self.judgement {
            Some(judgement) => markup(&judgement.title()),
            None => markup(&format!("list {}", subject(self.inventory))),
        };
        let script_hash = BASE64.encode(Sha256::digest(script));
        writeln!(
            out,
            r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{script_hash}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>fatscope {title}</title>
<style>{STYLE}</style>
</head>
<body>
<h1>fatscope <span>{title}</span></h1>"#
        )?;
        let verdict = self.judgement.map(Judgement::verdict).or_else(|| {
            let unread = format!("{} could not be read", counted(problems.len(), "part"));
            (!problems.is_empty()).then_some(("incomplete", unread))
        });
        if let Some((verdict, summary)) = verdict {
            writeln!(
                out,
                r#"<p><strong class="verdict {verdict}">{verdict}</strong> {summary}</p>"#
            )?;
        }
        let contents = match self.inventory.binaries[..] {
            [] => "no device code".to_owned(),
            _ => totals(self.inventory),
        };
        let request = self.judgement.iter().flat_map(|judgement| &judgement.report.preamble);
        request
            .chain([&contents])
            .try_for_each(|line| writeln!(out, r#"<p class="faint">{}</p>"#, markup(line)))
    }

    fn write_findings(&self, out: &mut dyn Write, judgement: &Judgement) -> io::Result<()> {
        let (findings, accepted) = (judgement.causes(self.look.unfolded), judgement.accepted());
        if findings.is_empty() && accepted.is_none() {
            return Ok(());
        }
        writeln!(out, "<h2>Findings</h2>")?;
        accepted
            .iter()
            .try_for_each(|line| writeln!(out, r#"<p class="faint">{}</p>"#, markup(line)))?;
        let (shown, folded) = self.look.fold(&findings, FINDINGS_SHOWN);
        for (index, finding) in shown.iter().enumerate() {
            let open =
                if finding.level == Level::Error && index < FINDINGS_OPEN { " open" } else { "" };
            let (level, rule, message) =
                (level_name(finding.level), finding.rule, markup(&finding.message));
            writeln!(
                out,
                r#"<details class="{level}"{open}><summary><b>{level}[{rule}]</b> {message}</summary>"#
            )?;
            for detail in judgement.details(finding, 200) {
                writeln!(
                    out,
                    r#"<p><span class="faint">{}</span>{}</p>"#,
                    detail.label,
                    markup(&detail.text)
                )?;
            }
            writeln!(out, "</details>")?;
        }
        if !folded.is_empty() {
            writeln!(
                out,
                r#"<p class="faint">... and {} more (--all shows them)</p>"#,
                grouped(folded.len())
            )?;
        }
        Ok(())
    }
}

fn write_list(
    out: &mut dyn Write,
    title: &str,
    class: &str,
    items: impl Iterator<Item = String>,
) -> io::Result<()> {
    let mut items = items.peekable();
    if items.peek().is_none() {
        return Ok(());
    }
    writeln!(out, r#"<h2>{title}</h2><ul class="{class}">"#)?;
    items.try_for_each(|item| writeln!(out, "<li>{}</li>", markup(&item)))?;
    writeln!(out, "</ul>")
}

fn write_coverage(
    out: &mut dyn Write,
    matrix: &Coverage,
    artifacts: &[ArtifactVerdict],
) -> io::Result<()> {
    if matrix.rows.is_empty() || matrix.columns.is_empty() {
        return Ok(());
    }
    let (rows, drivers) =
        (coverage::named_rows(matrix, artifacts), coverage::oldest_drivers(matrix));
    let cells = matrix
        .rows
        .iter()
        .flat_map(|row| &row.cells)
        .map(|cell| coverage::word(cell.as_ref()).len());
    let widest =
        cells.chain(matrix.columns.iter().map(String::len)).fold("rocm:6.2".len(), usize::max);
    // Further GPUs go in a band below, since a gap off to the right would be missed.
    let across = (MATRIX_CHARACTERS / (widest + 3)).max(1);
    writeln!(out, r#"<h2>Coverage</h2><div class="scrolls"><table id="coverage">"#)?;
    for start in (0..matrix.columns.len()).step_by(across) {
        let band = start..matrix.columns.len().min(start + across);
        write!(out, "<tr><td></td>")?;
        for name in &matrix.columns[band.clone()] {
            write!(out, r#"<th scope="col">{}</th>"#, markup(name))?;
        }
        for (name, row) in
            rows.iter().filter(|(_, row)| row.cells[band.clone()].iter().any(Option::is_some))
        {
            write!(out, "</tr>\n<tr><th scope=\"row\">{}</th>", markup(name))?;
            for cell in row.cells[band.clone()].iter().map(Option::as_ref) {
                write!(out, r#"<td class="{}">{}</td>"#, class_of(cell), coverage::word(cell))?;
            }
        }
        if let Some(drivers) = &drivers {
            write!(out, "</tr>\n<tr class=\"faint\"><th scope=\"row\">oldest driver</th>")?;
            drivers[band]
                .iter()
                .try_for_each(|driver| write!(out, "<td>{}</td>", markup(driver)))?;
        }
        writeln!(out, "</tr>")?;
    }
    writeln!(out, "</table></div>")
}

fn class_of(cell: Option<&Cell>) -> &'static str {
    match cell.map(|cell| cell.support) {
        None => "faint",
        Some(Support::Native) => "native",
        Some(Support::Jit) => "jit",
        Some(Support::Partial) => "partial",
        Some(Support::Missing | Support::NotJudged) => "missing",
    }
}

fn write_size_changes(out: &mut dyn Write, judgement: &Judgement) -> io::Result<()> {
    if judgement.report.sizes.is_empty() {
        return Ok(());
    }
    writeln!(out, r#"<h2>Change in size</h2><table id="changes">"#)?;
    writeln!(
        out,
        r#"<tr class="faint"><th>target</th><td>old</td><td>new</td><td>change</td></tr>"#
    )?;
    for [target, old, new, change] in size_rows(&judgement.report.sizes) {
        writeln!(
            out,
            "<tr><th>{}</th><td>{old}</td><td>{new}</td><td>{change}</td></tr>",
            markup(&target)
        )?;
    }
    writeln!(out, "</table>")
}
