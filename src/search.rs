//! Vectorised searches: for any of a few short literals, or for bytes that pass a test.

use aho_corasick::{AhoCorasick, Match, MatchKind, packed};

const BLOCK: usize = 64;
/// A block, and what the test of its last place may look at.
const WINDOW: usize = BLOCK + 16;

/// Left to itself, `AhoCorasick` prefers to skip to rare bytes, and machine code has none.
pub(crate) enum Literals {
    /// Needs SSSE3 or NEON.
    Vectorised(packed::Searcher),
    Portable(AhoCorasick),
}

impl Literals {
    pub(crate) fn new(literals: &[&[u8]]) -> Self {
        let portable =
            || AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(literals);
        match packed::Searcher::new(literals) {
            Some(searcher) => Self::Vectorised(searcher),
            None => Self::Portable(portable().expect("a few short literals fit")),
        }
    }

    pub(crate) fn find(&self, bytes: &[u8]) -> Option<Match> {
        self.find_from(bytes, 0)
    }

    /// Those that do not overlap, in order.
    pub(crate) fn find_iter(&self, bytes: &[u8]) -> impl Iterator<Item = Match> {
        std::iter::successors(self.find(bytes), |last| self.find_from(bytes, last.end()))
    }

    fn find_from(&self, bytes: &[u8], start: usize) -> Option<Match> {
        match self {
            Self::Vectorised(searcher) => searcher.find_in(bytes, (start..bytes.len()).into()),
            Self::Portable(automaton) => {
                automaton.find(aho_corasick::Input::new(bytes).range(start..))
            }
        }
    }
}

/// The places whose next `N` bytes pass a test, in order; those past the end are zeros.
///
/// It tests 64 places at a time, so `passes` must not branch. Where places are close together, that
/// beats both a plain loop and a call of `memchr` for each.
pub(crate) fn places<const N: usize>(
    bytes: &[u8],
    passes: impl Fn(&[u8; N]) -> bool,
) -> impl Iterator<Item = usize> {
    const { assert!(N <= WINDOW - BLOCK) };
    let (mut next, mut mask) = (0, 0_u64);
    std::iter::from_fn(move || {
        if mask == 0 {
            (next, mask) = next_passing(bytes, next, &passes)?;
        }
        let place = next - BLOCK + mask.trailing_zeros() as usize;
        mask &= mask - 1;
        Some(place)
    })
}

/// The end of the next block in which a place passes, and a bit for each that does. As a function of
/// its own, it keeps what the test captures in registers.
#[multiversion::multiversion(targets("x86_64+avx2"))]
#[inline(never)]
fn next_passing<const N: usize>(
    bytes: &[u8],
    mut start: usize,
    passes: &impl Fn(&[u8; N]) -> bool,
) -> Option<(usize, u64)> {
    while let Some(window) = bytes.get(start..)?.first_chunk() {
        prefetch_after(window);
        start += BLOCK;
        if let mask @ 1.. = passing(window, passes) {
            return Some((start, mask));
        }
    }
    while let Some(rest @ [_, ..]) = bytes.get(start..) {
        let mut window = [0; WINDOW];
        window[..rest.len()].copy_from_slice(rest);
        start += BLOCK;
        let within = u64::MAX >> BLOCK.saturating_sub(rest.len());
        if let mask @ 1.. = passing(&window, passes) & within {
            return Some((start, mask));
        }
    }
    None
}

/// A long search waits on memory, and asking ahead saves about a fifth of its time.
#[inline(always)]
#[allow(unsafe_code)]
#[cfg_attr(not(target_arch = "x86_64"), allow(unused_variables))]
fn prefetch_after(window: &[u8; WINDOW]) {
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        const AHEAD: usize = 8 << 10;
        // SAFETY: every x86-64 processor has SSE, and a prefetch of any address is only a hint.
        unsafe { _mm_prefetch::<_MM_HINT_T1>(window.as_ptr().wrapping_add(AHEAD).cast()) };
    }
}

/// A bit for each place of a block.
#[inline(always)]
fn passing<const N: usize>(window: &[u8; WINDOW], passes: &impl Fn(&[u8; N]) -> bool) -> u64 {
    /// Moves the lowest bit of each of a word's bytes into its top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut flags = [0; BLOCK];
    for (at, flag) in flags.iter_mut().enumerate() {
        *flag = u8::from(window[at..].first_chunk().is_some_and(passes));
    }
    let words = flags.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
    if words.clone().fold(0, |any, word| any | word) == 0 {
        return 0;
    }
    words.rfold(0, |mask, word| mask << 8 | word.wrapping_mul(GATHER) >> 56)
}

#[cfg(test)]
mod tests {
    #[test]
    fn places_are_those_that_a_plain_filter_finds() {
        let all: Vec<_> = (0..1000_u32).map(|it| (it * it / 7) as u8).collect();
        for (length, modulus) in [(0, 1), (1, 1), (64, 1), (70, 3), (143, 1), (1000, 20)] {
            let bytes = &all[..length];
            let passes = |&[one, next]: &[u8; 2]| (one ^ next).is_multiple_of(modulus);
            let pair = |at: usize| [bytes[at], bytes.get(at + 1).copied().unwrap_or(0)];
            let expected = Vec::from_iter((0..length).filter(|&at| passes(&pair(at))));
            assert_eq!(Vec::from_iter(super::places(bytes, passes)), expected);
        }
    }
}
