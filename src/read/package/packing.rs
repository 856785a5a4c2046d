//! How a package compresses a file, from which the cost of the file's parts is estimated.

use super::codec::Codec;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Packing {
    pub(crate) codec: Codec,
    /// How far back the codec can find a match.
    pub(crate) window: u64,
    /// Exact for a zip member, and an estimate for a part of a longer stream.
    pub(crate) stored_bytes: u64,
}

/// The same for a run of bytes, and so for any file that lies plainly inside it.
#[derive(Clone, Copy)]
pub(super) struct Compression {
    codec: Codec,
    window: u64,
    stored_per_byte: f64,
}

impl Compression {
    pub(super) fn new(codec: Codec, window: u64, stored: u64, expanded: u64) -> Self {
        Self { codec, window, stored_per_byte: stored as f64 / expanded.max(1) as f64 }
    }

    pub(super) fn of_file(self, size: usize) -> Packing {
        let stored_bytes = (size as f64 * self.stored_per_byte).round() as u64;
        Packing { codec: self.codec, window: self.window, stored_bytes }
    }
}
