//! Every store passes the one suite.

use tool_core::Registry;
use tool_core::store::{MemoryStore, RedisStore, suite};
use tool_core_tests::servers::{Postgres, Redis, Sqlite, open_sql};

#[tokio::test(start_paused = true)]
async fn memory() {
    suite::run(&MemoryStore::default()).await;
    suite::run_capacity(&MemoryStore::with_capacity(suite::CAPACITY)).await;
}

#[tokio::test]
async fn sqlite() {
    let database = Sqlite::new();
    suite::run(&open_sql(&database.url()).await).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres() {
    let server = Postgres::start();
    suite::run(&open_sql(&server.url()).await).await;
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn redis() {
    let server = Redis::start();
    suite::run(&server.store()).await;
    suite::run_capacity(&server.store().namespace("small").capacity(suite::CAPACITY)).await;
}

#[tokio::test(start_paused = true)]
#[should_panic(expected = "Full")]
async fn a_store_that_breaks_a_rule_fails() {
    suite::run(&MemoryStore::with_capacity(3)).await;
}

#[tokio::test]
async fn a_signing_key_needs_a_store_that_lasts() {
    let signing = || Registry::builder().signing_key([7; 32]);
    let refusal = signing().build().unwrap_err().to_string();
    assert!(refusal.contains("`signing_key`") && refusal.contains("`SqlStore` or `RedisStore`"), "{refusal}");
    let database = Sqlite::new();
    let lasting = signing().store(std::sync::Arc::new(open_sql(&database.url()).await)).build().unwrap();
    assert_eq!(lasting.edit().store(MemoryStore::default()).build().unwrap_err().to_string(), refusal);
}

#[test]
fn a_stores_error_converts_to_any_boxed_error() {
    fn open(url: &str) -> Result<RedisStore, Box<dyn std::error::Error>> {
        Ok(RedisStore::new(url)?)
    }
    assert!(open("mysql://ann:hunter2@host").is_err_and(|error| !format!("{error:?}").contains("hunter2")));
}
