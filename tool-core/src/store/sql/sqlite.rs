//! Opening a SQLite file as a store.

use std::path::Path;
use std::time::Duration;

use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{Sqlite, SqlitePool};
use tokio::time::{Instant, sleep};

use super::TIMEOUT;
use super::tables::{Dialect, Tables, dialect_methods};
use crate::store::{LONGEST, StoreError};

impl Dialect for Sqlite {
    const NOW: &str = "CAST(round(unixepoch('subsec') * 1000) AS INTEGER)";
    const SKIP_LOCKED: &str = "";
    const BEGIN: &str = "BEGIN IMMEDIATE";
    const LOCK: Option<&str> = None;
    const FIND_STORE: &str = "SELECT 1 FROM sqlite_schema WHERE name = 'tool_core_store'";

    dialect_methods!();
}

pub(super) async fn connect(url: &str) -> Result<Tables<Sqlite>, StoreError> {
    let options =
        url.parse::<SqliteConnectOptions>()?.create_if_missing(true).journal_mode(SqliteJournalMode::Wal);
    open(options).await
}

pub(super) async fn open(options: SqliteConnectOptions) -> Result<Tables<Sqlite>, StoreError> {
    let file = options.get_filename().to_owned();
    let opening = async {
        let options =
            options.synchronous(SqliteSynchronous::Full).pragma("fullfsync", "on").busy_timeout(TIMEOUT);
        let pool = pool(options).await?;
        let is_safe = "SELECT file FROM pragma_database_list, pragma_journal_mode
            WHERE name = 'main' AND file != '' AND journal_mode NOT IN ('off', 'memory')";
        let Some(path) = sqlx::query_scalar::<_, String>(is_safe).fetch_optional(&pool).await? else {
            return Err(
                "it is in memory or has no journal, so it could forget; name a file, or use `MemoryStore`"
                    .into(),
            );
        };
        keep_private_if_new(&pool, Path::new(&path)).await?;
        Tables::open(pool).await
    };
    opening.await.map_err(|cause: StoreError| cause.context(format!("cannot open the SQLite store {file:?}")))
}

/// One connection, so that this process's requests queue in order and do not poll for SQLite's lock.
async fn pool(options: SqliteConnectOptions) -> sqlx::Result<SqlitePool> {
    const BUSY: i32 = 5;
    let began = Instant::now();
    loop {
        let pool =
            SqlitePoolOptions::new().max_connections(1).test_before_acquire(false).acquire_timeout(LONGEST);
        match pool.connect_with(options.clone()).await {
            // SQLite does not wait for a process that is switching the same new file to its write-ahead log.
            Err(sqlx::Error::Database(error))
                if began.elapsed() < TIMEOUT
                    && error
                        .code()
                        .and_then(|code| code.parse::<i32>().ok())
                        .is_some_and(|code| code & 0xff == BUSY) =>
            {
                sleep(Duration::from_millis(10)).await;
            }
            opened => return opened,
        }
    }
}

/// A database with no tables yet is ours, and is about to hold results and the secret that signs approvals.
async fn keep_private_if_new(pool: &SqlitePool, path: &Path) -> Result<(), StoreError> {
    let is_new = sqlx::query("SELECT 1 FROM sqlite_schema LIMIT 1").fetch_optional(pool).await?.is_none();
    #[cfg(unix)]
    for suffix in ["", "-wal", "-shm"] {
        let mut file = path.as_os_str().to_owned();
        file.push(suffix);
        if is_new && Path::new(&file).exists() {
            std::fs::set_permissions(file, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        }
    }
    Ok(())
}
