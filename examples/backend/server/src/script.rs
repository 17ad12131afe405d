//! A stand-in for a model, so that the chat runs without a key.

use std::time::Duration;

use serde_json::json;
use tool_core::agent::{Entry, Reply, ScriptedModel};

pub(crate) fn model() -> ScriptedModel {
    ScriptedModel::from_fn(reply).pace(Duration::from_millis(30))
}

fn reply(transcript: &[Entry]) -> Reply {
    match transcript {
        [.., Entry::User { text }] if text.to_lowercase().contains("refund") => {
            Reply::text("Let me look at your orders.").and_call("list_orders", json!({}))
        }
        [.., Entry::User { text }] => {
            Reply::text(format!("You wrote “{text}”. I only follow a script, so please ask for a refund."))
        }
        [.., Entry::User { text }, _, Entry::Call { tool, .. }] if tool == "list_orders" => {
            Reply::text("I can refund a third of each order.")
                .and_call("refund", json!({"order_id": 1, "cents": 800, "reason": text}))
                .and_call("refund", json!({"order_id": 2, "cents": 300, "reason": text}))
        }
        _ => {
            let results = transcript.iter().rev().map_while(Entry::result);
            let refunds = results.filter(|result| result.code.is_none()).count();
            Reply::text(format!("{refunds} of the 2 refunds went through."))
        }
    }
}
