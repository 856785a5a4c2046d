//! Undoes kpack's split, so that a split library is judged as the unsplit one would be.
//!
//! An inventory lists each image in the file that holds it. A split library's sidecar says which
//! units of which archives are its own, and judging starts by putting those back.

use std::borrow::Cow;
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::{Binary, HostKernels, Image, Inventory, KernelId, Kernels, Runtime, Unit, is_default};
use crate::arch::{AmdId, Mode, Target};

/// Where kpack moved a library's units.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct MovedCode {
    pub(crate) archives: Vec<KpackArchive>,
    /// For each unit that the library registers, the pairs of an archive and a unit in that.
    pub(crate) units: Vec<Vec<(usize, usize)>>,
    /// What the library's host code asks for, compared with the images that stayed in it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) host_kernels: HostKernels,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(crate) struct KpackArchive {
    pub(crate) path: Vec<String>,
    /// Only GPUs that have this among their target IDs open it; `None` if all do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) opened_for: Option<Target>,
}

impl KpackArchive {
    /// The GPUs that both open it and ask it for an image. The runtime never asks for SPIR-V.
    pub(crate) fn reach(&self, image: &Image) -> Option<Target> {
        let (Target::Gfx(code), Target::Gfx(name)) =
            (image.target, self.opened_for.unwrap_or(image.target))
        else {
            return None;
        };
        let narrower = if name.processor == code.processor || name.is_generic_for(code) {
            code
        } else {
            code.is_generic_for(name).then_some(name)?
        };
        let stated = |own: Mode, other: Mode| if own == Mode::Any { other } else { own };
        let (sramecc, xnack) = (stated(code.sramecc, name.sramecc), stated(code.xnack, name.xnack));
        code.modes_agree(name).then_some(Target::Gfx(AmdId { sramecc, xnack, ..narrower }))
    }
}

/// A unit's images, each with the archive whose names it indexes.
type Gathered<'a> = Vec<(Image, &'a Binary)>;

impl Inventory {
    /// The inventory with each split library's code back inside it, and out of the archives.
    /// A library stays split if its archives were not saved with it.
    pub(crate) fn rejoined(&self) -> Cow<'_, Self> {
        if self.binaries.iter().all(|binary| binary.moved_code().is_none()) {
            return Cow::Borrowed(self);
        }
        let all = self.binaries.iter().chain(&self.archives_beside);
        let by_path: HashMap<_, _> = all.map(|binary| (&binary.path, binary)).collect();
        let (mut inventory, mut emptied) = (self.clone(), HashSet::default());
        for (library, binary) in self.binaries.iter().zip(&mut inventory.binaries) {
            let Some(moved) = library.moved_code() else { continue };
            let Some(units) = moved.gather(&by_path) else { continue };
            binary.take_back(units, moved.host_kernels.clone());
            binary
                .sidecars
                .iter_mut()
                .for_each(|sidecar| sidecar.is_rejoined = sidecar.moved.take().is_some());
            emptied.extend(moved.archives.iter().map(|archive| &archive.path));
        }
        let archives = inventory.binaries.iter_mut().filter(|it| emptied.contains(&it.path));
        archives.for_each(|archive| archive.units.clear());
        Cow::Owned(inventory)
    }
}

impl MovedCode {
    fn gather<'a>(&self, by_path: &HashMap<&Vec<String>, &'a Binary>) -> Option<Vec<Gathered<'a>>> {
        let mut units = Vec::new();
        for pieces in &self.units {
            let mut images = Gathered::new();
            for &(archive, unit) in pieces {
                let archive = self.archives.get(archive)?;
                let binary = *by_path.get(&archive.path)?;
                for image in &binary.units.get(unit)?.images {
                    let is_new = |target: &Target| images.iter().all(|it| it.0.target != *target);
                    if let Some(target) = archive.reach(image).filter(is_new) {
                        images.push((Image { target, ..image.clone() }, binary));
                    }
                }
            }
            images.sort_by_key(|(image, _)| image.target);
            units.push(images);
        }
        Some(units)
    }
}

impl Binary {
    fn moved_code(&self) -> Option<&MovedCode> {
        self.sidecars.iter().find_map(|sidecar| sidecar.moved.as_deref())
    }

    fn take_back(&mut self, units: Vec<Gathered<'_>>, mut asked: HostKernels) {
        let own = self.names().to_vec();
        let mut names: BTreeSet<&str> = own.iter().map(String::as_str).collect();
        for (image, archive) in units.iter().flatten() {
            names.extend(image.kernels.known().iter().map(|&kernel| archive.name(kernel)));
        }
        let names: Vec<String> = names.into_iter().map(str::to_owned).collect();

        for image in self.units.iter_mut().flat_map(|unit| &mut unit.images) {
            image.renumber(&own, &names);
        }
        for mut gathered in units {
            gathered
                .iter_mut()
                .for_each(|(image, archive)| image.renumber(archive.names(), &names));
            let images = gathered.into_iter().map(|(image, _)| image).collect();
            self.units.push(Unit { runtime: Runtime::Hip, images, ..Unit::default() });
        }
        if let HostKernels::Read { held, orphans, .. } = &mut asked {
            let all = held.iter().map(|&kernel| &own[kernel as usize]).chain(&*orphans);
            *held = all.filter_map(|name| position(&names, name)).collect();
            held.sort_unstable();
            // An image whose names cannot be known may hold any of them.
            let may_hide = self.images().any(|image| image.kernels == Kernels::Unknown);
            orphans.retain(|name| !may_hide && position(&names, name).is_none());
        }
        self.host_kernels = asked;
        self.kernels = (self.kernels.is_some() || !names.is_empty()).then_some(names);
    }
}

impl Image {
    /// From one sorted table of names to another that holds all its kernels.
    fn renumber(&mut self, old: &[String], new: &[String]) {
        let renumber = |kernel: &mut KernelId| {
            *kernel = position(new, &old[*kernel as usize]).unwrap_or_default();
        };
        if let Kernels::Known(kernels) = &mut self.kernels {
            kernels.iter_mut().for_each(renumber);
        }
        if let Some(requires) = &mut self.requires {
            requires.foreign_wavefront.iter_mut().for_each(renumber);
        }
    }
}

fn position(names: &[String], name: &String) -> Option<KernelId> {
    names.binary_search(name).ok().map(|at| at as KernelId)
}
