//! What `init --update` accepts only when it is told to: lost GPUs, lost libraries and proved faults.

use std::collections::BTreeSet;

use super::Settled;
use super::document::Document;
use super::pins::{is_pinned_by_name, is_pinned_whole};
use super::waivers::is_demanded;
use crate::inventory::Inventory;
use crate::judge::kind::{Level, Rule};
use crate::judge::rules::{Violation, unmet};

pub(super) fn losses<'a>(
    Settled { policy, violations, .. }: &Settled<'a>,
    document: &mut Document,
    inventory: &Inventory,
) -> Result<Vec<Violation<'a>>, String> {
    let matches = policy.matches(inventory);
    let known: BTreeSet<_> =
        matches.iter().flat_map(|it| it.values().flatten()).map(|it| &it.path).collect();
    let mut losses = Vec::new();
    for violation in violations.iter().filter(|it| it.level == Level::Error) {
        // Only a table of required binaries is sure to have them all.
        document.select(policy.placement.build_of(violation.artifact));
        let is_new = super::require::table(document)?.is_some()
            && violation
                .subject
                .is_some_and(|it| it.binaries().all(|it| !known.contains(&it.path)));
        let is_loss = if is_demanded(violation) {
            *violation.kind == unmet::BINARY
        } else if is_pinned_by_name(violation) {
            !violation.may_be_deliberate() && violation.kind.rule != Rule::JitOnly
        } else if is_pinned_whole(violation) || violation.kind.rule == Rule::JitOnly {
            !is_new
        } else {
            true
        };
        losses.extend(is_loss.then(|| violation.clone()));
    }
    Ok(losses)
}
