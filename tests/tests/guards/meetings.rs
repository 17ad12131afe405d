//! Where two features meet.

use std::sync::Arc;

use serde_json::json;
use tool_core::{
    CancellationToken, Context, Decision, Monitor, Next, Outcome, Registry, Tool, ToolCall, ToolError, View,
    agent_tool, tools,
};

use crate::fixture::{Journal, Rig, SECOND, ann, asking, keyed, verdict, within};

fn browser_tool() -> Tool {
    Tool::external("click", "Clicks the button.", json!({"type": "object"}))
}

#[tokio::test]
async fn middleware_cannot_invite_a_repeat_of_what_the_host_ran() {
    let busy = |_: Next| async { ToolError::new("BUSY", "Try later.").retryable().into() };
    let view = Registry::builder().tool(browser_tool().layer(busy)).build().unwrap().view(&ann());
    let pending = view.call("click", "{}").await.pending().unwrap().clone();
    let outcome = view.resume(pending, Decision::Provide(Outcome::ok("clicked"))).await;
    assert_eq!(verdict(&outcome), "OUTCOME_UNKNOWN");
}

#[tokio::test(start_paused = true)]
async fn a_batch_that_cannot_use_the_hosts_result_invites_no_repeat() {
    let registry = Registry::builder().tool(browser_tool()).build().unwrap();
    let batch = registry.call_batch([ToolCall::new("click", "{}")], &ann()).await;
    let batch = registry.resume_batch(batch, Decision::Provide(Outcome::ok("clicked")), &within(0)).await;
    assert_eq!(verdict(&batch.outcomes()[0]), "OUTCOME_UNKNOWN");
}

/// Acts twice, with a wait in between.
#[agent_tool(confirm = "Act twice?")]
async fn act_twice(#[context] view: &View) {
    let _ = view.call("act", r#"{"key": "debit", "seconds": 5}"#).await;
    let _ = view.call("act", r#"{"key": "credit"}"#).await;
}

#[tokio::test(start_paused = true)]
async fn a_caller_that_leaves_does_not_stop_an_approved_tools_own_calls() {
    let rig = Rig::on(Journal::default().answering(Decision::Approve).tools(tools![act_twice]), |tool| tool);
    assert_eq!(verdict(&rig.registry.call("act_twice", "{}", &within(1)).await), "OUTCOME_UNKNOWN");
    rig.registry.finish_running().await;
    assert_eq!(rig.runs(), 2);
}

#[tokio::test(start_paused = true)]
async fn an_edited_registrys_short_window_does_not_erase_a_long_one() {
    let rig = Rig::new(|tool| tool.rate_limit("2/day"));
    let lax = rig.registry.edit().configure("act", |tool| tool.rate_limit("100/second")).build().unwrap();
    assert!(rig.call(json!({})).await.is_ok() && rig.call(json!({})).await.is_ok());
    tokio::time::sleep(SECOND * 2).await;
    assert!(lax.call("act", r#"{"key": "k"}"#, &ann()).await.is_ok());
    tokio::time::sleep(SECOND * 2).await;
    assert_eq!(verdict(&rig.call(json!({})).await), "RATE_LIMITED (retryable)");
}

/// Fails at length.
#[agent_tool(max_output = 1000)]
async fn import_rows() -> Result<(), ToolError> {
    Err(ToolError::new("PARTIAL", "Some rows failed.").details("x".repeat(2000)))
}

#[tokio::test]
async fn an_error_says_that_its_details_were_left_out() {
    let registry = Registry::builder().tools(tools![import_rows]).build().unwrap();
    let outcome = registry.call("import_rows", "{}", &ann()).await;
    assert_eq!(
        outcome.error().unwrap().message(),
        "Some rows failed. Its details are too long, and were left out."
    );
}

#[tokio::test]
async fn what_a_shortlist_leaves_out_still_defers() {
    let view = Rig::new(asking).registry.view(&ann()).shortlist(|_| false).defer_approvals();
    assert!(view.searchable().call("act", r#"{"key": "k"}"#).await.pending().is_some());
}

#[tokio::test]
async fn a_fixed_value_reaches_the_tool_and_no_approver() {
    let parameters = json!({"properties": {"to": {"type": "string"}, "token": {"type": "string"}}});
    let send = crate::support::echo("send", parameters).confirm("Send?").fix_argument("token", "hunter2");
    let builder = Registry::builder().tool(send).approver(|request| async move {
        assert_eq!(
            (request.prompt().as_str(), &request.arguments),
            ("Send?\n  to: \"bob\"", &json!({"to": "bob"}))
        );
        Decision::Defer
    });
    let (registry, arguments) = (builder.build().unwrap(), r#"{"to": "bob"}"#);
    let pending = registry.call("send", arguments, &ann()).await.pending().unwrap().clone();
    assert!(!json!(pending).to_string().contains("hunter2") && registry.is_same_call(&pending, arguments));
    let sent = registry.resume(pending, Decision::Approve, &ann()).await;
    assert_eq!(sent.to_value()["result"], json!({"to": "bob", "token": "hunter2"}));
}

#[tokio::test(start_paused = true)]
async fn a_stop_button_waits_for_an_approved_write() {
    let (rig, stop) =
        (Rig::on(Journal::default().answering(Decision::Approve), asking), CancellationToken::new());
    let context = ann().cancellation(stop.clone()).write_cancellation(CancellationToken::new());
    let pressing = async {
        tokio::time::sleep(SECOND).await;
        stop.cancel();
    };
    assert_eq!(verdict(&tokio::join!(rig.call_as(&context, json!({"seconds": 2})), pressing).0), "OK");
}

#[tokio::test]
async fn an_edit_is_recorded_as_it_was_read() {
    let edit = Decision::ApproveWith(json!(r#"{"key":"other"}"#));
    let outcome = Rig::on(Journal::default().answering(edit), asking).call(json!({})).await;
    assert_eq!(outcome.edited_arguments(), Some(r#"{"key":"other"}"#));
}

#[test]
fn a_session_is_not_state() {
    /// Names the session.
    #[agent_tool]
    async fn name_session(#[state] session: &tool_core::Session) -> u64 {
        session.id()
    }
    let error = Registry::builder().tools(tools![name_session]).build().unwrap_err();
    assert!(error.to_string().contains("mark it `#[context]`"), "{error}");
}

#[test]
fn a_later_context_value_wins_in_an_arc_too() {
    assert_eq!(Context::new().with(1_u8).with(Arc::new(2_u8)).get::<u8>(), Some(&2));
    assert_eq!(Context::new().with(Arc::new(1_u8)).with(2_u8).get::<u8>(), Some(&2));
}

#[tokio::test(start_paused = true)]
async fn observers_hear_of_calls_that_were_cut_off_or_stopped_by_an_earlier_one() {
    let monitor = Monitor::new();
    let rig = Rig::on(Registry::builder().observer(monitor.clone()), |tool| tool);
    let slow = ToolCall::new("act", r#"{"key": "k", "seconds": 5}"#);
    let mut cut_off = slow.clone();
    cut_off.incomplete = true;
    let batch = rig.registry.call_batch([cut_off, slow.clone(), slow], &within(1)).await;
    let verdicts: Vec<_> = batch.outcomes().iter().map(verdict).collect();
    assert_eq!(verdicts, ["MALFORMED_ARGUMENTS", "OUTCOME_UNKNOWN", "CANCELLED"]);
    assert_eq!(monitor.totals()["act"].calls, 3);
}

#[tokio::test(start_paused = true)]
async fn a_saved_outcome_keeps_its_doubt() {
    let outcome = Rig::new(keyed).call_as(&within(1), json!({"seconds": 5})).await;
    let saved: Outcome = serde_json::from_value(json!(outcome)).unwrap();
    assert!(saved.is_in_doubt() && saved.error_for_later_calls().is_some());
}
