//! What `check` and `diff` print.

pub(super) mod coverage;
mod doubtful;
mod github;
mod junit;
pub(super) mod markdown;
mod render;
mod sarif;
mod text;
mod wording;

use std::io::{self, Write};

use super::html::Page;
use super::terminal::Terminal;
use super::{Format, Look, json};
use crate::demangle::Demangler;
use crate::inventory::Inventory;
use crate::judge::check::Report;
pub use render::ReportFormat;
pub(super) use text::size_rows;
pub(super) use wording::{subject, unreadable};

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
            Format::Markdown => markdown::write(out, self, look.unfolded),
            Format::Html => {
                let Self { inventory, demangler, .. } = *self;
                Page {
                    inventory,
                    coverage: &self.report.coverage,
                    judgement: Some(self),
                    sizes_first: false,
                    demangler,
                    look,
                }
                .write(out)
            }
            Format::Table | Format::Tsv | Format::Uri => {
                text::write(&mut Terminal::new(out, look), self)
            }
        }
    }
}
