//! Size budgets.

use super::builds::with_code;
use super::file::{each, read_paths};
use super::source::Node;
use crate::arch::{Selector, dialect};
use crate::inventory::{ArtifactId, Inventory};
use crate::judge::rules::{Budget, Measure};

const UNITS: [(&str, u64); 7] = [
    ("B", 1),
    ("kB", 1_000),
    ("MB", 1_000_000),
    ("GB", 1_000_000_000),
    ("KiB", 1 << 10),
    ("MiB", 1 << 20),
    ("GiB", 1 << 30),
];

pub(super) fn read(table: Node) -> Result<Budget, String> {
    table.only(&["path", "targets", "max", "measure"])?;
    let max = table.require("max")?;
    let targets = each(table, "targets", |item| Ok(item.read(dialect::parse)?.targets))?;
    let read_measure = |text: &str| match (parse_measure(text)?, targets.is_empty()) {
        (Measure::Package, false) => {
            Err("a budget on the whole package takes no `targets`".to_owned())
        }
        (measure, _) => Ok(measure),
    };
    let measure = table.get("measure").map(|node| node.read(read_measure)).transpose()?;
    Ok(Budget {
        measure: measure.unwrap_or(Measure::DeviceCode),
        paths: read_paths(table)?,
        targets: targets.into_iter().flatten().map(Selector).collect(),
        max: max.read(parse_size)?,
        line: max.line(),
        artifacts: None,
    })
}

/// The first glob or target of a budget that matches nothing in the artifacts that it is for.
pub(super) fn idle_part(
    budget: &Budget,
    inventory: &Inventory,
    is_for: impl Fn(Option<ArtifactId>) -> bool,
) -> Option<String> {
    let binaries: Vec<_> = with_code(inventory).filter(|it| is_for(it.artifact)).collect();
    let artifacts = (0..).map(ArtifactId).zip(&inventory.artifacts);
    let packages =
        artifacts.filter(|it| matches!(budget.measure, Measure::Package) && is_for(Some(it.0)));
    let paths: Vec<_> =
        binaries.iter().map(|it| &it.path).chain(packages.map(|it| &it.1.path)).collect();
    let glob =
        budget.paths.globs().iter().find(|glob| !paths.iter().any(|it| glob.matches_path(it)));
    let mut images =
        binaries.iter().filter(|it| budget.paths.matches(&it.path)).flat_map(|it| it.images());
    let has_none = !images.any(|it| Selector::any_covers(&budget.targets, it.target));
    let target = budget.targets.first().filter(|_| has_none).map(|it| it.0.to_string());
    glob.map(|glob| glob.as_str().to_owned()).or(target)
}

fn parse_measure(text: &str) -> Result<Measure, String> {
    match text.trim().to_ascii_lowercase().replace(['_', ' '], "-").as_str() {
        "device-code" => Ok(Measure::DeviceCode),
        "package" => Ok(Measure::Package),
        _ => Err(format!("`{text}` is not a measure; write \"package\" or \"device-code\"")),
    }
}

fn parse_size(text: &str) -> Result<u64, String> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = if unit.is_empty() { "B" } else { unit.trim() };
    let scale = UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit));
    match (number.trim().replace('_', "").parse::<f64>(), scale) {
        (Ok(number), Some(&(_, scale))) if number >= 0.0 => {
            Ok((number * scale as f64).round() as u64)
        }
        _ => Err(format!("`{text}` is not a size; write it like \"300 MB\" or \"1.5 GiB\"")),
    }
}
