//! A registry made from another, and a view as a tower service.

use std::sync::atomic::AtomicU32;

use serde_json::json;
use tokio::time::timeout;
use tool_core::{Decision, ToolCall};
use tower::ServiceExt;

use crate::fixture::{Rig, SECOND, ann, asking, deferring, keyed, verdict};
use crate::support::echo;

#[tokio::test(start_paused = true)]
async fn an_edited_registry_shares_keys_limits_approvals_and_running_calls() {
    let rig = Rig::on(deferring().max_input(99), |tool| keyed(asking(tool)).rate_limit("2/day"));
    let edited = rig.registry.edit().tool(echo("echo", json!({}))).build().unwrap();
    let defer = async |key| rig.call(json!({"key": key, "seconds": 5})).await.pending().unwrap().clone();
    let (first, second, third) = (defer("a").await, defer("b").await, defer("c").await);

    assert!(timeout(SECOND, rig.approve(&first)).await.is_err());
    edited.finish_running().await;
    let replay = timeout(SECOND / 1000, edited.call("act", r#"{"key":"a","seconds":5}"#, &ann())).await;
    assert!(replay.unwrap().is_replayed());
    for (pending, expected) in
        [(first, "CONFIRMATION_REQUIRED"), (second, "OK"), (third, "RATE_LIMITED (retryable)")]
    {
        assert_eq!(verdict(&edited.resume(pending, Decision::Approve, &ann()).await), expected);
    }
    assert_eq!((rig.runs(), edited.max_input(), rig.registry.definition("echo")), (2, 99, None));
}

#[tokio::test(start_paused = true)]
async fn a_tool_or_a_state_can_be_replaced() {
    let rig = Rig::new(|tool| tool);
    let call =
        async |registry: tool_core::Registry| registry.call("act", r#"{"key":"k"}"#, &ann()).await.to_value();
    let other_tool = rig.registry.edit().remove("act").tool(echo("act", json!({})));
    assert_eq!(call(other_tool.build().unwrap()).await["result"], json!({"key": "k"}));
    assert_eq!(call(rig.registry.edit().state(AtomicU32::new(41)).build().unwrap()).await["result"], 42);
    let misspelt = rig.registry.edit().remove("acts").build().unwrap_err();
    assert_eq!(
        misspelt.problems(),
        ["`remove` names the tool `acts`, which does not exist; did you mean `act`?"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_view_is_a_tower_service() {
    let rig = Rig::on(deferring(), asking);
    let (view, mut call) = (rig.registry.view(&ann()), ToolCall::new("act", r#"{"key":"k"}"#).id("c1"));
    let Ok(outcome) = view.clone().oneshot(call.clone()).await;
    assert_eq!(outcome.pending().unwrap().call_id(), Some("c1"));
    assert_eq!(verdict(&view.clone().names(["other"]).oneshot(call.clone()).await.unwrap()), "UNKNOWN_TOOL");
    call.incomplete = true;
    assert_eq!(verdict(&view.oneshot(call).await.unwrap()), "MALFORMED_ARGUMENTS");
}
