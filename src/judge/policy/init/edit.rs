//! What `init --update` says that it did.

use std::fmt;

use crate::judge::policy::gap::{self, Key};
use crate::numbers::{counted, grouped};

const NAMES_SHOWN: usize = 3;

#[derive(Clone, Copy)]
pub(super) enum Verb {
    Accepted,
    Dropped,
}

pub(crate) struct Edit {
    pub(super) verb: Verb,
    pub(super) what: String,
}

impl Edit {
    pub(super) fn of_gap(verb: Verb, glob: &str, keys: &[Key], what: String) -> Self {
        let keys: Vec<_> = keys.iter().copied().map(gap::spell).collect();
        Self { verb, what: format!("{what} in {glob}, for {}", keys.join(", ")) }
    }

    pub(super) fn of_units(verb: Verb, glob: &str, keys: &[Key], count: usize) -> Self {
        Self::of_gap(verb, glob, keys, format!("a limit of {}", counted(count, "unit")))
    }

    /// `None` for no names.
    pub(super) fn of_kernels(
        verb: Verb,
        glob: &str,
        keys: &[Key],
        is_jit: bool,
        source: Option<&str>,
        names: &[String],
    ) -> Option<Self> {
        let mut what = names[..names.len().min(NAMES_SHOWN)].join(", ");
        if names.len() > NAMES_SHOWN {
            what += &format!(" and {} more", grouped(names.len() - NAMES_SHOWN));
        }
        what.extend(source.map(|source| format!(" ({source})")));
        what.insert_str(0, if is_jit { "JIT for " } else { "" });
        (!names.is_empty()).then(|| Self::of_gap(verb, glob, keys, what))
    }
}

impl fmt::Display for Edit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.verb {
            Verb::Accepted => write!(f, "accepted: {}", self.what),
            Verb::Dropped => write!(f, "dropped: {}", self.what),
        }
    }
}
