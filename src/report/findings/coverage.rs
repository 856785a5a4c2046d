//! The coverage matrix, as words for every format and as a table for the terminal.

use std::io;
use std::ops::Range;

use anstyle::Style;

use crate::arch::Driver;
use crate::judge::check::{ArtifactVerdict, Report};
use crate::judge::support::{Cell, Coverage, CoverageRow, Support};
use crate::report::numbers::grouped;
use crate::report::table::{Column, Table, cell};
use crate::report::terminal::{ASIDE, BAD, DOUBTFUL, FAINT, GOOD, NORMAL, STRONG, Terminal};
use crate::report::text::{common_folder, cut_path, joined, plain};

const ROWS_SHOWN: usize = 30;

/// `native`, `JIT`, `3/4` for partial, `missing` or `not judged`; `-` where the column does not apply.
pub(in crate::report) fn word(cell: Option<&Cell>) -> String {
    let Some(cell) = cell else { return "-".to_owned() };
    match cell.support {
        Support::Native => "native".to_owned(),
        Support::Jit => "JIT".to_owned(),
        // What it lacks is no kernel.
        Support::Partial if cell.launching == cell.kernels => "partial".to_owned(),
        Support::Partial => format!("{}/{}", grouped(cell.launching), grouped(cell.kernels)),
        Support::Missing => "missing".to_owned(),
        Support::NotJudged => "not judged".to_owned(),
    }
}

/// Each row with its path, less the folder that they all share.
pub(in crate::report) fn named_rows<'c>(
    coverage: &'c Coverage,
    artifacts: &[ArtifactVerdict],
) -> Vec<(String, &'c CoverageRow)> {
    let paths: Vec<_> = coverage.rows.iter().map(|row| row.path.join("/")).collect();
    let folder = common_folder(paths.iter().map(|path| path.trim_end_matches('/'))).len();
    let packages = artifacts.iter().filter(|it| !it.is_argument && artifacts.len() > 1);
    let packages: foldhash::HashSet<_> = packages.map(|it| &it.name).collect();
    let name = |(path, row): (&String, &CoverageRow)| match &row.artifact {
        // A path shows neither the distribution that installed it, nor a package that all share.
        Some(artifact)
            if packages.contains(artifact) && !path[folder..].contains(artifact.as_str()) =>
        {
            format!("{} ({artifact})", &path[folder..])
        }
        _ => path[folder..].to_owned(),
    };
    paths.iter().zip(&coverage.rows).map(name).zip(&coverage.rows).collect()
}

/// Moves the best rows to the end if not all can be shown, so that only they are folded.
pub(super) fn worst_first(rows: &mut [(String, &CoverageRow)], shown: usize) {
    if rows.len() > shown {
        rows.sort_by_key(|(_, row)| {
            std::cmp::Reverse(row.cells.iter().flatten().map(|cell| cell.support).max())
        });
    }
}

/// For each column, the oldest driver that would do for every binary; `None` if no column has one.
pub(in crate::report) fn oldest_drivers(coverage: &Coverage) -> Option<Vec<&str>> {
    let oldest = |column: usize| {
        let cells = coverage.rows.iter().filter_map(|row| row.cells.get(column)?.as_ref());
        let drivers = cells.filter_map(|cell| cell.oldest_driver.as_deref());
        drivers.max_by_key(|driver| Driver::parse(driver).ok()).unwrap_or_default()
    };
    let drivers: Vec<_> = (0..coverage.columns.len()).map(oldest).collect();
    drivers.iter().any(|driver| !driver.is_empty()).then_some(drivers)
}

fn style(cell: Option<&Cell>) -> Style {
    match cell.map(|cell| cell.support) {
        None => FAINT,
        Some(Support::Native) => GOOD,
        Some(Support::Jit) => ASIDE,
        Some(Support::Partial) => DOUBTFUL,
        Some(Support::Missing | Support::NotJudged) => BAD,
    }
}

pub(super) fn write(terminal: &mut Terminal, report: &Report) -> io::Result<()> {
    let coverage = &report.coverage;
    if coverage.rows.is_empty() || coverage.columns.is_empty() {
        return Ok(());
    }
    let mut rows = named_rows(coverage, &report.artifacts);
    if !terminal.look.unfolded {
        worst_first(&mut rows, ROWS_SHOWN + 1);
    }
    let (shown, folded) = terminal.look.fold(&rows, ROWS_SHOWN);
    let drivers = oldest_drivers(coverage);

    let band = |columns: Range<usize>| {
        let gpus =
            coverage.columns[columns.clone()].iter().map(|name| (Column::Text, name.as_str()));
        let mut table =
            Table::new(&[(Column::Path, "coverage")].into_iter().chain(gpus).collect::<Vec<_>>());
        for (name, row) in shown {
            let cells = row.cells[columns.clone()].iter().map(Option::as_ref);
            table.row([cell(name)].into_iter().chain(cells.map(|cell| (style(cell), word(cell)))));
        }
        if let Some(drivers) = &drivers {
            table.row(
                ["oldest driver"]
                    .iter()
                    .chain(&drivers[columns])
                    .map(|text| (FAINT, (*text).to_owned())),
            );
        }
        table
    };
    let (count, width) = (coverage.columns.len(), terminal.look.width);
    let (whole, halves) =
        (band(0..count), [band(0..count.div_ceil(2)), band(count.div_ceil(2)..count)]);
    // Lists take a line for each different count, so two bands are shorter where there are many.
    let is_partial =
        |cell: &Option<Cell>| cell.as_ref().is_some_and(|it| it.support == Support::Partial);
    if whole.fits(width) {
        whole.write(terminal)?;
    } else if halves.iter().all(|half| half.fits(width))
        && shown.iter().any(|(_, row)| row.cells.iter().any(is_partial))
    {
        halves.into_iter().try_for_each(|half| half.write(terminal))?;
    } else {
        write_as_lists(terminal, &coverage.columns, shown, drivers)?;
    }
    terminal.more(0, folded.len(), "binaries, none worse than these")
}

/// For more GPUs than fit across: binaries that fare alike, then their GPUs by outcome.
fn write_as_lists(
    terminal: &mut Terminal,
    columns: &[String],
    rows: &[(String, &CoverageRow)],
    drivers: Option<Vec<&str>>,
) -> io::Result<()> {
    let words =
        |row: &CoverageRow| row.cells.iter().map(|cell| word(cell.as_ref())).collect::<Vec<_>>();
    let margin =
        rows.iter().flat_map(|(_, row)| words(row)).map(|word| word.len()).max().unwrap_or(0);
    let margin = drivers.iter().flatten().map(|driver| driver.len()).fold(margin, usize::max);
    let write_list = |terminal: &mut Terminal, style, label: &str, gpus: Vec<&String>| {
        terminal.wrapped((style, &format!("  {label:margin$}  ")), (NORMAL, &joined(gpus, ", ")))
    };
    terminal.line(FAINT, "coverage")?;
    for (_, alike) in gathered(rows.iter().map(|row| (words(row.1), row))) {
        for (name, _) in &alike {
            let width = if terminal.look.unfolded { usize::MAX } else { terminal.look.width };
            terminal.line(STRONG, &cut_path(&plain(name), width))?;
        }
        let mut cells: Vec<_> = alike[0]
            .1
            .cells
            .iter()
            .zip(columns)
            .filter_map(|(cell, gpu)| Some((cell.as_ref()?, gpu)))
            .collect();
        cells.sort_by_key(|(cell, _)| cell.support);
        let outcomes =
            cells.into_iter().map(|(cell, gpu)| ((style(Some(cell)), word(Some(cell))), gpu));
        for ((style, word), gpus) in gathered(outcomes) {
            write_list(terminal, style, &word, gpus)?;
        }
    }
    if let Some(drivers) = drivers {
        terminal.line(FAINT, "oldest driver")?;
        for (driver, gpus) in gathered(drivers.into_iter().zip(columns)) {
            if !driver.is_empty() {
                write_list(terminal, NORMAL, driver, gpus)?;
            }
        }
    }
    Ok(())
}

/// The values under each key, with keys in the order they first appear.
fn gathered<K: Clone + Eq + std::hash::Hash, V>(
    pairs: impl Iterator<Item = (K, V)>,
) -> Vec<(K, Vec<V>)> {
    let mut lists: Vec<(K, Vec<V>)> = Vec::new();
    let mut index_of = foldhash::HashMap::default();
    for (key, value) in pairs {
        let index = *index_of.entry(key.clone()).or_insert(lists.len());
        if index == lists.len() {
            lists.push((key, Vec::new()));
        }
        lists[index].1.push(value);
    }
    lists
}
