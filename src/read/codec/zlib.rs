//! zlib streams, which older compressed offload bundles use.

use flate2::{FlushDecompress, Status};

use super::Resumable;
use crate::bytes::{Parsed, Unreadable};
use crate::read::storage::Recycled;

pub(super) struct Stream<'a> {
    input: &'a [u8],
    state: Recycled,
}

impl<'a> Stream<'a> {
    pub(super) fn new(input: &'a [u8]) -> Self {
        Self { input, state: Recycled::new(true) }
    }
}

impl Resumable for Stream<'_> {
    fn advance(&mut self, out: &mut [u8], wanted: usize) -> Parsed<usize> {
        loop {
            let (read, written) = (self.state.total_in() as usize, self.state.total_out() as usize);
            if written >= wanted {
                return Ok(written);
            }
            let room = &mut out[written..wanted];
            match self.state.decompress(&self.input[read..], room, FlushDecompress::None) {
                Ok(Status::StreamEnd) => return Ok(self.state.total_out() as usize),
                Ok(Status::Ok) => {}
                Ok(Status::BufError) | Err(_) => {
                    return Err(Unreadable::because("damaged zlib data"));
                }
            }
        }
    }
}
