//! What a subject loads from files beside it.
//!
//! A library answers for its sidecars: whether each GPU's files are all there. The files themselves
//! are a subject too, for the sake of their sizes, formats and kernel names, but their kernels differ
//! from GPU to GPU by nature, so each file is put only to the GPUs that it was built for.

use super::{Module, Subject};
use crate::arch::{AmdId, Target, Vendor};
use crate::inventory::{Shortfall, Sidecar, SidecarKind};
use crate::judge::loader::{Goal, expected, hip};

impl<'a> Subject<'a> {
    pub(crate) fn sidecars(&self) -> impl Iterator<Item = &'a Sidecar> + Clone {
        self.binaries().flat_map(|binary| &binary.sidecars)
    }

    /// Whether it is the files of a Tensile or AOTriton folder.
    pub(crate) fn is_sidecar(&self) -> bool {
        self.binaries().next().is_some_and(super::grouping::is_in_sidecar_folder)
    }

    /// The targets whose kpack archives were found, if its own code is in them and was not put back.
    pub(crate) fn kpack_targets(&self) -> Option<&'a [Target]> {
        self.sidecars().find(|it| it.holds_its_code()).map(|sidecar| &*sidecar.targets)
    }

    /// The targets that it has code for in other files, whether or not all of that is there.
    pub(crate) fn external_targets(&self) -> impl Iterator<Item = Target> + use<'a, '_> {
        let sidecars = self.sidecars().filter(|it| !it.is_rejoined && !it.without_library);
        sidecars.flat_map(meant_targets)
    }

    /// Whether it loads all its device code from other files, and was meant for some target.
    pub(crate) fn has_external_code(&self) -> bool {
        self.kpack_targets().is_some() || self.external_targets().next().is_some()
    }

    /// The sidecars that cannot serve a goal.
    pub(crate) fn absent_sidecars(&self, goal: Goal) -> impl Iterator<Item = &'a Sidecar> {
        // Another package may hold the files for the other GPUs.
        let answers =
            move |it: &&Sidecar| !it.without_library || shortfalls(it, goal).next().is_some();
        self.sidecars().filter(answers).filter(move |sidecar| fails(sidecar, goal))
    }

    /// Whether its sidecars alone decide how it fares on a goal.
    pub(crate) fn code_is_elsewhere(&self, goal: Goal) -> bool {
        let decides = |sidecar: &Sidecar| match sidecar.kind {
            _ if sidecar.is_rejoined || sidecar.without_library => {
                self.absent_sidecars(goal).any(|absent| std::ptr::eq(absent, sidecar))
            }
            SidecarKind::Kpack => true,
            SidecarKind::Tensile | SidecarKind::Aotriton => {
                !self.holds(Vendor::Amd) && one_processor(goal).is_some()
            }
        };
        goal.vendor() == Vendor::Amd && self.sidecars().any(decides)
    }
}

impl Module<'_> {
    /// Whether one of its images was built for an AMD goal.
    pub(crate) fn is_built_for(&self, goal: Goal) -> bool {
        self.all_images().any(|image| meets(image.target, goal))
    }
}

fn meets(built: Target, goal: Goal) -> bool {
    match (goal, built) {
        (Goal::Gpu(Target::Gfx(gpu)), Target::Gfx(code)) => hip::distance(code, gpu).is_some(),
        _ => goal.target().is_some_and(|wanted| expected::target_meets(built, wanted)),
    }
}

/// Tensile and AOTriton choose files by the GPU's own name, so no portable target concerns them.
fn one_processor(goal: Goal) -> Option<AmdId> {
    match goal.target()? {
        Target::Gfx(id) if !id.is_generic() => Some(id),
        _ => None,
    }
}

fn meant_targets(sidecar: &Sidecar) -> impl Iterator<Item = Target> {
    sidecar.targets.iter().copied().chain(sidecar.shortfalls().map(|shortfall| shortfall.target))
}

/// The goal in each mode that it must be met in.
fn in_each_mode(sidecar: &Sidecar, goal: Goal) -> Vec<Goal> {
    let modes = |gpu| hip::modes(gpu, &meant_targets(sidecar).collect::<Vec<_>>()).into_iter();
    match (sidecar.kind, goal.target()) {
        (SidecarKind::Kpack, Some(Target::Gfx(gpu))) => {
            modes(gpu).map(|mode| goal.with(Target::Gfx(mode))).collect()
        }
        (SidecarKind::Kpack, _) => Vec::from_iter((goal.vendor() == Vendor::Amd).then_some(goal)),
        (SidecarKind::Tensile | SidecarKind::Aotriton, _) => {
            let modes = one_processor(goal).into_iter().flat_map(modes);
            modes.map(|mode| Goal::Gpu(Target::Gfx(mode))).collect()
        }
    }
}

/// Whether a sidecar lacks files that a goal needs.
pub(crate) fn fails(sidecar: &Sidecar, goal: Goal) -> bool {
    let is_met = |mode: &Goal| sidecar.targets.iter().any(|&target| meets(target, *mode));
    !in_each_mode(sidecar, goal).iter().all(is_met)
        || shortfalls(sidecar, goal).any(|it| !it.incidental)
}

/// What a sidecar is known to lack for a goal.
pub(crate) fn shortfalls(sidecar: &Sidecar, goal: Goal) -> impl Iterator<Item = &Shortfall> {
    let modes = in_each_mode(sidecar, goal);
    sidecar.incomplete.iter().filter(move |it| modes.iter().any(|&mode| meets(it.target, mode)))
}
