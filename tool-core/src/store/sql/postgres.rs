//! Opening a PostgreSQL database as a store.

use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, PgPool, Postgres};

use super::tables::{Dialect, Tables, dialect_methods};
use crate::store::{LONGEST, StoreError};

impl Dialect for Postgres {
    const NOW: &str = "CAST(floor(extract(epoch FROM statement_timestamp()) * 1000) AS BIGINT)";
    const SKIP_LOCKED: &str = "FOR UPDATE SKIP LOCKED";
    // The application's pool or role may have other defaults. The timeouts free the locks of a replica that hangs.
    const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
        SET LOCAL lock_timeout = '5s';
        SET LOCAL idle_in_transaction_session_timeout = '10s';
        SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'";
    const LOCK: Option<&str> = Some("SELECT pg_advisory_xact_lock($1)");
    const FIND_STORE: &str =
        "SELECT 1 FROM pg_class WHERE relname = 'tool_core_store' AND pg_table_is_visible(oid)";

    dialect_methods!();
}

pub(super) async fn connect(url: &str) -> Result<Tables<Postgres>, StoreError> {
    let connecting = async {
        refuse_stray_password(url)?;
        let options: PgConnectOptions = url.parse()?;
        // A pool would hide why it cannot connect behind its own timeout.
        options.connect().await?.close().await?;
        Ok(PgPoolOptions::new().acquire_timeout(LONGEST).connect_lazy_with(options))
    };
    open(connecting.await.map_err(explained)?).await
}

pub(super) async fn open(pool: PgPool) -> Result<Tables<Postgres>, StoreError> {
    Tables::open(pool).await.map_err(explained)
}

fn explained(cause: StoreError) -> StoreError {
    cause.context("cannot open the PostgreSQL store")
}

/// sqlx logs each parameter that it does not know, and the server repeats a database's name in its errors.
fn refuse_stray_password(url: &str) -> Result<(), StoreError> {
    let Some(rest) = url.split_once(':').and_then(|(_, rest)| rest.strip_prefix("//")) else {
        return Err("its URL must start with `postgres://`".into());
    };
    if rest.find(['/', '?', '#']).is_some_and(|end_of_host| rest[end_of_host..].contains('@')) {
        return Err(
            "its URL has an `@` after the host; percent-encode each `@`, `/`, `?` and `#` of a password"
                .into(),
        );
    }
    let (_, parameters) = rest.split_once('?').unwrap_or_default();
    let mut names = parameters.split('&').filter_map(|parameter| parameter.split('=').next());
    let is_stray = |name: &str| {
        name != "password" && ["pass", "pwd"].iter().any(|part| name.to_lowercase().contains(part))
    };
    if names.any(is_stray) {
        return Err(
            "its URL has a parameter for a password other than `password`, which is not supported".into()
        );
    }
    Ok(())
}
