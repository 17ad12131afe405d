use serde_json::json;
use tokio::time::{Instant, advance};
use tool_core::store::MemoryStore;
use tool_core::{Context, Decision, Registry};

use crate::fixture::{Journal, Rig, SECOND, asking, keyed, verdict};

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_limit_admits_exactly_its_number_under_contention() {
    for rig in
        [Rig::new(|tool| tool.rate_limit("37/hour")), Rig::new(|tool| tool.caller_rate_limit("37/hour"))]
    {
        let outcomes = rig.crowd(1000, json!({})).await;
        let refused = outcomes.iter().filter(|outcome| outcome.code() == Some("RATE_LIMITED")).count();
        assert_eq!((rig.runs(), refused), (37, 963));
    }
}

#[tokio::test(start_paused = true)]
async fn every_window_is_limited_and_the_wait_is_exact() {
    let rig = Rig::new(|tool| tool.rate_limit("3/minute"));
    let mut admitted: Vec<Instant> = Vec::new();
    for step in 0..500 {
        advance(SECOND * (step * 7 % 23)).await;
        let now = Instant::now();
        let in_the_way = admitted.iter().rev().nth(2).map(|call| *call + SECOND * 60 - now);
        let outcome = rig.call(json!({})).await;
        let wait =
            outcome.to_value()["error"]["retry_after_ms"].as_u64().map(std::time::Duration::from_millis);
        assert_eq!(wait, in_the_way.filter(|wait| !wait.is_zero()), "step {step}");
        admitted.extend(outcome.is_ok().then_some(now));
    }
}

#[tokio::test(start_paused = true)]
async fn a_call_that_one_limit_refuses_costs_nothing_in_the_other() {
    let rig = Rig::new(|tool| tool.rate_limit("2/minute").caller_rate_limit("1/hour"));
    let admits = async |name| rig.call_as(&Context::new().principal(name), json!({})).await.is_ok();
    for (name, expected) in [("ann", true), ("ann", false), ("bob", true), ("cy", false)] {
        assert_eq!(admits(name).await, expected, "{name}");
    }
    advance(SECOND * 60).await;
    assert!(admits("cy").await && !admits("ann").await);
}

#[tokio::test(start_paused = true)]
async fn invalid_conflicting_and_replayed_calls_cost_nothing() {
    let rig = Rig::new(|tool| keyed(tool).rate_limit("2/minute"));
    for (arguments, expected) in [
        (json!({}), "OK"),
        (json!({}), "OK"),
        (json!({"seconds": -1}), "VALIDATION_ERROR"),
        (json!({"seconds": 1}), "IDEMPOTENCY_CONFLICT"),
        (json!({"key": "b"}), "OK"),
        (json!({"key": "c"}), "RATE_LIMITED (retryable)"),
        (json!({}), "OK"),
    ] {
        assert_eq!(verdict(&rig.call(arguments).await), expected);
    }
    advance(SECOND * 60).await;
    assert_eq!((&*verdict(&rig.call(json!({"key": "c"})).await), rig.runs()), ("OK", 3));
}

#[tokio::test(start_paused = true)]
async fn a_declined_call_costs_nothing_and_nobody_is_asked_past_the_limit() {
    for (decision, second, questions) in
        [(Decision::Decline, "DECLINED", 2), (Decision::Approve, "RATE_LIMITED (retryable)", 1)]
    {
        let asked = Journal::default();
        let rig = Rig::on(asked.answering(decision), |tool| asking(tool).rate_limit("1/hour"));
        let _ = rig.call(json!({})).await;
        assert_eq!((&*verdict(&rig.call(json!({})).await), asked.entries().len()), (second, questions));
    }
}

#[tokio::test(start_paused = true)]
async fn a_store_full_of_windows_says_when_it_has_room() {
    let builder = Registry::builder().store(MemoryStore::with_capacity(1));
    let rig = Rig::on(builder, |tool| tool.caller_rate_limit("5/minute"));
    assert_eq!(verdict(&rig.call(json!({})).await), "OK");
    advance(SECOND * 20).await;
    let refused = rig.call_as(&Context::new(), json!({})).await;
    assert_eq!(verdict(&refused), "RATE_LIMITED (retryable)");
    assert_eq!(refused.error().unwrap().get_retry_after(), Some(SECOND * 40));
    advance(SECOND * 40).await;
    assert_eq!(verdict(&rig.call_as(&Context::new(), json!({})).await), "OK");
}
