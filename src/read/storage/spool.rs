//! Collects a stream: on the heap while it is small, in an unlinked temporary file otherwise.

use std::fs::File;
use std::io::{self, Write};
use std::ops::Deref;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use memmap2::Mmap;

use super::map_file;
use super::patchwork::Loan;

const LARGEST_ON_HEAP: usize = 2 << 20;
const HEAP_FOR_ALL: usize = 16 << 20;

static HEAP_IN_USE: AtomicUsize = AtomicUsize::new(0);

/// Never waits, so unlike a share of the `Budget` it may be held across parallel work.
#[derive(Default)]
pub(crate) struct Spool {
    heap: Heap,
    file: Option<File>,
}

impl Spool {
    pub(crate) fn finish(self) -> io::Result<Bytes> {
        match &self.file {
            Some(file) => map_file(file).map(Bytes::Mapped).map_err(temporary_folder_error),
            None => Ok(Bytes::Heap(self.heap)),
        }
    }

    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None if self.heap.try_extend(bytes) => return Ok(()),
            None => {
                let file = self.file.insert(tempfile::tempfile()?);
                file.write_all(&std::mem::take(&mut self.heap).0)?;
                file
            }
        };
        file.write_all(bytes)
    }
}

/// Unbuffered: write in large pieces.
impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(bytes).map(|()| bytes.len()).map_err(temporary_folder_error)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn temporary_folder_error(error: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    io::Error::other(format!(
        "cannot use the temporary folder {}: {}; point TMPDIR at a writable one with room",
        folder.display(),
        error.kind()
    ))
}

#[derive(Default)]
pub(crate) struct Heap(Vec<u8>);

impl Heap {
    fn try_extend(&mut self, bytes: &[u8]) -> bool {
        let claim = |used: usize| Some(used + bytes.len()).filter(|&sum| sum <= HEAP_FOR_ALL);
        let fits = self.0.len() + bytes.len() <= LARGEST_ON_HEAP
            && HEAP_IN_USE.fetch_update(Relaxed, Relaxed, claim).is_ok();
        if fits {
            self.0.extend_from_slice(bytes);
        }
        fits
    }
}

impl Drop for Heap {
    fn drop(&mut self) {
        HEAP_IN_USE.fetch_sub(self.0.len(), Relaxed);
    }
}

/// What a `Spool` or `Patchwork` collected.
pub(crate) enum Bytes {
    Heap(Heap),
    Mapped(Mmap),
    /// The map goes first, since the files are then written over.
    Patched {
        map: Mmap,
        _files: Loan,
    },
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Heap(heap) => &heap.0,
            Self::Mapped(map) | Self::Patched { map, .. } => map,
        }
    }
}
