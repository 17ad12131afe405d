//! The stores, across processes, crashes and outages.
//!
//! The tests that need `redis-server` or PostgreSQL run with `cargo test --workspace --test stores -- --ignored`.

mod crashes;
#[allow(dead_code, reason = "the other binary uses the rest")]
#[path = "../guards/fixture.rs"]
mod fixture;
mod postgres;
mod redis;
mod sql;
mod sqlite;
mod suite;
#[allow(dead_code, reason = "the other binary uses the rest")]
#[path = "../behaviour/support.rs"]
mod support;
