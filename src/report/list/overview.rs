//! The default listing: a row per binary and target.

use std::collections::BTreeMap;
use std::io;

use crate::arch::Target;
use crate::inventory::{Binary, HostKernels, Inventory, Role, SidecarKind};
use crate::report::Look;
use crate::report::groups::{Group, Holding, groups, label};
use crate::report::numbers::{counted, grouped, size};
use crate::report::table::{Cell, Column, Table, cell};
use crate::report::terminal::{DOUBTFUL, FAINT, NORMAL, STRONG, Terminal};
use crate::report::text::{common_folder, cut_path, joined, plain};

/// Up to this many rows, only a long run of like targets shares a row.
const SHORT_TABLE: usize = 40;
const LONG_RUN: usize = 8;
const BINARIES_SHOWN: usize = 50;
const ROWS_PER_BINARY: usize = 40;

pub(super) struct Overview {
    entries: Vec<Entry>,
}

struct Entry {
    package: String,
    path: String,
    count: String,
    holdings: Vec<Holding>,
    remarks: Vec<String>,
}

impl Overview {
    pub(super) fn new(inventory: &Inventory, folds: bool) -> Self {
        let entry = |group: Group| Entry {
            package: group.package.to_owned(),
            count: group.count(),
            holdings: group.holdings(),
            remarks: remarks(&group),
            path: group.path,
        };
        Self { entries: groups(inventory, folds).into_iter().map(entry).collect() }
    }

    pub(super) fn only(mut self, is_wanted: impl Fn(Target) -> bool) -> Self {
        for entry in &mut self.entries {
            entry.holdings.retain(|holding| is_wanted(holding.target));
        }
        self.entries.retain(|entry| !entry.holdings.is_empty());
        self
    }

    pub(super) fn write(&self, terminal: &mut Terminal) -> io::Result<()> {
        let look = terminal.look;
        let (entries, folded) = look.fold(&self.entries, BINARIES_SHOWN);
        let shortest_run = match entries.iter().map(|entry| entry.holdings.len()).sum() {
            _ if look.unfolded => usize::MAX,
            ..=SHORT_TABLE => LONG_RUN,
            _ => 3,
        };
        let mut table = Table::new(&[
            (Column::Path, "binary"),
            (Column::Text, "target"),
            (Column::Text, "kind"),
            (Column::Number, "images"),
            (Column::Number, "kernels"),
            (Column::Number, "size"),
        ]);
        let sections: Vec<_> = entries.chunk_by(|a, b| a.package == b.package).collect();
        for section in &sections {
            let folder = common_folder(section.iter().map(|entry| entry.path.as_str()));
            let headings = headings(folder, &section[0].package, terminal);
            match (sections.len(), &headings[..]) {
                (1, _) => headings.iter().try_for_each(|line| terminal.line(STRONG, line))?,
                (_, []) => table.heading("./"),
                _ => headings.iter().for_each(|line| table.heading(line)),
            }
            for entry in *section {
                add_entry(&mut table, entry, &entry.path[folder.len()..], shortest_run, look);
            }
        }
        table.write(terminal)?;
        terminal.more(0, folded.len(), "binaries")
    }
}

/// The folder that a section's paths share, on one line or split after its package.
fn headings(folder: &str, package: &str, terminal: &Terminal) -> Vec<String> {
    let look = terminal.look;
    let lines = match folder.strip_prefix(package).and_then(|rest| rest.strip_prefix('/')) {
        Some(rest) if !package.is_empty() && folder.len() > look.width => vec![package, rest],
        _ => vec![folder],
    };
    let width = if look.unfolded { usize::MAX } else { look.width };
    let lines = lines.into_iter().filter(|line| !line.is_empty());
    lines.map(|line| cut_path(&plain(line), width).into_owned()).collect()
}

/// Gathers targets that differ only in size, where there are at least `shortest` of them.
fn runs(holdings: &[Holding], shortest: usize) -> Vec<Vec<&Holding>> {
    let mut alike: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for holding in holdings {
        let Holding { role, kind, images, kernels, has_unknown_kernels, .. } = holding;
        alike.entry((role, kind, images, kernels, has_unknown_kernels)).or_default().push(holding);
    }
    let mut runs = Vec::new();
    for run in alike.into_values() {
        if run.len() >= shortest {
            runs.push(run);
        } else {
            runs.extend(run.into_iter().map(|holding| vec![holding]));
        }
    }
    runs.sort_by_key(|run| (run[0].role, run[0].target, run[0].kind));
    runs
}

fn add_entry(table: &mut Table, entry: &Entry, path: &str, shortest_run: usize, look: Look) {
    let runs = runs(&entry.holdings, shortest_run);
    let (runs, folded) = look.fold(&runs, ROWS_PER_BINARY);
    let mut name = label(path, &entry.count);
    let mut above = String::new();
    for run in runs {
        let targets = joined(run.iter().map(|holding| holding.target), " ");
        let target = match run.len() {
            1 => targets.clone(),
            length if targets == above => format!("the same {length}"),
            length => counted(length, "target"),
        };
        add_run(table, std::mem::take(&mut name), target, run);
        if run.len() > 1 && targets != above {
            table.continuation(targets.clone());
        }
        above = targets;
    }
    if runs.is_empty() {
        table.row([&name, "none", "", "", "", ""].map(cell));
    }
    if let more @ 1.. = folded.iter().map(Vec::len).sum() {
        table.continuation(format!("... and {} more targets (--all shows them)", grouped(more)));
    }
    entry.remarks.iter().for_each(|remark| table.continuation(remark.clone()));
}

fn add_run(table: &mut Table, name: String, target: String, run: &[&Holding]) {
    let first = run[0];
    let images = grouped(first.images) + if run.len() > 1 { " each" } else { "" };
    let (style, kind) = match first.role {
        Role::Main => (NORMAL, first.kind.to_string()),
        role => (FAINT, format!("{role} {}", first.kind)),
    };
    let bytes = run.iter().fold(0, |sum: u64, holding| sum.saturating_add(holding.stored_bytes));
    table.row([
        cell(name),
        (style, target),
        (style, kind),
        (style, images),
        kernel_count(first),
        (style, size(bytes)),
    ]);
}

/// `175`, `1,204/15,008` where other targets have more, and `?` for names that cannot be known.
fn kernel_count(holding: &Holding) -> Cell {
    let style = if holding.role == Role::Main { NORMAL } else { FAINT };
    match (holding.kernels, holding.has_unknown_kernels) {
        (0, true) => (style, "?".to_owned()),
        (kernels, true) => (style, format!("{}+?", grouped(kernels))),
        (kernels, false) if kernels == holding.kernels_anywhere => (style, grouped(kernels)),
        (kernels, false) => {
            let style = if holding.role == Role::Main { DOUBTFUL } else { FAINT };
            (style, format!("{}/{}", grouped(kernels), grouped(holding.kernels_anywhere)))
        }
    }
}

/// What there is to say of code that is not in the file.
pub(in crate::report) fn remarks(group: &Group) -> Vec<String> {
    let mut remarks = Vec::new();
    for sidecar in group.members.iter().flat_map(|binary| &binary.sidecars) {
        let what = match sidecar.kind {
            SidecarKind::Kpack => "device code is external, in",
            SidecarKind::Tensile | SidecarKind::Aotriton => "more kernels are external, in",
        };
        let found = match &sidecar.targets[..] {
            [] if sidecar.incomplete.is_empty() => "not found".to_owned(),
            [] => "incomplete".to_owned(),
            targets => joined(targets, " "),
        };
        if !sidecar.without_library {
            remarks.push(format!("{what} {}: {found}", sidecar.location));
        }
        let incomplete: Vec<_> = sidecar.shortfalls().map(|shortfall| shortfall.target).collect();
        if !incomplete.is_empty() {
            remarks.push(format!("some files cannot be loaded for {}", joined(&incomplete, " ")));
        }
    }
    let is_bare = |binary: &&Binary| binary.images().next().is_none();
    if remarks.is_empty() && group.members.iter().all(is_bare) {
        let asks = |binary: &&Binary| matches!(binary.host_kernels, HostKernels::Read { .. });
        let why = if group.members.iter().any(asks) {
            ", though its host code asks for kernels"
        } else {
            ""
        };
        remarks.push(format!("no device code{why}"));
    }
    remarks.dedup();
    remarks
}

/// `2 binaries, 9,123 images, 18,612 kernels, 402 MB of device code`.
pub(in crate::report) fn totals(inventory: &Inventory) -> String {
    let images = || inventory.binaries.iter().flat_map(Binary::images);
    let mut names: Vec<_> = inventory.binaries.iter().flat_map(Binary::names).collect();
    names.sort();
    names.dedup();
    format!(
        "{}, {}, {}, {} of device code",
        counted(inventory.binaries.len(), "binary"),
        counted(images().count(), "image"),
        counted(names.len(), "kernel"),
        size(images().fold(0, |sum, image| image.stored_bytes.saturating_add(sum))),
    )
}

pub(super) fn write_totals(terminal: &mut Terminal, inventory: &Inventory) -> io::Result<()> {
    terminal.wrapped((NORMAL, ""), (NORMAL, &totals(inventory)))
}
