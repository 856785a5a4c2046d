//! Brings `required-binaries` up to date: the binaries that there are, and their images.

use std::collections::{BTreeMap, BTreeSet};

use toml_edit::{InlineTable, Item, Table};

use super::document::{Document, add_texts, drop_texts, get, table_in};
use super::globs::Globs;
use super::promises;
use crate::arch::Target;
use crate::judge::policy::Policy;
use crate::judge::policy::required::{count_images, has_device_code};
use crate::judge::support;
use crate::numbers::counted;

const KEY: &str = "required-binaries";

/// `None` if the selected part of the policy has a plain list, or nothing.
pub(super) fn table(document: &mut Document) -> Result<Option<&mut Table>, String> {
    get(document.root()?, KEY).filter(|it| it.is_table_like()).map(table_in).transpose()
}

/// Drops the binaries at the places `lost`, and adds those that no glob matches. A policy that
/// requires none is left so.
pub(super) fn list(
    document: &mut Document,
    policy: &Policy,
    lost: &BTreeSet<usize>,
    globs: &Globs,
    support: &support::Table,
) -> Result<Vec<String>, String> {
    let (build, matches) = (document.selected(), policy.matches(support.inventory()));
    let known: BTreeSet<_> =
        matches.iter().flat_map(|it| it.values().flatten()).map(|it| &it.path).collect();
    let new = support.subjects().filter(|subject| {
        policy.placement.build_of(subject.artifact()) == build
            && subject.binaries().any(has_device_code)
            && subject.binaries().all(|it| !known.contains(&it.path))
    });
    let new = Vec::from_iter(BTreeSet::from_iter(new.map(|it| globs.of(it).to_owned())));
    let lost = lost.iter().map(|&at| &policy.file.required[at]).filter(|it| it.build == build);
    let lost: BTreeSet<_> = lost.map(|it| &*it.text).collect();
    if let Some(table) = table(document)? {
        table.retain(|glob, _| !lost.contains(glob));
        table.extend(new.iter().map(|glob| (glob, InlineTable::new())));
    } else if let Some(item) = get(document.root()?, KEY) {
        drop_texts(item, |glob| lost.contains(glob));
        add_texts(document.root()?, KEY, &new)?;
    } else {
        return Ok(Vec::new());
    }
    let dropped = lost.iter().map(|glob| format!("dropped: the required binary {glob}"));
    Ok(dropped.chain(new.iter().map(|glob| format!("required: {glob}"))).collect())
}

/// Counts each required binary's images, for the targets that a promised GPU loads.
pub(super) fn count(
    document: &mut Document,
    policy: &Policy,
    support: &support::Table,
) -> Result<Vec<String>, String> {
    let build = document.selected();
    let Some(table) = table(document)? else { return Ok(Vec::new()) };
    let mut loaded = BTreeMap::new();
    // A sidecar's files are tuned anew for each release, and its own index says which must be there.
    for row in support.rows.iter().filter(|row| !row.subject.is_sidecar()) {
        let (subject, artifact) = (&row.subject, row.subject.artifact());
        if policy.placement.applies(build, artifact) {
            let targets =
                promises::loaded(row, policy.scope_at(&subject.path, artifact).keeps_future());
            loaded.extend(subject.binaries().map(|it| (&it.path, targets.clone())));
        }
    }
    let mut edits = Vec::new();
    for (required, matches) in policy.file.required.iter().zip(policy.matches(support.inventory()))
    {
        let Some(item) = table.get_mut(&required.text) else { continue };
        let targets = matches.values().flatten().filter_map(|it| loaded.get(&it.path)).flatten();
        let count = |&target: &Target| {
            Some((target, matches.values().map(|it| count_images(it, target)).min()?))
        };
        let counts = targets.chain(required.images.keys()).filter_map(count);
        let counts: BTreeMap<_, _> = counts.filter(|&(_, count)| count > 0).collect();
        if required.build != build || matches.is_empty() || counts == required.images {
            continue;
        }
        for (target, &was) in &required.images {
            let now = counts.get(target).copied().unwrap_or(0);
            let (images, glob) = (counted(now, "image"), &required.text);
            edits.extend(
                (now < was)
                    .then(|| format!("lowered: {glob} has {images} for {target}, not {was}")),
            );
        }
        if !required.images.is_empty()
            && counts.iter().any(|(it, now)| Some(now) > required.images.get(it))
        {
            edits.push(format!("required: more images in {}", required.text));
        }
        replace(item, &counts);
    }
    Ok(edits)
}

/// `{ "sm_80, sm_90" = 2, compute_90 = 1 }`, with any comment that stood after the old counts.
fn replace(item: &mut Item, counts: &BTreeMap<Target, usize>) {
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for (target, &count) in counts {
        alike.entry(std::cmp::Reverse(count)).or_default().push(target.to_string());
    }
    let mut new: InlineTable =
        alike.into_iter().map(|(count, it)| (it.join(", "), count.0 as i64)).collect();
    if let Some(old) = item.as_value() {
        *new.decor_mut() = old.decor().clone();
    }
    *item = toml_edit::value(new);
}
