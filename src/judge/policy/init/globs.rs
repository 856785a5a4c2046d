//! Globs that still find a build's binaries in its next release.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::text::in_lines;
use crate::inventory::Inventory;
use crate::judge::diff::{stable_glob, steps};
use crate::judge::loader::{Subject, SubjectKind};
use crate::judge::policy::builds::package_of;
use crate::judge::policy::required::has_device_code;
use crate::judge::rules::Violation;
use crate::judge::support::Table;
use crate::pattern::Pattern;

/// For each subject, by the place of its first binary, the shortest glob that survives a release
/// and tells it from the others.
pub(super) struct Globs(HashMap<usize, String>);

impl Globs {
    pub(super) fn new(table: &Table) -> Self {
        let (inventory, mut packages) = (table.inventory(), BTreeMap::<_, Vec<_>>::new());
        for subject in table.subjects().filter(|it| it.binaries().any(has_device_code)) {
            packages.entry(package_of(inventory, subject.artifact())).or_default().push(subject);
        }
        // A file by itself may come under any name.
        let is_alone = packages.len() == 1 && packages.get(&None).is_some_and(|it| it.len() == 1);
        let globs =
            packages.values().filter(|_| !is_alone).flat_map(|it| Self::among(inventory, it));
        Self(globs.collect())
    }

    fn among(inventory: &Inventory, subjects: &[&Subject]) -> Vec<(usize, String)> {
        let all_steps: Vec<_> = subjects.iter().map(|it| steps(inventory, &it.path)).collect();
        let tail = |at: usize, count: usize| {
            let steps = &all_steps[at][all_steps[at].len().saturating_sub(count)..];
            steps.iter().map(|step| stable_glob(step)).collect::<Vec<_>>().join("/")
        };
        let mut uses = HashMap::<_, usize>::default();
        for (at, steps) in all_steps.iter().enumerate() {
            (1..=steps.len()).for_each(|count| *uses.entry(tail(at, count)).or_default() += 1);
        }
        let glob = |at: usize, subject: &Subject| {
            if subject.kind == SubjectKind::Loose && subject.members.len() > 1 {
                return loose_glob(subject);
            }
            let is_unique = |&count: &usize| uses[&tail(at, count)] == 1;
            let glob = tail(at, (1..=all_steps[at].len()).find(is_unique).unwrap_or(1));
            let matches = Pattern::new(&glob).is_ok_and(|it| it.matches_path_end(&subject.path));
            if matches { glob } else { "*".to_owned() }
        };
        let places = subjects.iter().enumerate();
        places.map(|(at, it)| (it.members.raw[0].index, glob(at, it))).collect()
    }

    pub(super) fn of(&self, subject: &Subject) -> &str {
        self.0.get(&subject.members.raw[0].index).map_or("*", String::as_str)
    }

    /// For a waiver. A finding about loose files has their folder's path, and one about a package
    /// has no subject.
    pub(super) fn of_place(&self, violation: &Violation, inventory: &Inventory) -> String {
        let place = violation.place();
        let name = place.last().and_then(|last| last.rsplit(std::path::is_separator).next());
        let own = violation.subject.map(|subject| self.of(subject).to_owned());
        let version = violation.artifact.and_then(|id| inventory.artifacts[id.0].version.as_ref());
        // The rest of a package's name tells it from the project's other builds.
        let package =
            name.zip(version.and_then(|it| it.split('+').next())).filter(|_| own.is_none());
        let package = package
            .map(|(name, version)| globset::escape(name).replacen(&format!("-{version}"), "-*", 1));
        let matches = |glob: &String| Pattern::new(glob).is_ok_and(|it| it.matches_path(place));
        own.into_iter()
            .chain(package)
            .chain(name.map(stable_glob))
            .find(matches)
            .unwrap_or("*".to_owned())
    }
}

/// `*.co`: loose files come and go, and their folder may hold libraries too.
fn loose_glob(subject: &Subject) -> String {
    let names = subject.members.iter().filter_map(|member| member.binary.path.last());
    let glob = |path: &String| {
        let name = path.rsplit(std::path::is_separator).next().unwrap_or(path);
        name.rsplit_once('.')
            .map_or_else(|| stable_glob(name), |(_, end)| format!("*.{}", globset::escape(end)))
    };
    any_of(&names.map(glob).collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>())
}

/// As few globs as fit on lines.
pub(super) fn joined(globs: &[&str]) -> Vec<String> {
    in_lines(&Vec::from_iter(globs.iter().map(|&it| it.to_owned())), any_of)
}

/// One glob for several: `libx_{a,b}.so*`.
fn any_of(globs: &[String]) -> String {
    let [first, _, ..] = globs else { return globs.concat() };
    let is_plain = |text: &str| !text.contains(['[', ']', '{', '}', '\\', ',']);
    let (mut start, mut end) = ("", "");
    if globs.iter().all(|glob| is_plain(glob)) {
        let starts = first.rmatch_indices(['_', '/']).map(|(at, _)| &first[..=at]);
        start = starts
            .into_iter()
            .find(|it| globs.iter().all(|glob| glob.starts_with(it)))
            .unwrap_or("");
        let fits = |end: &&str| {
            globs.iter().all(|it| it.ends_with(end) && it.len() > start.len() + end.len())
        };
        end = first.match_indices('.').map(|(at, _)| &first[at..]).find(fits).unwrap_or("");
    }
    let middles = globs.iter().map(|glob| &glob[start.len()..glob.len() - end.len()]);
    let middles: Vec<_> = middles
        .map(|it| if it.contains('{') { it.to_owned() } else { it.replace(',', "[,]") })
        .collect();
    format!("{start}{{{}}}{end}", middles.join(","))
}
