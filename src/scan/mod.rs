//! Walks the inputs in parallel, within limits, and builds the inventory.

mod options;

use std::path::Path;

use crate::inventory::Inventory;
pub use options::ScanOptions;
pub(crate) use options::{ImageSink, Progress};

/// Reads the device code in files, packages and directories.
pub fn scan(inputs: &[impl AsRef<Path>], options: &ScanOptions) -> Inventory {
    todo!("{} {:?}", inputs.len(), options.depth)
}
