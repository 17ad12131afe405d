//! The store that needs nothing started.

use std::collections::VecDeque;
use std::future::ready;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use tokio::sync::watch;
use tokio::time::Instant;

use super::expiring::Expiring;
use super::{Answer, Claim, Claimed, Id, Notary, SHARE_OF_ROOM, Store, StoreError, Update, Window};

const KIB: usize = 1024;

/// Keeps keys, limits and used approvals in this process. It is bounded, and forgets only what has expired.
///
/// ```
/// use tool_core::Registry;
/// use tool_core::store::MemoryStore;
///
/// let registry = Registry::builder().store(MemoryStore::with_capacity(1_000_000)).build()?;
/// # Ok::<(), tool_core::BuildError>(())
/// ```
pub struct MemoryStore {
    capacity: usize,
    secret: Id,
    opened: (Instant, SystemTime),
    keys: Mutex<Keys>,
    windows: Mutex<Expiring<VecDeque<Instant>>>,
    spent: Mutex<Expiring<()>>,
}

#[derive(Default)]
struct Keys {
    entries: Expiring<Key>,
    /// The weight of all keys, without their overdrafts.
    weight: usize,
    overdraft: usize,
    /// The weight of each owner's keys, with their overdrafts.
    owned: HashMap<Id, usize>,
}

struct Key {
    owner: Id,
    fingerprint: Id,
    /// The part of its weight that went past its owner's share. A result's size is only known after its key was
    /// let in, so this part counts against the owner alone, and takes no room from others.
    overdraft: usize,
    state: State,
}

enum State {
    /// Sending on `waiters` wakes them, and so does dropping it.
    Held {
        holder: Id,
        lease_end: Instant,
        started: bool,
        waiters: watch::Sender<()>,
    },
    Done(Arc<str>),
}

impl Default for MemoryStore {
    fn default() -> Self {
        Self::with_capacity(250_000)
    }
}

impl MemoryStore {
    /// A store for `capacity` keys and used approvals, and as many rate windows. A key counts once more for
    /// each KiB of its result. The default is 250,000.
    pub fn with_capacity(capacity: usize) -> Self {
        Self {
            capacity,
            secret: Id::random(),
            opened: (Instant::now(), SystemTime::now()),
            keys: Mutex::default(),
            windows: Mutex::default(),
            spent: Mutex::default(),
        }
    }

    /// The keys that are live at the time given with them.
    fn keys(&self) -> (MutexGuard<'_, Keys>, Instant) {
        let (mut keys, now) = lock(&self.keys);
        while let Some(expired) = keys.entries.pop_expired(now) {
            keys.unweigh(&expired);
        }
        (keys, now)
    }

    fn claim_now(&self, claim: &Claim) -> Claimed {
        let (mut keys, now) = self.keys();
        if let Some(key) = keys.entries.get_mut(claim.key) {
            match &key.state {
                State::Held { lease_end, started: false, .. } if *lease_end <= now => {
                    drop(keys.remove(claim.key))
                }
                _ if key.fingerprint != claim.fingerprint => return Claimed::Conflict,
                State::Done(record) => return Claimed::Done(Arc::clone(record)),
                State::Held { lease_end, .. } if *lease_end <= now => return Claimed::Abandoned,
                State::Held { lease_end, waiters, .. } => {
                    let (lease_end, mut ended) = (*lease_end, waiters.subscribe());
                    return Claimed::Busy(Box::pin(async move {
                        drop(tokio::time::timeout_at(lease_end, ended.changed()).await)
                    }));
                }
            }
        }
        if !keys.has_room(claim.owner, self.capacity) {
            return Claimed::Full;
        }
        let state = State::Held {
            holder: claim.holder,
            lease_end: after(now, claim.lease),
            started: false,
            waiters: watch::Sender::new(()),
        };
        keys.insert(
            claim.key,
            after(now, claim.keep_while_held()),
            Key { owner: claim.owner, fingerprint: claim.fingerprint, overdraft: 0, state },
        );
        Claimed::Won
    }

    fn update_now(&self, claim: &Claim, update: Update<'_>) -> bool {
        let (mut keys, now) = self.keys();
        let is_held =
            |key: &mut Key| matches!(key.state, State::Held { holder, .. } if holder == claim.holder);
        if !keys.entries.get_mut(claim.key).is_some_and(is_held) {
            return false;
        }
        let Some(mut key) = keys.remove(claim.key) else { return false };
        let State::Held { lease_end, started, waiters, .. } = &mut key.state else { return false };
        let mut keep = claim.keep_while_held();
        match update {
            Update::Release => return true,
            Update::Renew | Update::Start => {
                let renewed = after(now, claim.lease);
                if renewed < *lease_end {
                    waiters.send_replace(());
                }
                *lease_end = renewed;
                *started |= matches!(update, Update::Start);
            }
            Update::Finish(record) => {
                keep = claim.keep;
                let overdraft = keys.overdraft_for(claim.owner, record.len() / KIB, self.capacity);
                if overdraft > 0 && keys.overdraft >= self.capacity {
                    // The key still answers, with `OUTCOME_UNKNOWN`, so its call is not repeated.
                    tracing::warn!("the memory store has no room for a keyed call's result");
                    waiters.send_replace(());
                    (*lease_end, *started) = (now, true);
                } else {
                    key = Key { state: State::Done(record.into()), overdraft, ..key };
                }
            }
        }
        keys.insert(claim.key, after(now, keep), key);
        true
    }

    fn admit_now(&self, windows: &[Window], count: bool) -> Result<Option<Duration>, StoreError> {
        let (mut logs, now) = lock(&self.windows);
        while logs.pop_expired(now).is_some() {}
        let (mut wait, mut new) = (None, 0);
        for window in windows {
            let Some(log) = logs.get_mut(window.id) else {
                new += 1;
                continue;
            };
            let in_the_way =
                log.len().checked_sub(window.calls as usize).and_then(|position| log.get(position));
            let free_at = in_the_way.map(|call| *call + window.length).filter(|free_at| *free_at > now);
            wait = wait.max(free_at.map(|free_at| free_at - now));
        }
        if wait.is_none() && logs.len() + new > self.capacity {
            let room = logs.next_expiry().ok_or("the memory store is too small for a call's rate windows")?;
            tracing::warn!("the memory store has no room for another rate window");
            return Ok(Some(room - now));
        }
        for window in windows.iter().filter(|_| count && wait.is_none()) {
            // Another registry may give the same tool a longer window, and still need the older calls.
            let longer = logs.expiry(window.id).filter(|expiry| *expiry > now + window.length);
            let mut log = logs.remove(window.id).unwrap_or_default();
            while longer.is_none() && log.pop_front_if(|call| *call + window.length <= now).is_some() {}
            log.push_back(now);
            logs.insert(window.id, longer.unwrap_or(now + window.length), log);
        }
        Ok(wait)
    }

    fn spend_now(&self, approval: Id, keep: Duration) -> Result<bool, StoreError> {
        let (mut spent, now) = lock(&self.spent);
        while spent.pop_expired(now).is_some() {}
        if spent.get_mut(approval).is_some() {
            return Ok(false);
        }
        if spent.len() >= self.capacity {
            return Err("the memory store has no room for another used approval".into());
        }
        spent.insert(approval, after(now, keep), ());
        Ok(true)
    }
}

impl Keys {
    fn has_room(&self, owner: Id, capacity: usize) -> bool {
        self.owned_by(owner) < capacity.saturating_sub(self.weight).saturating_mul(SHARE_OF_ROOM)
    }

    /// How much of `extra` weight would take `owner` past the point where it gets no new key.
    fn overdraft_for(&self, owner: Id, extra: usize, capacity: usize) -> usize {
        let share = capacity.saturating_sub(self.weight).saturating_mul(SHARE_OF_ROOM);
        // Each unit that is charged adds one to what the owner holds, and takes one from the room.
        extra.saturating_sub(share.saturating_sub(self.owned_by(owner)) / (SHARE_OF_ROOM + 1))
    }

    fn owned_by(&self, owner: Id) -> usize {
        self.owned.get(&owner).copied().unwrap_or(0)
    }

    fn insert(&mut self, id: Id, expiry: Instant, key: Key) {
        self.weight += key.weight() - key.overdraft;
        self.overdraft += key.overdraft;
        *self.owned.entry(key.owner).or_default() += key.weight();
        self.entries.insert(id, expiry, key);
    }

    fn remove(&mut self, id: Id) -> Option<Key> {
        self.entries.remove(id).inspect(|key| self.unweigh(key))
    }

    fn unweigh(&mut self, key: &Key) {
        self.weight -= key.weight() - key.overdraft;
        self.overdraft -= key.overdraft;
        let owned = self.owned.entry(key.owner).or_default();
        *owned -= key.weight();
        if *owned == 0 {
            self.owned.remove(&key.owner);
        }
    }
}

impl Key {
    fn weight(&self) -> usize {
        1 + if let State::Done(record) = &self.state { record.len() / KIB } else { 0 }
    }
}

/// The time is read under the lock, so that it never goes back from one holder of the lock to the next.
fn lock<T>(shared: &Mutex<T>) -> (MutexGuard<'_, T>, Instant) {
    (shared.lock().unwrap_or_else(PoisonError::into_inner), Instant::now())
}

fn after(now: Instant, duration: Duration) -> Instant {
    now + duration.min(super::LONGEST)
}

impl Store for MemoryStore {
    fn claim<'a>(&'a self, claim: &'a Claim) -> Answer<'a, Claimed> {
        Box::pin(ready(Ok(self.claim_now(claim))))
    }

    fn update<'a>(&'a self, claim: &'a Claim, update: Update<'a>) -> Answer<'a, bool> {
        Box::pin(ready(Ok(self.update_now(claim, update))))
    }

    fn admit<'a>(&'a self, windows: &'a [Window], count: bool) -> Answer<'a, Option<Duration>> {
        Box::pin(ready(self.admit_now(windows, count)))
    }

    fn notary(&self) -> Answer<'_, Notary> {
        // The wall clock can be set back and the steady one stops while the machine sleeps. The later of
        // the two never revives an expired approval.
        let now = SystemTime::now().max(self.opened.1 + self.opened.0.elapsed());
        let notary =
            now.duration_since(SystemTime::UNIX_EPOCH).map(|now| Notary::new(self.secret.0.to_vec(), now));
        Box::pin(ready(notary.map_err(StoreError::new)))
    }

    fn spend(&self, approval: Id, keep: Duration) -> Answer<'_, bool> {
        Box::pin(ready(self.spend_now(approval, keep)))
    }
}

impl std::fmt::Debug for MemoryStore {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("MemoryStore").field("capacity", &self.capacity).finish_non_exhaustive()
    }
}
