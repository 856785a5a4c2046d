//! Reports for users of the library.

use std::io::{self, Write};

use super::Judgement;
use crate::demangle::Demangler;
use crate::inventory::Inventory;
use crate::judge::check::Report;
use crate::limits::Limits;
use crate::report::{Format, Look};

/// A form in which a [`Report`] can be written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ReportFormat {
    /// What the command prints by default, in 100 columns and without colour.
    #[default]
    Table,
    Json,
    Html,
    Sarif,
    Junit,
    Markdown,
    /// Annotations for GitHub Actions.
    Github,
}

impl Report {
    /// Writes the report as `--format` would. `inventory` is the one that was checked, or the new
    /// side of a diff.
    ///
    /// ```
    /// use fatscope::{Policy, ReportFormat};
    ///
    /// let policy = Policy::from_toml("gpus = 'H100'")?;
    /// let bytes = std::fs::read("testdata/driver/one_unit_lacks_sm90")?;
    /// let inventory = fatscope::scan_bytes("app", &bytes, &policy.scan_options());
    /// let mut text = Vec::new();
    /// policy.check(&inventory).write(&mut text, ReportFormat::Table, &inventory)?;
    /// assert!(String::from_utf8(text)?.contains("app lacks H100 (sm_90) in 1 of 2 units"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn write(
        &self,
        mut out: impl Write,
        format: ReportFormat,
        inventory: &Inventory,
    ) -> io::Result<()> {
        let format = match format {
            ReportFormat::Table => Format::Table,
            ReportFormat::Json => Format::Json,
            ReportFormat::Html => Format::Html,
            ReportFormat::Sarif => Format::Sarif,
            ReportFormat::Junit => Format::Junit,
            ReportFormat::Markdown => Format::Markdown,
            ReportFormat::Github => Format::Github,
        };
        let demangler = Demangler { max_depth: Limits::default().demangle_depth, jobs: 1 };
        let judgement = Judgement { report: self, inventory, old: None, demangler };
        judgement.write(format, &mut out, Look::new(100, false, false))
    }
}
