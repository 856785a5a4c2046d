//! The lines that end a listing: the GPUs that run it.

use std::io;

use crate::inventory::Inventory;
use crate::judge::support::{Summary, Support};
use crate::judge::wording::{file_name, folded};
use crate::report::numbers::grouped;
use crate::report::terminal::{NORMAL, STRONG, Terminal};
use crate::report::text::joined;

const LIBRARIES_NAMED: usize = 3;

pub(super) fn write(
    terminal: &mut Terminal,
    inventory: &Inventory,
    gpus: &[Summary],
) -> io::Result<()> {
    let has_kernels = inventory.binaries.iter().any(|binary| !binary.names().is_empty());
    let mut images = inventory.binaries.iter().flat_map(|binary| binary.images());
    let has_engine = images.any(|image| image.target == crate::arch::Target::tensorrt());
    if gpus.is_empty() && has_kernels && inventory.problems.is_empty() && !has_engine {
        return terminal.wrapped(
            (NORMAL, ""),
            (NORMAL, "no GPU runs it; `fatscope check --gpu NAME` says why"),
        );
    }
    let with = |support| gpus.iter().filter(move |it| it.tally.support == support);
    for (support, label) in [(Support::Native, "runs on: "), (Support::Jit, "runs by JIT on: ")] {
        if with(support).next().is_some() {
            terminal.wrapped((STRONG, label), (NORMAL, &names(with(support).collect())))?;
        }
    }
    let mut partial: Vec<_> =
        with(Support::Partial).map(|it| (shortfall(it, str::to_owned), it)).collect();
    while let Some((text, _)) = partial.first().cloned() {
        let alike = partial.extract_if(.., |(other, _)| *other == text).map(|(_, gpu)| gpu);
        terminal.wrapped(
            (STRONG, "partial on: "),
            (NORMAL, &format!("{} ({text})", names(alike.collect()))),
        )?;
    }
    Ok(())
}

/// `NVIDIA sm_80 sm_90; AMD gfx90a`.
fn names(gpus: Vec<&Summary>) -> String {
    let of_vendor = |gpus: &[&Summary]| {
        let names = gpus.iter().map(|it| it.gpu.name.trim_start_matches("intel_gpu_"));
        format!("{} {}", gpus[0].gpu.arch.vendor(), joined(names, " "))
    };
    joined(gpus.chunk_by(|a, b| a.gpu.arch.vendor() == b.gpu.arch.vendor()).map(of_vendor), "; ")
}

/// `20 of 21 kernels; short in libx.so`. A count would mislead where what lacks is not a kernel.
pub(super) fn shortfall(
    Summary { tally, short, .. }: &Summary,
    quote: impl Fn(&str) -> String,
) -> String {
    let libraries = folded(short.iter().map(|path| quote(file_name(path))), LIBRARIES_NAMED);
    if tally.launching == tally.kernels {
        return format!("short in {libraries}");
    }
    format!(
        "{} of {} kernels; short in {libraries}",
        grouped(tally.launching),
        grouped(tally.kernels)
    )
}
