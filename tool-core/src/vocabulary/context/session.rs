//! What the calls of one client share.

use std::any::Any;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use super::Context;

/// One client's run of calls, and the state that they share. A clone is the same session.
///
/// The MCP server gives each of its sessions one. Any other host adds one with [`Context::with`].
///
/// ```
/// use std::sync::Mutex;
/// use tool_core::{Context, Session};
///
/// #[derive(Default)]
/// struct Basket(Mutex<Vec<u32>>);
///
/// let (ann, bob) = (Context::new().with(Session::new()), Context::new().with(Session::new()));
/// ann.session().unwrap().state::<Basket>().0.lock().unwrap().push(7);
/// assert_eq!(*ann.session().unwrap().state::<Basket>().0.lock().unwrap(), [7]);
/// assert!(bob.session().unwrap().state::<Basket>().0.lock().unwrap().is_empty());
/// ```
#[derive(Clone)]
pub struct Session {
    id: u64,
    states: Arc<Mutex<Vec<Arc<dyn Any + Send + Sync>>>>,
}

impl Session {
    /// A session with no state yet.
    pub fn new() -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), states: Arc::default() }
    }

    /// A number that no other session of this process has. It is no secret.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// This session's one `T`, which starts as its default and is dropped with the session.
    pub fn state<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut states = self.states.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = states.iter().find_map(|state| Arc::clone(state).downcast().ok()) {
            return known;
        }
        let state = Arc::<T>::default();
        states.push(state.clone());
        state
    }
}

impl Default for Session {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("id", &self.id).finish_non_exhaustive()
    }
}

impl Context {
    /// The session that the call is part of. A request to an MCP server that keeps none for it has none.
    pub fn session(&self) -> Option<&Session> {
        self.get()
    }
}
