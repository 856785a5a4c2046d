//! What a scan met and a listing has no row for.

use crate::inventory::{Binary, Inventory, Problem};
use crate::report::numbers::size;

/// Parts of files that yielded no image, though nothing in them is damaged.
pub(in crate::report) fn unexplained(inventory: &Inventory) -> Vec<Problem> {
    let binaries = inventory.binaries.iter().filter(|binary| binary.unexplained_bytes > 0);
    let note = |binary: &Binary| Problem {
        path: binary.path.clone(),
        message: format!(
            "{} of its device-code sections belong to no image",
            size(binary.unexplained_bytes)
        ),
    };
    binaries.map(note).collect()
}
