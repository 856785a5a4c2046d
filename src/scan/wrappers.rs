//! The records through which CUDA and HIP start-up code registers each container.

use super::containers::Layout;
use crate::bytes::{Fields, Parsed, Unreadable};
use crate::host::Host;
use crate::inventory::Role;

pub(super) const SECTIONS: [&[u8]; 2] = [b".nvFatBinSegment", b".hipFatBinSegment"];
const CUDA_MAGIC: [u8; 4] = 0x4662_43b1_u32.to_le_bytes();
const HIP_MAGIC: [u8; 4] = *b"FPIH";
/// A device link's record also lists the objects that went into it.
const VERSION_LINKED: u32 = 2;

/// Pairs relocatable copies with their linked unit, and reports a registered container that the
/// walk did not find. The units must be in file order. A split library keeps its code elsewhere.
pub(super) fn follow<'a>(host: &Host<'a>, is_split: bool, layout: &mut Layout<'a>) {
    let was_clean = layout.problems.is_empty();
    let mut copies_left = layout.units.len();
    for section in SECTIONS.iter().flat_map(|name| host.sections_named(name)) {
        for (index, word) in section.bytes.as_chunks::<8>().0.iter().enumerate() {
            let address = section.address.wrapping_add(index as u64 * 8);
            if !word.starts_with(&CUDA_MAGIC) && !word.starts_with(&HIP_MAGIC) {
                continue;
            }
            // Code that is linked later has no address yet.
            if host.pointer(address.wrapping_add(8)) == Ok(0) {
                continue;
            }
            let container = pointee(host, address.wrapping_add(8)).ok();
            let Some(unit) = container.and_then(|container| unit_at(layout, container)) else {
                let is_excused = match container {
                    Some(container) => container.starts_with(crate::bundle::clang::MAGIC),
                    None => is_split,
                };
                if was_clean && !layout.has_given_up() && !is_excused {
                    layout.report(
                        container.unwrap_or(word),
                        Unreadable::because("registered device code is damaged or missing"),
                    );
                }
                continue;
            };
            if word.u32_at(4) == Ok(VERSION_LINKED)
                && let Ok(list) = host.pointer(address.wrapping_add(16))
            {
                let slots = (0..).map(|index| list.wrapping_add(index * 8));
                let copies: Vec<_> = slots
                    .map_while(|slot| unit_at(layout, pointee(host, slot).ok()?))
                    .take(copies_left)
                    .collect();
                copies_left -= copies.len();
                let linked = layout.units[unit].offset;
                for copy in copies {
                    let copy = &mut layout.units[copy];
                    copy.linked_into = (copy.role == Role::Relocatable).then_some(linked);
                }
            }
        }
    }
}

fn pointee<'a>(host: &Host<'a>, address: u64) -> Parsed<&'a [u8]> {
    host.at(Some(host.pointer(address)?)
        .filter(|&pointer| pointer != 0)
        .ok_or(Unreadable::TRUNCATED)?)
}

fn unit_at(layout: &Layout<'_>, container: &[u8]) -> Option<usize> {
    layout.units.binary_search_by_key(&layout.offset_of(container), |unit| unit.offset).ok()
}
