//! Looks for a needed library on disk, in the dynamic loader's order. Nothing is executed.

use std::collections::HashSet;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::pattern::Pattern;
use crate::read::host::links::Links;
use crate::read::package::Root;
use crate::read::paths::folder_of;

const DEFAULT_FOLDERS: [&str; 4] = ["/lib64", "/usr/lib64", "/lib", "/usr/lib"];
/// What `$LIB` stands for is built into the loader. A library for another machine is passed over.
const LIB_FOLDERS: [&str; 4] = ["lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu", "lib64", "lib"];
const DEEPEST_INCLUDE: usize = 4;

pub(crate) struct SearchPath<'a> {
    root: &'a Root,
    library_path: Vec<String>,
    system: Vec<PathBuf>,
    /// The included configuration files, which may include each other.
    configurations: HashSet<PathBuf>,
    /// Where Windows looks after the program's own folder.
    program_path: Vec<PathBuf>,
}

/// How a file came to be loaded, which decides where its own libraries are looked for.
#[derive(Clone)]
pub(crate) struct Loading {
    /// What `$ORIGIN` stands for in it.
    origin: PathBuf,
    /// What `$ORIGIN` stands for in `LD_LIBRARY_PATH`: that of the file which was loaded first.
    first_origin: PathBuf,
    /// The `DT_RPATH` of the files through which it was loaded, nearest first.
    inherited: Vec<PathBuf>,
    machine: Option<Machine>,
}

/// The class, byte order and machine of an ELF file.
type Machine = [u8; 4];
const X86_64: Machine = [2, 1, 62, 0];
/// Of a file that is no ELF file.
const NONE: Machine = [0; 4];

/// The subfolders that glibc tries first on this processor. Another kind of processor takes them all.
fn x86_64_levels() -> &'static [&'static str] {
    const LEVELS: [&str; 3] = ["x86-64-v4", "x86-64-v3", "x86-64-v2"];
    #[cfg(target_arch = "x86_64")]
    if !is_x86_feature_detected!("avx512vl") {
        return &LEVELS[if is_x86_feature_detected!("avx2") { 1 } else { 2 }..];
    }
    &LEVELS
}

impl<'a> SearchPath<'a> {
    pub(crate) fn new(root: &'a Root) -> Self {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty());
        let library_path = variable("LD_LIBRARY_PATH").map_or(Vec::new(), |folders| {
            folders.to_string_lossy().split([':', ';']).map(str::to_owned).collect()
        });
        let program_path = variable("PATH")
            .map_or(Vec::new(), |folders| std::env::split_paths(&folders).collect());
        let (system, configurations) = Default::default();
        let mut search = Self { root, library_path, system, configurations, program_path };
        search.add_configured(&root.place(Path::new("/etc/ld.so.conf")), 0);
        search.system.extend(DEFAULT_FOLDERS.map(|folder| root.place(Path::new(folder))));
        search
    }

    /// The kernel tells the loader a program's real path. A library keeps the path it was opened by.
    pub(crate) fn start(&self, file: &Path, is_program: bool) -> Loading {
        let real = (is_program && file.is_symlink()).then(|| fs::canonicalize(file).ok()).flatten();
        let origin = folder_of(real.as_deref().unwrap_or(file)).to_owned();
        let machine = self.machine_of(file);
        Loading { first_origin: origin.clone(), origin, inherited: Vec::new(), machine }
    }

    /// The loading of a library that `find` gave for a file with these `links`.
    pub(crate) fn follow(&self, from: &Loading, links: &Links, library: &Path) -> Loading {
        let mut inherited = self.expand_all(&links.rpath, &from.origin);
        let own = inherited.clone();
        inherited.extend(from.inherited.iter().filter(|folder| !own.contains(folder)).cloned());
        let first_origin = from.first_origin.clone();
        Loading {
            origin: folder_of(library).to_owned(),
            first_origin,
            inherited,
            machine: from.machine,
        }
    }

    pub(crate) fn find(&self, name: &str, from: &Loading, links: &Links) -> Option<PathBuf> {
        if links.is_windows {
            return std::iter::once(&from.origin).chain(&self.program_path).find_map(|folder| {
                let mut entries = fs::read_dir(folder.join(".")).ok()?.flatten();
                let entry = entries.find(|entry| entry.file_name().eq_ignore_ascii_case(name))?;
                Some(folder.join(entry.file_name())).filter(|path| path.is_file())
            });
        }
        // The loader passes over a library for another architecture, and stops at any other file.
        let machine = from.machine.filter(|&machine| machine != NONE)?;
        let fits =
            |path: &PathBuf| self.machine_of(path).is_some_and(|it| it == machine || it == NONE);
        if name.contains('/') {
            return self.expand_all(&[name.to_owned()], &from.origin).into_iter().find(fits);
        }
        let folders: [&[PathBuf]; 5] = [
            &self.expand_all(&links.rpath, &from.origin),
            if links.runpath.is_empty() { &from.inherited } else { &[] },
            &self.expand_all(&self.library_path, &from.first_origin),
            &self.expand_all(&links.runpath, &from.origin),
            &self.system,
        ];
        let levels = if machine == X86_64 { x86_64_levels() } else { &[] };
        let within = |folder: &PathBuf| {
            let tuned =
                levels.iter().map(|level| folder.join("glibc-hwcaps").join(level).join(name));
            tuned.chain([folder.join(name)]).find(fits)
        };
        folders.into_iter().flatten().find_map(within)
    }

    fn expand_all(&self, folders: &[String], origin: &Path) -> Vec<PathBuf> {
        let mut expanded = Vec::new();
        for folder in folders {
            for lib in LIB_FOLDERS {
                let folder = folder.replace("${LIB}", lib).replace("$LIB", lib);
                expanded.push(match after_origin(&folder) {
                    Some(rest) => origin.join(rest),
                    None => self.root.place(Path::new(&folder)),
                });
            }
        }
        expanded.dedup();
        expanded
    }

    fn machine_of(&self, path: &Path) -> Option<Machine> {
        let path = self.root.follow(path).ok().filter(|path| path.is_file())?;
        let mut header = [0; 20];
        let is_elf = fs::File::open(path).ok()?.read_exact(&mut header).is_ok()
            && header.starts_with(crate::read::image::ELF_MAGIC);
        Some(if is_elf { [header[4], header[5], header[18], header[19]] } else { NONE })
    }

    /// Adds the folders that an `ld.so.conf` names.
    fn add_configured(&mut self, file: &Path, depth: usize) {
        let regular = self.root.follow(file).ok().filter(|path| path.is_file());
        let text = regular.and_then(|path| fs::read_to_string(path).ok()).unwrap_or_default();
        for line in text.lines() {
            let line = line.split('#').next().unwrap_or_default().trim();
            if line.starts_with('/') {
                self.system.push(self.root.place(Path::new(line)));
            } else if let Some(globs) =
                line.strip_prefix("include").filter(|_| depth < DEEPEST_INCLUDE)
            {
                for glob in globs.split_whitespace() {
                    self.add_included(
                        &file.with_file_name(self.root.place(Path::new(glob))),
                        depth + 1,
                    );
                }
            }
        }
    }

    fn add_included(&mut self, glob: &Path, depth: usize) {
        for file in self.matching(glob) {
            if self.configurations.insert(file.clone()) {
                self.add_configured(&file, depth);
            }
        }
    }

    /// The files that a path stands for, if its last name is a glob.
    fn matching(&self, glob: &Path) -> Vec<PathBuf> {
        let pattern = glob.file_name().and_then(|name| Pattern::new(&name.to_string_lossy()).ok());
        let entries = self.root.follow(&glob.with_file_name("")).and_then(fs::read_dir);
        let (Some(pattern), Ok(entries)) = (pattern, entries) else { return Vec::new() };
        let fitting =
            entries.flatten().filter(|entry| pattern.matches(&entry.file_name().to_string_lossy()));
        let mut files: Vec<_> = fitting.map(|entry| entry.path()).collect();
        files.sort();
        files
    }
}

/// What follows `$ORIGIN` in a run path that starts with it.
pub(super) fn after_origin(folder: &str) -> Option<&str> {
    let rest = folder.strip_prefix("$ORIGIN").or_else(|| folder.strip_prefix("${ORIGIN}"))?;
    (rest.is_empty() || rest.starts_with('/')).then(|| rest.trim_start_matches('/'))
}
