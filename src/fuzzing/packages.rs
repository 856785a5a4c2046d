//! Package formats on their own, and the whole scan.

use super::{limits, reports, scan_bytes, use_one_thread, write_input};
use crate::read::package::{self, Arguments, Exclusions, File, Place, Root, Settings, Visitor};
use crate::read::storage::{Budget, Quota};

/// Wants every file, and reads none.
struct Idle;

impl Visitor for Idle {
    fn wants(&self, _: &[u8]) -> bool {
        true
    }
    fn file(&self, _: File<'_>) {}
    fn problem(&self, _: Place, _: String) {}
}

/// Any package, or the folder of a container image.
pub fn packages(bytes: &[u8]) {
    use_one_thread();
    let path = write_input("input.whl", &with_tar_checksums(bytes));
    let (limits, budget) = (&limits(), &Budget::default());
    let settings = Settings {
        limits,
        exclude: &Exclusions::default(),
        root: &Root::default(),
        budget,
        quota: &Quota::new(limits),
    };
    package::walk(Arguments::of(&[path]), &settings, &Idle);
}

/// Otherwise nearly every change to a tar header would stop at its checksum.
fn with_tar_checksums(bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for block in bytes.chunks_exact_mut(512).filter(|block| block[257..].starts_with(b"ustar")) {
        block[148..156].fill(b' ');
        let sum: u32 = block.iter().copied().map(u32::from).sum();
        block[148..155].copy_from_slice(format!("{sum:06o}\0").as_bytes());
    }
    bytes
}

/// Any file or folder, through the scan, the rules and every report.
pub fn scan(bytes: &[u8]) {
    use_one_thread();
    reports::judge_and_write(&scan_bytes(bytes));
}
