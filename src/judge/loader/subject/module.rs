//! A unit as a loader sees it.

use typed_index_collections::{TiSlice, TiVec};

use super::links::{Links, Relinkable};
use super::{Member, MemberId, ModuleId, Slot, pools};
use crate::arch::{Target, Vendor};
use crate::inventory::{Binary, HostKernels, Image, KernelId, Kernels, Kind, Role, Runtime, Unit};
use crate::judge::loader::device_link::{inputs, is_device_runtime};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Standing {
    /// Registered with the runtime: it must serve every GPU by itself.
    Registered,
    /// One of many files, any of which may supply a kernel; or an archive's device link.
    Pooled,
    /// Data that the binary loads as it sees fit. It counts as support, and is not judged.
    Embedded,
}

/// One vendor's images of a unit; for DPC++, which looks kernels up by name, all of them.
pub(crate) struct Module<'a> {
    pub(crate) member: MemberId,
    pub(crate) binary: &'a Binary,
    pub(crate) unit: &'a Unit,
    pub(crate) runtime: Runtime,
    pub(crate) standing: Standing,
    pub(crate) vendor: Option<Vendor>,
    /// The relocatable units that were linked into it.
    pub(crate) copies: Vec<&'a Unit>,
    /// Sorted, and in the order of its slots; empty if their names cannot be known.
    pub(crate) kernels: Vec<KernelId>,
    /// Its own images, then those of its relocatable copies.
    images: Vec<&'a Image>,
    own_images: usize,
    pub(super) first_slot: usize,
}

impl<'a> Module<'a> {
    pub(crate) fn images(&self) -> impl Iterator<Item = &'a Image> + Clone {
        self.images[..self.own_images].iter().copied()
    }

    /// Its own images, then those of its relocatable copies.
    pub(crate) fn all_images(&self) -> impl Iterator<Item = &'a Image> + Clone {
        self.images.iter().copied()
    }

    pub(super) fn image(&self, place: usize) -> &'a Image {
        self.images[place]
    }

    pub(crate) fn slots(&self) -> impl ExactSizeIterator<Item = Slot> + Clone + use<> {
        (self.first_slot..self.first_slot + self.kernels.len().max(1)).map(Slot::from)
    }

    pub(crate) fn slot_of(&self, kernel: KernelId) -> Option<Slot> {
        self.kernels.binary_search(&kernel).ok().map(|at| Slot::from(self.first_slot + at))
    }

    /// The slots of the kernels that an image is known to hold.
    pub(crate) fn slots_in(&self, image: &'a Image) -> impl Iterator<Item = Slot> {
        positions(image.kernels.known(), &self.kernels).map(|at| Slot::from(self.first_slot + at))
    }

    /// Whether it is of the kind that this vendor's GPUs load.
    pub(crate) fn serves(&self, vendor: Vendor) -> bool {
        self.vendor.is_none_or(|own| own == vendor || own == Vendor::Any)
    }

    /// Those of its own images, sorted.
    pub(crate) fn targets(&self) -> Vec<Target> {
        let mut targets: Vec<_> = self.images().map(|image| image.target).collect();
        targets.sort_unstable();
        targets.dedup();
        targets
    }

    pub(crate) fn holds(&self, vendor: Vendor) -> bool {
        match self.vendor {
            Some(own) => own == vendor,
            None => self.images().any(|image| image.vendor == vendor && has_code(image)),
        }
    }

    /// Whether it is a GPU C library's `crt1.o`, whose kernels the user's own link takes in.
    pub(super) fn is_start_up_code(&self) -> bool {
        let is_entry =
            |&it: &KernelId| matches!(self.binary.name(it), "_begin" | "_start" | "_end");
        !self.kernels.is_empty()
            && self.kernels.iter().all(is_entry)
            && self.images().all(|image| image.kind == Kind::Bitcode || image.unlinked)
    }

    /// Whether the host code asks for a kernel; `None` if we cannot tell.
    pub(crate) fn registers(&self, kernel: KernelId) -> Option<bool> {
        match &self.binary.host_kernels {
            // What it loads from its data, it looks up by name.
            _ if self.standing == Standing::Embedded => None,
            HostKernels::Read { runtime, held, .. } if *runtime == self.runtime => {
                Some(held.binary_search(&kernel).is_ok())
            }
            HostKernels::Read { .. } | HostKernels::NotRead | HostKernels::Unchecked(_) => None,
        }
    }

    /// Whether a kernel's object had nothing for a linked image, so that nvlink left it out.
    pub(crate) fn dropped_at_link(&self, kernel: KernelId, linked: &Image) -> bool {
        self.dropped_from(linked).flat_map(|copy| &copy.images).any(|image| holds(image, kernel))
    }

    /// The relocatable units that the device link had to leave out of a linked image.
    fn dropped_from(&self, linked: &Image) -> impl Iterator<Item = &'a Unit> {
        let linked = linked.target;
        self.copies.iter().copied().filter(move |copy| inputs(copy, linked).next().is_none())
    }

    /// Whether the device link had a copy's kernel for every target. If it is in no linked image
    /// even so, the link removed it because nothing launches it, and that is no loss.
    fn was_offered(&self, copy: &Unit, kernel: KernelId) -> bool {
        let may_hold = |image: &Image| match &image.kernels {
            Kernels::Known(kernels) => kernels.binary_search(&kernel).is_ok(),
            _ => true,
        };
        let mut linked = self.images().peekable();
        linked.peek().is_some() && linked.all(|image| inputs(copy, image.target).any(may_hold))
    }

    /// Sorted.
    fn find_kernels(&self) -> Vec<KernelId> {
        let mut kernels = union(self.images());
        let mut lost = Vec::new();
        for copy in self.copies.iter().filter(|copy| !is_device_runtime(self.binary, copy)) {
            lost.extend(union(copy.images.iter()).into_iter().filter(|&kernel| {
                kernels.binary_search(&kernel).is_err()
                    && self.registers(kernel) != Some(false)
                    && !self.was_offered(copy, kernel)
            }));
        }
        let mut add = |more: Vec<KernelId>| {
            kernels.extend(more);
            kernels.sort_unstable();
            kernels.dedup();
        };
        if !lost.is_empty() {
            add(lost);
        }
        if self.runtime == Runtime::OpenMp {
            // One table of entries serves every vendor.
            let mut asked = union(self.unit.images.iter());
            asked.retain(|&kernel| self.registers(kernel) == Some(true));
            add(asked);
        }
        kernels
    }

    /// LTO-IR beside readable images is the same code, and so has no kernels if they have none.
    fn hides_kernels(&self) -> bool {
        let is_known = |image: &Image| matches!(image.kernels, Kernels::Known(_));
        let is_opaque = |copy: &&Unit| !copy.images.is_empty() && !copy.images.iter().any(is_known);
        if self.own_images == 0 {
            return self.copies.iter().any(is_opaque);
        }
        !self.images().any(is_known)
            || self.images().any(|image| !is_known(image) && image.kind != Kind::LtoIr)
    }
}

/// The toolchain's libraries are not the user's code, and no runtime finds an Intel image that
/// has no descriptor.
pub(crate) fn counts(image: &Image) -> bool {
    image.role != Role::Support && (image.role, image.vendor) != (Role::Embedded, Vendor::Intel)
}

pub(crate) fn holds(image: &Image, kernel: KernelId) -> bool {
    image.kernels.known().binary_search(&kernel).is_ok()
}

pub(crate) fn has_code(image: &Image) -> bool {
    !image.kernels.is_none() || image.device_functions
}

fn union<'a>(images: impl Iterator<Item = &'a Image>) -> Vec<KernelId> {
    let mut all = Vec::new();
    let mut previous: &[KernelId] = &[];
    for kernels in images.map(|image| image.kernels.known()) {
        if kernels != previous {
            all.extend_from_slice(kernels);
            previous = kernels;
        }
    }
    // The stable sort merges runs that are already in order.
    all.sort();
    all.dedup();
    all
}

/// Where the sorted `some` are among the sorted `all`.
fn positions<'k>(some: &'k [KernelId], all: &'k [KernelId]) -> impl Iterator<Item = usize> + 'k {
    let mut next = 0;
    some.iter().filter_map(move |kernel| {
        // Most follow the one before, or nearly so.
        let rest = &all[next..];
        let near = rest.iter().take(4).position(|other| other >= kernel);
        next += near.unwrap_or_else(|| rest.partition_point(|other| other < kernel));
        (all.get(next) == Some(kernel)).then_some(next)
    })
}

pub(super) fn with_kernels<'a>(
    members: &TiSlice<MemberId, Member<'a>>,
) -> TiVec<ModuleId, Module<'a>> {
    collect(members, |module| {
        module.kernels = module.find_kernels();
        !module.kernels.is_empty() || (module.hides_kernels() && !pools::is_bare_lto(module.binary))
    })
}

pub(super) fn with_device_functions<'a>(
    members: &TiSlice<MemberId, Member<'a>>,
) -> TiVec<ModuleId, Module<'a>> {
    collect(members, |module| {
        // Device libraries often hold each processor in a member of its own.
        if module.standing == Standing::Registered && module.targets().len() == 1 {
            module.standing = Standing::Pooled;
        }
        module.images().any(|image| image.device_functions)
    })
}

/// The modules of every unit that `admit` keeps, once it has completed them.
fn collect<'a>(
    members: &TiSlice<MemberId, Member<'a>>,
    admit: impl Fn(&mut Module<'a>) -> bool,
) -> TiVec<ModuleId, Module<'a>> {
    let mut modules = TiVec::new();
    let relinkable = Relinkable::new(&members.raw);
    for (member, &Member { binary, .. }) in members.iter_enumerated() {
        let links = Links::new(binary);
        let is_loose = pools::is_loose(binary);
        for (index, unit) in binary.units.iter().enumerate() {
            // A device link for PTX alone has no image of its own, and leaves all to the driver.
            let copies = links.copies(index);
            let all_images = || unit.images.iter().chain(copies.iter().flat_map(|it| &it.images));
            let Some(first) = all_images().find(|image| counts(image)) else { continue };
            if unit.linked_into.is_some() || unit.host.is_never_linked {
                continue;
            }
            let standing = if first.role == Role::Embedded {
                Standing::Embedded
            } else if is_loose || relinkable.covers(binary, unit) {
                Standing::Pooled
            } else {
                Standing::Registered
            };
            for vendor in vendors(unit.runtime, all_images()) {
                let is_own = |it: &&Image| counts(it) && vendor.is_none_or(|own| own == it.vendor);
                let mut images: Vec<_> = unit.images.iter().filter(is_own).collect();
                let own_images = images.len();
                images.extend(copies.iter().flat_map(|copy| &copy.images));
                let mut module = Module {
                    member,
                    binary,
                    unit,
                    runtime: unit.runtime,
                    standing,
                    vendor,
                    copies: copies.to_vec(),
                    kernels: Vec::new(),
                    images,
                    own_images,
                    first_slot: 0,
                };
                if admit(&mut module) {
                    modules.push(module);
                }
            }
        }
    }
    modules
}

/// A module for each vendor among a unit's images, or for DPC++ one for them all.
fn vendors<'a>(runtime: Runtime, images: impl Iterator<Item = &'a Image>) -> Vec<Option<Vendor>> {
    match runtime {
        Runtime::Sycl => vec![None],
        Runtime::Cuda
        | Runtime::Hip
        | Runtime::AdaptiveCpp
        | Runtime::OpenMp
        | Runtime::LevelZero => {
            let images = images.filter(|image| counts(image));
            let mut vendors: Vec<_> = images.map(|image| Some(image.vendor)).collect();
            vendors.sort_unstable();
            vendors.dedup();
            vendors
        }
    }
}
