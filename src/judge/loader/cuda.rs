//! The CUDA driver's choice within a fat binary, as recorded on hardware.

use super::{Demand, Fit, Launch};
use crate::arch::{Driver, NvArch, Suffix, Target, Version};
use crate::inventory::{Codec, Image, Kind, Unit};

/// Cubin before PTX, then the highest architecture, then `a` before plain.
pub(super) fn fit(image: &Image, gpu: u32) -> Option<Fit> {
    let (arch, launch) = match (image.target, image.kind) {
        (Target::Sm(arch), Kind::Cubin) if cubin_runs(image, arch, gpu) => (arch, Launch::Native),
        (Target::Compute(arch), Kind::Ptx | Kind::TileIr | Kind::OptixIr)
            if arch.ptx_runs_on(gpu) =>
        {
            (arch, Launch::Jit)
        }
        (_, Kind::Cubin | Kind::Ptx | Kind::TileIr | Kind::OptixIr) => return None,
        (Target::Sm(arch) | Target::Compute(arch) | Target::Lto(arch), _) => {
            (arch.cubin_runs_on(gpu).then_some(arch)?, Launch::OnceLinked)
        }
        _ => return None,
    };
    let distance = (gpu - arch.number).saturating_mul(3);
    Some(Fit::new(launch, distance.saturating_add(Suffix::Exact as u32 - arch.suffix as u32)))
}

/// The place among a unit's images of the one that the driver loads.
pub(super) fn choice(unit: &Unit, gpu: u32) -> Option<usize> {
    let fits = unit.images.iter().zip(0..).filter_map(|(image, at)| Some((fit(image, gpu)?, at)));
    fits.filter(|(fit, _)| fit.launch != Launch::OnceLinked).min().map(|(_, at)| at)
}

fn cubin_runs(image: &Image, arch: NvArch, gpu: u32) -> bool {
    const ORIN: u32 = 87;
    let orin_takes_desktop_code = gpu == ORIN && image.toolkit >= Some(Version::new(13, 2));
    arch.cubin_runs_on(gpu) || (orin_takes_desktop_code && arch.cubin_fits(gpu))
}

/// The oldest driver that loads an image, and what in the image demands it.
pub(super) fn floor(image: &Image) -> Option<(Driver, Demand)> {
    let format = match image.kind {
        Kind::Ptx => image.version.and_then(|v| Some((Driver::for_ptx(v)?, Demand::Ptx(v)))),
        Kind::TileIr => {
            image.version.and_then(|v| Some((Driver::for_tile_ir(v)?, Demand::TileIr(v))))
        }
        Kind::Cubin => {
            image.toolkit.and_then(|v| Some((Driver::for_toolkit(v)?, Demand::Toolkit(v))))
        }
        _ => return None,
    };
    let codec = (image.codec == Some(Codec::Zstd)).then_some((Driver::FOR_ZSTD, Demand::Zstd));
    let runtime = image.newer_runtime.and_then(|major| {
        Some((Driver::for_toolkit(Version::new(major, 0))?, Demand::Runtime(major)))
    });
    format.max(codec).max(runtime)
}
