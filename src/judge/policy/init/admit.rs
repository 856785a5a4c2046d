//! Adds to a policy the gaps of a build that it does not accept yet.

use std::collections::{BTreeMap, BTreeSet};

use toml_edit::{Item, Table};

use super::document::{Document, add_texts, get, new_table, table_in};
use super::globs::any_of;
use super::text::{array, in_lines, key, quoted};
use super::{Build, Edit, Library, Verb};
use crate::judge::policy::Policy;
use crate::judge::policy::accepted::AcceptedGap;
use crate::judge::policy::gap::{self, Extent, Key};

const REVIEW: &str =
    "# REVIEW: this looks like a build mistake; see `fatscope check --no-policy`.\n";
const ABOUT_WHOLE: &str = "# Binaries that may have nothing at all for some GPUs.\n";
const ABOUT_NAMED: &str =
    "# Kernels that may fail to launch, by template name. Any other fails the check.\n";
const ABOUT_UNITS: &str =
    "# Names do not tell this binary's units apart, so their number is pinned too.\n";

/// The entry that some kernels belong in. Future GPUs come last among its targets.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Heading<'b> {
    glob: &'b str,
    is_jit: bool,
    targets: Vec<Key>,
}

type BySource<'b> = BTreeMap<Option<&'b str>, BTreeSet<&'b str>>;

/// What a policy lacks, by the glob that it is to be written under.
#[derive(Default)]
struct Lacking<'b> {
    whole: BTreeMap<&'b str, BTreeSet<Key>>,
    named: BTreeMap<(&'b str, bool, Option<&'b str>, &'b str), BTreeSet<Key>>,
    units: BTreeMap<(&'b str, bool, Key), usize>,
    faulty: BTreeSet<&'b str>,
}

/// `policy` is what `document` says now.
pub(super) fn admit(
    document: &mut Document,
    policy: &Policy,
    build: &Build,
) -> Result<Vec<Edit>, String> {
    let mut lacking = Lacking::default();
    build.libraries.iter().for_each(|library| lacking.add(library, policy));
    let mut edits = admit_whole(document, &lacking)?;
    edits.extend(admit_named(document, &policy.file.accepted, &lacking)?);
    edits.extend(admit_units(document, &lacking)?);
    Ok(edits)
}

impl<'b> Lacking<'b> {
    fn add(&mut self, library: &'b Library, policy: &'b Policy) {
        let (file, indexes, pins) = (&policy.file, &policy.indexes, &library.pins);
        let gaps = indexes.gaps.candidates(library.paths()).into_iter().map(|at| &file.gaps[at]);
        let gaps: Vec<_> =
            gaps.filter(|gap| library.is_under(&gap.path)).flat_map(|gap| &gap.accepted).collect();
        let entries =
            indexes.accepted.candidates(library.paths()).into_iter().map(|at| &file.accepted[at]);
        let entries: Vec<_> = entries.filter(|entry| library.is_under(&entry.path)).collect();
        let is_sized = |key: Key| {
            let measured = pins.extents.get(&key).copied().unwrap_or(Extent::All);
            gaps.iter().any(|it| it.0 == key && it.1 >= measured)
        };
        let glob = &*library.glob;
        self.faulty.extend(library.is_faulty.then_some(glob));
        for &key in pins.whole.iter().filter(|&&key| !is_sized(key)) {
            self.whole.entry(glob).or_default().insert(key);
        }
        for (kernel, keys) in &pins.named {
            let (is_jit, source) = (kernel.is_jit, kernel.source.as_deref());
            let is_named = |key| {
                entries
                    .iter()
                    .any(|it| it.is_about(key, is_jit) && it.names(source, &kernel.template))
            };
            for &key in keys.iter().filter(|&&key| !is_named(key) && (is_jit || !is_sized(key))) {
                self.named.entry((glob, is_jit, source, &kernel.template)).or_default().insert(key);
            }
        }
        for (&(is_jit, key), &count) in &pins.units {
            let is_it = |it: &&AcceptedGap| {
                it.is_jit == is_jit && it.targets.contains(&key) && it.units >= Some(count)
            };
            if !entries.iter().any(is_it) && (is_jit || !is_sized(key)) {
                let most = self.units.entry((glob, is_jit, key)).or_default();
                *most = count.max(*most);
            }
        }
    }

    fn review(&self, glob: &str) -> &'static str {
        if self.faulty.contains(glob) { REVIEW } else { "" }
    }
}

fn in_order(keys: impl IntoIterator<Item = Key>) -> Vec<Key> {
    let mut keys = Vec::from_iter(keys);
    keys.sort_by_key(|key| (key.is_none(), *key));
    keys
}

fn spelled(keys: &[Key]) -> Vec<String> {
    keys.iter().copied().map(gap::spell).collect()
}

fn admit_whole(document: &mut Document, lacking: &Lacking) -> Result<Vec<Edit>, String> {
    let (mut edits, mut alike) = (Vec::new(), BTreeMap::<_, Vec<String>>::new());
    for (&glob, keys) in &lacking.whole {
        let keys = in_order(keys.iter().copied());
        edits.push(Edit::of_gap(Verb::Accepted, glob, &keys, "all kernels".to_owned()));
        alike.entry((lacking.review(glob), keys)).or_default().push(glob.to_owned());
    }
    for ((review, keys), globs) in alike {
        let line = |names: String| format!("{} = \"all\"\n", key(&names));
        let body: String =
            in_lines(&spelled(&keys), |names| names.join(", ")).into_iter().map(line).collect();
        let gaps = document.table("gaps")?;
        for glob in in_lines(&globs, any_of) {
            let new = new_table(
                &format!("{}{review}", if gaps.is_empty() { ABOUT_WHOLE } else { "" }),
                &body,
            )?;
            match gaps.get_mut(&glob) {
                Some(existing) => table_in(existing)?.extend(new),
                None => _ = gaps.insert(&glob, Item::Table(new)),
            }
        }
    }
    Ok(edits)
}

impl Heading<'_> {
    fn text(&self) -> String {
        let jit = if self.is_jit { "jit = true\n" } else { "" };
        format!("path = {}\n{}{jit}", quoted(self.glob), array("targets", &spelled(&self.targets)))
    }
}

fn admit_named(
    document: &mut Document,
    existing: &[AcceptedGap],
    lacking: &Lacking,
) -> Result<Vec<Edit>, String> {
    let mut entries = BTreeMap::<Heading, BySource>::new();
    for (&(glob, is_jit, source, template), keys) in &lacking.named {
        let heading = Heading { glob, is_jit, targets: in_order(keys.iter().copied()) };
        entries.entry(heading).or_default().entry(source).or_default().insert(template);
    }
    let heading_of =
        |it: &AcceptedGap| (it.path.as_str().to_owned(), it.is_jit, in_order(it.targets.clone()));
    let places = existing.iter().enumerate().filter(|(_, entry)| entry.units.is_none());
    let places: BTreeMap<_, _> = places.map(|(at, entry)| (heading_of(entry), at)).collect();
    let mut edits = Vec::new();
    for (heading, by_source) in entries {
        let tables = document.tables("accepted-gap")?;
        let place =
            match places.get(&(heading.glob.to_owned(), heading.is_jit, heading.targets.clone())) {
                Some(&place) => place,
                None => {
                    let about = if tables.is_empty() { ABOUT_NAMED } else { "" };
                    tables.push(new_table(
                        &format!("{about}{}", lacking.review(heading.glob)),
                        &heading.text(),
                    )?);
                    tables.len() - 1
                }
            };
        let table = tables.get_mut(place).ok_or("an accepted gap was lost in editing")?;
        for (source, templates) in by_source {
            let names: Vec<_> = templates.into_iter().map(str::to_owned).collect();
            match source {
                Some(source) => add_texts(sources_of(table)?, source, &names)?,
                None => add_texts(table, "kernels", &names)?,
            }
            edits.extend(Edit::of_kernels(
                Verb::Accepted,
                heading.glob,
                &heading.targets,
                heading.is_jit,
                source,
                &names,
            ));
        }
    }
    Ok(edits)
}

fn sources_of(entry: &mut Table) -> Result<&mut dyn toml_edit::TableLike, String> {
    if get(entry, "sources").is_none() {
        let mut sources = Table::new();
        sources.set_dotted(true);
        entry.insert("sources", Item::Table(sources));
    }
    get(entry, "sources").and_then(Item::as_table_like_mut).ok_or("`sources` is no table".into())
}

fn admit_units(document: &mut Document, lacking: &Lacking) -> Result<Vec<Edit>, String> {
    let mut alike = BTreeMap::<_, Vec<Key>>::new();
    for (&(glob, is_jit, key), &count) in &lacking.units {
        alike.entry((glob, is_jit, count)).or_default().push(key);
    }
    let (mut edits, mut previous) = (Vec::new(), "");
    for ((glob, is_jit, count), keys) in alike {
        let heading = Heading { glob, is_jit, targets: in_order(keys) };
        let about = if std::mem::replace(&mut previous, glob) == glob { "" } else { ABOUT_UNITS };
        document
            .tables("accepted-gap")?
            .push(new_table(about, &format!("{}units = {count}\n", heading.text()))?);
        edits.push(Edit::of_units(Verb::Accepted, glob, &heading.targets, count));
    }
    Ok(edits)
}
