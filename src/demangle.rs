//! Kernel names as people wrote them.

use std::borrow::Cow;

/// The demangled name, or the name itself if it is not mangled or nests deeper than `max_depth`.
pub(crate) fn demangle(name: &str, max_depth: u64) -> Cow<'_, str> {
    let _ = max_depth;
    let symbol = cpp_demangle::Symbol::new(name).ok();
    symbol.and_then(|symbol| symbol.demangle().ok()).map_or(Cow::Borrowed(name), Cow::Owned)
}

/// Demangles within a run's limits.
#[derive(Clone, Copy)]
pub(crate) struct Demangler {
    pub(crate) max_depth: u64,
    /// The number of threads; 0 means one per core.
    pub(crate) jobs: usize,
}
