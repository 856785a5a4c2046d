//! OptiX-IR, which OptiX compiles for a GPU as the driver does PTX. All but its header is obfuscated.
//!
//! The layout is from what nvcc writes under `-optix-ir`.

use super::Contents;
use crate::arch::{NvArch, Suffix, Target};
use crate::bytes::{Fields, Parsed, Unreadable};
use crate::inventory::{Image, Kind};

/// LTO-IR has it too.
pub(crate) const MAGIC: &[u8] = b"\xed\x43\x4e\x7f";
/// The size of the fixed fields, and the level of IR that is OptiX's.
const FORM: [u8; 4] = [24, 0, 2, 0];
const ARCHITECTURE: u16 = 1;
const LONGEST_HEADER: u32 = 64 << 10;

pub(crate) fn opens(head: &[u8]) -> bool {
    head.starts_with(MAGIC) && head.array(12) == Ok(FORM)
}

/// Nothing that can be read says how much follows it.
pub(crate) fn header(bytes: &[u8]) -> Parsed<&[u8]> {
    bytes.slice(0, bytes.u32_at(20)?.clamp(24, LONGEST_HEADER).into())
}

pub(super) fn read(bytes: &[u8]) -> Parsed<Contents<'_>> {
    // Tags and their values follow, and the architecture comes first: 750 for `compute_75`.
    let tags = header(bytes)?.tail(24)?;
    if tags.u16_at(0)? != ARCHITECTURE {
        return Err(Unreadable::unknown("OptiX-IR header"));
    }
    let arch = NvArch { number: u32::from(tags.u16_at(2)?) / 10, suffix: Suffix::Plain };
    Ok(Contents { image: Image::new(Target::Compute(arch), Kind::OptixIr), kernels: None })
}
