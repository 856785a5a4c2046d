//! Temporary space that several threads fill in any order.
//!
//! A file takes one writer at a time, so the space is dealt out in stripes to several sparse files,
//! whose stripes are then mapped side by side. Writing over a file is much quicker than filling a
//! new one, whose pages the system must find and clear, so the files are then kept as [`Spares`].
//! Those with holes are not used again. They are closed by the next patchwork, or after the scan.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use super::lock;
use super::map::map_stripes;
use super::spool::Bytes;

/// A multiple of every page size.
const STRIPE: u64 = 4 << 20;
const MOST_FILES: u64 = if cfg!(unix) { 8 } else { 1 };
/// Descriptors and maps are scarce, so a file is worth its own only for this much.
const SMALLEST_FILE: u64 = 8 * STRIPE;
const MOST_STRIPES: u64 = 1024;

/// The files of each patchwork that is no longer read.
#[derive(Clone, Default)]
pub(crate) struct Spares(Arc<Mutex<Vec<Spare>>>);

#[derive(Default)]
struct Spare {
    files: Vec<File>,
    has_holes: bool,
}

impl Spares {
    /// Closing a file frees its pages, which takes long enough to leave to the pool.
    pub(crate) fn release(&self) {
        lock(&self.0).drain(..).flat_map(|it| it.files).for_each(|it| rayon::spawn(|| drop(it)));
    }
}

/// Files that become spares when this is dropped.
pub(crate) struct Loan(Spare, Spares);

impl Drop for Loan {
    fn drop(&mut self) {
        lock(&self.1.0).push(std::mem::take(&mut self.0));
    }
}

pub(crate) struct Patchwork {
    files: Vec<Mutex<File>>,
    size: u64,
    stripe: u64,
    is_blank: bool,
    written: AtomicU64,
    spares: Spares,
}

impl Patchwork {
    pub(crate) fn new(size: u64, writers: usize, spares: &Spares) -> io::Result<Self> {
        // Each write spans stripes, so writers would still meet if they had only one file each.
        let wanted = if writers > 1 { 3 * writers as u64 } else { 1 };
        let count = (size / SMALLEST_FILE).min(wanted).clamp(1, MOST_FILES);
        let spare = lock(&spares.0).pop();
        // Closing is not left to the pool here: a busy one would let every member's files pile up.
        let mut files = spare.filter(|it| !it.has_holes).unwrap_or_default().files;
        let is_blank = files.is_empty();
        while files.len() < count as usize {
            files.push(tempfile::tempfile()?);
        }
        let stripe = size.div_ceil(MOST_STRIPES).next_multiple_of(STRIPE).max(STRIPE);
        let files = files.into_iter().map(Mutex::new).collect();
        Ok(Self { files, size, stripe, is_blank, written: 0.into(), spares: spares.clone() })
    }

    /// Whether what is not written holds zeros, and not arbitrary bytes.
    pub(crate) fn is_blank(&self) -> bool {
        self.is_blank
    }

    pub(crate) fn write_at(&self, mut offset: u64, mut bytes: &[u8]) -> io::Result<()> {
        self.written.fetch_add(bytes.len() as u64, Relaxed);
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
        let open = |file: Mutex<File>| file.into_inner().unwrap_or_else(PoisonError::into_inner);
        let files: Vec<_> = self.files.into_iter().map(open).collect();
        for file in &files {
            // A spare is never shortened, since that frees its pages while the reader waits.
            file.set_len(file.metadata()?.len().max(self.size))?;
        }
        let length = self.size.try_into().map_err(io::Error::other)?;
        let map = map_stripes(&files, self.stripe as usize, length)?;
        let has_holes = self.written.into_inner() < self.size;
        Ok(Bytes::Patched { map, _files: Loan(Spare { files, has_holes }, self.spares) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(size: u64, text: &[u8; 4], spares: &Spares) -> Bytes {
        let patchwork = Patchwork::new(size, 2, spares).unwrap();
        patchwork.write_at(0, &vec![1; size as usize]).unwrap();
        let places = [size - 4, 2 * STRIPE - 1, STRIPE - 2, 0];
        places.iter().for_each(|&at| patchwork.write_at(at, text).unwrap());
        let bytes = patchwork.finish().unwrap();
        assert_eq!(bytes.len() as u64, size);
        assert_eq!(places.map(|at| &bytes[at as usize..][..4]), [text; 4]);
        bytes
    }

    #[test]
    fn what_is_written_in_any_order_is_read_as_one_in_files_of_any_past() {
        let spares = &Spares::default();
        for (size, text) in
            [(3 * STRIPE, b"zero"), (2 * SMALLEST_FILE + 5, b"four"), (3 * STRIPE, b"five")]
        {
            filled(size, text, spares);
            assert_eq!(lock(&spares.0).len(), 1);
        }
    }

    #[test]
    fn only_new_files_are_blank_and_those_with_holes_are_not_used_again() {
        let spares = &Spares::default();
        let new = || Patchwork::new(STRIPE, 2, spares).unwrap();
        assert!(new().finish().unwrap().iter().all(|&byte| byte == 0));
        assert!(new().is_blank());
        filled(3 * STRIPE, b"four", spares);
        assert!(!new().is_blank());
    }

    #[test]
    fn files_with_holes_do_not_pile_up() {
        let spares = &Spares::default();
        for _ in 0..3 {
            let patchwork = Patchwork::new(STRIPE, 2, spares).unwrap();
            assert_eq!(lock(&spares.0).len(), 0);
            patchwork.finish().unwrap();
            assert_eq!(lock(&spares.0).len(), 1);
        }
    }

    #[test]
    fn files_that_are_still_read_are_not_written_over() {
        let spares = &Spares::default();
        let first = filled(3 * STRIPE, b"four", spares);
        filled(3 * STRIPE, b"five", spares);
        assert_eq!(&first[..4], b"four");
    }
}
