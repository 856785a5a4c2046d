//! Inflates a deflate stream of known size with libdeflate, and a long one on several threads. A
//! wheel is often nearly one member.
//!
//! libdeflate takes only a whole stream and a buffer for all of it. So a long stream is divided into
//! pieces at its [`cuts`], and each is made a stream of its own.
//!
//! A block may copy from the 32 KiB before it, which a thread does not know until the piece ahead
//! is done. So it *guesses* that they were zeros. The bytes copied from those are wrong, but in
//! device code, which is mostly compressed already, few copies are copied again and the errors die
//! out.
//!
//! One zlib-rs decoder that knows the true history is passed from piece to piece. It corrects the
//! start of each guess until 32 KiB in a row agree; from there on both would decode the same, so
//! the rest stands. It also decodes any piece that has no cut, or outgrows its buffer.
//!
//! In host code the errors last, and every thread would wait for that one decoder. There the pieces
//! are [`traced`] instead, which costs a second decoding but leaves it nothing to correct.
//!
//! `rapidgzip-core` scales on any data, but its decoder for unknown history is several times slower,
//! so it gains nothing on two cores, and its threads lie outside our pool and budget.

mod cuts;
mod inflater;
mod relay;
mod traced;
pub(super) mod writer;

use std::io::{self, Write};
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use libdeflater::Decompressor;

use self::cuts::{Cuts, FURTHEST_SEARCH};
use self::inflater::{Inflater, STORED_HEADER, WINDOW};
use self::relay::{Exact, Relay};
use self::writer::{Sieve, Writer};
use crate::read::storage::{Budget, Bytes, Patchwork, Spool, lock};

const LARGEST_WHOLE: usize = 16 << 20;
/// What a piece expands to on average. Longer ones need fewer corrections.
const LONGEST_PIECE: usize = 8 << 20;
/// How many times that its thread has room for, since a stream's ratio varies. Tracing halves it.
const HEADROOM: usize = 4;
/// What the pieces of all threads come to, so that their buffers fit in the budget.
const ALL_PIECES: usize = 26 << 20;
const MOST_THREADS: usize = 12;
/// A piece takes this many even steps of the stream, or fewer where they expand to more.
const STEPS_PER_PIECE: usize = 8;
/// Taken for the ratio of the first pieces. A library starts with tables and host code.
const FIRST_RATIO: u64 = 6;
/// A stored block of `WINDOW` bytes starts so.
const HISTORY_HEADER: [u8; STORED_HEADER] = [0, 0, 0x80, 0xff, 0x7f];
/// A last, stored block. Its contents come out only if what precedes it ends between two blocks.
const LAST_BLOCK: &[u8] = b"\x01\x08\0\xf7\xfffatscope";

/// The CRC-32 and, if they are to be kept, the bytes. `None` if anything is amiss, and then the
/// caller reads the stream from front to back, which tells what. Hold no share of the budget.
pub(super) fn inflate(
    stored: &[u8],
    size: u64,
    keep: bool,
    sieve: Option<&dyn Sieve>,
    budget: &Budget,
) -> Option<(u32, Option<Bytes>)> {
    if let Ok(size @ ..=LARGEST_WHOLE) = usize::try_from(size) {
        let (mut buffer, mut spool) = (budget.buffer(size).ok()?, Spool::default());
        let bytes = &mut buffer[..size];
        Decompressor::new().deflate_decompress(stored, bytes).ok().filter(|&it| it == size)?;
        let kept = keep.then(|| spool.write_all(bytes).and_then(|()| spool.finish()));
        return Some((crc32fast::hash(bytes), kept.transpose().ok()?));
    }
    let threads = rayon::current_num_threads().min(MOST_THREADS);
    let file = keep.then(|| Patchwork::new(size, threads, &budget.spares)).transpose().ok()?;
    let output = LONGEST_PIECE.min(ALL_PIECES / threads);
    // Old bytes in a hole could be taken for something, and writing over them is quick.
    let sieve = sieve.filter(|_| file.as_ref().is_some_and(Patchwork::is_blank));
    let crc = in_pieces_of(output, threads, stored, size, budget, file.as_ref(), sieve)?;
    Some((crc, file.map(Patchwork::finish).transpose().ok()?))
}

fn in_pieces_of(
    output: usize,
    threads: usize,
    stored: &[u8],
    size: u64,
    budget: &Budget,
    keep: Option<&Patchwork>,
    sieve: Option<&dyn Sieve>,
) -> Option<u32> {
    let count =
        usize::try_from(size / output as u64).ok()?.min(stored.len() / (output / 16)).max(1);
    let job = Job {
        stored,
        size,
        threads,
        cuts: Cuts::new(stored, count * STEPS_PER_PIECE, STEPS_PER_PIECE),
        next: AtomicUsize::new(0),
        steps: AtomicUsize::new(0),
        errors_last: AtomicBool::new(true),
        relay: Relay::new(),
        checksums: Mutex::default(),
    };
    job.expect(1, FIRST_RATIO);
    let longest = (stored.len() / count + FURTHEST_SEARCH + 4 * WINDOW).min(2 * output);
    // Among more threads, one seldom takes two pieces in a row.
    let held = if sieve.is_some() && threads <= 2 { output } else { 0 };
    let work = || {
        // Without a buffer this thread takes no piece, and the stream may be left unfinished.
        if job.next.load(Relaxed) < job.cuts.steps()
            && let Ok(mut buffer) = budget.buffer(held + longest + output * HEADROOM)
        {
            let (room, buffer) = buffer.split_at_mut(held);
            let (scratch, out) = buffer.split_at_mut(longest);
            if job.work(scratch, out, &mut Writer::new(keep, sieve, room)).is_none() {
                job.relay.give_up();
            }
        }
    };
    rayon::in_place_scope(|scope| {
        for _ in 1..threads.min(count) {
            scope.spawn(|_| work());
        }
        work();
    });
    job.finish()
}

struct Job<'a> {
    stored: &'a [u8],
    size: u64,
    threads: usize,
    cuts: Cuts<'a>,
    /// The first step of the next piece, and how many it is to take.
    next: AtomicUsize,
    steps: AtomicUsize,
    /// Whether correcting the latest piece would have held up the other threads.
    errors_last: AtomicBool,
    relay: Relay,
    /// Of each run that was written, by its offset.
    checksums: Mutex<Vec<(u64, crc32fast::Hasher)>>,
}

/// As steps.
type Piece = Range<usize>;

impl Job<'_> {
    /// Pieces are taken in order, so the one ahead is always in the hands of a running thread.
    fn work(&self, scratch: &mut [u8], buffer: &mut [u8], writer: &mut Writer<'_>) -> Option<()> {
        loop {
            let steps = self.steps.load(Relaxed);
            let first = self.next.fetch_add(steps, Relaxed);
            if first >= self.cuts.steps() {
                return writer.flush().ok();
            }
            let piece = first..self.cuts.steps().min(first + steps);
            self.decode(&piece, scratch, buffer, writer)?;
        }
    }

    /// Sizes the next pieces for a part of the stream in which `stored` bytes expand to `output`.
    fn expect(&self, stored: usize, output: u64) {
        let usual = self.size as f64 / self.stored.len() as f64;
        let steps = (STEPS_PER_PIECE as f64 * usual * stored as f64 / output as f64).ceil();
        self.steps.store((steps as usize).clamp(1, STEPS_PER_PIECE), Relaxed);
    }

    fn decode(
        &self,
        piece: &Piece,
        scratch: &mut [u8],
        buffer: &mut [u8],
        writer: &mut Writer<'_>,
    ) -> Option<()> {
        let (start, end) = (self.cuts.start_of(piece.start), self.cuts.start_of(piece.end));
        let known = self.relay.history(piece.start);
        let is_traced = known.is_none() && self.errors_last.load(Relaxed);
        let (buffer, second) = buffer.split_at_mut(buffer.len() / (1 + usize::from(is_traced)));
        let mut guess = |history: &[u8], out: &mut [u8]| self.guess(piece, history, scratch, out);
        let guessed = match &*traced::HISTORIES {
            [one, other] if is_traced => guess(one, buffer).and_then(|_| guess(other, second)),
            _ => guess(known.as_deref().unwrap_or(&[0; WINDOW]), buffer),
        };

        let mut exact = self.relay.take(piece.start)?;
        let (from, before) = (exact.inflater.position, exact.written);
        let history: [u8; WINDOW] = exact.history[..].try_into().ok()?;
        // The cut of an earlier step can lie beyond this piece's end.
        let input = &self.stored[..end.max(from)];
        let (buffer, second) =
            (&mut buffer[WINDOW..], second.get_mut(WINDOW..).unwrap_or_default());
        let mut resolve = |first: &mut [u8], part: Range<usize>| {
            is_traced && traced::resolve(&mut first[part.clone()], &mut second[part], &history)
        };
        let (mut length, mut unresolved) = (0, 0..0);
        if let Some(guessed) = guessed.filter(|&length| from == start && length >= WINDOW) {
            // The others wait, so only three windows are resolved now.
            let (last, far) = (guessed - WINDOW, (guessed - WINDOW) / self.threads);
            let [is_wrong_far_on, ..] = [far, 0, last].map(|at| resolve(buffer, at..at + WINDOW));
            let agrees;
            (length, agrees) = correct(&mut exact.inflater, input, &mut buffer[..guessed])?;
            if known.is_none() {
                self.errors_last.store(is_wrong_far_on || length > far + 2 * WINDOW, Relaxed);
            }
            if agrees {
                (unresolved, length) = (length..guessed, guessed);
                exact.inflater = Inflater::after(&buffer[last..guessed], input.len())?;
                exact.inflater.has_ended = piece.end == self.cuts.steps();
            }
        }
        loop {
            length += exact.inflater.fill(input, &mut buffer[length..])?;
            let offset = exact.written;
            exact.written = Some(offset + length as u64).filter(|&end| end <= self.size)?;
            exact.history.drain(..length.min(WINDOW));
            exact.history.extend(&buffer[length.saturating_sub(WINDOW)..length]);
            if length < buffer.len() {
                if exact.written > before {
                    self.expect(input.len() - from, exact.written - before);
                }
                self.relay.pass_on(exact, piece.end);
                resolve(buffer, unresolved);
                let (bytes, spare) = buffer.split_at_mut(length);
                return self.write(offset, bytes, spare, writer);
            }
            resolve(buffer, std::mem::take(&mut unresolved));
            self.write(offset, buffer, &mut [], writer)?;
            length = 0;
        }
    }

    /// Decodes a piece into `buffer`, after its `history`, and gives its length. libdeflate takes
    /// only whole streams, so one is made of it in `scratch`.
    fn guess(
        &self,
        piece: &Piece,
        history: &[u8],
        scratch: &mut [u8],
        buffer: &mut [u8],
    ) -> Option<usize> {
        let blocks = self.stored.get(self.cuts.at(piece.start)?..self.cuts.at(piece.end)?)?;
        let last_block = if piece.end == self.cuts.steps() { &[] } else { LAST_BLOCK };
        let mut stream = io::Cursor::new(scratch);
        for part in [&HISTORY_HEADER, history, blocks, last_block] {
            stream.write_all(part).ok()?;
        }
        let stream = &stream.get_ref()[..stream.position() as usize];
        let length = Decompressor::new().deflate_decompress(stream, buffer).ok()?;
        let marker = last_block.get(STORED_HEADER..).unwrap_or_default();
        buffer[WINDOW..length].strip_suffix(marker).map(<[u8]>::len)
    }

    fn write(
        &self,
        offset: u64,
        bytes: &[u8],
        spare: &mut [u8],
        writer: &mut Writer<'_>,
    ) -> Option<()> {
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(bytes);
        lock(&self.checksums).push((offset, checksum));
        writer.write(offset, bytes, spare).ok()
    }

    fn finish(self) -> Option<u32> {
        let Exact { inflater, written, .. } = self.relay.finish()?;
        if !inflater.has_ended || inflater.position != self.stored.len() || written != self.size {
            return None;
        }
        let mut checksums = lock(&self.checksums);
        checksums.sort_by_key(|&(offset, _)| offset);
        let mut whole = crc32fast::Hasher::new();
        checksums.iter().for_each(|(_, checksum)| whole.combine(checksum));
        Some(whole.finalize())
    }
}

/// Overwrites a guess until a window of it is right. Gives how far it came, and whether one was.
fn correct(exact: &mut Inflater, input: &[u8], guess: &mut [u8]) -> Option<(usize, bool)> {
    let (mut window, mut corrected) = ([0; WINDOW], 0);
    for guessed in guess.chunks_exact_mut(WINDOW) {
        let length = exact.fill(input, &mut window)?;
        corrected += length;
        if length == WINDOW && *guessed == window {
            return Some((corrected, true));
        }
        guessed[..length].copy_from_slice(&window[..length]);
        if length < WINDOW {
            break;
        }
    }
    Some((corrected, false))
}

#[cfg(test)]
mod tests;
