//! The policy file, validated into plain data. This format is stored: only add to it.

use std::path::{Path, PathBuf};

use super::builds::{Build, Package};
use super::exception::Exception;
use super::required::Required;
use super::scope::{Override, Scope};
use super::source::{Node, Source};
use super::{budget, near_miss};
use crate::judge::rules::Budget;
use crate::pattern::{PathIndex, Paths, Pattern};

const SCHEMA: u32 = 1;
pub(crate) const OWN_FILE: &str = "fatscope.toml";
pub(crate) const PYPROJECT: &str = "pyproject.toml";

#[derive(Clone, Debug, Default)]
pub(crate) struct PolicyFile {
    /// Empty if there is no file.
    pub(super) name: String,
    pub(super) text: String,
    /// The working directory, from the file's folder, if it lies below that.
    pub(super) below: String,
    /// The package that a policy without builds was written for.
    pub(super) package: Package,
    pub(super) scope: Scope,
    pub(super) exclude: Vec<Pattern>,
    pub(super) dependencies: Vec<PathBuf>,
    pub(super) builds: Vec<Build>,
    /// These four have the top level's entries, then those of each build.
    pub(super) budgets: Vec<(Option<usize>, Budget)>,
    pub(super) required: Vec<Required>,
    pub(super) overrides: Vec<Override>,
    pub(super) exceptions: Vec<Exception>,
}

/// For each list of a policy, the entries that may concern a path.
#[derive(Clone, Debug, Default)]
pub(super) struct Indexes {
    pub(super) overrides: PathIndex,
    pub(super) exceptions: PathIndex,
}

impl PolicyFile {
    pub(super) fn indexes(&self) -> Indexes {
        Indexes {
            overrides: PathIndex::new(self.overrides.iter().map(|it| it.paths.globs())),
            exceptions: PathIndex::new(self.exceptions.iter().map(|it| it.paths.globs())),
        }
    }

    /// What the top level says, with a build laid over it.
    pub(super) fn scope_of(&self, build: Option<usize>) -> Scope {
        let mut scope = self.scope.clone();
        build.iter().for_each(|&at| scope.overlay(&self.builds[at].scope));
        scope
    }

    /// `None` for a `pyproject.toml` without our table.
    pub(crate) fn parse(name: &str, text: &str, below: &str) -> Result<Option<Self>, String> {
        let source = Source::new(name, text.trim_start_matches('\u{feff}'), below);
        let new = || Self {
            name: name.into(),
            text: text.into(),
            below: below.into(),
            ..Self::default()
        };
        let document = source.parse()?;
        let root = Node::root(&source, &document);
        let is_pyproject = Path::new(name).ends_with(PYPROJECT);
        match root.get("tool").and_then(|tools| tools.get("fatscope")) {
            Some(table) => {
                // `[[waiver]]` pasted without its prefix would otherwise be lost.
                let own = |key: &&str| {
                    [&Scope::KEYS[..], &Self::KEYS, &Self::LISTS].concat().contains(key)
                };
                match root.entries()?.into_iter().find(|entry| own(&entry.key)) {
                    Some(stray) => Err(stray.error(format!(
                        "`{0}` belongs under [tool.fatscope], as `tool.fatscope.{0}`",
                        stray.key
                    ))),
                    None => new().read(table).map(Some),
                }
            }
            None if is_pyproject => near_miss::refuse_tables(root).map(|()| None),
            None => new().read(root).map(Some),
        }
    }

    const KEYS: [&str; 4] = ["schema", "exclude", "dependencies", "build"];
    /// A build may have these too.
    pub(super) const LISTS: [&str; 6] =
        ["required-binaries", "override", "budget", "gaps", "accepted-gap", "waiver"];

    fn read(mut self, table: Node) -> Result<Self, String> {
        if let Some(schema) = table.get("schema") {
            match schema.text()?.parse() {
                Ok(SCHEMA) => {}
                Ok(newer) if newer > SCHEMA => {
                    return Err(schema.error(format!(
                        "this policy has schema {newer}, and this fatscope reads schema {SCHEMA}; \
                         a newer fatscope may read it"
                    )));
                }
                _ => return Err(schema.expected(&SCHEMA.to_string())),
            }
        }
        let shared = [&Scope::KEYS[..], &Package::KEYS, &Self::LISTS].concat();
        table.only(&[&shared[..], &Self::KEYS].concat())?;
        (self.scope, self.package) = (Scope::read(table)?, Package::read(table)?);
        refuse_empty(table, &["targets", "gpus"], "nothing would be checked")?;
        self.exclude = each(table, "exclude", |item| item.path(item.text()?))?;
        self.dependencies = each(table, "dependencies", |item| match item.string()?.trim() {
            "" => Err(item.expected("a path")),
            path => Ok(Path::new(&self.name).with_file_name(path)),
        })?;
        self.read_lists(table, None)?;
        for table in each(table, "build", Ok)? {
            table.only(&shared)?;
            self.read_lists(table, Some(self.builds.len()))?;
            self.builds.push(Build { package: Package::read(table)?, scope: Scope::read(table)? });
        }
        Ok(self)
    }

    fn read_lists(&mut self, table: Node, build: Option<usize>) -> Result<(), String> {
        if let Some(binaries) = table.get("required-binaries") {
            self.required.extend(Required::read_all(binaries, build)?);
        }
        self.budgets.extend(each(table, "budget", |it| Ok((build, budget::read(it)?)))?);
        self.overrides.extend(each(table, "override", |it| Override::read(it, build))?);
        self.exceptions
            .extend(Exception::read_all(table)?.into_iter().map(|it| Exception { build, ..it }));
        Ok(())
    }
}

/// Reads every item under `key`, which may be absent.
pub(super) fn each<'a, T>(
    table: Node<'a>,
    key: &str,
    read: impl Fn(Node<'a>) -> Result<T, String>,
) -> Result<Vec<T>, String> {
    table.get(key).into_iter().flat_map(Node::items).map(read).collect()
}

/// Refuses an empty list under any of `keys`, which would stand for everything or for nothing.
pub(super) fn refuse_empty(table: Node, keys: &[&str], consequence: &str) -> Result<(), String> {
    match keys.iter().filter_map(|key| table.get(key)).find(|list| list.items().is_empty()) {
        Some(list) => Err(list.error(format!("`{}` is empty, so {consequence}", list.key))),
        None => Ok(()),
    }
}

/// The globs under `path`.
pub(super) fn read_paths(table: Node) -> Result<Paths, String> {
    if let Some(path) = table.get("path").filter(|path| path.items().is_empty()) {
        return Err(path.expected("a glob, or a list of at least one"));
    }
    each(table, "path", |item| item.path(item.text()?)).map(Paths)
}
