//! The GPUs that a target would serve, from its name alone.

use super::{AmdId, Gpu, Mode, NvArch, Target, Vendor};

/// Later than any NVIDIA GPU that a list can name.
pub(crate) const FUTURE_NVIDIA: Target = Target::Sm(NvArch::plain(1000));

/// The known GPUs, the target's own, and [`FUTURE_NVIDIA`]. An AMD GPU stands for itself as it
/// ships, unless the target needs xnack on.
pub(crate) fn gpus_served(target: Target) -> Vec<Target> {
    if let Target::Gfx(id) = target {
        let xnack = if id.xnack == Mode::On { Mode::On } else { Mode::Any };
        let gpus = id.gpus().into_iter();
        return gpus.map(|gpu| Target::Gfx(AmdId { xnack, sramecc: Mode::Any, ..gpu })).collect();
    }
    let serves = |gpu: &Target| match (target, *gpu) {
        (Target::Sm(arch) | Target::Lto(arch), Target::Sm(gpu)) => arch.cubin_runs_on(gpu.number),
        (Target::Compute(arch), Target::Sm(gpu)) => arch.ptx_runs_on(gpu.number),
        (Target::Nvptx64, _) => gpu.vendor() == Vendor::Nvidia,
        (Target::Amdgcn | Target::AmdSpirv, _) => gpu.vendor() == Vendor::Amd,
        (Target::Spir64 | Target::Spir64Gen, _) => gpu.vendor() == Vendor::Intel,
        _ => target == Target::Generic || target == *gpu,
    };
    let known = Gpu::known().map(|gpu| gpu.arch);
    let mut gpus: Vec<_> =
        known.chain(Gpu::arch_of(target)).chain([FUTURE_NVIDIA]).filter(serves).collect();
    gpus.sort();
    gpus.dedup();
    gpus
}
