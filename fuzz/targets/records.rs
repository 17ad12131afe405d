//! A saved outcome, approval, batch or conversation. What opens can be saved again unchanged, and resumed.

#![no_main]

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tool_core::agent::{Agent, Conversation, Reply, ScriptedModel};
use tool_core::provider::Provider;
use tool_core::{
    Batch, Block, Content, Context, Decision, Outcome, PendingApproval, Registry, ToolCall, View, agent_tool,
    tools,
};
use tool_core_fuzz::{block_on, seed};

/// Pays.
#[agent_tool(confirm = "Pay {cents}?")]
async fn pay(cents: u32) -> u32 {
    cents
}

/// Takes a picture.
#[agent_tool(read_only)]
async fn look() -> Content {
    Content::text("Here:").and(Block::image("image/png", b"PNG")).meta("seen", true)
}

thread_local! {
    static VIEW: View = Registry::builder().tools(tools![pay, look]).build().unwrap().view(&Context::new()).defer_approvals();
}

async fn seeds(view: View) -> Vec<String> {
    let calls = [("look", "{}"), ("pay", "{}"), ("pay", r#"{"cents":1}"#), ("pay", r#"{"cents":2}"#)];
    let calls = calls.map(|(name, arguments)| ToolCall::new(name, arguments));
    let batch = view.call_batch(calls.clone()).await;
    let mut records = vec![json!(batch), json!(batch.pending())];
    records.extend(batch.outcomes().iter().map(|outcome| json!(outcome)));
    for &provider in Provider::ALL {
        let mut conversation = Conversation::new(provider, json!({})).unwrap();
        conversation.say("Pay.");
        let model = ScriptedModel::new([Reply::call("look", json!({})), Reply::calls(calls.clone())]);
        Agent::new(view.clone()).run(&mut conversation, &model).await.unwrap();
        records.push(json!(conversation));
    }
    records.push(serde_json::from_str(include_str!("../../tests/fixtures/conversation-v1.json")).unwrap());
    records.iter().map(ToString::to_string).collect()
}

fn open<T: Serialize + DeserializeOwned>(input: &str) -> Option<T> {
    let record: T = serde_json::from_str(input).ok()?;
    let saved = serde_json::to_string(&record).unwrap();
    assert_eq!(json!(serde_json::from_str::<T>(&saved).unwrap()), json!(record));
    Some(record)
}

async fn resume(view: View, input: &str) {
    if let Some(outcome) = open::<Outcome>(input) {
        drop((outcome.for_model(), outcome.parse::<serde_json::Value>()));
    }
    if let Some(pending) = open::<PendingApproval>(input) {
        drop(view.resume(pending, Decision::Approve).await);
    }
    if let Some(batch) = open::<Batch>(input) {
        drop(view.resume_batch(batch, Decision::Approve).await);
    }
    if let Some(mut conversation) = open::<Conversation>(input) {
        conversation.transcript();
        for pending in conversation.waiting().to_vec() {
            drop(conversation.answer(pending.id(), Decision::Decline));
        }
        if input.len().is_multiple_of(2) {
            conversation.say("Stop.");
        }
        let model = ScriptedModel::new([Reply::text("Done.")]);
        drop(Agent::new(view).max_history(input.len() % 2000).run(&mut conversation, &model).await);
        conversation.transcript();
    }
}

libfuzzer_sys::fuzz_target!(init: seed("records", block_on(seeds(VIEW.with(View::clone)))), |input: &str| {
    block_on(resume(VIEW.with(View::clone), input));
});
