//! Shows which bytes of a piece were copied from its unknown history, and from where.
//!
//! The piece is decoded after each of two made-up histories. They differ at every place, and each
//! pair of their bytes tells its place. So where the two results agree they are right, and elsewhere
//! they name the byte of the true history that belongs there.

use std::sync::LazyLock;

use super::inflater::WINDOW;

pub(super) static HISTORIES: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    let history = |byte: fn(usize) -> usize| (0..WINDOW).map(|at| byte(at) as u8).collect();
    [history(|at| at), history(|at| !at ^ at >> 8)]
});

/// Makes both results right. Tells whether a history of zeros would have made them wrong.
pub(super) fn resolve(first: &mut [u8], second: &mut [u8], history: &[u8; WINDOW]) -> bool {
    const BLOCK: usize = 8;
    let mut copied = 0;
    let mut mend = |first: &mut [u8], second: &mut [u8]| {
        for (one, other) in first.iter_mut().zip(second) {
            let byte = history[(usize::from(!(*one ^ *other)) << 8 | usize::from(*one)) % WINDOW];
            let mask = u8::from(*one != *other).wrapping_neg();
            copied |= byte & mask;
            *one = byte & mask | *one & !mask;
            *other = *one;
        }
    };
    let ((ones, one), (others, other)) =
        (first.as_chunks_mut::<BLOCK>(), second.as_chunks_mut::<BLOCK>());
    ones.iter_mut().zip(others).filter(|(one, other)| one != other).for_each(|it| mend(it.0, it.1));
    mend(one, other);
    copied != 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_place_of_a_history_is_told_from_every_other_and_from_a_literal() {
        let history = std::array::from_fn(|at| crc32fast::hash(&at.to_le_bytes()) as u8);
        let [mut first, mut second] = HISTORIES.each_ref().map(|it| [b"own", &it[..]].concat());
        assert!(!resolve(&mut first.clone(), &mut second.clone(), &[0; WINDOW]));
        assert!(resolve(&mut first, &mut second, &history));
        assert!(first == [b"own", &history[..]].concat() && second == first);
    }
}
