//! What a rule is made of, and how it is named and explained.

use std::fmt;

use serde::Serialize;

use super::diff::Change;
use super::hearing::Hearing;
use super::{Examination, Level, Rule, Violation};

pub(super) struct Definition {
    /// When it fires, in one line.
    pub(super) summary: &'static str,
    pub(super) about: &'static str,
    pub(super) at_run_time: &'static [&'static str],
    pub(super) causes: &'static [&'static str],
    pub(super) fixes: &'static [&'static str],
    /// The first one's level is the one that the manual gives for the rule.
    pub(super) kinds: &'static [&'static Kind],
    /// It is looked for only on request.
    pub(super) is_optional: bool,
    pub(super) on_subject: for<'a> fn(&Hearing<'a>) -> Vec<Violation<'a>>,
    pub(super) on_release: for<'a> fn(&'a Examination<'a>) -> Vec<Violation<'a>>,
    pub(super) on_change: for<'a> fn(&'a Change<'a>) -> Option<Violation<'a>>,
}

impl Definition {
    /// Says nothing and finds nothing.
    pub(super) const SILENT: Self = Self {
        summary: "",
        about: "",
        at_run_time: &[],
        causes: &[],
        fixes: &[],
        kinds: &[],
        is_optional: false,
        on_subject: |_| Vec::new(),
        on_release: |_| Vec::new(),
        on_change: |_| None,
    };

    fn level(&self) -> String {
        if self.is_optional { "off".to_owned() } else { self.kinds[0].level.to_string() }
    }

    fn sections(&self) -> Vec<(&str, Vec<String>)> {
        let owned = |items: &[&str]| items.iter().map(|&item| item.to_owned()).collect::<Vec<_>>();
        let kind = |kind: &&Kind| format!("`{}` ({}): {}", kind.name, kind.level, kind.meaning);
        let mut sections = vec![
            ("Kinds", self.kinds.iter().map(kind).collect()),
            ("At run time", owned(self.at_run_time)),
            ("Usual causes", owned(self.causes)),
            ("Fix", owned(self.fixes)),
        ];
        sections.retain(|(_, items)| !items.is_empty());
        sections
    }
}

/// One of the faults that a rule reports. Its name is frozen, as JSON and waivers use it.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kind {
    pub(crate) rule: Rule,
    pub(crate) name: &'static str,
    pub(crate) level: Level,
    meaning: &'static str,
    /// Its kernels do not launch on its goal, which a policy may accept as a gap.
    pub(crate) is_gap: bool,
    /// It is reported even when its rule is turned off.
    pub(crate) is_persistent: bool,
    /// Only `diff` reports it.
    pub(crate) is_change: bool,
}

impl Kind {
    pub(super) const fn new(
        rule: Rule,
        name: &'static str,
        level: Level,
        meaning: &'static str,
    ) -> Self {
        Self { rule, name, level, meaning, is_gap: false, is_persistent: false, is_change: false }
    }

    pub(super) const fn gap(self) -> Self {
        Self { is_gap: true, ..self }
    }

    pub(super) const fn persistent(self) -> Self {
        Self { is_persistent: true, ..self }
    }

    pub(super) const fn change(self) -> Self {
        Self { is_change: true, ..self }
    }
}

impl Rule {
    pub(crate) fn kinds(self) -> &'static [&'static Kind] {
        self.definition().kinds
    }

    /// Finds a rule by name; the error suggests a near miss.
    pub(crate) fn parse(name: &str) -> Result<Self, String> {
        let distance = |rule: &Self| strsim::damerau_levenshtein(&rule.to_string(), name);
        match Self::ALL.into_iter().min_by_key(distance) {
            Some(rule) if distance(&rule) == 0 => Ok(rule),
            Some(rule) if distance(&rule) <= name.len() / 3 => {
                Err(format!("`{name}` is not a rule; did you mean `{rule}`?"))
            }
            _ => Err(format!("`{name}` is not a rule; `fatscope explain` lists them")),
        }
    }

    /// When it fires, in one line.
    pub(crate) fn summary(self) -> &'static str {
        self.definition().summary
    }

    /// What `fatscope explain` prints.
    pub(crate) fn explanation(self) -> String {
        let entry = self.definition();
        let mut text = format!("{self} (default: {})\n\n", entry.level());
        text += &wrapped(entry.about, "", "");
        for (heading, items) in entry.sections() {
            text += &format!("\n{heading}:\n");
            items.iter().for_each(|item| text += &wrapped(item, "  - ", "    "));
        }
        text
    }
}

fn wrapped(text: &str, first_indent: &str, indent: &str) -> String {
    const WIDTH: usize = 80;
    let mut lines = vec![first_indent.to_owned()];
    for (at, word) in text.split(' ').enumerate() {
        match lines.last_mut() {
            Some(line) if at == 0 => line.push_str(word),
            Some(line) if line.len() + 1 + word.len() <= WIDTH => *line += &format!(" {word}"),
            _ => lines.push(format!("{indent}{word}")),
        }
    }
    lines.join("\n") + "\n"
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn manual() -> String {
        let mut page = String::from(
            "# Rules\n\n\
             `fatscope explain RULE` prints the same text. `--deny RULE` makes a rule an error, and\n\
             `--allow RULE` turns it off. [verdicts.md](verdicts.md) says what is judged, and how.\n\n\
             <!-- Generated from src/judge/check/rules: UPDATE_DOCS=1 cargo test --lib rule:: -->\n\n\
             | Rule | Default | Fires when |\n|---|---|---|\n",
        );
        for rule in Rule::ALL {
            let entry = rule.definition();
            page += &format!("| [`{rule}`](#{rule}) | {} | {} |\n", entry.level(), entry.summary);
        }
        for rule in Rule::ALL {
            let entry = rule.definition();
            page += &format!("\n## {rule}\n\n{}\n", entry.about);
            for (heading, items) in entry.sections() {
                page += &format!("\n**{heading}**\n\n");
                items.iter().for_each(|item| page += &format!("- {item}\n"));
            }
        }
        page
    }

    #[test]
    fn the_manual_is_generated_from_the_rules() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/rules.md");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, manual()).unwrap();
        }
        let is_current = std::fs::read_to_string(path).unwrap() == manual();
        assert!(is_current, "docs/rules.md is stale; run this test with UPDATE_DOCS=1");
    }

    #[test]
    fn every_rule_is_explained_within_80_columns() {
        for rule in Rule::ALL {
            let text = rule.explanation();
            assert!(text.contains("Usual causes:") && text.contains("Fix:"), "{rule}");
            assert!(text.lines().all(|line| line.len() <= 80), "{text}");
            let names: std::collections::BTreeSet<_> =
                rule.kinds().iter().map(|it| it.name).collect();
            assert_eq!(names.len(), rule.kinds().len(), "{rule} has two kinds of one name");
            assert!(rule.kinds().iter().all(|kind| kind.rule == rule), "{rule}");
            assert_eq!(Rule::parse(&rule.to_string()), Ok(rule));
        }
    }

    #[test]
    fn a_near_miss_gets_a_suggestion() {
        assert!(Rule::parse("missing_targets").unwrap_err().contains("`missing-target`?"));
        assert!(Rule::parse("everything").unwrap_err().contains("fatscope explain"));
    }
}
