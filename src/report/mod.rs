//! Renders inventories and reports.

pub(crate) mod diagnosis;
mod findings;
mod groups;
mod html;
mod json;
mod list;
mod names;
pub(crate) mod releases;
mod table;
mod terminal;
mod text;
mod uris;

use crate::numbers;
pub(crate) use crate::numbers::{counted, size};
pub(crate) use findings::Judgement;
pub use findings::ReportFormat;
pub(crate) use list::{Filter, Listing, Views};
pub(crate) use terminal::{Look, write_error, write_remarks};
pub(crate) use text::{line_guard, plain};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Table,
    Json,
    Html,
    Tsv,
    Uri,
    Sarif,
    Junit,
    Markdown,
    Github,
}

impl Format {
    pub(crate) const FOR_LISTINGS: &[Self] =
        &[Self::Table, Self::Json, Self::Html, Self::Tsv, Self::Markdown, Self::Uri];
    pub(crate) const FOR_FINDINGS: &[Self] = &[
        Self::Table,
        Self::Json,
        Self::Html,
        Self::Sarif,
        Self::Junit,
        Self::Markdown,
        Self::Github,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::Json => "json",
            Self::Html => "html",
            Self::Tsv => "tsv",
            Self::Uri => "uri",
            Self::Sarif => "sarif",
            Self::Junit => "junit",
            Self::Markdown => "markdown",
            Self::Github => "github",
        }
    }
}

#[cfg(test)]
mod tests;
