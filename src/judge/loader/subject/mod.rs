//! What is loaded together: a binary, a static archive's members, or a folder's loose files.

mod grouping;
mod index;
mod links;
mod module;
mod pools;
pub(crate) mod sidecars;
mod title;

use std::cell::OnceCell;
use std::rc::Rc;

use typed_index_collections::TiVec;

pub(crate) use grouping::{subjects, subjects_by_class};
pub(crate) use index::{MemberId, ModuleId, NameId, PerName, Slot};
pub(crate) use module::{Module, Standing, counts, has_code, holds};

use super::stubs::Stubs;
use super::{Fault, Processes, faults};
use crate::arch::{Target, Vendor, Version};
use crate::inventory::{ArtifactId, Binary, Format, Image, KernelId, Runtime};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum SubjectKind {
    Binary,
    Archive,
    /// Single-target files, kpack archives or a sidecar's folder: a library split by design.
    Loose,
}

pub(crate) struct Subject<'a> {
    /// The binary, the archive, or the deepest folder that holds all the loose files.
    pub(crate) path: Vec<String>,
    pub(crate) kind: SubjectKind,
    pub(crate) members: TiVec<MemberId, Member<'a>>,
    /// The mangled kernel names of all members, sorted.
    pub(crate) names: TiVec<NameId, &'a str>,
    /// No kernels, but device functions for others to link. No GPU loads these.
    pub(crate) is_device_library: bool,
    /// Its units that hold kernels, or a device library's functions.
    pub(crate) modules: TiVec<ModuleId, Module<'a>>,
    /// The kernels of each module in turn.
    pub(crate) slots: TiVec<Slot, Occupant>,
    /// The targets of the modules' images, sorted.
    pub(crate) targets: Vec<Target>,
    /// Who loads whom.
    pub(crate) processes: Rc<Processes<'a>>,
    /// Those that every GPU would meet.
    pub(crate) faults: Vec<Fault<'a>>,
    pub(super) stubs: Stubs<'a>,
    /// The newest ROCm release that it can run with.
    pub(super) newest_hip: Version,
    /// For each slot, the places among its module's images of those that hold it.
    holders: OnceCell<TiVec<Slot, Vec<u32>>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    /// Its place in the inventory.
    pub(crate) index: usize,
    pub(crate) binary: &'a Binary,
}

/// The kernel in a slot. A module whose names cannot be known has one slot, without a name.
#[derive(Clone, Copy)]
pub(crate) struct Occupant {
    pub(crate) module: ModuleId,
    /// As the module's own binary numbers it.
    pub(crate) kernel: Option<KernelId>,
    pub(crate) name: Option<NameId>,
}

impl<'a> Subject<'a> {
    fn new(
        kind: SubjectKind,
        path: Vec<String>,
        members: TiVec<MemberId, Member<'a>>,
        processes: Rc<Processes<'a>>,
    ) -> Self {
        let binaries = || members.iter().map(|member| member.binary);
        let mut names: TiVec<_, _> =
            binaries().flat_map(Binary::names).map(String::as_str).collect();
        if members.len() > 1 {
            names.sort_unstable();
            names.dedup();
        }
        let mut modules = module::with_kernels(&members);
        let is_linked = |it: &Binary| matches!(it.format, Format::Program | Format::Library);
        let is_device_library = !binaries().any(is_linked) && {
            if modules.is_empty() {
                modules = module::with_device_functions(&members);
                !modules.is_empty()
            } else {
                modules.iter().all(Module::is_start_up_code)
            }
        };
        let name_of = |binary: &Binary, kernel: KernelId| match members.len() {
            1 => NameId::from(kernel as usize),
            _ => names.partition_point(|other| *other < binary.name(kernel)),
        };
        let mut slots = TiVec::new();
        for (id, module) in modules.iter_mut_enumerated() {
            module.first_slot = slots.len();
            for &kernel in &module.kernels {
                let name = Some(name_of(module.binary, kernel));
                slots.push(Occupant { module: id, kernel: Some(kernel), name });
            }
            if module.kernels.is_empty() {
                slots.push(Occupant { module: id, kernel: None, name: None });
            }
        }
        let targets = distinct_targets(modules.iter().flat_map(Module::all_images));
        let newest_hip = super::linked_hip::newest(binaries()).unwrap_or(processes.newest_hip);
        let mut subject = Self {
            path,
            kind,
            members,
            names,
            is_device_library,
            modules,
            slots,
            targets,
            processes,
            faults: Vec::new(),
            stubs: Stubs::default(),
            newest_hip,
            holders: OnceCell::new(),
        };
        (subject.faults, subject.stubs) = (faults::on_every_gpu(&subject), Stubs::find(&subject));
        subject
    }

    pub(crate) fn binaries(&self) -> impl Iterator<Item = &'a Binary> + Clone {
        self.members.iter().map(|member| member.binary)
    }

    pub(crate) fn artifact(&self) -> Option<ArtifactId> {
        self.binaries().next()?.artifact
    }

    /// Whether it is loose files with kernels, which no library is known to read.
    pub(crate) fn is_pool(&self) -> bool {
        self.kind == SubjectKind::Loose && !self.is_sidecar() && !self.is_device_library
    }

    /// The binaries of the input that load it, the nearest first.
    pub(crate) fn loaders(&self) -> impl Iterator<Item = &'a Binary> {
        self.in_process().into_iter().flat_map(|(processes, index)| processes.loaders(index))
    }

    /// Whether it is a program, or some program of the input loads it.
    pub(crate) fn is_in_program(&self) -> bool {
        self.binaries().any(|binary| binary.format == Format::Program)
            || self.in_process().is_some_and(|(processes, index)| processes.is_in_program(index))
    }

    /// The other binaries of any process that it is in.
    pub(crate) fn peers(&self) -> impl Iterator<Item = &'a Binary> {
        self.in_process().into_iter().flat_map(|(processes, index)| processes.peers(index))
    }

    fn in_process(&self) -> Option<(&Processes<'a>, usize)> {
        let [only] = self.members.raw[..] else { return None };
        Some((&self.processes, only.index))
    }

    /// Whether it holds kernels, or a device library's functions, for this vendor's GPUs.
    pub(crate) fn holds(&self, vendor: Vendor) -> bool {
        self.modules.iter().any(|module| module.holds(vendor))
    }

    /// Whether one of its images counts as code for its target, unlike a link stub.
    pub(crate) fn is_code(&self, image: &Image) -> bool {
        self.is_device_library || !image.kernels.is_none()
    }

    pub(crate) fn uses(&self, runtime: Runtime) -> bool {
        self.modules.iter().any(|module| module.runtime == runtime)
    }

    pub(crate) fn module_of(&self, slot: Slot) -> &Module<'a> {
        &self.modules[self.slots[slot].module]
    }

    /// The mangled name of the kernel in a slot.
    pub(crate) fn name_of(&self, slot: Slot) -> Option<&'a str> {
        self.slots[slot].name.map(|name| self.names[name])
    }

    /// The name of the source file that the kernel in a slot came from. A device link has many, and
    /// its relocatable copies tell which.
    pub(crate) fn source_of(&self, slot: Slot) -> Option<&'a str> {
        let module = self.module_of(slot);
        module.unit.source.as_deref().or_else(|| {
            let kernel = self.slots[slot].kernel?;
            let copy =
                module.copies.iter().find(|copy| copy.images.iter().any(|it| holds(it, kernel)))?;
            copy.source.as_deref()
        })
    }

    pub(crate) fn per_name<T: Clone>(&self, value: T) -> PerName<T> {
        PerName { named: vec![value.clone(); self.names.len()].into(), unnamed: value }
    }

    /// The images of its module that hold the kernel in a slot.
    pub(crate) fn holders(&self, slot: Slot) -> impl Iterator<Item = &'a Image> {
        let holders = self.holders.get_or_init(|| {
            let mut holders: TiVec<Slot, _> = vec![Vec::new(); self.slots.len()].into();
            for module in &self.modules {
                for (place, image) in module.all_images().enumerate() {
                    module.slots_in(image).for_each(|slot| holders[slot].push(place as u32));
                }
            }
            holders
        });
        let module = self.module_of(slot);
        holders[slot].iter().map(|&place| module.image(place as usize))
    }
}

/// Sorted. Images are many and targets few.
pub(crate) fn distinct_targets<'a>(images: impl Iterator<Item = &'a Image>) -> Vec<Target> {
    let distinct: foldhash::HashSet<_> = images.map(|image| image.target).collect();
    let mut targets: Vec<_> = distinct.into_iter().collect();
    targets.sort_unstable();
    targets
}
