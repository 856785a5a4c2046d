//! What the targets in `fuzz/` call. Compiled only with the `fuzzing` feature.

mod binaries;
mod packages;
mod reports;
mod requests;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub use binaries::{bundler, bundles, codecs, host, images, ir};
pub use packages::{packages, scan};
pub use reports::{inventory, names};
pub use requests::{policy, target_lists};

use crate::{Depth, Inventory, Limits, ScanOptions};

/// Tighter than the defaults, so that a bomb costs the fuzzer little and any slow input is a fault.
fn limits() -> Limits {
    Limits { expanded_bytes: 16 << 20, members: 4096, images: 4096, ..Limits::default() }
}

/// Writes a file into a folder of this process's own.
fn write(name: &str, bytes: &[u8]) -> PathBuf {
    static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    let path = FOLDER.path().join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(&path, bytes).unwrap();
    path
}

/// Inside a package, no input can lead to the machine's own files, so every run can be repeated.
fn write_packaged(files: &[(&str, &[u8])]) -> PathBuf {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        // A name that tar cannot hold leaves its file out.
        let _ = archive.append_data(&mut header, name, *bytes);
    }
    write("input.tar", &archive.into_inner().unwrap())
}

fn scan_at(path: &Path, depth: Depth, verify: bool) -> Inventory {
    let options = ScanOptions { depth, verify, jobs: 1, limits: limits(), ..Default::default() };
    crate::scan(&[path], &options)
}

/// The length chooses the mode, which leaves seeds and findings ordinary files.
fn scan_bytes(bytes: &[u8]) -> Inventory {
    let depth = [Depth::Host, Depth::Targets, Depth::Bodies][bytes.len() % 3];
    scan_at(&write_packaged(&[("input", bytes)]), depth, bytes.len() % 5 < 2)
}

/// Makes parallel code run on the fuzzer's own thread.
fn use_one_thread() {
    let _ = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global();
}
