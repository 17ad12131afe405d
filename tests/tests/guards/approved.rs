//! What was approved is what runs, once, and to its end.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::time::{Instant, advance, sleep, timeout};
use tool_core::{Confirm, Decision, Registry, ToolCall, agent_tool, tools};

use crate::fixture::{DAY, Journal, Rig, SECOND, ann, asking, deferring, keyed, verdict, within};
use crate::stalling::Stalling;

static ENVIRONMENT: Mutex<&str> = Mutex::new("development");

fn current_environment() -> String {
    ENVIRONMENT.lock().unwrap().to_string()
}

/// Wipes a database.
#[agent_tool(confirm = "Wipe the {environment} database?")]
async fn wipe(
    #[arg(default = current_environment())] environment: String,
    #[arg(idempotency_key)] key: &str,
) -> String {
    format!("{environment} {key}")
}

#[tokio::test]
async fn a_default_is_fixed_when_the_question_is_asked_and_the_key_goes_by_what_was_sent() {
    let (registry, sent) = (deferring().tools(tools![wipe]).build().unwrap(), r#"{"key":"k"}"#);
    *ENVIRONMENT.lock().unwrap() = "staging";
    let pending = registry.call("wipe", sent, &ann()).await.pending().unwrap().clone();
    *ENVIRONMENT.lock().unwrap() = "production";
    assert_eq!(pending.question(), "Wipe the staging database?");
    assert_eq!(registry.resume(pending, Decision::Approve, &ann()).await.to_value()["result"], "staging k");
    assert!(registry.call("wipe", sent, &ann()).await.is_replayed());
}

/// Charges the present price.
#[agent_tool(confirm_with = quote)]
async fn charge(#[state] price: &AtomicU32) -> u32 {
    price.load(SeqCst)
}

fn quote(price: &AtomicU32) -> Confirm {
    Confirm::ask(format!("Charge ${}?", price.load(SeqCst)))
}

#[tokio::test]
async fn a_question_that_changed_while_deferred_is_asked_anew() {
    let price = Arc::new(AtomicU32::new(10));
    let registry = deferring().state(Arc::clone(&price)).tools(tools![charge]).build().unwrap();
    let first = registry.call("charge", "{}", &ann()).await.pending().unwrap().clone();
    price.store(9000, SeqCst);
    let again = registry.resume(first.clone(), Decision::Approve, &ann()).await;
    let second = again.pending().expect("it is asked anew").clone();
    assert_eq!((second.question(), again.used_approval(), again.attempts()), ("Charge $9000?", true, 0));
    assert_eq!(registry.resume(second, Decision::Approve, &ann()).await.to_value()["result"], 9000);
    price.store(10, SeqCst);
    assert_eq!(verdict(&registry.resume(first, Decision::Approve, &ann()).await), "CONFIRMATION_REQUIRED");
}

#[tokio::test]
async fn a_question_that_changes_while_the_approver_thinks_is_asked_anew_but_not_for_ever() {
    for (highest, expected, questions) in [(11, "OK", 2), (u32::MAX, "CONFIRMATION_REQUIRED", 3)] {
        let (price, asked) = (Arc::new(AtomicU32::new(10)), Journal::default());
        let (rising, journal) = (Arc::clone(&price), asked.clone());
        let builder = Registry::builder().approver(move |request| {
            journal.note(request.question);
            rising.store((rising.load(SeqCst) + 1).min(highest), SeqCst);
            async { Decision::Approve }
        });
        let outcome =
            builder.state(price).tools(tools![charge]).build().unwrap().call("charge", "{}", &ann()).await;
        assert_eq!(verdict(&outcome), expected);
        assert_eq!(asked.entries(), ["Charge $10?", "Charge $11?", "Charge $12?"][..questions]);
    }
}

/// Sends.
#[agent_tool(confirm = "Send to {to}?")]
async fn send(to: Vec<u128>, bcc: Option<Value>, #[arg(default = 2)] copies: u8) {
    let _ = (to, bcc, copies);
}

#[tokio::test]
async fn a_number_in_a_question_is_exact() {
    let registry = deferring().tools(tools![send]).build().unwrap();
    let outcome = registry.call("send", "{\"to\": [ 100000000000000000001,\n 2 ]}", &ann()).await;
    assert_eq!(outcome.pending().unwrap().question(), "Send to [100000000000000000001,2]?");
}

#[tokio::test(start_paused = true)]
async fn a_second_resume_never_says_that_a_call_which_ran_did_not() {
    let email = crate::support::echo("email", json!({}));
    let rig = Rig::on(deferring().tool(email), |tool| asking(tool).rate_limit("1/day"));
    let calls = [ToolCall::new("act", r#"{"key":"k"}"#), ToolCall::new("email", "{}")];
    let paused = rig.registry.call_batch(calls, &ann()).await;
    let first = rig.registry.resume_batch(paused.clone(), Decision::Approve, &ann()).await;
    assert!(first.outcomes().iter().all(|outcome| outcome.is_ok()));
    // At once, while the rate limit is full; after the expiry; and when the store has forgotten the approval.
    for wait in [SECOND, DAY * 2, DAY * 30] {
        advance(wait).await;
        for decision in [Decision::Approve, Decision::Decline, Decision::Defer] {
            let again = rig.registry.resume_batch(paused.clone(), decision, &ann()).await;
            let verdicts: Vec<String> = again.outcomes().iter().map(verdict).collect();
            assert_eq!(verdicts, ["CONFIRMATION_REQUIRED", "OUTCOME_UNKNOWN"]);
            assert!(again.outcomes().iter().all(|outcome| !outcome.json().contains("not run")));
        }
    }
    assert_eq!(rig.runs(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_approval_that_expired_unused_did_not_run() {
    let rig = Rig::on(deferring(), asking);
    let paused = rig.registry.call_batch(vec![ToolCall::new("act", r#"{"key":"k"}"#); 2], &ann()).await;
    advance(DAY * 2).await;
    for _ in 0..2 {
        let batch = rig.registry.resume_batch(paused.clone(), Decision::Approve, &ann()).await;
        assert!(batch.outcomes()[0].json().contains("did not run"));
        assert_eq!(verdict(&batch.outcomes()[1]), "CANCELLED");
    }
}

/// Moves money.
#[agent_tool(confirm = "Move it?")]
async fn transfer(#[state] ledger: &Journal) {
    ledger.note("debit");
    sleep(SECOND * 5).await;
    ledger.note("credit");
}

#[tokio::test(start_paused = true)]
async fn an_approved_call_runs_to_its_end_when_its_caller_is_dropped() {
    for decision in [Decision::Defer, Decision::Approve] {
        let ledger = Journal::default();
        let builder = Journal::default().answering(decision).state(ledger.clone());
        let registry = builder.tools(tools![transfer]).build().unwrap();
        let approved = async {
            let pending = registry.call("transfer", "{}", &ann()).await.pending().unwrap().clone();
            registry.resume(pending, Decision::Approve, &ann()).await
        };
        assert!(timeout(SECOND, approved).await.is_err());
        registry.finish_running().await;
        assert_eq!(ledger.entries(), ["debit", "credit"]);
    }
}

#[tokio::test(start_paused = true)]
async fn a_resume_that_runs_out_of_time_says_that_its_approval_is_used() {
    for (rig, expected) in [
        (Rig::on(deferring(), |tool| keyed(asking(tool))), "TIMEOUT (retryable)"),
        (Rig::on(deferring(), asking), "OUTCOME_UNKNOWN"),
    ] {
        let pending = rig.call(json!({"seconds": 5})).await.pending().unwrap().clone();
        let outcome = rig.registry.resume(pending, Decision::Approve, &within(1)).await;
        assert_eq!((&*verdict(&outcome), outcome.used_approval(), rig.runs()), (expected, true, 1));
        assert!(outcome.is_in_doubt());
    }
}

#[tokio::test(start_paused = true)]
async fn after_the_store_stalls_the_retry_runs_once_and_at_once() {
    let keyed_call = [("claim", 0), ("start", 0)].map(|request| (false, request));
    // Deferring has claimed the key once already.
    let keyed_resume =
        [("claim", 1), ("claim", 2), ("start", 0), ("start", 1)].map(|request| (true, request));
    for (is_asking, (request, position)) in keyed_call.into_iter().chain(keyed_resume) {
        let builder = deferring().store(Stalling::at(request, position));
        let rig = Rig::on(builder, move |tool| {
            keyed(if is_asking { asking(tool) } else { tool }).rate_limit("1/hour")
        });
        let pending = if is_asking { Some(rig.defer().await) } else { None };
        let attempt = async || match &pending {
            Some(pending) => rig.approve(pending).await,
            None => rig.call(json!({})).await,
        };
        let stalled = attempt().await;
        assert_eq!((&*verdict(&stalled), stalled.used_approval()), ("INTERNAL_ERROR (retryable)", false));
        sleep(SECOND).await;
        let retried = Instant::now();
        assert_eq!((&*verdict(&attempt().await), rig.runs()), ("OK", 1), "{request} {position}");
        assert!(retried.elapsed() < SECOND, "{request} {position}");
    }
}

#[tokio::test(start_paused = true)]
async fn finishing_waits_for_an_outcome_that_is_still_being_stored() {
    let failures = AtomicU32::new(0);
    let store = Stalling::new(move |request| request == "finish" && failures.fetch_add(1, SeqCst) < 3);
    let rig = Rig::on(Registry::builder().store(store), keyed);
    assert_eq!(verdict(&rig.call(json!({})).await), "OK");
    rig.registry.finish_running().await;
    let replay = timeout(SECOND / 1000, rig.call(json!({}))).await.expect("the outcome is stored");
    assert!(replay.is_replayed());
}

#[tokio::test]
async fn the_deepest_arguments_can_be_approved() {
    for depth in [128, 200] {
        let builder = Journal::default().answering(Decision::Approve).max_depth(depth);
        let rig = Rig::on(builder, |tool| {
            keyed(tool).confirm("Act on {data}?").confirm_with(|_, _| async { Confirm::Allow })
        });
        let arguments = format!(r#"{{"key":"k","data":{}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1));
        assert_eq!(verdict(&rig.registry.call("act", &arguments, &ann()).await), "OK");
    }
}

#[tokio::test(start_paused = true)]
async fn a_used_approval_is_reported_as_that_whatever_else_has_changed() {
    let builder = deferring().tool(crate::support::echo("email", json!({})));
    let rig = Rig::on(builder, |tool| asking(tool).scopes(["act"]));
    let (allowed, calls) =
        (ann().scopes(["act"]), [ToolCall::new("act", r#"{"key":"k"}"#), ToolCall::new("email", "{}")]);
    let paused = rig.registry.call_batch(calls, &allowed).await;
    assert!(
        rig.registry.resume_batch(paused.clone(), Decision::Approve, &allowed).await.outcomes()[1].is_ok()
    );
    let fixed = rig.registry.edit().configure("act", |tool| tool.fix_argument("seconds", 9));
    for (registry, context) in
        [(fixed, &allowed), (rig.registry.edit().remove("act"), &allowed), (rig.registry.edit(), &ann())]
    {
        let again = registry.build().unwrap().resume_batch(paused.clone(), Decision::Approve, context).await;
        assert!(!again.outcomes()[0].json().contains("not run"), "{}", again.outcomes()[0]);
        assert_eq!(verdict(&again.outcomes()[1]), "OUTCOME_UNKNOWN");
    }
}

#[tokio::test(start_paused = true)]
async fn an_argument_that_is_now_fixed_to_nothing_stops_an_earlier_approval() {
    let rig = Rig::on(deferring(), asking);
    let pending = rig.call(json!({"data": "force"})).await.pending().unwrap().clone();
    let edited = rig.registry.edit().configure("act", |tool| tool.fix_argument("data", ()));
    let outcome = edited.build().unwrap().resume(pending, Decision::Approve, &ann()).await;
    assert_eq!((&*verdict(&outcome), rig.runs()), ("VALIDATION_ERROR", 0));
}

#[tokio::test(start_paused = true)]
async fn defaults_do_not_count_against_the_input_limit() {
    let rig = Rig::on(deferring().max_input(r#"{"key":"k"}"#.len()), asking);
    assert_eq!(verdict(&rig.approve(&rig.defer().await).await), "OK");
}
