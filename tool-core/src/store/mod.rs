//! Where idempotency keys, rate limits and used approvals are kept.
//!
//! [`MemoryStore`] is the default, and lasts as long as the process. `SqlStore` (features `sqlite` and `postgres`) and
//! `RedisStore` (feature `redis`) survive a restart, and several processes can share them. The author of another
//! store can test it with `suite` (feature `store-suite`).

mod error;
mod expiring;
mod memory;
#[cfg(feature = "redis")]
mod redis;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod sql;
#[cfg(feature = "store-suite")]
pub mod suite;

use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};

#[cfg(feature = "redis")]
pub use self::redis::RedisStore;
pub use error::StoreError;
pub use memory::MemoryStore;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub use {sql::SqlStore, sqlx};

/// What a store's methods give.
pub type Answer<'a, T> = Pin<Box<dyn Future<Output = Result<T, StoreError>> + Send + 'a>>;

/// A store. Each method is atomic, ends in bounded time, and goes by the store's own clock.
pub trait Store: Send + Sync + 'static {
    /// Takes a free key for `claim.holder`, or says what holds it.
    ///
    /// A key is free if it is unknown or expired, or if its lease ran out before its tool started.
    fn claim<'a>(&'a self, claim: &'a Claim) -> Answer<'a, Claimed>;

    /// Changes a key that `claim.holder` holds, and says whether it still did.
    fn update<'a>(&'a self, claim: &'a Claim, update: Update<'a>) -> Answer<'a, bool>;

    /// Gives the time until every window has room, or `None` if all have now. In that case, and if `count`
    /// is set, it counts one call in each.
    fn admit<'a>(&'a self, windows: &'a [Window], count: bool) -> Answer<'a, Option<Duration>>;

    /// The store's time, and the secret that signs its approvals.
    fn notary(&self) -> Answer<'_, Notary>;

    /// Marks an approval as used for `keep`, and says whether it was unused. Only a saved approval without `terms`
    /// is marked this way. Any other is claimed as a key is.
    fn spend(&self, approval: Id, keep: Duration) -> Answer<'_, bool>;

    /// Whether all that it has acknowledged survives a crash, and is seen by every process that opens it. A
    /// [`signing_key`](crate::RegistryBuilder::signing_key) needs that.
    fn is_durable(&self) -> bool {
        false
    }
}

impl<S: Store + ?Sized> Store for Arc<S> {
    fn claim<'a>(&'a self, claim: &'a Claim) -> Answer<'a, Claimed> {
        (**self).claim(claim)
    }

    fn update<'a>(&'a self, claim: &'a Claim, update: Update<'a>) -> Answer<'a, bool> {
        (**self).update(claim, update)
    }

    fn admit<'a>(&'a self, windows: &'a [Window], count: bool) -> Answer<'a, Option<Duration>> {
        (**self).admit(windows, count)
    }

    fn notary(&self) -> Answer<'_, Notary> {
        (**self).notary()
    }

    fn spend(&self, approval: Id, keep: Duration) -> Answer<'_, bool> {
        (**self).spend(approval, keep)
    }

    fn is_durable(&self) -> bool {
        (**self).is_durable()
    }
}

/// A SHA-256 digest. Stores see only these, so no caller's text ever becomes part of a store's key.
///
/// ```
/// use tool_core::store::Id;
///
/// assert_ne!(Id::of(["ann", "1:2"]), Id::of(["ann:1", "2"]));
/// assert_eq!(Id::of(["ann"]).to_string().len(), 64);
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Id(pub [u8; 32]);

impl Id {
    /// The digest of `parts`, whose boundaries count.
    pub fn of(parts: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        let mut digest = Sha256::new();
        for part in parts {
            digest.update((part.as_ref().len() as u64).to_le_bytes());
            digest.update(part);
        }
        Self(digest.finalize().into())
    }

    /// One that nobody can guess.
    pub fn random() -> Self {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).expect("the operating system gives random bytes");
        Self(bytes)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        data_encoding::HEXLOWER.encode_display(&self.0).fmt(f)
    }
}

impl fmt::Debug for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// One call's bid for an idempotency key.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Claim {
    /// The tool, the principal and the key.
    pub key: Id,
    /// The principal, so that one cannot fill the store for all.
    pub owner: Id,
    /// The arguments.
    pub fingerprint: Id,
    /// This call.
    pub holder: Id,
    /// How long the holder may be silent before it counts as dead.
    pub lease: Duration,
    /// How long the key is kept after its last update.
    pub keep: Duration,
}

impl Claim {
    /// A claim by a new holder.
    pub fn new(key: Id, owner: Id, fingerprint: Id, lease: Duration, keep: Duration) -> Self {
        Self { key, owner, fingerprint, holder: Id::random(), lease, keep }
    }

    /// How long the key is kept while it is held, which is never less than its lease.
    pub fn keep_while_held(&self) -> Duration {
        self.keep.saturating_add(self.lease)
    }
}

/// The answer to a [`Claim`].
#[non_exhaustive]
pub enum Claimed {
    /// The key is now the holder's.
    Won,
    /// Another call holds it. Claim again once this future ends.
    Busy(Pin<Box<dyn Future<Output = ()> + Send>>),
    /// An earlier call left this record.
    Done(Arc<str>),
    /// It was used with other arguments.
    Conflict,
    /// Its holder died after the tool had started.
    Abandoned,
    /// There is no room for another key of this owner.
    Full,
}

impl Claimed {
    /// [`Busy`](Self::Busy), for a store that cannot wake its waiters, of a key that has been held for `held_for`.
    pub fn polled(held_for: Duration) -> Self {
        // The longer a call has run, the longer it is likely to go on.
        let pause = (held_for / 4).clamp(Duration::from_millis(5), Duration::from_millis(500));
        Self::Busy(Box::pin(tokio::time::sleep(pause)))
    }
}

impl fmt::Debug for Claimed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Won => f.write_str("Won"),
            Self::Busy(_) => f.write_str("Busy"),
            Self::Done(record) => write!(f, "Done({record})"),
            Self::Conflict => f.write_str("Conflict"),
            Self::Abandoned => f.write_str("Abandoned"),
            Self::Full => f.write_str("Full"),
        }
    }
}

/// What a holder does with its key.
#[derive(Clone, Copy, Debug)]
pub enum Update<'a> {
    /// Renews the lease.
    Renew,
    /// Renews the lease, and notes that the tool is about to run.
    Start,
    /// Stores this record of the outcome.
    Finish(&'a str),
    /// Frees the key.
    Release,
}

/// One rate limit, for all callers or for one.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Window {
    /// What is counted.
    pub id: Id,
    /// The most calls in any stretch of `length`.
    pub calls: u32,
    /// The window's length.
    pub length: Duration,
}

impl Window {
    /// The window of `limit` that counts under `id`.
    pub fn new(id: Id, limit: crate::RateLimit) -> Self {
        Self { id, calls: limit.calls(), length: limit.window() }
    }
}

/// What approvals are issued and checked with.
#[derive(Clone)]
#[non_exhaustive]
pub struct Notary {
    /// The same for everyone who shares the store, and known to nobody else.
    pub secret: Vec<u8>,
    /// The time since 1970.
    pub now: Duration,
}

impl Notary {
    /// For a store's answer.
    pub fn new(secret: Vec<u8>, now: Duration) -> Self {
        Self { secret, now }
    }
}

impl fmt::Debug for Notary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Notary").field("now", &self.now).finish_non_exhaustive()
    }
}

/// An owner gets a new key only while it holds less than this many times the room that is left. So a greedy
/// one is refused first, at eight ninths of the store.
const SHARE_OF_ROOM: usize = 8;

/// A century stands in for any longer time, which a clock could not add.
pub(crate) const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

/// `duration` in whole milliseconds, of which it has at least one.
#[cfg(any(feature = "redis", feature = "sqlite", feature = "postgres"))]
fn millis(duration: Duration) -> i64 {
    duration.min(LONGEST).as_micros().div_ceil(1000).max(1) as i64
}
