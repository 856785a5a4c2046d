//! The records through which CUDA and HIP start-up code registers each container.

use super::containers::Layout;
use crate::bundle::clang;
use crate::bytes::Unreadable;
use crate::host::Host;

pub(super) const SECTIONS: [&[u8]; 2] = [b".nvFatBinSegment", b".hipFatBinSegment"];
const MAGICS: [&[u8]; 2] = [&0x4662_43b1_u32.to_le_bytes(), b"FPIH"];

/// Reports a registered container that the walk did not find. The units must be in file order.
/// A split library keeps its code elsewhere.
pub(super) fn check<'a>(host: &Host<'a>, is_split: bool, layout: &mut Layout<'a>) {
    let words = SECTIONS.iter().flat_map(|name| host.sections_named(name)).flat_map(|section| {
        let addresses = (0..).map(|index| section.address.wrapping_add(index * 8));
        section.bytes.as_chunks::<8>().0.iter().zip(addresses)
    });
    let records = words.filter(|(word, _)| MAGICS.iter().any(|magic| word.starts_with(magic)));
    for (record, address) in records {
        let pointer = host.pointer(address.wrapping_add(8));
        // Code that is linked later has no address yet.
        if pointer == Ok(0) {
            continue;
        }
        let container = pointer.and_then(|pointer| host.at(pointer)).ok();
        let is_explained = container.map_or(is_split, |container| {
            let offset = layout.offset_of(container);
            // A bundle with only the host's entry is no unit.
            layout.units.binary_search_by_key(&offset, |unit| unit.offset).is_ok()
                || container.starts_with(clang::MAGIC)
        });
        if !is_explained {
            let problem = Unreadable::because("registered device code is damaged or missing");
            return layout.report(container.unwrap_or(record), problem);
        }
    }
}
