//! What `check` and `diff` print.

mod coverage;
mod github;
mod junit;
mod markdown;
mod sarif;
mod text;
mod wording;

use std::io::{self, Write};

use super::terminal::Terminal;
use super::{Format, Look, json};
use crate::check::Report;
use crate::demangle::Demangler;
use crate::inventory::Inventory;

/// The outcome of `check` or `diff`, with what was judged.
pub(crate) struct Judgement<'a> {
    pub(crate) report: &'a Report,
    /// For a diff, the later side.
    pub(crate) inventory: &'a Inventory,
    /// The earlier side of a diff.
    pub(crate) old: Option<&'a Inventory>,
    pub(crate) demangler: Demangler,
}

impl Judgement<'_> {
    pub(crate) fn write(&self, format: Format, out: &mut dyn Write, look: Look) -> io::Result<()> {
        match format {
            Format::Json => json::write_report(out, self.report),
            Format::Sarif => sarif::write(out, self),
            Format::Junit => junit::write(out, self),
            Format::Github => github::write(out, self),
            Format::Markdown => markdown::write(out, self),
            Format::Html | Format::Table | Format::Tsv => {
                text::write(&mut Terminal::new(out, look), self)
            }
        }
    }
}
