//! Writes a policy that pins what a build supports today, or brings one up to date.
//!
//! A new policy is its `head` alone, brought up to date like any other. The build is examined once,
//! and its violations are settled anew after each step:
//!
//! 1. `losses` finds what an update may not accept unasked.
//! 2. `prune` takes out the exceptions that no violation needed.
//! 3. `require` records the binaries, and their images.
//! 4. `admit` accepts the gaps that still stand, under the names that `pins` gives them.
//! 5. `units` limits those where it must, and `waivers` settles the errors that are left.

mod admit;
mod condense;
mod document;
mod edit;
mod globs;
mod head;
mod losses;
mod pins;
mod promises;
mod prune;
mod require;
mod text;
mod units;
mod waivers;

use std::collections::BTreeSet;

use document::Document;
use globs::Globs;

use super::exception::{Exception, Needs};
use super::judging::unmatched;
use super::{Flags, OWN_FILE, Policy, PolicyFile};
use crate::inventory::Inventory;
use crate::judge::check::Report;
use crate::judge::kind::Level;
use crate::judge::rules::{Violation, unmet};
use crate::judge::support::{Facts, Table};
use crate::pattern::Pattern;

/// A policy that was written or brought up to date.
pub(crate) struct Update {
    pub(crate) file: String,
    pub(crate) text: String,
    /// What changed, a line each.
    pub(crate) edits: Vec<String>,
    /// The headlines of the lost GPUs, lost libraries and proved faults that it accepts.
    pub(crate) losses: Vec<String>,
    /// Whether the build still fails it, on something that the policy demands by name or by size.
    pub(crate) still_fails: bool,
}

/// A commented policy that an inventory passes. It promises what the flags of `policy` ask, or else
/// what the build serves.
pub(crate) fn init(policy: &Policy, inventory: &Inventory) -> Result<Update, String> {
    let inventory = &Facts::of(inventory).map_err(|problem| problem.message)?;
    let file = PolicyFile { name: OWN_FILE.to_owned(), ..PolicyFile::default() };
    reconcile(&file, head::new_policy(&policy.asked(), &Table::of(inventory))?, inventory)
}

/// The text of a policy's file, edited so that the build passes. What its flags ask is added to its
/// promises or, `replacing`, takes their place.
pub(crate) fn update(
    policy: &Policy,
    inventory: &Inventory,
    replacing: bool,
) -> Result<Update, String> {
    let (PolicyFile { name, text, .. }, inventory) =
        (&policy.file, &Facts::of(inventory).map_err(|it| it.message)?);
    if text.contains(char::REPLACEMENT_CHARACTER) {
        return Err(format!(
            "{name} is not all UTF-8, and editing would spoil it; save it as UTF-8"
        ));
    }
    let mut document = Document::parse(text)?;
    let before = document.text();
    let promised = head::extend(&mut document, policy, &Table::of(inventory), replacing)?;
    let mut update = reconcile(&policy.file, document, inventory)?;
    update.edits.splice(..0, promised);
    if update.text == before {
        update.edits.clear();
    }
    if text.contains("\r\n") {
        update.text = update.text.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    Ok(update)
}

/// What the document of `file` says now.
fn parse(file: &PolicyFile, document: &Document) -> Result<Policy, String> {
    let policy = PolicyFile::parse(&file.name, &document.text(), &file.below)
        .and_then(|it| Policy::new(it.unwrap_or_default(), &Flags::default(), (None, None)));
    policy.map_err(|error| format!("cannot write a policy: {error}"))
}

/// A build under the policy as it stands.
struct Settled<'a> {
    policy: Policy,
    violations: Vec<Violation<'a>>,
    needs: Vec<Needs>,
}

impl<'a> Settled<'a> {
    /// The violations of one build, or with `None` of the top level.
    fn of(&self, build: Option<usize>) -> Vec<&Violation<'a>> {
        let is_own = |it: &&Violation| self.policy.placement.build_of(it.artifact) == build;
        self.violations.iter().filter(is_own).collect()
    }
}

fn reconcile(
    file: &PolicyFile,
    mut document: Document,
    inventory: &Facts,
) -> Result<Update, String> {
    let first = parse(file, &document)?.placed(inventory);
    first.examine(inventory, |check, found, _| {
        let table = check.table;
        let is_partial = is_partial(&first, table);
        let settle = |document: &Document| {
            let policy = Policy { placement: first.placement.clone(), ..parse(file, document)? };
            let mut violations = found.clone();
            let needs = policy.settle(&mut violations, Some(table));
            violations.retain(|it| !is_partial || !it.path.is_empty());
            Ok::<_, String>(Settled { policy, violations, needs })
        };
        let (globs, before) = (Globs::new(table), settle(&document)?);
        let losses = losses::losses(&before, &mut document, inventory)?;
        let losses = check.report(Report::default(), &losses, &file.name).findings;
        let lost = before.violations.iter().filter(|it| *it.kind == unmet::BINARY);
        let lost: BTreeSet<_> = lost.filter_map(|it| it.entry).collect();
        let given = given(&before, &lost, table, is_partial);

        let mut edits = Vec::new();
        let builds: Vec<_> = first.placement.present().iter().copied().map(Some).collect();
        for &build in [None].iter().chain(&builds) {
            document.select(build);
            let own: Vec<_> = given.iter().copied().filter(|it| it.0.build == build).collect();
            edits.extend(prune::prune(&mut document, &own)?);
            edits.extend(require::list(&mut document, &before.policy, &lost, &globs, table)?);
        }
        let listed = settle(&document)?;
        for &build in [None].iter().chain(&builds) {
            document.select(build);
            edits.extend(require::count(&mut document, &listed.policy, table)?);
            let existing = listed.policy.file.exceptions.iter().filter(|it| it.build == build);
            edits.extend(admit::admit(
                &mut document,
                &Vec::from_iter(existing),
                &globs,
                &listed.of(build),
            )?);
        }
        let admitted = settle(&document)?;
        for &build in [None].iter().chain(&builds) {
            document.select(build);
            let exceptions = &admitted.policy.file.exceptions;
            edits.extend(units::limit(&mut document, exceptions, &globs, &admitted.of(build))?);
            edits.extend(waivers::waive(&mut document, &globs, &admitted.of(build), inventory)?);
        }
        Ok(Update {
            file: file.name.clone(),
            text: document.text(),
            edits,
            losses: losses
                .into_iter()
                .map(|it| it.whole.map_or(it.message, |it| it.message.clone()))
                .collect(),
            still_fails: settle(&document)?.violations.iter().any(|it| it.level == Level::Error),
        })
    })
}

/// Whether binaries were named one by one, and are only some of those that the policy requires. The
/// others are then not lost, as they would be from a folder or a package.
fn is_partial(policy: &Policy, table: &Table) -> bool {
    let inventory = table.inventory();
    let matches = policy.matches(inventory);
    let inputs: BTreeSet<_> = inventory.inputs.iter().collect();
    table.subjects().all(|it| matches!(&it.path[..], [only] if inputs.contains(only)))
        && matches.iter().any(|it| it.is_empty())
        && matches.iter().any(|it| !it.is_empty())
}

/// Each exception, with its needs if all that it is for was given. `lost` has the places of the
/// required binaries that are gone from what was given.
fn given<'s>(
    Settled { policy, needs, .. }: &'s Settled,
    lost: &BTreeSet<usize>,
    table: &Table,
    is_partial: bool,
) -> Vec<prune::Entry<'s>> {
    let exceptions = &policy.file.exceptions;
    let paths = exceptions.iter().map(|it| (&it.paths, it.line));
    let absent = unmatched(table, paths, Pattern::matches_path);
    let mut absent: BTreeSet<_> = absent.into_iter().map(|(glob, _)| glob).collect();
    lost.iter().for_each(|&at| _ = absent.remove(policy.file.required[at].glob.as_str()));
    let is_given = |exception: &Exception| {
        let globs = exception.paths.globs();
        // One glob may be for several files, of which only some were given.
        let is_for_several = globs.is_empty() || globs.iter().any(|it| it.as_str().contains('{'));
        policy.has_all_for(exception.build)
            && !exception.is_for_diff()
            && !(is_for_several && (is_partial || !lost.is_empty()))
            && globs.iter().all(|glob| !absent.contains(glob.as_str()))
    };
    exceptions.iter().zip(needs).map(|(it, needs)| (it, is_given(it).then_some(needs))).collect()
}
