//! Finds and reads the cubins in each piece of a library as it comes.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::decoded::{self, DecodedCubin};
use crate::arch::Target;
use crate::inventory::{Body, Depth};
use crate::read::bundle::{Stored, fatbin};
use crate::read::codec::{Decoder, Packed};
use crate::read::image::cubin;
use crate::read::package::inflate::writer::{Sieve, Sifted};
use crate::read::storage::lock;

/// A smaller one costs more in calls than it saves in pages.
const SMALLEST_HOLE: usize = 64 << 10;
/// So that what is kept of a hole is far smaller than the hole.
const HOLE_PER_KERNEL: usize = 4 << 10;

/// What a scan will ask of cubins.
#[derive(Clone, Copy)]
pub(crate) struct EarlyWork<'a> {
    pub(crate) finds_bodies: bool,
    /// The GPUs whose cubins it decodes in full, or an empty list for all. `None` if it may decode
    /// none in full, or needs more of them than names and bodies.
    pub(crate) decodes_for: Option<&'a [Target]>,
}

pub(super) struct Cubin {
    /// Where its entry starts in the library.
    pub(super) entry: usize,
    /// Where its stored bytes lie.
    pub(super) place: Range<usize>,
    pub(super) kept: Kept,
}

pub(super) enum Kept {
    Bodies(Box<[Body]>),
    Decoded(Box<DecodedCubin>),
}

pub(in crate::read::package) struct EarlyReader<'a> {
    work: EarlyWork<'a>,
    decoder: Decoder<'a>,
    cubins: Mutex<Vec<Cubin>>,
}

impl Sieve for EarlyReader<'_> {
    fn sift(&self, offset: u64, bytes: &[u8], spare: &mut [u8]) -> Sifted {
        let mut sifted = Sifted::default();
        for (place, entry) in fatbin::cubins(bytes).filter(|it| it.0.len() > SMALLEST_HOLE) {
            let Ok(stored) = entry.stored() else { continue };
            if place.end > bytes.len() {
                sifted.unfinished = matches!(stored, Stored::Plain(_)).then_some(place);
                break;
            }
            let read = match stored {
                Stored::Plain(cubin) => self.read_code(cubin),
                Stored::Packed(packed) if self.is_decoded(entry) => self.decode(packed, spare),
                Stored::Packed(_) => None,
            };
            let Some((hole, kept)) = read else { continue };
            let start = place.start + entry.header.len();
            sifted.holes.extend((!hole.is_empty()).then(|| start + hole.start..start + hole.end));
            let [entry, start] = [place.start, start].map(|at| offset as usize + at);
            let place = start..start + stored.raw().len();
            lock(&self.cubins).push(Cubin { entry, place, kept });
        }
        sifted
    }
}

impl<'a> EarlyReader<'a> {
    pub(in crate::read::package) fn new(work: EarlyWork<'a>, decoder: Decoder<'a>) -> Self {
        Self { work, decoder, cubins: Mutex::default() }
    }

    pub(super) fn finish(self) -> Vec<Cubin> {
        self.cubins.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    fn read_code(&self, bytes: &[u8]) -> Option<(Range<usize>, Kept)> {
        let code = cubin::code_range(bytes).ok().filter(|code| code.len() >= SMALLEST_HOLE)?;
        let depth = if self.work.finds_bodies { Depth::Bodies } else { Depth::Names };
        let kernels = decoded::read(bytes, depth)?.kernels?;
        let bodies = kernels.iter().filter_map(|kernel| kernel.body).collect();
        (kernels.len() <= code.len() / HOLE_PER_KERNEL).then_some((code, Kept::Bodies(bodies)))
    }

    /// A GPU takes a cubin of its own number before any other, whatever else the unit holds.
    fn is_decoded(&self, entry: fatbin::Entry<'_>) -> bool {
        let Ok(Target::Sm(code)) = entry.describe().map(|image| image.target) else { return false };
        let loads = |gpu: &Target| matches!(gpu, Target::Sm(gpu) if gpu.number == code.number);
        self.work.decodes_for.is_some_and(|gpus| gpus.is_empty() || gpus.iter().any(loads))
    }

    fn decode(&self, packed: Packed<'_>, spare: &mut [u8]) -> Option<(Range<usize>, Kept)> {
        DecodedCubin::is_there_room().then_some(())?;
        let cubin = DecodedCubin::read(self.decoder.whole_in(packed, spare)?)?;
        let hole = if cubin.stays { 0..0 } else { 0..packed.stream.len() };
        Some((hole, Kept::Decoded(Box::new(cubin))))
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::arch::NvArch;
    use crate::limits::Limits;
    use crate::read::storage::{Budget, Quota};

    pub(in super::super) const CUBIN: &[u8] =
        include_bytes!("../../../../testdata/cuda/abi8-cuda13-sm_90.cubin");

    /// An entry for `sm_90`, with noise after its cubin so that it is large even if compressed.
    pub(in super::super) fn entry(cubin: &[u8], is_compressed: bool) -> Vec<u8> {
        let noise = std::iter::successors(Some(1_u32), |it| Some(it.wrapping_mul(69_069) + 1));
        let noise = noise.map(|it| (it >> 24) as u8).take(SMALLEST_HOLE);
        let mut payload = Vec::from_iter(cubin.iter().copied().chain(noise));
        let mut header = [0x40_0101_0002, 0, 0, 90 << 32, 0, 0, 0, 0];
        if is_compressed {
            let size = payload.len() as u64;
            payload = zstd::bulk::compress(&payload, 1).unwrap();
            (header[2], header[5], header[7]) = (payload.len() as u64, 0x8000, size);
        }
        header[1] = payload.len() as u64;
        [header.map(u64::to_le_bytes).concat(), payload].concat()
    }

    pub(in super::super) fn with_reader(
        decodes_for: Option<&[Target]>,
        test: impl FnOnce(EarlyReader<'_>),
    ) {
        let limits = &Limits::default();
        let (budget, quota) = (&Budget::default(), Quota::new(limits));
        let decoder = Decoder { budget, expansion: &quota.for_file(0), limits };
        test(EarlyReader::new(EarlyWork { finds_bodies: true, decodes_for }, decoder));
    }

    #[test]
    fn a_cubin_cut_anywhere_is_asked_for_whole_and_then_leaves_a_hole() {
        let bytes = entry(CUBIN, false);
        with_reader(None, |reader| {
            for cut in [64, 1000, bytes.len() - 1] {
                let Sifted { holes, unfinished } = reader.sift(0, &bytes[..cut], &mut []);
                assert_eq!((holes.len(), unfinished), (0, Some(0..bytes.len())));
            }
            let hole = reader.sift(0, &bytes, &mut []).holes.pop();
            assert_eq!(hole, Some(64 + CUBIN.len()..bytes.len()));
        });
    }

    #[test]
    fn a_stream_stays_if_its_cubin_shows_that_it_is_part_of_a_device_link() {
        let program = include_bytes!("../../../../testdata/cuda/rdc-healthy.so");
        let linked = fatbin::cubins(program).find_map(|(_, entry)| match entry.stored() {
            Ok(Stored::Plain(cubin)) => Some(cubin),
            _ => None,
        });
        let unlinked = include_bytes!("../../../../testdata/cuda/relocatable-sm_80.cubin");
        for cubin in [linked.unwrap(), unlinked] {
            with_reader(Some(&[]), |reader| {
                let Sifted { holes, .. } =
                    reader.sift(0, &entry(cubin, true), &mut vec![0; 1 << 20]);
                assert_eq!((holes.len(), reader.finish().len()), (0, 1));
            });
        }
    }

    #[test]
    fn a_stream_is_left_out_only_if_it_is_sure_to_be_decoded_and_fits() {
        let bytes = entry(CUBIN, true);
        let gpu = |name| [Target::Sm(NvArch::parse(name).unwrap())];
        for (gpus, room, is_left_out) in [
            (Some(&[][..]), 1 << 20, true),
            (Some(&gpu("90")), 1 << 20, true),
            (Some(&gpu("90")), SMALLEST_HOLE, false),
            (Some(&gpu("100")), 1 << 20, false),
            (None, 1 << 20, false),
        ] {
            with_reader(gpus, |reader| {
                let hole = reader.sift(0, &bytes, &mut vec![0; room]).holes.pop();
                assert_eq!(hole, is_left_out.then_some(64..bytes.len()), "{gpus:?} {room}");
            });
        }
    }
}
