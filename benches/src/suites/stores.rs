//! What a keyed call costs on each store, with the settings that make it safe.

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../../../tests/src/servers.rs"]
mod servers;

use std::sync::Arc;

use tokio::task::JoinSet;
use tool_core::store::{MemoryStore, Store};
use tool_core::{Context, Registry};

use crate::measure::{Bench, RUNTIME, Runner};
use crate::table::{Table, time};
use crate::workloads::guarded::{self, NAME};
use servers::{Postgres, Redis, Sqlite, open_sql};

/// Each run makes `callers` calls at once, each with a new key.
fn runner(name: &str, store: &Arc<dyn Store>, callers: usize) -> Runner<'static> {
    let tool = guarded::tool().idempotency_key("key");
    let registry = Registry::builder().store(Arc::clone(store)).tool(tool).build().unwrap();
    let (context, mut keys) = (Context::new().principal(format!("{callers} callers")), 0..);
    let work = async move || {
        let call = |key| {
            let (registry, context) = (registry.clone(), context.clone());
            async move { registry.call(NAME, &guarded::arguments(key), &context).await }
        };
        let outcomes = keys.by_ref().take(callers).map(call).collect::<JoinSet<_>>().join_all().await;
        assert!(outcomes.iter().all(|outcome| outcome.is_ok() && !outcome.is_replayed()));
    };
    Runner::new(name, work).per(callers)
}

pub fn run(bench: &Bench) {
    let (sqlite, postgres, redis) = (Sqlite::new(), Postgres::start(), Redis::start());
    let stores: [(&str, Arc<dyn Store>); 4] = [
        ("Memory", Arc::new(MemoryStore::with_capacity(100_000_000))),
        ("SQLite", Arc::new(RUNTIME.block_on(open_sql(&sqlite.url())))),
        ("PostgreSQL", Arc::new(RUNTIME.block_on(open_sql(&postgres.url())))),
        ("Redis", Arc::new(redis.store())),
    ];
    let note =
        "Time for each call with a new key. The servers are on loopback, and every commit is synced to disk.";
    let mut table = Table::new("Stores", note, &["Callers", "Memory", "SQLite", "PostgreSQL", "Redis"]);
    for (row, callers) in [("one caller", 1), ("64 callers", 64)] {
        let runners = stores.iter().map(|(name, store)| runner(name, store, callers)).collect();
        if bench.wants(row)
            && let Some(race) = bench.race(row, runners)
        {
            table.row(row, stores.iter().map(|(name, _)| time(race.seconds(name))));
        }
    }
}
