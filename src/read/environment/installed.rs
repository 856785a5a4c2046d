//! One installed distribution, from the metadata that pip, uv, conda or setuptools left.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use serde::Deserialize;

use super::requirement::Requirement;
use super::{Build, Extension, entries, file_name, text_of};
use crate::inventory::normalised;
use crate::read::paths;

/// A source tree with more files than this holds data, and is not searched to its end.
const MOST_SOURCE_FILES: usize = 200_000;

#[derive(Default)]
pub(crate) struct Installed {
    /// Normalised.
    pub(crate) name: String,
    /// What Python's packages call it: conda's `pytorch` is `torch`.
    pub(crate) python_name: String,
    pub(crate) version: Option<String>,
    /// The file that lists its files, as a scan spells it.
    pub(crate) record: String,
    pub(crate) requirements: Vec<Requirement>,
    /// Whether its installer says that the user asked for it.
    pub(crate) is_requested: bool,
    /// Whether another distribution requires it.
    pub(crate) is_required: bool,
    /// Another distribution that wrote over one of its libraries, and that library.
    pub(crate) overwritten: Option<(usize, String)>,
    /// Whether it has anything to import, and is more than libraries for others.
    pub(crate) has_python: bool,
    /// Whether Python finds another of its name first.
    pub(crate) is_shadowed: bool,
    pub(crate) is_program: bool,
    pub(crate) build: Option<Build>,
    pub(super) libraries: Vec<Library>,
    /// Those of its libraries that are for a GPU.
    pub(crate) extensions: Vec<Extension>,
    /// Distributions of different arguments are of different environments.
    pub(crate) scope: usize,
    /// What its listed files are relative to.
    pub(super) folder: PathBuf,
    /// Its packages that no record lists, as in an editable install.
    pub(super) sources: Vec<PathBuf>,
    /// Its `.pth` files.
    pub(super) hooks: Vec<PathBuf>,
    /// The `__init__.py` of each of its top packages.
    pub(super) initialisers: Vec<PathBuf>,
}

pub(super) struct Library {
    pub(super) path: PathBuf,
    pub(super) listed_bytes: Option<u64>,
    /// `None` if it is gone.
    pub(super) bytes: Option<u64>,
}

impl Library {
    /// Whether it is not the file that the record lists.
    pub(super) fn differs(&self) -> bool {
        self.listed_bytes.zip(self.bytes).is_some_and(|(listed, bytes)| listed != bytes)
    }

    pub(super) fn is_gone(&self) -> bool {
        self.bytes.is_none_or(|bytes| bytes == 0)
    }
}

impl Installed {
    fn new(name: &str, version: Option<&str>, record: &Path, folder: &Path) -> Self {
        Self {
            name: normalised(name),
            python_name: normalised(name),
            version: version.map(str::to_owned),
            record: paths::to_text(record),
            folder: folder.to_owned(),
            ..Self::default()
        }
    }

    pub(super) fn of_wheel(dist_info: &Path) -> Option<Self> {
        let (name, version) = file_name(dist_info).strip_suffix(".dist-info")?.rsplit_once('-')?;
        let record = dist_info.join("RECORD");
        let mut installed = Self::new(name, Some(version), &record, dist_info.parent()?);
        let metadata = text_of(&dist_info.join("METADATA"));
        let requirements = header_values(&metadata, "Requires-Dist");
        installed.requirements = requirements.map(Requirement::parse).collect();
        // uv marks everything that it installs.
        installed.is_requested = dist_info.join("REQUESTED").exists()
            && text_of(&dist_info.join("INSTALLER")).trim() != "uv";
        let record = text_of(&record);
        let mut rows = csv::ReaderBuilder::new();
        let mut rows = rows.has_headers(false).flexible(true).from_reader(record.as_bytes());
        let mut row = csv::StringRecord::new();
        while rows.read_record(&mut row).unwrap_or_default() {
            let bytes = row.get(2).and_then(|size| size.parse().ok());
            installed.add_listed(row.get(0).unwrap_or_default(), bytes);
        }
        Some(installed)
    }

    /// With the `.dist-info` folder that it holds, if it is a Python package.
    pub(super) fn of_conda(record: &Path, prefix: &Path) -> Option<(Self, Option<PathBuf>)> {
        #[derive(Deserialize)]
        struct Package {
            name: String,
            version: String,
            #[serde(default)]
            depends: Vec<String>,
            #[serde(default)]
            files: Vec<String>,
        }
        let package: Package = serde_json::from_str(&text_of(record)).ok()?;
        let mut installed = Self::new(&package.name, Some(&package.version), record, prefix);
        installed.name = package.name.to_ascii_lowercase();
        installed.requirements = package.depends.iter().map(|it| Requirement::parse(it)).collect();
        package.files.iter().for_each(|file| installed.add_listed(file, None));
        let mut folders = package.files.iter().filter_map(|file| {
            file.strip_suffix("/METADATA").or_else(|| file.strip_suffix("/PKG-INFO"))
        });
        let metadata = folders.find(|folder| in_site(folder).is_some_and(|it| !it.contains('/')));
        if let Some((name, _)) = metadata.and_then(in_site).and_then(|it| it.split_once('-')) {
            installed.python_name = normalised(name);
        }
        Some((installed, metadata.map(|folder| prefix.join(folder))))
    }

    /// An egg lists no files, so its packages are searched.
    pub(super) fn of_egg(egg_info: &Path) -> Option<Self> {
        let record = egg_info.join("PKG-INFO");
        let metadata = text_of(&record);
        let name = header_values(&metadata, "Name").next()?;
        let version = header_values(&metadata, "Version").next();
        let mut installed = Self::new(name, version, &record, egg_info.parent()?);
        let requirements = text_of(&egg_info.join("requires.txt"));
        let plain =
            requirements.lines().take_while(|line| !line.is_empty() && !line.starts_with('['));
        installed.requirements = plain.map(Requirement::parse).collect();
        for package in text_of(&egg_info.join("top_level.txt")).split_whitespace() {
            if !package.contains(['/', '.']) {
                installed.add_source(&egg_info.with_file_name(package));
            }
        }
        Some(installed)
    }

    /// A package on `sys.path` that no installer knows of.
    pub(super) fn of_source(source: &Path) -> Self {
        let name = file_name(source).split('.').next().unwrap_or_default();
        let mut installed = Self::new(name, None, source, source);
        installed.add_source(source);
        Self { is_requested: true, ..installed }
    }

    pub(super) fn program(path: &Path, scope: usize) -> Self {
        let mut installed = Self::new("", None, path, path);
        installed.add_library(path.to_owned(), None);
        Self {
            name: paths::to_text(path),
            is_program: true,
            is_requested: true,
            scope,
            ..installed
        }
    }

    pub(crate) fn is_editable(&self) -> bool {
        !self.sources.is_empty()
    }

    /// Whether it lists a library of this name, which is gone.
    pub(crate) fn has_lost(&self, library: &str) -> bool {
        self.libraries
            .iter()
            .any(|it| it.is_gone() && file_name(&it.path).eq_ignore_ascii_case(library))
    }

    fn add_listed(&mut self, file: &str, bytes: Option<u64>) {
        let name = file.rsplit(['/', '\\']).next().unwrap_or(file);
        if name.ends_with(".py") {
            let is_initialiser = name == "__init__.py";
            self.has_python |= bytes.map_or(!is_initialiser, |bytes| bytes > 0);
            let inside = in_site(file).unwrap_or(file);
            if is_initialiser && inside.matches('/').count() == 1 {
                self.initialisers.push(self.folder.join(file));
            }
            if let Some(build) = Build::stated_in(inside, || text_of(&self.folder.join(file))) {
                self.build = Some(build);
            }
        } else if name.ends_with(".pth") {
            self.hooks.push(self.folder.join(file));
        } else if is_library(name) {
            self.add_library(self.folder.join(file), bytes);
        }
    }

    fn add_library(&mut self, path: PathBuf, listed_bytes: Option<u64>) {
        self.has_python |= is_module(file_name(&path));
        let bytes = path.metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
        self.libraries.push(Library { path, listed_bytes, bytes });
    }

    pub(super) fn add_source(&mut self, source: &Path) {
        if self.sources.iter().any(|known| known == source) {
            return;
        }
        self.sources.push(source.to_owned());
        let initialiser = Some(source.join("__init__.py")).filter(|it| it.is_file());
        self.has_python |= initialiser.is_some();
        self.initialisers.extend(initialiser);
        let mut pending = vec![source.to_owned()];
        for _ in 0..MOST_SOURCE_FILES {
            let Some(path) = pending.pop() else { return };
            let name = file_name(&path);
            if is_library(name) && path.is_file() {
                self.add_library(path, None);
            } else if path == source
                || !(name.contains('.') || name == "__pycache__" || path.is_symlink())
            {
                pending.extend(entries(&path));
            }
        }
    }
}

/// Of two distributions that list one library, the one that came last has its size.
pub(super) fn find_overwritten(all: &mut [Installed]) {
    let mut writers = HashMap::default();
    for (number, it) in all.iter().enumerate() {
        let intact = it.libraries.iter().filter(|library| !library.differs());
        writers.extend(intact.map(|library| (library.path.clone(), (number, it.name.clone()))));
    }
    for installed in all {
        installed.overwritten =
            installed.libraries.iter().filter(|it| it.differs()).find_map(|it| {
                let (writer, _) =
                    writers.get(&it.path).filter(|(_, name)| *name != installed.name)?;
                Some((*writer, paths::to_text(&it.path)))
            });
    }
}

fn header_values<'a>(metadata: &'a str, field: &'a str) -> impl Iterator<Item = &'a str> {
    let header = metadata.lines().take_while(|line| !line.is_empty());
    let pairs = header.filter_map(|line| line.split_once(':'));
    pairs.filter(move |(name, _)| name.eq_ignore_ascii_case(field)).map(|(_, value)| value.trim())
}

/// The rest of a path of conda's, which starts at the prefix.
fn in_site(file: &str) -> Option<&str> {
    file.split_once("site-packages/").map(|(_, rest)| rest)
}

pub(super) fn is_library(name: &str) -> bool {
    let unversioned = name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
    let ending = unversioned.rsplit_once('.').map_or("", |(_, ending)| ending);
    ["so", "dll", "pyd"].iter().any(|known| known.eq_ignore_ascii_case(ending))
}

/// Whether a library's name says that Python imports it.
pub(super) fn is_module(name: &str) -> bool {
    name.contains(".cpython-") || name.contains(".abi3.") || name.ends_with(".pyd")
}
