//! What a rule is made of, and how it is named and explained.

use super::{Context, Demands, Violation};
use crate::inventory::Problem;
use crate::judge::diff::Change;
use crate::judge::kind::{Kind, Level, Rule};
use crate::judge::loader::faults;
use crate::judge::support::Table;

pub(super) struct Definition {
    /// When it fires, in one line.
    pub(super) summary: &'static str,
    pub(super) about: &'static str,
    pub(super) at_run_time: &'static [&'static str],
    pub(super) causes: &'static [&'static str],
    pub(super) fixes: &'static [&'static str],
    /// The first one's level is the one that the manual gives for the rule.
    pub(super) kinds: &'static [&'static Kind],
    pub(super) on_subject: for<'a> fn(&Context<'a>) -> Vec<Violation<'a>>,
    pub(super) on_release: for<'a> fn(&'a Table<'a>, &'a Demands) -> Vec<Violation<'a>>,
    /// Remarks on what was not checked, which belong to no finding.
    pub(super) notes: fn(&Context) -> Vec<Problem>,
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
        on_subject: |_| Vec::new(),
        on_release: |_, _| Vec::new(),
        notes: |_| Vec::new(),
        on_change: |_| None,
    };
}

/// What the rules find in one row, and what they remark on.
pub(crate) fn on_row<'a>(context: &Context<'a>) -> (Vec<Violation<'a>>, Vec<Problem>) {
    let definitions = Rule::ALL.map(Rule::definition);
    let mut violations = context.faults();
    violations.extend(definitions.iter().flat_map(|it| (it.on_subject)(context)));
    violations.extend(super::missing_target::unexplained(context, &violations));
    (violations, definitions.iter().flat_map(|it| (it.notes)(context)).collect())
}

/// What no single binary answers for.
pub(crate) fn on_release<'a>(table: &'a Table<'a>, demands: &'a Demands) -> Vec<Violation<'a>> {
    Rule::ALL.iter().flat_map(|rule| (rule.definition().on_release)(table, demands)).collect()
}

pub(crate) fn on_change<'a>(change: &'a Change<'a>) -> impl Iterator<Item = Violation<'a>> {
    Rule::ALL.into_iter().filter_map(|rule| (rule.definition().on_change)(change))
}

impl Rule {
    /// Its own, then those of the loader's faults that are reported under it.
    pub(crate) fn kinds(self) -> Vec<&'static Kind> {
        let faults = faults::kinds().filter(|kind| kind.rule == self);
        self.definition().kinds.iter().copied().chain(faults).collect()
    }

    fn level(self) -> Level {
        self.definition().kinds[0].level
    }

    fn sections(self) -> Vec<(&'static str, Vec<String>)> {
        let entry = self.definition();
        let owned = |items: &[&str]| items.iter().map(|&item| item.to_owned()).collect::<Vec<_>>();
        let kind = |kind: &Kind| format!("`{}` ({}): {}", kind.name, kind.level, kind.meaning);
        let mut sections = vec![
            ("Kinds", self.kinds().into_iter().map(kind).collect()),
            ("At run time", owned(entry.at_run_time)),
            ("Usual causes", owned(entry.causes)),
            ("Fix", owned(entry.fixes)),
        ];
        sections.retain(|(_, items)| !items.is_empty());
        sections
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
        let mut text = format!("{self} (default: {})\n\n", self.level());
        text += &wrapped(entry.about, "", "");
        for (heading, items) in self.sections() {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn manual() -> String {
        let mut page = String::from(
            "# Rules\n\n\
             `fatscope explain RULE` prints the same text. `--deny RULE` makes a rule an error, and\n\
             `--allow RULE` turns it off. [verdicts.md](verdicts.md) says what is judged, and how.\n\n\
             <!-- Generated from src/judge: UPDATE_DOCS=1 cargo test --lib generated -->\n\n\
             | Rule | Default | Fires when |\n|---|---|---|\n",
        );
        for rule in Rule::ALL {
            let entry = rule.definition();
            page += &format!("| [`{rule}`](#{rule}) | {} | {} |\n", rule.level(), entry.summary);
        }
        for rule in Rule::ALL {
            let entry = rule.definition();
            page += &format!("\n## {rule}\n\n{}\n", entry.about);
            for (heading, items) in rule.sections() {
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
