//! What surrounds a call in a model's turn: batches, and each provider's wire format.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use serde::Serialize;
use serde_json::{Value, json};
use tool_core::agent::{Agent, Conversation};
use tool_core::provider::{Delta, Export, Provider, SendError, ToolChoice, Transport, Turn};
use tool_core::{Context, Outcome, ToolCall};

use crate::measure::{Bench, RUNTIME, Runner};
use crate::table::{Table, time, times};
use crate::workloads::catalog::{self, registry};
use crate::workloads::{Declared, guarded, shapes, shop};

pub fn run(bench: &Bench) {
    batches(bench);
    providers(bench);
    steps(bench);
}

fn batches(bench: &Bench) {
    let note = "Time for each call, in a batch and in a plain loop.";
    let mut table = Table::new("Batches", note, &["Batch", "Loop", "Batch", "Multiple"]);
    let search = shop::search().to_string();
    let rows = [
        ("batch of 1", 1, ToolCall::new("search_products", &search)),
        ("batch of 16 reads", 16, ToolCall::new("search_products", &search)),
        ("batch of 16 reads that yield", 16, ToolCall::new("search_yielding", &search)),
        ("batch of 16 writes", 16, ToolCall::new(guarded::NAME, guarded::arguments(0))),
        ("batch of 1,000 reads", 1000, ToolCall::new("search_products", &search)),
    ];
    for (row, count, call) in rows.into_iter().filter(|(row, ..)| bench.wants(row)) {
        let registry = registry([shop::Search::tool(), shapes::Yielding::tool(), guarded::tool()]);
        let context = Context::new();
        let calls = || (0..count).map(|n| call.clone().id(format!("call_{n}"))).collect::<Vec<_>>();
        let batch = async |calls: Vec<ToolCall>| registry.call_batch(calls, &context).await;
        let one_by_one = async |calls: Vec<ToolCall>| {
            let mut outcomes = Vec::with_capacity(count);
            for call in &calls {
                outcomes.push(registry.call(&call.name, &call.arguments, &context).await);
            }
            outcomes
        };
        let (batched, looped) = (RUNTIME.block_on(batch(calls())), RUNTIME.block_on(one_by_one(calls())));
        assert!(
            looped[0].is_ok()
                && batched.outcomes().iter().map(Outcome::json).eq(looped.iter().map(Outcome::json))
        );
        let runners = vec![
            Runner::consuming("loop", calls, one_by_one).per(count),
            Runner::consuming("tool-core", calls, batch).per(count),
        ];
        let Some(race) = bench.race(row, runners) else { continue };
        let multiple = times(race.ratio("tool-core", "loop"));
        table.row(row, [time(race.seconds("loop")), time(race.seconds("tool-core")), multiple]);
    }
}

fn providers(bench: &Bench) {
    const STEPS: [&str; 5] = ["apply", "read", "call", "results", "tool-core"];
    let note = "One turn with 20 tools on offer and one 100 B call. Requests and responses are `Value`s.";
    let header = ["Provider", "Apply", "Read", "Call", "Results", "Round trip", "Multiple of a bare call"];
    let mut table = Table::new("Providers", note, &header);
    for &provider in Provider::ALL {
        let row = &format!("round trip, {provider:?}");
        if !bench.wants(row) {
            continue;
        }
        let view = registry(catalog::shop(20)).view(&Context::new());
        let (export, response, text) =
            (view.export(provider), response(provider), shop::search().to_string());
        let apply = || {
            let mut request = json!({});
            export.apply(&mut request, &ToolChoice::Auto).unwrap();
            request
        };
        let read = || export.read(&response).unwrap().calls;
        let batch = RUNTIME.block_on(view.call_batch(read()));
        let bare = RUNTIME.block_on(view.call("search_products", &text));
        assert!(bare.is_ok() && batch.outcomes()[0].json() == bare.json(), "`{row}`: {batch:?}");
        let runners = vec![
            Runner::new("bare", async || view.call("search_products", &text).await),
            Runner::new("apply", async || apply()),
            Runner::new("read", async || read()),
            Runner::consuming("call", read, async |calls| view.call_batch(calls).await),
            Runner::new("results", async || provider.results(&batch)),
            Runner::new("tool-core", async || (apply(), provider.results(&view.call_batch(read()).await))),
        ];
        let Some(race) = bench.race(row, runners) else { continue };
        let steps = STEPS.map(|step| time(race.seconds(step)));
        table.row(row, steps.into_iter().chain([times(race.ratio("tool-core", "bare"))]));
    }
}

/// Gives one response again and again, without writing the request.
struct Repeating(Value);

impl Transport for &Repeating {
    type Error = Infallible;

    async fn send(
        &mut self,
        export: &Export,
        _: &impl Serialize,
        _: impl FnMut(Delta),
    ) -> Result<Turn, SendError<Infallible>> {
        Ok(export.read(&self.0)?)
    }
}

fn steps(bench: &Bench) {
    /// How many steps are timed before the conversation is set back, so that its length stays about the same.
    const STRETCH: u64 = 16;
    let note = "One step with 20 tools on offer and one call, without writing the request.";
    let mut table = Table::new("Agent steps", note, &["Provider", "After 10", "After 1,000", "Multiple"]);
    for &provider in Provider::ALL {
        let row = &format!("agent step, {provider:?}");
        if !bench.wants(row) {
            continue;
        }
        let agent = Agent::new(registry(catalog::shop(20)).view(&Context::new())).max_steps(usize::MAX);
        let model = Repeating(response(provider));
        let take = |conversation: &mut Conversation, steps: u64| {
            RUNTIME.block_on(async {
                let start = Instant::now();
                for _ in 0..steps {
                    assert!(agent.step(conversation, &model).await.unwrap().is_none());
                }
                start.elapsed()
            })
        };
        let after = |name: &str, steps: u64| {
            let mut earlier =
                Conversation::new(provider, json!({provider.history_field(): "Search."})).unwrap();
            take(&mut earlier, steps);
            let timed = move |count: u64| -> Duration {
                let stretches = (0..count).step_by(STRETCH as usize).map(|done| STRETCH.min(count - done));
                let time = |steps| {
                    let mut conversation = earlier.clone();
                    // A copy has no spare room, so its first step moves the history.
                    take(&mut conversation, 1);
                    take(&mut conversation, steps)
                };
                stretches.map(time).sum()
            };
            Runner::self_timed(name, timed).at_least(STRETCH)
        };
        let Some(race) = bench.race(row, vec![after("short", 10), after("long", 1000)]) else { continue };
        table.row(
            row,
            [time(race.seconds("short")), time(race.seconds("long")), times(race.ratio("long", "short"))],
        );
    }
}

/// A response in which the model calls the search.
fn response(provider: Provider) -> Value {
    let (id, name, input) = ("call_1", "search_products", shop::search());
    let text = input.to_string();
    match provider {
        Provider::OpenAiChat => json!({"choices": [{"finish_reason": "tool_calls", "message": {
            "role": "assistant",
            "tool_calls": [{"id": id, "type": "function", "function": {"name": name, "arguments": text}}],
        }}]}),
        Provider::OpenAiResponses => json!({"status": "completed", "output": [
            {"type": "function_call", "status": "completed", "call_id": id, "name": name, "arguments": text},
        ]}),
        Provider::Anthropic => json!({"stop_reason": "tool_use", "content": [
            {"type": "tool_use", "id": id, "name": name, "input": input},
        ]}),
        Provider::Gemini => json!({"candidates": [{"finishReason": "STOP", "content": {
            "role": "model",
            "parts": [{"functionCall": {"id": id, "name": name, "args": input}}],
        }}]}),
        Provider::Bedrock => json!({"stopReason": "tool_use", "output": {"message": {
            "role": "assistant",
            "content": [{"toolUse": {"toolUseId": id, "name": name, "input": input}}],
        }}}),
        other => unimplemented!("a response from {other:?}"),
    }
}
