//! Passes the one decoder that knows the true history from thread to thread.

use std::sync::{Condvar, Mutex, PoisonError};

use super::inflater::{Inflater, WINDOW};
use crate::read::storage::lock;

/// The decoder that has seen everything so far, and how much that came to.
pub(super) struct Exact {
    pub(super) inflater: Inflater,
    pub(super) written: u64,
    /// The last `WINDOW` bytes of that.
    pub(super) history: Vec<u8>,
}

/// Hands the exact decoder to each piece in turn.
pub(super) struct Relay {
    turn: Mutex<Turn>,
    passed: Condvar,
}

struct Turn {
    /// The first of the piece whose turn it is.
    step: usize,
    exact: Option<Exact>,
    has_failed: bool,
}

impl Relay {
    pub(super) fn new() -> Self {
        let exact = Exact { inflater: Inflater::at(0), written: 0, history: vec![0; WINDOW] };
        let turn = Mutex::new(Turn { step: 0, exact: Some(exact), has_failed: false });
        Self { turn, passed: Condvar::new() }
    }

    /// The true history, if it is already the turn of the piece that starts at this step.
    pub(super) fn history(&self, step: usize) -> Option<Vec<u8>> {
        let turn = lock(&self.turn);
        turn.exact.as_ref().filter(|_| turn.step == step).map(|exact| exact.history.clone())
    }

    /// `None` once any piece has failed.
    pub(super) fn take(&self, step: usize) -> Option<Exact> {
        let turn =
            self.passed.wait_while(lock(&self.turn), |turn| turn.step != step && !turn.has_failed);
        let mut turn = turn.unwrap_or_else(PoisonError::into_inner);
        if turn.has_failed { None } else { turn.exact.take() }
    }

    pub(super) fn pass_on(&self, exact: Exact, step: usize) {
        let mut turn = lock(&self.turn);
        (turn.step, turn.exact) = (step, Some(exact));
        self.passed.notify_all();
    }

    pub(super) fn give_up(&self) {
        lock(&self.turn).has_failed = true;
        self.passed.notify_all();
    }

    pub(super) fn finish(self) -> Option<Exact> {
        let turn = self.turn.into_inner().unwrap_or_else(PoisonError::into_inner);
        turn.exact.filter(|_| !turn.has_failed)
    }
}
