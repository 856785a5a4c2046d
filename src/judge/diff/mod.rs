//! What a release lost and gained against the one before.
//!
//! Each row of each support table is a `Side`. `pairing` finds each old side's successor, `losses`
//! compares their entries for every GPU, and `arrivals` looks at what is new.

mod arrivals;
mod change;
mod device_libraries;
mod losses;
mod names;
mod pairing;
mod resources;
mod side;

use std::collections::BTreeMap;

use foldhash::HashMap;

pub(crate) use change::{Change, Difference};
use losses::Losses;
pub(crate) use names::stable_glob;
pub(crate) use resources::Growth;
pub(crate) use side::steps;
use side::{Kernel, Side};

use super::support::Table;
use crate::arch::{Driver, Gpu, Selector, Target, Vendor};
use crate::inventory::{Binary, Inventory};
use crate::judge::loader::{Goal, distinct_targets, probes};
use crate::pattern::{Pattern, any_matches_kernel};

/// The oldest driver of a vendor that is promised for a path, with the line of the policy that says so.
pub(crate) type Promised<'a> = &'a dyn Fn(&[String], Vendor) -> Option<(Driver, Option<usize>)>;

/// What a diff is asked about.
pub(crate) struct Comparison<'a> {
    /// With none, every known and future GPU.
    pub(crate) gpus: &'a [Gpu],
    /// With none, every kernel.
    pub(crate) kernels: &'a [Pattern],
    pub(crate) promised: Promised<'a>,
    /// GPUs whose losses are never merged with others', so that a waiver covers no more than it names.
    pub(crate) apart: &'a [Selector],
}

impl Comparison<'_> {
    fn asks_for(&self, kernel: &str) -> bool {
        self.kernels.is_empty() || any_matches_kernel(self.kernels, kernel)
    }

    fn singles_out(&self, gpu: Goal) -> bool {
        let is_apart = |gpu| self.apart.iter().any(|selector| selector.includes(gpu));
        !self.gpus.is_empty() || gpu.target().is_some_and(is_apart)
    }
}

/// A desktop build reaches Jetsons only by accident, so they count where it had code for them.
fn worth_comparing(old: &Inventory, new: &Inventory) -> Vec<Goal> {
    let built = distinct_targets(old.binaries.iter().flat_map(Binary::images));
    let built: Vec<_> = built.into_iter().filter_map(Gpu::built_for).collect();
    let mut gpus = probes(&[old, new]);
    gpus.retain(|gpu| {
        !matches!(gpu.arch, Target::Sm(arch) if arch.is_jetson()) || built.contains(gpu)
    });
    gpus.iter().map(|gpu| Goal::Gpu(gpu.arch)).chain([Goal::Future]).collect()
}

pub(crate) struct Releases<'a> {
    inventories: [&'a Inventory; 2],
    olds: Vec<Side<'a>>,
    news: Vec<Side<'a>>,
    /// For each old side, the place of its successor among the new.
    successors: Vec<Option<usize>>,
    /// By stable name, the new sides that have a kernel which their predecessors did not.
    arrivals: HashMap<String, Vec<usize>>,
    comparison: &'a Comparison<'a>,
    gpus: Vec<Goal>,
}

impl<'a> Releases<'a> {
    pub(crate) fn new(
        old: &'a Table<'a>,
        new: &'a Table<'a>,
        comparison: &'a Comparison<'a>,
    ) -> Self {
        let inventories = [old.inventory(), new.inventory()];
        let mut seen = foldhash::HashSet::default();
        let gpus = match comparison.gpus {
            [] => worth_comparing(old.inventory(), new.inventory()),
            asked => {
                asked.iter().map(|gpu| Goal::Gpu(gpu.arch)).filter(|&it| seen.insert(it)).collect()
            }
        };
        let [olds, news] = [old, new].map(|table| Vec::from_iter(table.rows.iter().map(Side::new)));
        let successors = pairing::pair(&olds, &news);
        let mut predecessors = vec![Vec::new(); news.len()];
        for (side, successor) in olds.iter().zip(&successors) {
            successor.iter().for_each(|&at| predecessors[at].push(side));
        }
        let mut arrivals = HashMap::<_, Vec<_>>::default();
        for (at, side) in news.iter().enumerate() {
            let is_new = |name: &&str| predecessors[at].iter().all(|old| old.find(name).is_none());
            side.kernels()
                .filter(is_new)
                .for_each(|it| arrivals.entry(it.to_owned()).or_default().push(at));
        }
        Self { inventories, olds, news, successors, arrivals, comparison, gpus }
    }

    pub(crate) fn changes(&'a self) -> Vec<Change<'a>> {
        let [old, new] = self.inventories;
        let mut changes: Vec<_> = (0..self.olds.len()).flat_map(|at| self.follow(at)).collect();
        changes.extend(self.unmatched());
        if !old.binaries.is_empty() {
            changes.extend(self.arrived());
        } else if old.problems.is_empty() {
            let input = old.inputs.first().map(String::as_str);
            let nor_after = new.binaries.is_empty() && new.problems.is_empty();
            changes.push(Change::new(Difference::NothingBefore { input, nor_after }, None, None));
        }
        changes
    }

    /// The GPUs that a library could have run on.
    fn gpus_for(&self, side: &Side) -> Vec<Goal> {
        let subject = &side.subject;
        let has_sidecars = subject.binaries().any(|binary| !binary.sidecars.is_empty());
        let is_served =
            |gpu: &&Goal| has_sidecars || subject.modules.iter().any(|it| it.serves(gpu.vendor()));
        self.gpus.iter().filter(is_served).copied().collect()
    }

    /// What became of one old library's kernels.
    fn follow(&'a self, at: usize) -> Vec<Change<'a>> {
        let (old, comparison) = (&self.olds[at], self.comparison);
        let successor = self.successors[at].map(|at| &self.news[at]);
        if old.subject.is_device_library {
            return Vec::from_iter(device_libraries::loss(old, successor, comparison));
        }
        let (mut kept, mut removed, mut vanished) = (Vec::new(), Vec::new(), Vec::new());
        let mut moved = BTreeMap::<usize, Vec<_>>::new();
        for (name, id) in old.named().filter(|&(_, id)| comparison.asks_for(old.subject.names[id]))
        {
            if let Some(same) = successor.and_then(|new| new.find(name)) {
                kept.push((Some(id), Some(same)));
                continue;
            }
            removed.push(Some(id));
            match self.arrivals.get(name) {
                Some(homes) => moved
                    .entry(homes[0])
                    .or_default()
                    .push((Some(id), self.news[homes[0]].find(name))),
                None => vanished.push(Some(id)),
            }
        }
        if comparison.kernels.is_empty() {
            if successor.is_some() { kept.push((None, None)) } else { removed.push(None) }
        }
        let asked: Vec<_> =
            kept.iter().map(|&(old, _)| old).chain(removed.iter().copied()).collect();

        let (gpus, mut changes) = (self.gpus_for(old), Vec::new());
        let has_code = |side: &Side| !side.subject.modules.is_empty();
        let is_split = |side: &Side| side.subject.kpack_targets().is_some_and(|it| !it.is_empty());
        match successor {
            Some(new) if has_code(new) || !has_code(old) => {
                let heavier = resources::changes(old, new, comparison, &kept);
                changes = Losses::new(old, new, comparison, kept).of_library(&gpus, &removed);
                changes.extend(heavier);
                changes.extend(self.removal(old, new, vanished));
            }
            // Its code moved into kpack archives, or mostly into other libraries.
            Some(new) if is_split(new) => {
                changes = Losses::new(old, new, comparison, kept).lost_sidecars(&gpus);
            }
            _ if 2 * vanished.len() < removed.len() && !moved.is_empty() => {}
            _ => changes.extend(gone(old, &asked, &gpus)),
        }
        for (home, kernels) in moved {
            changes.extend(Losses::new(old, &self.news[home], comparison, kernels).of_moved(&gpus));
        }
        changes
    }

    fn removal(
        &self,
        old: &'a Side<'a>,
        new: &'a Side<'a>,
        kernels: Vec<Kernel>,
    ) -> Option<Change<'a>> {
        let difference =
            Difference::Removed { were_asked_for: !self.comparison.kernels.is_empty() };
        (!kernels.is_empty()).then(|| Change {
            kernels: old.names(kernels),
            ..Change::new(difference, Some(old), Some(new))
        })
    }

    fn unmatched(&self) -> impl Iterator<Item = Change<'a>> {
        let is_unmatched = |glob: &&Pattern| {
            let mut names = self.olds.iter().chain(&self.news).flat_map(|side| &side.subject.names);
            !names.any(|name| any_matches_kernel(std::slice::from_ref(glob), name))
        };
        let unmatched = self.comparison.kernels.iter().filter(is_unmatched);
        unmatched.map(|glob| Change::new(Difference::Unmatched(glob), None, None))
    }
}

/// A library that is missing from the new side matters if anything of it ran.
fn gone<'a>(old: &'a Side<'a>, asked: &[Kernel], gpus: &[Goal]) -> Option<Change<'a>> {
    let ran_on = |&gpu: &Goal| {
        let copies = old.copies(&old.row.entry(gpu));
        asked.iter().any(|&kernel| copies[kernel].launching > 0)
    };
    (old.subject.has_external_code() || gpus.iter().any(ran_on)).then(|| Change {
        kernels: old.names(asked.iter().copied()),
        ..Change::new(Difference::Gone, Some(old), None)
    })
}
