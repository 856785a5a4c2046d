//! The rules, by name.

mod table;

use std::fmt;

use serde::{Deserialize, Serialize};

/// A rule of `check` or `diff`. Prints as its name, such as `missing-target`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Rule {
    NoDeviceCode,
    MissingTarget,
    PartialTarget,
    MissingKernel,
    DriverTooOld,
    UnlinkedIr,
    SubgroupSize,
    MissingSidecar,
    JitOnly,
    UnexpectedTarget,
    NoForwardPtx,
    HollowKernel,
    SizeBudget,
    StaleWaiver,
    LostTarget,
    LostKernel,
}

impl Rule {
    pub(crate) const ALL: [Self; 16] = [
        Self::NoDeviceCode,
        Self::MissingTarget,
        Self::PartialTarget,
        Self::MissingKernel,
        Self::DriverTooOld,
        Self::UnlinkedIr,
        Self::SubgroupSize,
        Self::MissingSidecar,
        Self::JitOnly,
        Self::UnexpectedTarget,
        Self::NoForwardPtx,
        Self::HollowKernel,
        Self::SizeBudget,
        Self::StaleWaiver,
        Self::LostTarget,
        Self::LostKernel,
    ];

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
        table::entry(self).summary
    }

    /// What `fatscope explain` prints.
    pub(crate) fn explanation(self) -> String {
        let entry = table::entry(self);
        let mut text = format!("{self} (default: {})\n\n", entry.level);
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

#[cfg(test)]
mod tests {
    use super::*;

    fn manual() -> String {
        let mut page = String::from(
            "# Rules\n\n\
             `fatscope explain RULE` prints the same text. `--deny RULE` makes a rule an error, and\n\
             `--allow RULE` turns it off. [verdicts.md](verdicts.md) says what is judged, and how.\n\n\
             <!-- Generated from src/check/rule/table.rs: UPDATE_DOCS=1 cargo test --lib rule:: -->\n\n\
             | Rule | Default | Fires when |\n|---|---|---|\n",
        );
        for rule in Rule::ALL {
            let entry = table::entry(rule);
            page += &format!("| [`{rule}`](#{rule}) | {} | {} |\n", entry.level, entry.summary);
        }
        for rule in Rule::ALL {
            let entry = table::entry(rule);
            page += &format!("\n## {rule}\n\n{}\n", entry.about);
            for (heading, items) in entry.sections() {
                page += &format!("\n**{heading}**\n\n");
                items.iter().for_each(|item| page += &format!("- {item}\n"));
            }
        }
        page
    }

    #[test]
    fn the_manual_is_generated_from_the_table() {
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
            assert_eq!(Rule::parse(&rule.to_string()), Ok(rule));
        }
    }

    #[test]
    fn a_near_miss_gets_a_suggestion() {
        assert!(Rule::parse("missing_targets").unwrap_err().contains("`missing-target`?"));
        assert!(Rule::parse("everything").unwrap_err().contains("fatscope explain"));
    }
}
