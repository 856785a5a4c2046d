//! What a scan found, as plain data: Inventory → Binary → Unit → Image → kernel names.

mod binary;
mod image;

use serde::{Deserialize, Serialize};

pub use binary::{Binary, Unit};
pub(crate) use binary::{Format, HostKernels, Runtime, Sidecar, SidecarKind};
pub(crate) use image::{Body, Codec, Hollow, KernelId, Requirements};
pub use image::{Image, Kernels, Kind, Role};

/// The version of every JSON document that fatscope writes.
pub(crate) const SCHEMA: u32 = 1;

/// How far a scan reads. Each depth includes the ones before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Depth {
    /// Images and their targets, from headers.
    Targets,
    /// Kernel names, decoding each image only as far as they require.
    #[default]
    Names,
    /// The kernels that host code asks for.
    Host,
    /// Each kernel's size, and whether it is hollow. Decodes every image in full.
    Bodies,
}

/// The device code in a set of inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Inventory {
    pub(crate) schema: u32,
    /// The files that hold device code, refer to it or ask for it, ordered by argument and path.
    pub binaries: Vec<Binary>,
    /// What could not be read. With any of these, the inventory is incomplete.
    pub problems: Vec<Problem>,
    /// Paths that `--exclude` skipped.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) excluded: Vec<Vec<String>>,
    /// Remarks that leave the inventory complete, such as a needed library that was not found.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) notes: Vec<Problem>,
    /// The arguments that were scanned. Each binary's `path[0]` is one of them, or lies under one.
    #[serde(default)]
    pub(crate) inputs: Vec<String>,
    /// Files looked at, with or without device code.
    #[serde(skip)]
    pub(crate) files: u64,
}

impl Default for Inventory {
    fn default() -> Self {
        Self {
            schema: SCHEMA,
            binaries: Vec::new(),
            problems: Vec::new(),
            excluded: Vec::new(),
            notes: Vec::new(),
            inputs: Vec::new(),
            files: 0,
        }
    }
}

/// Something that could not be read, and why.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Problem {
    /// From the argument inward, as in [`Binary::path`].
    pub path: Vec<String>,
    pub message: String,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
