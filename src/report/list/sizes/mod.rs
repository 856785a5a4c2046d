//! `list --sizes`: where the bytes go, for choosing what to cut.

mod kernels;
mod savings;
mod text;
mod totals;

use serde::Serialize;

use crate::arch::Selector;
use crate::demangle::Demangler;
use crate::inventory::Inventory;
use crate::judge::support::{Table, Without};
pub(super) use kernels::by_kernel;
pub(in crate::report) use kernels::shares;
use kernels::{KernelSize, TemplateSize};
use savings::Saving;
use totals::{SourceSize, TargetSize};

/// Every list has its largest first.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct Sizes<'a> {
    /// Of the packages or files that were given, where that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    package_bytes: Option<u64>,
    targets: Vec<TargetSize>,
    sources: Vec<SourceSize<'a>>,
    templates: Vec<TemplateSize>,
    kernels: Vec<KernelSize<'a>>,
    savings: Vec<Saving>,
    #[serde(skip_serializing_if = "Option::is_none")]
    without: Option<Without>,
}

impl<'a> Sizes<'a> {
    /// There is no `table` under a filter: what a GPU chooses says nothing of the part that it leaves.
    pub(super) fn new(
        inventory: &'a Inventory,
        table: Option<&Table>,
        without: &[Selector],
        demangler: Demangler,
    ) -> Self {
        let kernels = by_kernel(inventory);
        Self {
            package_bytes: totals::package_bytes(inventory),
            targets: totals::by_target(inventory),
            sources: totals::by_source(inventory),
            templates: kernels::by_template(&kernels, demangler),
            savings: table.map(|table| savings::find(table, &kernels)).unwrap_or_default(),
            without: table.filter(|_| !without.is_empty()).map(|it| Without::new(it, without)),
            kernels,
        }
    }
}
