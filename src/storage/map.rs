//! The crate's only unsafe code.

use std::fs::File;
use std::io;

use memmap2::Mmap;

/// Maps a whole file for reading.
#[allow(unsafe_code)]
pub(crate) fn map_file(file: &File) -> io::Result<Mmap> {
    // SAFETY: the map is read-only and every parser checks its own bounds. Another process that
    // rewrites the file meanwhile can give us mixed bytes, or end the run with SIGBUS by
    // truncating it; linkers accept the same risk. The walk reports a file that changed.
    unsafe { Mmap::map(file) }
}
