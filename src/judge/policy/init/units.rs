//! Limits the units that have accepted kernels, where no source file tells them from a new unit.

use std::collections::{BTreeMap, BTreeSet};

use super::document::{Document, new_table};
use super::edit;
use super::globs::Globs;
use super::text::{array, quoted};
use crate::judge::kind::Rule;
use crate::judge::policy::exception::{Covers, Exception, spell};
use crate::judge::rules::{Remark, Violation};
use crate::numbers::counted;

/// `violations` are those of the selected part, settled by `existing`.
pub(super) fn limit(
    document: &mut Document,
    existing: &[Exception],
    globs: &Globs,
    violations: &[&Violation],
) -> Result<Vec<String>, String> {
    let is_limit = |it: &&Exception| {
        matches!(it.covers, Covers::Names { is_jit: false, units: Some(_), .. })
            && (it.build.is_none() || it.build == document.selected())
    };
    let limits: Vec<_> = existing.iter().filter(is_limit).collect();
    let mut accepted = BTreeMap::<_, (BTreeSet<_>, bool)>::new();
    for gap in violations.iter().filter(|it| it.kind.rule != Rule::JitOnly) {
        let is_named = gap.remarks.iter().any(|it| matches!(it, Remark::AcceptedByName { .. }));
        let Some(subject) = gap.subject.filter(|_| is_named) else { continue };
        if !limits.iter().any(|it| it.includes(gap.target) && it.is_for(subject)) {
            let key = (globs.of(subject), gap.target, subject.members.raw[0].index);
            let (units, lacks_source) = accepted.entry(key).or_default();
            units.extend(gap.slots().map(|slot| subject.slots[slot].module));
            *lacks_source |= gap.slots().any(|slot| subject.source_of(slot).is_none());
        }
    }
    let (mut most, mut alike) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for ((glob, key, _), (units, lacks_source)) in accepted {
        let (count, is_needed) = most.entry((glob, key)).or_insert((0, false));
        (*count, *is_needed) = (units.len().max(*count), *is_needed || lacks_source);
    }
    for ((glob, key), (count, _)) in most.into_iter().filter(|(_, (_, is_needed))| *is_needed) {
        alike.entry((glob, count)).or_default().push(key);
    }
    let mut edits = Vec::new();
    for ((glob, count), keys) in alike {
        let targets = array("targets", &Vec::from_iter(keys.iter().copied().map(spell)));
        let body = format!("path = {}\n{targets}units = {count}\n", quoted(glob));
        let about = "# No source file tells these units from a new one, so they are counted.\n";
        let table = new_table(if edits.is_empty() { about } else { "" }, &body)?;
        document.tables("accepted-gap")?.push(table);
        edits.push(edit::of_gap("limited", &counted(count, "unit"), &[glob], &keys));
    }
    Ok(edits)
}
