//! The compression formats that wrap packages, behind one incremental decoder.

use liblzma::stream as xz;
use zstd::zstd_safe::{self, DCtx, FrameHeaderStatus, InBuffer, OutBuffer};

use super::fault::{Fault, Result};
use crate::bytes::leading_zeros;
use crate::read::storage::{Budget, Recycled, Share};

const MIB: usize = 1 << 20;
const BZIP2_STATE: usize = 4 * MIB;
/// liblzma names no figure when it needs more memory, so we go up the sizes of its presets.
const XZ_STATES: [usize; 5] = [2 * MIB, 9 * MIB, 33 * MIB, 65 * MIB, Budget::LARGEST + MIB];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Codec {
    Deflate,
    Zlib,
    Gzip,
    Xz,
    Zstd,
    Bzip2,
}

impl Codec {
    fn name(self) -> &'static str {
        match self {
            Self::Deflate => "deflate",
            Self::Zlib => "zlib",
            Self::Gzip => "gzip",
            Self::Xz => "xz",
            Self::Zstd => "zstd",
            Self::Bzip2 => "bzip2",
        }
    }

    /// The window of the usual settings; a zstd or xz stream tells its own.
    pub(super) fn usual_window(self) -> u64 {
        match self {
            Self::Deflate | Self::Zlib | Self::Gzip => 32 << 10,
            Self::Bzip2 => 900_000,
            Self::Xz | Self::Zstd => MIB as u64,
        }
    }

    fn truncated(self) -> Fault {
        Fault::truncated(format!("the {} stream ends early", self.name()))
    }

    fn damaged(self, cause: impl std::fmt::Display) -> Fault {
        Fault::damaged(format!("bad {} data: {cause}", self.name()))
    }

    fn window_too_large(self) -> Fault {
        Fault::Unsupported(format!("{} with a window over 128 MiB", self.name()))
    }
}

/// The state of one frame; a stream may be several frames end to end.
enum Frame {
    Flate(Recycled),
    Xz(xz::Stream),
    Zstd(DCtx<'static>),
    Bzip2(bzip2::Decompress),
}

struct Step {
    read: usize,
    written: usize,
    frame_ended: bool,
}

/// Holds a share of the budget, so its owner must not wait on the thread pool.
pub(super) struct Decoder<'a> {
    pub(super) codec: Codec,
    pub(super) window: u64,
    /// What is still to be decoded.
    pub(super) input: &'a [u8],
    budget: &'a Budget,
    frame: Option<Frame>,
    any_frame_ended: bool,
    share: Option<Share<'a>>,
}

impl<'a> Decoder<'a> {
    pub(super) fn new(codec: Codec, input: &'a [u8], budget: &'a Budget) -> Self {
        let window = codec.usual_window();
        Self { codec, window, input, budget, frame: None, any_frame_ended: false, share: None }
    }

    /// Gives 0 only at the end, once every checksum has been checked.
    pub(super) fn read(&mut self, output: &mut [u8]) -> Result<usize> {
        loop {
            let mut frame = match self.frame.take() {
                Some(frame) => frame,
                None if self.any_frame_ended && self.skip_padding() => return Ok(0),
                None => self.start_frame()?,
            };
            let step = self.step(&mut frame, output)?;
            self.input = &self.input[step.read..];
            if step.frame_ended {
                drop(frame);
                self.share = None;
                self.any_frame_ended = true;
            } else if step.read == 0 && step.written == 0 {
                return Err(self.codec.truncated());
            } else {
                self.frame = Some(frame);
            }
            if step.written > 0 {
                return Ok(step.written);
            }
        }
    }

    /// Skips the zeros that fill a tape block, and says whether that was all.
    fn skip_padding(&mut self) -> bool {
        self.input = &self.input[leading_zeros(self.input)..];
        self.input.is_empty() || self.codec == Codec::Deflate
    }

    fn reserve(&mut self, bytes: usize) {
        // A thread that still holds a share is never made to wait for the next.
        self.share = None;
        self.share = Some(self.budget.reserve(bytes));
    }

    fn start_frame(&mut self) -> Result<Frame> {
        let codec = self.codec;
        Ok(match codec {
            Codec::Deflate => Frame::Flate(Recycled::new(false)),
            Codec::Zlib => Frame::Flate(Recycled::new(true)),
            Codec::Gzip => Frame::Flate(Recycled::gzip()),
            Codec::Bzip2 => {
                self.reserve(BZIP2_STATE);
                Frame::Bzip2(bzip2::Decompress::new(false))
            }
            Codec::Xz => {
                self.reserve(XZ_STATES[0]);
                let stream = xz::Stream::new_stream_decoder(XZ_STATES[0] as u64, 0);
                Frame::Xz(stream.map_err(|error| codec.damaged(error))?)
            }
            Codec::Zstd => {
                let header = match zstd_safe::get_frame_header(self.input) {
                    Ok(FrameHeaderStatus::Complete(header)) => header,
                    Ok(FrameHeaderStatus::Incomplete { .. }) => return Err(codec.truncated()),
                    Err(code) => return Err(codec.damaged(zstd_safe::get_error_name(code))),
                };
                if header.windowSize > Budget::LARGEST as u64 {
                    return Err(codec.window_too_large());
                }
                self.window = header.windowSize;
                self.reserve(header.windowSize.min(header.frameContentSize) as usize + MIB);
                let context = DCtx::try_create();
                Frame::Zstd(context.ok_or_else(|| Fault::Unreadable("out of memory".into()))?)
            }
        })
    }

    fn step(&mut self, frame: &mut Frame, output: &mut [u8]) -> Result<Step> {
        let (codec, input) = (self.codec, self.input);
        let step = |before: (u64, u64), after: (u64, u64), frame_ended| Step {
            read: (after.0 - before.0) as usize,
            written: (after.1 - before.1) as usize,
            frame_ended,
        };
        match frame {
            Frame::Flate(state) => {
                let before = (state.total_in(), state.total_out());
                let status = state.decompress(input, output, flate2::FlushDecompress::None);
                let status = status.map_err(|error| match error.message() {
                    Some("incorrect data check") => codec.damaged("the checksum does not match"),
                    message => codec.damaged(message.unwrap_or("it cannot be decoded")),
                })?;
                let ended = status == flate2::Status::StreamEnd;
                Ok(step(before, (state.total_in(), state.total_out()), ended))
            }
            Frame::Bzip2(state) => {
                let before = (state.total_in(), state.total_out());
                let status = state.decompress(input, output).map_err(|error| codec.damaged(error));
                let ended = status? == bzip2::Status::StreamEnd;
                Ok(step(before, (state.total_in(), state.total_out()), ended))
            }
            Frame::Xz(state) => {
                let before = (state.total_in(), state.total_out());
                let ended = match state.process(input, output, xz::Action::Run) {
                    Ok(status) => status == xz::Status::StreamEnd,
                    Err(xz::Error::MemLimit) => self.enlarge_xz(state).map(|()| false)?,
                    Err(error) => return Err(codec.damaged(error)),
                };
                Ok(step(before, (state.total_in(), state.total_out()), ended))
            }
            Frame::Zstd(context) => {
                let (mut input, mut output) = (InBuffer::around(input), OutBuffer::around(output));
                let hint = context.decompress_stream(&mut output, &mut input);
                let hint = hint.map_err(|code| codec.damaged(zstd_safe::get_error_name(code)))?;
                Ok(Step { read: input.pos(), written: output.pos(), frame_ended: hint == 0 })
            }
        }
    }

    fn enlarge_xz(&mut self, state: &mut xz::Stream) -> Result<()> {
        // A limit below what the block needs is rejected.
        let enough = XZ_STATES.into_iter().find(|&bytes| state.set_memlimit(bytes as u64).is_ok());
        let bytes = enough.ok_or_else(|| self.codec.window_too_large())?;
        self.window = (bytes - MIB) as u64;
        self.reserve(bytes);
        Ok(())
    }
}
