//! Counts decompressed bytes against the limits, so that a bomb is refused early.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::limits::Limits;

/// The running total of one scan.
pub(crate) struct Quota {
    limits: Limits,
    expanded: AtomicU64,
}

impl Quota {
    pub(crate) fn new(limits: &Limits) -> Self {
        Self { limits: limits.clone(), expanded: AtomicU64::new(0) }
    }

    /// Opens the account of a file on disk. Everything nested in it draws on the same account,
    /// or each layer of a bomb would multiply the allowance.
    pub(crate) fn for_file(&self, file_bytes: u64) -> Expansion<'_> {
        let allowed = file_bytes.saturating_mul(self.limits.expansion_ratio);
        Expansion {
            quota: self,
            allowed: allowed.saturating_add(Limits::FREE_EXPANSION),
            expanded: AtomicU64::new(0),
        }
    }

    pub(crate) fn expanded(&self) -> u64 {
        self.expanded.load(Relaxed)
    }
}

/// What one file on disk has expanded to so far.
pub(crate) struct Expansion<'a> {
    quota: &'a Quota,
    allowed: u64,
    expanded: AtomicU64,
}

impl Expansion<'_> {
    /// Records `bytes` more output, or gives the refusal. Refused bytes are not counted, so that
    /// one member's huge declared size does not use up its neighbours' allowance.
    pub(crate) fn charge(&self, bytes: u64) -> Result<(), String> {
        let add = |total: &AtomicU64, allowed: u64| {
            let within = |sum: u64| sum.checked_add(bytes).filter(|&sum| sum <= allowed);
            total.fetch_update(Relaxed, Relaxed, within).is_ok()
        };
        let limits = &self.quota.limits;
        if !add(&self.expanded, self.allowed) {
            let what = "expands far beyond its size";
            return Err(Limits::refusal(what, "expansion-ratio", limits.expansion_ratio));
        }
        if !add(&self.quota.expanded, limits.expanded_bytes) {
            let what = "the input expands too far";
            return Err(Limits::refusal(what, "expanded-bytes", limits.expanded_bytes));
        }
        Ok(())
    }
}
