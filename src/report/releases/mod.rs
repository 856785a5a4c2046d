//! What `find` prints.

mod document;

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::diagnosis::{self, reason};
use super::findings::markdown;
use super::table::{Column, Table, cell};
use super::terminal::{BAD, FAINT, GOOD, NORMAL, STRONG, Terminal, located};
use super::text::joined;
use super::{Format, Look, counted, json, size};
use crate::judge::check::Verdict;
use crate::judge::doctor::{Diagnosis, State};
use crate::judge::find::{own_distribution, state};
use crate::read::machine::Machine;
use document::Document;

pub(crate) struct Release {
    pub(crate) version: String,
    pub(crate) toolkit: Option<String>,
    pub(crate) wheel: String,
    /// What installs it.
    pub(crate) command: String,
    /// `None` if it was not tried.
    pub(crate) diagnosis: Option<Diagnosis>,
}

/// The budget ended the search.
pub(crate) struct Stop {
    pub(crate) budget: u64,
    /// About what the untried releases come to; 0 if nothing tells.
    pub(crate) rest: u64,
}

pub(crate) struct Page<'a> {
    pub(crate) project: &'a str,
    pub(crate) machine: &'a Machine,
    /// Newest first.
    pub(crate) releases: &'a [Release],
    pub(crate) best: Option<&'a Release>,
    pub(crate) stop: Option<Stop>,
    /// Why PyTorch's indexes could not be read.
    pub(crate) unreached: Option<String>,
    /// The size of each.
    pub(crate) downloads: &'a [u64],
}

impl Page<'_> {
    /// That none runs is known only once all have been judged.
    pub(crate) fn verdict(&self) -> Verdict {
        let is_judged = |it: &Release| {
            it.diagnosis.as_ref().is_some_and(|it| it.verdict() != Verdict::Incomplete)
        };
        if self.best.is_some() {
            Verdict::Pass
        } else if self.releases.iter().all(is_judged) && self.unreached.is_none() {
            Verdict::Fail
        } else {
            Verdict::Incomplete
        }
    }

    pub(crate) fn write(&self, format: Format, out: &mut dyn Write, look: Look) -> io::Result<()> {
        match format {
            Format::Json => json::write(out, &Document::new(self, look)),
            Format::Markdown => self.write_markdown(out, look),
            _ => self.write_table(&mut Terminal::new(out, look)),
        }
    }

    fn write_table(&self, terminal: &mut Terminal) -> io::Result<()> {
        terminal.wrapped((FAINT, "machine: "), (STRONG, &diagnosis::machine(self.machine)))?;
        terminal.paragraph();
        let titles =
            [self.project].into_iter().chain(self.machine.gpus.iter().map(|gpu| &*gpu.name));
        let mut table = Table::new(&Vec::from_iter(titles.map(|title| (Column::Text, title))));
        for (release, diagnosis) in self.tried() {
            let states =
                self.states(diagnosis).map(|(state, word)| (diagnosis::style(state), word));
            table.row([cell(&release.version)].into_iter().chain(states));
        }
        if self.tried().next().is_some() {
            table.write(terminal)?;
        }
        terminal.paragraph();
        for (label, text) in self.remarks(terminal.look) {
            terminal.wrapped((FAINT, label), (NORMAL, &text))?;
        }
        terminal.paragraph();
        let (label, summary) = self.summary();
        let style = if self.best.is_some() { GOOD } else { BAD };
        terminal.wrapped((style.bold(), &format!("{label}: ")), (NORMAL, &summary))?;
        // Never wrapped, so that it can be copied.
        self.best
            .iter()
            .try_for_each(|best| terminal.spans(&[(NORMAL, "  "), (STRONG, &best.command)]))
    }

    fn write_markdown(&self, out: &mut dyn Write, look: Look) -> io::Result<()> {
        let titles =
            [self.project].into_iter().chain(self.machine.gpus.iter().map(|gpu| &*gpu.name));
        let rule = "---|".repeat(self.machine.gpus.len() + 1);
        writeln!(out, "| {} |\n|{rule}", joined(titles.map(markdown::cell), " | "))?;
        for (release, diagnosis) in self.tried() {
            let words = self.states(diagnosis).map(|(state, word)| {
                if state > State::Partial { format!("**{word}**") } else { word }
            });
            writeln!(out, "| {} | {} |", markdown::cell(&release.version), joined(words, " | "))?;
        }
        let (label, summary) = self.summary();
        let machine = ("machine: ", diagnosis::machine(self.machine));
        let remarks = [machine]
            .into_iter()
            .chain(self.remarks(look))
            .map(|(label, text)| format!("{label}{text}"));
        let command = self.best.map(|best| format!("  {}", best.command));
        write!(
            out,
            "\n{}",
            markdown::block(remarks.chain([format!("{label}: {summary}")]).chain(command))
        )
    }

    fn tried(&self) -> impl Iterator<Item = (&Release, &Diagnosis)> {
        self.releases.iter().filter_map(|it| Some((it, it.diagnosis.as_ref()?)))
    }

    /// One for each GPU, with its word.
    fn states(&self, diagnosis: &Diagnosis) -> impl Iterator<Item = (State, String)> {
        (0..self.machine.gpus.len()).map(move |column| {
            match (state(diagnosis, column), own_distribution(diagnosis)) {
                (State::Unread, _) => (State::Unread, "not judged".to_owned()),
                (state, Some(distribution)) => (state, diagnosis::word(distribution, state)),
                (state, None) => (state, "no device code".to_owned()),
            }
        })
    }

    /// Why a release fails on each GPU, or what it lacks there.
    fn reasons(&self, release: &Release, look: Look) -> Vec<String> {
        let Some(diagnosis) = &release.diagnosis else { return Vec::new() };
        let has_several = self.machine.gpus.len() > 1;
        let mut reasons = Vec::from_iter(
            diagnosis.problems.first().map(|it| format!("could not be read: {}", located(it))),
        );
        for (column, gpu) in self.machine.gpus.iter().enumerate() {
            let Some(text) = own_distribution(diagnosis).and_then(|it| reason(it, gpu, look))
            else {
                continue;
            };
            let is_unplaced = has_several && state(diagnosis, column) == State::Partial;
            reasons.push(if is_unplaced { format!("{text} on {}", gpu.name) } else { text });
        }
        reasons
    }

    fn remarks(&self, look: Look) -> Vec<(&'static str, String)> {
        let mut remarks =
            Vec::from_iter(self.machine.notes.iter().map(|note| ("note: ", note.clone())));
        let mut is_newer = true;
        for (at, (release, diagnosis)) in self.tried().enumerate() {
            let is_best = self.best.is_some_and(|best| std::ptr::eq(best, release));
            is_newer &= !is_best;
            let was_passed_over = is_newer && diagnosis.count(State::Partial) > 0;
            if at == 0 || is_best || was_passed_over || !diagnosis.problems.is_empty() {
                let label = if is_best { "partial: " } else { "note: " };
                remarks.extend(
                    self.reasons(release, look)
                        .iter()
                        .map(|it| (label, format!("{} {it}", release.version))),
                );
            }
        }
        let untried = self.untried();
        remarks.extend((!untried.is_empty()).then(|| ("not tried: ", untried.join(", "))));
        remarks.extend(
            self.unreached
                .iter()
                .map(|cause| ("not tried: ", format!("PyTorch's own indexes; {cause}"))),
        );
        if let Some(Stop { budget, rest }) = self.stop {
            let rest = if rest > 0 {
                format!("; the rest come to about {}", size(rest))
            } else {
                String::new()
            };
            remarks.push((
                "stopped: ",
                format!("the budget is {}{rest}; raise it with --budget", size(budget)),
            ));
        }
        let bytes = size(self.downloads.iter().sum());
        remarks.extend((!self.downloads.is_empty()).then(|| {
            ("downloaded: ", format!("{}, {bytes}", counted(self.downloads.len(), "wheel")))
        }));
        remarks
    }

    /// Runs of releases, such as `2.15.0 to 2.12.0`, series by series.
    fn untried(&self) -> Vec<String> {
        let mut series = BTreeMap::<_, Vec<_>>::new();
        self.releases.iter().for_each(|it| series.entry(&it.toolkit).or_default().push(it));
        let runs = series.values().flat_map(|all| all.split(|it| it.diagnosis.is_some()));
        let name = |run: &[&Release]| match run {
            [] => None,
            [only] => Some(only.version.clone()),
            [newest, .., oldest] => Some(format!("{} to {}", newest.version, oldest.version)),
        };
        runs.filter_map(name).collect()
    }

    /// `found`, and the sentence that follows it.
    fn summary(&self) -> (&'static str, String) {
        let (project, gpus) =
            (self.project, joined(self.machine.gpus.iter().map(|it| &it.name), " and "));
        match (self.best.and_then(|it| Some((it, it.diagnosis.as_ref()?))), self.verdict()) {
            (Some((best, diagnosis)), _) => {
                let states = self.states(diagnosis).zip(&self.machine.gpus);
                let states = states.map(|((state, word), gpu)| match state {
                    State::Unused => format!("nothing for {}", gpu.name),
                    _ => format!("{word} on {}", gpu.name),
                });
                ("found", format!("{project} {}, {}", best.version, joined(states, " and ")))
            }
            (None, Verdict::Fail) => (
                "fail",
                format!("no release of {project} runs on {gpus} ({} tried)", self.releases.len()),
            ),
            (None, _) => (
                "incomplete",
                format!(
                    "no release of {project} is known to run on {gpus}, and some were not judged"
                ),
            ),
        }
    }
}
