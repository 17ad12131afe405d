//! The store's tables and statements, written once for every database.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use sqlx::pool::PoolConnection;
use sqlx::{AssertSqlSafe, Database, Pool};

use crate::store::{Answer, Claim, Claimed, Id, Notary, Store, StoreError, Update, Window, millis};

/// Each one takes the tables to the next version. Never edit one: add another.
const MIGRATIONS: &[&str] = &[include_str!("version-1.sql")];

/// One write in this many also deletes expired rows, up to eight times as many as those writes can have added.
const SWEEP_EVERY: u32 = 16;
const SWEEPS: [&str; 2] = [
    "DELETE FROM tool_core_keys WHERE id IN
        (SELECT id FROM tool_core_keys WHERE expires <= {now} LIMIT 128 {skip_locked})",
    "DELETE FROM tool_core_calls WHERE (window_id, number) IN
        (SELECT window_id, number FROM tool_core_calls WHERE expires < {now} LIMIT 256 {skip_locked})",
];

/// What differs between databases.
pub(super) trait Dialect: Database {
    /// For `{now}`: the time in milliseconds since 1970.
    const NOW: &str;
    /// For `{skip_locked}`: makes a `SELECT` take the rows that no other transaction has.
    const SKIP_LOCKED: &str;
    /// Begins a transaction that writes, and whose commit reaches the disk.
    const BEGIN: &str;
    /// Keeps other transactions that lock the number `$1` waiting, unless `BEGIN` keeps all others waiting.
    const LOCK: Option<&str>;
    /// Gives a row if the table `tool_core_store` exists.
    const FIND_STORE: &str;

    /// Runs `sql`, which may be several statements.
    fn script(
        connection: &mut Self::Connection,
        sql: &'static str,
    ) -> impl Future<Output = sqlx::Result<()>> + Send;

    /// Runs one statement, and gives its row if it has one.
    fn query(
        connection: &mut Self::Connection,
        sql: AssertSqlSafe<String>,
        values: &[Value<'_>],
    ) -> impl Future<Output = sqlx::Result<Option<Self::Row>>> + Send;

    fn number(row: &Self::Row, column: &str) -> sqlx::Result<i64>;

    fn bytes(row: &Self::Row, column: &str) -> sqlx::Result<Option<Vec<u8>>>;
}

/// Writes the methods of [`Dialect`], which differ only in the types that sqlx infers.
macro_rules! dialect_methods {
    () => {
        async fn script(connection: &mut Self::Connection, sql: &'static str) -> sqlx::Result<()> {
            sqlx::Executor::execute(connection, sqlx::raw_sql(sql)).await.map(drop)
        }

        async fn query(
            connection: &mut Self::Connection,
            sql: sqlx::AssertSqlSafe<String>,
            values: &[super::tables::Value<'_>],
        ) -> sqlx::Result<Option<Self::Row>> {
            let query = values.iter().fold(sqlx::query(sql), |query, value| match *value {
                super::tables::Value::Number(number) => query.bind(number),
                super::tables::Value::Bytes(bytes) => query.bind(bytes),
            });
            Ok(query.fetch_all(connection).await?.pop())
        }

        fn number(row: &Self::Row, column: &str) -> sqlx::Result<i64> {
            sqlx::Row::try_get(row, column)
        }

        fn bytes(row: &Self::Row, column: &str) -> sqlx::Result<Option<Vec<u8>>> {
            sqlx::Row::try_get(row, column)
        }
    };
}
pub(super) use dialect_methods;

pub(super) enum Value<'a> {
    Number(i64),
    Bytes(&'a [u8]),
}
use Value::{Bytes, Number};

/// A connection in use. Unless it is [given back](Self::give_back) it is closed, which rolls its transaction back.
/// So a request that fails or is dropped leaves the pool neither a lock nor a connection that hangs.
struct Session<DB: Dialect>(Option<PoolConnection<DB>>);

impl<DB: Dialect> Session<DB> {
    async fn read(pool: &Pool<DB>) -> sqlx::Result<Self> {
        Ok(Self(Some(pool.acquire().await?)))
    }

    async fn write(pool: &Pool<DB>) -> sqlx::Result<Self> {
        let mut session = Self::read(pool).await?;
        DB::script(session.connection(), DB::BEGIN).await?;
        Ok(session)
    }

    fn connection(&mut self) -> &mut DB::Connection {
        self.0.as_mut().expect("only ending a session takes its connection")
    }

    async fn query(&mut self, sql: &'static str, values: &[Value<'_>]) -> sqlx::Result<Option<DB::Row>> {
        let sql = sql.replace("{now}", DB::NOW).replace("{skip_locked}", DB::SKIP_LOCKED);
        DB::query(self.connection(), AssertSqlSafe(sql), values).await
    }

    /// Runs a `SELECT` that includes the `version` of `tool_core_store`, since another replica may migrate it.
    async fn select(&mut self, sql: &'static str, values: &[Value<'_>]) -> Result<DB::Row, StoreError> {
        let row = self.query(sql, values).await?.ok_or("the table `tool_core_store` has lost its row")?;
        match DB::number(&row, "version")? {
            later if later > MIGRATIONS.len() as i64 => {
                Err(format!("the store's tables have version {later}, which a later release wrote").into())
            }
            _ => Ok(row),
        }
    }

    async fn lock(&mut self, id: Id) -> sqlx::Result<()> {
        let Some(lock) = DB::LOCK else { return Ok(()) };
        let number = i64::from_le_bytes(std::array::from_fn(|position| id.0[position]));
        self.query(lock, &[Number(number)]).await.map(drop)
    }

    async fn commit(mut self) -> sqlx::Result<()> {
        DB::script(self.connection(), "COMMIT").await?;
        self.give_back();
        Ok(())
    }

    fn give_back(mut self) {
        self.0 = None;
    }
}

impl<DB: Dialect> Drop for Session<DB> {
    fn drop(&mut self) {
        drop(self.0.take().map(PoolConnection::detach));
    }
}

pub(super) struct Tables<DB: Dialect> {
    pool: Pool<DB>,
    writes: AtomicU32,
}

impl<DB: Dialect> Tables<DB> {
    /// Makes or migrates the tables. Replicas that start at once take turns.
    pub(super) async fn open(pool: Pool<DB>) -> Result<Self, StoreError> {
        let mut session = Session::write(&pool).await?;
        session.lock(Id::of(["tool-core migration"])).await?;
        // Looking first lets a role that may not create tables use those that another made.
        if session.query(DB::FIND_STORE, &[]).await?.is_none() {
            session
                .query("CREATE TABLE tool_core_store (version BIGINT NOT NULL, secret BYTEA NOT NULL)", &[])
                .await?;
            session.query("INSERT INTO tool_core_store VALUES (0, $1)", &[Bytes(&Id::random().0)]).await?;
        }
        let version =
            DB::number(&session.select("SELECT version FROM tool_core_store", &[]).await?, "version")?;
        for migration in MIGRATIONS.iter().skip(version as usize) {
            DB::script(session.connection(), migration).await?;
        }
        // Writing also when nothing changes finds a read-only database now, and not at the first call.
        session.query("UPDATE tool_core_store SET version = $1", &[Number(MIGRATIONS.len() as i64)]).await?;
        session.commit().await?;
        Ok(Self { pool, writes: AtomicU32::new(0) })
    }

    /// What holds the key of `claim`, or `None` if it is free. It only reads, so that waiters hold nobody up.
    async fn look(&self, claim: &Claim) -> Result<Option<Claimed>, StoreError> {
        let sql = "SELECT version, fingerprint, record, lease_end - {now} AS lease_left, {now} - held_since AS held_for
            FROM tool_core_store LEFT JOIN tool_core_keys
                ON id = $1 AND expires > {now} AND (started = 1 OR lease_end > {now})";
        let mut session = Session::read(&self.pool).await?;
        let row = session.select(sql, &[Bytes(&claim.key.0)]).await?;
        session.give_back();
        let Some(fingerprint) = DB::bytes(&row, "fingerprint")? else { return Ok(None) };
        Ok(Some(if fingerprint != claim.fingerprint.0 {
            Claimed::Conflict
        } else if let Some(record) = DB::bytes(&row, "record")? {
            Claimed::Done(String::from_utf8(record).map_err(StoreError::new)?.into())
        } else if DB::number(&row, "lease_left")? <= 0 {
            Claimed::Abandoned
        } else {
            Claimed::polled(Duration::from_millis(DB::number(&row, "held_for")?.max(0) as u64))
        }))
    }

    /// Takes the key of `claim`, and says whether it was still free.
    async fn take(&self, claim: &Claim, is_started: bool) -> Result<bool, StoreError> {
        let sql = "INSERT INTO tool_core_keys AS old (id, fingerprint, holder, held_since, lease_end, started, expires)
            VALUES ($1, $2, $3, {now}, {now} + $4, $5, {now} + $6)
            ON CONFLICT (id) DO UPDATE SET fingerprint = $2, holder = $3, held_since = {now}, lease_end = {now} + $4,
                started = $5, expires = {now} + $6, record = NULL
            WHERE old.expires <= {now} OR (old.started = 0 AND old.lease_end <= {now})
            RETURNING 1";
        let values = [
            Bytes(&claim.key.0),
            Bytes(&claim.fingerprint.0),
            Bytes(&claim.holder.0),
            Number(millis(claim.lease)),
            Number(is_started.into()),
            Number(millis(claim.keep_while_held())),
        ];
        let mut session = Session::write(&self.pool).await?;
        let is_won = session.query(sql, &values).await?.is_some();
        self.sweep_and_commit(session).await?;
        Ok(is_won)
    }

    /// Sweeping comes last and waits for no row, so it cannot be part of a deadlock.
    async fn sweep_and_commit(&self, mut session: Session<DB>) -> sqlx::Result<()> {
        if self.writes.fetch_add(1, Ordering::Relaxed).is_multiple_of(SWEEP_EVERY) {
            for sweep in SWEEPS {
                session.query(sweep, &[]).await?;
            }
        }
        session.commit().await
    }
}

/// The time until `window` has room, if it has none now.
async fn wait_for<DB: Dialect>(
    session: &mut Session<DB>,
    window: &Window,
) -> Result<Option<Duration>, StoreError> {
    // The clock counts whole milliseconds, so a call is in the way for one more than the window's length.
    let sql = "SELECT version, COALESCE(called + $3 + 1 - {now}, 0) AS wait
        FROM tool_core_store LEFT JOIN tool_core_calls
            ON window_id = $1 AND number = (SELECT MAX(number) FROM tool_core_calls WHERE window_id = $1) + 1 - $2";
    let values = [Bytes(&window.id.0), Number(window.calls.into()), Number(millis(window.length))];
    let wait = DB::number(&session.select(sql, &values).await?, "wait")?;
    Ok((wait > 0).then(|| Duration::from_millis(wait as u64).min(window.length)))
}

impl<DB: Dialect> Store for Tables<DB> {
    fn claim<'a>(&'a self, claim: &'a Claim) -> Answer<'a, Claimed> {
        Box::pin(async move {
            loop {
                if let Some(taken) = self.look(claim).await? {
                    return Ok(taken);
                }
                if self.take(claim, false).await? {
                    return Ok(Claimed::Won);
                }
            }
        })
    }

    fn update<'a>(&'a self, claim: &'a Claim, update: Update<'a>) -> Answer<'a, bool> {
        let mut values = vec![Bytes(&claim.key.0), Bytes(&claim.holder.0)];
        let sql = match update {
            Update::Renew | Update::Start => {
                let is_start = matches!(update, Update::Start);
                values.extend(
                    [millis(claim.lease), millis(claim.keep_while_held()), is_start.into()].map(Number),
                );
                "UPDATE tool_core_keys SET lease_end = {now} + $3, expires = {now} + $4, started = started | $5
                    WHERE id = $1 AND holder = $2 RETURNING 1"
            }
            Update::Finish(record) => {
                values.extend([Bytes(record.as_bytes()), Number(millis(claim.keep))]);
                "UPDATE tool_core_keys SET holder = NULL, started = 1, record = $3, expires = {now} + $4
                    WHERE id = $1 AND holder = $2 RETURNING 1"
            }
            Update::Release => "DELETE FROM tool_core_keys WHERE id = $1 AND holder = $2 RETURNING 1",
        };
        Box::pin(async move {
            let mut session = Session::write(&self.pool).await?;
            let was_held = session.query(sql, &values).await?.is_some();
            session.commit().await?;
            Ok(was_held)
        })
    }

    fn admit<'a>(&'a self, windows: &'a [Window], count: bool) -> Answer<'a, Option<Duration>> {
        Box::pin(async move {
            // Locks that are always taken in one order cannot deadlock.
            let mut windows = windows.to_vec();
            windows.sort_by_key(|window| window.id);
            let (mut session, mut wait) = (Session::write(&self.pool).await?, None);
            for window in &windows {
                session.lock(window.id).await?;
                wait = wait.max(wait_for(&mut session, window).await?);
            }
            if count && wait.is_none() {
                let sql = "INSERT INTO tool_core_calls (window_id, number, called, expires)
                    SELECT $1, COALESCE(MAX(number), 0) + 1, {now}, {now} + $2 FROM tool_core_calls WHERE window_id = $1";
                for window in &windows {
                    session.query(sql, &[Bytes(&window.id.0), Number(millis(window.length))]).await?;
                }
            }
            self.sweep_and_commit(session).await?;
            Ok(wait)
        })
    }

    fn notary(&self) -> Answer<'_, Notary> {
        Box::pin(async move {
            let mut session = Session::read(&self.pool).await?;
            let row =
                session.select("SELECT version, secret, {now} AS now FROM tool_core_store", &[]).await?;
            session.give_back();
            let secret =
                DB::bytes(&row, "secret")?.ok_or("the table `tool_core_store` has lost its secret")?;
            Ok(Notary::new(secret, Duration::from_millis(DB::number(&row, "now")? as u64)))
        })
    }

    fn spend(&self, approval: Id, keep: Duration) -> Answer<'_, bool> {
        let id = Id::of([&b"spent"[..], &approval.0]);
        Box::pin(async move { self.take(&Claim::new(id, id, id, Duration::ZERO, keep), true).await })
    }
}
