//! Globs that still find a build's binaries in its next release.

use std::collections::BTreeSet;

use crate::inventory::Inventory;
use crate::judge::diff::{stable_glob, steps};
use crate::judge::loader::{Subject, SubjectKind};
use crate::pattern::Pattern;

/// For each subject, the shortest glob that survives a release and tells it from the others.
pub(super) fn globs(inventory: &Inventory, subjects: &[Subject]) -> Vec<String> {
    if subjects.len() == 1 {
        return vec!["*".to_owned()];
    }
    let all_steps: Vec<_> = subjects.iter().map(|it| steps(inventory, &it.path)).collect();
    let tail = |at: usize, count: usize| {
        let steps = &all_steps[at][all_steps[at].len().saturating_sub(count)..];
        steps.iter().map(|step| stable_glob(step)).collect::<Vec<_>>().join("/")
    };
    let mut uses = foldhash::HashMap::<_, usize>::default();
    for (at, steps) in all_steps.iter().enumerate() {
        (1..=steps.len()).for_each(|count| *uses.entry(tail(at, count)).or_default() += 1);
    }
    let glob = |(at, subject): (usize, &Subject)| {
        if subject.kind == SubjectKind::Loose && subject.members.len() > 1 {
            return loose_glob(subject);
        }
        let is_unique = |&count: &usize| uses[&tail(at, count)] == 1;
        let glob = tail(at, (1..=all_steps[at].len()).find(is_unique).unwrap_or(1));
        let matches = Pattern::new(&glob).is_ok_and(|glob| glob.matches_path_end(&subject.path));
        if matches { glob } else { "*".to_owned() }
    };
    subjects.iter().enumerate().map(glob).collect()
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

/// One glob for several: `libx_{a,b}.so*`.
pub(super) fn any_of(globs: &[String]) -> String {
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
