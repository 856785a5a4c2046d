//! Takes out of a policy what a build no longer needs excused.

use std::collections::BTreeSet;

use toml_edit::{Item, Key as TomlKey};

use super::document::{Document, drop_texts, get, table_in};
use super::pins::Pins;
use super::{Build, Edit, Verb};
use crate::judge::policy::accepted::AcceptedGap;
use crate::judge::policy::file::PolicyFile;
use crate::judge::policy::gap::{self, Extent, Gap, Key};
use crate::pattern::Pattern;

pub(super) fn prune(
    document: &mut Document,
    file: &PolicyFile,
    build: &Build,
) -> Result<Vec<Edit>, String> {
    let mut edits = Vec::new();
    if !file.gaps.is_empty() {
        let gaps = document.table("gaps")?;
        for gap in &file.gaps {
            let Some(item) = gaps.get_mut(gap.path.as_str()) else { continue };
            edits.extend(prune_sizes(item, gap, &build.pins_under(&gap.path))?);
        }
        gaps.retain(|_, item| item.as_table_like().is_some_and(|table| !table.is_empty()));
    }
    if !file.accepted.is_empty() {
        let tables = document.tables("accepted-gap")?;
        for (table, entry) in tables.iter_mut().zip(&file.accepted) {
            edits.extend(prune_names(table, entry, &build.pins_under(&entry.path)));
        }
        tables.retain(|table| {
            table.iter().any(|(key, _)| {
                ["kernels", "sources", "units"].iter().any(|it| key.eq_ignore_ascii_case(it))
            })
        });
    }
    Ok(edits)
}

/// A number stays while it is enough; a gap that outgrew it is then pinned by name.
fn prune_sizes(item: &mut Item, gap: &Gap, pins: &[&Pins]) -> Result<Option<Edit>, String> {
    let is_needed = |key: Key| {
        let accepted = gap.accepted.iter().filter(|it| it.0 == key).map(|it| it.1).max();
        let measured = pins.iter().filter_map(|pins| pins.extents.get(&key)).max().copied();
        let is_whole = || pins.iter().any(|pins| pins.whole.contains(&key));
        measured.is_some() && measured <= accepted && (accepted != Some(Extent::All) || is_whole())
    };
    let (table, mut dropped) = (table_in(item)?, Vec::new());
    let names: Vec<_> = table.iter().map(|(name, _)| name.to_owned()).collect();
    for name in names {
        let is_kept = |part: &&str| gap::keys(part).unwrap_or_default().into_iter().any(is_needed);
        let (kept, gone): (Vec<_>, Vec<_>) = name.split(',').map(str::trim).partition(is_kept);
        dropped.extend(gone.iter().flat_map(|part| gap::keys(part).unwrap_or_default()));
        // Every key is put back, so that they keep their order.
        if let Some((key, value)) = table.remove_entry(&name).filter(|_| !kept.is_empty()) {
            let shorter = TomlKey::new(kept.join(", ")).with_leaf_decor(key.leaf_decor().clone());
            table.insert_formatted(if gone.is_empty() { &key } else { &shorter }, value);
        }
    }
    Ok((!dropped.is_empty())
        .then(|| Edit::of_gap(Verb::Dropped, gap.path.as_str(), &dropped, "the gap".to_owned())))
}

/// A name stays while it falls short on every target of its entry. Where it does only on some, it
/// is then accepted anew for those.
fn prune_names(table: &mut toml_edit::Table, entry: &AcceptedGap, pins: &[&Pins]) -> Vec<Edit> {
    let named = || {
        pins.iter().flat_map(|pins| &pins.named).filter(|(kernel, _)| kernel.is_jit == entry.is_jit)
    };
    let mut short = foldhash::HashMap::<&str, Vec<_>>::default();
    named()
        .for_each(|(kernel, keys)| short.entry(&kernel.template).or_default().push((kernel, keys)));
    let is_needless = |source: Option<&str>, name: &str| {
        let found = match name.contains('*').then(|| Pattern::new(name).ok()).flatten() {
            Some(glob) => named().filter(|(kernel, _)| glob.matches(&kernel.template)).collect(),
            None => short.get(name.trim()).cloned().unwrap_or_default(),
        };
        let own = found.iter().filter(|(it, _)| {
            source.is_none() || it.source.is_none() || it.source.as_deref() == source
        });
        let keys: BTreeSet<_> = own.flat_map(|(_, keys)| *keys).collect();
        !entry.targets.iter().all(|key| keys.contains(key))
    };
    let mut edits = Vec::new();
    let mut prune = |item: &mut Item, source: Option<&str>| {
        let dropped = drop_texts(item, |name| is_needless(source, name));
        edits.extend(Edit::of_kernels(
            Verb::Dropped,
            entry.path.as_str(),
            &entry.targets,
            entry.is_jit,
            source,
            &dropped,
        ));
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
    let units = |key: &Key| {
        pins.iter().filter_map(|pins| pins.units.get(&(entry.is_jit, *key))).max().copied()
    };
    if let Some(count) =
        entry.units.filter(|_| entry.targets.iter().any(|key| units(key) != entry.units))
    {
        get(table, "units").into_iter().for_each(|item| *item = Item::None);
        edits.push(Edit::of_units(Verb::Dropped, entry.path.as_str(), &entry.targets, count));
    }
    edits
}
