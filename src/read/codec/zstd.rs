//! zstd frames, decoded straight into the caller's buffer.

use std::cell::Cell;

use zstd::zstd_safe::{self, DCtx, DParameter, InBuffer, OutBuffer, ResetDirective};

use super::Resumable;
use crate::bytes::{Fields, Parsed, Unreadable};

pub(super) const BLOCK_BYTES: usize = 128 << 10;
const MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const SINGLE_SEGMENT: u8 = 0x20;

/// A header with a 128 MiB window that states no size and no checksum. In place of the real one,
/// it lets zstd decode the start of a 100 MB frame into a small buffer, with no window of its own.
const OPEN_ENDED_HEADER: [u8; 6] = [0x28, 0xb5, 0x2f, 0xfd, 0, (27 - 10) << 3];

thread_local! {
    static CONTEXT: Cell<Option<DCtx<'static>>> = const { Cell::new(None) };
}

fn damaged(code: usize) -> Unreadable {
    format!("damaged zstd data ({})", zstd_safe::get_error_name(code)).into()
}

fn take_context() -> Parsed<DCtx<'static>> {
    let context = CONTEXT.take().or_else(DCtx::try_create);
    let mut context = context.ok_or(Unreadable::because("no memory for a zstd decoder"))?;
    context.reset(ResetDirective::SessionAndParameters).map_err(damaged)?;
    Ok(context)
}

fn descriptor(stream: &[u8]) -> Parsed<u8> {
    if stream.starts_with(&MAGIC) {
        stream.u8_at(4)
    } else {
        Err(Unreadable::because("not zstd data"))
    }
}

pub(super) fn content_size(stream: &[u8]) -> Parsed<u64> {
    let size = zstd_safe::get_frame_content_size(stream).ok().flatten();
    size.ok_or(Unreadable::because("not a zstd frame that states its size"))
}

pub(super) fn frame_length(stream: &[u8]) -> Parsed<usize> {
    zstd_safe::find_frame_compressed_size(stream).map_err(damaged)
}

pub(super) fn window_size(stream: &[u8]) -> Parsed<u64> {
    if descriptor(stream)? & SINGLE_SEGMENT != 0 {
        return content_size(stream);
    }
    let window = u64::from(stream.u8_at(5)?);
    Ok((8 + (window & 7)) << (7 + (window >> 3)))
}

pub(super) fn decode(stream: &[u8], out: &mut [u8]) -> Parsed<usize> {
    let mut context = take_context()?;
    let written = context.decompress(out, stream).map_err(damaged);
    CONTEXT.set(Some(context));
    written
}

/// One frame, decoded a block at a time.
pub(super) struct Frame<'a> {
    context: Option<DCtx<'static>>,
    header: Option<&'static [u8]>,
    blocks: Option<&'a [u8]>,
    written: usize,
}

impl<'a> Frame<'a> {
    pub(super) fn new(stream: &'a [u8]) -> Parsed<Self> {
        let descriptor = descriptor(stream)?;
        let single_segment = u64::from(descriptor & SINGLE_SEGMENT != 0);
        let dictionary_field = [0, 1, 2, 4][usize::from(descriptor & 3)];
        let size_field = [single_segment, 2, 4, 8][usize::from(descriptor >> 6)];
        let blocks = stream.tail(6 - single_segment + dictionary_field + size_field)?;
        let mut context = take_context()?;
        context.set_parameter(DParameter::StableOutBuffer(true)).map_err(damaged)?;
        let header = Some(&OPEN_ENDED_HEADER[..]);
        Ok(Self { context: Some(context), header, blocks: Some(blocks), written: 0 })
    }

    fn next_piece(&mut self) -> Parsed<Option<&'a [u8]>> {
        if let Some(header) = self.header.take() {
            return Ok(Some(header));
        }
        let Some(blocks) = self.blocks else { return Ok(None) };
        let [low, middle, high] = blocks.array(0)?;
        let header = u32::from_le_bytes([low, middle, high, 0]);
        let (is_last, is_run) = (header & 1 == 1, header >> 1 & 3 == 1);
        let block = blocks.slice(0, 3 + if is_run { 1 } else { u64::from(header >> 3) })?;
        self.blocks = (!is_last).then(|| &blocks[block.len()..]);
        Ok(Some(block))
    }
}

impl Resumable for Frame<'_> {
    fn advance(&mut self, out: &mut [u8], wanted: usize) -> Parsed<usize> {
        while self.written < wanted
            && let Some(piece) = self.next_piece()?
            && let Some(context) = &mut self.context
        {
            let mut output = OutBuffer::around_pos(out, self.written);
            context
                .decompress_stream(&mut output, &mut InBuffer::around(piece))
                .map_err(damaged)?;
            self.written = output.pos();
        }
        Ok(self.written)
    }
}

impl Drop for Frame<'_> {
    fn drop(&mut self) {
        CONTEXT.set(self.context.take());
    }
}
