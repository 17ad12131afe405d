//! A store for tests on a paused clock, where a database's waits would time out at once.

use std::time::Duration;

use tool_core::store::{Answer, Claim, Claimed, Id, MemoryStore, Notary, Store, Update, Window};

/// A [`MemoryStore`] that says that it lasts, so that a registry takes it with a `signing_key`.
#[derive(Default)]
pub struct Durable(MemoryStore);

impl Store for Durable {
    fn claim<'a>(&'a self, claim: &'a Claim) -> Answer<'a, Claimed> {
        self.0.claim(claim)
    }

    fn update<'a>(&'a self, claim: &'a Claim, update: Update<'a>) -> Answer<'a, bool> {
        self.0.update(claim, update)
    }

    fn admit<'a>(&'a self, windows: &'a [Window], count: bool) -> Answer<'a, Option<Duration>> {
        self.0.admit(windows, count)
    }

    fn notary(&self) -> Answer<'_, Notary> {
        self.0.notary()
    }

    fn spend(&self, approval: Id, keep: Duration) -> Answer<'_, bool> {
        self.0.spend(approval, keep)
    }

    fn is_durable(&self) -> bool {
        true
    }
}
