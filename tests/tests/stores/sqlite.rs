//! Files that cannot serve as a store, and the application's own pool.

use serde_json::json;
use tool_core::Registry;
use tool_core::store::SqlStore;
use tool_core::store::sqlx::sqlite::{SqliteConnectOptions, SqliteSynchronous};
use tool_core::store::sqlx::{self, SqlitePool};
use tool_core_tests::servers::{Sqlite, open_sql};

use crate::fixture::{Rig, SECOND, keyed, verdict};
use crate::support::Logs;

async fn refusal(url: String) -> String {
    SqlStore::connect(url).await.unwrap_err().to_string()
}

#[tokio::test]
async fn a_file_that_is_not_a_database_is_refused_and_left_alone() {
    let (database, text) = (Sqlite::new(), "name,cents\nteapot,2400\n".repeat(99));
    std::fs::write(database.path(), &text).unwrap();
    let refusal = refusal(database.url()).await;
    assert!(refusal.contains("tools.db") && refusal.contains("not a database"), "{refusal}");
    assert_eq!(std::fs::read_to_string(database.path()).unwrap(), text);
}

#[tokio::test]
async fn a_place_that_cannot_be_written_or_that_forgets_is_refused() {
    let database = Sqlite::new();
    assert!(refusal(format!("{}/no/folder.db", database.url())).await.contains("unable to open"));
    drop(open_sql(&database.url()).await);
    assert!(refusal(format!("{}?mode=ro", database.url())).await.contains("readonly"));
    for url in ["sqlite::memory:", "sqlite://:memory:", "sqlite://", "sqlite://x?mode=memory"] {
        assert!(refusal(url.to_owned()).await.contains("could forget"), "{url}");
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_new_file_is_for_its_owner_only() {
    let database = Sqlite::new();
    let _store = open_sql(&database.url()).await;
    for file in std::fs::read_dir(database.path().parent().unwrap()).unwrap().map(Result::unwrap) {
        assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o077, 0, "{file:?}");
    }
}

#[tokio::test]
async fn a_full_disk_runs_no_new_key_and_loses_no_old_one() {
    let (database, logs) = (Sqlite::new(), Logs::capture());
    let options = SqliteConnectOptions::new().filename(database.path()).create_if_missing(true);
    // SQLite fails past this size as it does on a full disk.
    let options = options.pragma("max_page_count", "10").synchronous(SqliteSynchronous::Off);
    let store = SqlStore::from_sqlite_pool(&SqlitePool::connect_lazy_with(options)).await.unwrap();
    let rig = Rig::on(Registry::builder().store(store), keyed);
    let mut stored = 0;
    while rig.call(json!({"key": stored.to_string()})).await.is_ok() {
        stored += 1;
    }
    assert!(stored > 0 && rig.runs() == stored && logs.text().contains("disk is full"), "{}", logs.text());
    assert!(rig.call(json!({"key": "0"})).await.is_replayed());
}

#[tokio::test]
async fn a_database_that_stays_locked_is_given_up_on_and_then_used_again() {
    let database = Sqlite::new();
    let store = open_sql(&database.url()).await;
    let impatient = Rig::on(Registry::builder().store(store.clone().timeout(SECOND / 10)), keyed);
    let mut other = SqlitePool::connect(&database.url()).await.unwrap().acquire().await.unwrap();
    sqlx::query("BEGIN IMMEDIATE").execute(&mut *other).await.unwrap();
    assert_eq!(
        (&*verdict(&impatient.call(json!({})).await), impatient.runs()),
        ("INTERNAL_ERROR (retryable)", 0)
    );
    sqlx::query("COMMIT").execute(&mut *other).await.unwrap();
    assert_eq!(verdict(&Rig::on(Registry::builder().store(store), keyed).call(json!({})).await), "OK");
}
