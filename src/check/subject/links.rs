//! A binary's relocatable copies, by the unit they were linked into.

use crate::inventory::{Binary, KernelId, Role, Unit};

#[derive(Default)]
pub(super) struct Links<'a> {
    /// For each kernel of the binary, whether a linked image holds it.
    linked: Vec<bool>,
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
        if !links.copies.is_empty() {
            links.linked = vec![false; binary.names().len()];
            for image in binary.images().filter(|image| image.role == Role::Main) {
                image.kernels.known().iter().for_each(|&id| links.linked[id as usize] = true);
            }
        }
        links
    }

    /// Whether some linked image holds a kernel of a copy.
    pub(super) fn is_linked(&self, kernel: KernelId) -> bool {
        self.linked[kernel as usize]
    }

    pub(super) fn take_copies(&mut self, linked: usize) -> Vec<&'a Unit> {
        self.copies.remove(&linked).unwrap_or_default()
    }
}
