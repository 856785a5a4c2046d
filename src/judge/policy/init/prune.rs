//! Takes out of a policy the exceptions that a build no longer needs.

use toml_edit::{Item, Key as TomlKey, Table};

use super::document::{Document, drop_texts, get, table_in};
use super::edit;
use crate::judge::policy::exception::{Covers, Exception, Key, Needs, includes, keys};

/// An exception with what it was needed for; `None` if it is for something that was not given.
pub(super) type Entry<'a> = (&'a Exception, Option<&'a Needs>);

/// `entries` are those of `document`, in its order.
pub(super) fn prune(document: &mut Document, entries: &[Entry]) -> Result<Vec<String>, String> {
    let (mut edits, mut entries) = (Vec::new(), entries.iter().copied().peekable());
    let mut next = |is_it: fn(&Covers) -> bool| entries.next_if(|it| is_it(&it.0.covers));
    let is_named = |it: &Covers| matches!(it, Covers::Names { .. });
    let mut at = 0;
    while let Some((exception, needs)) = next(is_named) {
        let tables = document.tables("accepted-gap")?;
        if let Some((table, needs)) = tables.get_mut(at).zip(needs) {
            prune_names(table, exception, needs, &mut edits);
            if ["kernels", "sources", "units"].iter().all(|key| get(table, key).is_none()) {
                tables.remove(at);
                continue;
            }
        }
        at += 1;
    }
    if get(document.root()?, "gaps").is_some() {
        let gaps = document.table("gaps")?;
        for (_, item) in gaps.iter_mut() {
            let table = table_in(item)?;
            // Every key is put back, so that they keep their order.
            for name in Vec::from_iter(table.iter().map(|(name, _)| name.to_owned())) {
                let entry = next(|it| matches!(it, Covers::Size(_)));
                prune_size(table, &name, entry.ok_or("a gap was lost in editing")?, &mut edits);
            }
        }
        gaps.retain(|_, item| item.as_table().is_some_and(|table| !table.is_empty()));
    }
    for (at, (waiver, needs)) in Vec::from_iter(entries).into_iter().enumerate().rev() {
        if let Some(rule) = waiver.waived_rule().filter(|_| needs.is_some_and(Needs::is_empty)) {
            document.tables("waiver")?.remove(at);
            edits.push(format!("dropped: a waiver of {rule}, which matched nothing"));
        }
    }
    Ok(edits)
}

fn dropped(what: &str, exception: &Exception, targets: &[Key]) -> String {
    let globs: Vec<_> = exception.paths.globs().iter().map(|glob| glob.as_str()).collect();
    edit::of_gap("dropped", what, &globs, targets)
}

fn is_needed(target: &str, needs: &Needs) -> bool {
    keys(target).unwrap_or_default().iter().any(|&own| needs.iter().any(|it| includes(own, it.0)))
}

fn dropped_targets(texts: &[impl AsRef<str>], exception: &Exception) -> Option<String> {
    let targets: Vec<_> = texts.iter().flat_map(|it| keys(it.as_ref())).flatten().collect();
    (!targets.is_empty()).then(|| dropped("the gap", exception, &targets))
}

/// A number stays while it is enough; a gap that outgrew it is then pinned by name.
fn prune_size(table: &mut Table, name: &str, (exception, needs): Entry, edits: &mut Vec<String>) {
    let (kept, gone): (Vec<_>, Vec<_>) = name
        .split(',')
        .map(str::trim)
        .partition(|it| needs.is_none_or(|needs| is_needed(it, needs)));
    edits.extend(dropped_targets(&gone, exception));
    if let Some((key, value)) = table.remove_entry(name).filter(|_| !kept.is_empty()) {
        let shorter = TomlKey::new(kept.join(", ")).with_leaf_decor(key.leaf_decor().clone());
        table.insert_formatted(if gone.is_empty() { &key } else { &shorter }, value);
    }
}

/// A name stays while some target needs it, and a number of instances while it is exact for all.
fn prune_names(table: &mut Table, exception: &Exception, needs: &Needs, edits: &mut Vec<String>) {
    let Covers::Names { names, is_jit, units } = &exception.covers else { return };
    let mut counts = vec![0; names.all.len()];
    needs.iter().filter_map(|it| it.1).for_each(|name| counts[name] += 1);
    let targets = std::collections::BTreeSet::from_iter(needs.iter().map(|it| it.0)).len();
    let needed = names
        .all
        .iter()
        .zip(counts)
        .filter(|(name, count)| *count > 0 && (name.limit.is_none() || *count == targets));
    let needed: foldhash::HashSet<_> =
        needed.map(|(name, _)| (name.source.as_deref(), &*name.text)).collect();
    let mut prune = |item: &mut Item, source: Option<&str>| {
        let gone = drop_texts(item, |name| !needed.contains(&(source, name.trim())));
        let what = (!gone.is_empty()).then(|| edit::kernels(*is_jit, source, &gone));
        edits.extend(what.map(|what| dropped(&what, exception, &exception.targets)));
    };
    get(table, "kernels").into_iter().for_each(|item| prune(item, None));
    if let Some(item) = get(table, "sources") {
        for (source, names) in item.as_table_like_mut().into_iter().flat_map(|it| it.iter_mut()) {
            prune(names, Some(source.get()));
        }
        if item.as_table_like().is_some_and(|sources| sources.iter().all(|(_, it)| it.is_none())) {
            *item = Item::None;
        }
    }
    if units.is_some() && needs.iter().filter(|it| it.1.is_none()).count() < targets.max(1) {
        get(table, "units").into_iter().for_each(|item| *item = Item::None);
        edits.push(dropped("the limit on units", exception, &exception.targets));
    }
    if let Some(item) = get(table, "targets").filter(|_| !needs.is_empty()) {
        edits.extend(dropped_targets(&drop_texts(item, |it| !is_needed(it, needs)), exception));
    }
}
