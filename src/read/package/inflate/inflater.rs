//! zlib-rs, which can stop anywhere and go on.

use flate2::{FlushDecompress, Status};

use crate::read::storage::Recycled;

/// How far back a block may copy from.
pub(super) const WINDOW: usize = 32 << 10;
pub(super) const STORED_HEADER: usize = 5;

pub(super) struct Inflater {
    state: Recycled,
    pub(super) position: usize,
    pub(super) has_ended: bool,
}

impl Inflater {
    pub(super) fn at(position: usize) -> Self {
        Self { state: Recycled::new(false), position, has_ended: false }
    }

    pub(super) fn after(history: &[u8], position: usize) -> Option<Self> {
        let mut inflater = Self::at(position);
        inflater.state.set_dictionary(history).ok()?;
        Some(inflater)
    }

    /// Decodes until `out` is full or `input`, which starts where the stream does, is used up.
    pub(super) fn fill(&mut self, input: &[u8], out: &mut [u8]) -> Option<usize> {
        let mut length = 0;
        while length < out.len() && !self.has_ended {
            let before = (self.state.total_in(), self.state.total_out());
            let rest = input.get(self.position..)?;
            let status =
                self.state.decompress(rest, &mut out[length..], FlushDecompress::None).ok()?;
            self.has_ended = status == Status::StreamEnd;
            self.position += (self.state.total_in() - before.0) as usize;
            length += (self.state.total_out() - before.1) as usize;
            if before == (self.state.total_in(), self.state.total_out()) {
                break;
            }
        }
        Some(length)
    }
}
