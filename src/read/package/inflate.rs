//! Inflates one long deflate stream on several threads. A wheel is often nearly one member.
//!
//! The stream is cut into pieces where a block seems to start on a byte boundary. A block may copy
//! from the 32 KiB before it, which a thread does not know until the piece ahead is done. So it
//! *guesses*: it decodes its piece as if they were zeros. The bytes copied from those are wrong, but
//! in device code, which is mostly compressed already, few copies are copied again and the errors
//! die out.
//!
//! The one decoder that knows the true history is passed from piece to piece. It corrects the start
//! of each guess until 32 KiB in a row agree; from there on both would decode the same, so the rest
//! stands. A guess that never agrees is corrected to its end, which costs what one thread would.
//!
//! `rapidgzip-core` scales on any data, but its decoder for unknown history is several times slower
//! than zlib-rs, so it gains nothing on two cores, and its threads lie outside our pool and budget.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};

use flate2::{Decompress, FlushDecompress, Status};

use crate::read::storage::{Budget, Bytes, Patchwork, lock};

const WINDOW: usize = 32 << 10;
/// What a piece expands to on average. Its thread's buffer is half as large again.
const PIECE_OUTPUT: usize = 8 << 20;
const FEWEST_PIECES: usize = 3;
/// As many buffers as the budget has room for.
const MOST_THREADS: usize = 12;
/// Blocks are tens of kilobytes, and one in eight starts on a byte boundary.
const FURTHEST_SEARCH: usize = 1 << 20;
const MOST_TRIALS: usize = 512;

/// The bytes and their CRC-32. `None` if the stream is too short to share or anything is amiss, and
/// then the caller reads it from front to back, which also tells what. Hold no share of the budget.
pub(super) fn in_parallel(stored: &[u8], size: u64, budget: &Budget) -> Option<(Bytes, u32)> {
    let threads = rayon::current_num_threads().min(MOST_THREADS);
    in_pieces_of(PIECE_OUTPUT, threads, stored, size, budget)
}

fn in_pieces_of(
    output: usize,
    threads: usize,
    stored: &[u8],
    size: u64,
    budget: &Budget,
) -> Option<(Bytes, u32)> {
    let count = usize::try_from(size / output as u64).ok()?.min(stored.len() / (output / 16));
    if threads < 2 || count < FEWEST_PIECES {
        return None;
    }
    let job = Job {
        stored,
        size,
        cuts: (0..count).map(|_| OnceLock::new()).collect(),
        next: AtomicUsize::new(0),
        relay: Relay::new(Exact { inflater: Inflater::at(0), written: 0 }),
        file: Patchwork::new().ok()?,
        checksums: Mutex::default(),
    };
    let work = || {
        // Without a buffer this thread takes no piece, and the stream may be left unfinished.
        if job.next.load(Relaxed) < count
            && let Ok(mut buffer) = budget.buffer(output * 3 / 2)
        {
            job.work(&mut buffer[..output * 3 / 2]);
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
    /// Where each piece's first block starts, if one was found.
    cuts: Vec<OnceLock<Option<usize>>>,
    next: AtomicUsize,
    relay: Relay,
    file: Patchwork,
    /// Of each run that was written, by its offset.
    checksums: Mutex<Vec<(u64, crc32fast::Hasher)>>,
}

/// The decoder that has seen everything so far, and how much that came to.
struct Exact {
    inflater: Inflater,
    written: u64,
}

impl Job<'_> {
    /// Pieces are taken in order, so the one ahead is always in the hands of a running thread.
    fn work(&self, buffer: &mut [u8]) {
        loop {
            let piece = self.next.fetch_add(1, Relaxed);
            if piece >= self.cuts.len() {
                return;
            }
            if self.decode(piece, buffer).is_none() {
                return self.relay.give_up();
            }
        }
    }

    fn decode(&self, piece: usize, buffer: &mut [u8]) -> Option<()> {
        let input = &self.stored[..self.start_of(piece + 1)];
        let guess =
            if self.relay.has_reached(piece) { None } else { self.guess(piece, input, buffer) };
        let mut exact = self.relay.take(piece)?;
        let mut length = match guess {
            Some((guesser, length)) => {
                correct(&mut exact.inflater, guesser, input, &mut buffer[..length])?
            }
            None => 0,
        };
        loop {
            length += exact.inflater.fill(input, &mut buffer[length..])?;
            let offset = exact.written;
            exact.written = Some(offset + length as u64).filter(|&end| end <= self.size)?;
            if length < buffer.len() {
                self.relay.pass_on(exact);
                return self.write(offset, &buffer[..length]);
            }
            self.write(offset, buffer)?;
            length = 0;
        }
    }

    /// The decoder that guessed, and how much of the buffer it filled.
    fn guess(&self, piece: usize, input: &[u8], buffer: &mut [u8]) -> Option<(Inflater, usize)> {
        let mut guesser = Inflater::guessing_at(self.cut(piece)?)?;
        let length = guesser.fill(input, buffer)?;
        Some((guesser, length))
    }

    fn even_start_of(&self, piece: usize) -> usize {
        self.stored.len() / self.cuts.len() * piece
    }

    fn start_of(&self, piece: usize) -> usize {
        if piece == self.cuts.len() {
            return self.stored.len();
        }
        self.cut(piece).unwrap_or_else(|| self.even_start_of(piece))
    }

    fn cut(&self, piece: usize) -> Option<usize> {
        *self.cuts[piece].get_or_init(|| {
            let from = self.even_start_of(piece);
            let search = from..from + (self.even_start_of(1) / 2).min(FURTHEST_SEARCH);
            let likely = search.filter(|&at| may_start_block(&self.stored[at..]));
            let mut scratch = [0; WINDOW / 4];
            likely.take(MOST_TRIALS).find(|&at| {
                let trial =
                    Inflater::guessing_at(at).and_then(|mut it| it.fill(self.stored, &mut scratch));
                trial == Some(scratch.len())
            })
        })
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Option<()> {
        let mut checksum = crc32fast::Hasher::new();
        checksum.update(bytes);
        lock(&self.checksums).push((offset, checksum));
        self.file.write_at(offset, bytes).ok()
    }

    fn finish(self) -> Option<(Bytes, u32)> {
        let turn = lock(&self.relay.turn);
        let Exact { inflater, written } = turn.exact.as_ref().filter(|_| !turn.has_failed)?;
        if !inflater.has_ended || inflater.position != self.stored.len() || *written != self.size {
            return None;
        }
        let mut checksums = lock(&self.checksums);
        checksums.sort_by_key(|&(offset, _)| offset);
        let mut whole = crc32fast::Hasher::new();
        checksums.iter().for_each(|(_, checksum)| whole.combine(checksum));
        Some((self.file.finish().ok()?, whole.finalize()))
    }
}

/// Overwrites a guess until a window of it is right, and then goes on with the guesser's decoder.
/// Gives the number of bytes that now stand.
fn correct(
    exact: &mut Inflater,
    guesser: Inflater,
    input: &[u8],
    guess: &mut [u8],
) -> Option<usize> {
    let (mut window, whole) = ([0; WINDOW], guess.len());
    let mut corrected = 0;
    for guessed in guess.chunks_exact_mut(WINDOW) {
        let length = exact.fill(input, &mut window)?;
        if length == WINDOW && *guessed == window {
            *exact = guesser;
            return Some(whole);
        }
        guessed[..length].copy_from_slice(&window[..length]);
        corrected += length;
        if length < WINDOW {
            break;
        }
    }
    Some(corrected)
}

/// Whether these bytes start with the header of a stored or dynamic block that is not the last.
fn may_start_block(bytes: &[u8]) -> bool {
    let Some(bits) = bytes.first_chunk().copied().map(u128::from_le_bytes) else { return false };
    let field = |at: u32, width: u32| (bits >> at) as u32 & ((1 << width) - 1);
    match field(0, 3) {
        0b000 => field(0, 8) == 0 && field(8, 16) ^ field(24, 16) == 0xffff,
        0b100 if field(3, 5) < 30 && field(8, 5) < 30 => {
            // The lengths of the code that spells the other codes must make a complete tree.
            let lengths = (0..field(13, 4) + 4).map(|index| field(17 + 3 * index, 3));
            lengths.filter(|&length| length > 0).map(|length| 128 >> length).sum::<u32>() == 128
        }
        _ => false,
    }
}

struct Inflater {
    state: Decompress,
    position: usize,
    has_ended: bool,
}

impl Inflater {
    fn at(position: usize) -> Self {
        Self { state: Decompress::new(false), position, has_ended: false }
    }

    fn guessing_at(position: usize) -> Option<Self> {
        let mut inflater = Self::at(position);
        inflater.state.set_dictionary(&[0; WINDOW]).ok()?;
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
    piece: usize,
    exact: Option<Exact>,
    has_failed: bool,
}

impl Relay {
    fn new(exact: Exact) -> Self {
        let turn = Mutex::new(Turn { piece: 0, exact: Some(exact), has_failed: false });
        Self { turn, passed: Condvar::new() }
    }

    fn has_reached(&self, piece: usize) -> bool {
        lock(&self.turn).piece == piece
    }

    /// `None` once any piece has failed.
    fn take(&self, piece: usize) -> Option<Exact> {
        let turn = self
            .passed
            .wait_while(lock(&self.turn), |turn| turn.piece != piece && !turn.has_failed);
        let mut turn = turn.unwrap_or_else(PoisonError::into_inner);
        if turn.has_failed { None } else { turn.exact.take() }
    }

    fn pass_on(&self, exact: Exact) {
        let mut turn = lock(&self.turn);
        (turn.piece, turn.exact) = (turn.piece + 1, Some(exact));
        self.passed.notify_all();
    }

    fn give_up(&self) {
        lock(&self.turn).has_failed = true;
        self.passed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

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
        pool.install(|| in_pieces_of(PIECE, threads, stored, size as u64, &Budget::default()))
    }

    #[test]
    fn any_number_of_threads_gives_the_same_bytes() {
        let bytes = sample();
        for level in [0, 1, 6] {
            let stored = deflate(&bytes, level);
            for threads in [2, 5, 12] {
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
        let mut guesser = Inflater::guessing_at(cut).unwrap();
        assert!(guesser.fill(&stored, &mut guess) == Some(PIECE) && guess != noise);
        let first_windows = &stored[..cut + 3 * WINDOW];
        assert_eq!(correct(&mut exact, guesser, first_windows, &mut guess), Some(PIECE));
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
