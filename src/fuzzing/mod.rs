//! What the targets in `fuzz/` call. Compiled only with the `fuzzing` feature.

mod binaries;
mod environment;
mod inflate;
mod packages;
mod reports;
mod requests;

use std::path::PathBuf;
use std::sync::LazyLock;

pub use binaries::{bundler, bundles, codecs, host, images, ir};
pub use environment::environment;
pub use inflate::inflate;
pub use packages::{packages, scan};
pub use reports::{inventory, names};
pub use requests::{policy, target_lists};

pub use crate::read::index::fuzzing::index;
use crate::read::sizes::Weighing;
use crate::{Depth, Inventory, Limits, ScanOptions};

const NEXT_FILE: &[u8] = b"\n>>> ";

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

/// The files of a folder, each of which opens with a line of `>>> ` and its name. Unlike in an
/// archive, they can change length.
fn files_in(bytes: &[u8]) -> Vec<(&str, &[u8])> {
    let starts: Vec<_> = memchr::memmem::find_iter(bytes, NEXT_FILE).chain([bytes.len()]).collect();
    let files = starts.windows(2).filter_map(|pair| {
        let file = &bytes[pair[0] + NEXT_FILE.len()..pair[1]];
        let end = memchr::memchr(b'\n', file)?;
        Some((str::from_utf8(&file[..end]).ok()?, &file[end + 1..]))
    });
    files.collect()
}

/// One file, or a folder.
fn write_input(name: &str, bytes: &[u8]) -> PathBuf {
    match bytes.starts_with(NEXT_FILE) {
        true => write_packaged(&files_in(bytes)),
        false => write_packaged(&[(name, bytes)]),
    }
}

fn options(depth: Depth) -> ScanOptions {
    ScanOptions { depth, jobs: 1, limits: limits(), ..Default::default() }
}

/// The length chooses the mode, which leaves seeds and findings ordinary files.
fn scan_bytes(bytes: &[u8]) -> Inventory {
    let mut options = options([Depth::Host, Depth::Targets, Depth::Bodies][bytes.len() % 3]);
    options.verify = bytes.len() % 5 < 2;
    match (options.depth, bytes.len() % 7) {
        (Depth::Host | Depth::Bodies, 3) => {
            options.only_for = ["sm_90", "gfx90a"].iter().flat_map(|it| it.parse()).collect();
        }
        (Depth::Bodies, 0..3) => {
            options.resources = true;
            options.weighing = Some(Weighing { without: Vec::new() });
        }
        _ => {}
    }
    crate::scan(&[write_input("input", bytes)], &options)
}

/// Makes parallel code run on the fuzzer's own thread.
fn use_one_thread() {
    let _ = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global();
}
