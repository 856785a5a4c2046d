//! What `init --update` says that it did.

use crate::judge::policy::exception::{Key, spell};
use crate::numbers::grouped;

const NAMES_SHOWN: usize = 3;

/// "accepted: gemm (a.cu) in libx.so, for sm_80"
pub(super) fn of_gap(verb: &str, what: &str, globs: &[&str], keys: &[Key]) -> String {
    let keys: Vec<_> = keys.iter().copied().map(spell).collect();
    format!("{verb}: {what} in {}, for {}", globs.join(", "), keys.join(", "))
}

pub(super) fn kernels(is_jit: bool, source: Option<&str>, names: &[String]) -> String {
    let mut what = names[..names.len().min(NAMES_SHOWN)].join(", ");
    if names.len() > NAMES_SHOWN {
        what += &format!(" and {} more", grouped(names.len() - NAMES_SHOWN));
    }
    what.extend(source.map(|source| format!(" ({source})")));
    if is_jit { format!("JIT for {what}") } else { what }
}
