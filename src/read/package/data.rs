//! A member's bytes, and how its package compresses them.

use std::ops::{Deref, Range};
use std::sync::{Arc, OnceLock};

use super::codec::Codec;
use crate::read::storage::Bytes;

/// Holds for a run of bytes, and so for any file that lies plainly inside it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Packing {
    pub(crate) codec: Codec,
    /// How far back the codec can find a match.
    pub(crate) window: u64,
    stored_per_byte: f64,
}

impl Packing {
    pub(super) fn new(codec: Codec, window: u64, stored: u64, expanded: u64) -> Self {
        Self { codec, window, stored_per_byte: stored as f64 / expanded.max(1) as f64 }
    }

    /// Exact for a zip member, and an estimate for a part of a longer stream.
    pub(crate) fn stored_bytes(self, size: usize) -> u64 {
        (size as f64 * self.stored_per_byte).round() as u64
    }
}

#[derive(Clone)]
pub(super) enum Data<'a> {
    Borrowed(&'a [u8]),
    /// Part of a spool, which is set once it is complete.
    Spooled(Arc<OnceLock<Bytes>>, Range<usize>, Option<Packing>),
}

impl Data<'_> {
    pub(super) fn unpacked(bytes: Bytes, packing: Option<Packing>) -> Self {
        let whole = 0..bytes.len();
        Self::Spooled(Arc::new(OnceLock::from(bytes)), whole, packing)
    }

    pub(super) fn packing(&self) -> Option<Packing> {
        match self {
            Self::Borrowed(_) => None,
            Self::Spooled(.., packing) => *packing,
        }
    }
}

impl Deref for Data<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Spooled(spool, range, _) => {
                spool.get().map_or(&[], |bytes| &bytes[range.clone()])
            }
        }
    }
}
