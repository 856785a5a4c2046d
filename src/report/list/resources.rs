//! `list --resources`: registers, stack, shared memory and sub-group sizes, per kernel and target.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io;

use serde::Serialize;

use super::optional::Optional;
use crate::arch::Target;
use crate::demangle::Demangler;
use crate::inventory::{Inventory, Resources};
use crate::report::names::{fitted, told_apart};
use crate::report::numbers::grouped;
use crate::report::table::{Column, Table, cell};
use crate::report::terminal::{DOUBTFUL, FAINT, NORMAL, STRONG, Terminal};
use crate::report::text::joined;

const KERNELS_SHOWN: usize = 20;
const NARROWEST_NAME: usize = 24;

/// One kernel of one binary, on one target.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct Usage<'a> {
    /// An index into the inventory's binaries.
    pub(super) binary: usize,
    pub(super) target: Target,
    pub(super) name: &'a str,
    #[serde(flatten)]
    pub(super) resources: Resources,
}

/// By binary, name and target. Copies of a kernel that agree are given once.
pub(super) fn usages(inventory: &Inventory) -> Vec<Usage<'_>> {
    let mut usages = Vec::new();
    for (index, binary) in inventory.binaries.iter().enumerate() {
        let mut found: Vec<_> = Resources::of_kernels(binary).collect();
        found.sort_unstable();
        found.dedup();
        usages.extend(found.into_iter().map(|(kernel, target, resources)| Usage {
            binary: index,
            target,
            name: binary.name(kernel),
            resources,
        }));
    }
    usages
}

pub(super) fn write(
    terminal: &mut Terminal,
    inventory: &Inventory,
    demangler: Demangler,
) -> io::Result<()> {
    let mut usages = usages(inventory);
    terminal.paragraph();
    write_sub_group_sizes(terminal, inventory, demangler)?;
    if usages.is_empty() {
        let why = "no kernel has resources: only cubins, AMD code objects and zebins record them";
        return terminal.wrapped((NORMAL, ""), (NORMAL, why));
    }
    summary(&usages).write(terminal)?;

    usages.sort_by_key(|Usage { resources: it, .. }| {
        Reverse((it.spills > Some(0), it.stack_bytes.unwrap_or(u32::MAX), it.registers))
    });
    let (shown, folded) = terminal.look.fold(&usages, KERNELS_SHOWN);
    terminal.paragraph();
    terminal.line(STRONG, "kernels: those that spill, then by stack and registers")?;
    write_kernels(terminal, shown, demangler)?;
    terminal.more(0, folded.len(), "rows")
}

/// The SYCL kernels that require a size, which images of any kind state.
fn write_sub_group_sizes(
    terminal: &mut Terminal,
    inventory: &Inventory,
    demangler: Demangler,
) -> io::Result<()> {
    let mut requiring: BTreeMap<(u32, &str), BTreeSet<Target>> = BTreeMap::new();
    for binary in &inventory.binaries {
        for image in binary.images() {
            let Some(size) = image.requires.as_ref().and_then(|it| it.sub_group_size) else {
                continue;
            };
            for &kernel in image.kernels.known() {
                requiring.entry((size, binary.name(kernel))).or_default().insert(image.target);
            }
        }
    }
    if requiring.is_empty() {
        return Ok(());
    }
    let rows: Vec<_> = requiring.into_iter().collect();
    let columns =
        [(Column::Number, "sub-group size"), (Column::Text, "targets"), (Column::Text, "kernel")];
    let (mut table, mut hidden) = (Table::new(&columns), 0);
    let by_size = || rows.chunk_by(|a, b| a.0.0 == b.0.0);
    let most = KERNELS_SHOWN.div_ceil(by_size().count());
    let shown: Vec<_> = by_size()
        .flat_map(|alike| {
            let (shown, folded) = terminal.look.fold(alike, most);
            hidden += folded.len();
            shown
        })
        .collect();
    let names: Vec<_> = shown.iter().map(|((_, name), _)| *name).collect();
    let room = if terminal.look.unfolded { usize::MAX } else { terminal.look.width / 2 };
    for (((size, _), targets), name) in shown.iter().zip(distinct_names(&names, room, demangler)) {
        table.row([cell(size), cell(joined(targets, " ")), cell(name)]);
    }
    table.write(terminal)?;
    terminal.more(0, hidden, "kernels")?;
    terminal.paragraph();
    Ok(())
}

fn distinct_names(mangled: &[&str], room: usize, demangler: Demangler) -> Vec<String> {
    if room == usize::MAX {
        return demangler.map(mangled, |_, name| fitted(name, room));
    }
    let names: Vec<_> = mangled.iter().map(|name| demangler.demangle(name)).collect();
    names.iter().map(|name| told_apart(name, &names, |it| fitted(it, room))).collect()
}

fn summary(usages: &[Usage<'_>]) -> Table {
    let mut by_target: BTreeMap<Target, Vec<Resources>> = BTreeMap::new();
    for usage in usages {
        by_target.entry(usage.target).or_default().push(usage.resources);
    }
    let mut table = Optional::new([
        (Column::Text, "target", true),
        (Column::Number, "kernels", true),
        (Column::Number, "spilling", usages.iter().any(|it| it.resources.spills.is_some())),
        (Column::Number, "most registers", true),
        (Column::Number, "most stack", true),
        (Column::Number, "most shared", true),
    ]);
    for (target, all) in by_target {
        let most =
            |of: fn(&Resources) -> Option<u32>| cell(figure(all.iter().filter_map(of).max()));
        let spilling = all.iter().filter(|it| it.spills > Some(0)).count();
        let doubt = if all.iter().any(|it| it.spills.is_none()) { "+?" } else { "" };
        table.row([
            cell(target),
            cell(grouped(all.len())),
            (if spilling > 0 { DOUBTFUL } else { NORMAL }, grouped(spilling) + doubt),
            most(|it| Some(it.registers)),
            most(|it| it.stack_bytes),
            most(|it| Some(it.shared_bytes)),
        ]);
    }
    table.finish()
}

/// Line by line, since `--all` may ask for a million.
fn write_kernels(
    terminal: &mut Terminal,
    usages: &[Usage],
    demangler: Demangler,
) -> io::Result<()> {
    let widest = usages.iter().map(|usage| usage.target.to_string().len()).fold(6, usize::max);
    let start = |[target, registers, stack, spills, shared]: [String; 5]| {
        format!("{target:widest$}  {registers:>9}  {stack:>6}  {spills:>6}  {shared:>6}  ")
    };
    let titles = start(["target", "registers", "stack", "spills", "shared"].map(str::to_owned));
    let room = match terminal.look.unfolded {
        true => usize::MAX,
        false => terminal.look.width.saturating_sub(titles.len()).max(NARROWEST_NAME),
    };
    terminal.line(FAINT, &(titles + "kernel"))?;
    for batch in usages.chunks(Demangler::BATCH) {
        let names: Vec<_> = batch.iter().map(|usage| usage.name).collect();
        for (usage, name) in batch.iter().zip(distinct_names(&names, room, demangler)) {
            let Resources { registers, stack_bytes, shared_bytes, spills } = usage.resources;
            let [registers, stack, spills, shared] =
                [Some(registers), stack_bytes, spills, Some(shared_bytes)].map(figure);
            let start = start([usage.target.to_string(), registers, stack, spills, shared]);
            terminal.line(NORMAL, &(start + &name))?;
        }
    }
    Ok(())
}

fn figure(value: Option<u32>) -> String {
    value.map_or_else(|| "?".to_owned(), |value| grouped(value as usize))
}
