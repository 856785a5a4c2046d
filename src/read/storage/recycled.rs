//! zlib-rs's state is an aligned allocation, and glibc cannot reuse the gap that one leaves between
//! things that are kept. A new one for each member of a wheel would lose 45 KiB each time.

use std::cell::Cell;
use std::ops::{Deref, DerefMut};

use flate2::Decompress;

thread_local! {
    static SPARE: Cell<Option<Decompress>> = const { Cell::new(None) };
}

/// An inflater that goes back to its thread when dropped.
pub(crate) struct Recycled {
    state: Option<Decompress>,
    /// One that was made for gzip never reads anything else, so it is not kept.
    is_gzip: bool,
}

impl Recycled {
    pub(crate) fn new(has_zlib_header: bool) -> Self {
        let mut state = SPARE.take().unwrap_or_else(|| Decompress::new(has_zlib_header));
        state.reset(has_zlib_header);
        Self { state: Some(state), is_gzip: false }
    }

    pub(crate) fn gzip() -> Self {
        Self { state: Some(Decompress::new_gzip(15)), is_gzip: true }
    }
}

impl Deref for Recycled {
    type Target = Decompress;

    fn deref(&self) -> &Decompress {
        self.state.as_ref().expect("it is taken only when dropped")
    }
}

impl DerefMut for Recycled {
    fn deref_mut(&mut self) -> &mut Decompress {
        self.state.as_mut().expect("it is taken only when dropped")
    }
}

impl Drop for Recycled {
    fn drop(&mut self) {
        if !self.is_gzip {
            SPARE.set(self.state.take());
        }
    }
}
