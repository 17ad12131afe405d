//! Holds the work of every pass over a schema or a call to a bound. Work is counted in bytes allocated, by the whole
//! process, so these tests have a binary of their own and take turns.

mod cases;
mod generated;
mod multiplying;
mod patterns;
mod sessions;
mod steps;
#[expect(dead_code, reason = "the other binary uses the rest")]
#[path = "../behaviour/support.rs"]
mod support;
mod typed;

use std::alloc::System;
use std::sync::{Mutex, PoisonError};

use serde_json::Value;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use tool_core::provider::{Export, Provider};
use tool_core::{Outcome, Registry, review};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

/// Runs `test` alone, on a stack the size of a tokio worker's.
fn alone(test: impl FnOnce() + Send + 'static) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    std::thread::Builder::new().stack_size(2 << 20).spawn(test).unwrap().join().unwrap();
}

/// Fails if `work` allocates more than `most` bytes, freed or not.
#[track_caller]
fn within<T>(most: usize, pass: &str, work: impl FnOnce() -> T) -> T {
    let region = Region::new(ALLOCATOR);
    let result = work();
    let bytes = region.change().bytes_allocated;
    assert!(bytes <= most, "{pass} allocated {bytes} bytes, and may take {most}");
    result
}

/// A tool that echoes its arguments, built and called within bounds that are linear in the sizes of their texts.
struct Bounded {
    registry: Registry,
    schema_bytes: usize,
}

impl Bounded {
    /// Compiling a meta-schema or a pattern costs this much, however small the input.
    const FIXED: usize = 16 << 20;
    /// Inlining stops at a fixed number of copies, which a small schema can reach.
    const COPIES: usize = 1 << 30;

    fn build(schema: &Value) -> Result<Self, String> {
        let schema_bytes = schema.to_string().len();
        let built = within(Self::FIXED + 2000 * schema_bytes, "building", || {
            Registry::builder().tool(support::echo("echo", schema.clone())).max_depth(200).build()
        });
        Ok(Self { registry: built.map_err(|error| error.to_string())?, schema_bytes })
    }

    #[track_caller]
    fn call(&self, arguments: &str) -> Outcome {
        let most = Self::FIXED + 1000 * self.schema_bytes + 2000 * arguments.len();
        within(most, "the call", || support::call_now(&self.registry, "echo", arguments))
    }

    /// The diff to the same tool with `edit` made to its schema.
    fn diff(&self, edit: impl FnOnce(&mut Value)) -> review::Diff {
        let old = self.registry.definitions();
        let mut schema = old[0].parameters().clone();
        edit(&mut schema);
        let new = support::registry([support::echo("echo", schema)]).edit().max_depth(200).build().unwrap();
        let most = Self::COPIES + 10_000 * self.schema_bytes;
        assert_eq!(within(most, "the diff of equals", || review::diff(&old, &old)).changes, []);
        within(most, "the diff", || review::diff(&old, &new.definitions()))
    }

    fn export_and_lint(&self) {
        let most = Self::COPIES + 10_000 * self.schema_bytes;
        let tools = self.registry.definitions();
        within(most, "to_mcp", || tools[0].to_mcp());
        for provider in [Provider::OpenAiChat, Provider::Anthropic, Provider::Gemini] {
            within(most, "an export", || Export::new(provider, &tools, true));
        }
        within(2 * most, "the lint", || review::lint(&tools));
    }
}
