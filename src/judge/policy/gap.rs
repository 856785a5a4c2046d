//! Gaps accepted by size: how many kernels of a binary may fail to launch on a GPU, or that all may.

use std::collections::BTreeMap;

use super::source::{Node, normal};
use super::waiver::targets_or_gpus;
use crate::arch::Target;
use crate::judge::check::{Level, Rule};
use crate::judge::loader::{Goal, Subject, SubjectKind};
use crate::judge::rules::{Kernel, Remark, Violation};
use crate::judge::support::Row;
use crate::pattern::{PathIndex, Pattern};

/// The key that stands for the GPUs which only plain PTX will reach.
const FUTURE: &str = "future";

/// From least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Extent {
    Kernels(usize),
    All,
}

#[derive(Clone, Debug)]
pub(super) struct Gap {
    pub(super) path: Pattern,
    /// With the line of each.
    pub(super) accepted: Vec<(Key, Extent, usize)>,
    pub(super) line: usize,
}

impl Gap {
    pub(super) fn read(table: Node) -> Result<Self, String> {
        let mut accepted = Vec::new();
        for entry in table.entries()? {
            let extent = match entry.text().map(normal).as_deref() {
                Ok("all") => Some(Extent::All),
                number => number.ok().and_then(|number| number.parse().ok()).map(Extent::Kernels),
            };
            let extent = extent.ok_or_else(|| entry.expected("a number of kernels, or \"all\""))?;
            for name in entry.key.split(',') {
                let keys = keys(name).map_err(|message| entry.error(message))?;
                accepted.extend(keys.into_iter().map(|key| (key, extent, entry.line())));
            }
        }
        let path = Pattern::new(table.key).map_err(|message| table.error(message))?;
        Ok(Self { path, accepted, line: table.line() })
    }
}

/// A GPU or a target; `None` stands for future GPUs.
pub(super) type Key = Option<Target>;

pub(super) fn keys(name: &str) -> Result<Vec<Key>, String> {
    match &*normal(name) {
        FUTURE => Ok(vec![None]),
        _ => Ok(targets_or_gpus(name)?.into_iter().map(Some).collect()),
    }
}

pub(super) fn spell(key: Key) -> String {
    key.map_or(FUTURE.to_owned(), |target| target.to_string())
}

/// The paths by which a gap may name a subject.
pub(super) fn paths_of<'s>(subject: &'s Subject) -> impl Iterator<Item = &'s [String]> {
    let members = subject.binaries().filter(|_| subject.kind == SubjectKind::Loose);
    members.map(|binary| &binary.path[..]).chain([&subject.path[..]])
}

/// The glob must reach the end of the path, so that one library's gap never excuses another.
pub(super) fn is_for(glob: &Pattern, subject: &Subject) -> bool {
    paths_of(subject).any(|path| glob.matches_path_end(path))
}

/// The violations that make up one binary's gap on one GPU.
pub(super) struct Measured<'a> {
    pub(super) subject: &'a Subject<'a>,
    pub(super) target: Key,
    pub(super) extent: Extent,
    pub(super) violations: Vec<usize>,
}

/// Whether no list of kernels describes a gap.
pub(super) fn is_total(violation: &Violation) -> bool {
    let is_nameless = |kernel: &Kernel| kernel.name.is_none() || kernel.slot.is_none();
    violation.kind.rule == Rule::MissingTarget || violation.kernels.iter().all(is_nameless)
}

pub(super) fn measure<'a>(violations: &[Violation<'a>]) -> Vec<Measured<'a>> {
    let mut groups: BTreeMap<_, Measured> = BTreeMap::new();
    for (at, it) in
        violations.iter().enumerate().filter(|(_, it)| it.kind.is_gap && it.level != Level::Note)
    {
        if let (Some(subject), [only]) = (it.subject, &it.goals[..]) {
            let target = only.target();
            let empty = Measured { subject, target, extent: Extent::All, violations: Vec::new() };
            groups.entry((&subject.path, target)).or_insert(empty).violations.push(at);
        }
    }
    for group in groups.values_mut() {
        let members = || group.violations.iter().map(|&at| &violations[at]);
        let kernels: foldhash::HashSet<_> = members().flat_map(|it| it.names()).collect();

        group.extent = match group.target {
            None => members().find_map(|it| it.row).map_or(Extent::All, future_extent),
            Some(_) if members().any(is_total) => Extent::All,
            Some(_) => Extent::Kernels(kernels.len()),
        };
    }
    groups.into_values().collect()
}

/// Every kernel that fails there counts, whether or not that looks deliberate.
fn future_extent(row: &Row) -> Extent {
    let entry = row.entry(Goal::Future);
    if entry.met.is_empty() {
        return Extent::All;
    }
    let names: foldhash::HashSet<_> =
        entry.gaps.iter().filter_map(|it| row.subject.name_of(it.slot)).collect();
    Extent::Kernels(names.len())
}

/// Lowers the gaps that are no larger than accepted to notes.
pub(super) fn accept(
    gaps: &[Gap],
    index: &PathIndex,
    violations: &mut [Violation],
    is_required: impl Fn(&Violation) -> bool,
) {
    for measured in measure(violations) {
        let entries = index
            .candidates(paths_of(measured.subject))
            .into_iter()
            .map(|at| &gaps[at])
            .filter(|gap| is_for(&gap.path, measured.subject))
            .flat_map(|gap| &gap.accepted);
        let widest = entries.filter(|entry| entry.0 == measured.target).max_by_key(|entry| entry.1);
        let Some(&(_, accepted, line)) = widest else { continue };
        for at in measured.violations {
            let violation = &mut violations[at];
            violation.line = Some(line);
            match accepted {
                Extent::All => violation.settle(Remark::AcceptedGap { kernels: None }, line),
                Extent::Kernels(_) if is_required(violation) => {
                    violation.remarks.push(Remark::Required)
                }
                Extent::Kernels(count) if measured.extent <= accepted => {
                    violation.settle(Remark::AcceptedGap { kernels: Some(count) }, line)
                }
                Extent::Kernels(accepted) => violation.remarks.push(Remark::GrownGap { accepted }),
            }
        }
    }
}
