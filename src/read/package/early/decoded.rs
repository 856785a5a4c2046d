//! What is kept of a compressed cubin until its library is scanned.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::inventory::{Body, Depth, Image, Kind};
use crate::read::image::source::Source;
use crate::read::image::{self, Contents, Kernel, cubin};

/// Past this, cubins are left for the scan, which keeps each name only once.
const HEAP_FOR_ALL: usize = 16 << 20;
/// What a cubin takes besides its kernels, and a kernel besides its name.
const CUBIN_BYTES: usize = 512;
const KERNEL_BYTES: usize = 64;

static HEAP_IN_USE: AtomicUsize = AtomicUsize::new(0);

pub(crate) struct DecodedCubin {
    image: Image,
    kernels: Vec<(Vec<u8>, Option<Body>)>,
    pub(crate) source: Source,
    /// It is plainly part of a device link, whose symbols may be read later, so its stream is stored.
    pub(super) stays: bool,
    heap: usize,
}

impl DecodedCubin {
    pub(super) fn is_there_room() -> bool {
        HEAP_IN_USE.load(Relaxed) < HEAP_FOR_ALL
    }

    pub(super) fn read(bytes: &[u8]) -> Option<Self> {
        let Contents { image, kernels } = read(bytes, Depth::Bodies)?;
        let kernels = kernels?;
        let heap =
            CUBIN_BYTES + kernels.iter().map(|it| it.name.len() + KERNEL_BYTES).sum::<usize>();
        (heap <= HEAP_FOR_ALL / 8).then_some(())?;
        HEAP_IN_USE.fetch_add(heap, Relaxed);
        let kernels = kernels.iter().map(|it| (it.name.into(), it.body)).collect();
        let source = Source::in_symbols(cubin::string_tables(bytes));
        let stays = image.unlinked || cubin::names_nvlink(bytes);
        Some(Self { image, kernels, source, stays, heap })
    }

    pub(crate) fn contents(&self) -> Contents<'_> {
        let kernels =
            self.kernels.iter().map(|(name, body)| Kernel { body: *body, ..Kernel::named(name) });
        Contents { image: self.image.clone(), kernels: Some(kernels.collect()) }
    }
}

impl Drop for DecodedCubin {
    fn drop(&mut self) {
        HEAP_IN_USE.fetch_sub(self.heap, Relaxed);
    }
}

/// A cubin that has any fault is stored whole, and reported when it is read again.
pub(super) fn read(bytes: &[u8], depth: Depth) -> Option<Contents<'_>> {
    image::kind_of(bytes).filter(|&kind| kind == Kind::Cubin)?;
    image::read(bytes, Kind::Cubin, None, depth, true).ok()?
}
