//! Listings as tab-separated lines under a header, never folded or shortened.

use std::fmt::Display;
use std::io::{self, Write};

use super::Views;
use super::sizes::Sizes;
use crate::demangle::Demangler;
use crate::inventory::{Inventory, Kernels};
use crate::report::groups::groups;
use crate::report::text::{joined, line_guard, plain};

pub(super) fn write(
    out: &mut dyn Write,
    inventory: &Inventory,
    views: Views,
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
    Ok(())
}

/// Text that can start a line.
fn first_field(text: &str) -> String {
    let text = plain(text);
    format!("{}{text}", line_guard(&text))
}

fn row(out: &mut dyn Write, fields: &[&dyn Display]) -> io::Result<()> {
    writeln!(out, "{}", joined(fields, "\t"))
}

fn write_overview(out: &mut dyn Write, inventory: &Inventory) -> io::Result<()> {
    writeln!(out, "binary\ttarget\tkind\trole\timages\tkernels\tstored_bytes")?;
    for group in groups(inventory, false) {
        let path = first_field(&group.path);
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
    writeln!(out, "binary\tunit\ttarget\tkind\trole\tkernels\tstored_bytes\tbytes")?;
    for binary in &inventory.binaries {
        let path = first_field(&binary.path.join("/"));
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
        let path = first_field(&group.path);
        for batch in group.kernels().chunks(Demangler::BATCH) {
            let names: Vec<_> = batch.iter().map(|kernel| kernel.name).collect();
            for (kernel, names) in batch.iter().zip(demangler.map(&names, both_names)) {
                row(out, &[&path, &joined(&kernel.targets, ","), &names])?;
            }
        }
    }
    Ok(())
}

fn write_sizes(out: &mut dyn Write, inventory: &Inventory, demangler: Demangler) -> io::Result<()> {
    writeln!(out, "bytes\ttargets\tcopies\trepeated_bytes\tmangled\tkernel")?;
    for batch in Sizes::new(inventory).kernels.chunks(Demangler::BATCH) {
        let names: Vec<_> = batch.iter().map(|kernel| kernel.name).collect();
        for (kernel, names) in batch.iter().zip(demangler.map(&names, both_names)) {
            row(
                out,
                &[&kernel.bytes, &kernel.targets, &kernel.copies, &kernel.repeated_bytes, &names],
            )?;
        }
    }
    Ok(())
}

fn both_names(mangled: &str, demangled: &str) -> String {
    format!("{}\t{}", plain(mangled), plain(demangled))
}
