//! Looks for a needed library on disk, in the dynamic loader's order. Nothing is executed.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::host::links::Links;
use crate::pattern::Pattern;

const DEFAULT_FOLDERS: [&str; 4] = ["/lib64", "/usr/lib64", "/lib", "/usr/lib"];
const DEEPEST_INCLUDE: usize = 4;

pub(super) struct SearchPath {
    library_path: Vec<PathBuf>,
    system: Vec<PathBuf>,
    /// Where Windows looks after the program's own folder.
    program_path: Vec<PathBuf>,
}

impl SearchPath {
    pub(super) fn of_this_machine() -> Self {
        let variable = |name| {
            let folders = std::env::var_os(name).filter(|value| !value.is_empty());
            folders.map_or(Vec::new(), |folders| std::env::split_paths(&folders).collect())
        };
        let mut system = configured_folders(Path::new("/etc/ld.so.conf"), 0);
        system.extend(DEFAULT_FOLDERS.map(PathBuf::from));
        Self { library_path: variable("LD_LIBRARY_PATH"), system, program_path: variable("PATH") }
    }

    /// `inherited` is the `rpath` of the files through which `from` was loaded.
    pub(super) fn find(
        &self,
        name: &str,
        from: &Path,
        links: &Links,
        inherited: &[PathBuf],
    ) -> Option<PathBuf> {
        if links.is_windows {
            let mut folders =
                std::iter::once(origin(from)).chain(self.program_path.iter().cloned());
            return folders.find_map(|folder| {
                let mut entries = fs::read_dir(folder.join(".")).ok()?.flatten();
                let entry = entries.find(|entry| entry.file_name().eq_ignore_ascii_case(name))?;
                Some(folder.join(entry.file_name())).filter(|path| path.is_file())
            });
        }
        let machine = elf_machine(from)?;
        if name.contains('/') {
            return Some(expand(name, from)).filter(|path| elf_machine(path) == Some(machine));
        }
        let inherited = if links.runpath.is_empty() { inherited } else { &[] };
        let folders = [
            &expand_all(&links.rpath, from),
            inherited,
            &self.library_path,
            &expand_all(&links.runpath, from),
            &self.system,
        ];
        // The loader passes over a library for another architecture.
        folders
            .into_iter()
            .flatten()
            .map(|folder| folder.join(name))
            .find(|path| elf_machine(path) == Some(machine))
    }
}

/// `$ORIGIN` is the folder of the file itself, not of a link to it.
fn origin(file: &Path) -> PathBuf {
    let real = if file.is_symlink() { fs::canonicalize(file).ok() } else { None };
    let folder =
        real.as_deref().unwrap_or(file).parent().filter(|folder| !folder.as_os_str().is_empty());
    folder.unwrap_or(Path::new(".")).to_owned()
}

/// What follows `$ORIGIN` in a run path that starts with it.
pub(super) fn after_origin(folder: &str) -> Option<&str> {
    let rest = folder.strip_prefix("$ORIGIN").or_else(|| folder.strip_prefix("${ORIGIN}"))?;
    Some(rest.trim_start_matches('/'))
}

fn expand(folder: &str, file: &Path) -> PathBuf {
    after_origin(folder).map_or_else(|| PathBuf::from(folder), |rest| origin(file).join(rest))
}

pub(super) fn expand_all(folders: &[String], file: &Path) -> Vec<PathBuf> {
    let spellings = folders.iter().flat_map(|folder| {
        ["lib", "lib64"].map(|lib| folder.replace("${LIB}", lib).replace("$LIB", lib))
    });
    let mut expanded: Vec<_> = spellings.map(|folder| expand(&folder, file)).collect();
    expanded.dedup();
    expanded
}

/// The class, byte order and machine of a regular ELF file.
fn elf_machine(path: &Path) -> Option<[u8; 4]> {
    let mut header = [0; 20];
    path.is_file().then(|| fs::File::open(path))?.ok()?.read_exact(&mut header).ok()?;
    header
        .starts_with(crate::image::ELF_MAGIC)
        .then_some([header[4], header[5], header[18], header[19]])
}

fn configured_folders(file: &Path, depth: usize) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for line in fs::read_to_string(file).unwrap_or_default().lines() {
        let line = line.split('#').next().unwrap_or_default().trim();
        if line.starts_with('/') {
            folders.push(PathBuf::from(line));
        } else if let Some(glob) = line.strip_prefix("include").filter(|_| depth < DEEPEST_INCLUDE)
        {
            let glob = file.with_file_name(glob.trim());
            let Ok(pattern) = Pattern::new(&glob.to_string_lossy()) else { continue };
            let entries = fs::read_dir(glob.with_file_name("")).into_iter().flatten().flatten();
            let mut files: Vec<_> = entries
                .map(|entry| entry.path())
                .filter(|path| pattern.matches(&path.to_string_lossy()))
                .collect();
            files.sort();
            folders.extend(files.iter().flat_map(|file| configured_folders(file, depth + 1)));
        }
    }
    folders
}
