//! Adds to a policy the gaps of a build that it does not accept yet.

use std::collections::{BTreeMap, BTreeSet};

use toml_edit::{Item, Table};

use super::condense::{BySource, condense};
use super::document::{Document, add_texts, get, new_table, table_in};
use super::edit;
use super::globs::{Globs, joined};
use super::pins::{Name, Pins, Reason};
use super::text::{array, in_lines, key, one_or_more, quoted};
use crate::judge::policy::exception::{Covers, Exception, Key, spell};
use crate::judge::rules::Violation;

const REVIEW: &str = "REVIEW: nothing shows that this is deliberate";
const ABOUT_WHOLE: &str = "# Binaries that may have nothing at all for some GPUs.\n";
const ABOUT_NAMED: &str =
    "# Kernels that may fail to launch, by template name. Any other fails the check.\n";

/// What the kernels of one entry have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Heading {
    is_jit: bool,
    targets: Vec<Key>,
    reason: Option<&'static str>,
}

/// `violations` are those that stand under `existing`, which is what `document` says now.
pub(super) fn admit(
    document: &mut Document,
    existing: &[&Exception],
    globs: &Globs,
    violations: &[&Violation],
) -> Result<Vec<String>, String> {
    let (mut by_subject, mut by_glob) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for (subject, violation) in violations.iter().filter_map(|it| Some((it.subject?, *it))) {
        let place = subject.members.raw[0].index;
        by_subject.entry(place).or_insert((subject, Vec::new())).1.push(violation);
    }
    for (subject, violations) in by_subject.into_values() {
        by_glob.entry(globs.of(subject)).or_default().push(Pins::new(subject, &violations));
    }
    // Libraries that are built from the same sources share their entries.
    let (mut whole, mut named) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
    for (glob, pins) in by_glob {
        entries(&pins).into_iter().for_each(|entry| named.entry(entry).or_default().push(glob));
        let keys: BTreeMap<_, _> = pins.iter().flat_map(|it| it.whole.clone()).collect();
        if !keys.is_empty() {
            whole.entry(in_order(keys)).or_default().push(glob);
        }
    }
    let mut edits = Vec::new();
    for ((targets, hint), globs) in whole {
        edits.push(edit::of_gap("accepted", "all kernels", &globs, &targets));
        admit_whole(document, &globs, &targets, hint)?;
    }
    let mut named = Vec::from_iter(named);
    named.sort_by(|one, other| one.1.cmp(&other.1));
    for ((heading, by_source), globs) in named {
        let table = entry_for(document, existing, &globs, &heading)?;
        for (source, names) in by_source {
            let (source, names) = (source.as_deref(), Vec::from_iter(names));
            match source {
                Some(source) => add_texts(sources_of(table)?, source, &names)?,
                None => add_texts(table, "kernels", &names)?,
            }
            let what = edit::kernels(heading.is_jit, source, &names);
            edits.push(edit::of_gap("accepted", &what, &globs, &heading.targets));
        }
    }
    Ok(edits)
}

/// The accepted gaps of the subjects that share a glob.
fn entries(pins: &[Pins]) -> BTreeMap<Heading, BySource> {
    let (mut names, mut entries) =
        (BTreeMap::<_, BTreeMap<_, _>>::new(), BTreeMap::<_, BySource>::new());
    for (name, keys) in pins.iter().flat_map(|it| &it.named) {
        names.entry(name).or_default().extend(keys);
    }
    for (&Name { is_jit, source, ref text }, keys) in names {
        let (targets, hint) = in_order(keys);
        let heading = Heading { is_jit, targets, reason: hint.or((!is_jit).then_some(REVIEW)) };
        entries
            .entry(heading)
            .or_default()
            .entry(source.map(str::to_owned))
            .or_default()
            .insert(text.clone());
    }
    for (Heading { is_jit, targets, .. }, list) in &mut entries {
        condense(list, || pins.iter().flat_map(|it| it.working(*is_jit, targets)).collect());
    }
    entries
}

/// The targets, with future GPUs last, and a hint if there is one for each GPU of today.
fn in_order(keys: BTreeMap<Key, Reason>) -> (Vec<Key>, Reason) {
    let mut keys = Vec::from_iter(keys);
    keys.sort_by_key(|(key, _)| key.is_none());
    let hints = keys.iter().filter(|it| it.0.is_some() || keys.len() == 1).map(|it| it.1);
    (keys.iter().map(|it| it.0).collect(), hints.min().flatten())
}

fn spelled(keys: &[Key]) -> Vec<String> {
    keys.iter().copied().map(spell).collect()
}

fn admit_whole(
    document: &mut Document,
    globs: &[&str],
    targets: &[Key],
    hint: Reason,
) -> Result<(), String> {
    let line = |names: String| format!("{} = \"all\"\n", key(&names));
    let lines = in_lines(&spelled(targets), |names| names.join(", "));
    let body: String = lines.into_iter().map(line).collect();
    // Most builds stop at the GPUs of their day.
    let remark = hint.or((targets != [None]).then_some(REVIEW));
    let remark = remark.map(|it| format!("# {it}\n")).unwrap_or_default();
    let gaps = document.table("gaps")?;
    for glob in joined(globs) {
        let about = if gaps.is_empty() { ABOUT_WHOLE } else { "" };
        let new = new_table(&format!("{about}{remark}"), &body)?;
        match gaps.get_mut(&glob) {
            Some(existing) => table_in(existing)?.extend(new),
            None => _ = gaps.insert(&glob, Item::Table(new)),
        }
    }
    Ok(())
}

/// The policy's entry with these globs and this heading, which is made if there is none.
fn entry_for<'d>(
    document: &'d mut Document,
    existing: &[&Exception],
    globs: &[&str],
    heading: &Heading,
) -> Result<&'d mut Table, String> {
    let globs = joined(globs);
    let is_it = |it: &&Exception| {
        matches!(it.covers, Covers::Names { is_jit, units: None, .. } if is_jit == heading.is_jit)
            && it.paths.globs().iter().map(|glob| glob.as_str()).eq(&globs)
            && BTreeSet::from_iter(&it.targets) == BTreeSet::from_iter(&heading.targets)
            && it.reason.as_deref() == heading.reason
    };
    let tables = document.tables("accepted-gap")?;
    let place = existing.iter().position(is_it).unwrap_or(tables.len());
    if place == tables.len() {
        let mut body = one_or_more("path", &globs) + &array("targets", &spelled(&heading.targets));
        body.extend(heading.is_jit.then_some("jit = true\n"));
        body.extend(heading.reason.map(|it| format!("reason = {}\n", quoted(it))));
        tables.push(new_table(if tables.is_empty() { ABOUT_NAMED } else { "" }, &body)?);
    }
    tables.get_mut(place).ok_or("an accepted gap was lost in editing".into())
}

fn sources_of(entry: &mut Table) -> Result<&mut dyn toml_edit::TableLike, String> {
    if get(entry, "sources").is_none() {
        let mut sources = Table::new();
        sources.set_dotted(true);
        entry.insert("sources", Item::Table(sources));
    }
    get(entry, "sources").and_then(Item::as_table_like_mut).ok_or("`sources` is no table".into())
}
