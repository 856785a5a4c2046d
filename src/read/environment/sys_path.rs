//! Goes through `sys.path` as Python builds it, and collects the distributions on it.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::installed::{Installed, is_library};
use super::{entries, file_name, real, text_of};
use crate::read::package::Root;

/// These lie beside a project's packages, and hold stale copies of its libraries.
const BUILD_FOLDERS: [&str; 3] = ["build", "dist", "target"];

pub(super) struct SysPath<'a> {
    scope: usize,
    root: &'a Root,
    /// The folders that installers write to.
    pub(super) sites: Vec<PathBuf>,
    pub(super) installed: Vec<Installed>,
    seen: HashSet<PathBuf>,
    /// The `.dist-info` folders that conda's packages hold, each with its package.
    of_conda: Vec<(PathBuf, Installed)>,
}

impl<'a> SysPath<'a> {
    pub(super) fn new(scope: usize, root: &'a Root) -> Self {
        let (sites, installed, seen, of_conda) = Default::default();
        Self { scope, root, sites, installed, seen, of_conda }
    }

    pub(super) fn add_conda(&mut self, prefix: &Path) {
        for record in entries(&prefix.join("conda-meta")) {
            match Installed::of_conda(&record, prefix) {
                Some((installed, Some(metadata))) => self.of_conda.push((metadata, installed)),
                Some((installed, None)) => self.push(installed),
                None => {}
            }
        }
    }

    /// An entry whose `.pth` files count.
    pub(super) fn add_site(&mut self, site: &Path) {
        let paths = entries(site);
        if !(file_name(site).ends_with("-packages") || paths.iter().any(|it| is_dist_info(it)))
            || !self.seen.insert(real(site))
        {
            return;
        }
        self.add_installed(site, &paths);
        for hook in paths.iter().filter(|path| file_name(path).ends_with(".pth")) {
            let owner = self.installed.iter().position(|it| it.hooks.contains(hook));
            for line in text_of(hook).lines().map(str::trim_end) {
                if line.starts_with("import ") || line.starts_with("import\t") {
                    self.follow_code(line, site, owner);
                } else if !(line.is_empty() || line.starts_with('#')) {
                    self.add_entry(&real(&site.join(self.root.place(Path::new(line)))), owner);
                }
            }
        }
    }

    /// The code in a `.pth` file is not run, but uv's and setuptools' say what they add.
    fn follow_code(&mut self, line: &str, site: &Path, owner: Option<usize>) {
        for call in line.split("addsitedir(").skip(1) {
            if let Some(folder) = strings_in(call).next() {
                self.add_site(&site.join(self.root.place(Path::new(&folder))));
            }
        }
        let module = line["import ".len()..].split(';').next().unwrap_or_default().trim();
        let Some(owner) = owner.filter(|_| module.contains("editable")) else { return };
        let finder = text_of(&site.join(format!("{module}.py")));
        let mapping = finder.lines().find(|line| line.starts_with("MAPPING")).unwrap_or_default();
        for target in strings_in(mapping).skip(1).step_by(2) {
            let target = self.root.place(Path::new(&target));
            // A module that is one file is mapped without its ending.
            let start = format!("{}.", file_name(&target));
            let mut sources = entries(&target.with_file_name(""));
            sources.retain(|it| *it == target || file_name(it).starts_with(&start));
            sources.iter().for_each(|source| self.installed[owner].add_source(source));
        }
    }

    /// Adds a folder to the path. `owner` is the distribution whose `.pth` file names it.
    pub(super) fn add_entry(&mut self, entry: &Path, owner: Option<usize>) {
        let entry = if entry.as_os_str().is_empty() { Path::new(".") } else { entry };
        if !self.seen.insert(real(entry)) {
            return;
        }
        let paths = entries(entry);
        if paths.iter().any(|path| is_dist_info(path)) {
            return self.add_installed(entry, &paths);
        }
        let importable = paths.iter().filter(|path| is_importable(path));
        let egg = paths.iter().find(|path| is_egg_info(path)).and_then(|it| Installed::of_egg(it));
        match (owner, egg) {
            (Some(owner), _) => importable.for_each(|it| self.installed[owner].add_source(it)),
            (None, Some(mut egg)) => {
                importable.for_each(|source| egg.add_source(source));
                self.push(egg);
            }
            (None, None) => importable.for_each(|it| self.push(Installed::of_source(it))),
        }
    }

    fn add_installed(&mut self, site: &Path, paths: &[PathBuf]) {
        self.sites.push(site.to_owned());
        for path in paths {
            let installed = match self.of_conda.iter().position(|(own, _)| own == path) {
                Some(position) => Some(self.of_conda.swap_remove(position).1),
                None if is_dist_info(path) => Installed::of_wheel(path),
                None if is_egg_info(path) => Installed::of_egg(path),
                None => None,
            };
            installed.into_iter().for_each(|it| self.push(it));
        }
    }

    /// Python imports the first of a name. Two records in one folder share their files.
    fn push(&mut self, installed: Installed) {
        let hides = |first: &Installed| {
            first.python_name == installed.python_name
                && first.folder != installed.folder
                && first.has_python
        };
        let is_shadowed = self.installed.iter().any(hides);
        self.installed.push(Installed { scope: self.scope, is_shadowed, ..installed });
    }
}

fn is_dist_info(path: &Path) -> bool {
    file_name(path).ends_with(".dist-info")
}

fn is_egg_info(path: &Path) -> bool {
    file_name(path).ends_with(".egg-info") || path.ends_with("EGG-INFO")
}

/// A package or an extension module. A folder with no `__init__.py` counts if it holds a library.
fn is_importable(path: &Path) -> bool {
    let name = file_name(path);
    if !path.is_dir() {
        return is_library(name);
    }
    let is_own = |it: &PathBuf| it.ends_with("__init__.py") || is_library(file_name(it));
    name.chars().all(|it| it.is_alphanumeric() || it == '_')
        && !BUILD_FOLDERS.contains(&name)
        && entries(path).iter().any(is_own)
}

/// The string literals in a line of Python.
fn strings_in(code: &str) -> impl Iterator<Item = String> {
    let quote = code.chars().find(|it| ['"', '\''].contains(it)).unwrap_or('"');
    code.split(quote).skip(1).step_by(2).map(|text| text.replace("\\\\", "\\"))
}
