//! Which images are what `--expect` asked the compiler for.

use super::{Fit, Launch, openmp};
use crate::arch::{Selector, Target};
use crate::inventory::{Format, Image, Kind, Runtime};
use crate::judge::loader::Module;

pub(super) fn fit(module: &Module, image: &Image, expected: Target) -> Option<Fit> {
    let is_bare_triple = image.target == expected && expected.lacks_processor();
    let launch = match image.kind {
        // Asking for IR by name is asking for something that does not load.
        Kind::LtoIr if image.target == expected => Launch::Native,
        // A file of bitcode for a bare triple is all that the compiler makes of that triple.
        Kind::Bitcode if is_bare_triple && module.binary.format == Format::Image => Launch::Native,
        Kind::Bitcode if image.target == Target::Generic => Launch::Jit,
        _ if module.runtime == Runtime::OpenMp && openmp::compiles(image, module.binary.format) => {
            Launch::Jit
        }
        Kind::LtoIr | Kind::Bitcode | Kind::Unknown => Launch::OnceLinked,
        Kind::CodeObject if image.unlinked => Launch::OnceLinked,
        Kind::Ptx | Kind::TileIr | Kind::OptixIr | Kind::Spirv => Launch::Jit,
        Kind::Cubin | Kind::CodeObject | Kind::Zebin | Kind::PatchTokens | Kind::Cpu => {
            Launch::Native
        }
    };
    // Asked for `sm_80`, AdaptiveCpp's explicit multipass flow builds only that PTX.
    let is_all_it_builds = module.runtime == Runtime::AdaptiveCpp
        && matches!((expected, image.target), (Target::Sm(asked), Target::Compute(arch)) if asked == arch);
    (is_all_it_builds || meets(image, expected))
        .then(|| Fit::new(launch, u32::from(image.target != expected)))
}

pub(crate) fn meets(image: &Image, expected: Target) -> bool {
    let is_bitcode = image.kind == Kind::Bitcode;
    match (expected, image.target) {
        // The link step makes PTX from the same bitcode, and is told Intel's devices.
        (Target::Compute(asked), Target::Sm(arch)) => is_bitcode && asked == arch,
        (Target::IntelGpu(_), Target::Spir64Gen) => is_bitcode,
        (_, target) => target_meets(target, expected),
    }
}

/// What the selector covers, but that LTO-IR becomes its cubin, and SPIR-V is no AMD processor's code.
pub(crate) fn target_meets(target: Target, expected: Target) -> bool {
    match (expected, target) {
        (Target::Sm(_), Target::Lto(arch)) => Selector(expected).covers(Target::Sm(arch)),
        (Target::Amdgcn, Target::AmdSpirv) => false,
        // Plain PTX is asked for to reach later GPUs, which PTX with a suffix does not.
        (Target::Compute(_), _) => expected == target,
        _ => Selector(expected).covers(target),
    }
}
