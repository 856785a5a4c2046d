//! `list --format markdown`: the supported GPUs and their oldest drivers, for a project's README.

use std::io::{self, Write};

use super::gpus::shortfall;
use crate::arch::{Driver, Target};
use crate::inventory::Inventory;
use crate::judge::support::{Summary, Support};
use crate::report::findings::markdown::cell;
use crate::report::text::joined;

/// More architectures than this share a row, if they all run alike, and not natively.
const LONGEST_JIT_RUN: usize = 8;

pub(super) fn write(
    out: &mut dyn Write,
    inventory: &Inventory,
    gpus: &[Summary],
) -> io::Result<()> {
    if gpus.is_empty() {
        return writeln!(out, "{}", why_none(inventory));
    }
    writeln!(out, "| Vendor | Architecture | For example | Runs | Oldest driver |")?;
    writeln!(out, "|---|---|---|---|---|")?;
    let likeness = |it: &Summary| (it.gpu.arch.vendor(), runs(it), oldest_driver(it));
    for alike in gpus.chunk_by(|a, b| likeness(a) == likeness(b)) {
        let shares_a_row =
            alike[0].tally.support != Support::Native && alike.len() > LONGEST_JIT_RUN;
        for row in alike.chunks(if shares_a_row { alike.len() } else { 1 }) {
            write_row(out, row)?;
        }
    }
    if gpus.iter().any(|it| it.tally.jit > 0) {
        writeln!(out, "\nWith JIT, the driver compiles kernels when they are first used.")?;
    }
    Ok(())
}

fn why_none(inventory: &Inventory) -> &'static str {
    if !inventory.problems.is_empty() {
        "Part of this build could not be read, so no GPU can be listed."
    } else if inventory.binaries.is_empty() {
        "This build has no device code."
    } else {
        "No GPU runs this build's device code."
    }
}

/// One that both loads the code and knows the GPU.
fn oldest_driver(summary: &Summary) -> Option<Driver> {
    summary.tally.oldest_driver.max(summary.gpu.first_driver())
}

fn runs(summary: &Summary) -> String {
    match summary.tally.support {
        Support::Native => "natively".to_owned(),
        Support::Jit => "by JIT".to_owned(),
        _ => format!("partial: {}", shortfall(summary, cell)),
    }
}

fn write_row(out: &mut dyn Write, gpus: &[Summary]) -> io::Result<()> {
    let first = &gpus[0];
    let name = |arch: Target| cell(arch.to_string().trim_start_matches("intel_gpu_"));
    let architectures = joined(gpus.iter().map(|it| name(it.gpu.arch)), ", ");
    let each = if gpus.len() == 1 { usize::MAX } else { 1 };
    let examples =
        joined(gpus.iter().flat_map(|it| it.gpu.examples().into_iter().take(each)), ", ");
    let runs = runs(first);
    let driver = match oldest_driver(first) {
        Some(Driver::Nvidia(branch)) => branch.to_string(),
        Some(driver) => driver.name(),
        None => String::new(),
    };
    let vendor = first.gpu.arch.vendor();
    writeln!(out, "| {vendor} | {architectures} | {examples} | {runs} | {driver} |")
}
