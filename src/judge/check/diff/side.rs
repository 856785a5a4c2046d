//! One library of one release, and how its kernels fare on a GPU.

use std::borrow::Cow;
use std::path::is_separator;

use typed_index_collections::TiVec;

use crate::arch::{Driver, Target};
use crate::demangle::stable_kernel;
use crate::inventory::Inventory;
use crate::judge::loader::{
    Fate, Goal, NameId, PerName, Standing, Subject, oldest_driver, replay, subjects,
};

/// A kernel of one side: the first of the names that differ only in their per-build parts, or `None`
/// for the kernels without a name.
pub(super) type Kernel = Option<NameId>;

pub(super) struct Side<'a> {
    pub(super) subject: Subject<'a>,
    /// Its folder and file names, below the argument.
    pub(super) steps: Vec<String>,
    /// The stable names of its kernels, sorted.
    kernels: Vec<(Cow<'a, str>, NameId)>,
    /// For each of the subject's names, the kernel that it is a name of.
    identities: TiVec<NameId, NameId>,
}

/// The copies of one kernel by their fate. Templates have a copy in every unit that uses them.
#[derive(Clone, Copy, Default)]
pub(super) struct Copies {
    pub(super) native: u32,
    pub(super) jit: u32,
    pub(super) launching: u32,
    pub(super) failing: u32,
    /// The target of an image that it launches from.
    pub(super) from: Option<Target>,
}

pub(super) struct OnGpu {
    pub(super) copies: PerName<Copies>,
    pub(super) oldest_driver: Option<Driver>,
}

impl<'a> Side<'a> {
    pub(super) fn all(inventory: &'a Inventory) -> Vec<Self> {
        subjects(inventory).into_iter().map(|subject| Self::new(inventory, subject)).collect()
    }

    fn new(inventory: &Inventory, subject: Subject<'a>) -> Self {
        // A saved inventory does not say who loads whom, and must diff like its artifact.
        let subject = subject.alone();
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
        Self { steps: steps(inventory, &subject.path), subject, kernels, identities }
    }

    /// The stable names of its kernels.
    pub(super) fn kernels(&self) -> impl Iterator<Item = &str> {
        self.named().map(|(name, _)| name)
    }

    pub(super) fn named(&self) -> impl Iterator<Item = (&str, NameId)> {
        self.kernels.iter().map(|(name, id)| (&**name, *id))
    }

    pub(super) fn find(&self, stable: &str) -> Option<NameId> {
        let at = self.kernels.binary_search_by(|(name, _)| (**name).cmp(stable)).ok()?;
        Some(self.kernels[at].1)
    }

    pub(super) fn names(&self, kernels: impl IntoIterator<Item = Kernel>) -> Vec<&'a str> {
        kernels.into_iter().flatten().map(|id| self.subject.names[id]).collect()
    }

    pub(super) fn on(&self, gpu: Goal) -> OnGpu {
        let subject = &self.subject;
        let outcomes = replay(subject, gpu, &[]);
        let mut all = subject.per_name(Copies::default());
        for module in &subject.modules {
            let must_serve = module.standing != Standing::Embedded && module.serves(gpu.vendor());
            for slot in module.slots() {
                let copies = &mut all[subject.slots[slot].name.map(|id| self.identities[id])];
                let fate = outcomes[slot].fate;
                copies.native += u32::from(fate == Fate::Native);
                copies.jit += u32::from(fate == Fate::Jit);
                copies.launching += u32::from(fate.launches());
                copies.failing += u32::from(!fate.launches() && must_serve);
                if fate.launches() {
                    copies.from = outcomes[slot].image.map(|image| image.target);
                }
            }
        }
        OnGpu { copies: all, oldest_driver: oldest_driver(outcomes.into_iter()) }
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
