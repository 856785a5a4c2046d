//! Reads the values of options.

use std::ffi::OsStr;
use std::path::PathBuf;

use clap::builder::{
    OsStringValueParser, PossibleValue, PossibleValuesParser, StringValueParser, TypedValueParser,
};

use crate::judge::check::Rule;
use crate::limits::Limits;
use crate::report::Format;

pub(super) fn format(formats: &'static [Format]) -> impl TypedValueParser<Value = Format> {
    let names = PossibleValuesParser::new(formats.iter().map(|format| format.name()));
    names.try_map(|name| find_format(formats, &name))
}

fn find_format(formats: &[Format], name: &str) -> Result<Format, String> {
    formats.iter().copied().find(|format| format.name() == name).ok_or_else(|| {
        let names: Vec<_> = formats.iter().map(|format| format.name()).collect();
        format!("`{name}` is not one of this command's formats: {}", names.join(", "))
    })
}

/// One `--report FORMAT=FILE`.
#[derive(Clone)]
pub(super) struct ReportFile {
    pub(super) format: Format,
    pub(super) path: PathBuf,
}

pub(super) fn report_file(formats: &'static [Format]) -> impl TypedValueParser<Value = ReportFile> {
    OsStringValueParser::new().try_map(|value| {
        let value = value.to_str().ok_or("the file's name is not UTF-8")?;
        let (name, path) = value
            .split_once('=')
            .filter(|(_, path)| !path.is_empty())
            .ok_or("expected a format and a file, such as json=report.json")?;
        if path == "-" {
            return Err(format!("for standard output, use --format {name}"));
        }
        Ok(ReportFile { format: find_format(formats, name)?, path: path.into() })
    })
}

/// `Rule::parse`, with the names on offer to shell completion.
#[derive(Clone)]
pub(super) struct RuleParser;

impl TypedValueParser for RuleParser {
    type Value = Rule;

    fn parse_ref(
        &self,
        command: &clap::Command,
        argument: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<Rule, clap::Error> {
        let parser = StringValueParser::new().try_map(|name| Rule::parse(name.trim()));
        parser.parse_ref(command, argument, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(Rule::ALL.into_iter().map(|rule| PossibleValue::new(rule.to_string()))))
    }
}

/// One `--limit NAME=VALUE`.
#[derive(Clone)]
pub(super) struct LimitSetting {
    index: usize,
    value: u64,
}

impl LimitSetting {
    pub(super) fn apply(&self, limits: &mut Limits) {
        *limits.by_name()[self.index].1 = self.value;
    }
}

fn limit_names() -> Vec<&'static str> {
    Limits::default().by_name().iter().map(|(name, _)| *name).collect()
}

pub(super) fn limit_help() -> String {
    format!("Change a limit, such as image-bytes=16G [names: {}]", limit_names().join(", "))
}

pub(super) fn limit(text: &str) -> Result<LimitSetting, String> {
    let (name, value) =
        text.split_once('=').ok_or("expected a name and a value, such as image-bytes=16G")?;
    let names = limit_names();
    let index = names.iter().position(|known| *known == name.replace('_', "-"));
    Ok(LimitSetting {
        index: index.ok_or_else(|| format!("`{name}` is not a limit: {}", names.join(", ")))?,
        value: quantity(value)
            .ok_or_else(|| format!("`{value}` is not a number like 500 or 4G"))?,
    })
}

/// A whole number, with K, M, G or T for a power of 1024.
pub(super) fn quantity(text: &str) -> Option<u64> {
    let digits = text.trim_end_matches(char::is_alphabetic);
    let shift = match text[digits.len()..].to_ascii_uppercase().as_str() {
        "" | "B" => 0,
        "K" | "KB" | "KIB" => 10,
        "M" | "MB" | "MIB" => 20,
        "G" | "GB" | "GIB" => 30,
        "T" | "TB" | "TIB" => 40,
        _ => return None,
    };
    digits.trim().parse::<u64>().ok()?.checked_mul(1 << shift)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_takes_counts_and_sizes() {
        let mut limits = Limits::default();
        for setting in ["image-bytes=4G", "nesting=3", "name_length=2 KiB"] {
            limit(setting).unwrap().apply(&mut limits);
        }
        assert_eq!((limits.image_bytes, limits.nesting, limits.name_length), (4 << 30, 3, 2048));
        for bad in ["nesting", "nesting=", "nesting=-1", "depth=1", "names=4X", "names=99999999T"] {
            assert!(limit(bad).is_err(), "{bad}");
        }
    }
}
