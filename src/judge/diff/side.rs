//! One library of one release, with its kernels under names that last from build to build.

use std::borrow::Cow;
use std::path::is_separator;

use typed_index_collections::TiVec;

use crate::arch::Target;
use crate::demangle::stable_kernel;
use crate::inventory::Inventory;
use crate::judge::loader::{Launch, NameId, PerName, Slot, Subject};
use crate::judge::support::{Entry, Row};

/// A kernel of one side: the first of the names that differ only in their per-build parts, or `None`
/// for the kernels without a name.
pub(crate) type Kernel = Option<NameId>;

pub(crate) struct Side<'a> {
    pub(crate) row: &'a Row<'a>,
    pub(crate) subject: &'a Subject<'a>,
    /// Its folder and file names, below the argument.
    pub(crate) steps: Vec<String>,
    /// The stable names of its kernels, sorted.
    kernels: Vec<(Cow<'a, str>, NameId)>,
    /// For each of the subject's names, the kernel that it is a name of.
    identities: TiVec<NameId, NameId>,
}

/// The copies of one kernel on one GPU. Templates have a copy in every unit that uses them.
#[derive(Clone, Copy, Default)]
pub(super) struct Copies {
    pub(super) native: u32,
    pub(super) jit: u32,
    pub(super) launching: u32,
    pub(super) failing: u32,
    /// The target of an image that it launches from.
    pub(super) from: Option<Target>,
}

impl<'a> Side<'a> {
    pub(super) fn new(row: &'a Row<'a>) -> Self {
        let subject = &row.subject;
        let mut is_held = subject.per_name(false);
        subject.slots.iter().for_each(|occupant| is_held[occupant.name] = true);
        let held = subject.names.iter_enumerated().filter(|&(id, _)| is_held.named[id]);
        let mut kernels: Vec<_> = held.map(|(id, name)| (stable_kernel(name), id)).collect();
        kernels.sort();
        let mut identities: TiVec<_, _> = subject.names.keys().collect();
        for namesakes in kernels.chunk_by(|a, b| a.0 == b.0) {
            namesakes.iter().for_each(|&(_, id)| identities[id] = namesakes[0].1);
        }
        kernels.dedup_by(|later, first| later.0 == first.0);
        Self { steps: steps(row.inventory(), &subject.path), row, subject, kernels, identities }
    }

    /// The stable names of its kernels.
    pub(crate) fn kernels(&self) -> impl Iterator<Item = &str> {
        self.named().map(|(name, _)| name)
    }

    pub(crate) fn named(&self) -> impl Iterator<Item = (&str, NameId)> {
        self.kernels.iter().map(|(name, id)| (&**name, *id))
    }

    pub(crate) fn find(&self, stable: &str) -> Option<NameId> {
        let at = self.kernels.binary_search_by(|(name, _)| (**name).cmp(stable)).ok()?;
        Some(self.kernels[at].1)
    }

    pub(crate) fn names(&self, kernels: impl IntoIterator<Item = Kernel>) -> Vec<&'a str> {
        kernels.into_iter().flatten().map(|id| self.subject.names[id]).collect()
    }

    pub(super) fn kernel_in(&self, slot: Slot) -> Kernel {
        self.subject.slots[slot].name.map(|id| self.identities[id])
    }

    /// An entry of its row, counted by kernel.
    pub(super) fn copies(&self, entry: &Entry) -> PerName<Copies> {
        let mut all = self.subject.per_name(Copies::default());
        for &slot in &entry.met {
            let (copies, outcome) = (&mut all[self.kernel_in(slot)], entry.outcomes[slot]);
            copies.native += u32::from(outcome.launch == Launch::Native);
            copies.jit += u32::from(outcome.launch == Launch::Jit);
            copies.launching += 1;
            copies.from = outcome.image.map(|image| image.target);
        }
        entry.gaps.iter().for_each(|gap| all[self.kernel_in(gap.slot)].failing += 1);
        all
    }
}

/// The folder and file names of a path, without those of the argument that it was found under.
pub(crate) fn steps(inventory: &Inventory, path: &[String]) -> Vec<String> {
    let split = |text: &str| -> Vec<String> {
        let steps = text.split(is_separator).filter(|step| !matches!(*step, "" | "."));
        steps.map(str::to_owned).collect()
    };
    let steps = split(&path.join("/"));
    let inputs = inventory.inputs.iter().map(|input| split(input));
    let depth = inputs.filter(|input| steps.starts_with(input)).map(|input| input.len()).max();
    steps[depth.unwrap_or(0).min(steps.len().saturating_sub(1))..].to_vec()
}
