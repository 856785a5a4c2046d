//! Bytes that a build could shed and still run on the same GPUs.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::Serialize;

use super::kernels::KernelSize;
use crate::arch::{Driver, Target};
use crate::inventory::{Format, Inventory, Role, Weight};
use crate::judge::support::Table;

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

pub(super) fn find(table: &Table, kernels: &[KernelSize<'_>]) -> Vec<Saving> {
    let savings =
        [unchosen_images(table), repeated_kernels(kernels), compress_mode(table.inventory())];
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

fn unchosen_images(table: &Table) -> Saving {
    let unchosen = table.unchosen_images();
    Saving {
        cost_bytes: unchosen.iter().map(|it| Weight::of(it).bytes).fold(0, u64::saturating_add),
        way: Way::UnchosenImages {
            images: unchosen.len(),
            relocatable_images: unchosen.iter().filter(|it| it.role == Role::Relocatable).count(),
            targets: unchosen.iter().map(|image| image.target).collect(),
        },
    }
}
