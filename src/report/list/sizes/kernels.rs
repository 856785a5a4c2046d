//! Sizes by kernel and by template.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;

use crate::arch::Target;
use crate::demangle::{Demangler, template};
use crate::inventory::{Image, Inventory, KernelId, Kind, Role, Weight};

/// One name, over every binary.
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(in crate::report::list) struct KernelSize<'a> {
    pub(in crate::report::list) name: &'a str,
    /// Its code in every image, decompressed. Most kinds of IR have no size per kernel.
    pub(in crate::report::list) bytes: u64,
    pub(in crate::report::list) targets: usize,
    /// The most images of any one target and kind that hold it. Relocatable copies do not count.
    pub(in crate::report::list) copies: usize,
    /// What keeping one copy per target would save.
    pub(in crate::report::list) repeated_bytes: u64,
    /// Its share of what its images cost in the package.
    pub(in crate::report::list) cost_bytes: u64,
    /// The same for the copies that could be spared.
    #[serde(skip)]
    pub(super) repeated_cost_bytes: u64,
}

#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
pub(super) struct TemplateSize {
    pub(super) template: String,
    pub(super) kernels: usize,
    pub(super) bytes: u64,
    pub(super) cost_bytes: u64,
}

/// One kernel in one image. The order of the fields brings copies together, the largest last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Occurrence {
    kernel: usize,
    is_relocatable: bool,
    kind: Kind,
    bytes: u32,
    cost_bytes: u64,
}

/// Divides `total` among an image's kernels: by their code, or evenly if it has no size per kernel.
pub(in crate::report) fn shares(
    image: &Image,
    total: u64,
) -> impl Iterator<Item = (KernelId, u64)> {
    let code: u128 = image.bodies.iter().map(|body| u128::from(body.bytes)).sum();
    let kernels = image.kernels.known();
    let (mut before, mut shared) = (0, 0);
    kernels.iter().enumerate().map(move |(at, &kernel)| {
        before += if code == 0 { 1 } else { u128::from(image.bodies[at].bytes) };
        let whole = if code == 0 { kernels.len() as u128 } else { code };
        let up_to_here = (u128::from(total) * before / whole) as u64;
        (kernel, up_to_here - std::mem::replace(&mut shared, up_to_here))
    })
}

pub(in crate::report::list) fn by_kernel(inventory: &Inventory) -> Vec<KernelSize<'_>> {
    let mut kernels: Vec<KernelSize> = Vec::new();
    let mut index_of: HashMap<&str, usize> = HashMap::default();
    let mut occurrences: BTreeMap<Target, Vec<Occurrence>> = BTreeMap::new();
    for binary in &inventory.binaries {
        let mut indexes = Vec::new();
        for name in binary.names() {
            indexes.push(*index_of.entry(name).or_insert_with(|| {
                kernels.push(KernelSize { name, ..KernelSize::default() });
                kernels.len() - 1
            }));
        }
        for image in binary.images() {
            let of_target = occurrences.entry(image.target).or_default();
            for (at, (id, cost_bytes)) in shares(image, Weight::of(image).whole_bytes).enumerate() {
                of_target.push(Occurrence {
                    kernel: indexes[id as usize],
                    is_relocatable: image.role == Role::Relocatable,
                    kind: image.kind,
                    bytes: image.bodies.get(at).map_or(0, |body| body.bytes),
                    cost_bytes,
                });
            }
        }
    }
    for mut of_target in occurrences.into_values() {
        of_target.sort_unstable();
        for of_kernel in of_target.chunk_by(|a, b| a.kernel == b.kernel) {
            kernels[of_kernel[0].kernel].add_target(of_kernel);
        }
    }
    kernels.sort_unstable_by_key(|kernel| (Reverse(kernel.bytes), kernel.name));
    kernels
}

impl KernelSize<'_> {
    fn add_target(&mut self, occurrences: &[Occurrence]) {
        self.targets += 1;
        let sort = |it: &Occurrence| (it.is_relocatable, it.kind);
        for copies in occurrences.chunk_by(|a, b| sort(a) == sort(b)) {
            let spare = if copies[0].is_relocatable { 0 } else { copies.len() - 1 };
            self.copies = self.copies.max(spare + 1);
            for (index, copy) in copies.iter().enumerate() {
                self.bytes += u64::from(copy.bytes);
                self.cost_bytes = self.cost_bytes.saturating_add(copy.cost_bytes);
                if index < spare {
                    self.repeated_bytes += u64::from(copy.bytes);
                    self.repeated_cost_bytes =
                        self.repeated_cost_bytes.saturating_add(copy.cost_bytes);
                }
            }
        }
    }
}

pub(super) fn by_template(kernels: &[KernelSize<'_>], demangler: Demangler) -> Vec<TemplateSize> {
    let names: Vec<_> = kernels.iter().map(|kernel| kernel.name).collect();
    let mut totals: HashMap<String, TemplateSize> = HashMap::default();
    for (kernel, template) in kernels.iter().zip(demangler.map(&names, |_, name| template(name))) {
        let total = totals.entry(template).or_default();
        total.kernels += 1;
        total.bytes += kernel.bytes;
        total.cost_bytes = total.cost_bytes.saturating_add(kernel.cost_bytes);
    }
    let named = |(template, total)| TemplateSize { template, ..total };
    let mut templates: Vec<_> = totals.into_iter().map(named).collect();
    templates
        .sort_unstable_by(|a, b| (b.cost_bytes, &a.template).cmp(&(a.cost_bytes, &b.template)));
    templates
}
