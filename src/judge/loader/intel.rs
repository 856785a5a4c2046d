//! What Intel's GPU driver does with an image, through Level Zero or OpenCL.

use super::{Fit, Launch, Refusal};
use crate::arch::{IntelIp, Target};
use crate::inventory::{Image, Kind, Naming};

/// GPUs before Xe stayed with a driver that still loads patch tokens.
const FIRST_WITHOUT_PATCH_TOKENS: u16 = 12;

/// Machine code before SPIR-V.
pub(super) fn fit(image: &Image, gpu: IntelIp) -> Option<Fit> {
    let is_ir = matches!(image.kind, Kind::Bitcode | Kind::Unknown);
    let fit =
        |launch, distance| Fit::new(if is_ir { Launch::OnceLinked } else { launch }, distance);
    let compiled = image.ir_fallback.then(|| fit(Launch::Jit, 3));
    match image.target {
        Target::Spir64 => Some(fit(Launch::Jit, 2)),
        Target::IntelGpu(built) if is_found(image, built, gpu) => {
            match refusal(image, built, gpu) {
                None => Some(fit(Launch::Native, u32::from(built != gpu))),
                Some(refusal) => compiled.or(Some(Fit::refused(refusal))),
            }
        }
        // Its devices are named at link time.
        Target::Spir64Gen if image.kind == Kind::Bitcode => Some(Fit::new(Launch::OnceLinked, 1)),
        Target::IntelGpu(_) | Target::Spir64Gen => compiled,
        _ => None,
    }
}

/// In an archive the driver looks only under the GPU's own version and its family's name.
fn is_found(image: &Image, built: IntelIp, gpu: IntelIp) -> bool {
    built == gpu
        || match image.selection.member {
            // Such bitcode was compiled for an alias, which its link keeps.
            None => built.stands_in_for(gpu) && image.kind != Kind::Bitcode,
            Some(Naming::Family) => built.is_filed_for(gpu),
            Some(Naming::Device) => false,
        }
}

fn refusal(image: &Image, built: IntelIp, gpu: IntelIp) -> Option<Refusal> {
    if image.kind == Kind::PatchTokens && gpu.major >= FIRST_WITHOUT_PATCH_TOKENS {
        return Some(Refusal::PatchTokens);
    }
    (!built.runs_on(gpu, image.selection.revision)).then_some(Refusal::Revision)
}
