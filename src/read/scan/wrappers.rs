//! Checks that each container which start-up code registers is one that was found.

use super::containers::Layout;
use crate::bytes::Unreadable;
use crate::read::bundle::clang;
use crate::read::host::{Host, Section, records};

/// Reports a registered container that the walk did not find. The units must be in file order.
/// A split library keeps its code elsewhere.
pub(super) fn check<'a>(host: &Host<'a>, is_split: bool, layout: &mut Layout<'a>) {
    for record in records::all(host).filter(|record| record.container != 0) {
        let container = host.at(record.container).ok();
        let is_explained = container.map_or(is_split, |container| {
            let offset = layout.offset_of(container);
            // A bundle with only the host's entry is no unit.
            layout.units.binary_search_by_key(&offset, |unit| unit.offset).is_ok()
                || container.starts_with(clang::MAGIC)
        });
        if !is_explained {
            let problem = Unreadable::because("registered device code is damaged or missing");
            return layout
                .report(container.or(host.at(record.address).ok()).unwrap_or(host.bytes), problem);
        }
    }
}

/// Whether a section of containers was moved to the end of the file, as patchelf does to make room,
/// and left behind the records that lead to it. patchelf fills the old place with `X`.
pub(super) fn was_moved(host: &Host<'_>, section: &Section<'_>) -> bool {
    let Some(first) =
        records::all(host).filter(|it| it.container != 0).min_by_key(|it| it.container)
    else {
        return false;
    };
    // Other tables may have grown over the start of it.
    let last = first.container.saturating_add(section.bytes.len() as u64).saturating_sub(8);
    first.address < section.address
        && host.mapped_at(last).is_some_and(|it| it.starts_with(b"XXXXXXXX"))
}
