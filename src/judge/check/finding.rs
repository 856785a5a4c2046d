//! A violation in words, as reports and library users get it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::Serialize;

use crate::judge::kind::{Level, Rule};
use crate::judge::rules::{Remark, Violation, family_fix};
use crate::judge::support::Excuse;
use crate::judge::wording::{Wording, file_name, folded};
use crate::numbers::counted;

/// One rule firing on one binary.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Finding {
    pub rule: Rule,
    /// Which of its rule's faults it is, such as `not-in-image`.
    pub kind: &'static str,
    pub level: Level,
    /// The package or installed distribution that answers for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifact: Option<String>,
    /// Empty for a finding about the whole input.
    pub path: Vec<String>,
    /// The target or GPU architecture concerned, in its canonical spelling.
    pub target: Option<String>,
    /// The kernels concerned, mangled and sorted.
    pub kernels: Vec<String>,
    /// The headline: "libbackend.so has no code for sm_80". It never holds a kernel name.
    pub message: String,
    /// The likely cause and its fix.
    pub help: String,
    /// What is said of `kernels`, after their count: "cannot launch".
    #[serde(skip)]
    pub(crate) kernels_phrase: &'static str,
    /// Further lines: "it has: gfx90a".
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<String>,
    /// The error a user would see; `{kernel}` stands for the first kernel, demangled.
    #[serde(skip)]
    pub(crate) at_run_time: Option<Cow<'static, str>>,
    /// Whether it is a gap that looks deliberate, and so was lowered from an error.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub excused: bool,
    /// The hints that it is deliberate, whether or not they lowered it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<Excuse>,
    /// The source files of `kernels`, where the binary tells them: those with the most first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Source>,
    /// Whether the policy accepts it as a gap.
    #[serde(skip)]
    pub(crate) is_accepted: bool,
    /// Whether a person is told of it in the list of gaps that may be deliberate.
    #[serde(skip)]
    pub(crate) is_doubtful: bool,
    /// Whether it is kernels that do not work on a GPU, which the host may avoid there.
    #[serde(skip)]
    pub(crate) may_be_deliberate: bool,
    /// The same cause on all its GPUs, which is what a person is shown.
    #[serde(skip)]
    pub(crate) whole: Option<Arc<Finding>>,
    /// The reason of the waiver or accepted gap that lowered it to a note.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waived: Option<String>,
    /// The policy line or source file responsible.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
}

/// A source file that a finding is about.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Source {
    /// Its name, or with a build directory its path.
    pub file: String,
    /// The CMake target that compiles it, by the build directory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cmake_target: Option<String>,
    /// How many of the finding's kernels it holds.
    pub kernels: usize,
}

fn sources(violation: &Violation) -> Vec<Source> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for kernel in &violation.kernels {
        violation
            .source_of(kernel)
            .into_iter()
            .for_each(|file| *counts.entry(file).or_default() += 1);
    }
    let source = |(file, kernels): (&str, usize)| Source {
        file: file.to_owned(),
        cmake_target: None,
        kernels,
    };
    let mut sources: Vec<_> = counts.into_iter().map(source).collect();
    sources.sort_by_key(|source| std::cmp::Reverse(source.kernels));
    sources
}

/// A place in a policy or in the project's sources.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Origin {
    pub file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

impl Finding {
    /// `policy` is the name of the file that the violation's line is in.
    pub(super) fn new(violation: &Violation, artifact: Option<String>, policy: &str) -> Self {
        let Wording { message, kernels_phrase, details, at_run_time, help } =
            violation.facts.describe(violation);
        let of_kernels = violation.kernels.iter().map(|it| (it.hint.or(violation.hint), it.name));
        let hints =
            of_kernels.chain([(violation.hint, None)]).filter_map(|(it, name)| Some((it?, name)));
        let mut finding = Self {
            rule: violation.kind.rule,
            kind: violation.kind.name,
            level: violation.level,
            artifact,
            path: violation.place().to_vec(),
            target: violation.target.map(|target| target.to_string()),
            kernels: violation.names().into_iter().map(str::to_owned).collect(),
            message,
            help,
            kernels_phrase,
            details,
            at_run_time,
            excused: false,
            evidence: Excuse::gather(hints),
            is_doubtful: super::doubtful::is_listed(violation),
            may_be_deliberate: violation.may_be_deliberate() && !violation.goals.is_empty(),
            sources: sources(violation),
            is_accepted: false,
            whole: None,
            waived: None,
            origin: violation.line.map(|line| Origin { file: policy.to_owned(), line: Some(line) }),
        };
        if let members @ [_, _, ..] = &violation.members()[..] {
            let names = members.iter().map(|path| file_name(path));
            finding.details.insert(0, format!("in: {}", folded(names, 5)));
        }
        if violation.has_hint() && violation.level != Level::Error {
            finding.excuse(violation);
        }
        violation.remarks.iter().for_each(|remark| finding.add(remark));
        finding
    }

    fn excuse(&mut self, violation: &Violation) {
        (self.excused, self.at_run_time) = (true, None);
        let fix = violation.subject.and_then(|subject| family_fix(subject, violation));
        self.help =
            fix.unwrap_or_else(|| "taken as deliberate; --strict makes it an error".to_owned());
    }

    fn add(&mut self, remark: &Remark) {
        match remark {
            Remark::Waived { reason } => self.waived = Some(reason.clone()),
            Remark::PartlyWaived { kernels, reason } => {
                self.details.push(format!("{kernels} more waived: {reason}"));
            }
            Remark::AcceptedByName { reason } => {
                let reason = reason.as_deref().unwrap_or("an accepted gap");
                (self.is_accepted, self.waived) = (true, Some(reason.to_owned()));
            }
            Remark::MoreUnits { accepted } => {
                self.details.push(format!(
                    "the gap has grown: the policy accepts it in {}",
                    counted(*accepted, "unit")
                ));
            }
            Remark::Compiled { name, path, cmake_target } => {
                for source in self.sources.iter_mut().filter(|source| source.file == *name) {
                    (source.file, source.cmake_target) = (path.clone(), cmake_target.clone());
                }
            }
            Remark::AcceptedGap { kernels } => {
                self.is_accepted = true;
                let size = kernels.map_or("all kernels".into(), |count| counted(count, "kernel"));
                self.waived = Some(format!("an accepted gap of {size}"));
            }
            Remark::GrownGap { accepted } => {
                let size = counted(*accepted, "kernel");
                self.details.push(format!("the gap has grown: the policy accepts {size}"));
            }
            Remark::Required => {
                self.details.push("only a waiver that names a required kernel covers it".into());
            }
            Remark::Cause { source, remark } => {
                self.details.push(format!("cause: {source} {remark}"));
                if self.origin.as_ref().is_none_or(|origin| origin.line.is_some()) {
                    self.origin = Some(Origin { file: source.clone(), line: None });
                }
            }
            Remark::Rewritten { cache, remark } => {
                self.add(&Remark::Cause { source: cache.clone(), remark: remark.clone() });
                self.help =
                    "the project's CMake does not pass the list on; mend that, or if it is \
                             meant, say what to expect (--expect, or EXPECT in CMake)"
                        .to_owned();
            }
            Remark::MoreCauses { count, file } => {
                self.details.push(format!("and {count} more in {file}"));
            }
        }
    }
}

#[cfg(test)]
impl Finding {
    pub(crate) fn blank(rule: Rule, level: Level, path: &[String], message: String) -> Self {
        Self {
            rule,
            kind: rule.kinds()[0].name,
            level,
            artifact: None,
            path: path.to_vec(),
            target: None,
            kernels: Vec::new(),
            message,
            help: String::new(),
            kernels_phrase: "cannot launch",
            details: Vec::new(),
            at_run_time: None,
            evidence: Vec::new(),
            sources: Vec::new(),
            is_doubtful: false,
            may_be_deliberate: false,
            is_accepted: false,
            whole: None,
            excused: false,
            waived: None,
            origin: None,
        }
    }
}
