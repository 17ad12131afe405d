//! What each guard adds to a call, on each store.

use std::cell::OnceCell;
use std::io::ErrorKind;
use std::net::TcpListener;
use std::process::{Command, Stdio};

use anyhow::Result;
use tool_core::store::{MemoryStore, RedisStore};
use tool_core::{Context, Decision, Monitor, Next, Outcome, Registry, RegistryBuilder, Tool};

use crate::measure::{Bench, RUNTIME, Runner};
use crate::process::{Running, await_line};
use crate::table::{Table, time, times};
use crate::workloads::guarded::{self, NAME};

/// Never reached, so that every call is counted and let through.
const LIMIT: &str = "100000000/second";
const QUESTION: &str = "Pay {cents} cents to {payee}?";

struct Guard {
    row: &'static str,
    tool: fn(Tool) -> Tool,
    registry: fn(RegistryBuilder) -> RegistryBuilder,
    replays: bool,
}

impl Guard {
    fn on(row: &'static str, tool: fn(Tool) -> Tool) -> Self {
        let registry = |builder: RegistryBuilder| builder.approver(|_| async { Decision::Approve });
        Self { row, tool, registry, replays: false }
    }

    fn around(row: &'static str, registry: fn(RegistryBuilder) -> RegistryBuilder) -> Self {
        Self { registry, ..Self::on(row, |tool| tool) }
    }

    fn runner(&self, name: &str, builder: RegistryBuilder) -> (String, Runner<'static>) {
        let registry = (self.registry)(builder).tool((self.tool)(guarded::tool())).build().unwrap();
        let (context, replays) = (Context::new().principal("ann").scopes(["pay"]), self.replays);
        let first = RUNTIME.block_on(call(&registry, guarded::arguments(0), &context)).into_json();
        let mut key = 0;
        let next = move || {
            key += u64::from(!replays);
            guarded::arguments(key)
        };
        let work = async move |arguments| {
            let outcome = call(&registry, arguments, &context).await;
            assert!(outcome.is_ok() && outcome.is_replayed() == replays, "{}", outcome.json());
        };
        (first, Runner::consuming(name, next, work))
    }
}

async fn call(registry: &Registry, arguments: String, context: &Context) -> Outcome {
    let outcome = registry.call(NAME, &arguments, context).await;
    match outcome.pending() {
        Some(pending) => registry.resume(pending.clone(), Decision::Approve, context).await,
        None => outcome,
    }
}

pub fn run(bench: &Bench) -> Result<()> {
    let guards = [
        Guard::on("scopes", |tool| tool.scopes(["pay"])),
        Guard::on("approval, given at once", |tool| tool.confirm(QUESTION)),
        Guard {
            registry: |builder| builder.approver(|_| async { Decision::Defer }),
            ..Guard::on("approval, deferred and resumed", |tool| tool.confirm(QUESTION))
        },
        Guard::on("rate limit", |tool| tool.rate_limit(LIMIT)),
        Guard::on("rate limit for each caller", |tool| tool.caller_rate_limit(LIMIT)),
        Guard::on("idempotency key, new", |tool| tool.idempotency_key("key")),
        Guard { replays: true, ..Guard::on("idempotency key, replayed", |tool| tool.idempotency_key("key")) },
        Guard::on("retries, none needed", |tool| tool.idempotent().retries(2)),
        Guard::around("middleware", |builder| builder.middleware(|next: Next| next.run())),
        Guard::on("a layer", |tool| tool.layer(|next: Next| next.run())),
        Guard::around("a layer on another tool", |builder| {
            builder.tool(guarded::tool().name("other").layer(|next: Next| next.run()))
        }),
        Guard::around("monitor", |builder| builder.observer(Monitor::new())),
        Guard::on("scopes, approval, limits and key", |tool| {
            tool.scopes(["pay"])
                .confirm(QUESTION)
                .rate_limit(LIMIT)
                .caller_rate_limit(LIMIT)
                .idempotency_key("key")
        }),
    ];
    let note = "Time for one call, and as a multiple of the same call with no guard. Redis is on loopback, with \
        no persistence.";
    let header = ["Guard", "Unguarded", "Memory store", "Multiple", "Redis", "Multiple"];
    let mut table = Table::new("Guards", note, &header);
    let redis = OnceCell::new();
    for (at, guard) in guards.iter().enumerate().filter(|(_, guard)| bench.wants(guard.row)) {
        if redis.get().is_none() {
            drop(redis.set(start_redis()?));
        }
        let mut entrants = vec![
            Guard::on("", |tool| tool).runner("unguarded", Registry::builder()),
            guard.runner("tool-core", Registry::builder().store(MemoryStore::with_capacity(100_000_000))),
        ];
        if let Some(Some((_, url))) = redis.get() {
            let store = RedisStore::new(url)?.accept_data_loss().namespace(format!("row{at}"));
            entrants.push(guard.runner("redis", Registry::builder().store(store)));
        }
        let (results, runners): (Vec<_>, _) = entrants.into_iter().unzip();
        assert!(results.iter().all(|result| *result == results[0]), "`{}`: {results:?}", guard.row);
        let Some(race) = bench.race(guard.row, runners) else { continue };
        let cells = ["tool-core", "redis"].into_iter().flat_map(|store| match race.has(store) {
            true => [time(race.seconds(store)), times(race.ratio(store, "unguarded"))],
            false => ["-".into(), "-".into()],
        });
        table.row(guard.row, [time(race.seconds("unguarded"))].into_iter().chain(cells));
    }
    Ok(())
}

/// A server of our own and its URL, if Redis is installed.
fn start_redis() -> Result<Option<(Running, String)>> {
    let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port().to_string();
    let started = Command::new("redis-server")
        .args(["--bind", "127.0.0.1", "--port", &port, "--save", "", "--appendonly", "no"])
        .stdout(Stdio::piped())
        .spawn();
    let mut server = match started {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            eprintln!("Redis is left out, since redis-server is not on PATH.");
            return Ok(None);
        }
        started => Running(started?),
    };
    // Its own log, unlike a connection, proves that the port did not go to another program.
    await_line(server.0.stdout.take().unwrap(), "Ready to accept connections")?;
    Ok(Some((server, format!("redis://127.0.0.1:{port}"))))
}
