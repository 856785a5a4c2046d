//! Reads the code of a large library's cubins while the library is being inflated.
//!
//! Up to CUDA 12, nvcc leaves most cubins uncompressed, so their code is most of a library, and
//! giving it pages in a temporary file is a quarter of a check. All that we ask of code is each
//! kernel's [`Body`]. So that is found now, and the code is left as a hole of zeros. The rest of the
//! cubin is stored, and read later like any other.
//!
//! The section table comes last, so until then an entry is known only by its looks. If one proves to
//! be anything else, such as part of an appended archive, the library is inflated again in full.

use std::ops::Range;
use std::sync::Mutex;

use memchr::memmem;

use super::inflate::writer::{Sieve, Sifted};
use crate::inventory::{Body, Depth, Kind};
use crate::read::bundle::{Stored, fatbin};
use crate::read::host::{Holds, Host, Section};
use crate::read::image::{self, cubin};
use crate::read::storage::lock;

/// A smaller one costs more in calls than it saves in pages.
const SMALLEST_HOLE: usize = 64 << 10;
/// So that what is kept of a hole is far smaller than the hole.
const HOLE_PER_KERNEL: usize = 4 << 10;

struct Cubin {
    /// In the library.
    place: Range<usize>,
    bodies: Box<[Body]>,
}

#[derive(Default)]
pub(super) struct EarlyReader(Mutex<Vec<Cubin>>);

/// The cubins of a file whose code is gone from its bytes.
#[derive(Default)]
pub(crate) struct EarlyCubins {
    /// The address of the file.
    start: usize,
    /// In order.
    cubins: Vec<Cubin>,
}

impl Sieve for EarlyReader {
    fn sift(&self, offset: u64, bytes: &[u8]) -> Sifted {
        let mut sifted = Sifted::default();
        for (entry, payload) in fatbin::plain_cubins(bytes).filter(|it| it.1.len() > SMALLEST_HOLE)
        {
            let Some(cubin) = bytes.get(payload.clone()) else {
                sifted.unfinished = Some(entry..payload.end);
                break;
            };
            if let Some((code, bodies)) = read(cubin) {
                sifted.holes.push(payload.start + code.start..payload.start + code.end);
                let start = offset as usize + payload.start;
                lock(&self.0).push(Cubin { place: start..start + cubin.len(), bodies });
            }
        }
        sifted
    }
}

/// A cubin that has any fault is stored whole, and reported when it is read again.
fn read(bytes: &[u8]) -> Option<(Range<usize>, Box<[Body]>)> {
    image::kind_of(bytes).filter(|&kind| kind == Kind::Cubin)?;
    let code = cubin::code_range(bytes).ok().filter(|code| code.len() >= SMALLEST_HOLE)?;
    let kernels = image::read(bytes, Kind::Cubin, None, Depth::Bodies, true).ok()??.kernels?;
    let bodies = kernels.iter().map(|kernel| kernel.body).collect::<Option<_>>()?;
    (kernels.len() <= code.len() / HOLE_PER_KERNEL).then_some((code, bodies))
}

impl EarlyReader {
    /// `None` unless each is an entry of a whole fat binary in the library's loaded data.
    pub(super) fn confirm(&self, library: &[u8]) -> Option<EarlyCubins> {
        let mut cubins = std::mem::take(&mut *lock(&self.0));
        cubins.sort_unstable_by_key(|cubin| cubin.place.start);
        let mut confirmed = 0;
        if !cubins.is_empty() {
            for section in &Host::parse(library).ok()?.sections {
                let Range { start, end } = place_in(library, section.bytes);
                let first = cubins.partition_point(|it| it.place.end <= start);
                let last = cubins.partition_point(|it| it.place.start < end);
                are_entries(&cubins[first..last], section, library).then_some(())?;
                confirmed += last - first;
            }
        }
        (confirmed == cubins.len()).then(|| EarlyCubins { start: library.as_ptr().addr(), cubins })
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
            if let Ok(Stored::Plain(payload)) = entry.stored()
                && cubins.first().is_some_and(|it| it.place == place_in(library, payload))
            {
                cubins = &cubins[1..];
            }
        }
    }
    cubins.is_empty()
}

impl EarlyCubins {
    /// One for each kernel, if these bytes are such a cubin.
    pub(crate) fn bodies(&self, cubin: &[u8]) -> Option<&[Body]> {
        let offset = cubin.as_ptr().addr().checked_sub(self.start)?;
        let index = self.cubins.binary_search_by_key(&offset, |it| it.place.start).ok()?;
        Some(&self.cubins[index].bodies)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cubin_cut_anywhere_is_asked_for_whole_and_then_leaves_a_hole() {
        let cubin = include_bytes!("../../../testdata/cuda/abi8-cuda13-sm_90.cubin");
        let size = cubin.len() + SMALLEST_HOLE;
        let mut bytes = [2, 0, 1, 1, 64, 0, 0, 0].to_vec();
        bytes.extend((size as u64).to_le_bytes());
        bytes.resize(64, 0);
        bytes.extend(cubin);
        bytes.resize(64 + size, 1);

        let reader = EarlyReader::default();
        for cut in [64, 1000, bytes.len() - 1] {
            let Sifted { holes, unfinished } = reader.sift(0, &bytes[..cut]);
            assert_eq!((holes.len(), unfinished), (0, Some(0..bytes.len())));
        }
        assert_eq!(reader.sift(0, &bytes).holes.pop(), Some(64 + cubin.len()..bytes.len()));
        assert!(reader.confirm(&bytes).is_none());
    }
}
