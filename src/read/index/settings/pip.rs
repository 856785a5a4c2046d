//! pip's variables and `pip.conf` files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use configparser::ini::Ini;

use super::{
    Index, environment, is_true, read_if_present, system_config_folders, user_config_folder,
    variable,
};

/// What the files say that `pip install` should do.
pub(super) struct Pip(BTreeMap<String, String>);

impl Pip {
    pub(super) fn load() -> Result<Self, String> {
        let (mut global, mut install) = (BTreeMap::new(), BTreeMap::new());
        for file in files() {
            let Some(text) = read_if_present(&file)? else { continue };
            let mut ini = Ini::new();
            ini.set_multiline(true);
            ini.set_inline_comment_symbols(Some(&[]));
            let mut sections =
                ini.read(text).map_err(|error| format!("{}: {error}", file.display()))?;
            for (section, settings) in [("global", &mut global), ("install", &mut install)] {
                for (key, value) in sections.remove(section).unwrap_or_default() {
                    settings
                        .insert(key.replace('_', "-"), value.unwrap_or_default().trim().to_owned());
                }
            }
        }
        global.extend(install);
        Ok(Self(global))
    }

    pub(super) fn get(&self, key: &str) -> Option<String> {
        let name = format!("PIP_{}", key.to_uppercase().replace('-', "_"));
        variable(&name).or_else(|| self.0.get(key).filter(|value| !value.is_empty()).cloned())
    }

    pub(super) fn has_index_variable() -> bool {
        variable("PIP_INDEX_URL").or_else(|| variable("PIP_EXTRA_INDEX_URL")).is_some()
    }

    pub(super) fn main_index(&self) -> Result<Option<Index>, String> {
        if self.get("no-index").is_some_and(|value| is_true(&value)) {
            return Err("pip is set up to use no index; name one with --index-url".to_owned());
        }
        self.get("index-url").map(|url| index(&url, false, "pip's index-url")).transpose()
    }

    pub(super) fn extra_indexes(&self) -> Result<Vec<Index>, String> {
        let urls = self.get("extra-index-url").unwrap_or_default();
        urls.split_whitespace().map(|url| index(url, true, "pip's extra-index-url")).collect()
    }
}

fn index(url: &str, is_extra: bool, setting: &str) -> Result<Index, String> {
    let index = Index::new(url, is_extra, setting)?;
    Ok(Index { is_implied: index.url.login.is_some(), ..index })
}

/// In the order that pip reads them: a later one overrides.
fn files() -> Vec<PathBuf> {
    let named = variable("PIP_CONFIG_FILE").map(PathBuf::from);
    let (nothing, name, old_folder) =
        if cfg!(windows) { ("nul", "pip.ini", "pip") } else { ("/dev/null", "pip.conf", ".pip") };
    if named.as_deref() == Some(Path::new(nothing)) {
        return Vec::new();
    }
    let mut folders: Vec<_> = system_config_folders().iter().map(|it| it.join("pip")).collect();
    folders.push("/etc".into());
    if !named.as_deref().is_some_and(Path::exists) {
        let in_home = |folder| Some(std::env::home_dir()?.join(folder));
        folders.extend(in_home(old_folder));
        folders.extend(user_config_folder().map(|folder| folder.join("pip")));
        folders.extend(in_home("Library/Application Support/pip"));
    }
    folders.extend(environment());
    folders.iter().map(|folder| folder.join(name)).chain(named).collect()
}
