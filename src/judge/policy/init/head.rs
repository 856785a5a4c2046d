//! The start of a new policy: what it demands, before anything is excused.

use std::collections::{BTreeMap, BTreeSet};

use super::promises::promises;
use super::text::array;
use crate::arch::{Driver, Gpu, Target};
use crate::judge::check::Report;
use crate::judge::loader::{Goal, Subject};
use crate::judge::support::Table;

/// Past this, `required-binaries` keeps those with the most kernels.
const MAX_REQUIRED: usize = 24;

pub(super) struct Head {
    gpus: Vec<String>,
    targets: Vec<Target>,
    has_future: bool,
}

impl Head {
    /// With no GPUs given, it promises those that something was built for.
    pub(super) fn new(table: &Table, subjects: &[Subject], gpus: &[Gpu]) -> Self {
        let has_future = table
            .rows
            .iter()
            .any(|it| it.answers_for(Goal::Future) && !it.entry(Goal::Future).met.is_empty());
        let (built_for, targets) = promises(table, subjects);
        match gpus {
            [] => Self {
                gpus: built_for.iter().map(Target::to_string).collect(),
                targets,
                has_future,
            },
            _ => Self {
                gpus: gpus.iter().map(|gpu| gpu.name.clone()).collect(),
                targets: Vec::new(),
                has_future,
            },
        }
    }

    /// `middle` is further keys of the top level.
    pub(super) fn text(&self, middle: &str) -> String {
        let mut rules = String::new();
        if !self.gpus.is_empty() {
            rules += "# Keep the machine code that there is.\njit-only = \"error\"\n";
        }
        if self.has_future {
            rules += "# Keep the PTX that future GPUs will compile.\nno-forward-ptx = \"error\"\n";
        }
        if !self.gpus.is_empty() && !self.targets.is_empty() {
            rules +=
                "# `targets` lists only what `gpus` cannot express.\nunexpected-target = \"off\"\n";
        }
        if !rules.is_empty() {
            rules.insert_str(0, "\n[rules]\n");
        }
        format!("{}{middle}{rules}", header(&self.gpus, &self.targets))
    }
}

fn header(gpus: &[String], targets: &[Target]) -> String {
    let mut text =
        "# What this project's builds must support. `fatscope check` reads it from the\n\
                    # working directory. Edit it freely; `fatscope init --update` keeps your edits.\n\
                    schema = 1\n\n"
            .to_owned();
    if !gpus.is_empty() {
        text += "# Every kernel must launch on these GPUs of its vendor. Names such as \"H100\" work too.\n";
        text += &array("gpus", gpus);
    }
    if !targets.is_empty() {
        text += "# Every kernel must have an image for these targets of its vendor.\n";
        text += &array("targets", targets);
    }
    text + "# Only what this file accepts is excused.\nstrict = true\n"
}

pub(super) fn drivers(report: &Report) -> String {
    let mut floors = BTreeSet::new();
    for (cell, column) in
        report.coverage.rows.iter().flat_map(|row| row.cells.iter().zip(&report.coverage.columns))
    {
        let floor = cell.as_ref().and_then(|it| Driver::parse(it.oldest_driver.as_ref()?).ok());
        // A GPU's own first driver needs no promise.
        let first = Gpu::parse_list(column).ok().and_then(|gpus| gpus[0].first_driver());
        floors.extend(floor.filter(|_| floor > first));
    }
    let newest: BTreeMap<_, _> =
        floors.into_iter().map(|driver| (driver.vendor(), driver)).collect();
    if newest.is_empty() {
        return String::new();
    }
    let list = array("drivers", &newest.into_values().collect::<Vec<_>>());
    format!("# The oldest drivers that load all of it. Uncomment to promise them.\n# {list}")
}

pub(super) fn required(subjects: &[Subject], globs: &[String]) -> String {
    let mut ranked: Vec<_> = subjects.iter().zip(globs).filter(|(_, glob)| *glob != "*").collect();
    ranked.sort_by_key(|(subject, _)| std::cmp::Reverse(subject.names.len()));
    let globs: BTreeSet<_> = ranked.iter().take(MAX_REQUIRED).map(|(_, glob)| glob).collect();
    if globs.is_empty() {
        return String::new();
    }
    let list = array("required-binaries", &globs.into_iter().collect::<Vec<_>>());
    format!("# These must be there, with device code.\n{list}")
}
