//! The parallel inflater, against zlib-rs reading the same stream from front to back.

use std::io::{Read, Write};
use std::sync::LazyLock;

use flate2::Compression;
use flate2::write::DeflateEncoder;

use crate::read::storage::Budget;

// Through a zip archive, a wrong result would be hidden by the fallback to one thread.
#[allow(clippy::duplicate_mod)]
#[path = "../read/package/inflate/mod.rs"]
mod parallel;

const LAST_BLOCK: &[u8] = b"\x03\0";

/// Blocks that depend on nothing before them, and blocks that only copy what came before them. One
/// of each is just enough for a piece.
static FILLERS: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    let noise: Vec<_> =
        (0..30_000_u32).map(|at| crc32fast::hash(&at.to_le_bytes()) as u8).collect();
    let blocks = |level, times| {
        let mut encoder = DeflateEncoder::new(Vec::new(), Compression::new(level));
        encoder.write_all(&noise).and_then(|()| encoder.flush()).unwrap();
        encoder.get_mut().clear();
        encoder.write_all(&noise.repeat(times)).and_then(|()| encoder.flush()).unwrap();
        encoder.get_ref().clone()
    };
    [blocks(0, 18), blocks(6, 264)]
});

/// The size and CRC-32 of a stream that is whole and has nothing after it.
fn in_order(stream: &[u8]) -> Option<(u64, u32)> {
    let mut decoder = flate2::bufread::DeflateDecoder::new(stream);
    let (mut buffer, mut crc) = (vec![0; 1 << 20], crc32fast::Hasher::new());
    loop {
        match decoder.read(&mut buffer).ok()? {
            0 => break,
            length => crc.update(&buffer[..length]),
        }
    }
    decoder.get_ref().is_empty().then(|| (decoder.total_out(), crc.finalize()))
}

/// Deflate blocks, which are put at both cuts of a stream of three pieces.
pub fn inflate(bytes: &[u8]) {
    static POOL: LazyLock<rayon::ThreadPool> =
        LazyLock::new(|| rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap());
    let [stored, copies] = &*FILLERS;
    // After stored blocks a wrong guess is soon right, and after copies it is not.
    let (first, second) = if bytes.len() % 2 == 1 { (stored, copies) } else { (copies, stored) };
    let stream = [stored, copies, bytes, first, second, bytes, first, second, LAST_BLOCK].concat();
    let expected = in_order(&stream);
    let size = expected.map_or(24 << 20, |(size, _)| size);
    let found = POOL.install(|| parallel::inflate(&stream, size, true, None, &Budget::default()));
    // libdeflate takes a few streams that zlib-rs refuses, which leaves them to the member's checksum.
    if let Some((size, crc)) = expected {
        let (found, bytes) = found.map(|(crc, bytes)| (crc, bytes.unwrap())).unwrap();
        assert_eq!((bytes.len() as u64, crc32fast::hash(&bytes), found), (size, crc, crc));
    }
}
