//! A map whose entries each have a time to go.

use std::collections::BTreeSet;

use foldhash::HashMap;
use tokio::time::Instant;

use super::Id;

#[derive(Debug)]
pub(super) struct Expiring<V> {
    entries: HashMap<Id, (Instant, V)>,
    order: BTreeSet<(Instant, Id)>,
}

impl<V> Default for Expiring<V> {
    fn default() -> Self {
        Self { entries: HashMap::default(), order: BTreeSet::new() }
    }
}

impl<V> Expiring<V> {
    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    pub(super) fn get_mut(&mut self, id: Id) -> Option<&mut V> {
        self.entries.get_mut(&id).map(|(_, value)| value)
    }

    pub(super) fn expiry(&self, id: Id) -> Option<Instant> {
        self.entries.get(&id).map(|(expiry, _)| *expiry)
    }

    /// Adds an entry that is not there.
    pub(super) fn insert(&mut self, id: Id, expiry: Instant, value: V) {
        self.order.insert((expiry, id));
        self.entries.insert(id, (expiry, value));
    }

    pub(super) fn remove(&mut self, id: Id) -> Option<V> {
        let (expiry, value) = self.entries.remove(&id)?;
        self.order.remove(&(expiry, id));
        Some(value)
    }

    pub(super) fn next_expiry(&self) -> Option<Instant> {
        self.order.first().map(|(expiry, _)| *expiry)
    }

    /// Takes out one entry whose time has come.
    pub(super) fn pop_expired(&mut self, now: Instant) -> Option<V> {
        let &(_, id) = self.order.first().filter(|(expiry, _)| *expiry <= now)?;
        self.remove(id)
    }
}
