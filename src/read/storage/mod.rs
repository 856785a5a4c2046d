//! Where bytes live while they are read: mapped files, a shared heap budget, temporary files.

mod budget;
mod map;
mod patchwork;
mod quota;
mod recycled;
mod signals;
mod spool;

pub(crate) use budget::{Budget, Buffer, Share};
pub(crate) use map::{Access, Adviser, map_file, unmap_file};
pub(crate) use patchwork::Patchwork;
pub(crate) use quota::{Expansion, Quota};
pub(crate) use recycled::Recycled;
pub(crate) use signals::{catch_file_signals, stop_signals};
pub(crate) use spool::{Bytes, Spool};

/// A panic ends the run anyway, so a poisoned lock is as good as any.
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
