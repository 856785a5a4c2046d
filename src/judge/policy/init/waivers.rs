//! Waives the errors that no gap describes.

use std::collections::{BTreeMap, BTreeSet};

use super::document::{Document, new_table};
use super::globs::{Globs, joined};
use super::text::{array, one_or_more};
use crate::arch::Target;
use crate::inventory::Inventory;
use crate::judge::kind::{Level, Rule};
use crate::judge::rules::Violation;

/// Past this, a waiver names no kernels.
const MAX_WAIVED_KERNELS: usize = 5;

/// `violations` are those that stand under what `document` says now.
pub(super) fn waive(
    document: &mut Document,
    globs: &Globs,
    violations: &[&Violation],
    inventory: &Inventory,
) -> Result<Vec<String>, String> {
    let (mut waivers, mut by_jit) = (BTreeMap::new(), BTreeMap::<_, BTreeSet<Target>>::new());
    for violation in violations.iter().filter(|it| it.level == Level::Error && !is_demanded(it)) {
        let (rule, glob) = (violation.kind.rule, globs.of_place(violation, inventory));
        if rule == Rule::JitOnly {
            by_jit.entry(glob).or_default().extend(violation.target);
        } else {
            waivers.insert(fault(violation, &glob), format!("{rule} in {glob}, marked REVIEW"));
        }
    }
    let mut alike = BTreeMap::<_, Vec<&str>>::new();
    by_jit.iter().for_each(|(glob, targets)| alike.entry(targets).or_default().push(glob));
    for (targets, globs) in alike {
        let keys = array("targets", &Vec::from_iter(targets));
        let body = waiver(Rule::JitOnly, &globs, &keys, "compiled by the driver at first launch");
        waivers.insert(body, format!("{} in {}", Rule::JitOnly, globs.join(", ")));
    }
    for body in waivers.keys() {
        document.tables("waiver")?.push(new_table("", body)?);
    }
    Ok(waivers.values().map(|what| format!("accepted: {what}")).collect())
}

/// What a policy demands by name or by size stays for a person to change.
pub(super) fn is_demanded(violation: &Violation) -> bool {
    let rule = violation.kind.rule;
    violation.pattern.is_some()
        || violation.entry.is_some()
        || matches!(rule, Rule::SizeBudget | Rule::StaleWaiver)
        || rule == Rule::DriverTooOld && violation.line.is_some()
}

fn fault(violation: &Violation, glob: &str) -> String {
    let mut keys = format!("kind = \"{}\"\n", violation.kind.name);
    keys += &array("targets", violation.target.as_slice());
    let names = violation.names();
    if names.len() <= MAX_WAIVED_KERNELS && violation.kernels.iter().all(|it| it.name.is_some()) {
        let literal = |name: &str| globset::escape(name).replace('\\', "\\\\");
        keys += &array("kernels", &names.into_iter().map(literal).collect::<Vec<_>>());
    }
    let reason = "REVIEW: this was already wrong when the policy was written";
    waiver(violation.kind.rule, &[glob], &keys, reason)
}

fn waiver(rule: Rule, globs: &[&str], keys: &str, reason: &str) -> String {
    let path = if globs == ["*"] { String::new() } else { one_or_more("path", &joined(globs)) };
    format!("rule = \"{rule}\"\n{path}{keys}reason = \"{reason}\"\n")
}
