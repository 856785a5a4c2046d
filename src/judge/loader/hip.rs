//! HIP's choice within an offload bundle, after `hip_fatbin.cpp` in ROCm's CLR.

use super::{Demand, Fit, Launch};
use crate::arch::{AmdId, Driver, Mode, RocmRefusal, Target, Version};
use crate::inventory::{Image, Kind, ModeBits};

/// The exact processor, then its generic one, then SPIR-V. Related processors never substitute.
pub(super) fn fit(image: &Image, gpu: AmdId) -> Option<Fit> {
    match image.target {
        Target::Gfx(id) => {
            let linked = image.kind == Kind::CodeObject && !image.unlinked;
            Some(Fit::new(
                if linked { Launch::Native } else { Launch::OnceLinked },
                distance(id, gpu)?,
            ))
        }
        Target::AmdSpirv if image.kind == Kind::Spirv => Some(Fit::new(Launch::Jit, 0)),
        Target::AmdSpirv => Some(Fit::new(Launch::OnceLinked, 2)),
        _ => None,
    }
}

/// HIP about to load one bundle.
#[derive(Clone, Copy)]
pub(super) struct Load {
    pub(super) gpu: AmdId,
    pub(super) release: Option<Version>,
    pub(super) bundle_has_generic: bool,
}

impl Load {
    /// Why this release does not load an image that fits the GPU.
    pub(super) fn refusal(self, image: &Image) -> Option<RocmRefusal> {
        let version = code_object_version(image);
        let in_other_mode =
            image.selection.mode_bits.is_some_and(|bits| !bits_agree(bits, self.gpu));
        let is_hidden = image.target == Target::AmdSpirv && self.bundle_has_generic;
        let candidates = [
            (image.bundle_version == Some(1)).then_some(RocmRefusal::FirstCompressedBundle),
            in_other_mode.then_some(RocmRefusal::ModeBits),
            (version == Some(2)).then_some(RocmRefusal::CodeObjectV2),
            (version == Some(3)).then_some(RocmRefusal::CodeObjectV3),
            is_generic(image).then(|| RocmRefusal::of_generic_on(self.gpu)).flatten(),
            is_hidden.then_some(RocmRefusal::SpirvBesideGeneric),
            image.selection.stripped.then_some(RocmRefusal::Stripped),
        ];
        candidates.into_iter().flatten().find(|refusal| refusal.releases().contain(self.release))
    }
}

/// HIP finds that a code object is stripped only once it has chosen it, and tries no SPIR-V then.
pub(super) fn forgo_spirv(picks: &mut [(Fit, &Image)]) {
    let stripped = Fit::refused(super::Refusal::Rocm(RocmRefusal::Stripped));
    if picks.iter().any(|&(fit, _)| fit == stripped) {
        for (fit, _) in picks.iter_mut().filter(|(_, image)| image.target == Target::AmdSpirv) {
            *fit = Fit { distance: 1, ..stripped };
        }
    }
}

pub(super) fn may_be_refused(image: &Image) -> bool {
    image.bundle_version == Some(1)
        || image.selection.stripped
        || code_object_version(image).is_some_and(|version| version <= 3)
        || is_generic(image)
}

pub(super) fn is_generic(image: &Image) -> bool {
    matches!(image.target, Target::Gfx(id) if id.is_generic())
}

pub(super) fn code_object_version(image: &Image) -> Option<u16> {
    image.version.filter(|_| image.kind == Kind::CodeObject).map(|version| version.major)
}

/// A mode that the GPU's name leaves open is the one it ships in.
fn bits_agree(bits: ModeBits, gpu: AmdId) -> bool {
    let sramecc = if gpu.sramecc == Mode::Any { gpu.usual_sramecc() } else { gpu.sramecc };
    let sramecc_matters = gpu.has_sramecc() && sramecc != Mode::Any;
    bits.xnack == (gpu.xnack == Mode::On)
        && (!sramecc_matters || bits.sramecc == (sramecc == Mode::On))
}

pub(crate) fn distance(code: AmdId, gpu: AmdId) -> Option<u32> {
    let exact = code.processor == gpu.processor;
    let runs = code.modes_agree(gpu) && (exact || (code.is_generic() && code.is_generic_for(gpu)));
    runs.then_some(u32::from(!exact))
}

/// The modes in which a GPU must work when the request leaves them open: the one it ships in,
/// and each other that the build has code for.
pub(crate) fn modes(gpu: AmdId, built: &[Target]) -> Vec<AmdId> {
    let required = |asked: Mode, usual: Mode, of: fn(AmdId) -> Mode| {
        let named = |mode| {
            built.iter().any(|target| {
                matches!(*target, Target::Gfx(id) if of(id) == mode && distance(id, gpu).is_some())
            })
        };
        if asked != Mode::Any || !(named(Mode::On) || named(Mode::Off)) {
            return vec![asked];
        }
        [Mode::Off, Mode::On].into_iter().filter(|&mode| mode == usual || named(mode)).collect()
    };
    let sramecc = required(gpu.sramecc, gpu.usual_sramecc(), |id| id.sramecc);
    let xnack = required(gpu.xnack, Mode::Off, |id| id.xnack);
    let with = |xnack| sramecc.iter().map(move |&sramecc| AmdId { sramecc, xnack, ..gpu });
    xnack.into_iter().flat_map(with).collect()
}

/// The oldest ROCm release that loads an image, and what in the image demands it.
pub(super) fn floor(image: &Image) -> Option<(Driver, Demand)> {
    let format = match (image.target, image.kind) {
        (Target::AmdSpirv, Kind::Spirv) => Some((Driver::FOR_PORTABLE_AMD_CODE, Demand::Spirv)),
        (Target::Gfx(id), Kind::CodeObject) if id.is_generic() => {
            Some((Driver::FOR_PORTABLE_AMD_CODE, Demand::GenericProcessor))
        }
        (_, Kind::CodeObject) => {
            image.version.and_then(|v| Some((Driver::for_code_object(v)?, Demand::CodeObject(v))))
        }
        _ => return None,
    };
    let bundle = |v| (Driver::for_compressed_bundle(v), Demand::CompressedBundle(v));
    format.max(image.bundle_version.map(bundle))
}
