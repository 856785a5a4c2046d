//! Renders inventories and reports.

mod json;
mod numbers;

use std::io::{self, Write};

use crate::check::Report;
use crate::demangle::Demangler;
use crate::inventory::{Depth, Inventory, Problem};
use crate::pattern::Pattern;
pub(crate) use numbers::{counted, size};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Table,
    Json,
    Html,
    Tsv,
    Sarif,
    Junit,
    Markdown,
    Github,
}

impl Format {
    pub(crate) const FOR_LISTINGS: &[Self] = &[Self::Table, Self::Json, Self::Html, Self::Tsv];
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
            Self::Sarif => "sarif",
            Self::Junit => "junit",
            Self::Markdown => "markdown",
            Self::Github => "github",
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Look {
    width: usize,
    colour: bool,
    unfolded: bool,
}
impl Look {
    pub(crate) fn new(width: usize, colour: bool, unfolded: bool) -> Self {
        Self { width, colour, unfolded }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Views {
    pub(crate) kernels: bool,
    pub(crate) images: bool,
    pub(crate) sizes: bool,
}
impl Views {
    pub(crate) fn depth(self, format: Format) -> Depth {
        if format == Format::Json && !self.kernels { Depth::Targets } else { Depth::Names }
    }
}

pub(crate) struct Filter;
impl Filter {
    pub(crate) fn new(_: &[String], _: &[Pattern]) -> Result<Self, String> {
        Ok(Self)
    }
    pub(crate) fn depth(&self) -> Depth {
        Depth::Targets
    }
}

pub(crate) struct Listing(Inventory);
impl Listing {
    pub(crate) fn new(inventory: Inventory, _: Depth, _: Views, _: &Filter, _: Demangler) -> Self {
        Self(inventory)
    }
    pub(crate) fn inventory(&self) -> &Inventory {
        &self.0
    }
    pub(crate) fn remarks_beside(&self, _: Format) -> Vec<Problem> {
        Vec::new()
    }
    pub(crate) fn write(&self, _: Format, out: &mut dyn Write, _: Look) -> io::Result<()> {
        json::write(out, &self.0)
    }
}

/// The outcome of `check` or `diff`, with what was judged.
pub(crate) struct Judgement<'a> {
    pub(crate) report: &'a Report,
    pub(crate) inventory: &'a Inventory,
    /// The earlier side of a diff.
    pub(crate) old: Option<&'a Inventory>,
    pub(crate) demangler: Demangler,
}
impl Judgement<'_> {
    pub(crate) fn write(&self, _: Format, out: &mut dyn Write, _: Look) -> io::Result<()> {
        json::write_report(out, self.report)
    }
}

pub(crate) fn write_error(out: &mut dyn Write, message: &str, _: Look) -> io::Result<()> {
    writeln!(out, "error: {message}")
}
pub(crate) fn write_remarks(
    out: &mut dyn Write,
    problems: &[Problem],
    _: &[Problem],
    _: Look,
) -> io::Result<()> {
    problems.iter().try_for_each(|problem| {
        writeln!(out, "error: {}: {}", problem.path.join("/"), problem.message)
    })
}
