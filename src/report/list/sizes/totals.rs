//! Sizes by target and by source file.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::arch::Target;
use crate::inventory::{ArtifactKind, Binary, Image, Inventory, Weight};

#[derive(Clone, Copy, Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct Total {
    pub(super) images: usize,
    pub(super) stored_bytes: u64,
    pub(super) bytes: u64,
    /// What the package would lose without these images.
    pub(super) cost_bytes: u64,
}

impl Total {
    fn add(&mut self, image: &Image, cost: u64) {
        self.images += 1;
        self.stored_bytes = self.stored_bytes.saturating_add(image.stored_bytes);
        self.bytes = self.bytes.saturating_add(image.bytes);
        self.cost_bytes = self.cost_bytes.saturating_add(cost);
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct TargetSize {
    pub(super) target: Target,
    #[serde(flatten)]
    pub(super) total: Total,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct SourceSize<'a> {
    /// `None` gathers the units that do not tell.
    pub(super) source: Option<&'a str>,
    #[serde(flatten)]
    pub(super) total: Total,
}

pub(super) fn by_target(inventory: &Inventory) -> Vec<TargetSize> {
    let mut totals: BTreeMap<Target, Total> = BTreeMap::new();
    for image in inventory.binaries.iter().flat_map(Binary::images) {
        totals.entry(image.target).or_default().add(image, Weight::of(image).bytes);
    }
    largest_first(totals).map(|(target, total)| TargetSize { target, total }).collect()
}

pub(super) fn by_source(inventory: &Inventory) -> Vec<SourceSize<'_>> {
    let mut totals: BTreeMap<Option<&str>, Total> = BTreeMap::new();
    for unit in inventory.binaries.iter().flat_map(|binary| &binary.units) {
        for image in &unit.images {
            let total = totals.entry(unit.source.as_deref()).or_default();
            total.add(image, Weight::of(image).whole_bytes);
        }
    }
    largest_first(totals).map(|(source, total)| SourceSize { source, total }).collect()
}

fn largest_first<K>(totals: BTreeMap<K, Total>) -> impl Iterator<Item = (K, Total)> {
    let mut totals: Vec<_> = totals.into_iter().collect();
    totals.sort_by_key(|(_, total)| Reverse(total.cost_bytes));
    totals.into_iter()
}

/// The size of the packages and loose files that hold the binaries.
pub(super) fn package_bytes(inventory: &Inventory) -> Option<u64> {
    let holders: BTreeSet<_> = inventory.binaries.iter().map(|binary| binary.artifact).collect();
    let mut total: u64 = 0;
    for holder in holders {
        let artifact = inventory.artifacts.get(holder?.0)?;
        // Costs are measured in the outermost package, and an installed one has no size of its own.
        let is_outermost = artifact.path.len() == 1 && artifact.kind != ArtifactKind::Installed;
        total = total.saturating_add(artifact.bytes.filter(|_| is_outermost)?);
    }
    Some(total)
}
