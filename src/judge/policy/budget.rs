//! Reads size budgets.

use super::file::{each, read_paths};
use super::source::Node;
use crate::arch::{Selector, dialect};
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
    })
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
