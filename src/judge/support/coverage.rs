//! The matrix of binaries against GPUs that ends a check.

use std::collections::BTreeSet;

use serde::Serialize;

use super::{Entry, Row, Support, Table, Tally, artifact_name};
use crate::judge::loader::Goal;

/// How each binary fares on each GPU or target.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Coverage {
    /// The GPUs and targets that were requested; without a request, the GPUs the build has code for.
    pub columns: Vec<String>,
    pub rows: Vec<CoverageRow>,
}

/// One binary, static archive or folder of loose files.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CoverageRow {
    /// The package or installed distribution that it belongs to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifact: Option<String>,
    pub path: Vec<String>,
    /// One per column; `None` where the column does not apply to this binary.
    pub cells: Vec<Option<Cell>>,
}

/// One binary on one GPU.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Cell {
    pub support: Support,
    /// How many of `kernels` launch.
    pub launching: usize,
    pub kernels: usize,
    /// The oldest driver that would do, as `--driver` spells it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oldest_driver: Option<String>,
}

/// Each has a name, and the goals that go by it: `sm_80` may be both expected and a GPU.
pub(crate) struct Columns(Vec<(String, Vec<Goal>)>);

impl Columns {
    pub(crate) fn new(table: &Table) -> Self {
        let mut goals: Vec<_> = table.requests.iter().flat_map(|it| it.named_goals()).collect();
        goals.sort_by_key(|(_, goal)| !goal.is_image());
        let speaks_for_itself =
            |row: &&Row| !(row.request.asks() || row.is_left_out() || row.request.is_spared);
        let mut own =
            Vec::from_iter(table.rows.iter().filter(speaks_for_itself).flat_map(Row::own_goals));
        own.sort_by_key(|goal| (goal.target(), *goal));
        own.dedup();
        goals.extend(own.into_iter().map(|goal| (goal.to_string(), goal)));
        let mut columns = Vec::<(String, Vec<Goal>)>::new();
        for (name, goal) in goals {
            match columns.iter_mut().find(|(other, _)| *other == name) {
                Some((_, namesakes)) if namesakes.contains(&goal) => {}
                Some((_, namesakes)) => namesakes.push(goal),
                None => columns.push((name, vec![goal])),
            }
        }
        Self(columns)
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.0.iter().map(|(name, _)| name.clone()).collect()
    }

    /// What a row is put to: its request's goals, or without any, those of the whole input.
    pub(crate) fn entries<'a>(&self, row: &'a Row<'a>) -> Vec<Entry<'a>> {
        let mut goals: Vec<_> = row.request.goals().collect();
        if row.request.is_spared {
            goals.extend(row.own_goals());
        } else if goals.is_empty() {
            goals.extend(self.0.iter().flat_map(|(_, goals)| goals).collect::<BTreeSet<_>>());
        }
        goals.retain(|&goal| !row.is_left_out() && row.answers_for(goal));
        goals.into_iter().map(|goal| row.entry(goal)).collect()
    }

    /// `None` if no column applies.
    pub(crate) fn row(&self, row: &Row, entries: &[Entry]) -> Option<CoverageRow> {
        let asked: Vec<_> = row.request.named_goals().collect();
        let worst = |(name, goals): &(String, Vec<Goal>)| {
            let applies = |goal: Goal| match &asked[..] {
                [] => !row.request.is_spared && goals.contains(&goal),
                asked => asked.iter().any(|it| it.0 == *name && it.1 == goal),
            };
            let tallies = entries.iter().filter(|entry| applies(entry.goal)).map(Entry::tally);
            tallies.max_by_key(|tally| tally.support).map(Cell::from)
        };
        let cells: Vec<_> = self.0.iter().map(worst).collect();
        cells.iter().any(Option::is_some).then(|| CoverageRow {
            artifact: row.subject.artifact().map(|id| artifact_name(row.inventory(), id)),
            path: row.subject.path.clone(),
            cells,
        })
    }
}

impl From<Tally> for Cell {
    fn from(Tally { support, launching, kernels, oldest_driver, .. }: Tally) -> Self {
        let launching = if support == Support::NotJudged { 0 } else { launching };
        Self { support, launching, kernels, oldest_driver: oldest_driver.map(|it| it.to_string()) }
    }
}

impl Table<'_> {
    pub(crate) fn coverage(&self) -> Coverage {
        let columns = Columns::new(self);
        let rows = self.rows.iter().filter_map(|row| columns.row(row, &columns.entries(row)));
        Coverage { rows: rows.collect(), columns: columns.names() }
    }
}
