//! A binary's relocatable copies, by the unit they were linked into.

use super::Member;
use crate::inventory::{Binary, Image, Kind, Runtime, Unit};

#[derive(Default)]
pub(super) struct Links<'a> {
    copies: foldhash::HashMap<usize, Vec<&'a Unit>>,
}

impl<'a> Links<'a> {
    pub(super) fn new(binary: &'a Binary) -> Self {
        let mut links = Self::default();
        for unit in &binary.units {
            if let Some(linked) = unit.linked_into {
                links.copies.entry(linked).or_default().push(unit);
            }
        }
        links
    }

    pub(super) fn copies(&self, linked: usize) -> &[&'a Unit] {
        self.copies.get(&linked).map_or(&[], Vec::as_slice)
    }
}

/// The kernels of an archive's `-rdc` members. If the archive also holds their device link, those
/// members become its relocatable copies in whatever program takes it.
pub(super) struct Relinkable<'a>(foldhash::HashSet<&'a str>);

impl<'a> Relinkable<'a> {
    pub(super) fn new(members: &[Member<'a>]) -> Self {
        let archived = members.iter().map(|member| member.binary).filter(|it| it.archive_member);
        let names = archived.flat_map(|binary| {
            let unlinked = binary.images().filter(|it| it.kind == Kind::Cubin && it.unlinked);
            unlinked.flat_map(|image| image.kernels.known()).map(|&id| binary.name(id))
        });
        Self(names.collect())
    }

    /// Whether a unit is such a device link.
    pub(super) fn covers(&self, binary: &Binary, unit: &Unit) -> bool {
        let is_linked_from_them = |image: &Image| {
            let mut names = image.kernels.known().iter().map(|&id| binary.name(id));
            image.kind == Kind::Cubin && !image.unlinked && names.all(|name| self.0.contains(name))
        };
        !self.0.is_empty()
            && unit.runtime == Runtime::Cuda
            && unit.images.iter().all(is_linked_from_them)
    }
}
