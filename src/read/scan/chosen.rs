//! Decides how much of each image to read when only some GPUs will be asked about.
//!
//! A unit holds the same kernels about seven times, and a GPU loads one copy, which is read whole.
//! The others can change a verdict in two ways, and are read as far as that needs:
//!
//! - One may hold a kernel that the loaded copy lacks. So their names are read, unless host code
//!   confirms that the loaded copies hold each kernel as often as it is registered.
//! - A loaded kernel that writes nothing is a stub if it works in another. So they are read whole
//!   where they may hold such a kernel.
//!
//! Both show only once the loaded copies have been read, so there are two rounds.

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::containers::Located;
use super::decode::{Decoded, Effort};
use super::host_kernels::Registering;
use super::names::NameTable;
use super::startup::Startup;
use crate::arch::{AmdId, Target, Vendor};
use crate::inventory::{KernelId, Role, Runtime};
use crate::read::bundle::{Part, Stored};
use crate::read::storage::{Access, Adviser};

/// What is known of one file before its images are read.
#[derive(Clone, Copy)]
pub(super) struct Choice<'a> {
    /// Empty for all.
    pub(super) gpus: &'a [Target],
    /// It is a sidecar's file for some other GPU.
    pub(super) is_spared: bool,
    /// Asks the disk for each image before it is needed, where only some are.
    pub(super) adviser: Adviser,
    /// Only for a program or library.
    pub(super) linked: Option<(&'a Startup<'a, 'a>, Option<&'a Registering<'a>>)>,
}

impl Choice<'_> {
    /// Each part of each unit. `read` is also told whether to seek the unit's source in that part.
    pub(super) fn read(
        self,
        units: &[Located<'_>],
        names: &NameTable,
        read: impl Fn(&Located<'_>, &Part<'_>, Effort, bool) -> Decoded + Sync,
    ) -> Vec<Vec<Decoded>> {
        let efforts: Vec<_> =
            units.par_iter().with_min_len(64).map(|it| self.efforts(it)).collect();
        let first_round = |(unit, efforts): (&Located<'_>, &Vec<Effort>)| {
            let first = efforts.iter().position(|&effort| effort > Effort::Header);
            let parts = unit.parts.par_iter().zip(efforts).enumerate();
            parts.map(|(at, (part, &effort))| read(unit, part, effort, Some(at) == first)).collect()
        };
        let parts = units.iter().flat_map(|unit| &unit.parts).zip(efforts.iter().flatten());
        parts.for_each(|(part, &effort)| self.read_ahead(part, effort));
        let first_round = units.par_iter().zip(&efforts).with_max_len(4).map(first_round);
        let mut decoded: Vec<Vec<_>> = first_round.collect();
        if self.is_spared || decoded.iter().flatten().all(|part| part.effort == Effort::Whole) {
            return decoded;
        }

        let is_confirmed = self.is_confirmed(units, &decoded, names);
        let hollow: HashSet<_> =
            decoded.iter().flatten().flat_map(|it| &it.hollow).copied().collect();
        units.par_iter().zip(&mut decoded).with_max_len(4).for_each(|(unit, parts)| {
            let is_settled = is_confirmed && are_alike(parts);
            let effort = match parts.iter().flat_map(Decoded::kernels).next() {
                _ if parts.iter().flat_map(Decoded::kernels).any(|it| hollow.contains(&it)) => {
                    Effort::Whole
                }
                // A unit must be known to have no kernels, or it would count as hiding some.
                Some(_) if is_settled => Effort::Header,
                _ => Effort::Names,
            };
            let unread = unit.parts.iter().zip(&*parts).filter(|(_, it)| it.effort < effort);
            unread.for_each(|(part, _)| self.read_ahead(part, effort));
            let again = unit.parts.par_iter().zip(parts).enumerate();
            again.filter(|(_, (_, it))| it.effort < effort).for_each(|(at, (part, decoded))| {
                let more = read(unit, part, effort, at == 0);
                if more.problems.is_empty() || !is_settled || effort == Effort::Whole {
                    *decoded = more;
                }
            });
        });
        decoded
    }

    fn read_ahead(self, part: &Part<'_>, effort: Effort) {
        /// The names of a compressed cubin lie in its first block or two.
        const NAMES_BYTES: usize = 64 << 10;
        let stored = match part {
            _ if self.gpus.is_empty() || effort == Effort::Header => return,
            Part::Cuda(entry) => entry.stored().ok(),
            Part::Compressed(bundle) => Some(Stored::Packed(bundle.packed)),
            Part::Payload(payload) => Some(payload.stored),
            _ => None,
        };
        let Some(stored) = stored else { return };
        let needs_start = effort == Effort::Names
            && matches!((stored, target(part)), (Stored::Packed(_), Some(Target::Sm(_))));
        let bytes = stored.raw();
        let length = if needs_start { NAMES_BYTES.max(bytes.len() / 8) } else { bytes.len() };
        self.adviser.advise(&bytes[..length.min(bytes.len())], Access::Soon);
    }

    /// Those of the first round.
    fn efforts(self, unit: &Located<'_>) -> Vec<Effort> {
        let all = |effort| vec![effort; unit.parts.len()];
        let targets: Option<Vec<_>> = unit.parts.iter().map(target).collect();
        let (vendor, targets) = match (unit.runtime, targets) {
            _ if self.is_spared => return all(Effort::Header),
            _ if self.gpus.is_empty() => return all(Effort::Whole),
            (Some(Runtime::Cuda), Some(targets)) => (Vendor::Nvidia, targets),
            (Some(Runtime::Hip), Some(targets)) => (Vendor::Amd, targets),
            // A compressed bundle is among these: one hash covers all its images.
            _ => return all(Effort::Whole),
        };
        let gpus = self.gpus.iter().copied().filter(|gpu| gpu.vendor() == vendor);
        let best = |gpu| targets.iter().copied().filter(|&code| is_native(gpu, code)).max();
        let gpus: Vec<_> = gpus.map(|gpu| (gpu, best(gpu))).collect();
        let is_loaded = |&code: &Target| gpus.iter().any(|&(gpu, best)| may_load(gpu, code, best));
        let others = match targets.iter().any(is_loaded) {
            // Loose files are judged together, so another may hold a stub of these kernels.
            false if self.linked.is_none() => Effort::Whole,
            true if self.is_registered(unit) && gpus.iter().all(|(_, best)| best.is_some()) => {
                Effort::Header
            }
            _ => Effort::Names,
        };
        targets.iter().map(|it| if is_loaded(it) { Effort::Whole } else { others }).collect()
    }

    /// Whether host code registers its kernels by calls that we have found. A device link's are
    /// registered by its copies.
    fn is_registered(self, unit: &Located<'_>) -> bool {
        matches!(self.linked, Some((startup, Some((runtime, _))))
            if unit.role == Role::Main && unit.runtime == Some(*runtime) && !startup.is_device_link(unit))
    }

    /// Whether each kernel was seen in as many units as register it.
    fn is_confirmed(
        self,
        units: &[Located<'_>],
        decoded: &[Vec<Decoded>],
        names: &NameTable,
    ) -> bool {
        let Some((_, Some((_, registrations)))) = self.linked else { return false };
        let mut seen: HashMap<KernelId, isize> = HashMap::default();
        for (unit, parts) in units.iter().zip(decoded) {
            if self.is_registered(unit) || unit.role == Role::Relocatable {
                kernels(parts).into_iter().for_each(|kernel| *seen.entry(kernel).or_default() += 1);
            }
        }
        let registered = registrations.kernels(&|name| names.find(name).is_some());
        let registered: Vec<_> = registered.par_iter().map(|name| names.find(name)).collect();
        let take = |kernel: Option<KernelId>| {
            kernel.and_then(|kernel| seen.get_mut(&kernel)).is_some_and(|left| {
                *left -= 1;
                *left >= 0
            })
        };
        !registered.is_empty() && registered.into_iter().all(take)
    }
}

/// Sorted.
fn kernels(parts: &[Decoded]) -> Vec<KernelId> {
    let mut kernels: Vec<_> = parts.iter().flat_map(Decoded::kernels).collect();
    kernels.sort_unstable();
    kernels.dedup();
    kernels
}

/// Whether the parts that were read whole all have the same kernels.
fn are_alike(parts: &[Decoded]) -> bool {
    let all = kernels(parts);
    let mut whole = parts.iter().filter(|part| part.effort == Effort::Whole);
    whole.all(|part| kernels(std::slice::from_ref(part)) == all)
}

/// `None` unless its wrapper names exactly one.
fn target(part: &Part<'_>) -> Option<Target> {
    match part {
        Part::Cuda(entry) => entry.describe().ok().map(|image| image.target),
        Part::Payload(payload) => payload.label,
        _ => None,
    }
}

fn is_native(gpu: Target, code: Target) -> bool {
    match (gpu, code) {
        (Target::Sm(gpu), Target::Sm(code)) => code.cubin_runs_on(gpu.number),
        (Target::Gfx(gpu), Target::Gfx(code)) => is_for(code, gpu) && code.modes_agree(gpu),
        _ => false,
    }
}

/// Errs towards yes, where the choice turns on a mode, a toolkit or a runtime's release.
fn may_load(gpu: Target, code: Target, best_native: Option<Target>) -> bool {
    match (gpu, code) {
        _ if let Some(Target::Sm(best)) = best_native => {
            matches!(code, Target::Sm(code) if code.number == best.number)
        }
        (Target::Sm(gpu), Target::Sm(code)) => code.cubin_fits(gpu.number),
        (Target::Sm(gpu), Target::Compute(code)) => code.ptx_runs_on(gpu.number),
        (Target::Gfx(gpu), Target::Gfx(code)) => is_for(code, gpu),
        (Target::Gfx(_), _) => true,
        _ => false,
    }
}

fn is_for(code: AmdId, gpu: AmdId) -> bool {
    code.processor == gpu.processor || code.is_generic_for(gpu)
}

/// Whether some GPUs were named, and none of them takes code for a processor.
pub(super) fn is_for_others(code: AmdId, gpus: &[Target]) -> bool {
    !gpus.is_empty() && !gpus.iter().any(|it| matches!(*it, Target::Gfx(gpu) if is_for(code, gpu)))
}
