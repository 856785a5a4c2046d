//! Libraries that a distribution ships several builds of, and loads one of.

use crate::judge::loader::Subject;

/// Whether both are builds of one library, as `libx_cuda118.so` and `libx_cuda130.so` are: their
/// paths differ only in numbers, and they share most of their kernels. The second condition keeps
/// apart such libraries as `fa2.so` and `fa3.so`.
pub(super) fn replaces(working: &Subject, failing: &Subject) -> bool {
    let unnumbered = |it: &Subject| it.path.concat().replace(|it: char| it.is_ascii_digit(), "");
    if unnumbered(working) != unnumbered(failing) {
        return false;
    }
    let held: foldhash::HashSet<_> = working.names.iter().collect();
    failing.names.iter().filter(|name| held.contains(name)).count() * 2 > failing.names.len()
}
