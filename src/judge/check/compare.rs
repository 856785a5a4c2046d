//! The report of a diff.

use std::collections::BTreeMap;

use super::Report;
use crate::arch::Target;
use crate::inventory::{Binary, Depth, Inventory, Problem};
use crate::judge::diff::{Comparison, Releases};
use crate::judge::rules::{self, Violation};
use crate::judge::support::{Facts, Table};

/// `settle` is given the violations at their kinds' own levels, and leaves those that stand; `policy`
/// names the file that their lines are in.
pub(crate) fn compare(
    old: &Inventory,
    new: &Inventory,
    comparison: &Comparison,
    policy: &str,
    settle: impl FnOnce(&mut Vec<Violation>),
) -> Report {
    let (before, after) = (Report::of_scan(old), Report::of_scan(new));
    let mut report = Report {
        problems: both(before.problems, after.problems),
        notes: both(before.notes, after.notes),
        excluded: both(before.excluded, after.excluded),
        ..Report::default()
    };
    let facts = match Facts::in_common(old, new) {
        Ok(facts) => facts,
        Err(problem) => return report.with_problem(problem),
    };
    report.notes.extend(not_compared(old, new));
    report.sizes = sizes(&facts[0], &facts[1]);
    let tables = facts.each_ref().map(Table::of);
    let releases = Releases::new(&tables[0], &tables[1], comparison);
    let changes = releases.changes();
    let mut violations = changes.iter().flat_map(rules::on_change).collect();
    settle(&mut violations);
    report.word(&violations, &facts[1], policy);
    report
}

/// What a saved inventory, or a library user's shallow scan, keeps out of the comparison.
fn not_compared(old: &Inventory, new: &Inventory) -> Option<Problem> {
    let (side, inventory) =
        [("old", old), ("new", new)].into_iter().min_by_key(|it| it.1.depth_held())?;
    let has_stubs = |it: &Inventory| {
        it.binaries
            .iter()
            .flat_map(Binary::images)
            .flat_map(|it| &it.bodies)
            .any(|it| it.hollow.is_some())
    };
    let (what, options) = match inventory.depth_held() {
        _ if old.binaries.is_empty() || new.binaries.is_empty() => return None,
        Depth::Targets | Depth::Names => ("host code, device links and stubs were", "--kernels"),
        // Nothing was lost to a stub if the new side has none.
        Depth::Host if new.depth_held() < Depth::Bodies || has_stubs(new) => {
            ("stubs were", "--kernels --verify")
        }
        Depth::Host | Depth::Bodies => return None,
    };
    let message = format!(
        "{what} not compared, since the {side} side does not hold them; save it again with \
         `fatscope list {options} --format json`"
    );
    Some(Problem { path: Vec::new(), message })
}

fn both<T: PartialEq>(mut old: Vec<T>, new: Vec<T>) -> Vec<T> {
    if old != new {
        old.extend(new);
    }
    old
}

fn sizes(old: &Inventory, new: &Inventory) -> Vec<(Target, u64, u64)> {
    let mut sizes: BTreeMap<Target, [u64; 2]> = BTreeMap::new();
    for (side, inventory) in [old, new].into_iter().enumerate() {
        for image in inventory.binaries.iter().flat_map(Binary::images) {
            let size = &mut sizes.entry(image.target).or_default()[side];
            *size = size.saturating_add(image.stored_bytes);
        }
    }
    sizes.into_iter().map(|(target, [old, new])| (target, old, new)).collect()
}
