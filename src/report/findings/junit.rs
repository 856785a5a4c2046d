//! JUnit XML: a test per binary, per error and per part that could not be read.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::Judgement;
use super::wording::{UNREADABLE, unreadable};
use crate::judge::check::{Finding, Level};
use crate::report::terminal::{level_name, located};
use crate::report::text::{joined, markup};

/// A `<testcase>`, with its body already escaped.
struct Case {
    class: String,
    name: String,
    body: String,
}

pub(super) fn write(out: &mut dyn Write, judgement: &Judgement) -> io::Result<()> {
    let report = judgement.report;
    let class_of = |path: &[String]| {
        if path.is_empty() { judgement.file_of(path).to_owned() } else { path.join("/") }
    };
    let mut cases = Vec::new();
    for problem in &report.problems {
        let message = markup(&unreadable(problem));
        let body = format!(r#"<error type="{UNREADABLE}" message="{message}">{message}</error>"#);
        cases.push(Case { class: class_of(&problem.path), name: UNREADABLE.to_owned(), body });
    }
    let (errors, others): (Vec<_>, Vec<_>) =
        judgement.findings().into_iter().partition(|finding| finding.level == Level::Error);
    for finding in &errors {
        let (rule, message, text) =
            (finding.rule, markup(&finding.message), describe(judgement, finding));
        let body = format!(r#"<failure type="{rule}" message="{message}">{text}</failure>"#);
        let name =
            finding.target.as_ref().map_or(rule.to_string(), |target| format!("{rule} {target}"));
        cases.push(Case { class: class_of(&finding.path), name, body });
    }

    // What has no error passes, and keeps its warnings and notes as output.
    let mut remarks: BTreeMap<&[String], Vec<&Finding>> = BTreeMap::new();
    for row in &report.coverage.rows {
        remarks.entry(&row.path).or_default();
    }
    let failed = errors
        .iter()
        .map(|finding| &finding.path)
        .chain(report.problems.iter().map(|problem| &problem.path));
    for path in failed.clone() {
        remarks.remove(&path[..]);
    }
    if remarks.is_empty() && cases.is_empty() {
        remarks.entry(&[]).or_default();
    }
    let mut output: Vec<_> = report.preamble.iter().map(|line| markup(line)).collect();
    for finding in others {
        match remarks.get_mut(&finding.path[..]) {
            Some(findings) => findings.push(finding),
            None => output.push(describe(judgement, finding)),
        }
    }
    for (path, findings) in remarks {
        let text = joined(findings.iter().map(|finding| describe(judgement, finding)), "&#10;");
        let body = if text.is_empty() { text } else { format!("<system-out>{text}</system-out>") };
        cases.push(Case { class: class_of(path), name: "device code".to_owned(), body });
    }
    output.extend(report.notes.iter().map(|note| markup(&format!("note: {}", located(note)))));
    output.extend(
        report.excluded.iter().map(|path| markup(&format!("excluded: {}", path.join("/")))),
    );

    let counts = format!(
        r#"tests="{}" failures="{}" errors="{}""#,
        cases.len(),
        errors.len(),
        report.problems.len()
    );
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(out, r#"<testsuites name="fatscope" {counts}>"#)?;
    writeln!(
        out,
        r#"  <testsuite name="fatscope {}" {counts} skipped="0">"#,
        markup(&judgement.title())
    )?;
    write_cases(out, &cases)?;
    if !output.is_empty() {
        writeln!(out, "    <system-out>{}</system-out>", output.join("&#10;"))?;
    }
    writeln!(out, "  </testsuite>\n</testsuites>")
}

/// Viewers merge tests with the same class and name, so repeats are numbered.
fn write_cases(out: &mut dyn Write, cases: &[Case]) -> io::Result<()> {
    let mut seen = BTreeMap::new();
    for Case { class, name, body } in cases {
        let repeat = match *seen.entry((class, name)).and_modify(|count| *count += 1).or_insert(1) {
            1 => String::new(),
            count => format!(" ({count})"),
        };
        let (class, name) = (markup(class), markup(name));
        writeln!(
            out,
            r#"    <testcase classname="{class}" name="{name}{repeat}">{body}</testcase>"#
        )?;
    }
    Ok(())
}

/// Line breaks are written as references, so that no name starts a line of the file.
fn describe(judgement: &Judgement, finding: &Finding) -> String {
    let headline = format!("{}[{}]: {}", level_name(finding.level), finding.rule, finding.message);
    let details = judgement.details(finding, 200).into_iter().map(|detail| format!("  {detail}"));
    joined([headline].into_iter().chain(details).map(|line| markup(&line)), "&#10;")
}
