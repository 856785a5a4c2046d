//! What `list` prints.

mod details;
mod filter;
mod gpus;
mod markdown;
mod optional;
mod overview;
mod remarks;
mod resources;
mod sizes;
mod tsv;
mod variant;

use std::io::{self, Write};

use serde::Serialize;

use super::html::Page;
use super::terminal::{NORMAL, Terminal};
use super::{Format, Look, json, uris};
use crate::arch::Selector;
use crate::demangle::Demangler;
use crate::inventory::{Depth, Inventory, Problem};
use crate::judge::support::{Facts, Summary, Table};
pub(crate) use filter::Filter;
use overview::Overview;
pub(super) use overview::{remarks, totals};
pub(super) use remarks::unexplained;
use resources::Usage;
use sizes::Sizes;
pub(super) use sizes::shares;

/// The views asked for; with none, a listing is the overview.
#[derive(Clone, Default)]
pub(crate) struct Views {
    pub(crate) kernels: bool,
    pub(crate) images: bool,
    pub(crate) sizes: bool,
    /// The targets whose removal the sizes are to show.
    pub(crate) without: Vec<Selector>,
    pub(crate) resources: bool,
    pub(crate) variant_properties: bool,
}

impl Views {
    /// How far a scan must read to show these views in `format`. Only a full read says what runs.
    pub(crate) fn depth(&self, format: Format, filter: &Filter) -> Depth {
        let names_gpus = self.is_overview() && filter.is_empty();
        match format {
            _ if self.needs_weights(format) || self.resources || self.variant_properties => {
                Depth::Bodies
            }
            Format::Table | Format::Markdown if names_gpus => Depth::Bodies,
            // It may be saved for `diff`.
            Format::Json if self.kernels => Depth::Host,
            Format::Json if !self.images => Depth::Targets,
            _ => Depth::Names,
        }
    }

    pub(crate) fn needs_weights(&self, format: Format) -> bool {
        self.sizes || format == Format::Html
    }

    pub(crate) fn is_overview(&self) -> bool {
        !(self.kernels || self.images || self.sizes || self.resources || self.variant_properties)
    }
}

/// An inventory, narrowed by a filter and ready to be written in any format.
pub(crate) struct Listing {
    inventory: Inventory,
    views: Views,
    demangler: Demangler,
    is_narrowed: bool,
    /// Under `--target`, the overview is made beforehand, to count against the kernels left out.
    overview: Option<Overview>,
}

/// What `list` prints with `--format json`.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
struct Document<'a> {
    #[serde(flatten)]
    inventory: &'a Inventory,
    #[serde(skip_serializing_if = "Option::is_none")]
    sizes: Option<Sizes<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resources: Option<Vec<Usage<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variant_properties: Option<Vec<String>>,
}

impl Listing {
    pub(crate) fn new(
        mut inventory: Inventory,
        views: Views,
        filter: &Filter,
        demangler: Demangler,
        unfolded: bool,
    ) -> Self {
        let is_narrowed = !filter.is_empty() && !inventory.binaries.is_empty();
        inventory.filters.extend_from_slice(filter.as_typed());
        let mut overview = None;
        if is_narrowed {
            let mut remarks = filter.narrow_to_kernels(&mut inventory, demangler);
            overview =
                Some(Overview::new(&inventory, !unfolded).only(|target| filter.admits(target)));
            remarks.extend(filter.narrow_to_targets(&mut inventory));
            let notes = remarks.into_iter().map(|message| Problem { path: Vec::new(), message });
            inventory.notes.extend(notes);
        }
        Self { inventory, views, demangler, is_narrowed, overview }
    }

    pub(crate) fn inventory(&self) -> &Inventory {
        &self.inventory
    }

    /// What belongs on standard error beside `format`, which has no place for it or buries it.
    pub(crate) fn remarks_beside(&self, format: Format) -> Vec<Problem> {
        let mut remarks = self.inventory.notes.clone();
        remarks.extend((format == Format::Uri).then(|| uris::remark(&self.inventory)).flatten());
        if matches!(format, Format::Tsv | Format::Markdown | Format::Uri) {
            let excluded = self.inventory.excluded.iter().cloned();
            remarks.extend(excluded.map(|path| Problem { path, message: "excluded".to_owned() }));
            let emptiness = self.emptiness().filter(|_| self.inventory.problems.is_empty());
            remarks.extend(emptiness.map(|message| Problem { path: Vec::new(), message }));
        }
        remarks
    }

    pub(crate) fn write(&self, format: Format, out: &mut dyn Write, look: Look) -> io::Result<()> {
        let (inventory, demangler) = (&self.inventory, self.demangler);
        let facts = Facts::of(inventory).ok();
        let table = facts.as_ref().map(Table::of);
        let table = table.as_ref();
        match format {
            Format::Json => {
                let sizes = self.views.sizes.then(|| self.sizes(table));
                let resources = self.views.resources.then(|| resources::usages(inventory));
                let variant_properties = self
                    .views
                    .variant_properties
                    .then(|| variant::properties(inventory, &runs_on(table)));
                json::write(out, &Document { inventory, sizes, resources, variant_properties })
            }
            Format::Tsv => tsv::write(out, inventory, table, &self.views, demangler),
            Format::Uri => uris::write(out, inventory),
            Format::Markdown => markdown::write(out, inventory, &runs_on(table)),
            Format::Html => {
                let coverage = &table.map(Table::coverage).unwrap_or_default();
                Page {
                    inventory,
                    coverage,
                    judgement: None,
                    sizes_first: self.views.sizes,
                    demangler,
                    look,
                }
                .write(out)
            }
            _ => self.write_text(&mut Terminal::new(out, look), table),
        }
    }

    fn sizes(&self, table: Option<&Table>) -> Sizes<'_> {
        Sizes::new(&self.inventory, table, &self.views.without, self.demangler)
    }

    fn write_text(&self, terminal: &mut Terminal, table: Option<&Table>) -> io::Result<()> {
        let (inventory, look) = (&self.inventory, terminal.look);
        if let Some(message) = self.emptiness() {
            terminal.line(NORMAL, &message)?;
        } else {
            if self.views.is_overview() {
                match &self.overview {
                    Some(overview) => overview.write(terminal)?,
                    None => Overview::new(inventory, !look.unfolded).write(terminal)?,
                }
            }
            if self.views.images {
                details::write_images(terminal, inventory)?;
            }
            if self.views.kernels {
                details::write_kernels(terminal, inventory, self.demangler)?;
            }
            if self.views.sizes {
                self.sizes(table).write(terminal, self.demangler)?;
            }
            if self.views.resources {
                resources::write(terminal, inventory, self.demangler)?;
            }
            let gpus = runs_on(table);
            if self.views.variant_properties {
                variant::write(terminal, inventory, &gpus)?;
            }
            terminal.paragraph();
            overview::write_totals(terminal, inventory)?;
            if table.is_some() {
                gpus::write(terminal, inventory, &gpus)?;
            }
        }
        terminal.excluded(&inventory.excluded)?;
        terminal.notes(&unexplained(inventory))?;
        terminal.notes(&inventory.notes)?;
        terminal.paragraph();
        terminal.problems(&inventory.problems)
    }

    /// What to say if there is nothing to list.
    fn emptiness(&self) -> Option<String> {
        let inventory = &self.inventory;
        let place = match &inventory.inputs[..] {
            _ if !inventory.binaries.is_empty() => return None,
            _ if self.is_narrowed => return Some("no device code matches the filter".to_owned()),
            _ if !inventory.problems.is_empty() => {
                return Some("no device code could be read".to_owned());
            }
            [input] if input == "-" => "standard input".to_owned(),
            [input] => input.clone(),
            inputs => format!("any of the {} inputs", inputs.len()),
        };
        Some(match inventory.files {
            0 => format!("no device code in {place}: there was no file to read"),
            _ => format!("no device code in {place}"),
        })
    }
}

/// Nothing is claimed of an inventory that was narrowed, or not read in full.
fn runs_on<'a>(table: Option<&'a Table>) -> Vec<Summary<'a>> {
    table.filter(|table| table.is_complete()).map(|table| table.runs_on(None)).unwrap_or_default()
}

#[test]
fn the_schema_is_generated() {
    json::assert_schema_is_current::<Document>("inventory");
}
