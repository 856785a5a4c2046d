//! Gaps accepted by name: which kernels of which source files may fail to launch on which GPUs.
//!
//! Kernels go by their template, so that a new instance passes and a new kernel does not.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::file::{each, refuse_empty};
use super::gap::{self, Key, is_for, paths_of};
use super::source::Node;
use crate::demangle::stable_template;
use crate::judge::check::{Level, Rule};
use crate::judge::loader::{ModuleId, Subject};
use crate::judge::rules::{Kernel, Remark, Violation};
use crate::pattern::{PathIndex, Pattern};

/// Stands for the kernels of a unit whose names cannot be known.
const NAMELESS: &str = "?";

#[derive(Clone, Debug)]
pub(super) struct AcceptedGap {
    pub(super) path: Pattern,
    pub(super) targets: Vec<Key>,
    /// The kernels may need JIT, and must still launch.
    pub(super) is_jit: bool,
    /// From any source file.
    kernels: Names,
    sources: HashMap<String, Names>,
    /// How many units may have kernels that are accepted by name, where names do not tell units apart.
    pub(super) units: Option<usize>,
    reason: Option<String>,
    pub(super) line: usize,
}

#[derive(Clone, Debug, Default)]
struct Names {
    exact: HashSet<String>,
    globs: Vec<Pattern>,
}

impl Names {
    fn read(items: Vec<Node>) -> Result<Self, String> {
        let mut names = Self::default();
        for item in items {
            let name = item.string()?.trim();
            if name.contains('*') {
                names.globs.push(item.read(Pattern::new)?);
            }
            names.exact.insert(name.to_owned());
        }
        Ok(names)
    }

    fn has(&self, template: &str) -> bool {
        self.exact.contains(template) || self.globs.iter().any(|glob| glob.matches(template))
    }
}

impl AcceptedGap {
    pub(super) fn read(table: Node) -> Result<Self, String> {
        table.only(&["path", "targets", "jit", "kernels", "sources", "units", "reason"])?;
        refuse_empty(table, &["targets"], "nothing would be accepted")?;
        table.require("targets")?;
        if ["kernels", "sources", "units"].iter().all(|key| table.get(key).is_none()) {
            return Err(table
                .error("an accepted gap needs `kernels` or `sources`; to accept all, use [gaps]"));
        }
        let mut sources = HashMap::default();
        for source in table.get("sources").map_or(Ok(Vec::new()), Node::entries)? {
            sources.insert(source.key.to_owned(), Names::read(source.items())?);
        }
        let count = |units: Node| units.text()?.parse().map_err(|_| units.expected("a number"));
        Ok(Self {
            path: table.require("path")?.read(Pattern::new)?,
            targets: each(table, "targets", |item| item.read(gap::keys))?.concat(),
            is_jit: table.get("jit").map(Node::flag).transpose()? == Some(true),
            kernels: Names::read(each(table, "kernels", Ok)?)?,
            sources,
            units: table.get("units").map(count).transpose()?,
            reason: table
                .get("reason")
                .map(|it| it.string().map(|text| text.trim().to_owned()))
                .transpose()?,
            line: table.line(),
        })
    }

    /// A build that has lost its source names, as by stripping, still has the same kernels.
    pub(super) fn names(&self, source: Option<&str>, template: &str) -> bool {
        self.kernels.has(template)
            || match source {
                Some(source) => self.sources.get(source).is_some_and(|names| names.has(template)),
                None => self.sources.values().any(|names| names.has(template)),
            }
    }

    /// A kernel that may fail may need JIT all the more.
    pub(super) fn is_about(&self, key: Key, is_jit: bool) -> bool {
        self.targets.contains(&key) && (is_jit || !self.is_jit)
    }
}

/// Demangles each name once, however many GPUs it fails on.
#[derive(Default)]
pub(super) struct Templates<'a>(HashMap<&'a str, String>);

impl<'a> Templates<'a> {
    pub(super) fn of(&mut self, name: Option<&'a str>) -> &str {
        name.map_or(NAMELESS, |name| self.0.entry(name).or_insert_with(|| stable_template(name)))
    }
}

/// Whether a violation is one that names can accept, and if so whether it is about JIT.
pub(super) fn is_about_jit(violation: &Violation) -> Option<bool> {
    let is_jit = violation.kind.rule == Rule::JitOnly;
    let has_slots = violation.slots().next().is_some() && !violation.goals.is_empty();
    ((violation.kind.is_gap || is_jit) && has_slots && violation.level != Level::Note)
        .then_some(is_jit)
}

pub(super) fn keys(violation: &Violation) -> Vec<Key> {
    violation.goals().map(|goal| goal.target()).collect()
}

/// Takes the accepted kernels out of each violation, into a note of their own.
pub(super) fn accept<'a>(
    entries: &[AcceptedGap],
    index: &PathIndex,
    violations: &mut Vec<Violation<'a>>,
) {
    let mut by_subject = BTreeMap::<_, (&Subject, Vec<usize>)>::new();
    for (at, violation) in
        violations.iter().enumerate().filter(|(_, it)| is_about_jit(it).is_some())
    {
        if let Some(subject) = violation.subject.filter(|_| !entries.is_empty()) {
            by_subject
                .entry(subject.members.raw[0].index)
                .or_insert((subject, Vec::new()))
                .1
                .push(at);
        }
    }
    for (subject, places) in by_subject.into_values() {
        let candidates = index.candidates(paths_of(subject)).into_iter().map(|at| &entries[at]);
        let own: Vec<_> = candidates.filter(|entry| is_for(&entry.path, subject)).collect();
        if !own.is_empty() {
            accept_in(subject, &own, &places, violations);
        }
    }
}

/// A violation's kernels, each with the line of the entry that accepts it, if one does.
type Sorted<'a> = Vec<(Kernel<'a>, Option<usize>)>;

fn accept_in<'a>(
    subject: &Subject,
    entries: &[&AcceptedGap],
    places: &[usize],
    violations: &mut Vec<Violation<'a>>,
) {
    let mut templates = Templates::default();
    let sorted: Vec<_> =
        places.iter().map(|&at| sort(&violations[at], entries, &mut templates)).collect();
    let mut units = BTreeMap::<_, BTreeSet<ModuleId>>::new();
    for (&at, kernels) in places.iter().zip(&sorted) {
        let accepted = kernels.iter().filter_map(|(kernel, line)| line.and(kernel.slot));
        for key in keys(&violations[at]) {
            let of_key = units.entry((key, is_about_jit(&violations[at]))).or_default();
            of_key.extend(accepted.clone().map(|slot| subject.slots[slot].module));
        }
    }
    for (&at, kernels) in places.iter().zip(sorted) {
        let is_jit = is_about_jit(&violations[at]);
        let exceeded = keys(&violations[at]).into_iter().find_map(|key| {
            let own =
                entries.iter().filter(|it| it.targets.contains(&key) && Some(it.is_jit) == is_jit);
            let (accepted, line) =
                own.filter_map(|entry| Some((entry.units?, entry.line))).max()?;
            (units[&(key, is_jit)].len() > accepted).then_some((accepted, line))
        });
        let (accepted, others): (Sorted, Sorted) =
            kernels.into_iter().partition(|(_, line)| line.is_some());
        let Some(&(_, Some(line))) = accepted.first() else { continue };
        let reason =
            entries.iter().find(|entry| entry.line == line).and_then(|it| it.reason.clone());
        if let Some((accepted, line)) = exceeded {
            violations[at].line = Some(line);
            violations[at].remarks.push(Remark::MoreUnits { accepted });
        } else if others.is_empty() {
            violations[at].settle(Remark::AcceptedByName { reason }, line);
        } else {
            let kernels =
                |sorted: Sorted<'a>| sorted.into_iter().map(|(kernel, _)| kernel).collect();
            violations[at].kernels = kernels(others);
            let mut note = violations[at].clone();
            note.kernels = kernels(accepted);
            note.settle(Remark::AcceptedByName { reason }, line);
            violations.push(note);
        }
    }
}

fn sort<'a>(
    violation: &Violation<'a>,
    entries: &[&AcceptedGap],
    templates: &mut Templates<'a>,
) -> Sorted<'a> {
    let is_jit = is_about_jit(violation) == Some(true);
    let about = |key| Vec::from_iter(entries.iter().filter(|entry| entry.is_about(key, is_jit)));
    let by_key: Vec<_> = keys(violation).into_iter().map(about).collect();
    let is_in_vain = by_key.iter().any(Vec::is_empty);
    let sort = |kernel: &Kernel<'a>| {
        if is_in_vain {
            return (*kernel, None);
        }
        let (source, template) = (violation.source_of(kernel), templates.of(kernel.name));
        let lines = by_key
            .iter()
            .map(|entries| entries.iter().find(|it| it.names(source, template)).map(|it| it.line));
        (*kernel, lines.min().flatten())
    };
    violation.kernels.iter().map(sort).collect()
}
