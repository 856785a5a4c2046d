//! Maps files into memory.

use std::fs::File;
use std::io;

use memmap2::Mmap;

/// Maps a whole file for reading.
#[allow(unsafe_code)]
pub(crate) fn map_file(file: &File) -> io::Result<Mmap> {
    // SAFETY: the map is read-only and every parser checks its own bounds. Another process that
    // rewrites the file meanwhile can give us mixed bytes, which linkers risk too. The walk
    // reports a file that changed, and `catch_file_signals` one that was cut short.
    unsafe { Mmap::map(file) }
}

/// Maps the first `length` bytes of some files as one, in which each stripe comes from the next
/// file in turn. Only Unix takes more than one.
#[allow(unsafe_code)]
pub(super) fn map_stripes(files: &[File], stripe: usize, length: usize) -> io::Result<Mmap> {
    // SAFETY: as in `map_file`.
    let map = unsafe { memmap2::MmapOptions::new().len(length).map(&files[0]) }?;
    #[cfg(unix)]
    for (number, part) in map.chunks(stripe).enumerate().filter(|it| it.0 % files.len() > 0) {
        let file = std::os::fd::AsRawFd::as_raw_fd(&files[number % files.len()]);
        let (at, flags) = (part.as_ptr().cast_mut().cast(), libc::MAP_SHARED | libc::MAP_FIXED);
        let offset = libc::off_t::try_from(number * stripe).map_err(io::Error::other)?;
        // SAFETY: this replaces only pages of our own map, which nobody has read yet, and which
        // unmaps its whole range when it is dropped.
        if unsafe { libc::mmap(at, part.len(), libc::PROT_READ, flags, file, offset) } != at {
            return Err(io::Error::last_os_error());
        }
    }
    #[cfg(not(unix))]
    let _ = stripe;
    Ok(map)
}

/// Unmaps a file. Dropping a large one's pages is a quarter of the time to list its targets, so
/// the pool shares that work; hold no share of the budget.
#[allow(unsafe_code)]
pub(crate) fn unmap_file(map: Mmap) {
    #[cfg(target_os = "linux")]
    {
        use rayon::prelude::*;
        const PIECE_BYTES: usize = 32 << 20;
        (0..map.len() / PIECE_BYTES).into_par_iter().for_each(|piece| {
            let advice = memmap2::UncheckedAdvice::DontNeed;
            // SAFETY: we own the map, so nothing borrows its bytes, and it has no changes to lose.
            let _ = unsafe { map.unchecked_advise_range(advice, piece * PIECE_BYTES, PIECE_BYTES) };
        });
    }
    drop(map);
}

/// How part of a mapped file will be read.
#[derive(Clone, Copy)]
pub(crate) enum Access {
    /// A page here and there, so the system should not read around each.
    Scattered,
    /// All of it, so the system may start on that.
    Soon,
    /// Most of it, so the system may use huge pages, which are quicker to fill and to map.
    Throughout,
}

/// Tells the system how a file's bytes will be read, if they come from the disk.
#[derive(Clone, Copy, Default)]
pub(crate) struct Adviser {
    pub(crate) is_on_disk: bool,
}

impl Adviser {
    pub(crate) fn advise(self, bytes: &[u8], access: Access) {
        if self.is_on_disk {
            advise(bytes, access);
        }
    }
}

#[allow(unsafe_code)]
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
fn advise(bytes: &[u8], access: Access) {
    #[cfg(target_os = "linux")]
    {
        // Linux reads no more for one request than the disk's read-ahead, which is at least this.
        const PIECE_BYTES: usize = 128 << 10;
        // The system's usual way reads a smaller part as quickly.
        const LARGE_BYTES: usize = 4 << 20;
        let (advice, piece) = match access {
            Access::Scattered | Access::Throughout if bytes.len() < LARGE_BYTES => return,
            Access::Scattered => (libc::MADV_RANDOM, usize::MAX),
            Access::Soon => (libc::MADV_WILLNEED, PIECE_BYTES),
            Access::Throughout => (libc::MADV_HUGEPAGE, usize::MAX),
        };
        for piece in bytes.chunks(piece) {
            // SAFETY: no such advice changes a byte, and the page that a slice starts in is mapped.
            unsafe {
                let before = piece.as_ptr().addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
                let start = piece.as_ptr().wrapping_sub(before);
                libc::madvise(start.cast_mut().cast(), before + piece.len(), advice);
            }
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    /// Whether Linux shows a flag for a new map, once it has had some advice.
    fn is_flagged(is_on_disk: bool, bytes: u64, access: Access, flag: &str) -> bool {
        let file = tempfile::tempfile().unwrap();
        file.set_len(bytes).unwrap();
        let map = map_file(&file).unwrap();
        Adviser { is_on_disk }.advise(&map[1..], access);
        let maps = std::fs::read_to_string("/proc/self/smaps").unwrap();
        let start = format!("{:x}-", map.as_ptr().addr());
        let mut own = maps.lines().skip_while(|line| !line.starts_with(&start));
        let flags = own.find(|line| line.starts_with("VmFlags:")).unwrap();
        flags.split(' ').any(|it| it == flag)
    }

    #[test]
    fn only_a_large_part_of_a_file_on_disk_is_advised() {
        let has_huge_pages = std::path::Path::new("/sys/kernel/mm/transparent_hugepage").exists();
        for (access, flag, is_known) in
            [(Access::Scattered, "rr", true), (Access::Throughout, "hg", has_huge_pages)]
        {
            assert_eq!(is_flagged(true, 8 << 20, access, flag), is_known, "{flag}");
            assert!(!is_flagged(true, 1 << 20, access, flag), "{flag}");
            assert!(!is_flagged(false, 8 << 20, access, flag), "{flag}");
        }
    }
}
