//! Which indexes to ask, and how to reach them, as pip or uv is set up.

mod pip;
mod uv;

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::url::Url;
use crate::text_file::read_text;
use pip::Pip;

const PYPI: &str = "https://pypi.org/simple";
const LARGEST_FILE: u64 = 4 << 20;

#[derive(Clone)]
pub(crate) struct Index {
    pub(crate) url: Url,
    /// It is an addition to the main index.
    pub(crate) is_extra: bool,
    /// `pip install` is best not told of it: it is PyPI by default, or pip holds its password.
    pub(crate) is_implied: bool,
}

impl Index {
    /// `setting` names where `url` came from, for the error.
    pub(super) fn new(url: &str, is_extra: bool, setting: &str) -> Result<Self, String> {
        let url = Url::parse(url).map_err(|error| format!("{setting}: {error}"))?;
        Ok(Self { url, is_extra, is_implied: false })
    }
}

pub(super) struct Indexes {
    pub(super) all: Vec<Index>,
    /// As uv does, where pip takes the files of them all.
    pub(super) stops_at_first: bool,
}

/// How to reach a server.
pub(super) struct Connection {
    pub(super) timeout: Duration,
    pub(super) retries: u32,
    /// Trusted as well as the system's.
    pub(super) certificates: Option<PathBuf>,
    pub(super) proxy: Option<String>,
}

pub(super) struct Settings {
    given: Vec<Index>,
    pip: Pip,
}

impl Settings {
    /// `index_urls` replace the indexes of pip and uv.
    pub(super) fn load(index_urls: &[String]) -> Result<Self, String> {
        let given = index_urls.iter().enumerate();
        let given = given.map(|(at, url)| Index::new(url, at > 0, "--index-url"));
        Ok(Self { given: given.collect::<Result<_, _>>()?, pip: Pip::load()? })
    }

    pub(super) fn has_given_indexes(&self) -> bool {
        !self.given.is_empty()
    }

    /// pip's variables come first, then whatever uv is told, and then pip's files.
    pub(super) fn indexes(&self, project: &str) -> Result<Indexes, String> {
        if self.has_given_indexes() {
            return Ok(Indexes { all: self.given.clone(), stops_at_first: false });
        }
        let mut all = if Pip::has_index_variable() { Vec::new() } else { uv::indexes(project)? };
        let stops_at_first = !all.is_empty();
        if all.iter().all(|index| index.is_extra) {
            let pypi = Index { is_implied: true, ..Index::new(PYPI, false, "PyPI")? };
            all.push(self.pip.main_index()?.unwrap_or(pypi));
        }
        if !stops_at_first {
            all.extend(self.pip.extra_indexes()?);
        }
        Ok(Indexes { all, stops_at_first })
    }

    pub(super) fn connection(&self) -> Result<Connection, String> {
        let number = |pip_names: &[&str], uv_name: &str, default: f64| {
            let text = pip_names.iter().find_map(|name| self.pip.get(name));
            let Some(text) = text.or_else(|| variable(uv_name)) else { return Ok(default) };
            let number = text.parse().ok().filter(|it| (0.0..=1e6).contains(it));
            number.ok_or_else(|| {
                format!("pip's {} or {uv_name} is `{text}`, not a number", pip_names[0])
            })
        };
        let seconds = number(&["timeout", "default-timeout"], "UV_HTTP_TIMEOUT", 15.0)?;
        let certificates = self.pip.get("cert").or_else(|| variable("REQUESTS_CA_BUNDLE"));
        Ok(Connection {
            timeout: Duration::from_secs_f64(seconds.max(0.1)),
            retries: number(&["retries"], "UV_HTTP_RETRIES", 3.0)?.min(10.0) as u32,
            certificates: certificates.map(|path| {
                match (path.strip_prefix("~/"), std::env::home_dir()) {
                    (Some(rest), Some(home)) => home.join(rest),
                    _ => path.into(),
                }
            }),
            proxy: self.pip.get("proxy"),
        })
    }
}

/// One that is set to nothing counts as unset.
pub(super) fn variable(name: &str) -> Option<String> {
    Some(std::env::var(name).ok()?.trim().to_owned()).filter(|value| !value.is_empty())
}

fn is_true(value: &str) -> bool {
    ["1", "true", "yes", "on"].iter().any(|word| value.eq_ignore_ascii_case(word))
}

pub(super) fn read_if_present(path: &Path) -> Result<Option<String>, String> {
    path.is_file().then(|| read_text(path, LARGEST_FILE)).transpose()
}

fn user_config_folder() -> Option<PathBuf> {
    let named = variable(if cfg!(windows) { "APPDATA" } else { "XDG_CONFIG_HOME" });
    named.map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".config")))
}

fn system_config_folders() -> Vec<PathBuf> {
    match variable(if cfg!(windows) { "PROGRAMDATA" } else { "XDG_CONFIG_DIRS" }) {
        Some(list) => std::env::split_paths(&list).collect(),
        None => vec!["/etc/xdg".into()],
    }
}

/// The active virtual or conda environment.
pub(super) fn environment() -> Option<PathBuf> {
    variable("VIRTUAL_ENV").or_else(|| variable("CONDA_PREFIX")).map(PathBuf::from)
}
