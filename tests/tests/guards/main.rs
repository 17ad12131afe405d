//! Scopes, approval, limits, keys, retries, batches and monitoring, through the public API.
//!
//! The tests that need `redis-server` run with `cargo test --workspace --test guards -- --ignored`.

mod approval;
mod approved;
mod batches;
mod deferral;
mod editing;
mod fixture;
mod formats;
mod keys;
mod limits;
mod meetings;
mod middleware;
mod monitoring;
mod overdue;
mod permission;
mod promises;
mod retries;
mod simulation;
mod stalling;
#[allow(dead_code, reason = "the other binary uses the rest")]
#[path = "../behaviour/support.rs"]
mod support;
