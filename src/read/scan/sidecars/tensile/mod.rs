//! Tensile's matrix kernels, found as `tensile_host.cpp` in rocBLAS and hipBLASLt finds them.
//!
//! This file picks the library's folder and the GPUs that have files in it. `gpu` then follows the
//! loader for each, in each xnack mode if the files differ by mode.

mod gpu;
mod names;

use std::collections::BTreeMap;

use super::Resolved;
use super::places::{Listing, View};
use crate::arch::{AmdId, Mode, Target};
use crate::inventory::{Binary, Shortfall, Sidecar, SidecarKind};
use crate::read::bundle::tensile::PART_PREFIX;
use crate::read::scan::collector::ScannedFile;
use crate::read::scan::paths;
pub(super) use names::{
    HELPERS, folder_of, is_index, is_own_file, may_mix_languages, target_in, without_revision,
};

/// AMD has named about sixty. Any past this count as absent.
const MOST_PROCESSORS: usize = 256;

/// What a library's own strings say of how it loads Tensile's files.
#[derive(Debug, Default)]
pub(in crate::read::scan) struct Loader {
    /// Of its folder: `rocblas`.
    pub(super) name: String,
    /// The folder that a distribution put in between: `rocblas/4.4.1/library`.
    pub(super) version: Option<String>,
    pub(super) loads_helpers: bool,
    pub(super) loads_mapping: bool,
}

impl Loader {
    fn installed_folder(&self) -> String {
        match &self.version {
            Some(version) => format!("{}/{version}/library", self.name),
            None => format!("{}/library", self.name),
        }
    }

    /// It reads the first that exists. Those before its own are for build trees and ASan builds,
    /// and the last is for a program in `bin/`.
    pub(super) fn folders(&self) -> Vec<String> {
        let name = &self.name;
        let mut folders = vec![
            "../../Tensile/library".to_owned(),
            "library".to_owned(),
            format!("../{name}/library"),
            "../Tensile/library".to_owned(),
            self.installed_folder(),
            format!("{name}/library"),
            format!("../lib/{}", self.installed_folder()),
        ];
        folders.dedup();
        folders
    }
}

pub(super) fn resolve(loader: &Loader, library: &ScannedFile, view: &View<'_>) -> Resolved {
    let list = |folder: String| Some((own_files(&view.list(&folder)), folder));
    let mut found = loader.folders().into_iter().filter_map(list);
    let (files, location) = found
        .find(|(files, _)| !files.is_empty())
        .unwrap_or_else(|| (Listing::new(), loader.installed_folder()));
    read(&Folder { files: &files, loader: Some(loader) }, library.binary.as_ref(), location)
}

pub(super) fn read_alone(files: &Listing<'_>) -> Resolved {
    read(&Folder { files: &own_files(files), loader: None }, None, ".".to_owned())
}

/// Tensile's files in the folder itself and in those for one GPU.
fn own_files<'a>(files: &Listing<'a>) -> Listing<'a> {
    let is_own = |path: &str| match path.split_once('/') {
        Some((folder, name)) => {
            folder.starts_with("gfx") && !name.contains('/') && is_own_file(name)
        }
        None => is_own_file(path),
    };
    files.iter().filter(|(path, _)| is_own(path)).map(|(path, entry)| (*path, *entry)).collect()
}

struct Folder<'a> {
    files: &'a Listing<'a>,
    /// `None` if the library is not among the inputs.
    loader: Option<&'a Loader>,
}

/// What the files for one processor say that the build was meant for.
#[derive(Default)]
struct Traces {
    /// It has an index or a part of its own, rather than helpers alone.
    has_logic: bool,
    xnack_off: bool,
    xnack_on: bool,
}

impl Traces {
    fn add_mode(&mut self, id: AmdId) {
        self.xnack_off |= id.xnack == Mode::Off;
        self.xnack_on |= id.xnack == Mode::On;
    }
}

fn traces(files: &Listing<'_>) -> BTreeMap<AmdId, Traces> {
    let mut processors: BTreeMap<AmdId, Traces> = BTreeMap::new();
    let has_shared_index = gpu::logic_file(files, names::SHARED_INDEX).is_some();
    for (path, entry) in files {
        let name = paths::file_name(path);
        let Some(id) = names::target_in(name) else { continue };
        let in_folder = names::target_in(path[..path.len() - name.len()].trim_end_matches('/'));
        let id = AmdId { processor: in_folder.unwrap_or(id).processor, ..id };
        let traces = processors.entry(AmdId { xnack: Mode::Any, ..id }).or_default();
        traces.has_logic |= has_shared_index || name.starts_with(PART_PREFIX);
        let in_code = entry.binary().into_iter().flat_map(built_for);
        in_code.chain(in_folder).chain([id]).for_each(|id| traces.add_mode(id));
    }
    processors
}

fn built_for(binary: &Binary) -> impl Iterator<Item = AmdId> {
    binary
        .images()
        .filter_map(|image| if let Target::Gfx(id) = image.target { Some(id) } else { None })
}

fn read(folder: &Folder<'_>, library: Option<&Binary>, location: String) -> Resolved {
    let mut sidecar = Sidecar::new(SidecarKind::Tensile, location, Vec::new());
    for (processor, traces) in traces(folder.files).into_iter().take(MOST_PROCESSORS) {
        let [off, on] = [Mode::Off, Mode::On].map(|xnack| AmdId { xnack, ..processor });
        let verdicts = if traces.xnack_off || traces.xnack_on {
            // GPUs ship with xnack off, so only an ASan build does without that mode.
            let runs_off = |id: AmdId| id.processor == off.processor && id.modes_agree(off);
            let is_off_meant =
                traces.xnack_off || library.into_iter().flat_map(built_for).any(runs_off);
            let [lacks_off, lacks_on] = [off, on].map(|gpu| gpu::lacks(folder, gpu));
            match lacks_off == lacks_on {
                true => vec![(processor, true, lacks_off)],
                false => vec![(off, is_off_meant, lacks_off), (on, traces.xnack_on, lacks_on)],
            }
        } else {
            vec![(processor, true, gpu::lacks(folder, processor))]
        };
        for (gpu, is_meant, files) in verdicts {
            let (target, incidental) = (Target::Gfx(gpu), !(is_meant && traces.has_logic));
            if !files.is_empty() {
                sidecar.incomplete.push(Shortfall { target, incidental, files });
                continue;
            }
            sidecar.targets.push(target);
            if let Some(lack) = gpu::useless_transform(folder, gpu) {
                sidecar.incomplete.push(Shortfall { target, incidental: true, files: vec![lack] });
            }
        }
    }
    Resolved { sidecar, members: folder.files.values().filter_map(|entry| entry.number).collect() }
}
