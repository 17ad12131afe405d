use serde_json::json;
use tokio::time::{Instant, sleep};
use tool_core::{Batch, Context, Decision, Registry, RegistryBuilder, Tool, ToolCall, ToolError};

use crate::fixture::{Journal, SECOND, ann, deferring, verdict};

/// Tools that wait for as many seconds as they are told, and note each start as "call id@second".
fn tools(builder: RegistryBuilder) -> (Registry, Journal) {
    let (starts, opened) = (Journal::default(), Instant::now());
    let tool = |name| {
        let starts = starts.clone();
        Tool::dynamic(name, "Waits.", json!({}), move |arguments, context: Context| {
            starts.note(format!("{}@{}", context.get_call_id().unwrap(), opened.elapsed().as_secs()));
            async move {
                let unknown = || ToolError::new("OUTCOME_UNKNOWN", "The other side went silent.");
                sleep(SECOND * arguments["seconds"].as_u64().ok_or_else(unknown)? as u32).await;
                Ok(json!(context.get_call_id()))
            }
        })
    };
    let asking = |name| tool(name).confirm("Go on?");
    let all = [tool("read").read_only(), tool("write"), asking("ask"), asking("peek").read_only()];
    (builder.tools(all).build().unwrap(), starts)
}

/// Calls with the ids `a`, `b` and so on.
fn calls(plan: &[(&str, i32)]) -> Vec<ToolCall> {
    let call = |((name, seconds), id): (&(&str, i32), char)| {
        ToolCall::new(*name, json!({"seconds": seconds}).to_string()).id(id)
    };
    plan.iter().zip('a'..).map(call).collect()
}

fn results(batch: &Batch) -> String {
    let shown = batch.outcomes().iter().map(|outcome| match outcome.to_value()["result"].as_str() {
        Some(id) => id.to_owned(),
        None => verdict(outcome),
    });
    shown.collect::<Vec<_>>().join(" ")
}

fn saved(batch: &Batch) -> Batch {
    serde_json::from_str(&serde_json::to_string(batch).unwrap()).unwrap()
}

#[tokio::test(start_paused = true)]
async fn reads_run_together_and_writes_alone_with_results_in_call_order() {
    let (registry, starts) = tools(Registry::builder());
    let plan =
        [("read", 3), ("nothing", 0), ("read", 1), ("write", 1), ("write", 1), ("read", 2), ("read", 1)];
    assert_eq!(results(&registry.call_batch(calls(&plan), &ann()).await), "a UNKNOWN_TOOL c d e f g");
    assert_eq!(starts.entries(), ["a@0", "c@0", "d@3", "e@4", "f@5", "g@5"]);
}

#[tokio::test(start_paused = true)]
async fn concurrency_is_bounded() {
    let (registry, starts) = tools(Registry::builder().max_concurrency(2));
    let batch =
        registry.call_batch(calls(&[("read", 9), ("read", 1), ("read", 1), ("read", 1)]), &ann()).await;
    assert_eq!(results(&batch), "a b c d");
    assert_eq!(starts.entries(), ["a@0", "b@0", "c@1", "d@2"]);
}

#[tokio::test(start_paused = true)]
async fn an_unknown_outcome_cancels_the_rest_whatever_map_error_calls_it() {
    let renaming = Registry::builder().map_error(|error| ToolError::new(error.code().to_lowercase(), ""));
    let (registry, starts) = tools(renaming);
    let batch = registry.call_batch(calls(&[("write", 61), ("read", 0), ("write", 0)]), &ann()).await;
    assert_eq!(results(&batch), "outcome_unknown cancelled cancelled");
    assert_eq!(starts.entries(), ["a@0"]);
    let batch = registry.call_batch(calls(&[("read", -1), ("read", 0), ("write", 0)]), &ann()).await;
    assert_eq!(results(&batch), "outcome_unknown b cancelled");
}

#[tokio::test(start_paused = true)]
async fn an_incomplete_call_never_runs() {
    let mut calls = calls(&[("write", 0), ("write", 0)]);
    calls[0].incomplete = true;
    assert_eq!(
        results(&tools(Registry::builder()).0.call_batch(calls, &ann()).await),
        "MALFORMED_ARGUMENTS b"
    );
}

#[tokio::test(start_paused = true)]
async fn a_batch_pauses_for_each_approval_and_goes_on_from_a_saved_copy() {
    let (registry, starts) = tools(deferring());
    let plan = [("write", 0), ("ask", 0), ("read", 0), ("peek", 0), ("read", 0)];
    let mut batch = registry.call_batch(calls(&plan), &ann()).await;
    for (waiting, so_far, decision) in
        [("ask", "a", Decision::Defer), ("ask", "a", Decision::Approve), ("peek", "a b c", Decision::Decline)]
    {
        assert_eq!((batch.pending().unwrap().tool(), &*results(&batch)), (waiting, so_far));
        batch = registry.resume_batch(saved(&batch), decision, &ann()).await;
    }
    assert_eq!((batch.pending(), &*results(&batch)), (None, "a b c DECLINED e"));
    assert_eq!(results(&registry.resume_batch(batch, Decision::Approve, &ann()).await), "a b c DECLINED e");
    assert_eq!(starts.entries(), ["a@0", "b@0", "c@0", "e@0"]);
}

#[tokio::test(start_paused = true)]
async fn a_second_resume_repeats_none_of_the_later_calls() {
    let (registry, starts) = tools(deferring());
    let (context, stranger) = (ann(), Context::new().principal("bob"));
    let paused = registry.call_batch(calls(&[("ask", 1), ("write", 1)]), &context).await;
    let resume = |context| registry.resume_batch(saved(&paused), Decision::Approve, context);
    assert_eq!(results(&resume(&stranger).await), "FORBIDDEN CANCELLED");
    let (first, second) = tokio::join!(resume(&context), resume(&context));
    assert_eq!([results(&first), results(&second)], ["a b", "CONFIRMATION_REQUIRED OUTCOME_UNKNOWN"]);
    assert_eq!(starts.entries(), ["a@0", "b@1"]);
}
