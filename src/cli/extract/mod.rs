//! `extract`: writes images to a folder, decompressed.

mod folder;
mod names;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ColorChoice, ValueHint};

use super::scanner::{Reading, Scanner};
use super::{Outcome, Status};
use crate::arch::Target;
use crate::bytes::before_nul;
use crate::console;
use crate::inventory::{Binary, Image, Inventory, Kind, Problem};
use crate::numbers::{counted, size};
use crate::pattern::Pattern;
use crate::read::image;
use crate::read::scan::ImageSink;
use crate::report::{self, Filter, line_guard, plain};
use folder::Folder;

/// The ticket of an image that was not stored.
const NOT_STORED: u32 = u32::MAX;

#[derive(Args)]
#[command(args_override_self = true)]
pub(super) struct Extract {
    /// Binaries, packages or directories; - is standard input
    #[arg(value_name = "PATH", required = true, value_hint = ValueHint::AnyPath)]
    paths: Vec<PathBuf>,
    /// The folder to write into, made if need be; no file in it is replaced
    #[arg(short, long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    output: PathBuf,
    /// Write only these targets, in any spelling that --expect takes
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    target: Vec<String>,
    /// Write only the images that hold a kernel whose mangled or demangled name matches
    #[arg(long, value_name = "GLOB", value_parser = Pattern::new)]
    kernel: Vec<Pattern>,
    /// When to colour messages
    #[arg(long, value_name = "WHEN", default_value_t, value_enum)]
    color: ColorChoice,
    #[command(flatten)]
    reading: Reading,
}

struct Sink {
    filter: Filter,
    folder: Arc<Folder>,
}

impl ImageSink for Sink {
    fn wants(&self, target: Target) -> bool {
        self.filter.admits(target) && !self.folder.has_failed()
    }

    fn keep(&self, image: &Image, bytes: &[u8]) -> Result<u32, String> {
        let is_obfuscated = match image.kind {
            Kind::LtoIr => true,
            Kind::Cubin | Kind::Ptx | Kind::TileIr => image::kind_of(bytes) != Some(image.kind),
            Kind::CodeObject
            | Kind::Bitcode
            | Kind::Spirv
            | Kind::Zebin
            | Kind::PatchTokens
            | Kind::Cpu
            | Kind::OptixIr
            | Kind::Unknown => false,
        };
        // PTX is stored as a padded C string, which no assembler takes.
        let bytes = if image.kind == Kind::Ptx { before_nul(bytes) } else { bytes };
        Ok((!is_obfuscated).then(|| self.folder.store(bytes)).flatten().unwrap_or(NOT_STORED))
    }
}

pub(super) fn run(extract: &Extract) -> Outcome {
    console::choose_colour(extract.color);
    let filter = Filter::new(&extract.target, &extract.kernel)?;
    let sink = Arc::new(Sink { filter, folder: Folder::open(&extract.output)? });
    let mut scanner = Scanner::new(&extract.reading);
    scanner.options.sink = Some(sink.clone());
    let mut inventory = scanner.scan(&extract.paths, sink.filter.depth());

    let mut files = names::of_images(&inventory.binaries);
    let present: BTreeSet<_> = images(&inventory).map(|image| image.target).collect();
    let unmatched = sink.filter.narrow_to_kernels(&mut inventory, scanner.demangler());
    let wanted: BTreeSet<_> = images(&inventory).filter_map(|image| image.ticket).collect();
    files.retain(|(ticket, _)| *ticket != NOT_STORED && wanted.contains(ticket));
    let published = sink.folder.publish(&files);
    scanner.finished("write");
    let mut notes = inventory.notes.clone();
    notes.extend(unmatched.into_iter().map(|message| Problem { path: Vec::new(), message }));
    if let Ok(bytes) = published {
        notes.extend(inventory.binaries.iter().flat_map(|binary| left_out(binary, &sink.filter)));
        console::print(|out| {
            files.iter().try_for_each(|(_, name)| {
                let path = extract.output.join(name).display().to_string();
                writeln!(out, "{}{}", line_guard(&path), plain(&path))
            })
        })?;
        let summary = summary(extract, &sink.filter, &present, files.len(), bytes);
        console::remark(|out| {
            report::write_remarks(out, &inventory.problems, &notes, console::stderr_look())?;
            writeln!(out, "{}", plain(&summary))
        });
    }
    published?;
    Ok(match (inventory.problems.is_empty(), files.is_empty()) {
        (false, _) => Status::CouldNotJudge,
        (true, true) => Status::Failed,
        (true, false) => Status::Passed,
    })
}

fn images(inventory: &Inventory) -> impl Iterator<Item = &Image> {
    inventory.binaries.iter().flat_map(Binary::images)
}

/// Says which of a binary's wanted images were not written, and why.
fn left_out(binary: &Binary, filter: &Filter) -> Vec<Problem> {
    let mut counts = BTreeMap::new();
    for image in binary.images().filter(|image| filter.admits(image.target)) {
        let reason = match image.ticket {
            Some(..NOT_STORED) => continue,
            _ if image.kind == Kind::LtoIr => "only NVIDIA's linker can read LTO-IR",
            None if image.bytes == 0 => "unreadable",
            None if matches!(image.target, Target::Other(_)) => {
                "only GCC can read its IR, inside the object"
            }
            Some(NOT_STORED) | None => "obfuscated",
        };
        *counts.entry((image.target, reason)).or_insert(0) += 1;
    }
    let unwritten = counts.into_iter().map(|((target, reason), count)| {
        format!("{} for {target} not written: {reason}", counted(count, "image"))
    });
    let elsewhere =
        binary.sidecars.iter().filter(|sidecar| !sidecar.without_library).map(|sidecar| {
            format!("it loads device code from {}; extract from there", sidecar.location)
        });
    let note = |message| Problem { path: binary.path.clone(), message };
    unwritten.chain(elsewhere).map(note).collect()
}

fn summary(
    extract: &Extract,
    filter: &Filter,
    present: &BTreeSet<Target>,
    files: usize,
    bytes: u64,
) -> String {
    let outcome = match files {
        0 if present.is_empty() => "wrote nothing: no device code was found".to_owned(),
        0 => "wrote nothing".to_owned(),
        _ => {
            let folder = extract.output.display();
            format!("wrote {} ({}) to {folder}", counted(files, "image"), size(bytes))
        }
    };
    match filter.unmatched(present) {
        Some(remark) => format!("{outcome}; {remark}"),
        None => outcome,
    }
}
