//! The sentences that every format shares. They quote names, so each format must escape them.

use super::Judgement;
use crate::demangle::stable_template;
use crate::inventory::{Binary, Inventory, Problem};
use crate::judge::check::{Finding, Level, Verdict};
use crate::judge::support::Excuse;
use crate::report::names::{brief, brief_among};
use crate::report::numbers::{counted, grouped};
use crate::report::text::joined;

/// What problems go by where a format wants a rule's name.
pub(in crate::report) const UNREADABLE: &str = "unreadable";

pub(super) const HOW_TO_ACCEPT: &str =
    "if the host avoids these kernels on those GPUs, accept them by name:";

const KERNELS_NAMED: usize = 5;
const KERNELS_TRIED: usize = 200;
const NAME_WIDTH: usize = 60;
const BARE_WIDTH: usize = 24;

/// A line under a finding's headline: `help: ` and its text, or text alone.
pub(in crate::report) struct Detail {
    pub(in crate::report) label: &'static str,
    pub(in crate::report) text: String,
    pub(super) names_kernels: bool,
}

impl std::fmt::Display for Detail {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", self.label, self.text)
    }
}

impl Judgement<'_> {
    /// Errors first, and otherwise in the order they were found.
    pub(in crate::report) fn findings(&self) -> Vec<&Finding> {
        let mut findings: Vec<_> = self.report.findings.iter().collect();
        findings.sort_by_key(|finding| finding.level);
        findings
    }

    /// The same for a person: each cause once, and without `all` not what the policy has answered.
    pub(in crate::report) fn causes(&self, all: bool) -> Vec<&Finding> {
        let mut told = foldhash::HashSet::default();
        let findings = self.findings().into_iter().filter(|finding| all || !finding.is_accepted);
        let causes = findings.map(|finding| finding.whole.as_deref().unwrap_or(finding));
        causes.filter(|&cause| told.insert(std::ptr::from_ref(cause))).collect()
    }

    /// `12 gaps accepted by the policy`.
    pub(in crate::report) fn accepted(&self) -> Option<String> {
        let count = self.report.findings.iter().filter(|finding| finding.is_accepted).count();
        (count > 0).then(|| format!("{} accepted by the policy", counted(count, "gap")))
    }

    /// The lines under the headline. Kernels are named while there is `room`, and at least one is.
    pub(in crate::report) fn details(&self, finding: &Finding, room: usize) -> Vec<Detail> {
        let mut details = Vec::new();
        let line = |label, text: String| Detail { label, text, names_kernels: false };
        let path = finding.path.join("/");
        let is_the_only_input =
            self.old.is_none() && self.inventory.inputs == finding.path && finding.path.len() == 1;
        if !is_the_only_input && !finding.message.contains(&path) {
            details.push(line("in: ", path.clone()));
        }
        let is_installed = |name: &&String| {
            !path.is_empty() && !path.contains(name.as_str()) && self.report.artifacts.len() > 1
        };
        details.extend(
            finding
                .artifact
                .iter()
                .filter(is_installed)
                .map(|name| line("part of: ", name.clone())),
        );
        if !finding.kernels.is_empty() {
            details
                .push(Detail { names_kernels: true, ..line("", self.kernel_line(finding, room)) });
        }
        let mut add = |label, text| details.push(line(label, text));
        if !finding.sources.is_empty() {
            add("source: ", source_line(finding, room));
        }
        finding.details.iter().for_each(|detail| add("", detail.clone()));
        finding
            .evidence
            .iter()
            .for_each(|excuse| add("evidence: ", self.evidence_line(finding, excuse)));
        if let Some(error) = &finding.at_run_time {
            let kernel = finding.kernels.first().map(|name| self.brief(name));
            let error = error.replace("{kernel}", kernel.as_deref().unwrap_or("..."));
            add("at run time: ", format!("\"{}\"", error.trim_matches('"')));
        }
        if let Some(origin) = &finding.origin {
            let line = origin.line.map(|line| format!(":{line}")).unwrap_or_default();
            add("see: ", format!("{}{line}", origin.file));
        }
        match &finding.waived {
            Some(reason) => add("waived: ", reason.clone()),
            None if finding.help.is_empty() => {}
            None => add("help: ", finding.help.clone()),
        }
        details
    }

    fn brief(&self, kernel: &str) -> String {
        brief(&self.demangler.demangle(kernel), NAME_WIDTH)
    }

    /// `built for every GPU from a later one on: sm_80 (12 kernels)`.
    fn evidence_line(&self, finding: &Finding, excuse: &Excuse) -> String {
        let mut line = excuse.reason.to_owned();
        if !excuse.witnesses.is_empty() {
            line +=
                &format!(": {}", joined(excuse.witnesses.iter().map(|it| self.brief(it)), ", "));
        }
        if finding.evidence.len() > 1 {
            line += &format!(" ({})", counted(excuse.kernels, "kernel"));
        }
        line
    }

    /// `3 kernels cannot launch: ScaleF64, TileSg32 and 1 more`.
    fn kernel_line(&self, finding: &Finding, room: usize) -> String {
        let total = finding.kernels.len();
        let mut line = kernels_heading(finding) + " ";
        let mut names = Vec::<String>::new();
        let kernels = representatives(&finding.kernels);
        // Several templates tell more than the arguments of one.
        let width =
            if kernels.len() > 1 && total > KERNELS_NAMED { BARE_WIDTH } else { NAME_WIDTH };
        let kernels: Vec<_> = kernels.into_iter().take(KERNELS_NAMED).collect();
        let binary = || self.inventory.binaries.iter().find(|it| it.path == finding.path);
        for kernel in &kernels {
            let mut name = brief(&self.demangler.demangle(kernel), width);
            if width == NAME_WIDTH || name.ends_with("...") {
                let all = || binary().map_or(&[][..], |binary| binary.names());
                name = brief_among(kernel, &kernels, all, NAME_WIDTH, self.demangler);
            }
            let used: usize = names.iter().map(|name| name.len() + ", ".len()).sum();
            let rest = if names.len() + 1 < total { " and 1,000 more".len() } else { 0 };
            if !names.is_empty() && line.len() + used + name.len() + rest > room {
                break;
            } else if !names.contains(&name) {
                names.push(name);
            }
        }
        line += &names.join(", ");
        if total > names.len() {
            line += &format!(" and {} more", grouped(total - names.len()));
        }
        line
    }

    /// `fail`, and `2 errors, 1 warning`.
    pub(in crate::report) fn verdict(&self) -> (&'static str, String) {
        let report = self.report;
        let causes = self.causes(false);
        let count = |level| causes.iter().filter(|finding| finding.level == level).count();
        let levels = [(Level::Error, "error"), (Level::Warning, "warning"), (Level::Note, "note")];
        let counts = levels
            .iter()
            .map(|&(level, noun)| (count(level), noun))
            .filter(|&(count, _)| count > 0);
        let findings = match joined(counts.map(|(count, noun)| counted(count, noun)), ", ") {
            none if none.is_empty() => "no findings".to_owned(),
            some => some,
        };
        let is_judged = |it: &&Binary| {
            it.artifact
                .and_then(|id| self.inventory.artifacts.get(id.0))
                .is_none_or(|it| !it.dependency)
        };
        let judged = match self.inventory.binaries.iter().filter(is_judged).count() {
            0 => findings,
            binaries => format!("{findings} ({} checked)", counted(binaries, "binary")),
        };
        match report.verdict() {
            Verdict::Pass => ("pass", judged),
            Verdict::Fail => ("fail", judged),
            Verdict::Incomplete => (
                "incomplete",
                format!("{} could not be read; {judged}", counted(report.problems.len(), "part")),
            ),
        }
    }

    /// `check dist/x.whl`, or `diff old.whl new.whl`.
    pub(in crate::report) fn title(&self) -> String {
        match self.old {
            Some(old) => format!("diff {} {}", subject(old), subject(self.inventory)),
            None => format!("check {}", subject(self.inventory)),
        }
    }

    /// The file on disk that `path` lies in, or the first input for a finding about them all.
    pub(super) fn file_of<'a>(&'a self, path: &'a [String]) -> &'a str {
        path.first().or(self.inventory.inputs.first()).map_or(".", String::as_str)
    }
}

/// Where not all can be named, one instance stands for its template, and the commonest come first.
pub(super) fn representatives(kernels: &[String]) -> Vec<&String> {
    if kernels.len() <= KERNELS_NAMED {
        return kernels.iter().collect();
    }
    let mut templates = foldhash::HashMap::<_, (usize, &String)>::default();
    for kernel in kernels.iter().step_by(kernels.len().div_ceil(KERNELS_TRIED)) {
        templates.entry(stable_template(kernel)).or_insert((0, kernel)).0 += 1;
    }
    let mut templates: Vec<_> = templates.into_values().collect();
    templates.sort_by_key(|&(count, kernel)| (std::cmp::Reverse(count), kernel));
    templates.into_iter().map(|(_, kernel)| kernel).collect()
}

/// `scale.cu (target kernels), fill.cu and 3 more`. The first is named whatever the room.
pub(super) fn source_line(finding: &Finding, room: usize) -> String {
    let (mut line, mut rest) = (String::new(), finding.sources.len());
    for source in &finding.sources {
        let target =
            source.cmake_target.as_ref().map(|it| format!(" (target {it})")).unwrap_or_default();
        let name = format!("{}{}{target}", if line.is_empty() { "" } else { ", " }, source.file);
        if !line.is_empty() && line.len() + name.len() + "source:  and 100 more".len() > room {
            return format!("{line} and {} more", grouped(rest));
        }
        line += &name;
        rest -= 1;
    }
    line
}

/// `3 kernels cannot launch:`.
pub(super) fn kernels_heading(finding: &Finding) -> String {
    format!("{} {}:", counted(finding.kernels.len(), "kernel"), finding.kernels_phrase)
}

/// The inputs, briefly.
pub(in crate::report) fn subject(inventory: &Inventory) -> String {
    match &inventory.inputs[..] {
        [first, rest @ ..] if rest.len() > 2 => format!("{first} and {} more", grouped(rest.len())),
        inputs => inputs.join(" "),
    }
}

pub(in crate::report) fn unreadable(problem: &Problem) -> String {
    format!("could not read {}", crate::report::terminal::located(problem))
}
