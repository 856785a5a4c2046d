//! What was read early, once the library's section table has confirmed it.

use std::ops::Range;
use std::sync::OnceLock;

use memchr::memmem;

use super::decoded::DecodedCubin;
use super::reader::{Cubin, EarlyReader, Kept};
use crate::bytes::{Parsed, Unreadable};
use crate::inventory::Body;
use crate::read::bundle::fatbin;
use crate::read::host::{Holds, Host, Section};
use crate::read::package::inflate::inflate;
use crate::read::storage::{Budget, Bytes};

/// The cubins of a file that are wholly or partly gone from its bytes.
#[derive(Default)]
pub(crate) struct EarlyCubins<'a> {
    /// The addresses of the file.
    file: Range<usize>,
    /// In order.
    cubins: Vec<Cubin>,
    deflated: &'a [u8],
    /// The file without holes.
    whole: OnceLock<Option<Bytes>>,
}

impl<'a> EarlyCubins<'a> {
    /// `None` unless each is an entry of a whole fat binary in the library's loaded data.
    pub(in crate::read::package) fn confirm(
        reader: EarlyReader<'_>,
        library: &[u8],
        deflated: &'a [u8],
    ) -> Option<Self> {
        let mut cubins = reader.finish();
        cubins.sort_unstable_by_key(|cubin| cubin.entry);
        let mut confirmed = 0;
        if !cubins.is_empty() {
            for section in &Host::parse(library).ok()?.sections {
                let Range { start, end } = place_in(library, section.bytes);
                let first = cubins.partition_point(|it| it.place.end <= start);
                let last = cubins.partition_point(|it| it.place.start < end);
                are_entries(cubins.get(first..last)?, section, library).then_some(())?;
                confirmed += last - first;
            }
        }
        let file = library.as_ptr().addr()..library.as_ptr().addr() + library.len();
        (confirmed == cubins.len()).then(|| Self { file, cubins, deflated, whole: OnceLock::new() })
    }

    fn find(&self, stored: &[u8]) -> Option<&Cubin> {
        let offset = stored.as_ptr().addr().checked_sub(self.file.start)?;
        let index = self.cubins.binary_search_by_key(&offset, |it| it.place.start).ok()?;
        Some(&self.cubins[index])
    }

    /// One for each kernel, if these bytes are a cubin without its code.
    pub(crate) fn bodies(&self, cubin: &[u8]) -> Option<&[Body]> {
        if let Kept::Bodies(bodies) = &self.find(cubin)?.kept { Some(bodies) } else { None }
    }

    /// What an entry's stream held, if that was decoded. It has been charged to the file's expansion.
    pub(crate) fn decoded(&self, stream: &[u8]) -> Option<&DecodedCubin> {
        if let Kept::Decoded(cubin) = &self.find(stream)?.kept { Some(cubin) } else { None }
    }

    /// The true bytes of an entry's stream. This may wait on the thread pool, so call it from one
    /// thread for a file, and hold no share of the budget.
    pub(crate) fn restored<'s>(&'s self, stream: &'s [u8], budget: &Budget) -> Parsed<&'s [u8]> {
        let place = match self.find(stream) {
            Some(Cubin { place, kept: Kept::Decoded(cubin), .. }) if !cubin.stays => place.clone(),
            _ => return Ok(stream),
        };
        let again = || inflate(self.deflated, self.file.len() as u64, true, None, budget)?.1;
        let whole = self.whole.get_or_init(again).as_ref();
        let no_room = "there is no room to unpack it; point TMPDIR at a folder with more";
        Ok(&whole.ok_or(Unreadable::because(no_room))?[place])
    }
}

fn place_in(library: &[u8], part: &[u8]) -> Range<usize> {
    let start = part.first().and_then(|it| library.element_offset(it)).unwrap_or(0);
    start..start + part.len()
}

fn are_entries(mut cubins: &[Cubin], section: &Section<'_>, library: &[u8]) -> bool {
    let (is_loaded, mut at) = (section.holds == Holds::Data && section.address != 0, 0);
    while is_loaded
        && !cubins.is_empty()
        && let Some(skipped) = memmem::find(&section.bytes[at..], fatbin::OPENING)
        && let Ok((entries, length)) = fatbin::parse(&section.bytes[at + skipped..])
    {
        at += skipped + length;
        for entry in entries {
            if cubins.first().is_some_and(|it| it.entry == place_in(library, entry.header).start) {
                cubins = &cubins[1..];
            }
        }
    }
    cubins.is_empty()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::read::package::early::reader::tests::{CUBIN, entry, with_reader};
    use crate::read::package::inflate::writer::Sieve;

    #[test]
    fn an_entry_outside_a_library_is_not_confirmed() {
        let bytes = entry(CUBIN, false);
        with_reader(None, |reader| {
            assert_eq!(reader.sift(0, &bytes, &mut []).holes.len(), 1);
            assert!(EarlyCubins::confirm(reader, &bytes, &[]).is_none());
        });
    }
}
