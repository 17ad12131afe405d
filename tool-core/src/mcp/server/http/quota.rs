//! Counts what each principal has in flight, so that none can crowd out the others, nor all of them fill the memory.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::mcp::server::lock;

/// A limited number of requests, or of bytes.
pub(super) struct Quota {
    for_each: usize,
    for_all: usize,
    taken: Mutex<Taken>,
}

#[derive(Default)]
struct Taken {
    by_each: HashMap<Option<String>, usize>,
    by_all: usize,
}

/// A part of a quota, until it is dropped.
pub(super) struct Share {
    quota: Arc<Quota>,
    principal: Option<String>,
    amount: usize,
}

impl Quota {
    pub(super) fn new(for_each: usize, for_all: usize) -> Arc<Self> {
        Arc::new(Self { for_each, for_all, taken: Mutex::default() })
    }

    pub(super) fn take(self: &Arc<Self>, principal: Option<&str>, amount: usize) -> Option<Share> {
        let principal = principal.map(str::to_owned);
        let mut taken = lock(&self.taken);
        let own = taken.by_each.get(&principal).copied().unwrap_or(0);
        if amount > self.for_each - own || amount > self.for_all - taken.by_all {
            return None;
        }
        taken.by_each.insert(principal.clone(), own + amount);
        taken.by_all += amount;
        Some(Share { quota: Arc::clone(self), principal, amount })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut taken = lock(&self.quota.taken);
        taken.by_all -= self.amount;
        match taken.by_each.get_mut(&self.principal) {
            Some(own) if *own > self.amount => *own -= self.amount,
            _ => _ = taken.by_each.remove(&self.principal),
        }
    }
}
