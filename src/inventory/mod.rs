//! What a scan found, as plain data: Inventory → Binary → Unit → Image → kernel names.

mod alternatives;
mod artifact;
mod binary;
mod build;
mod cub;
mod host;
mod image;
mod rejoin;
mod resources;
pub(crate) mod saved;
mod selection;
mod sidecar;
mod unit;

use serde::{Deserialize, Serialize};

use crate::arch::Target;
pub(crate) use artifact::*;
pub use binary::Binary;
pub(crate) use binary::*;
pub(crate) use build::*;
pub(crate) use cub::*;
pub(crate) use host::*;
pub(crate) use image::*;
pub use image::{Image, Kernels, Kind, Role};
pub(crate) use rejoin::*;
pub(crate) use resources::*;
pub(crate) use selection::*;
pub(crate) use sidecar::*;
pub use unit::Unit;
pub(crate) use unit::*;

/// The version of every JSON document that fatscope writes.
pub(crate) const SCHEMA: u32 = 1;

/// How far a scan reads. Each depth includes the ones before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Depth {
    /// Images and their targets, from headers.
    Targets,
    /// Kernel names, decoding each image only as far as they require.
    Names,
    /// The kernels that host code asks for.
    Host,
    /// Each kernel's size, and whether it is hollow. Decodes every image in full, as a check needs.
    #[default]
    Bodies,
}

/// The device code in a set of inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Inventory {
    /// Changes only if a field is removed or changes meaning. Later releases may add fields and values.
    pub(crate) schema: u32,
    /// The files that hold device code, refer to it or ask for it, ordered by argument and path.
    pub binaries: Vec<Binary>,
    /// Everything that was published or installed among the inputs, with or without device code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) artifacts: Vec<Artifact>,
    /// Files named like libraries that hold no bytes. Only in inventories that earlier releases
    /// saved: a scan now lists these, and those below, as problems.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) empty_libraries: Vec<Vec<String>>,
    /// Arguments that are neither binary, package nor folder.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) unrecognised: Vec<String>,
    /// How far it was read; absent from inventories that were saved before this was recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) depth: Option<Depth>,
    /// Whether it holds what host code does. Earlier releases saved none of that, at any depth.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) host_facts: bool,
    /// If there are any, images that none of these GPUs would load may be unread.
    #[serde(skip)]
    pub(crate) only_for: Vec<Target>,
    /// The `--target` and `--kernel` options that narrowed it, as typed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) filters: Vec<String>,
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
    /// The kpack archives that were read from the disk only for a library among the inputs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) archives_beside: Vec<Binary>,
    /// The files that compile kernels while they run. Needs `Depth::Host`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) compiling: Vec<(Vec<String>, Compiles)>,
    /// Files looked at, with or without device code.
    #[serde(skip)]
    pub(crate) files: u64,
}

impl Default for Inventory {
    fn default() -> Self {
        Self {
            schema: SCHEMA,
            binaries: Vec::new(),
            artifacts: Vec::new(),
            empty_libraries: Vec::new(),
            unrecognised: Vec::new(),
            depth: None,
            host_facts: false,
            only_for: Vec::new(),
            filters: Vec::new(),
            problems: Vec::new(),
            excluded: Vec::new(),
            notes: Vec::new(),
            inputs: Vec::new(),
            archives_beside: Vec::new(),
            compiling: Vec::new(),
            files: 0,
        }
    }
}

impl Inventory {
    /// How far the facts that it holds go.
    pub(crate) fn depth_held(&self) -> Depth {
        let depth = self.depth.unwrap_or(Depth::Names);
        if self.host_facts { depth } else { depth.min(Depth::Names) }
    }

    /// Forgets what lies beyond a depth, down to kernel names.
    pub(crate) fn truncate(&mut self, depth: Depth) {
        let binaries = self.binaries.iter_mut().chain(&mut self.archives_beside);
        let units = binaries.flat_map(|binary| &mut binary.units).filter(|_| depth < Depth::Bodies);
        units.flat_map(|unit| &mut unit.images).for_each(|image| image.bodies = Box::default());
        if depth < Depth::Host {
            self.forget_host();
        }
        self.depth = Some(self.depth_held().min(depth));
    }

    pub(crate) fn forget_host(&mut self) {
        self.host_facts = false;
        for binary in &mut self.binaries {
            (binary.loads, binary.host, binary.host_kernels) = Default::default();
            binary.units.iter_mut().for_each(|unit| unit.host = UnitSide::default());
            let moved = binary.sidecars.iter_mut().filter_map(|it| it.moved.as_mut());
            moved.for_each(|moved| moved.host_kernels = HostKernels::NotRead);
        }
    }
}

/// Something that could not be read, and why.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Problem {
    /// From the argument inward, as in [`Binary::path`].
    pub path: Vec<String>,
    pub message: String,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
