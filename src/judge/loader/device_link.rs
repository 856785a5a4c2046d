//! CUDA's device link: what nvlink takes at build time, and what the driver makes of the
//! relocatable copies when no linked image fits.

use foldhash::{HashMap, HashSet};

use super::cuda;
use crate::arch::{NvArch, Suffix, Target};
use crate::inventory::{Binary, CubBuild, Image, Linkage, SymbolDigest, Unit};

/// The images of a relocatable copy that nvlink can use for a linked image. With none, it warns and
/// leaves the object out.
pub(crate) fn inputs(copy: &Unit, linked: Target) -> impl Iterator<Item = &Image> {
    let suits = |arch: NvArch, linked: NvArch| arch.suffix != Suffix::Exact || arch == linked;
    copy.images.iter().filter(move |image| match (image.target, linked) {
        (Target::Sm(arch), Target::Sm(linked)) => {
            arch.cubin_fits(linked.number) && suits(arch, linked)
        }
        (Target::Compute(arch) | Target::Lto(arch), Target::Sm(linked)) => {
            arch.ptx_runs_on(linked.number) && suits(arch, linked)
        }
        (_, linked) => !matches!(linked, Target::Sm(_)),
    })
}

/// Whether a copy is `libcudadevrt`, whose few kernels only the device runtime itself launches.
pub(super) fn is_device_runtime(binary: &Binary, copy: &Unit) -> bool {
    const KERNELS: [&str; 2] = ["_Z16memcpy_3d_device", "_Z16memset_3d_device"];
    let mut kernels = copy.images.iter().flat_map(|image| image.kernels.known()).peekable();
    kernels.peek().is_some()
        && kernels.all(|&id| KERNELS.iter().any(|name| binary.name(id).starts_with(name)))
}

/// What the driver loads for a unit on one GPU.
pub(crate) struct Loaded<'a> {
    /// One image of the unit's own, or else one from each copy that has any.
    parts: Vec<(&'a Unit, usize)>,
    is_relinked: bool,
}

impl<'a> Loaded<'a> {
    pub(crate) fn new(unit: &'a Unit, copies: &[&'a Unit], gpu: u32) -> Self {
        let choice = |unit: &'a Unit| Some((unit, cuda::choice(unit, gpu)?));
        match choice(unit) {
            Some(own) => Self { parts: vec![own], is_relinked: false },
            None => Self {
                parts: copies.iter().copied().filter_map(choice).collect(),
                is_relinked: true,
            },
        }
    }

    /// Whether it has the code of the unit itself, or of one of the unit's copies.
    pub(crate) fn includes(&self, unit: &Unit) -> bool {
        let is_part = self.parts.iter().any(|&(part, _)| std::ptr::eq(part, unit));
        match self.parts[..] {
            [(link, at)] if !self.is_relinked && !is_part => {
                inputs(unit, link.images[at].target).next().is_some()
                    || self.defines_variables_of(unit)
            }
            _ => is_part,
        }
    }

    /// Releases of nvlink differ in what they take, and the linked image shows what one did.
    fn defines_variables_of(&self, unit: &Unit) -> bool {
        let parts = self.linkage().unwrap_or_default();
        let is_defined = |name: &String| {
            let digest = SymbolDigest::of(name.as_bytes());
            parts.iter().any(|part| part.defined.binary_search(&digest).is_ok())
        };
        unit.host.used_variables.iter().any(is_defined)
    }

    /// `None` unless it was read for every part.
    fn linkage(&self) -> Option<Vec<&'a Linkage>> {
        self.parts.iter().map(|&(unit, at)| unit.host.linkage.get(at)?.as_ref()).collect()
    }

    /// The symbols that some kernel can reach and that the driver's link finds no definition for,
    /// sorted. One is enough to fail the link, and with it every kernel.
    pub(crate) fn unresolved(&self) -> Vec<&'a str> {
        let Some(parts) = self.linkage().filter(|_| self.is_relinked) else { return Vec::new() };
        let defined: HashSet<_> = parts.iter().flat_map(|part| &part.defined).collect();
        let mut unresolved: Vec<&str> =
            parts.iter().flat_map(|part| &part.needed).map(String::as_str).collect();
        let digest = |name: &str| SymbolDigest::of(name.as_bytes());
        unresolved.retain(|name| !is_built_in(name) && !defined.contains(&digest(name)));
        if !unresolved.is_empty() {
            let reached = reached_from_kernels(&parts);
            unresolved.retain(|name| reached.contains(&digest(name)));
        }
        unresolved.sort_unstable();
        unresolved.dedup();
        unresolved
    }

    /// What the driver reports as `ptxVersion` for each of its kernels: the lowest of the inputs'.
    pub(crate) fn virtual_architecture(&self) -> Option<u32> {
        self.linkage()?.iter().map(|part| part.virtual_architecture).min()?
    }
}

fn reached_from_kernels(parts: &[&Linkage]) -> HashSet<SymbolDigest> {
    let mut uses: HashMap<_, Vec<_>> = HashMap::default();
    for &(user, used) in parts.iter().flat_map(|part| &part.uses) {
        uses.entry(user).or_default().push(used);
    }
    let (mut reached, mut pending) = (HashSet::default(), vec![None]);
    while let Some(user) = pending.pop() {
        let used = uses.remove(&user).unwrap_or_default();
        pending.extend(used.into_iter().filter(|&used| reached.insert(used)).map(Some));
    }
    reached
}

/// The driver supplies a little of the C library, and system calls under reserved names.
fn is_built_in(symbol: &str) -> bool {
    const C_LIBRARY: [&str; 3] = ["vprintf", "malloc", "free"];
    const RESERVED: [&str; 4] = ["__", "cnp", "cuda", "."];
    // Dynamic parallelism is in `libcudadevrt`, which nvlink takes only for the objects that it keeps.
    const DEVICE_RUNTIME: [&str; 3] = ["__cudaCDP", "cudaLaunchDevice", "cudaGetParameterBuffer"];
    let is_under = |prefix: &&str| symbol.starts_with(prefix);
    C_LIBRARY.contains(&symbol)
        || (RESERVED.iter().any(is_under) && !DEVICE_RUNTIME.iter().any(is_under))
}

/// Whether CUB, told that it runs on a virtual architecture, refuses to launch one of its kernels.
pub(super) fn cub_refuses(kernel: &str, virtual_architecture: u32) -> bool {
    CubBuild::of(kernel).is_some_and(|build| !build.has(virtual_architecture))
}
