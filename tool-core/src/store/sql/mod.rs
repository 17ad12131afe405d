//! The store in a database.

#[cfg(feature = "postgres")]
mod postgres;
#[cfg(feature = "sqlite")]
mod sqlite;
mod tables;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::{Answer, Claim, Claimed, Id, Notary, Store, StoreError, Update, Window};

/// How long opening a store may take, and the default for one request.
const TIMEOUT: Duration = Duration::from_secs(5);

/// Keeps keys, limits and used approvals in SQLite (feature `sqlite`) or PostgreSQL (feature `postgres`), where they
/// survive a crash. It goes by the database's clock, and makes its own tables, whose names start with `tool_core_`.
///
/// SQLite needs nothing started, and is safe across the processes of one machine. PostgreSQL serves replicas.
///
/// ```no_run
/// use tool_core::Registry;
/// use tool_core::store::SqlStore;
///
/// # async fn open() -> Result<(), Box<dyn std::error::Error>> {
/// let store = SqlStore::connect("sqlite://tools.db").await?;
/// let registry = Registry::builder().store(store).build()?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct SqlStore {
    tables: Arc<dyn Store>,
    timeout: Duration,
}

impl SqlStore {
    /// Opens `sqlite://PATH`, which is created if need be, or `postgres://USER:PASSWORD@HOST/DATABASE`.
    ///
    /// For PostgreSQL over a network, add `?sslmode=verify-full`, and `&sslrootcert=FILE` for a private authority.
    pub async fn connect(url: impl AsRef<str>) -> Result<Self, StoreError> {
        let url = url.as_ref();
        // The URL may hold a password, so no error repeats it.
        match url.split_once(':').map_or("", |(scheme, _)| scheme) {
            #[cfg(feature = "sqlite")]
            "sqlite" => Self::opened(sqlite::connect(url)).await,
            #[cfg(not(feature = "sqlite"))]
            "sqlite" => Err("a `sqlite://` store needs tool-core's feature `sqlite`".into()),
            #[cfg(feature = "postgres")]
            "postgres" | "postgresql" => Self::opened(postgres::connect(url)).await,
            #[cfg(not(feature = "postgres"))]
            "postgres" | "postgresql" => {
                Err("a `postgres://` store needs tool-core's feature `postgres`".into())
            }
            _ => Err("a SQL store's URL starts with `sqlite://` or `postgres://`".into()),
        }
    }

    /// Uses the database of the application's `pool`.
    ///
    /// It opens one connection of its own with the pool's options, so that its commits are synced to disk whatever
    /// the application's are.
    #[cfg(feature = "sqlite")]
    pub async fn from_sqlite_pool(pool: &sqlx::SqlitePool) -> Result<Self, StoreError> {
        Self::opened(sqlite::open(pool.connect_options().as_ref().clone())).await
    }

    /// Takes its connections from the application's `pool`. It holds none while a tool runs.
    #[cfg(feature = "postgres")]
    pub async fn from_postgres_pool(pool: &sqlx::PgPool) -> Result<Self, StoreError> {
        Self::opened(postgres::open(pool.clone())).await
    }

    /// Sets how long one request may take, with its waits for a connection and for locks. The default is 5 seconds.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    async fn opened(
        opening: impl Future<Output = Result<impl Store, StoreError>>,
    ) -> Result<Self, StoreError> {
        // Twice as long as a lock is waited for, so that a locked database is reported as that.
        Ok(Self { tables: Arc::new(within(TIMEOUT * 2, opening).await?), timeout: TIMEOUT })
    }
}

async fn within<T>(
    timeout: Duration,
    request: impl Future<Output = Result<T, StoreError>>,
) -> Result<T, StoreError> {
    tokio::time::timeout(timeout, request).await.map_err(|_| "the database did not answer in time")?
}

impl Store for SqlStore {
    fn claim<'a>(&'a self, claim: &'a Claim) -> Answer<'a, Claimed> {
        Box::pin(within(self.timeout, self.tables.claim(claim)))
    }

    fn update<'a>(&'a self, claim: &'a Claim, update: Update<'a>) -> Answer<'a, bool> {
        Box::pin(within(self.timeout, self.tables.update(claim, update)))
    }

    fn admit<'a>(&'a self, windows: &'a [Window], count: bool) -> Answer<'a, Option<Duration>> {
        Box::pin(within(self.timeout, self.tables.admit(windows, count)))
    }

    fn notary(&self) -> Answer<'_, Notary> {
        Box::pin(within(self.timeout, self.tables.notary()))
    }

    fn spend(&self, approval: Id, keep: Duration) -> Answer<'_, bool> {
        Box::pin(within(self.timeout, self.tables.spend(approval, keep)))
    }

    fn is_durable(&self) -> bool {
        true
    }
}

// The pool holds the password.
impl fmt::Debug for SqlStore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqlStore").field("timeout", &self.timeout).finish_non_exhaustive()
    }
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        // sqlx repeats the text of these causes in its own.
        match error {
            sqlx::Error::Database(cause) => Self::new(cause.into_error()),
            sqlx::Error::Io(cause) => Self::new(cause),
            sqlx::Error::Configuration(cause) | sqlx::Error::Tls(cause) => Self::new(cause),
            other => Self::new(other),
        }
    }
}
