//! Listings as tab-separated lines under a header, never folded or shortened.

use std::fmt::Display;
use std::io::{self, Write};

use super::{Views, resources, sizes, variant};
use crate::demangle::Demangler;
use crate::inventory::{Inventory, Kernels, Resources};
use crate::judge::support::Table;
use crate::report::groups::groups;
use crate::report::text::{joined, line_guard, plain};

pub(super) fn write(
    out: &mut dyn Write,
    inventory: &Inventory,
    table: Option<&Table>,
    views: &Views,
    demangler: Demangler,
) -> io::Result<()> {
    if views.is_overview() {
        write_overview(out, inventory)?;
    }
    if views.images {
        write_images(out, inventory)?;
    }
    if views.kernels {
        write_kernels(out, inventory, demangler)?;
    }
    if views.sizes {
        write_sizes(out, inventory, demangler)?;
    }
    if views.resources {
        write_resources(out, inventory, demangler)?;
    }
    if views.variant_properties {
        writeln!(out, "property")?;
        variant::properties(inventory, &super::runs_on(table))
            .iter()
            .try_for_each(|property| row(out, &[property]))?;
    }
    Ok(())
}

fn row(out: &mut dyn Write, fields: &[&dyn Display]) -> io::Result<()> {
    let mut line = String::new();
    for (index, field) in fields.iter().enumerate() {
        let text = field.to_string();
        let text = plain(&text);
        line += if index == 0 { line_guard(&text) } else { "\t" };
        line += formula_guard(&text);
        line += &text;
    }
    writeln!(out, "{line}")
}

/// What to put before a cell so that a spreadsheet takes it for text. Spreadsheets look inside
/// quotation marks, and some read the full-width signs as the usual ones.
fn formula_guard(cell: &str) -> &'static str {
    const OPENINGS: [char; 9] = ['=', '+', '-', '@', '"', '＝', '＋', '－', '＠'];
    if cell != "-" && cell.trim_start().starts_with(OPENINGS) { "'" } else { "" }
}

/// A value, or `absent` in its place.
fn or<'a>(value: &'a Option<impl Display>, absent: &'a &str) -> &'a dyn Display {
    value.as_ref().map_or(absent, |value| value)
}

fn write_overview(out: &mut dyn Write, inventory: &Inventory) -> io::Result<()> {
    writeln!(out, "binary\ttarget\tkind\trole\timages\tkernels\tstored_bytes")?;
    for group in groups(inventory, false) {
        let path = &group.path;
        for holding in group.holdings() {
            let kernels: &dyn Display =
                if holding.has_unknown_kernels { &"?" } else { &holding.kernels };
            let (target, kind, role) = (holding.target, holding.kind, holding.role);
            row(
                out,
                &[&path, &target, &kind, &role, &holding.images, kernels, &holding.stored_bytes],
            )?;
        }
    }
    Ok(())
}

fn write_images(out: &mut dyn Write, inventory: &Inventory) -> io::Result<()> {
    writeln!(
        out,
        "binary\tunit\ttarget\tkind\trole\tkernels\tstored_bytes\tbytes\tsource\toffset"
    )?;
    for binary in &inventory.binaries {
        let path = binary.path.join("/");
        for (index, unit) in binary.units.iter().enumerate() {
            for image in &unit.images {
                let count = image.kernels.known().len();
                let kernels: &dyn Display =
                    if image.kernels == Kernels::Unknown { &"?" } else { &count };
                let (target, kind, role) = (image.target, image.kind, image.role);
                row(
                    out,
                    &[
                        &path,
                        &index,
                        &target,
                        &kind,
                        &role,
                        kernels,
                        &image.stored_bytes,
                        &image.bytes,
                        or(&unit.source, &""),
                        or(&image.offset, &""),
                    ],
                )?;
            }
        }
    }
    Ok(())
}

fn write_kernels(
    out: &mut dyn Write,
    inventory: &Inventory,
    demangler: Demangler,
) -> io::Result<()> {
    writeln!(out, "binary\ttargets\tmangled\tkernel")?;
    for group in groups(inventory, false) {
        let path = &group.path;
        for batch in group.kernels().chunks(Demangler::BATCH) {
            let names: Vec<_> = batch.iter().map(|kernel| kernel.name).collect();
            for (kernel, name) in batch.iter().zip(demangler.map(&names, whole)) {
                row(out, &[&path, &joined(&kernel.targets, ","), &kernel.name, &name])?;
            }
        }
    }
    Ok(())
}

fn write_sizes(out: &mut dyn Write, inventory: &Inventory, demangler: Demangler) -> io::Result<()> {
    writeln!(out, "bytes\ttargets\tcopies\trepeated_bytes\tmangled\tkernel\tcost_bytes")?;
    for batch in sizes::by_kernel(inventory).chunks(Demangler::BATCH) {
        let names: Vec<_> = batch.iter().map(|kernel| kernel.name).collect();
        for (kernel, name) in batch.iter().zip(demangler.map(&names, whole)) {
            row(
                out,
                &[
                    &kernel.bytes,
                    &kernel.targets,
                    &kernel.copies,
                    &kernel.repeated_bytes,
                    &kernel.name,
                    &name,
                    &kernel.cost_bytes,
                ],
            )?;
        }
    }
    Ok(())
}

fn write_resources(
    out: &mut dyn Write,
    inventory: &Inventory,
    demangler: Demangler,
) -> io::Result<()> {
    writeln!(out, "binary\ttarget\tmangled\tregisters\tstack_bytes\tshared_bytes\tspills\tkernel")?;
    for batch in resources::usages(inventory).chunks(Demangler::BATCH) {
        let names: Vec<_> = batch.iter().map(|usage| usage.name).collect();
        for (usage, name) in batch.iter().zip(demangler.map(&names, whole)) {
            let path = inventory.binaries[usage.binary].path.join("/");
            let Resources { registers, stack_bytes, shared_bytes, spills } = &usage.resources;
            let (stack, spills) = (or(stack_bytes, &"?"), or(spills, &"?"));
            let (target, mangled) = (&usage.target, &usage.name);
            row(out, &[&path, target, mangled, registers, stack, shared_bytes, spills, &name])?;
        }
    }
    Ok(())
}

fn whole(_mangled: &str, demangled: &str) -> String {
    demangled.to_owned()
}
