//! Where idempotency keys, rate limits and used approvals are kept.
//!
//! [`MemoryStore`] is the default. `RedisStore` (feature `redis`) serves several replicas, and survives a
//! restart.

mod expiring;
mod memory;
#[cfg(feature = "redis")]
mod redis;

use std::error::Error;
use std::fmt;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};

#[cfg(feature = "redis")]
pub use self::redis::RedisStore;
pub use memory::MemoryStore;

/// Why a store could not be opened, or could not answer. The call then does not run.
///
/// It has the text and the [`source`](Error::source) of the error that it was made from.
pub struct StoreError(Box<dyn Error + Send + Sync>);

impl StoreError {
    /// From a driver's error, or from a message.
    pub fn new(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self(error.into())
    }
}

macro_rules! made_from {
    ($($cause:ty),*) => {$(
        impl From<$cause> for StoreError {
            fn from(cause: $cause) -> Self {
                Self::new(cause)
            }
        }
    )*};
}

made_from!(&str, String, std::io::Error, Box<dyn Error + Send + Sync>);

impl fmt::Display for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

// `unwrap` and `?` in `main` print this form, so it is the readable one too.
impl fmt::Debug for StoreError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&crate::json::text::chain(self))
    }
}

impl Error for StoreError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.0.source()
    }
}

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
