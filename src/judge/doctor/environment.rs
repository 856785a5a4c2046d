//! Finds the active Python environment, and what in it no program can load.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::pattern::Pattern;

/// Sources, and what only a compiler or linker reads. These are most of an environment's files.
const NEVER_LOADED: [&str; 2] = ["__pycache__", "*.{py,pyi,h,hpp,cuh,a,o,lib}"];

/// Container images often put an environment first on `PATH` without activating it.
pub(crate) fn active() -> Option<PathBuf> {
    let mut named = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(env::var_os);
    named.find(|path| !path.is_empty()).map(PathBuf::from).or_else(of_python_on_path)
}

fn of_python_on_path() -> Option<PathBuf> {
    let has_python = |folder: &PathBuf| {
        ["python3", "python", "python.exe"].iter().any(|name| folder.join(name).is_file())
    };
    let folder = env::split_paths(&env::var_os("PATH")?).find(has_python)?;
    let is_root = |it: &&Path| it.join("pyvenv.cfg").is_file() || is_conda(it);
    folder.ancestors().take(2).find(is_root).map(Path::to_owned)
}

fn is_conda(folder: &Path) -> bool {
    folder.join("conda-meta").is_dir()
}

/// What to leave unread. Nothing is, if a file was named itself.
pub(crate) fn exclusions(paths: &[PathBuf]) -> Vec<Pattern> {
    if !paths.iter().all(|path| path.is_dir()) {
        return Vec::new();
    }
    let mut globs = Vec::from(NEVER_LOADED.map(str::to_owned));
    // conda's base environment holds the other environments, and every package it ever fetched.
    for prefix in paths.iter().filter(|path| is_conda(path)) {
        let name = prefix.file_name().map_or(".".into(), |name| name.to_string_lossy());
        globs.extend(["envs", "pkgs"].map(|folder| format!("{}/{folder}", globset::escape(&name))));
    }
    globs.iter().filter_map(|glob| Pattern::new(glob).ok()).collect()
}

/// Whether a virtual environment also imports from the Python that it was made from.
pub(crate) fn sees_system_packages(path: &Path) -> bool {
    let settings = fs::read_to_string(path.join("pyvenv.cfg")).unwrap_or_default();
    settings.lines().filter_map(|line| line.split_once('=')).any(|(key, value)| {
        key.trim() == "include-system-site-packages" && value.trim().eq_ignore_ascii_case("true")
    })
}
