//! Several rows together: how a package runs on a GPU.

use super::{Row, Support, Table, Tally};
use crate::arch::Gpu;
use crate::inventory::{ArtifactId, Binary};
use crate::judge::loader::{Goal, probes};

pub(crate) struct Summary<'a> {
    pub(crate) gpu: Gpu,
    pub(crate) tally: Tally,
    /// The paths of the rows that are partial or missing, those that lack most kernels first.
    pub(crate) short: Vec<&'a [String]>,
}

impl<'a> Summary<'a> {
    /// `None` if none of the rows is for the GPU's vendor.
    pub(crate) fn of(rows: impl IntoIterator<Item = &'a Row<'a>>, gpu: &Gpu) -> Option<Self> {
        let goal = Goal::Gpu(gpu.arch);
        let rows = rows.into_iter().filter(|row| row.answers_for(goal));
        let mut tallies: Vec<_> = rows.map(|row| (row.entry(goal).tally(), row)).collect();
        let tally = tallies.iter().map(|(tally, _)| *tally).reduce(Tally::plus)?;
        tallies.retain(|(it, _)| matches!(it.support, Support::Partial | Support::Missing));
        tallies.sort_by_key(|(it, _)| std::cmp::Reverse(it.kernels - it.launching));
        let short = tallies.into_iter().map(|(_, row)| &row.subject.path[..]).collect();
        Some(Self { gpu: gpu.clone(), tally, short })
    }
}

impl Table<'_> {
    /// The GPUs that run any of one artifact, or with `None` of them all: by vendor, oldest first.
    pub(crate) fn runs_on(&self, artifact: Option<ArtifactId>) -> Vec<Summary<'_>> {
        let rows: Vec<_> = self.rows_of(artifact).collect();
        let is_for_x86 = Binary::are_for_x86(rows.iter().flat_map(|row| row.subject.binaries()));
        let gpus = probes(&[self.inventory()]).into_iter();
        gpus.filter(|gpu| !(is_for_x86 && gpu.is_arm_only()))
            .filter_map(|gpu| Summary::of(rows.iter().copied(), &gpu))
            .filter(|summary| summary.tally.support <= Support::Partial)
            .collect()
    }
}
