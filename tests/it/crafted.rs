//! Writes the wrappers and host files that no compiler would.

use std::fs;

use crate::support::{Run, run_confined};

pub const PTX: u16 = 1;
pub const CUBIN: u16 = 2;
pub const LZ4: u64 = 0x2000;
pub const ZSTD: u64 = 0x8000;
pub const PTX_HEADER: &[u8] = b".version 8.0\n.target sm_80\n";
pub const GFX90A: &str = "hipv4-amdgcn-amd-amdhsa--gfx90a";

/// Runs a command on a file that holds `bytes`, in 512 MiB.
pub fn run_on(bytes: &[u8], arguments: &[&str]) -> Run {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("input");
    fs::write(&path, bytes).unwrap();
    run_confined(
        &[arguments, &["--format", "json", "--jobs", "4", path.to_str().unwrap()]].concat(),
    )
}

#[track_caller]
pub fn assert_refused(bytes: &[u8], arguments: &[&str], reason: &str) {
    let run = run_on(bytes, arguments);
    let is_refused = run.status == 2 && run.stdout.contains(reason);
    assert!(is_refused, "status {}: {:.2000}\n{}", run.status, run.stdout, run.stderr);
}

pub fn words(numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

pub fn put(bytes: &mut [u8], at: usize, value: &[u8]) {
    bytes[at..at + value.len()].copy_from_slice(value);
}

/// A fat binary's entry for `sm_80`. With a `codec`, it claims to expand to `size` bytes.
pub fn entry(kind: u16, codec: u64, payload: &[u8], size: u64) -> Vec<u8> {
    let stored = payload.len() as u64;
    let opening = u64::from(kind) | 0x0101 << 16 | 64 << 32;
    let stream = if codec == 0 { 0 } else { stored };
    [&words(&[opening, stored, stream, 80 << 32, 0, codec, 0, size]), payload].concat()
}

pub fn fat_binary(entries: &[u8]) -> Vec<u8> {
    [b"\x50\xed\x55\xba\x01\0\x10\0", &words(&[entries.len() as u64])[..], entries].concat()
}

/// A bundle whose entries lie at these offsets in `contents`, with these sizes.
pub fn bundle_of(extents: &[(u64, u64)], contents: &[u8]) -> Vec<u8> {
    let table = (32 + extents.len() * (24 + GFX90A.len())) as u64;
    let mut bundle = [b"__CLANG_OFFLOAD_BUNDLE__", &words(&[extents.len() as u64])[..]].concat();
    for &(offset, size) in extents {
        bundle.extend(words(&[table + offset, size, GFX90A.len() as u64]));
        bundle.extend(GFX90A.bytes());
    }
    [&bundle, contents].concat()
}

pub fn bundle(contents: &[u8]) -> Vec<u8> {
    bundle_of(&[(0, contents.len() as u64)], contents)
}

/// A version 3 compressed bundle around a zstd frame, with no hash.
pub fn compressed_bundle(frame: &[u8], size: u64) -> Vec<u8> {
    [b"CCOB\x03\0\x01\0", &words(&[32 + frame.len() as u64, size, 0])[..], frame].concat()
}

/// The header of a zstd frame of `size` bytes, with a window of 1 MiB.
pub fn zstd_header(size: u64) -> Vec<u8> {
    [b"\x28\xb5\x2f\xfd\xc0\x50", &words(&[size])[..]].concat()
}

/// A zstd frame of `start` and then `spaces` spaces, which must be a multiple of 128 KiB.
pub fn zstd_bomb(start: &[u8], spaces: u64) -> Vec<u8> {
    let mut frame = zstd_header(start.len() as u64 + spaces);
    frame.extend(&(start.len() << 3).to_le_bytes()[..3]);
    frame.extend(start);
    frame.extend([2, 0, 0x10, b' '].repeat((spaces >> 17) as usize));
    frame.extend([1, 0, 0]);
    frame
}

/// A kpack archive in which `keys` libraries all use one zstd frame.
pub fn kpack(keys: usize, frame: &[u8]) -> Vec<u8> {
    let slot = |key| (format!("lib{key}.so"), serde_json::json!({"gfx90a": {"ordinal": 0}}));
    let toc: serde_json::Map<_, _> = (0..keys).map(slot).collect();
    let index =
        serde_json::json!({"compression_scheme": "zstd-per-kernel", "zstd_offset": 16, "toc": toc});
    let numbers = words(&[24 + frame.len() as u64, 1 | (frame.len() as u64) << 32]);
    [b"KPAK\x01\0\0\0", &numbers[..], frame, &rmp_serde::to_vec(&index).unwrap()].concat()
}

/// An x86-64 library with these sections, each loaded at its offset. The first is at 64.
pub fn library(sections: &[(&str, &[u8])]) -> Vec<u8> {
    let mut file = vec![0; 64];
    let (mut names, mut table) = (b"\0.shstrtab\0".to_vec(), vec![0; 64]);
    for (name, bytes) in sections {
        let (at, flags) = (file.len() as u64, if *name == ".text" { 6 } else { 2 });
        table.extend(words(&[
            names.len() as u64 | 1 << 32,
            flags,
            at,
            at,
            bytes.len() as u64,
            0,
            1,
            0,
        ]));
        names.extend(name.bytes().chain([0]));
        file.extend(*bytes);
    }
    table.extend(words(&[1 | 3 << 32, 0, 0, file.len() as u64, names.len() as u64, 0, 1, 0]));
    file.extend(names);
    let (table_at, count) = (file.len() as u64, sections.len() as u64 + 2);
    put(&mut file, 0, b"\x7fELF\x02\x01\x01");
    put(&mut file, 16, &words(&[3 | 62 << 16 | 1 << 32, 0, 0, table_at, 64 << 32]));
    put(&mut file, 56, &words(&[64 << 16 | count << 32 | (count - 1) << 48]));
    [file, table].concat()
}
