//! NVVM's container, in which all but the header is obfuscated. It holds OptiX-IR, which OptiX
//! compiles for a GPU as the driver does PTX, or LTO-IR, which only a linker takes.
//!
//! The layout is from what nvcc writes under `-optix-ir` and `-ltoir`.

use super::Contents;
use crate::arch::{NvArch, Suffix, Target};
use crate::bytes::{Fields, Parsed, Unreadable};
use crate::inventory::{Image, Kind};

pub(crate) const MAGIC: &[u8] = b"\xed\x43\x4e\x7f";
const ARCHITECTURE: u16 = 1;
/// The tag that `lto_90a` adds, with its value. Nothing tells `lto_100f` from `lto_100`.
const EXACT: [u8; 4] = [0x20, 0, 1, 0];
const LONGEST_HEADER: u32 = 64 << 10;

pub(crate) fn kind_of(head: &[u8]) -> Option<Kind> {
    // The size of the fixed fields, and the level of the IR.
    match head.array(12).ok().filter(|_| head.starts_with(MAGIC))? {
        [24, 0, 1, 0] => Some(Kind::LtoIr),
        [24, 0, 2, 0] => Some(Kind::OptixIr),
        _ => None,
    }
}

/// Nothing that can be read says how much follows it.
pub(crate) fn header(bytes: &[u8]) -> Parsed<&[u8]> {
    bytes.slice(0, bytes.u32_at(20)?.clamp(24, LONGEST_HEADER).into())
}

pub(super) fn read(bytes: &[u8], kind: Kind) -> Parsed<Contents<'_>> {
    // Tags and their values follow, and the architecture comes first: 750 for `compute_75`.
    let tags = header(bytes)?.tail(24)?;
    if tags.u16_at(0)? != ARCHITECTURE {
        return Err(Unreadable::unknown("NVVM header"));
    }
    let suffix = if tags.as_chunks().0.contains(&EXACT) { Suffix::Exact } else { Suffix::Plain };
    let arch = NvArch { number: u32::from(tags.u16_at(2)?) / 10, suffix };
    let image = match kind {
        Kind::LtoIr => Image { device_functions: true, ..Image::new(Target::Lto(arch), kind) },
        _ => Image::new(Target::Compute(arch), kind),
    };
    Ok(Contents { image, kernels: None })
}
