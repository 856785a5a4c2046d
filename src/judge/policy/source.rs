//! The text of a policy, and TOML values that know their line.

use std::fmt::Display;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::arch::dialect::did_you_mean;
use crate::pattern::Pattern;

pub(super) struct Source<'a> {
    name: &'a str,
    text: &'a str,
    /// The working directory, from the policy's folder.
    below: &'a str,
    /// Where each line ends.
    line_ends: Vec<usize>,
}

impl<'a> Source<'a> {
    pub(super) fn new(name: &'a str, text: &'a str, below: &'a str) -> Self {
        Self {
            name,
            text,
            below,
            line_ends: memchr::memchr_iter(b'\n', text.trim_end().as_bytes()).collect(),
        }
    }

    pub(super) fn parse(&self) -> Result<Spanned<DeValue<'a>>, String> {
        match DeTable::parse(self.text) {
            Ok(table) => Ok(Spanned::new(table.span(), DeValue::Table(table.into_inner()))),
            Err(error) => Err(self.error(error.span().map_or(0, |at| at.start), error.message())),
        }
    }

    fn line(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|&end| end < offset) + 1
    }

    fn error(&self, offset: usize, message: impl Display) -> String {
        let line = self.line(offset);
        let text = self.text.lines().nth(line - 1).unwrap_or_default();
        let printable = |letter: char| if letter.is_control() { ' ' } else { letter };
        let text: String = text.chars().take(200).map(printable).collect();
        format!("{}:{line}: {message}\n  {line} | {}", self.name, text.trim())
    }
}

/// A value, with the key it was given under.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    source: &'a Source<'a>,
    pub(super) key: &'a str,
    value: &'a DeValue<'a>,
    offset: usize,
}

impl<'a> Node<'a> {
    pub(super) fn root(source: &'a Source<'a>, value: &'a Spanned<DeValue<'a>>) -> Self {
        Self { source, key: "the policy", value: value.get_ref(), offset: 0 }
    }

    pub(super) fn line(self) -> usize {
        self.source.line(self.offset)
    }

    pub(super) fn error(self, message: impl Display) -> String {
        self.source.error(self.offset, message)
    }

    /// The error for a value of the wrong type.
    pub(super) fn expected(self, what: &str) -> String {
        self.error(format!("`{}` must be {what}", self.key))
    }

    pub(super) fn string(self) -> Result<&'a str, String> {
        self.value.as_str().ok_or_else(|| self.expected("text in quotes"))
    }

    /// Text, or a number as it was typed: `drivers = [535]` means `"535"`.
    pub(super) fn text(self) -> Result<&'a str, String> {
        match self.value {
            DeValue::Integer(number) if number.radix() == 10 => Ok(number.as_str()),
            DeValue::Float(number) => Ok(number.as_str()),
            _ => self.string(),
        }
    }

    /// Reads the text with `parse`, whose error gets this line.
    pub(super) fn read<T>(self, parse: impl Fn(&str) -> Result<T, String>) -> Result<T, String> {
        parse(self.text()?).map_err(|message| self.error(message))
    }

    /// A glob for paths. These are matched as they were given, so one that leads from the policy's
    /// folder through the working directory starts there.
    pub(super) fn path(self, glob: &str) -> Result<Pattern, String> {
        let (glob, below) = (glob.strip_prefix("./").unwrap_or(glob), self.source.below);
        let glob = match glob.strip_prefix(below).filter(|_| !below.is_empty()) {
            Some("" | "/") => "*",
            rest => rest.and_then(|rest| rest.strip_prefix('/')).unwrap_or(glob),
        };
        Pattern::new(glob).map_err(|message| self.error(message))
    }

    pub(super) fn flag(self) -> Result<bool, String> {
        self.value.as_bool().ok_or_else(|| self.expected("true or false, without quotes"))
    }

    /// The elements of an array; any other value stands for an array of itself.
    pub(super) fn items(self) -> Vec<Self> {
        let element = |item: &'a Spanned<DeValue<'a>>| Self {
            value: item.get_ref(),
            offset: item.span().start,
            ..self
        };
        self.value
            .as_array()
            .map_or_else(|| vec![self], |array| array.iter().map(element).collect())
    }

    /// The entries of a table, in the order of the file.
    pub(super) fn entries(self) -> Result<Vec<Self>, String> {
        let table = self.value.as_table().ok_or_else(|| self.expected("a table"))?;
        let mut entries = Vec::new();
        for (key, value) in table {
            let offset = key.span().start;
            entries.push(Self { key: key.get_ref(), value: value.get_ref(), offset, ..self });
        }
        entries.sort_by_key(|entry| entry.offset);
        Ok(entries)
    }

    pub(super) fn get(self, key: &str) -> Option<Self> {
        self.entries().ok()?.into_iter().find(|entry| normal(entry.key) == key)
    }

    pub(super) fn require(self, key: &str) -> Result<Self, String> {
        self.get(key).ok_or_else(|| self.error(format!("each {} needs a `{key}`", self.key)))
    }

    /// Refuses a table with a key that is not among `known`, or is there in two spellings.
    pub(super) fn only(self, known: &[&str]) -> Result<(), String> {
        let mut seen = Vec::new();
        for entry in self.entries()? {
            let key = normal(entry.key);
            if seen.contains(&key) {
                return Err(entry.error(format!("`{key}` is given twice")));
            }
            if !known.contains(&&*key) {
                let hint = key_hint(&key, known);
                return Err(
                    entry.error(format!("`{}` is not a key of {}{hint}", entry.key, self.key))
                );
            }
            seen.push(key);
        }
        Ok(())
    }
}

/// Keys and words read the same in any letter case, and with `_` for `-`.
pub(super) fn normal(word: &str) -> String {
    word.trim().to_ascii_lowercase().replace('_', "-")
}

fn key_hint(key: &str, known: &[&str]) -> String {
    let synonym = match key {
        "expect" | "archs" | "architectures" => "targets",
        "kernel" | "kernels" => "required-kernels",
        "deny" | "allow" => "rules",
        _ => key,
    };
    match did_you_mean(synonym, known) {
        hint if hint.is_empty() => format!("; it takes {}", known.join(", ")),
        hint => hint,
    }
}
