//! Libraries that a distribution ships several builds of, and loads one of.

use crate::arch::Version;
use crate::inventory::Binary;
use crate::judge::loader::Subject;

/// What the paths of such builds share, as `libx_cuda118.so` and `libx_cuda130.so` do.
pub(super) fn unnumbered(path: &str) -> String {
    path.replace(|it: char| it.is_ascii_digit(), "")
}

/// The words before a number that tells builds apart. Others, as in `hdim64`, tell parts apart.
const BUILD_WORDS: [&str; 10] =
    ["cu", "cuda", "rocm", "hip", "sm", "gfx", "torch", "cpython", "avx", "so"];

/// Whether both are builds of one library, given that their paths differ only in numbers. They must
/// share most kernels, which `fa2.so` and `fa3.so` do not.
pub(super) fn replaces(better: &Subject, worse: &Subject) -> bool {
    let is_held = |name: &&&str| better.names.binary_search(name).is_ok();
    (numbers_name_builds(&better.path.concat(), &worse.path.concat())
        || toolchain(better) != toolchain(worse))
        && worse.names.iter().filter(is_held).count() * 2 > worse.names.len()
}

fn numbers_name_builds(one: &str, other: &str) -> bool {
    let Some((at, _)) =
        one.char_indices().zip(other.chars()).find(|((_, a), b)| a != b).map(|it| it.0)
    else {
        return true;
    };
    let before = one[..at].trim_end_matches(|it: char| !it.is_ascii_alphabetic());
    BUILD_WORDS.iter().any(|word| before.to_ascii_lowercase().ends_with(word))
}

fn toolchain<'a>(subject: &Subject<'a>) -> (Option<Version>, Vec<&'a String>) {
    let toolkit = subject.binaries().flat_map(Binary::images).filter_map(|it| it.toolkit).max();
    (toolkit, subject.binaries().flat_map(|binary| &binary.needed).collect())
}
