//! Sorts the rows of the table into distributions.

use std::collections::BTreeMap;

use super::Distribution;
use crate::arch::{Vendor, Version};
use crate::inventory::{
    Artifact, ArtifactId, ArtifactKind, Binary, Compiles, Format, Inventory, Kind,
};
use crate::judge::support::{Row, Table};
use crate::judge::wording::file_name;
use crate::read::environment::{Build, Environment, Installed, toolkit};

/// The starts of their names. Others build on these, so each always answers for itself.
const FRAMEWORKS: [&str; 8] = [
    "jax-cuda",
    "jax-rocm",
    "jaxlib",
    "libtorch",
    "onnxruntime",
    "paddlepaddle",
    "pytorch",
    "tensorflow",
];
/// These generate their kernels, through compilers that no import shows.
const COMPILERS: [&str; 12] = [
    "cuda-tile",
    "cupy",
    "flashinfer-python",
    "numba-cuda",
    "nvidia-cutlass-dsl",
    "pycuda",
    "pytorch-triton",
    "taichi",
    "tilelang",
    "triton",
    "triton-windows",
    "warp-lang",
];

/// An installed distribution, or else a package or argument.
#[derive(Default)]
pub(super) struct Member<'a> {
    pub(super) installed: Option<(usize, &'a Installed)>,
    artifact: Option<&'a Artifact>,
    pub(super) rows: Vec<&'a Row<'a>>,
    pub(super) compiles: bool,
    compiles_for: Vec<Vendor>,
    pub(super) is_unread: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Key {
    Installed(usize),
    Artifact(ArtifactId),
}

/// Those that have anything to do with a GPU.
pub(super) fn all<'a>(table: &'a Table<'a>, environment: &'a Environment) -> Vec<Member<'a>> {
    let inventory = table.inventory();
    let key_of = |path: &[String], artifact: Option<ArtifactId>| {
        let of_record = || environment.owner(&inventory.artifacts[artifact?.0].path);
        let owner = environment.owner(path).or_else(of_record);
        owner.map(Key::Installed).or(artifact.map(Key::Artifact))
    };
    let mut members = BTreeMap::<Key, Member>::new();
    for row in table.rows.iter().filter(|row| !awaits_link(row)) {
        if let Some(key) = key_of(&row.subject.path, row.subject.artifact()) {
            members.entry(key).or_default().rows.push(row);
        }
    }
    for (path, compiles) in &inventory.compiling {
        if let Some(key) = key_of(path, artifact_around(inventory, path)) {
            let member = members.entry(key).or_default();
            member.compiles_for.extend(match compiles {
                Compiles::WithHiprtc => Some(Vendor::Amd),
                Compiles::WithNvrtc => Some(Vendor::Nvidia),
                Compiles::OwnSource => None,
            });
            member.compiles |= member.rows.is_empty();
        }
    }
    for problem in &inventory.problems {
        let key = key_of(&problem.path, artifact_around(inventory, &problem.path));
        key.into_iter().for_each(|key| members.entry(key).or_default().is_unread = true);
    }
    for (number, it) in environment.installed.iter().enumerate() {
        let compiles = COMPILERS.contains(&without_build(&it.name));
        if compiles || it.build.is_some() || !it.extensions.is_empty() {
            members.entry(Key::Installed(number)).or_default().compiles |= compiles;
        }
    }
    let complete = |(key, member): (Key, Member<'a>)| match key {
        Key::Installed(number) => {
            let installed = &environment.installed[number];
            let member = Member { installed: Some((number, installed)), ..member };
            (!installed.is_shadowed).then_some(member)
        }
        Key::Artifact(id) => Some(Member { artifact: Some(&inventory.artifacts[id.0]), ..member }),
    };
    members.into_iter().filter_map(complete).collect()
}

/// A fat binary of LTO-IR alone is for a program to link as it runs, as MathDx's are.
fn awaits_link(row: &Row) -> bool {
    let is_lto = |binary: &Binary| {
        binary.format == Format::Bundle && binary.images().all(|it| it.kind == Kind::LtoIr)
    };
    row.subject.is_device_library || row.subject.binaries().all(is_lto)
}

/// The innermost package or argument that holds a file.
fn artifact_around(inventory: &Inventory, path: &[String]) -> Option<ArtifactId> {
    let path = path.join("/");
    let holds = |it: &Artifact| {
        let own = it.path.join("/");
        own == "." || path.strip_prefix(&own).is_some_and(|it| it.is_empty() || it.starts_with('/'))
    };
    inventory.artifacts.iter().rposition(holds).map(ArtifactId)
}

/// `cupy` for `cupy-cuda12x`.
fn without_build(name: &str) -> &str {
    ["-cuda1", "-rocm", "-xpu"].iter().find_map(|it| Some(name.split_once(it)?.0)).unwrap_or(name)
}

impl<'a> Member<'a> {
    fn name(&self) -> String {
        match (self.installed, self.artifact) {
            (Some((_, it)), _) => it.name.clone(),
            (None, Some(it)) => it.project.clone().unwrap_or_else(|| it.path.join("/")),
            (None, None) => String::new(),
        }
    }

    pub(super) fn is_framework(&self) -> bool {
        let name = self.name();
        let is_plugin =
            name.starts_with("pytorch") && name != "pytorch" || name.starts_with("tensorflow-");
        name == "torch" || (!is_plugin && FRAMEWORKS.iter().any(|start| name.starts_with(start)))
    }

    /// Whether it is only libraries for others to load.
    pub(super) fn is_library(&self) -> bool {
        let is_toolkits = || self.has_code() && self.rows.iter().all(|row| is_of_toolkit(row));
        !self.is_framework()
            && self.installed.map_or_else(is_toolkits, |(_, it)| !(it.has_python || it.is_program))
    }

    pub(super) fn has_code(&self) -> bool {
        self.rows.iter().any(|row| row.has_code())
    }

    /// With nothing judged yet.
    pub(super) fn distribution(&self) -> Distribution {
        let installed = self.installed.map(|(_, it)| it);
        let built_with = installed.and_then(|it| it.build).or_else(|| self.toolkit());
        let mut vendors = Vec::new();
        for subject in self.rows.iter().map(|row| &row.subject) {
            let external = subject.kpack_targets().unwrap_or_default();
            let own = subject.modules.iter().flat_map(|module| module.images()).map(|it| it.vendor);
            vendors.extend(own.chain(external.iter().map(|target| target.vendor())));
            vendors.sort_unstable();
            vendors.dedup();
        }
        if vendors.is_empty() {
            vendors
                .extend(built_with.and_then(Build::vendor).or(self.compiles_for.first().copied()));
        }
        Distribution {
            name: self.name(),
            version: installed
                .map_or_else(|| self.artifact?.version.clone(), |it| it.version.clone()),
            path: match installed {
                Some(it) => vec![it.record.clone()],
                None => self.artifact.map(|it| it.path.clone()).unwrap_or_default(),
            },
            states: Vec::new(),
            tallies: Vec::new(),
            vendors,
            built_with,
            is_requested: installed.is_none_or(|it| it.is_requested || !it.is_required),
            is_python: installed
                .is_some_and(|it| it.record.ends_with("/RECORD") && !it.is_editable())
                || self.artifact.is_some_and(|it| it.kind == ArtifactKind::Wheel),
            compiles: self.compiles,
            serves: Vec::new(),
            failures: Vec::new(),
            gaps: Vec::new(),
            supports: Vec::new(),
        }
    }

    /// The newest CUDA among its own cubins, or the ROCm whose HIP it links.
    fn toolkit(&self) -> Option<Build> {
        let own = self.own_rows();
        let binaries = || own.iter().flat_map(|row| row.subject.binaries());
        let images = binaries().flat_map(|binary| binary.images());
        let cuda =
            images.filter(|it| it.vendor == Vendor::Nvidia).filter_map(|it| it.toolkit).max();
        let needed = binaries().flat_map(|binary| &binary.needed);
        let hip = needed.filter_map(|name| Version::parse(name.strip_prefix("libamdhip64.so.")?));
        cuda.map(Build::Cuda).or_else(|| hip.max().map(|it| Build::RocmMajor(it.major)))
    }

    /// The rows that say whether it runs at all, without the libraries of others that it carries.
    pub(super) fn own_rows(&self) -> Vec<&'a Row<'a>> {
        let is_own = |row: &&Row| {
            row.has_code() && !(row.is_bundled() || row.subject.is_sidecar() || is_of_toolkit(row))
        };
        let own: Vec<_> = self.rows.iter().copied().filter(is_own).collect();
        if own.is_empty() { self.rows.clone() } else { own }
    }
}

fn is_of_toolkit(row: &Row) -> bool {
    toolkit::is_of_toolkit(file_name(&row.subject.path))
}
