//! Tells whether a connection or a session is in use, and since when it has not been.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::time::Instant;

#[derive(Clone)]
pub(super) struct Activity(Arc<Mutex<State>>);

struct State {
    users: usize,
    last_used: Instant,
}

/// One use, until it is dropped.
pub(super) struct InUse(Activity);

impl Activity {
    pub(super) fn new() -> Self {
        Self(Arc::new(Mutex::new(State { users: 0, last_used: Instant::now() })))
    }

    pub(super) fn begin(&self) -> InUse {
        self.state().users += 1;
        InUse(self.clone())
    }

    /// `None` while it is in use.
    pub(super) fn idle_since(&self) -> Option<Instant> {
        let state = self.state();
        (state.users == 0).then_some(state.last_used)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        let mut state = self.0.state();
        state.users -= 1;
        state.last_used = Instant::now();
    }
}
