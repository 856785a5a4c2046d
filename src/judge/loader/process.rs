//! Which binaries share a process.
//!
//! Only direct edges are kept, and walked on demand: the closure of a chain is its length squared.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use super::{dpcpp, linked_hip};
use crate::arch::{Target, Version};
use crate::inventory::{Binary, Format, HostKernels, Image, Inventory, Runtime, SymbolDigest};

pub(crate) struct Processes<'a> {
    pub(crate) inventory: &'a Inventory,
    /// The newest ROCm release for the files that link none themselves, and that the others load.
    pub(super) newest_hip: Version,
    loaded_by: Vec<Vec<usize>>,
    /// The programs, and all that they load.
    in_programs: HashSet<usize>,
    /// For each GPU that was asked about, the SYCL kernels that some binary has an image of.
    sycl_kernels: RefCell<HashMap<Target, Rc<HashSet<SymbolDigest>>>>,
}

impl<'a> Processes<'a> {
    pub(crate) fn new(inventory: &'a Inventory) -> Self {
        let binaries = &inventory.binaries[..];
        let mut loaded_by = vec![Vec::new(); binaries.len()];
        for (index, binary) in binaries.iter().enumerate() {
            binary.loads.iter().for_each(|&loaded| loaded_by[loaded].push(index));
        }
        let programs = (0..binaries.len()).filter(|&at| binaries[at].format == Format::Program);
        let in_programs = reach(programs, |at| &binaries[at].loads).collect();
        let newest_hip = linked_hip::newest(binaries.iter()).unwrap_or(linked_hip::NEWEST);
        Self { inventory, newest_hip, loaded_by, in_programs, sycl_kernels: RefCell::default() }
    }

    pub(super) fn is_in_program(&self, index: usize) -> bool {
        self.in_programs.contains(&index)
    }

    /// Those that any binary of the input could supply to a GPU.
    pub(super) fn sycl_kernels_for(&self, gpu: Target) -> Rc<HashSet<SymbolDigest>> {
        let of = |binary: &'a Binary| {
            let fitting = sycl_images(binary).filter(move |it| dpcpp::fit(it, gpu).is_some());
            fitting
                .flat_map(|image| image.kernels.known())
                .map(|&kernel| SymbolDigest::of(binary.name(kernel).as_bytes()))
        };
        let find = || Rc::new(self.inventory.binaries.iter().flat_map(of).collect());
        Rc::clone(self.sycl_kernels.borrow_mut().entry(gpu).or_insert_with(find))
    }

    /// The binaries that load one, directly or not, the nearest first.
    pub(crate) fn loaders(&self, index: usize) -> impl Iterator<Item = &'a Binary> {
        reach([index], |at| &self.loaded_by[at]).skip(1).map(|at| &self.inventory.binaries[at])
    }

    /// The places in the inventory of some binaries and of all that they load.
    pub(crate) fn with_libraries(
        &self,
        starts: impl IntoIterator<Item = usize>,
    ) -> impl Iterator<Item = usize> {
        reach(starts, |at| &self.inventory.binaries[at].loads)
    }

    /// What a binary loads, what loads it, and what those load in turn.
    pub(crate) fn peers(&self, index: usize) -> impl Iterator<Item = &'a Binary> {
        let all = self.with_libraries(reach([index], |at| &self.loaded_by[at]));
        all.filter(move |&at| at != index).map(|at| &self.inventory.binaries[at])
    }
}

/// Breadth first, starting with `starts` themselves.
fn reach<'e>(
    starts: impl IntoIterator<Item = usize>,
    edges: impl Fn(usize) -> &'e [usize],
) -> impl Iterator<Item = usize> {
    let mut seen = HashSet::default();
    let mut pending: VecDeque<_> = starts.into_iter().filter(|&at| seen.insert(at)).collect();
    std::iter::from_fn(move || {
        let at = pending.pop_front()?;
        pending.extend(edges(at).iter().filter(|&&next| seen.insert(next)));
        Some(at)
    })
}

pub(super) fn sycl_images(binary: &Binary) -> impl Iterator<Item = &Image> {
    binary.units.iter().filter(|unit| unit.runtime == Runtime::Sycl).flat_map(|unit| &unit.images)
}

pub(crate) fn is_sycl(binary: &Binary) -> bool {
    let is_sycl = |runtime| matches!(runtime, Runtime::Sycl | Runtime::AdaptiveCpp);
    binary.units.iter().any(|unit| is_sycl(unit.runtime))
        || matches!(binary.host_kernels, HostKernels::Read { runtime, .. } if is_sycl(runtime))
}
