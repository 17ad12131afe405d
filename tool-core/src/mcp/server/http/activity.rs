//! Tells whether a connection or a session is in use, and since when it has not been.

use std::sync::{Arc, Mutex};

use tokio::time::Instant;

use crate::mcp::server::lock;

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
        lock(&self.0).users += 1;
        InUse(self.clone())
    }

    /// `None` while it is in use.
    pub(super) fn idle_since(&self) -> Option<Instant> {
        let state = lock(&self.0);
        (state.users == 0).then_some(state.last_used)
    }
}

impl Drop for InUse {
    fn drop(&mut self) {
        let mut state = lock(&self.0.0);
        state.users -= 1;
        state.last_used = Instant::now();
    }
}
