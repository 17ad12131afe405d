//! What holds for both databases.

use std::time::Duration;

use serde_json::json;
use tokio::task::JoinSet;
use tool_core::Registry;
use tool_core::store::sqlx::{self, AssertSqlSafe};
use tool_core::store::{Claim, Id, SqlStore, Store, Window};
use tool_core_tests::servers::{Postgres, Sqlite, open_sql};

use crate::fixture::{DAY, Rig, asking, deferring, keyed, verdict};

macro_rules! on_both {
    ($($case:ident),* $(,)?) => {$(
        mod $case {
            use super::*;

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn sqlite() {
                $case(&Sqlite::new().url()).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "needs PostgreSQL"]
            async fn postgres() {
                $case(&Postgres::start().url()).await;
            }
        }
    )*};
}

on_both![
    replicas_that_start_at_once_share_one_secret,
    a_restart_forgets_nothing,
    tables_of_a_later_version_run_nothing_and_stay_as_they_are,
    expired_rows_go_in_bounded_steps,
];

/// Runs `sql`, and gives the first column of its first row, if it has one.
pub async fn run(url: &str, sql: &str) -> Option<i64> {
    let sql = AssertSqlSafe(sql.to_owned());
    if url.starts_with("sqlite") {
        sqlx::query_scalar(sql).fetch_all(&sqlx::SqlitePool::connect(url).await.unwrap()).await.unwrap().pop()
    } else {
        sqlx::query_scalar(sql).fetch_all(&sqlx::PgPool::connect(url).await.unwrap()).await.unwrap().pop()
    }
}

async fn replicas_that_start_at_once_share_one_secret(url: &str) {
    let start = |url: String| async move { open_sql(&url).await.notary().await.unwrap().secret };
    let secrets = (0..8).map(|_| start(url.to_owned())).collect::<JoinSet<_>>().join_all().await;
    assert!(secrets.iter().all(|secret| *secret == secrets[0]));
    assert_eq!(run(url, "SELECT count(*) FROM tool_core_store").await, Some(1));
}

async fn a_restart_forgets_nothing(url: &str) {
    let start = async || {
        Rig::on(deferring().store(open_sql(url).await), |tool| keyed(asking(tool)).rate_limit("1/day"))
    };
    let pending = start().await.defer().await;
    assert_eq!(verdict(&start().await.approve(&pending).await), "OK");
    let rig = start().await;
    assert_eq!(verdict(&rig.approve(&pending).await), "CONFIRMATION_REQUIRED");
    assert!(rig.call(json!({})).await.is_replayed());
    assert_eq!(verdict(&rig.call(json!({"key": "new"})).await), "RATE_LIMITED (retryable)");
}

async fn tables_of_a_later_version_run_nothing_and_stay_as_they_are(url: &str) {
    let rig = Rig::on(Registry::builder().store(open_sql(url).await), keyed);
    assert_eq!(verdict(&rig.call(json!({})).await), "OK");
    run(url, "UPDATE tool_core_store SET version = 2").await;
    let refusal = SqlStore::connect(url).await.unwrap_err().to_string();
    assert!(refusal.contains("version 2, which a later release wrote"), "{refusal}");
    assert_eq!(
        (&*verdict(&rig.call(json!({"key": "new"})).await), rig.runs()),
        ("INTERNAL_ERROR (retryable)", 1)
    );
    assert_eq!(
        run(url, "SELECT version + (SELECT count(*) FROM tool_core_keys) FROM tool_core_store").await,
        Some(3)
    );
}

async fn expired_rows_go_in_bounded_steps(url: &str) {
    let (store, id) = (open_sql(url).await, |number: u32| Id::of([number.to_string()]));
    for number in 0..300 {
        store.claim(&Claim::new(id(number), id(0), id(0), DAY, DAY)).await.unwrap();
        store.admit(&[Window::new(id(0), "999/day".parse().unwrap())], true).await.unwrap();
    }
    for table in ["tool_core_keys", "tool_core_calls"] {
        run(url, &format!("UPDATE {table} SET expires = 0")).await;
    }
    let store = open_sql(url).await;
    let left = "SELECT (SELECT count(*) FROM tool_core_keys WHERE expires = 0) + (SELECT count(*) FROM tool_core_calls)";
    for number in 0..40 {
        store.claim(&Claim::new(id(1000 + number), id(0), id(0), Duration::MAX, DAY)).await.unwrap();
        if number == 0 {
            assert_eq!(run(url, left).await, Some(600 - 128 - 256));
        }
    }
    assert_eq!(
        (run(url, left).await, run(url, "SELECT count(*) FROM tool_core_keys").await),
        (Some(0), Some(40))
    );
}

#[tokio::test]
async fn a_url_that_is_no_database_is_refused_without_repeating_it() {
    for url in [
        "",
        "mysql://ann:hunter2@127.0.0.1/shop",
        "postgres://ann:hunter2@127.0.0.1:port/shop",
        "postgres://127.0.0.1:1/hunter2@127.0.0.1/shop",
        "postgres://127.0.0.1:1/shop?sslpassword=hunter2",
    ] {
        let refusal = format!("{:?}", SqlStore::connect(url).await.unwrap_err());
        assert!(
            !refusal.contains("hunter2") && (refusal.contains("URL") || refusal.contains("port")),
            "{refusal}"
        );
    }
}

#[tokio::test]
async fn a_postgres_url_without_its_slashes_is_refused_before_its_password_can_be_sent_as_a_name() {
    for url in ["postgres:/app:secret@db/shop", "postgres:app:secret@db/shop"] {
        let error =
            format!("{:#}", anyhow::Error::from(tool_core::store::SqlStore::connect(url).await.unwrap_err()));
        assert!(error.contains("must start with `postgres://`") && !error.contains("secret"), "{error}");
    }
}
