//! Kernel names as people wrote them.
//!
//! This is our own reader of Itanium C++ names because a stranger chooses them. `cpp_demangle`
//! backtracks and cannot be interrupted: its time doubles with every four bytes of
//! `_Z1fI1AIiES0_IS0_I…`. Here parsing never steps back, and printing has a budget.

mod expression;
mod name;
mod parser;
mod print;
mod short;
mod stable;
mod template;
mod tree;
mod types;

use std::borrow::Cow;

use rayon::prelude::*;

pub(crate) use short::{
    is_shortened, numbered_without_parameters, without_namespaces, without_parameters,
};
use stable::stable_family;
pub(crate) use stable::{stable_kernel, stable_template};
pub(crate) use template::template;

/// More would not fit a thread's stack, whatever the limit says.
const DEEPEST: u64 = 512;
/// Less than this is done sooner than threads start.
const BYTES_WORTH_THREADS: usize = 64 << 10;

/// The demangled name, or the name itself if it is not mangled or nests deeper than `max_depth`.
///
/// The prefix that nvcc gives a static kernel under `-rdc` is dropped. A SYCL kernel is named by a
/// type's `_ZTS` symbol, and comes out as that type.
pub(crate) fn demangle(name: &str, max_depth: u64) -> Cow<'_, str> {
    let max_depth = max_depth.min(DEEPEST) as usize;
    let tree = parser::parse(stable::without_static_prefix(name).unwrap_or(name), max_depth);
    tree.and_then(|tree| print::print(&tree, name.len(), max_depth))
        .map_or(Cow::Borrowed(name), Cow::Owned)
}

/// The [`stable_family`] of each name.
pub(crate) fn stable_families(names: &[&str]) -> Vec<String> {
    match names.iter().map(|name| name.len()).sum() {
        ..BYTES_WORTH_THREADS => names.iter().map(|name| stable_family(name)).collect(),
        _ => names.par_iter().map(|name| stable_family(name)).collect(),
    }
}

/// Demangles within a run's limits.
#[derive(Clone, Copy)]
pub(crate) struct Demangler {
    pub(crate) max_depth: u64,
    /// The number of threads; 0 means one per core.
    pub(crate) jobs: usize,
}

impl Demangler {
    /// How many whole names to hold at once: they can be hundreds of times their mangled size.
    pub(crate) const BATCH: usize = 256;

    pub(crate) fn demangle(self, name: &str) -> Cow<'_, str> {
        demangle(name, self.max_depth)
    }

    /// What `keep` makes of each name, mangled and demangled, in order.
    pub(crate) fn map<T: Send>(
        self,
        names: &[impl AsRef<str> + Sync],
        keep: impl Fn(&str, &str) -> T + Sync,
    ) -> Vec<T> {
        let one = |name: &str| keep(name, &self.demangle(name));
        let bytes: usize = names.iter().map(|name| name.as_ref().len()).sum();
        let pool = (self.jobs != 1 && bytes >= BYTES_WORTH_THREADS)
            .then(|| rayon::ThreadPoolBuilder::new().num_threads(self.jobs).build());
        match pool {
            Some(Ok(pool)) => {
                pool.install(|| names.par_iter().map(|name| one(name.as_ref())).collect())
            }
            _ => names.iter().map(|name| one(name.as_ref())).collect(),
        }
    }
}

#[cfg(test)]
mod tests;
