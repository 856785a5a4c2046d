//! `--target` and `--kernel`, for listings.

use crate::arch::{Selector, Target, dialect};
use crate::demangle::Demangler;
use crate::inventory::{Binary, Depth, Image, Inventory, KernelId, Kernels};
use crate::pattern::Pattern;
use crate::report::text::joined;

pub(crate) struct Filter {
    targets: Vec<Target>,
    kernels: Vec<Pattern>,
    as_typed: Vec<String>,
}

impl Filter {
    pub(crate) fn new(target_lists: &[String], kernels: &[Pattern]) -> Result<Self, String> {
        let mut targets = Vec::new();
        for list in target_lists {
            targets.extend(
                dialect::parse(list).map_err(|error| format!("--target: {error}"))?.targets,
            );
        }
        let lists = target_lists.iter().map(|list| format!("--target {list}"));
        let globs = kernels.iter().map(|glob| format!("--kernel {}", glob.as_str()));
        Ok(Self { targets, kernels: kernels.to_vec(), as_typed: lists.chain(globs).collect() })
    }

    pub(super) fn as_typed(&self) -> &[String] {
        &self.as_typed
    }

    pub(crate) fn depth(&self) -> Depth {
        if self.kernels.is_empty() { Depth::Targets } else { Depth::Names }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.targets.is_empty() && self.kernels.is_empty()
    }

    pub(crate) fn admits(&self, target: Target) -> bool {
        self.targets.is_empty()
            || self.targets.iter().any(|&wanted| Selector(wanted).covers(target))
    }

    /// Keeps the matching kernels and the images that hold one. Returns what to tell the user.
    pub(crate) fn narrow_to_kernels(
        &self,
        inventory: &mut Inventory,
        demangler: Demangler,
    ) -> Vec<String> {
        if self.kernels.is_empty() {
            return Vec::new();
        }
        let mut unmatched: Vec<_> = self.kernels.iter().collect();
        let mut nameless = 0;
        for binary in &mut inventory.binaries {
            let matches = demangler.map(binary.names(), |mangled, demangled| {
                let matching = |pattern: &&Pattern| pattern.matches_kernel(mangled, demangled);
                self.kernels.iter().filter(matching).map(Pattern::as_str).collect::<Vec<_>>()
            });
            unmatched
                .retain(|pattern| !matches.iter().any(|found| found.contains(&pattern.as_str())));
            nameless += binary.images().filter(|image| image.kernels == Kernels::Unknown).count();
            keep_kernels(
                binary,
                &matches.iter().map(|found| !found.is_empty()).collect::<Vec<_>>(),
            );
        }
        keep_images(inventory, |image| !image.kernels.known().is_empty());
        let remarks = unmatched.iter().map(|pattern| {
            let has_wildcard = pattern.as_str().contains(['*', '?']);
            let hint = if has_wildcard { "" } else { "; write *NAME* to match part of a name" };
            format!("no kernel matches --kernel {}{hint}", pattern.as_str())
        });
        let unsearched = "images whose kernel names cannot be read, such as LTO-IR, are left out";
        remarks.chain((nameless > 0).then(|| unsearched.to_owned())).collect()
    }

    /// Keeps the images for the wanted targets. Returns what to tell the user.
    pub(super) fn narrow_to_targets(&self, inventory: &mut Inventory) -> Option<String> {
        if self.targets.is_empty() {
            return None;
        }
        let images = inventory.binaries.iter().flat_map(Binary::images);
        let present: std::collections::BTreeSet<_> = images.map(|image| image.target).collect();
        keep_images(inventory, |image| self.admits(image.target));
        for binary in &mut inventory.binaries {
            let mut is_held = vec![false; binary.names().len()];
            for &id in binary.images().flat_map(|image| image.kernels.known()) {
                is_held[id as usize] = true;
            }
            keep_kernels(binary, &is_held);
        }
        self.unmatched(&present)
    }

    /// What to tell the user of the wanted targets that are not among those present.
    pub(crate) fn unmatched(&self, present: &std::collections::BTreeSet<Target>) -> Option<String> {
        let is_absent =
            |wanted: &&Target| !present.iter().any(|&target| Selector(**wanted).covers(target));
        let absent = joined(self.targets.iter().filter(is_absent), ", ");
        (!absent.is_empty() && !present.is_empty()).then(|| {
            format!("no image matches --target {absent}; there is {}", joined(present, ", "))
        })
    }
}

/// For each item, its index among those that are kept.
fn renumbering(is_kept: impl Iterator<Item = bool>) -> Vec<Option<usize>> {
    let mut next = 0..;
    is_kept.map(|is_kept| if is_kept { next.next() } else { None }).collect()
}

fn keep_kernels(binary: &mut Binary, is_kept: &[bool]) {
    let Some(names) = &mut binary.kernels else { return };
    let mut flags = is_kept.iter();
    names.retain(|_| flags.next() == Some(&true));
    let new_ids = renumbering(is_kept.iter().copied());
    let renumbered = |ids: &[KernelId]| -> Vec<KernelId> {
        ids.iter().filter_map(|&id| Some(new_ids[id as usize]? as KernelId)).collect()
    };
    for image in binary.units.iter_mut().flat_map(|unit| &mut unit.images) {
        let Kernels::Known(ids) = &mut image.kernels else { continue };
        let bodies = image.bodies.iter().zip(ids.iter());
        image.bodies =
            bodies.filter(|&(_, &id)| is_kept[id as usize]).map(|(body, _)| *body).collect();
        *ids = renumbered(ids).into();
        if let Some(requires) = &mut image.requires {
            requires.foreign_wavefront = renumbered(&requires.foreign_wavefront);
        }
    }
}

/// A unit that loses every image stays, so that the others keep their numbers.
fn keep_images(inventory: &mut Inventory, is_kept: impl Fn(&Image) -> bool) {
    for binary in &mut inventory.binaries {
        binary.units.iter_mut().for_each(|unit| unit.images.retain(&is_kept));
    }
    // These index what has just been renumbered, and a narrowed listing is never judged.
    inventory.forget_host();
    inventory.binaries.retain(|binary| binary.images().next().is_some());
}
