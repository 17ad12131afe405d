//! Counts what each principal has in flight, so that none can crowd out the others.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

type Counts = Mutex<HashMap<Option<String>, usize>>;

pub(super) struct Quota {
    limit: usize,
    counts: Arc<Counts>,
}

/// One place in a quota, until it is dropped.
pub(super) struct Place {
    principal: Option<String>,
    counts: Arc<Counts>,
}

impl Quota {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, counts: Arc::default() }
    }

    pub(super) fn take(&self, principal: Option<&str>) -> Option<Place> {
        let principal = principal.map(str::to_owned);
        let mut counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        let count = counts.get(&principal).copied().unwrap_or(0);
        if count >= self.limit {
            return None;
        }
        counts.insert(principal.clone(), count + 1);
        Some(Place { principal, counts: Arc::clone(&self.counts) })
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut counts = self.counts.lock().unwrap_or_else(PoisonError::into_inner);
        match counts.get_mut(&self.principal) {
            Some(count) if *count > 1 => *count -= 1,
            _ => _ = counts.remove(&self.principal),
        }
    }
}
