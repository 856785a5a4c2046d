//! Temporary space that several threads fill in any order.
//!
//! A file takes one writer at a time, so the space is dealt out in stripes to several sparse files,
//! whose stripes are then mapped side by side.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::Mutex;

use super::lock;
use super::map::map_stripes;
use super::spool::Bytes;

/// A multiple of every page size.
const STRIPE: u64 = 4 << 20;
const MOST_FILES: u64 = if cfg!(unix) { 8 } else { 1 };
/// Descriptors and maps are scarce, so a file is worth its own only for this much.
const SMALLEST_FILE: u64 = 8 * STRIPE;
const MOST_STRIPES: u64 = 1024;

pub(crate) struct Patchwork {
    files: Vec<Mutex<File>>,
    size: u64,
    stripe: u64,
}

impl Patchwork {
    pub(crate) fn new(size: u64, writers: usize) -> io::Result<Self> {
        let count = (size / SMALLEST_FILE).min(writers as u64).clamp(1, MOST_FILES);
        let files = (0..count).map(|_| tempfile::tempfile().map(Mutex::new));
        let stripe = size.div_ceil(MOST_STRIPES).next_multiple_of(STRIPE).max(STRIPE);
        Ok(Self { files: files.collect::<io::Result<_>>()?, size, stripe })
    }

    pub(crate) fn write_at(&self, mut offset: u64, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let length = (self.stripe - offset % self.stripe).min(bytes.len() as u64);
            let mut file = lock(&self.files[(offset / self.stripe) as usize % self.files.len()]);
            file.seek(SeekFrom::Start(offset))?;
            file.write_all(&bytes[..length as usize])?;
            (offset, bytes) = (offset + length, &bytes[length as usize..]);
        }
        Ok(())
    }

    pub(crate) fn finish(self) -> io::Result<Bytes> {
        let files: Vec<_> = self.files.iter().map(lock).collect();
        files.iter().try_for_each(|file| file.set_len(self.size))?;
        let files: Vec<&File> = files.iter().map(|file| &**file).collect();
        map_stripes(&files, self.stripe as usize).map(Bytes::Mapped)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_written_in_any_order_is_read_as_one() {
        let size = 2 * SMALLEST_FILE + 5;
        let patchwork = Patchwork::new(size, 2).unwrap();
        let places = [size - 4, 2 * STRIPE - 1, STRIPE - 2, 0];
        places.iter().for_each(|&at| patchwork.write_at(at, b"four").unwrap());
        let bytes = patchwork.finish().unwrap();
        assert_eq!(bytes.len() as u64, size);
        assert_eq!(places.map(|at| &bytes[at as usize..][..4]), [b"four"; 4]);
    }
}
