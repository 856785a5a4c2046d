//! Inventories saved by `list --kernels --format json`.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Deserialize;

use super::{Binary, HostKernels, Inventory, Kernels, Problem, SCHEMA};
use crate::pattern::Pattern;
use crate::text_file::decode;

const HOW_TO_SAVE: &str = "save one with `fatscope list PATH --kernels --format json`";

/// Opens a saved inventory; `None` if the file is no JSON object, and so an artifact to scan.
pub(crate) fn saved_inventory(
    path: &Path,
    exclude: &[Pattern],
) -> Option<Result<Inventory, String>> {
    // Peeking into a pipe would take bytes from the scan.
    let mut file = path.is_file().then(|| File::open(path).ok())??;
    let mut bytes = Vec::new();
    file.by_ref().take(256).read_to_end(&mut bytes).ok()?;
    let head = decode(&bytes);
    if !head.trim_start().strip_prefix('{')?.trim_start().starts_with(['"', '}']) {
        return None;
    }
    let read = file.read_to_end(&mut bytes).map_err(|error| error.to_string());
    let inventory = read.and_then(|_| parse(&decode(&bytes))).map(|it| without(it, exclude));
    Some(inventory.map_err(|error| format!("{}: {error}", path.display())))
}

/// Leaves out what a scan with these exclusions would have skipped.
pub(crate) fn without(mut inventory: Inventory, exclude: &[Pattern]) -> Inventory {
    let is_excluded = |path: &[String]| exclude.iter().any(|glob| glob.matches_path(path));
    let mut kept = 0..;
    let place = |binary: &Binary| if is_excluded(&binary.path) { None } else { kept.next() };
    let places: Vec<_> = inventory.binaries.iter().map(place).collect();
    let binaries = inventory.binaries.extract_if(.., |binary| is_excluded(&binary.path));
    inventory.excluded.extend(binaries.map(|binary| binary.path));
    for binary in &mut inventory.binaries {
        binary.loads = binary.loads.iter().filter_map(|&at| places[at]).collect();
    }
    let problems = inventory.problems.extract_if(.., |problem| is_excluded(&problem.path));
    inventory.excluded.extend(problems.map(|problem| problem.path));
    inventory
}

fn parse(text: &str) -> Result<Inventory, String> {
    #[derive(Deserialize)]
    struct Header {
        schema: u32,
    }
    let inventory = serde_json::from_str::<Inventory>(text);
    let schema = match &inventory {
        Ok(inventory) => inventory.schema,
        Err(_) => serde_json::from_str::<Header>(text).map_or(SCHEMA, |header| header.schema),
    };
    if schema != SCHEMA {
        let hint = if schema > SCHEMA { "a newer fatscope may read it" } else { HOW_TO_SAVE };
        return Err(format!(
            "it has schema {schema}, and this fatscope reads schema {SCHEMA}; {hint}"
        ));
    }
    let inventory =
        inventory.map_err(|error| format!("not an inventory: {error}; {HOW_TO_SAVE}"))?;
    match inventory.flaw() {
        Some(Problem { path, message }) if path.is_empty() => Err(message),
        Some(Problem { path, message }) => Err(format!("damaged: {} {message}", path.join(": "))),
        None => Ok(inventory),
    }
}

impl Inventory {
    /// Why it cannot be compared or judged, if it was saved in part, damaged or altered.
    pub(crate) fn flaw(&self) -> Option<Problem> {
        let whole = |lack: &str| {
            Some(Problem { path: Vec::new(), message: format!("{lack}; {HOW_TO_SAVE}") })
        };
        if !self.filters.is_empty() {
            let filters = self.filters.join(" ");
            return whole(&format!("it was saved under {filters}, and so lacks the rest"));
        }
        let mut images = self.binaries.iter().flat_map(Binary::images);
        if self.only_for.is_empty() && images.any(|image| image.kernels == Kernels::NotRead) {
            return whole("it was saved without kernel names");
        }
        self.binaries.iter().chain(&self.archives_beside).find_map(|binary| {
            let message = validate(binary, self).err()?.to_owned();
            Some(Problem { path: binary.path.clone(), message })
        })
    }
}

/// Checks what the scan guarantees and later stages index by.
fn validate(binary: &Binary, inventory: &Inventory) -> Result<(), &'static str> {
    let names = binary.names();
    let is_sound = |kernels: &[u32]| {
        kernels.is_sorted_by(|a, b| a < b)
            && kernels.last().is_none_or(|&last| (last as usize) < names.len())
    };
    if binary.path.len() <= usize::from(binary.archive_member) {
        return Err("a binary has no path");
    }
    if !names.is_sorted_by(|a, b| a < b) {
        return Err("has kernel names that are not sorted");
    }
    if binary.artifact.is_some_and(|id| id.0 >= inventory.artifacts.len()) {
        return Err("belongs to an artifact that is not listed");
    }
    if binary.loads.iter().any(|&at| at >= inventory.binaries.len()) {
        return Err("loads a binary that is not listed");
    }
    let shared = binary.units.iter().flat_map(|unit| &unit.host.launched_from_another);
    let links = binary.units.iter().filter_map(|unit| unit.linked_into);
    if links.chain(shared.map(|&(_, unit)| unit)).any(|at| at >= binary.units.len()) {
        return Err("refers to a unit that it does not have");
    }
    let moved = binary.sidecars.iter().filter_map(|sidecar| sidecar.moved.as_ref());
    let mut asked = moved.map(|moved| &moved.host_kernels).chain([&binary.host_kernels]);
    if asked.any(|it| matches!(it, HostKernels::Read { held, .. } if !is_sound(held))) {
        return Err("asks for kernels by indexes that are out of order or out of range");
    }
    for image in binary.images() {
        let foreign = image.requires.as_ref().map_or(&[][..], |needs| &needs.foreign_wavefront);
        if !is_sound(image.kernels.known()) || !is_sound(foreign) {
            return Err("has kernel indexes that are out of order or out of range");
        }
        // Keeps sums of sizes from overflowing.
        if image.stored_bytes.max(image.bytes) > 1 << 40 {
            return Err("has an image of an impossible size");
        }
    }
    Ok(())
}
