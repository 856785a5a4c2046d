//! What is said of a fault or violation, and the phrases that all share.

use std::borrow::Cow;
use std::fmt::Display;

#[derive(Clone, PartialEq)]
pub(crate) struct Wording {
    /// The headline. It never holds a kernel's name.
    pub(crate) message: String,
    /// What is said of the kernels, after their count.
    pub(crate) kernels_phrase: &'static str,
    pub(crate) details: Vec<String>,
    /// The error that a user would see; `{kernel}` stands for the first kernel.
    pub(crate) at_run_time: Option<Cow<'static, str>>,
    pub(crate) help: String,
}

impl Wording {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            kernels_phrase: "cannot launch",
            details: Vec::new(),
            at_run_time: None,
            help: String::new(),
        }
    }

    pub(crate) fn kernels(self, kernels_phrase: &'static str) -> Self {
        Self { kernels_phrase, ..self }
    }

    pub(crate) fn detail(self, line: impl Into<String>) -> Self {
        self.details([line.into()])
    }

    pub(crate) fn details(mut self, lines: impl IntoIterator<Item = String>) -> Self {
        self.details.extend(lines);
        self
    }

    pub(crate) fn at_run_time(self, error: Option<impl Into<Cow<'static, str>>>) -> Self {
        Self { at_run_time: error.map(Into::into), ..self }
    }

    /// For kernels that lack something and launch all the same.
    pub(crate) fn harmless(self) -> Self {
        Self { kernels_phrase: "affected", at_run_time: None, ..self }
    }

    pub(crate) fn help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }
}

pub(crate) fn file_name(path: &[String]) -> &str {
    let last = path.last().map_or("", |last| last.trim_end_matches(std::path::is_separator));
    last.rsplit(std::path::is_separator).next().unwrap_or_default()
}

/// The last step of a path that any system may have written.
pub(crate) fn base_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).next().unwrap_or(path)
}

/// `a, b, c`, folded with a count if it is long.
pub(crate) fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    folded(items, 16)
}

pub(crate) fn folded<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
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
