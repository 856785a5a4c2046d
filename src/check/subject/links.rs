//! Pairs CUDA's relocatable copies with the unit they were linked into. Start-up code builds that
//! list at run time, so mostly the kernels' names have to tell.

use crate::inventory::{Binary, KernelId, Kind, Role, Runtime, Unit};

#[derive(Default)]
pub(super) struct Links<'a> {
    /// For each kernel of the binary, a linked unit that holds it.
    homes: Vec<Option<usize>>,
    /// For each unit, the one it was linked into.
    links: Vec<Option<usize>>,
    copies: foldhash::HashMap<usize, Vec<&'a Unit>>,
}

impl<'a> Links<'a> {
    pub(super) fn new(binary: &'a Binary) -> Self {
        let has_role = |unit: &Unit, role| unit.images.first().is_some_and(|it| it.role == role);
        let units = |role| {
            let is_kept = move |unit: &Unit| unit.runtime == Runtime::Cuda && has_role(unit, role);
            binary.units.iter().enumerate().filter(move |(_, unit)| is_kept(unit))
        };
        if units(Role::Relocatable).next().is_none() {
            return Self::default();
        }
        // A template may be in a unit of its own as well, but a device link leaves no PTX, and
        // gathers the most kernels.
        let mut linked: Vec<_> = units(Role::Main).collect();
        linked.sort_by_cached_key(|(_, unit)| (!has_ptx(unit), kernels(unit).count()));
        let mut homes = vec![None; binary.names().len()];
        for &(index, unit) in &linked {
            kernels(unit).for_each(|kernel| homes[kernel as usize] = Some(index));
        }

        let mut links = vec![None; binary.units.len()];
        for (index, copy) in units(Role::Relocatable) {
            links[index] =
                copy.linked_into.or_else(|| kernels(copy).find_map(|k| homes[k as usize]));
        }
        // A copy that the link dropped whole goes with its neighbour, or else to an empty link.
        let empty = || units(Role::Main).find(|(_, unit)| kernels(unit).next().is_none());
        let mut neighbour = links.iter().flatten().next().copied().or_else(|| Some(empty()?.0));
        let mut copies = foldhash::HashMap::<_, Vec<_>>::default();
        for (index, copy) in units(Role::Relocatable) {
            neighbour = links[index].or(neighbour);
            links[index] = neighbour;
            if let Some(linked) = neighbour {
                copies.entry(linked).or_default().push(copy);
            }
        }
        Self { homes, links, copies }
    }

    pub(super) fn is_copy(&self, unit: usize) -> bool {
        self.links.get(unit).is_some_and(Option::is_some)
    }

    /// Whether some linked image holds a kernel of a copy.
    pub(super) fn is_linked(&self, kernel: KernelId) -> bool {
        self.homes[kernel as usize].is_some()
    }

    pub(super) fn take_copies(&mut self, linked: usize) -> Vec<&'a Unit> {
        self.copies.remove(&linked).unwrap_or_default()
    }
}

fn kernels(unit: &Unit) -> impl Iterator<Item = KernelId> {
    unit.images.iter().flat_map(|image| image.kernels.known()).copied()
}

fn has_ptx(unit: &Unit) -> bool {
    unit.images.iter().any(|image| image.kind == Kind::Ptx)
}
