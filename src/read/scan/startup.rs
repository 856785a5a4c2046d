//! What a host file's start-up code does with each of its units.

use std::ops::Range;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::containers::{Layout, Located};
use super::names::{self, NameTable};
use crate::arch::Target;
use crate::bytes::{Parsed, to_text};
use crate::inventory::{CudaRuntime, Image, KernelId, Kernels, Kind, Role, Runtime, Unit};
use crate::read::codec::Decoder;
use crate::read::host::links::Links;
use crate::read::host::startup::{self, Entities, Entity, Link, Registrant};
use crate::read::host::stubs::{self, Stubs};
use crate::read::host::{Host, cuda_runtime, link_symbols, records};
use crate::read::image::cubin;

/// CUDA 12 writes PTX 8.
const PTX_VERSIONS_BEHIND: u16 = 4;
/// Of the differently built units that share a kernel, how many are offered to the others.
const MOST_SOURCES: usize = 8;

/// Units are known here by their offsets in the file.
pub(super) struct Startup<'h, 'a> {
    host: &'h Host<'a>,
    /// In the order in which they run.
    registrants: Vec<Registrant>,
    /// Indexes into `registrants`.
    by_offset: HashMap<usize, usize>,
    /// The results of device links.
    links: HashSet<usize>,
    libraries: &'h Links,
    runtime_marks: &'h [&'a [u8]],
    /// Those of the calls that register kernels, sorted.
    callees: Vec<u64>,
    cuda_runtime: OnceLock<Option<CudaRuntime>>,
    /// For each registrant.
    entities: OnceLock<Vec<Vec<Entity<'a>>>>,
}

impl<'h, 'a> Startup<'h, 'a> {
    pub(super) fn read(
        host: &'h Host<'a>,
        registrants: Vec<Registrant>,
        libraries: &'h Links,
        runtime_marks: &'h [&'a [u8]],
        callees: Vec<u64>,
        layout: &Layout<'_>,
    ) -> Self {
        let offset = |container| Some(layout.offset_of(host.at(container).ok()?));
        let numbered = registrants.iter().zip(0..);
        let by_offset = numbered
            .filter_map(|(it, index)| Some((offset(it.record.container)?, index)))
            .collect();
        let links = records::all(host).filter(|record| record.is_device_link);
        let links = links.filter_map(|record| offset(record.container)).collect();
        let (cuda_runtime, entities) = Default::default();
        Self {
            host,
            registrants,
            by_offset,
            links,
            libraries,
            runtime_marks,
            callees,
            cuda_runtime,
            entities,
        }
    }

    fn registrant(&self, unit: &Located<'_>) -> Option<&Registrant> {
        Some(&self.registrants[*self.by_offset.get(&unit.offset)?])
    }

    /// Reads ahead what takes mostly one thread, so this is best called beside other work.
    pub(super) fn follow(&self) {
        self.entities();
        self.cuda_runtime();
    }

    pub(super) fn cuda_runtime(&self) -> Option<CudaRuntime> {
        let read =
            || cuda_runtime::read(self.host, self.libraries, self.runtime_marks, &self.callees);
        *self.cuda_runtime.get_or_init(read)
    }

    /// What each constructor registers with CUDA.
    fn entities(&self) -> &[Vec<Entity<'a>>] {
        self.entities.get_or_init(|| {
            let mut entities = Entities::new(self.host);
            let of =
                |it: &Registrant| (it.record.runtime == Runtime::Cuda).then(|| entities.of(it));
            self.registrants.iter().map(of).map(Option::unwrap_or_default).collect()
        })
    }

    fn entities_of(&self, unit: &Located<'_>) -> &[Entity<'a>] {
        self.by_offset.get(&unit.offset).map_or(&[], |&at| &self.entities()[at])
    }

    pub(super) fn is_device_link(&self, unit: &Located<'_>) -> bool {
        self.links.contains(&unit.offset)
    }

    /// The offset of the device link that a copy reports to, or `Some(None)` if that is in no unit of
    /// this file. `None` if its code could not be followed.
    pub(super) fn link_of(&self, copy: &Located<'_>) -> Option<Option<usize>> {
        match self.registrant(copy)?.link {
            Link::None => None,
            Link::Elsewhere => Some(None),
            Link::Here(record) => {
                let container = self.host.at(record.container).ok()?;
                Some(Some(container.as_ptr().addr() - self.host.bytes.as_ptr().addr()))
            }
        }
    }

    /// LTO-IR shows no names, but a relocatable object registers those of its kernels.
    pub(super) fn name_opaque_copies(
        &self,
        units: &mut [Unit],
        origins: &[&Located<'_>],
        names: &NameTable,
        decoder: Decoder<'_>,
    ) -> Parsed<()> {
        for (unit, origin) in units.iter_mut().zip(origins) {
            let is_opaque = unit.images.iter().any(|image| image.kind == Kind::LtoIr);
            if !is_opaque || origin.role != Role::Relocatable || self.registrant(origin).is_none() {
                continue;
            }
            let kernels = self.entities_of(origin).iter();
            let kernels = kernels.filter(|it| it.is_kernel && !cubin::is_placeholder(it.name));
            let ids: Box<[_]> =
                kernels.map(|kernel| names.intern(kernel.name, decoder)).collect::<Parsed<_>>()?;
            for image in unit.images.iter_mut().filter(|image| image.kind == Kind::LtoIr) {
                decoder.expansion.charge(ids.len() as u64 * 16)?;
                image.kernels = Kernels::Known(ids.clone());
            }
        }
        Ok(())
    }

    /// Fills in what each unit's constructor shows. Needs `Unit::linked_into`.
    pub(super) fn describe(&self, units: &mut [Unit], origins: &[&Located<'_>], names: &[String]) {
        let unlinked = self.unlinked_copies();
        for (unit, origin) in units.iter_mut().zip(origins) {
            unit.host.is_never_registered = self.registrant(origin).is_some_and(|it| !it.runs);
            unit.host.is_never_linked = unlinked.iter().any(|it| it.contains(&origin.offset));
            let runtime = self
                .cuda_runtime()
                .and_then(|it| it.major)
                .filter(|_| unit.runtime == Runtime::Cuda);
            for image in unit.images.iter_mut().filter(|it| it.kernels != Kernels::NotRead) {
                image.newer_runtime = runtime.filter(|&it| Some(it) > release(image));
            }
        }
        for (unit, kernel, source) in self.shared_kernels(units, origins, names) {
            units[unit].host.launched_from_another.push((kernel, source));
        }
    }

    fn variables(entities: &[Entity<'a>]) -> impl Iterator<Item = (u64, &'a [u8])> {
        let variables = entities.iter().filter(|it| !it.is_kernel && !is_from_cccl(it.name));
        variables.filter_map(|it| Some((it.stand_in?, it.name)))
    }

    /// The addresses of the device variables' stand-ins that host code uses, sorted. This may read
    /// all of its code.
    pub(super) fn used_variables(&self) -> Vec<u64> {
        let variables = self.entities().iter().flat_map(|it| Self::variables(it));
        let mut addresses = Vec::from_iter(variables.map(|(address, _)| address));
        addresses.sort_unstable();
        startup::used(self.host, &self.registrants, &addresses)
    }

    /// Gives each unit its own of the [`used_variables`](Self::used_variables). Needs `describe`.
    pub(super) fn name_variables(
        &self,
        units: &mut [Unit],
        origins: &[&Located<'_>],
        used: &[u64],
        decoder: Decoder<'_>,
    ) -> Parsed<()> {
        for (unit, origin) in units.iter_mut().zip(origins) {
            if !used.is_empty() && unit.runtime == Runtime::Cuda && !unit.host.is_never_linked {
                let own = Self::variables(self.entities_of(origin));
                let mut own = Vec::from_iter(own.filter(|it| used.binary_search(&it.0).is_ok()));
                own.sort_unstable();
                unit.host.used_variables =
                    own.iter().map(|it| to_text(it.1).into_owned()).collect();
            }
        }
        names::charge(units.iter().flat_map(|unit| &unit.host.used_variables), decoder)
    }

    /// The CUDA kernels that it exports. `names` is the binary's table.
    pub(super) fn stubs(&self, names: &[String]) -> Stubs {
        let kernels = || self.entities().iter().flatten().filter(|it| it.is_kernel);
        let exports = kernels().next().map(|_| stubs::exports(self.host)).unwrap_or_default();
        let exported = kernels().filter_map(|it| {
            let (stub, symbol) = (it.stand_in?, exports.at(it.stand_in?)?);
            let kernel = names.binary_search_by(|name| name.as_bytes().cmp(it.name)).ok()?;
            Some((stub, (kernel as KernelId, symbol)))
        });
        stubs::read(self.host, &exports, &exported.collect())
    }

    /// Where the file keeps relocatable copies that nothing links. NVHPC leaves them so: its runtime
    /// loads a linked image from the file's data.
    fn unlinked_copies(&self) -> Vec<Range<usize>> {
        const MOST_SECTIONS: usize = 16;
        let host = self.host;
        if host.is_object() || !self.links.is_empty() || link_symbols::imports_device_link(host) {
            return Vec::new();
        }
        let sections = host.sections_named(records::RELOCATABLE_FATBINS).take(MOST_SECTIONS);
        let start = |bytes: &[u8]| bytes.as_ptr().addr() - host.bytes.as_ptr().addr();
        sections.map(|it| start(it.bytes)..start(it.bytes) + it.bytes.len()).collect()
    }

    /// Where units share a template's host function, CUDA 12's runtime launches it from any that has
    /// code for the GPU, and CUDA 13's from the first that registered it. Gives a unit, one of its
    /// kernels, and another unit that this may be launched from.
    fn shared_kernels(
        &self,
        units: &[Unit],
        origins: &[&Located<'_>],
        names: &[String],
    ) -> Vec<(usize, KernelId, usize)> {
        let builds = number_builds(units);
        let is_contested = contested_kernels(units, &builds, names.len());
        let owner = |index: usize| units[index].linked_into.unwrap_or(index);
        let turn = |index: usize| self.by_offset.get(&origins[index].offset).copied();
        let is_involved =
            |index: &usize| kernels(&units[*index]).any(|kernel| is_contested[kernel as usize]);
        let mut involved: Vec<usize> = (0..units.len()).filter(is_involved).collect();

        // A device link registers everything when the last of its objects has reported.
        let mut last_turn = vec![None; units.len()];
        for index in 0..units.len() {
            last_turn[owner(index)] = last_turn[owner(index)].max(turn(index));
        }
        involved.sort_by_key(|&index| last_turn[owner(index)]);

        let mut registered = Vec::new();
        for index in involved {
            let runs = self.registrant(origins[index]).is_some_and(|it| it.runs);
            let kernels = self.entities_of(origins[index]).iter().filter(|it| runs && it.is_kernel);
            registered.extend(kernels.filter_map(|it| Some((it.stand_in?, it.name, owner(index)))));
        }
        let numbered = registered.into_par_iter().filter_map(|(stand_in, kernel, owner)| {
            let id = names.binary_search_by(|name| name.as_bytes().cmp(kernel)).ok()?;
            Some(((stand_in, id as KernelId), owner))
        });
        let mut owners: Vec<_> = numbered.collect();
        // A kernel's owners stay in the order in which they register it.
        owners.sort_by_key(|&(kernel, _)| kernel);
        owners.dedup();

        // A runtime is never older than the code that is linked with it.
        let cuda = units.iter().filter(|unit| unit.runtime == Runtime::Cuda);
        let newest_image = cuda.flat_map(|unit| &unit.images).filter_map(release).max();
        let runtime = self.cuda_runtime().and_then(|it| it.major).or(newest_image);
        let most_sources = if runtime == Some(12) { MOST_SOURCES } else { 1 };
        let mut shared = Vec::new();
        for owners in owners.chunk_by(|one, next| one.0 == next.0).filter(|it| it.len() > 1) {
            let mut seen = HashSet::default();
            let sources = owners.iter().filter(|&&(_, owner)| seen.insert(builds[owner]));
            for &((_, kernel), source) in sources.take(most_sources) {
                let others = owners.iter().filter(|&&(_, owner)| owner != source);
                shared.extend(others.map(|&(_, owner)| (owner, kernel, source)));
            }
        }
        shared
    }
}

/// The major release of CUDA that built an image.
fn release(image: &Image) -> Option<u16> {
    match image.kind {
        Kind::Ptx => image.version.map(|version| version.major.saturating_add(PTX_VERSIONS_BEHIND)),
        _ => image.toolkit.map(|toolkit| toolkit.major),
    }
}

pub(super) fn kernels(unit: &Unit) -> impl Iterator<Item = KernelId> {
    unit.images.iter().flat_map(|image| image.kernels.known()).copied()
}

/// A number for each unit, the same for units that load or fail together.
fn number_builds(units: &[Unit]) -> Vec<usize> {
    let links: HashSet<usize> = units.iter().filter_map(|unit| unit.linked_into).collect();
    let mut builds = HashMap::default();
    let mut number = |index: usize, unit: &Unit| {
        let link = unit.linked_into.or(links.get(&index).copied());
        let targets: Vec<Target> = unit.images.iter().map(|image| image.target).collect();
        let next = builds.len();
        *builds.entry((link, unit.linked_into.is_some(), targets)).or_insert(next)
    };
    units.iter().enumerate().map(|(index, unit)| number(index, unit)).collect()
}

/// For each kernel, whether CUDA units of different builds hold it.
fn contested_kernels(units: &[Unit], builds: &[usize], names: usize) -> Vec<bool> {
    let (mut first_build, mut is_contested) = (vec![None; names], vec![false; names]);
    for (unit, &build) in units.iter().zip(builds).filter(|(it, _)| it.runtime == Runtime::Cuda) {
        for kernel in kernels(unit).map(|kernel| kernel as usize) {
            is_contested[kernel] |= *first_build[kernel].get_or_insert(build) != build;
        }
    }
    is_contested
}

/// Thrust and libcu++ put empty constants such as `thrust::seq` in every unit that includes them.
/// Host code takes their addresses, but never touches the device's copies.
fn is_from_cccl(name: &[u8]) -> bool {
    let namespaces: [&[u8]; 2] = [b"6thrust", b"4cuda"];
    namespaces.iter().any(|namespace| memchr::memmem::find(name, namespace).is_some())
}
