//! Reads plain or compressed bytes front to back, with look-ahead.

use std::io::Write;
use std::ops::Range;
use std::sync::mpsc;
use std::thread;

use super::codec::{Codec, Decoder};
use super::data::{Data, Packing};
use super::fault::{Fault, Result};
use super::identify::{self, Format, HEAD_BYTES, head_of};
use super::node::Node;
use crate::read::storage::{Expansion, Spool};

const LARGEST_BUFFER: usize = 256 << 10;
const LONG_RUN: u64 = 16 << 20;

/// May hold a share of the budget: drop it before waiting on the thread pool or visiting a file.
pub(super) enum Stream<'a> {
    Plain(&'a [u8]),
    Decoded(Box<Decoded<'a>>),
}

/// How far the decoder has come, which is up to a buffer ahead of the reader.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    read: u64,
    written: u64,
}

pub(super) struct Decoded<'a> {
    decoder: Decoder<'a>,
    mark: Mark,
    expansion: Option<&'a Expansion<'a>>,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    /// Kept back until the bytes before it have been used.
    outcome: Option<Result<()>>,
}

impl<'a> Stream<'a> {
    /// Decompresses `bytes` if they are compressed.
    pub(super) fn unwrap(node: &Node<'a>, bytes: &'a [u8]) -> Result<Self> {
        match identify::format(bytes) {
            Some(Format::Compressed(codec)) => {
                Ok(Self::decoded(node, codec, bytes, Some(&node.account.expansion)))
            }
            Some(Format::UnsupportedCodec(what)) => Err(Fault::Unsupported(what.into())),
            _ => Ok(Self::Plain(bytes)),
        }
    }

    /// With no `expansion`, the caller has charged for the output and stops reading past that much.
    pub(super) fn decoded(
        node: &Node<'a>,
        codec: Codec,
        bytes: &'a [u8],
        expansion: Option<&'a Expansion<'a>>,
    ) -> Self {
        Self::Decoded(Box::new(Decoded {
            decoder: Decoder::new(codec, bytes, node.walk.settings.budget),
            mark: Mark::default(),
            expansion,
            buffer: vec![0; HEAD_BYTES],
            start: 0,
            end: 0,
            outcome: None,
        }))
    }

    pub(super) fn mark(&self) -> Mark {
        match self {
            Self::Plain(_) => Mark::default(),
            Self::Decoded(decoded) => decoded.mark,
        }
    }

    /// How the bytes since a mark were compressed; for too few to tell, all the bytes so far.
    pub(super) fn packing_since(&self, mark: Mark) -> Option<Packing> {
        let Self::Decoded(decoded) = self else { return None };
        let (now, Decoder { codec, window, .. }) = (decoded.mark, &decoded.decoder);
        let is_telling = now.written - mark.written >= 2 * LARGEST_BUFFER as u64;
        let from = if is_telling { mark } else { Mark::default() };
        Some(Packing::new(*codec, *window, now.read - from.read, now.written - from.written))
    }

    /// The next bytes: `least` or more, unless the stream ends first. `least` is at most a head.
    pub(super) fn peek(&mut self, least: usize) -> Result<&[u8]> {
        match self {
            Self::Plain(bytes) => Ok(bytes),
            Self::Decoded(decoded) => decoded.peek(least),
        }
    }

    /// As much of the head as can be decoded; a fault behind it comes up when reading on.
    pub(super) fn head(&mut self) -> &[u8] {
        let bytes = match self {
            Self::Plain(bytes) => bytes,
            Self::Decoded(decoded) => {
                decoded.fill(HEAD_BYTES);
                &decoded.buffer[decoded.start..decoded.end]
            }
        };
        head_of(bytes)
    }

    /// Moves past bytes that were peeked at.
    pub(super) fn consume(&mut self, count: usize) {
        match self {
            Self::Plain(bytes) => *bytes = &bytes[count..],
            Self::Decoded(decoded) => decoded.start += count,
        }
    }

    /// Hands up to `limit` bytes to `sink`, and says how many there were.
    pub(super) fn pour(
        &mut self,
        limit: u64,
        mut sink: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<u64> {
        let mut left = limit;
        while left > 0 {
            let bytes = self.peek(1)?;
            let count = (bytes.len() as u64).min(left) as usize;
            if count == 0 {
                break;
            }
            sink(&bytes[..count])?;
            self.consume(count);
            left -= count as u64;
        }
        Ok(limit - left)
    }

    /// Like `pour`, but a long run is handed over on a second thread: one member can be nearly all
    /// of a package, and writing it out takes a quarter as long as decoding it.
    pub(super) fn pour_aside(
        &mut self,
        limit: u64,
        sink: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<u64> {
        if let (Self::Decoded(decoded), LONG_RUN..) = (&mut *self, limit) {
            // Either way, so that the marks do not depend on the number of threads.
            decoded.buffer.resize(LARGEST_BUFFER, 0);
            if rayon::current_num_threads() > 1 {
                return decoded.pour_aside(limit, sink);
            }
        }
        self.pour(limit, sink)
    }

    /// Hands exactly `count` bytes to `sink`; `what` names them if they are not all there.
    pub(super) fn take(
        &mut self,
        count: u64,
        what: &str,
        sink: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        all_there(self.pour_aside(count, sink)?, count, what)
    }

    pub(super) fn skip(&mut self, count: u64, what: &str) -> Result<()> {
        all_there(self.pour(count, |_| Ok(()))?, count, what)
    }

    /// For headers and names, whose size the caller has bounded.
    pub(super) fn read(&mut self, count: u64, what: &str) -> Result<Vec<u8>> {
        let mut all = Vec::new();
        self.take(count, what, |bytes| Ok(all.write_all(bytes)?))?;
        Ok(all)
    }

    /// Reads to the end, which is where the checksum is.
    pub(super) fn drain(mut self) -> Result<()> {
        self.pour(u64::MAX, |_| Ok(())).map(drop)
    }

    pub(super) fn spool(mut self) -> Result<Data<'static>> {
        let mut spool = Spool::default();
        self.pour(u64::MAX, |bytes| Ok(spool.write_all(bytes)?))?;
        Ok(Data::unpacked(spool.finish()?, self.packing_since(Mark::default())))
    }
}

fn all_there(found: u64, count: u64, what: &str) -> Result<()> {
    if found < count {
        return Err(Fault::truncated(format!("it ends inside {what}")));
    }
    Ok(())
}

impl Decoded<'_> {
    fn pour_aside(
        &mut self,
        limit: u64,
        mut sink: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<u64> {
        let (send_full, full) = mpsc::sync_channel::<(Vec<u8>, Range<usize>)>(1);
        let (send_spare, spare) = mpsc::channel();
        let consume = move || -> Result<()> {
            for (buffer, range) in full {
                sink(&buffer[range])?;
                let _ = send_spare.send(buffer);
            }
            Ok(())
        };
        // Not the pool's thread, since we may hold a share of the budget while we wait for it.
        thread::scope(|scope| {
            let consumer =
                thread::Builder::new().stack_size(256 << 10).spawn_scoped(scope, consume)?;
            let mut left = limit;
            while left > 0 {
                let count = (self.peek(1)?.len() as u64).min(left) as usize;
                let range = self.start..self.start + count;
                let mut buffer = spare.try_recv().unwrap_or_default();
                buffer.resize(LARGEST_BUFFER, 0);
                buffer[..self.end - range.end].copy_from_slice(&self.buffer[range.end..self.end]);
                (self.start, self.end) = (0, self.end - range.end);
                std::mem::swap(&mut buffer, &mut self.buffer);
                left -= count as u64;
                if count == 0 || send_full.send((buffer, range)).is_err() {
                    break;
                }
            }
            drop(send_full);
            consumer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            Ok(limit - left)
        })
    }

    fn peek(&mut self, least: usize) -> Result<&[u8]> {
        self.fill(least);
        match &self.outcome {
            Some(Err(fault)) if self.end - self.start < least => Err(fault.clone()),
            _ => Ok(&self.buffer[self.start..self.end]),
        }
    }

    fn fill(&mut self, least: usize) {
        while self.end - self.start < least && self.outcome.is_none() {
            // The buffer grows with use, since most members are small.
            if self.end == self.buffer.len() {
                self.buffer.resize((self.end * 4).min(LARGEST_BUFFER), 0);
            }
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
            match self.decode() {
                Ok(0) => self.outcome = Some(Ok(())),
                Ok(count) => self.end += count,
                Err(fault) => self.outcome = Some(Err(fault)),
            }
        }
    }

    fn decode(&mut self) -> Result<usize> {
        let left = self.decoder.input.len();
        let count = self.decoder.read(&mut self.buffer[self.end..])?;
        self.mark.read += (left - self.decoder.input.len()) as u64;
        self.mark.written += count as u64;
        if let Some(expansion) = self.expansion {
            expansion.charge(count as u64).map_err(Fault::Refused)?;
        }
        Ok(count)
    }
}
