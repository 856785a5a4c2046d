//! The policy file, validated into plain data. This format is stored: only add to it.

use std::path::{Path, PathBuf};

use super::accepted::AcceptedGap;
use super::gap::Gap;
use super::scope::{Override, Scope};
use super::source::{Node, Source};
use super::waiver::Waiver;
use super::{budget, near_miss};
use crate::judge::rules::Demands;
use crate::pattern::{PathIndex, Paths, Pattern};
use crate::text_file::read_text;

const SCHEMA: u32 = 1;
pub(super) const MAX_BYTES: u64 = 16 << 20;
const OWN_FILE: &str = "fatscope.toml";
const PYPROJECT: &str = "pyproject.toml";

#[derive(Clone, Debug, Default)]
pub(super) struct PolicyFile {
    /// Empty if there is no file.
    pub(super) name: String,
    pub(super) scope: Scope,
    pub(super) exclude: Vec<Pattern>,
    pub(super) dependencies: Vec<PathBuf>,
    pub(super) demands: Demands,
    pub(super) overrides: Vec<Override>,
    pub(super) gaps: Vec<Gap>,
    pub(super) accepted: Vec<AcceptedGap>,
    pub(super) waivers: Vec<Waiver>,
}

/// For each list of a policy, the entries that may concern a path.
#[derive(Clone, Debug, Default)]
pub(super) struct Indexes {
    pub(super) overrides: PathIndex,
    pub(super) gaps: PathIndex,
    pub(super) accepted: PathIndex,
    pub(super) waivers: PathIndex,
}

impl PolicyFile {
    pub(super) fn indexes(&self) -> Indexes {
        Indexes {
            overrides: PathIndex::new(self.overrides.iter().map(|it| it.paths.globs())),
            gaps: PathIndex::new(self.gaps.iter().map(|it| std::slice::from_ref(&it.path))),
            accepted: PathIndex::new(self.accepted.iter().map(|it| std::slice::from_ref(&it.path))),
            waivers: PathIndex::new(self.waivers.iter().map(|it| it.paths.globs())),
        }
    }

    pub(super) fn open(path: &Path) -> Result<Self, String> {
        let name = path.display().to_string();
        let text = read_text(path, MAX_BYTES)?;
        // A failed `init > fatscope.toml` leaves this behind.
        if text.trim().is_empty() {
            return Err(format!("{name} is empty; write it with `fatscope init`, or remove it"));
        }
        Self::parse(&name, &text)?.ok_or_else(|| format!("{name} has no [tool.fatscope] table"))
    }

    /// The policy of the working directory, if it has one.
    pub(super) fn find() -> Result<Self, String> {
        // A dangling link is an error to report, not an absent policy.
        let exists = |name| Path::new(name).symlink_metadata().is_ok();
        if exists(OWN_FILE) {
            return Self::open(Path::new(OWN_FILE));
        }
        if exists(PYPROJECT) {
            let text = read_text(Path::new(PYPROJECT), MAX_BYTES)?;
            // Another tool's syntax error is none of our business.
            if near_miss::may_mean_us(&text)
                && let Some(policy) = Self::parse(PYPROJECT, &text)?
            {
                return Ok(policy);
            }
        }
        near_miss::refuse_files(OWN_FILE).map(|()| Self::default())
    }

    /// `None` for a `pyproject.toml` without our table.
    pub(super) fn parse(name: &str, text: &str) -> Result<Option<Self>, String> {
        let source = Source::new(name, text.trim_start_matches('\u{feff}'));
        let document = source.parse()?;
        let root = Node::root(&source, &document);
        let is_pyproject = Path::new(name).ends_with(PYPROJECT);
        match root.get("tool").and_then(|tools| tools.get("fatscope")) {
            Some(table) => {
                // `[[waiver]]` pasted without its prefix would otherwise be lost.
                let own = |key: &&str| Scope::KEYS.contains(key) || Self::KEYS.contains(key);
                match root.entries()?.into_iter().find(|entry| own(&entry.key)) {
                    Some(stray) => Err(stray.error(format!(
                        "`{0}` belongs under [tool.fatscope], as `tool.fatscope.{0}`",
                        stray.key
                    ))),
                    None => Self::read(name, table).map(Some),
                }
            }
            None if is_pyproject => near_miss::refuse_tables(root).map(|()| None),
            None => Self::read(name, root).map(Some),
        }
    }

    const KEYS: [&str; 9] = [
        "schema",
        "exclude",
        "dependencies",
        "required-binaries",
        "override",
        "budget",
        "gaps",
        "accepted-gap",
        "waiver",
    ];

    fn read(name: &str, table: Node) -> Result<Self, String> {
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
        table.only(&[&Scope::KEYS[..], &Self::KEYS].concat())?;
        let scope = Scope::read(table)?;
        refuse_empty(table, &["targets", "gpus"], "nothing would be checked")?;
        let gaps = table.get("gaps").map_or(Ok(Vec::new()), Node::entries)?;
        Ok(Self {
            name: name.to_owned(),
            scope,
            exclude: each(table, "exclude", |item| item.read(Pattern::new))?,
            dependencies: each(table, "dependencies", |item| match item.string()?.trim() {
                "" => Err(item.expected("a path")),
                path => Ok(Path::new(name).with_file_name(path)),
            })?,
            demands: Demands {
                required_binaries: each(table, "required-binaries", |item| {
                    Ok((item.read(Pattern::new)?, item.line()))
                })?,
                budgets: each(table, "budget", budget::read)?,
            },
            overrides: each(table, "override", Override::read)?,
            gaps: gaps.into_iter().map(Gap::read).collect::<Result<_, _>>()?,
            accepted: each(table, "accepted-gap", AcceptedGap::read)?,
            waivers: each(table, "waiver", Waiver::read)?,
        })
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
    each(table, "path", |item| item.read(Pattern::new)).map(Paths)
}
