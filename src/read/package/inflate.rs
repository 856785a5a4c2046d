//! Inflates a deflate stream of known size with libdeflate, and a long one on several threads. A
//! wheel is often nearly one member.
//!
//! libdeflate takes only a whole stream and a buffer for all of it. So a long stream is cut into
//! pieces where a block seems to start on a byte boundary, and each is made a stream of its own.
//!
//! A block may copy from the 32 KiB before it, which a thread does not know until the piece ahead
//! is done. So it *guesses* that they were zeros. The bytes copied from those are wrong, but in
//! device code, which is mostly compressed already, few copies are copied again and the errors die
//! out.
//!
//! One zlib-rs decoder that knows the true history is passed from piece to piece. It corrects the
//! start of each guess until 32 KiB in a row agree; from there on both would decode the same, so
//! the rest stands. It also decodes any piece that has no cut, or outgrows its buffer. In host code
//! the errors last, and there libdeflate decodes each piece again, with the true history.
//!
//! `rapidgzip-core` scales on any data, but its decoder for unknown history is several times slower,
//! so it gains nothing on two cores, and its threads lie outside our pool and budget.

use std::io::{self, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, LazyLock, Mutex, OnceLock, PoisonError};

use flate2::{FlushDecompress, Status};
use libdeflater::Decompressor;

use crate::read::storage::{Budget, Bytes, Patchwork, Recycled, Spool, lock};
use crate::search::places;

const WINDOW: usize = 32 << 10;
const LARGEST_WHOLE: usize = 16 << 20;
/// What a piece expands to on average. Longer ones need fewer corrections.
const LONGEST_PIECE: usize = 8 << 20;
/// How many times that its thread has room for, since a stream's ratio varies.
const HEADROOM: usize = 3;
/// What the pieces of all threads come to, so that their buffers fit in the budget.
const ALL_PIECES: usize = 32 << 20;
const MOST_THREADS: usize = 12;
/// The stream is divided evenly into steps. A piece takes this many, or fewer where they expand to more.
const STEPS_PER_PIECE: usize = 4;
/// Taken for the ratio of the first pieces. A library starts with tables and host code.
const FIRST_RATIO: u64 = 6;
/// Blocks are tens of kilobytes, and one in eight starts on a byte boundary.
const FURTHEST_SEARCH: usize = 1 << 20;
const MOST_TRIALS: usize = 512;
const STORED_HEADER: usize = 5;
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
    let crc = in_pieces_of(output, threads, stored, size, budget, file.as_ref())?;
    Some((crc, file.map(Patchwork::finish).transpose().ok()?))
}

fn in_pieces_of(
    output: usize,
    threads: usize,
    stored: &[u8],
    size: u64,
    budget: &Budget,
    keep: Option<&Patchwork>,
) -> Option<u32> {
    let count =
        usize::try_from(size / output as u64).ok()?.min(stored.len() / (output / 16)).max(1);
    let job = Job {
        stored,
        size,
        cuts: (0..count * STEPS_PER_PIECE).map(|_| OnceLock::new()).collect(),
        next: AtomicUsize::new(0),
        steps: AtomicUsize::new(0),
        relay: Relay::new(Exact {
            inflater: Inflater::at(0),
            written: 0,
            history: vec![0; WINDOW],
            errors_last: false,
        }),
        keep,
        checksums: Mutex::default(),
    };
    job.expect(1, FIRST_RATIO);
    let longest = (stored.len() / count + FURTHEST_SEARCH + 4 * WINDOW).min(2 * output);
    let work = || {
        // Without a buffer this thread takes no piece, and the stream may be left unfinished.
        if job.next.load(Relaxed) < job.cuts.len()
            && let Ok(mut buffer) = budget.buffer(longest + output * HEADROOM)
        {
            let (scratch, out) = buffer.split_at_mut(longest);
            job.work(scratch, out);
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
    /// For each step, where the first block from there on starts, if one was found.
    cuts: Vec<OnceLock<Option<usize>>>,
    /// The first step of the next piece, and how many it is to take.
    next: AtomicUsize,
    steps: AtomicUsize,
    relay: Relay,
    keep: Option<&'a Patchwork>,
    /// Of each run that was written, by its offset.
    checksums: Mutex<Vec<(u64, crc32fast::Hasher)>>,
}

/// The decoder that has seen everything so far, and how much that came to.
struct Exact {
    inflater: Inflater,
    written: u64,
    /// The last `WINDOW` bytes of that.
    history: Vec<u8>,
    /// Whether the latest guess was still wrong half way through.
    errors_last: bool,
}

/// As steps.
type Piece = Range<usize>;

impl Job<'_> {
    /// Pieces are taken in order, so the one ahead is always in the hands of a running thread.
    fn work(&self, scratch: &mut [u8], buffer: &mut [u8]) {
        loop {
            let steps = self.steps.load(Relaxed);
            let first = self.next.fetch_add(steps, Relaxed);
            if first >= self.cuts.len() {
                return;
            }
            let piece = first..self.cuts.len().min(first + steps);
            if self.decode(&piece, scratch, buffer).is_none() {
                return self.relay.give_up();
            }
        }
    }

    /// Sizes the next pieces for a part of the stream in which `stored` bytes expand to `output`.
    fn expect(&self, stored: usize, output: u64) {
        let usual = self.size as f64 / self.stored.len() as f64;
        let steps = (STEPS_PER_PIECE as f64 * usual * stored as f64 / output as f64).ceil();
        self.steps.store((steps as usize).clamp(1, STEPS_PER_PIECE), Relaxed);
    }

    fn decode(&self, piece: &Piece, scratch: &mut [u8], buffer: &mut [u8]) -> Option<()> {
        let (start, end) = (self.start_of(piece.start), self.start_of(piece.end));
        let known = self.relay.history(piece.start);
        let history = known.as_deref().unwrap_or(&[0; WINDOW]);
        let mut guessed = self.guess(piece, history, scratch, buffer);
        let mut exact = self.relay.take(piece.start)?;
        let (from, before) = (exact.inflater.position, exact.written);
        // The cut of an earlier step can lie beyond this piece's end.
        let input = &self.stored[..end.max(from)];
        let is_repeated = known.is_none() && exact.errors_last;
        if let Some(length) = guessed.filter(|_| is_repeated) {
            let middle = length / 2..WINDOW + length / 2;
            let guess = buffer[middle.clone()].to_vec();
            guessed = self.guess(piece, &exact.history, scratch, buffer);
            exact.errors_last = buffer[middle] != guess;
        }
        let buffer = &mut buffer[WINDOW..];
        let mut length = 0;
        if let Some(guessed) = guessed.filter(|_| from == start) {
            let agrees;
            (length, agrees) = correct(&mut exact.inflater, input, &mut buffer[..guessed])?;
            exact.errors_last |= length > WINDOW + guessed / 2;
            if agrees {
                length = guessed;
                exact.inflater = Inflater::after(&buffer[length - WINDOW..length], input.len())?;
                exact.inflater.has_ended = piece.end == self.cuts.len();
            }
        }
        loop {
            let more = exact.inflater.fill(input, &mut buffer[length..])?;
            length += more;
            let offset = exact.written;
            exact.written = Some(offset + length as u64).filter(|&end| end <= self.size)?;
            exact.history.drain(..length.min(WINDOW));
            exact.history.extend(&buffer[length.saturating_sub(WINDOW)..length]);
            if length < buffer.len() {
                if exact.written > before {
                    self.expect(input.len() - from, exact.written - before);
                }
                self.relay.pass_on(exact, piece.end);
                return self.write(offset, &buffer[..length]);
            }
            self.write(offset, buffer)?;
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
        let start = if piece.start == 0 { 0 } else { self.cut(piece.start)? };
        let (end, last_block) = match piece.end == self.cuts.len() {
            true => (self.stored.len(), &[][..]),
            false => (self.cut(piece.end)?, LAST_BLOCK),
        };
        let mut stream = io::Cursor::new(scratch);
        for part in [&HISTORY_HEADER, history, self.stored.get(start..end)?, last_block] {
            stream.write_all(part).ok()?;
        }
        let stream = &stream.get_ref()[..stream.position() as usize];
        let length = Decompressor::new().deflate_decompress(stream, buffer).ok()?;
        let marker = last_block.get(STORED_HEADER..).unwrap_or_default();
        buffer[WINDOW..length].strip_suffix(marker).map(<[u8]>::len)
    }

    fn even_start_of(&self, step: usize) -> usize {
        self.stored.len() / self.cuts.len() * step
    }

    fn start_of(&self, step: usize) -> usize {
        match step {
            0 => 0,
            _ if step == self.cuts.len() => self.stored.len(),
            _ => self.cut(step).unwrap_or_else(|| self.even_start_of(step)),
        }
    }

    fn cut(&self, step: usize) -> Option<usize> {
        *self.cuts[step].get_or_init(|| {
            let from = self.even_start_of(step);
            let length = self.even_start_of(STEPS_PER_PIECE).min(FURTHEST_SEARCH);
            let within = from..self.stored.len().min(from + length);
            let search = places(&self.stored[within.clone()], may_start_block).map(|at| from + at);
            let likely = search.filter_map(|at| Some(at + block_start(&self.stored[at..])?));
            let mut scratch = [0; WINDOW / 4];
            likely.filter(|at| within.contains(at)).take(MOST_TRIALS).find(|&at| {
                let trial = Inflater::after(&[0; WINDOW], at)
                    .and_then(|mut it| it.fill(self.stored, &mut scratch));
                trial == Some(scratch.len())
            })
        })
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Option<()> {
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(bytes);
        lock(&self.checksums).push((offset, checksum));
        self.keep.map_or(Ok(()), |file| file.write_at(offset, bytes)).ok()
    }

    fn finish(self) -> Option<u32> {
        let turn = lock(&self.relay.turn);
        let Exact { inflater, written, .. } = turn.exact.as_ref().filter(|_| !turn.has_failed)?;
        if !inflater.has_ended || inflater.position != self.stored.len() || *written != self.size {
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

/// Whether a header's first bytes fit a stored or dynamic block that is not the last.
fn may_start_block(&[first, second, _, fourth]: &[u8; 4]) -> bool {
    let is_dynamic = (first & 7 == 0b100) & (first < 30 << 3) & (second & 31 < 30);
    is_dynamic | ((first == 0) & (second == !fourth))
}

/// For bytes that pass [`may_start_block`], how far on a block may start: here, if they look like a
/// dynamic block, or else after the stored block that they may start. That one's own header can
/// share a byte with the block before it.
fn block_start(bytes: &[u8]) -> Option<usize> {
    let bits = u128::from_le_bytes(*bytes.first_chunk()?);
    let field = |at: u32, width: u32| (bits >> at) as u32 & ((1 << width) - 1);
    if field(0, 8) == 0 {
        let length = field(8, 16);
        return (length ^ field(24, 16) == 0xffff).then_some(STORED_HEADER + length as usize);
    }
    // The lengths of the code that spells the other codes must make a complete tree.
    let lengths = (bits >> 17) as u64 & ((1 << (3 * (field(13, 4) + 4))) - 1);
    let tree = (0..5).map(|four| SHARES_OF_TREE[(lengths >> (12 * four)) as usize & 0xfff]);
    (tree.sum::<u16>() == 128).then_some(0)
}

/// For four lengths of three bits each, how many 128ths of a tree their codes take.
static SHARES_OF_TREE: LazyLock<[u16; 1 << 12]> = LazyLock::new(|| {
    let share = |length: usize| if length == 0 { 0 } else { 128_u16 >> length };
    std::array::from_fn(|lengths| (0..4).map(|at| share(lengths >> (3 * at) & 7)).sum())
});

struct Inflater {
    state: Recycled,
    position: usize,
    has_ended: bool,
}

impl Inflater {
    fn at(position: usize) -> Self {
        Self { state: Recycled::new(false), position, has_ended: false }
    }

    fn after(history: &[u8], position: usize) -> Option<Self> {
        let mut inflater = Self::at(position);
        inflater.state.set_dictionary(history).ok()?;
        Some(inflater)
    }

    /// Decodes until `out` is full or `input`, which starts where the stream does, is used up.
    fn fill(&mut self, input: &[u8], out: &mut [u8]) -> Option<usize> {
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

/// Hands the exact decoder to each piece in turn.
struct Relay {
    turn: Mutex<Turn>,
    passed: Condvar,
}

struct Turn {
    /// The first of the piece whose turn it is.
    step: usize,
    exact: Option<Exact>,
    has_failed: bool,
}

impl Relay {
    fn new(exact: Exact) -> Self {
        let turn = Mutex::new(Turn { step: 0, exact: Some(exact), has_failed: false });
        Self { turn, passed: Condvar::new() }
    }

    /// The true history, if it is already the turn of the piece that starts at this step.
    fn history(&self, step: usize) -> Option<Vec<u8>> {
        let turn = lock(&self.turn);
        turn.exact.as_ref().filter(|_| turn.step == step).map(|exact| exact.history.clone())
    }

    /// `None` once any piece has failed.
    fn take(&self, step: usize) -> Option<Exact> {
        let turn =
            self.passed.wait_while(lock(&self.turn), |turn| turn.step != step && !turn.has_failed);
        let mut turn = turn.unwrap_or_else(PoisonError::into_inner);
        if turn.has_failed { None } else { turn.exact.take() }
    }

    fn pass_on(&self, exact: Exact, step: usize) {
        let mut turn = lock(&self.turn);
        (turn.step, turn.exact) = (step, Some(exact));
        self.passed.notify_all();
    }

    fn give_up(&self) {
        lock(&self.turn).has_failed = true;
        self.passed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PIECE: usize = 256 << 10;

    /// Runs of noise, of words whose copies are copied for ever, and of zeros that overflow a buffer.
    fn sample() -> Vec<u8> {
        let mut state = 1_u64;
        let mut random = move || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 56) as u8
        };
        let mut bytes: Vec<u8> = (0..4 * PIECE).map(|_| random()).collect();
        bytes.extend((0..6 * PIECE).map(|_| random() & 0x7f));
        for _ in 0..PIECE / 2 {
            write!(bytes, "kernel_{} ", random()).unwrap();
        }
        bytes.extend(vec![0; 4 * PIECE]);
        bytes.extend((0..2 * PIECE).map(|_| random()));
        bytes
    }

    fn deflate(bytes: &[u8], level: u32) -> Vec<u8> {
        let mut encoder =
            flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::new(level));
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    fn inflate(stored: &[u8], size: usize, threads: usize) -> Option<(Bytes, u32)> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let budget = &Budget::default();
        let file = Patchwork::new(size as u64, threads, &budget.spares).unwrap();
        let crc = pool
            .install(|| in_pieces_of(PIECE, threads, stored, size as u64, budget, Some(&file)))?;
        Some((file.finish().unwrap(), crc))
    }

    #[test]
    fn any_number_of_threads_gives_the_same_bytes() {
        let bytes = sample();
        for level in [0, 1, 6] {
            let stored = deflate(&bytes, level);
            for threads in [1, 2, 5, 12] {
                let (found, crc) = inflate(&stored, bytes.len(), threads).unwrap();
                assert!(*found == bytes && crc == crc32fast::hash(&bytes), "{level} {threads}");
            }
        }
    }

    #[test]
    fn a_guess_is_corrected_only_as_far_as_it_is_wrong() {
        let noise = &sample()[..PIECE];
        let mut encoder =
            flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::best());
        encoder.write_all(&noise[..1000]).and_then(|()| encoder.flush()).unwrap();
        let cut = encoder.get_ref().len();
        encoder.write_all(noise).unwrap();
        let stored = encoder.finish().unwrap();

        let (mut exact, mut guess) = (Inflater::at(0), vec![0; PIECE]);
        assert_eq!(exact.fill(&stored[..cut], &mut guess), Some(1000));
        let mut guesser = Inflater::after(&[0; WINDOW], cut).unwrap();
        assert!(guesser.fill(&stored, &mut guess) == Some(PIECE) && guess != noise);
        assert_eq!(correct(&mut exact, &stored, &mut guess), Some((2 * WINDOW, true)));
        assert!(guess == noise);
    }

    #[test]
    fn damage_never_gives_the_right_checksum() {
        let bytes = sample();
        let stored = deflate(&bytes, 6);
        let passes = |stored: &[u8], size| {
            inflate(stored, size, 4).is_some_and(|(_, crc)| crc == crc32fast::hash(&bytes))
        };
        assert!(!passes(&stored, bytes.len() - 1) && !passes(&stored, bytes.len() + 1));
        for at in (1..8).map(|eighth| stored.len() / 8 * eighth) {
            let mut damaged = stored.clone();
            damaged[at] ^= 0x55;
            assert!(!passes(&damaged, bytes.len()) && !passes(&stored[..at], bytes.len()), "{at}");
        }
    }
}
