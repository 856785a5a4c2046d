//! What `doctor` and `explain` print.

mod advice;
mod symptom;

use std::io::{self, Write};

use serde::Serialize;

use super::findings::markdown;
use super::table::{Column, Table, cell};
use super::terminal::{BAD, DOUBTFUL, FAINT, GOOD, NORMAL, STRONG, Terminal, located};
use super::text::joined;
use super::{Format, Look, counted, json};
use crate::arch::Target;
use crate::demangle::Demangler;
use crate::inventory::{Problem, SCHEMA};
use crate::judge::check::Verdict;
use crate::judge::doctor::{Diagnosis, Distribution, State};
use advice::Advice;
pub(crate) use symptom::write_symptoms;

const FAILURES_SHOWN: usize = 3;
/// Markdown shows every failure, and no more problems than a terminal would.
const PROBLEMS_IN_MARKDOWN: usize = 20;

pub(crate) struct Page<'a> {
    pub(crate) diagnosis: &'a Diagnosis,
    pub(crate) inputs: &'a [String],
    pub(crate) demangler: Demangler,
}

/// What `doctor` prints with `--format json`.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Document<'a> {
    schema: u32,
    verdict: Verdict,
    inputs: &'a [String],
    gpus: Vec<Gpu<'a>>,
    drivers: Vec<String>,
    distributions: &'a [Distribution],
    problems: &'a [Problem],
    notes: &'a [String],
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Gpu<'a> {
    name: &'a str,
    target: Target,
}

impl Page<'_> {
    pub(crate) fn write(&self, format: Format, out: &mut dyn Write, look: Look) -> io::Result<()> {
        match format {
            Format::Json => self.write_json(out),
            Format::Markdown => self.write_markdown(out, look),
            _ => self.write_table(&mut Terminal::new(out, look)),
        }
    }

    fn write_table(&self, terminal: &mut Terminal) -> io::Result<()> {
        let Diagnosis { machine, distributions, problems } = self.diagnosis;
        terminal.wrapped((FAINT, "machine: "), (STRONG, &self.machine()))?;
        terminal.wrapped((FAINT, "checked: "), (NORMAL, &self.inputs.join(", ")))?;
        for note in &machine.notes {
            terminal.wrapped((FAINT, "note: "), (NORMAL, note))?;
        }
        terminal.paragraph();
        if !distributions.is_empty() {
            let mut columns = vec![(Column::Path, "distribution"), (Column::Text, "version")];
            columns.extend(machine.gpus.iter().map(|gpu| (Column::Text, gpu.name.as_str())));
            let mut table = Table::new(&columns);
            for it in distributions {
                let states = it.states.iter().map(|&state| (style(state), word(it, state)));
                table.row([cell(&it.name), cell(version(it))].into_iter().chain(states));
            }
            table.write(terminal)?;
        }
        let advice = advice::all(self.diagnosis, self.demangler, terminal.look);
        let (shown, folded) = terminal.look.fold(&advice, FAILURES_SHOWN);
        for Advice { headline, details } in shown {
            terminal.paragraph();
            terminal.wrapped((BAD.bold(), "error: "), (STRONG, headline))?;
            for (label, text) in details {
                terminal.wrapped((NORMAL, "  "), (NORMAL, &format!("{label}{text}")))?;
            }
        }
        terminal.paragraph();
        terminal.more(0, folded.len(), "failures")?;
        terminal.problems(problems)?;
        terminal.paragraph();
        let (verdict, summary) = self.verdict();
        let style = if self.diagnosis.verdict() == Verdict::Pass { GOOD } else { BAD };
        terminal.wrapped((style.bold(), &format!("{verdict}: ")), (NORMAL, &summary))
    }

    fn write_markdown(&self, out: &mut dyn Write, look: Look) -> io::Result<()> {
        let Diagnosis { machine, distributions, problems } = self.diagnosis;
        let (verdict, summary) = self.verdict();
        writeln!(out, "## fatscope doctor: {verdict}\n")?;
        writeln!(out, "On {}, {summary}.\n", markdown::code(&self.machine()))?;
        if !distributions.is_empty() {
            let gpus = joined(machine.gpus.iter().map(|gpu| markdown::cell(&gpu.name)), " | ");
            let rule = "---|".repeat(machine.gpus.len() + 2);
            writeln!(out, "| distribution | version | {gpus} |\n|{rule}")?;
            for it in distributions {
                let states = it.states.iter().map(|&state| match state {
                    State::Fails | State::Unread => format!("**{}**", word(it, state)),
                    State::Unused | State::Native | State::Jit | State::Partial => word(it, state),
                });
                let (name, version) = (markdown::cell(&it.name), markdown::cell(version(it)));
                writeln!(out, "| {name} | {version} | {} |", joined(states, " | "))?;
            }
            writeln!(out)?;
        }
        let mut lines = Vec::from_iter(machine.notes.iter().map(|note| format!("note: {note}")));
        for Advice { headline, details } in advice::all(self.diagnosis, self.demangler, look) {
            lines.push(format!("error: {headline}"));
            lines.extend(details.iter().map(|(label, text)| format!("  {label}{text}")));
        }
        let (shown, folded) = look.fold(problems, PROBLEMS_IN_MARKDOWN);
        lines.extend(shown.iter().map(|problem| format!("not read: {}", located(problem))));
        lines.extend((!folded.is_empty()).then(|| format!("... and {} more", folded.len())));
        if lines.is_empty() {
            Ok(())
        } else {
            write!(out, "{}", markdown::block(lines.into_iter()))
        }
    }

    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let Diagnosis { machine, distributions, problems } = self.diagnosis;
        let document = Document {
            schema: SCHEMA,
            verdict: self.diagnosis.verdict(),
            inputs: self.inputs,
            gpus: machine
                .gpus
                .iter()
                .map(|gpu| Gpu { name: &gpu.name, target: gpu.arch })
                .collect(),
            drivers: machine.drivers.iter().map(ToString::to_string).collect(),
            distributions,
            problems,
            notes: &machine.notes,
        };
        json::write(out, &document)
    }

    /// `H100 (sm_90), driver 580`.
    fn machine(&self) -> String {
        let machine = &self.diagnosis.machine;
        let drivers = machine.drivers.iter().map(|&driver| advice::driver_name(driver));
        joined(machine.gpus.iter().map(ToString::to_string).chain(drivers), ", ")
    }

    /// `fail`, and the sentence that follows it.
    fn verdict(&self) -> (&'static str, String) {
        let diagnosis = self.diagnosis;
        let used = diagnosis.distributions.len() - diagnosis.count(State::Unused);
        let (failing, all) = (diagnosis.count(State::Fails), counted(used, "distribution"));
        match diagnosis.verdict() {
            Verdict::Incomplete => (
                "incomplete",
                format!("something could not be read; {failing} of {all} with device code failed"),
            ),
            Verdict::Fail if used == 0 => (
                "fail",
                "nothing holds device code, so these may be builds for the CPU alone".to_owned(),
            ),
            Verdict::Fail => ("fail", format!("{failing} of {all} with device code failed")),
            Verdict::Pass if diagnosis.count(State::Partial) > 0 => (
                "pass",
                format!(
                    "{} of {all} with device code can run only in part",
                    diagnosis.count(State::Partial)
                ),
            ),
            Verdict::Pass if diagnosis.count(State::Jit) > 0 => {
                let compiled = diagnosis.count(State::Jit);
                (
                    "pass",
                    format!(
                        "{all} with device code will run, {compiled} once the driver has compiled it (JIT)"
                    ),
                )
            }
            Verdict::Pass => ("pass", format!("{all} with device code will run")),
        }
    }
}

fn version(distribution: &Distribution) -> &str {
    distribution.version.as_deref().unwrap_or("-")
}

fn word(distribution: &Distribution, state: State) -> String {
    match state {
        State::Unused => format!("for {}", joined(&distribution.vendors, ", ")),
        State::Native => "native".to_owned(),
        State::Jit => "JIT".to_owned(),
        State::Partial => "partial".to_owned(),
        State::Unread => "not judged".to_owned(),
        State::Fails => "fails".to_owned(),
    }
}

fn style(state: State) -> anstyle::Style {
    match state {
        State::Unused => FAINT,
        State::Native => GOOD,
        State::Jit | State::Partial => DOUBTFUL,
        State::Unread | State::Fails => BAD,
    }
}

#[test]
fn the_schema_is_generated() {
    json::assert_schema_is_current::<Document>("doctor");
}
