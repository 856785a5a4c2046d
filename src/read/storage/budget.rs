//! The heap that all decoders share, so that memory does not grow with the number of threads.
//!
//! A thread that holds a share must not wait on the thread pool (`join`, `par_iter`, the end of a
//! `scope`): it could be waiting for a task that is itself waiting for that share. Spawning is fine.

use std::cell::Cell;
use std::io;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use memmap2::MmapMut;

use super::lock;
use super::patchwork::Spares;

/// Room for one of zstd's largest usual windows, and for small images beside it.
const CAPACITY: usize = 152 << 20;
/// A library's tables grow just when the buffers that inflated it fall idle.
const MOST_IDLE: usize = 96 << 20;
const SMALLEST_BUFFER: usize = 256 << 10;
/// Linux gives a map huge pages throughout only if its size is a multiple of this.
const HUGE_PAGE: usize = 2 << 20;

thread_local! {
    /// A decoder inside another's output must not wait for its own thread.
    static SHARES_HELD: Cell<usize> = const { Cell::new(0) };
}

#[derive(Default)]
pub(crate) struct Budget {
    state: Mutex<State>,
    released: Condvar,
    pub(crate) spares: Spares,
}

#[derive(Default)]
struct State {
    lent: usize,
    waiting: usize,
    /// Kept because their pages are already faulted in. They are anonymous maps rather than
    /// vectors because malloc would hoard freed memory in each thread's arena.
    idle: Vec<MmapMut>,
}

impl State {
    /// Frees idle buffers until they come to at most `bytes`.
    fn keep_idle(&mut self, bytes: usize) {
        let mut idle: usize = self.idle.iter().map(|map| map.len()).sum();
        while idle > bytes {
            idle -= self.idle.swap_remove(0).len();
        }
    }
}

impl Budget {
    /// The largest buffer or window to ask for; anything larger goes through a `Spool`.
    pub(crate) const LARGEST: usize = 128 << 20;

    pub(crate) fn is_held_here() -> bool {
        SHARES_HELD.get() > 0
    }

    /// Waits until `bytes` of heap are free, for a decoder that allocates its own window.
    pub(crate) fn reserve(&self, bytes: usize) -> Share<'_> {
        let mut state = self.wait_for(bytes);
        self.lend(&mut state, bytes)
    }

    /// Waits for a buffer of at least `bytes`, with arbitrary contents.
    pub(crate) fn buffer(&self, bytes: usize) -> io::Result<Buffer<'_>> {
        let step = if bytes > HUGE_PAGE / 4 { HUGE_PAGE } else { SMALLEST_BUFFER };
        let bytes = bytes.max(1).next_multiple_of(step);
        let mut state = self.wait_for(bytes);
        // A roomier one must not keep a second decoder waiting.
        let room = CAPACITY.saturating_sub(state.lent).min(CAPACITY / 2);
        let largest = (bytes * 4).min(room).max(bytes);
        let fitting = (0..state.idle.len())
            .filter(|&index| (bytes..=largest).contains(&state.idle[index].len()))
            .min_by_key(|&index| state.idle[index].len());
        let reused = fitting.map(|index| state.idle.swap_remove(index));
        let share = self.lend(&mut state, reused.as_ref().map_or(bytes, |map| map.len()));
        drop(state);
        let map = reused.map_or_else(|| allocate(bytes), Ok)?;
        Ok(Buffer { map: Some(map), share })
    }

    fn wait_for(&self, bytes: usize) -> MutexGuard<'_, State> {
        let mut state = lock(&self.state);
        while SHARES_HELD.get() == 0 && state.lent > 0 && state.lent + bytes > CAPACITY {
            state.waiting += 1;
            state = self.released.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.waiting -= 1;
        }
        state
    }

    fn lend(&self, state: &mut State, bytes: usize) -> Share<'_> {
        state.lent += bytes;
        state.keep_idle(CAPACITY.saturating_sub(state.lent));
        SHARES_HELD.set(SHARES_HELD.get() + 1);
        Share { budget: self, bytes, returned: None, same_thread: PhantomData }
    }
}

fn allocate(bytes: usize) -> io::Result<MmapMut> {
    let map = MmapMut::map_anon(bytes)?;
    // Decoders copy from far back, and would take a fault for each small page.
    #[cfg(target_os = "linux")]
    let _ = map.advise(memmap2::Advice::HugePage);
    Ok(map)
}

/// Part of the budget, given back when dropped.
pub(crate) struct Share<'a> {
    budget: &'a Budget,
    bytes: usize,
    returned: Option<MmapMut>,
    same_thread: PhantomData<*const ()>,
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        SHARES_HELD.set(SHARES_HELD.get() - 1);
        let mut state = lock(&self.budget.state);
        state.lent -= self.bytes;
        if let Some(map) = self.returned.take() {
            state.keep_idle(MOST_IDLE.saturating_sub(map.len()));
            state.idle.push(map);
        }
        if state.waiting > 0 {
            self.budget.released.notify_all();
        }
    }
}

pub(crate) struct Buffer<'a> {
    map: Option<MmapMut>,
    share: Share<'a>,
}

impl Drop for Buffer<'_> {
    fn drop(&mut self) {
        self.share.returned = self.map.take();
    }
}

impl Deref for Buffer<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.map.as_deref().unwrap_or_default()
    }
}

impl DerefMut for Buffer<'_> {
    fn deref_mut(&mut self) -> &mut [u8] {
        self.map.as_deref_mut().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_buffers_that_fit_are_lent_at_once_even_after_a_larger_one() {
        let budget = Budget::default();
        drop(budget.buffer(Budget::LARGEST).unwrap());
        let both = [0, 1].map(|_| budget.buffer(CAPACITY / 2 - 1).unwrap());
        assert_eq!(both.map(|it| it.len()), [CAPACITY / 2; 2]);
    }

    #[test]
    fn only_some_of_many_buffers_are_kept() {
        let budget = Budget::default();
        drop([0; 9].map(|_| budget.buffer(MOST_IDLE / 6).unwrap()));
        assert_eq!(lock(&budget.state).idle.len(), 6);
    }
}
