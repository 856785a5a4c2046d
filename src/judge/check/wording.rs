//! What a rule says of a violation, and the phrases that rules share.

use std::borrow::Cow;
use std::fmt::Display;

use crate::judge::loader::{Subject, SubjectKind};
use crate::numbers::grouped;

pub(super) struct Wording {
    /// The headline. It never holds a kernel's name.
    pub(super) message: String,
    /// What is said of the kernels, after their count.
    pub(super) kernels_phrase: &'static str,
    pub(super) details: Vec<String>,
    /// The error that a user would see; `{kernel}` stands for the first kernel.
    pub(super) at_run_time: Option<Cow<'static, str>>,
    pub(super) help: String,
}

impl Wording {
    pub(super) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            kernels_phrase: "cannot launch",
            details: Vec::new(),
            at_run_time: None,
            help: String::new(),
        }
    }

    /// A headline that starts with the subject's name.
    pub(super) fn of(subject: &Subject, predicate: impl Display) -> Self {
        Self::new(format!("{} {predicate}", title(subject)))
    }

    pub(super) fn kernels(self, kernels_phrase: &'static str) -> Self {
        Self { kernels_phrase, ..self }
    }

    pub(super) fn detail(self, line: impl Into<String>) -> Self {
        self.details([line.into()])
    }

    pub(super) fn details(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.details.extend(lines);
        self
    }

    pub(super) fn at_run_time(self, error: Option<impl Into<Cow<'static, str>>>) -> Self {
        Self { at_run_time: error.map(Into::into), ..self }
    }

    /// For kernels that lack something and launch all the same.
    pub(super) fn harmless(self) -> Self {
        Self { kernels_phrase: "affected", at_run_time: None, ..self }
    }

    pub(super) fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }
}

/// What a headline calls a subject.
pub(super) fn title<'s>(subject: &'s Subject) -> Cow<'s, str> {
    let name = file_name(&subject.path);
    if subject.is_sidecar() {
        format!("the folder {name}").into()
    } else if subject.kind == SubjectKind::Loose && subject.members.len() > 1 {
        format!("the set of {} loose files in {name}", grouped(subject.members.len())).into()
    } else {
        name.into()
    }
}

pub(super) fn file_name(path: &[String]) -> &str {
    let last = path.last().map_or("", |last| last.trim_end_matches(std::path::is_separator));
    last.rsplit(std::path::is_separator).next().unwrap_or_default()
}

/// `a, b, c`, folded with a count if it is long.
pub(super) fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    folded(items, 16)
}

pub(super) fn folded<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match (items.next(), items.count()) {
        (None, _) => shown.join(", "),
        (Some(last), 0) => {
            shown.push(last.to_string());
            shown.join(", ")
        }
        (Some(_), rest) => format!("{} and {} more", shown.join(", "), rest + 1),
    }
}
