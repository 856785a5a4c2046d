//! uv's variables, `uv.toml` files and `[tool.uv]` tables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Index, is_true, read_if_present, system_config_folders, user_config_folder, variable};
use crate::inventory::normalised;
use crate::read::index::url::Login;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
struct File {
    index: Vec<Entry>,
    index_url: Option<String>,
    extra_index_url: Vec<String>,
    pip: Option<Box<File>>,
    sources: BTreeMap<String, toml::Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    name: Option<String>,
    url: String,
    default: bool,
    /// Only for the projects that `sources` ties to it.
    explicit: bool,
    /// `flat` is a list of files, and no index.
    format: Option<String>,
}

/// In the order that uv asks them; empty if uv is told of none.
pub(super) fn indexes(project: &str) -> Result<Vec<Index>, String> {
    let (mut entries, mut pins) = (from_variables(), Vec::new());
    for file in files()? {
        let sources = file.sources.iter().filter(|(name, _)| normalised(name) == project);
        pins.extend(sources.flat_map(|(_, source)| index_names(source)));
        entries.extend(file.entries());
    }
    entries.retain(|entry| entry.format.as_deref() != Some("flat"));
    let is_pinned = |entry: &&Entry| entry.name.as_ref().is_some_and(|name| pins.contains(name));
    if entries.iter().any(|entry| is_pinned(&entry)) {
        return entries.iter().filter(is_pinned).map(|entry| entry.index(false)).collect();
    }
    entries.retain(|entry| !entry.explicit);
    let extras = entries.iter().filter(|entry| !entry.default).map(|entry| entry.index(true));
    extras
        .chain(entries.iter().find(|entry| entry.default).map(|entry| entry.index(false)))
        .collect()
}

/// A source is one table, or several with markers.
fn index_names(source: &toml::Value) -> Vec<String> {
    let tables = source.as_array().map_or(std::slice::from_ref(source), Vec::as_slice);
    tables.iter().filter_map(|table| Some(table.get("index")?.as_str()?.to_owned())).collect()
}

impl File {
    fn entries(self) -> Vec<Entry> {
        let mut entries = self.pip.map(|pip| pip.entries()).unwrap_or_default();
        entries.extend(self.index);
        entries.extend(self.extra_index_url.iter().map(|url| Entry::parse(url, false)));
        entries.extend(self.index_url.map(|url| Entry::parse(&url, true)));
        entries
    }
}

impl Entry {
    /// `URL`, or `NAME=URL`.
    fn parse(text: &str, default: bool) -> Self {
        let named = text.split_once('=').filter(|(name, _)| !name.contains(':'));
        let (name, url) = named.map_or((None, text), |(name, url)| (Some(name.to_owned()), url));
        Self { name, url: url.to_owned(), default, ..Self::default() }
    }

    fn index(&self, is_extra: bool) -> Result<Index, String> {
        let mut index = Index::new(&self.url, is_extra, "uv's index")?;
        if let Some(name) = &self.name {
            let name = name.to_uppercase().replace(|it: char| !it.is_ascii_alphanumeric(), "_");
            let part = |part| variable(&format!("UV_INDEX_{name}_{part}"));
            let (user, password) = (part("USERNAME"), part("PASSWORD"));
            if user.is_some() || password.is_some() {
                let (user, password) = (user.unwrap_or_default(), password.unwrap_or_default());
                index.url.login = Some(Login { user, password });
            }
        }
        Ok(index)
    }
}

fn from_variables() -> Vec<Entry> {
    let mut entries = Vec::new();
    for (name, default) in [
        ("UV_INDEX", false),
        ("UV_EXTRA_INDEX_URL", false),
        ("UV_DEFAULT_INDEX", true),
        ("UV_INDEX_URL", true),
    ] {
        let urls = variable(name).unwrap_or_default();
        entries.extend(urls.split_whitespace().map(|url| Entry::parse(url, default)));
    }
    entries
}

/// The nearest project's, the user's and the system's.
fn files() -> Result<Vec<File>, String> {
    if let Some(named) = variable("UV_CONFIG_FILE") {
        return Ok(Vec::from_iter(read(named.as_ref())?));
    }
    if variable("UV_NO_CONFIG").is_some_and(|value| is_true(&value)) {
        return Ok(Vec::new());
    }
    let here = std::env::current_dir().unwrap_or_default();
    let project = here.ancestors().flat_map(|it| [it.join("uv.toml"), it.join("pyproject.toml")]);
    let in_folder = |folder: PathBuf| folder.join("uv/uv.toml");
    let system = system_config_folders().into_iter().chain(["/etc".into()]).map(in_folder);
    let groups: [Vec<_>; 3] =
        [project.collect(), Vec::from_iter(user_config_folder().map(in_folder)), system.collect()];
    let first = |group: &Vec<PathBuf>| group.iter().find_map(|path| read(path).transpose());
    groups.iter().filter_map(first).collect()
}

fn read(path: &Path) -> Result<Option<File>, String> {
    let Some(text) = read_if_present(path)? else { return Ok(None) };
    // The parser's own messages quote the file, which may hold a password.
    let invalid = |what| format!("{}: {what}", path.display());
    let document = toml::Value::Table(text.parse().map_err(|_| invalid("it is not valid TOML"))?);
    let is_project = path.ends_with("pyproject.toml");
    let table =
        if is_project { document.get("tool").and_then(|it| it.get("uv")) } else { Some(&document) };
    let file = table.cloned().map(toml::Value::try_into).transpose();
    file.map_err(|_| invalid("uv's index settings there are not valid"))
}
