//! Finds a Python, and the folders that its `site` module would add, from its files alone.

use std::env;
use std::path::{Path, PathBuf};

use super::{entries, file_name, real, text_of};

/// `python -m fatscope` sets these, and then nothing needs to be worked out.
const REAL_PATH: &str = "FATSCOPE_SYS_PATH";
const REAL_PREFIX: &str = "FATSCOPE_SYS_PREFIX";
const PROGRAMS: [&str; 3] = ["python3", "python", "python.exe"];

#[derive(Default)]
pub(super) struct Interpreter {
    /// A virtual or conda environment, which is read whole.
    pub(super) prefix: Option<PathBuf>,
    /// What comes first on `sys.path`.
    pub(super) entries: Vec<PathBuf>,
    /// The folders after those, in which `.pth` files count.
    pub(super) sites: Vec<PathBuf>,
}

impl Interpreter {
    /// The order is uv's: a project's `.venv` comes before conda's base and the system's Python.
    pub(super) fn active() -> Result<Self, String> {
        if let Some(sys_path) = variable(REAL_PATH) {
            let prefix = variable(REAL_PREFIX).filter(|it| is_environment(it));
            let is_site = |it: &PathBuf| file_name(it).ends_with("-packages");
            let mut entries: Vec<_> = env::split_paths(&sys_path).collect();
            // The sites' own `.pth` files add what follows them again, with its owner.
            let sites =
                entries.split_off(entries.iter().position(is_site).unwrap_or(entries.len()));
            return Ok(Self { prefix, entries, sites });
        }
        let on_path = || pythons_on_path().find(|it| !environment_of(it).is_some_and(is_ours));
        let python = on_path();
        let named = ["VIRTUAL_ENV", "CONDA_PREFIX"].into_iter().filter_map(variable);
        let mut found = named.chain(python.as_deref().and_then(environment_of).map(Path::to_owned));
        let prefix = match found.find(|prefix| !is_ours(prefix)) {
            Some(prefix) if !prefix.join("condabin").is_dir() => Some(prefix),
            base => of_project().or(base),
        };
        let interpreter =
            prefix.map(|it| Self::of_prefix(&it)).or_else(|| Self::of_system(&python?));
        interpreter.ok_or_else(|| {
            "no virtual or conda environment is active, and no Python's packages were found; \
             activate one, or give the folder that holds the packages"
                .to_owned()
        })
    }

    /// `None` unless `path` is an environment, or a Python program.
    pub(super) fn at(path: &Path) -> Option<Self> {
        if is_environment(path) {
            return Some(Self::of_prefix(path));
        }
        let name = file_name(path).trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
        if !(PROGRAMS.contains(&name) && path.is_file()) {
            return None;
        }
        environment_of(path).map(Self::of_prefix).or_else(|| Self::of_system(path))
    }

    fn of_prefix(prefix: &Path) -> Self {
        let settings = text_of(&prefix.join("pyvenv.cfg"));
        let setting = |name: &str| {
            let mut pairs = settings.lines().filter_map(|line| line.split_once('='));
            pairs.find(|(key, _)| key.trim().eq_ignore_ascii_case(name)).map(|it| it.1.trim())
        };
        let mut sites = sites_under(prefix, None);
        let version = sites.first().and_then(|site| Some(file_name(site.parent()?).to_owned()));
        let version = version.as_deref();
        // `uv run --with` lays a scratch environment over the project's.
        let below = setting("extends-environment").map(|it| sites_under(Path::new(it), None));
        sites.extend(below.unwrap_or_default());
        if setting("include-system-site-packages").is_some_and(|it| it.eq_ignore_ascii_case("true"))
        {
            sites.extend(user_site(version));
            let home = setting("home").map(Path::new);
            sites.extend(home.map(|home| system_sites(home, version)).unwrap_or_default());
        } else if is_conda(prefix) && !prefix.join("pyvenv.cfg").exists() {
            sites.splice(..0, user_site(version));
        }
        Self { prefix: Some(prefix.to_owned()), entries: python_path(), sites }
    }

    fn of_system(python: &Path) -> Option<Self> {
        let python = real(&behind_shim(python).unwrap_or_else(|| python.to_owned()));
        let version = Some(file_name(&python)).filter(|name| name.starts_with("python3."));
        let mut sites = Vec::from_iter(user_site(version));
        sites.extend(system_sites(python.parent()?, version));
        (!sites.is_empty()).then(|| Self { prefix: None, entries: python_path(), sites })
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn python_path() -> Vec<PathBuf> {
    variable("PYTHONPATH").map(|it| env::split_paths(&it).collect()).unwrap_or_default()
}

/// Container images often put an environment first on `PATH` without activating it.
fn pythons_on_path() -> impl Iterator<Item = PathBuf> {
    let folders = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    let python_in =
        |folder: PathBuf| PROGRAMS.iter().map(|it| folder.join(it)).find(|it| it.is_file());
    folders.into_iter().filter_map(python_in)
}

fn environment_of(python: &Path) -> Option<&Path> {
    python.ancestors().skip(1).take(2).find(|folder| is_environment(folder))
}

fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file() || is_conda(folder)
}

pub(super) fn is_conda(folder: &Path) -> bool {
    folder.join("conda-meta").is_dir()
}

/// Whether `uvx` or `pipx run` made an environment only to hold fatscope.
fn is_ours(prefix: &Path) -> bool {
    let paths = Vec::from_iter(sites_under(prefix, None).iter().flat_map(|site| entries(site)));
    let mut records = paths.iter().map(|it| file_name(it)).filter(|it| it.ends_with(".dist-info"));
    let settings = text_of(&prefix.join("pyvenv.cfg"));
    records.next().is_some_and(|name| name.starts_with("fatscope-"))
        && records.next().is_none()
        && !settings.contains("extends-environment")
}

fn of_project() -> Option<PathBuf> {
    let here = env::current_dir().ok()?;
    let found =
        here.ancestors().map(|folder| folder.join(".venv")).find(|it| is_environment(it))?;
    Some(found.strip_prefix(&here).unwrap_or(&found).to_owned())
}

/// The Python that one of pyenv's scripts would start.
fn behind_shim(python: &Path) -> Option<PathBuf> {
    let pyenv = python.parent().filter(|folder| folder.ends_with("shims"))?.parent()?;
    let here = env::current_dir().unwrap_or_default();
    let files =
        here.ancestors().map(|it| it.join(".python-version")).chain([pyenv.join("version")]);
    let mut choices = env::var("PYENV_VERSION").into_iter().chain(files.map(|it| text_of(&it)));
    let choice = choices.find(|text| !text.trim().is_empty())?;
    let wanted = choice.split([':', '\n']).next()?.trim();
    let fits = |it: &PathBuf| format!("{}.", file_name(it)).starts_with(&format!("{wanted}."));
    Some(entries(&pyenv.join("versions")).into_iter().rfind(fits)?.join("bin/python3"))
}

/// `version` is a folder's name, such as `python3.12`.
fn sites_under(prefix: &Path, version: Option<&str>) -> Vec<PathBuf> {
    let fits = |it: &PathBuf| match version {
        Some(version) => file_name(it) == version,
        None => file_name(it).starts_with("python") && !it.is_symlink(),
    };
    let libraries = ["lib", "lib64"].map(|name| prefix.join(name));
    let real_ones = libraries.iter().filter(|it| it.ends_with("lib") || !it.is_symlink());
    let folders = real_ones.flat_map(|it| entries(it)).filter(fits).chain([prefix.join("Lib")]);
    let sites = folders.flat_map(|it| ["site-packages", "dist-packages"].map(|name| it.join(name)));
    sites.filter(|site| site.is_dir()).collect()
}

/// `home` holds the program. Debian and Fedora send pip's packages to `/usr/local`.
fn system_sites(home: &Path, version: Option<&str>) -> Vec<PathBuf> {
    let prefix = home.parent().filter(|_| home.ends_with("bin")).unwrap_or(home);
    let mut sites = sites_under(&prefix.join("local"), version);
    sites.extend(sites_under(prefix, version));
    sites.extend(version.map(|_| sites_under(prefix, Some("python3"))).unwrap_or_default());
    sites
}

fn user_site(version: Option<&str>) -> Option<PathBuf> {
    if variable("PYTHONNOUSERSITE").is_some() {
        return None;
    }
    let base = variable("PYTHONUSERBASE").or_else(|| Some(env::home_dir()?.join(".local")))?;
    Some(base.join("lib").join(version?).join("site-packages")).filter(|site| site.is_dir())
}
