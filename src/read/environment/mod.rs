//! What is installed in a Python environment, and whether it can be loaded. Nothing is executed.
//!
//! [`Environment::find`] turns `doctor`'s arguments into the places where Python would look
//! (`interpreter`, `sys_path`), and reads each [`Installed`] distribution's metadata there. Those
//! places are then scanned. With the inventory, [`Environment::examine`] resolves each GPU
//! extension's libraries and symbols as the dynamic loader would (`imports`).

mod build;
mod imports;
mod installed;
mod interpreter;
mod requirement;
mod sys_path;
pub(crate) mod toolkit;

use std::fs;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

pub(crate) use build::Build;
pub(crate) use imports::{Extension, Fault, Missing};
pub(crate) use installed::Installed;
use interpreter::Interpreter;
use sys_path::SysPath;

use crate::arch::Vendor;
use crate::inventory::{ArtifactKind, Format, Inventory};
use crate::pattern::Pattern;
use crate::read::package::Root;
use crate::read::paths;

/// Sources, and what only a compiler or linker reads. These are most of an environment's files.
const NEVER_LOADED: [&str; 2] = ["__pycache__", "*.{py,pyi,h,hpp,cuh,a,o,lib}"];
/// conda's base environment holds the other environments, and every package it ever fetched.
const CONDA_STORES: [&str; 2] = ["envs", "pkgs"];
const LARGEST_METADATA: u64 = 64 << 20;

#[derive(Default)]
pub(crate) struct Environment {
    /// The places that a report names.
    pub(crate) checked: Vec<String>,
    /// What to scan.
    pub(crate) inputs: Vec<PathBuf>,
    /// In the order in which Python would find them. A program counts as one.
    pub(crate) installed: Vec<Installed>,
    /// Whether a file was named itself, so that nothing may be skipped for its name.
    names_a_file: bool,
    /// The distribution of each record and library.
    owners: HashMap<String, usize>,
}

impl Environment {
    /// Without `paths`, it is the environment that `python` would use here.
    pub(crate) fn find(paths: &[PathBuf], root: &Root) -> Result<Self, String> {
        let mut environment = Self::default();
        if paths.is_empty() {
            environment.add_interpreter(&Interpreter::active()?, 0, root);
        }
        for (scope, path) in paths.iter().enumerate() {
            if let Some(interpreter) = Interpreter::at(path) {
                environment.add_interpreter(&interpreter, scope, root);
                continue;
            }
            environment.add_input(path);
            if path.is_dir() {
                let mut sys_path = SysPath::new(scope, root);
                sys_path.add_site(path);
                environment.add_sys_path(sys_path);
            } else {
                environment.names_a_file = true;
                let is_program = imports::is_program(path);
                environment.installed.extend(is_program.then(|| Installed::program(path, scope)));
            }
        }
        Ok(environment)
    }

    fn add_interpreter(&mut self, interpreter: &Interpreter, scope: usize, root: &Root) {
        let mut sys_path = SysPath::new(scope, root);
        if let Some(prefix) = &interpreter.prefix {
            let is_store = |it: &PathBuf| CONDA_STORES.iter().any(|name| it.ends_with(name));
            let (stores, rest): (Vec<_>, _) = entries(prefix).into_iter().partition(is_store);
            if stores.is_empty() || !interpreter::is_conda(prefix) {
                self.add_input(prefix);
            } else {
                self.checked.push(paths::to_text(prefix));
                self.inputs.extend(rest.into_iter().filter(|path| path.is_dir()));
            }
        }
        interpreter.entries.iter().for_each(|entry| sys_path.add_entry(entry, None));
        interpreter.prefix.iter().for_each(|prefix| sys_path.add_conda(prefix));
        for site in &interpreter.sites {
            sys_path.add_site(site);
            // A program may have appended any folder.
            sys_path.add_entry(site, None);
        }
        self.add_sys_path(sys_path);
    }

    fn add_input(&mut self, path: &Path) {
        self.checked.push(paths::to_text(path));
        self.inputs.push(path.to_owned());
    }

    fn add_sys_path(&mut self, sys_path: SysPath) {
        let mut scanned: Vec<_> = self.inputs.iter().map(|input| real(input)).collect();
        let mut is_new = |path: &Path| {
            let path = real(path);
            let is_new = !scanned.iter().any(|input| path.starts_with(input));
            scanned.extend(is_new.then_some(path));
            is_new
        };
        for site in sys_path.sites.iter().filter(|site| is_new(site)) {
            self.add_input(site);
        }
        // A source tree holds much besides, so only its libraries are read.
        for installed in sys_path.installed.iter().filter(|it| !it.is_shadowed) {
            for source in installed.sources.iter().filter(|source| is_new(source)) {
                let paths = installed.libraries.iter().map(|library| &library.path);
                let inside: Vec<_> = paths.filter(|path| path.starts_with(source)).collect();
                self.checked.extend((!inside.is_empty()).then(|| paths::to_text(source)));
                self.inputs.extend(inside.into_iter().cloned());
            }
        }
        self.installed.extend(sys_path.installed);
    }

    /// What to leave unread.
    pub(crate) fn exclusions(&self) -> Vec<Pattern> {
        let globs = NEVER_LOADED.iter().filter(|_| !self.names_a_file);
        globs.filter_map(|glob| Pattern::new(glob).ok()).collect()
    }

    pub(crate) fn has_program(&self) -> bool {
        self.installed.iter().any(|it| it.is_program)
    }

    /// Completes each distribution with what the scan of `inputs` found.
    pub(crate) fn examine(&mut self, inventory: &Inventory, root: &Root) {
        self.add_deeper_sites(inventory, root);
        requirement::link(&mut self.installed);
        installed::find_overwritten(&mut self.installed);
        build::settle(&mut self.installed);
        let records = self.installed.iter().map(|it| it.record.clone());
        self.owners = records.zip(0..).collect();
        for (number, it) in self.installed.iter().enumerate() {
            for library in it.libraries.iter().filter(|library| !library.differs()) {
                self.owners.entry(paths::to_text(&library.path)).or_insert(number);
            }
        }

        let mut of_sources = HashMap::default();
        for (number, it) in self.installed.iter().enumerate().filter(|it| !it.1.sources.is_empty())
        {
            of_sources.extend(it.libraries.iter().map(|library| (real(&library.path), number)));
        }
        let mut with_code = HashMap::default();
        let hosts = inventory.binaries.iter();
        for binary in hosts.filter(|it| matches!(it.format, Format::Library | Format::Program)) {
            let [name] = &binary.path[..] else { continue };
            let path = real(Path::new(name));
            self.owners.extend(of_sources.get(&path).map(|&owner| (name.clone(), owner)));
            let mut vendors = binary.images().map(|image| image.vendor);
            let only =
                vendors.next().filter(|&it| it != Vendor::Any && vendors.all(|other| other == it));
            with_code.insert(path, only);
        }
        let extensions = imports::resolve(&self.installed, &with_code, root);
        for (installed, extensions) in self.installed.iter_mut().zip(extensions) {
            installed.extensions = extensions;
        }
    }

    /// An argument may be a folder above an environment, such as an unpacked image.
    fn add_deeper_sites(&mut self, inventory: &Inventory, root: &Root) {
        let mut known: HashSet<_> = self.installed.iter().map(|it| it.record.clone()).collect();
        for artifact in inventory.artifacts.iter().filter(|it| it.kind == ArtifactKind::Installed) {
            let [record] = &artifact.path[..] else { continue };
            let site = Path::new(record)
                .ancestors()
                .nth(2)
                .filter(|it| it.ends_with("site-packages") || it.ends_with("dist-packages"));
            if let Some(site) = site.filter(|_| known.insert(record.clone())) {
                let scope = self.installed.last().map_or(0, |it| it.scope + 1);
                let mut sys_path = SysPath::new(scope, root);
                sys_path.add_entry(site, None);
                sys_path
                    .installed
                    .retain(|it| it.record == *record || known.insert(it.record.clone()));
                self.installed.extend(sys_path.installed);
            }
        }
    }

    /// The distribution of a binary or of an artifact, by its path.
    pub(crate) fn owner(&self, path: &[String]) -> Option<usize> {
        let [name] = path else { return None };
        self.owners.get(name).copied()
    }
}

/// A folder's entries, sorted. One that cannot be read has none; the scan reports it.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let listing = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = listing.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Empty unless it is a regular file, since opening a pipe could block.
fn text_of(file: &Path) -> String {
    let text = file.is_file().then(|| crate::text_file::read_text(file, LARGEST_METADATA).ok());
    text.flatten().unwrap_or_default()
}

fn real(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}
