//! Bytes that a build could shed and still run on the same GPUs.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use foldhash::HashSet;
use serde::Serialize;

use super::kernels::KernelSize;
use crate::arch::{Driver, Target};
use crate::inventory::{Binary, Format, Image, Inventory, Role, Weight};
use crate::judge::loader::{
    Goal, Module, Standing, Subject, probes, replay, subjects, without_repeats,
};

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct Saving {
    #[serde(flatten)]
    pub(super) way: Way,
    pub(super) cost_bytes: u64,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub(super) enum Way {
    /// Every GPU that could load them prefers another image.
    UnchosenImages {
        images: usize,
        relocatable_images: usize,
        targets: BTreeSet<Target>,
    },
    RepeatedKernels {
        kernels: usize,
    },
    /// nvcc's `--compress-mode=size`, which also shrinks the installed files by `stored_bytes`.
    CompressMode {
        stored_bytes: u64,
        driver: String,
    },
}

pub(super) fn find(inventory: &Inventory, kernels: &[KernelSize<'_>]) -> Vec<Saving> {
    // What a GPU chooses, and what an image costs, say nothing of the part that a filter leaves.
    if !inventory.filters.is_empty() {
        return Vec::new();
    }
    let savings = [unchosen_images(inventory), repeated_kernels(kernels), compress_mode(inventory)];
    let mut savings: Vec<_> = savings.into_iter().filter(|saving| saving.cost_bytes > 0).collect();
    savings.sort_by_key(|saving| Reverse(saving.cost_bytes));
    savings
}

fn repeated_kernels(kernels: &[KernelSize<'_>]) -> Saving {
    let repeated = || kernels.iter().filter(|kernel| kernel.copies > 1);
    Saving {
        way: Way::RepeatedKernels { kernels: repeated().count() },
        cost_bytes: repeated().map(|it| it.repeated_cost_bytes).fold(0, u64::saturating_add),
    }
}

/// The flag is given to a whole library, which gains nothing if xz or zstd already do better.
fn compress_mode(inventory: &Inventory) -> Saving {
    let (mut cost_bytes, mut stored_bytes) = (0, 0);
    for binary in inventory.binaries.iter().filter(|binary| binary.format != Format::Image) {
        let (mut cost, mut stored, mut recompressed) = (0, 0, 0);
        for (image, weight) in binary.images().map(|image| (image, Weight::of(image))) {
            if let Some(bytes) = weight.recompressed_bytes {
                cost += weight.whole_bytes;
                stored += image.stored_bytes;
                recompressed += bytes;
            }
        }
        if cost > recompressed {
            cost_bytes += cost - recompressed;
            stored_bytes += stored.saturating_sub(recompressed);
        }
    }
    let driver = Driver::FOR_ZSTD.to_string();
    Saving { way: Way::CompressMode { stored_bytes, driver }, cost_bytes }
}

fn unchosen_images(inventory: &Inventory) -> Saving {
    let gpus: Vec<_> = probes(&[inventory]).iter().map(|gpu| Goal::Gpu(gpu.arch)).collect();
    let subjects = subjects(inventory);
    // One library's kernels may come from another's images.
    let mut chosen = HashSet::default();
    for subject in &subjects {
        chosen.extend(chosen_images(subject, &gpus).into_iter().map(std::ptr::from_ref));
    }
    let modules = subjects.iter().flat_map(|subject| &subject.modules);
    let images = modules.filter(|module| is_left_to_a_loader(module)).flat_map(Module::all_images);
    let unchosen: Vec<_> = images
        .filter(|&image| is_for_known_gpus(image) && chosen.insert(std::ptr::from_ref(image)))
        .collect();
    Saving {
        cost_bytes: unchosen.iter().map(|it| Weight::of(it).bytes).fold(0, u64::saturating_add),
        way: Way::UnchosenImages {
            images: unchosen.len(),
            relocatable_images: unchosen.iter().filter(|it| it.role == Role::Relocatable).count(),
            targets: unchosen.iter().map(|image| image.target).collect(),
        },
    }
}

fn chosen_images<'a>(subject: &Subject<'a>, gpus: &[Goal]) -> Vec<&'a Image> {
    // An AMD GPU chooses differently in each mode that there is code for.
    let in_modes = subject.targets.iter().filter(|target| matches!(target, Target::Gfx(_)));
    let goals = gpus.iter().copied().chain(in_modes.map(|&it| Goal::Gpu(it))).chain([Goal::Future]);
    let mut chosen = Vec::new();
    for goal in goals.filter(|goal| subject.holds(goal.vendor())) {
        let outcomes = replay(subject, goal, &[]);
        chosen.extend(without_repeats(outcomes.iter().filter_map(|outcome| outcome.image)));
    }
    chosen
}

/// A linker, or a program's own code, may use any image.
fn is_left_to_a_loader(module: &Module<'_>) -> bool {
    let Binary { format, archive_member, .. } = module.binary;
    module.standing == Standing::Registered
        && !archive_member
        && matches!(format, Format::Program | Format::Library | Format::Bundle)
}

/// Generic code is there for GPUs that we may not know yet, and other IR for a program to link.
fn is_for_known_gpus(image: &Image) -> bool {
    let names_a_gpu = match image.target {
        Target::Gfx(id) => !id.is_generic(),
        target => matches!(target, Target::Sm(_) | Target::Compute(_) | Target::IntelGpu(_)),
    };
    names_a_gpu && !image.kernels.known().is_empty()
}
