//! What `doctor` and `explain` print.

mod advice;
mod document;
mod imports;
mod remedy;
mod symptom;

use std::io::{self, Write};

use super::findings::markdown;
use super::table::{Column, Table, cell};
use super::terminal::{BAD, DOUBTFUL, FAINT, GOOD, NORMAL, STRONG, Terminal, located};
use super::text::joined;
use super::{Format, Look, counted, json};
use crate::demangle::Demangler;
use crate::judge::check::Verdict;
use crate::judge::doctor::{Diagnosis, Distribution, State};
use crate::numbers::grouped;
use crate::read::environment::Build;
use crate::read::machine::Machine;
use advice::Advice;
pub(crate) use advice::reason;
use document::Document;
pub(crate) use symptom::write_symptoms;

const FAILURES_SHOWN: usize = 3;
/// Markdown shows every failure, and no more problems than a terminal would.
const PROBLEMS_IN_MARKDOWN: usize = 20;

pub(crate) struct Page<'a> {
    pub(crate) diagnosis: &'a Diagnosis,
    pub(crate) inputs: &'a [String],
    pub(crate) demangler: Demangler,
}

impl Page<'_> {
    pub(crate) fn write(&self, format: Format, out: &mut dyn Write, look: Look) -> io::Result<()> {
        match format {
            Format::Json => json::write(out, &Document::new(self.diagnosis, self.inputs)),
            Format::Markdown => self.write_markdown(out, look),
            _ => self.write_table(&mut Terminal::new(out, look)),
        }
    }

    fn write_table(&self, terminal: &mut Terminal) -> io::Result<()> {
        let (Diagnosis { machine, problems, .. }, look) = (self.diagnosis, terminal.look);
        terminal.wrapped((FAINT, "machine: "), (STRONG, &self::machine(machine)))?;
        terminal
            .wrapped((FAINT, "checked: "), (NORMAL, &few(self.inputs.iter().cloned(), 5, look)))?;
        for note in &machine.notes {
            terminal.wrapped((FAINT, "note: "), (NORMAL, note))?;
        }
        terminal.paragraph();
        let shown = self.shown(look);
        if !shown.is_empty() {
            let mut columns = vec![(Column::Path, "distribution")];
            let titles = ["version", "built with"].into_iter();
            let titles = titles.chain(machine.gpus.iter().map(|gpu| gpu.name.as_str()));
            columns.extend(titles.map(|title| (Column::Text, title)));
            let mut table = Table::new(&columns);
            for it in &shown {
                let states = it.states.iter().map(|&state| (style(state), word(it, state)));
                table.row(self.labels(it, look).map(cell).into_iter().chain(states));
            }
            table.write(terminal)?;
        }
        let advice = advice::all(self.diagnosis, &shown, self.demangler, look);
        let (errors, folded) = look.fold(&advice, FAILURES_SHOWN);
        for Advice { headline, details } in errors {
            terminal.paragraph();
            terminal.wrapped((BAD.bold(), "error: "), (STRONG, headline))?;
            for (label, text) in details {
                match *label {
                    // A command is never wrapped, so that it can be copied.
                    remedy::COMMAND => terminal.line(NORMAL, &format!("  {label}{text}"))?,
                    _ => terminal.wrapped((NORMAL, "  "), (NORMAL, &format!("{label}{text}")))?,
                }
            }
        }
        terminal.paragraph();
        terminal.more(0, folded.len(), "failures")?;
        for (label, text) in self.remarks(&shown, look) {
            let style = if label == "note: " { FAINT } else { DOUBTFUL.bold() };
            terminal.wrapped((style, label), (NORMAL, &text))?;
        }
        terminal.problems(problems)?;
        terminal.paragraph();
        let (verdict, summary) = self.verdict();
        let style = if self.diagnosis.verdict() == Verdict::Pass { GOOD } else { BAD };
        terminal.wrapped((style.bold(), &format!("{verdict}: ")), (NORMAL, &summary))
    }

    fn write_markdown(&self, out: &mut dyn Write, look: Look) -> io::Result<()> {
        let Diagnosis { machine, problems, .. } = self.diagnosis;
        let (verdict, summary) = self.verdict();
        writeln!(out, "## fatscope doctor: {verdict}\n")?;
        writeln!(out, "On {}, {summary}.\n", markdown::code(&self::machine(machine)))?;
        let shown = self.shown(look);
        if !shown.is_empty() {
            let gpus = joined(machine.gpus.iter().map(|gpu| markdown::cell(&gpu.name)), " | ");
            let rule = "---|".repeat(machine.gpus.len() + 3);
            writeln!(out, "| distribution | version | built with | {gpus} |\n|{rule}")?;
            for it in &shown {
                let states = it.states.iter().map(|&state| match state {
                    State::Fails | State::Unread => format!("**{}**", word(it, state)),
                    _ => word(it, state),
                });
                let labels = self.labels(it, look).map(|label| markdown::cell(&label));
                writeln!(out, "| {} | {} |", joined(labels, " | "), joined(states, " | "))?;
            }
            writeln!(out)?;
        }
        let mut lines = Vec::from_iter(machine.notes.iter().map(|note| format!("note: {note}")));
        for Advice { headline, details } in
            advice::all(self.diagnosis, &shown, self.demangler, look)
        {
            lines.push(format!("error: {headline}"));
            lines.extend(details.iter().map(|(label, text)| format!("  {label}{text}")));
        }
        lines.extend(
            self.remarks(&shown, look).iter().map(|(label, text)| format!("{label}{text}")),
        );
        let (shown, folded) = look.fold(problems, PROBLEMS_IN_MARKDOWN);
        lines.extend(shown.iter().map(|problem| format!("not read: {}", located(problem))));
        lines.extend((!folded.is_empty()).then(|| format!("... and {} more", folded.len())));
        if lines.is_empty() {
            Ok(())
        } else {
            write!(out, "{}", markdown::block(lines.into_iter()))
        }
    }

    /// What the user installed comes first. `--all` adds what is folded under each.
    fn shown(&self, look: Look) -> Vec<&Distribution> {
        let mut leaders: Vec<_> = self.diagnosis.unfolded().collect();
        leaders.sort_by_key(|it| !it.is_requested);
        let with_folded = |leader: &'_ Distribution| {
            let all = self.diagnosis.distributions.iter().filter(move |_| look.unfolded);
            Vec::from_iter(all.filter(|it| it.serves.first() == Some(&leader.name)))
        };
        leaders.into_iter().flat_map(|it| [it].into_iter().chain(with_folded(it))).collect()
    }

    /// Its name, version and toolkit.
    fn labels(&self, it: &Distribution, look: Look) -> [String; 3] {
        let all = self.diagnosis.distributions.iter();
        let name = match all.filter(|other| other.serves.contains(&it.name)).count() {
            _ if !it.serves.is_empty() => format!("+ {}", it.name),
            folded if folded > 0 && !look.unfolded => format!("{} (+{folded} required)", it.name),
            _ => it.name.clone(),
        };
        let version = it.version.clone().unwrap_or_else(|| "-".to_owned());
        [name, version, it.built_with.map_or_else(|| "-".to_owned(), |it| it.to_string())]
    }

    /// What each partial distribution lacks, and what could not be judged.
    fn remarks(&self, shown: &[&Distribution], look: Look) -> Vec<(&'static str, String)> {
        let mut remarks = Vec::new();
        for it in shown.iter().filter(|it| it.serves.is_empty()) {
            for gpu in &self.diagnosis.machine.gpus {
                let lacks = advice::lacks(it, gpu, look);
                remarks.extend(lacks.map(|it_lacks| {
                    ("partial: ", format!("on {}, {} {it_lacks}", gpu.name, it.name))
                }));
            }
        }
        let all = self.diagnosis.distributions.iter();
        let compiling = all.filter(|it| it.compiles && it.state() != State::Unused);
        let names = few(compiling.map(|it| it.name.clone()), 4, look);
        if !names.is_empty() {
            remarks
                .push(("note: ", format!("kernels compiled at run time are not judged: {names}")));
        }
        remarks
    }

    /// `fail`, and the sentence that follows it.
    fn verdict(&self) -> (&'static str, String) {
        let diagnosis = self.diagnosis;
        let count = |state| diagnosis.count(state);
        let all = counted(diagnosis.unfolded().count() - count(State::Unused), "distribution");
        let failed = format!("{} of {all} failed", count(State::Fails));
        let summary = match diagnosis.verdict() {
            Verdict::Incomplete => {
                return ("incomplete", format!("something could not be read; {failed}"));
            }
            Verdict::Fail if diagnosis.distributions.is_empty() => {
                return (
                    "fail",
                    "nothing holds kernels that a GPU loads, so these may be builds for the CPU alone"
                        .to_owned(),
                );
            }
            Verdict::Fail => return ("fail", failed),
            Verdict::Pass if count(State::Partial) > 0 => {
                format!("nothing fails, with {} of {all} partial", count(State::Partial))
            }
            Verdict::Pass if count(State::RunTime) > 0 => {
                format!(
                    "nothing fails, with {} of {all} compiled at run time",
                    count(State::RunTime)
                )
            }
            Verdict::Pass if count(State::Jit) > 0 => {
                format!(
                    "{all} will run, {} once the driver has compiled it (JIT)",
                    count(State::Jit)
                )
            }
            Verdict::Pass => format!("{all} will run"),
        };
        ("pass", summary)
    }
}

/// `H100 (sm_90), driver 580`.
pub(super) fn machine(machine: &Machine) -> String {
    let drivers = machine.drivers.iter().map(|driver| driver.name());
    joined(machine.gpus.iter().map(ToString::to_string).chain(drivers), ", ")
}

pub(super) fn word(distribution: &Distribution, state: State) -> String {
    match state {
        State::Unused if distribution.built_with == Some(Build::Cpu) => "for the CPU".to_owned(),
        State::Unused => format!("for {}", joined(&distribution.vendors, ", ")),
        State::RunTime => "run time".to_owned(),
        State::Native => "native".to_owned(),
        State::Jit => "JIT".to_owned(),
        State::Partial => "partial".to_owned(),
        State::Unread => "not judged".to_owned(),
        State::Fails => "fails".to_owned(),
    }
}

pub(super) fn style(state: State) -> anstyle::Style {
    match state {
        State::Unused | State::RunTime => FAINT,
        State::Native => GOOD,
        State::Jit | State::Partial => DOUBTFUL,
        State::Unread | State::Fails => BAD,
    }
}

/// `a, b, c and 4 more`.
fn few(items: impl Iterator<Item = String>, most: usize, look: Look) -> String {
    let items: Vec<_> = items.collect();
    match look.fold(&items, most) {
        (shown, []) => shown.join(", "),
        (shown, rest) => format!("{} and {} more", shown.join(", "), grouped(rest.len())),
    }
}
