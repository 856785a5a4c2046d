use super::writer::Sifted;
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
        .install(|| in_pieces_of(PIECE, threads, stored, size as u64, budget, Some(&file), None))?;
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

/// Takes the stream for records of this length, and has no use for the second half of each.
struct Records(usize);

impl Sieve for Records {
    fn sift(&self, offset: u64, bytes: &[u8], _: &mut [u8]) -> Sifted {
        let first = (offset as usize).next_multiple_of(self.0) - offset as usize;
        let records = (first..bytes.len()).step_by(self.0).map(|start| start..start + self.0);
        let (whole, mut cut): (Vec<_>, Vec<_>) = records.partition(|it| it.end <= bytes.len());
        let holes = whole.into_iter().map(|it| it.start + self.0 / 2..it.end).collect();
        Sifted { holes, unfinished: cut.pop() }
    }
}

#[test]
fn a_sieve_sees_whole_what_one_thread_inflates_in_a_row() {
    let bytes = Vec::from_iter((0..250).map(|at| at + 1));
    // Runs as they are written, and the records of 50 bytes that are then seen whole.
    for (runs, room, whole) in [
        (&[0..70, 70..80, 80..80, 80..210, 210..250][..], 50, &[0, 1, 2, 3, 4][..]),
        (&[0..70, 70..210, 210..250], 49, &[0, 2, 3]),
        (&[120..210, 0..70, 210..250, 70..120], 50, &[0, 3]),
    ] {
        let (file, room) =
            (Patchwork::new(250, 1, &Default::default()).unwrap(), &mut vec![0; room]);
        let mut writer = Writer::new(Some(&file), Some(&Records(50)), room);
        runs.iter()
            .for_each(|run| writer.write(run.start as u64, &bytes[run.clone()], &mut []).unwrap());
        writer.flush().unwrap();
        let mut expected = bytes.clone();
        whole.iter().for_each(|record| expected[record * 50 + 25..][..25].fill(0));
        assert_eq!(*file.finish().unwrap(), expected);
    }
}

#[test]
fn a_guess_is_corrected_only_as_far_as_it_is_wrong() {
    let noise = &sample()[..PIECE];
    let mut encoder = flate2::write::DeflateEncoder::new(Vec::new(), flate2::Compression::best());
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
