//! A policy file that is being edited, with its comments and order.

use toml_edit::{ArrayOfTables, DocumentMut, Item, Table, TableLike};

use super::text::array;
use crate::judge::policy::source::normal;

const ABOUT_BUILDS: &str =
    "\n# Each package is held to its own build, whether it is checked alone or with the others.\n";

pub(super) struct Document {
    toml: DocumentMut,
    /// The build that is being edited, or `None` for the top level.
    selected: Option<usize>,
}

impl Document {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let toml = text.parse().map_err(|error| format!("cannot edit the policy: {error}"))?;
        Ok(Self { toml, selected: None })
    }

    pub(super) fn text(&self) -> String {
        self.toml.to_string()
    }

    pub(super) fn select(&mut self, build: Option<usize>) {
        self.selected = build;
    }

    pub(super) fn selected(&self) -> Option<usize> {
        self.selected
    }

    /// The table of the selected build, or the top level.
    pub(super) fn root(&mut self) -> Result<&mut Table, String> {
        let Some(build) = self.selected else { return self.top() };
        tables_in(self.top()?, "build")?.get_mut(build).ok_or("a build was lost in editing".into())
    }

    pub(super) fn add_build(&mut self, body: &str) -> Result<(), String> {
        self.push_build(new_table("", body)?)
    }

    /// Moves all that the top level says of its one package into a build.
    pub(super) fn make_first_build(&mut self) -> Result<(), String> {
        let (top, mut build) = (self.top()?, new_table("", "")?);
        for name in Vec::from_iter(top.iter().map(|(name, _)| name.to_owned())) {
            let stays = ["schema", "strict", "exclude", "dependencies"].contains(&&*normal(&name));
            if let Some((key, item)) = (!stays).then(|| top.remove_entry(&name)).flatten() {
                build.insert_formatted(&key, item);
            }
        }
        self.push_build(build)
    }

    fn push_build(&mut self, mut build: Table) -> Result<(), String> {
        forget_positions(&mut build);
        let builds = tables_in(self.top()?, "build")?;
        if builds.is_empty() {
            build.decor_mut().set_prefix(ABOUT_BUILDS);
        }
        builds.push(build);
        Ok(())
    }

    /// `[tool.fatscope]`, or else the whole file.
    fn top(&mut self) -> Result<&mut Table, String> {
        let root = self.toml.as_table_mut();
        let tools = get(root, "tool").and_then(Item::as_table_like_mut);
        if tools.and_then(|tools| get(tools, "fatscope")).is_none() {
            return Ok(root);
        }
        let ours =
            get(root, "tool").and_then(Item::as_table_mut).and_then(|tools| get(tools, "fatscope"));
        ours.and_then(Item::as_table_mut)
            .ok_or("write the policy as a [tool.fatscope] table to edit it".into())
    }

    /// The tables of a list such as `[[waiver]]`, however it was written; made if there is none.
    pub(super) fn tables(&mut self, key: &str) -> Result<&mut ArrayOfTables, String> {
        tables_in(self.root()?, key)
    }

    /// The table under `key`; made, without a heading of its own, if there is none.
    pub(super) fn table(&mut self, key: &str) -> Result<&mut Table, String> {
        table_in(entry(self.root()?, key))
    }
}

fn tables_in<'t>(table: &'t mut Table, key: &str) -> Result<&'t mut ArrayOfTables, String> {
    let item = entry(table, key);
    if !item.is_array_of_tables() {
        *item = Item::ArrayOfTables(match std::mem::take(item).into_array_of_tables() {
            Ok(tables) => tables,
            Err(other) => other.into_table().into_iter().collect(),
        });
    }
    item.as_array_of_tables_mut().ok_or_else(|| format!("`{key}` is no list of tables"))
}

/// Tables are printed by their old places, which would part them from their build.
fn forget_positions(table: &mut Table) {
    table.set_position(None);
    for (_, item) in table.iter_mut() {
        item.as_table_mut().into_iter().for_each(forget_positions);
        item.as_array_of_tables_mut()
            .into_iter()
            .flat_map(|it| it.iter_mut())
            .for_each(forget_positions);
    }
}

/// Keys read the same in any letter case, and with `_` for `-`.
pub(super) fn get<'t>(table: &'t mut dyn TableLike, key: &str) -> Option<&'t mut Item> {
    table.iter_mut().find(|(name, item)| normal(name) == key && !item.is_none()).map(|it| it.1)
}

fn entry<'t>(table: &'t mut Table, key: &str) -> &'t mut Item {
    let spelling = table.iter().map(|(name, _)| name).find(|name| normal(name) == key);
    let spelling = spelling.unwrap_or(key).to_owned();
    table.entry(&spelling).or_insert(Item::None)
}

pub(super) fn table_in(item: &mut Item) -> Result<&mut Table, String> {
    if !item.is_table() {
        let mut table = std::mem::take(item).into_table().unwrap_or_default();
        table.set_implicit(true);
        *item = Item::Table(table);
    }
    item.as_table_mut().ok_or("expected a table".into())
}

/// Keys and values as a table of their own, under a blank line and some comment lines.
pub(super) fn new_table(comment: &str, body: &str) -> Result<Table, String> {
    let mut table = Document::parse(body)?.toml.into_table();
    table.set_position(None);
    table.set_implicit(false);
    table.decor_mut().set_prefix(format!("\n{comment}"));
    Ok(table)
}

/// The texts of a list, or of the one value that stands for a list.
pub(super) fn texts(item: &Item) -> Vec<String> {
    let values =
        item.as_array().map_or(Vec::from_iter(item.as_value()), |list| list.iter().collect());
    values.into_iter().filter_map(|value| value.as_str()).map(str::to_owned).collect()
}

/// Takes texts out of a list, and leaves the others as they were laid out. Gives those taken.
pub(super) fn drop_texts(item: &mut Item, is_dropped: impl Fn(&str) -> bool) -> Vec<String> {
    let dropped: Vec<_> = texts(item).into_iter().filter(|text| is_dropped(text)).collect();
    if dropped.len() == item.as_array().map_or(1, |list| list.len()) {
        *item = Item::None;
    } else if let Some(list) = item.as_array_mut() {
        let mut at = 0;
        while let Some(value) = list.get(at) {
            if !value.as_str().is_some_and(&is_dropped) {
                at += 1;
                continue;
            }
            // What stood before it may be a line break, or a comment on the item before.
            let before = list.remove(at).decor().prefix().cloned().unwrap_or_default();
            let is_blank = |prefix: Option<&toml_edit::RawString>| {
                prefix.and_then(|it| it.as_str()).is_none_or(|it| !it.contains('\n'))
            };
            if let Some(next) = list.get_mut(at).filter(|next| is_blank(next.decor().prefix())) {
                next.decor_mut().set_prefix(before);
            }
        }
    }
    dropped
}

/// Adds texts to the list under `key`. One with comments inside it keeps its layout.
pub(super) fn add_texts(
    table: &mut dyn TableLike,
    key: &str,
    more: &[String],
) -> Result<(), String> {
    if more.is_empty() {
        return Ok(());
    }
    let spelling = table.iter().map(|(name, _)| name).find(|name| normal(name) == key);
    let key = &spelling.filter(|_| !table.contains_key(key)).unwrap_or(key).to_owned();
    let existing = table.get_mut(key).filter(|item| !item.is_none());
    let mut all = existing.as_deref().map(texts).unwrap_or_default();
    let after = existing.as_ref().and_then(|item| item.as_value()?.decor().suffix().cloned());
    if let Some(list) =
        existing.and_then(Item::as_array_mut).filter(|list| list.to_string().contains('#'))
    {
        more.iter().for_each(|text| list.push(text));
        return Ok(());
    }
    all.extend_from_slice(more);
    // As wide as the widest way to write the key.
    let stand_in = "_".repeat(key.len() + "sources.''".len());
    let mut list = new_table("", &array(&stand_in, &all))?.remove(&stand_in).unwrap_or_default();
    if let Some((value, after)) = list.as_value_mut().zip(after) {
        value.decor_mut().set_suffix(after);
    }
    *table.entry(key).or_insert(Item::None) = list;
    Ok(())
}
