use serde_json::json;
use tokio::time::{advance, timeout};
use tool_core::store::MemoryStore;
use tool_core::{CancellationToken, Context, Registry, ToolError, agent_tool, tools};

use crate::fixture::{DAY, Rig, SECOND, ann, keyed, verdict, within};
use crate::support::{Logs, issues, registry};

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn a_thousand_concurrent_calls_run_once_and_all_get_the_result() {
    let rig = Rig::new(keyed);
    let outcomes = rig.crowd(1000, json!({"seconds": 1})).await;
    assert!(outcomes.iter().all(|outcome| outcome.json() == r#"{"ok":true,"result":1}"#));
    assert_eq!((rig.runs(), outcomes.iter().filter(|outcome| outcome.is_replayed()).count()), (1, 999));
}

#[tokio::test(start_paused = true)]
async fn any_spelling_of_the_same_arguments_replays_and_others_conflict() {
    let rig = Rig::new(keyed);
    let call = async |text| rig.registry.call("act", text, &ann()).await;
    assert_eq!(verdict(&call(r#"{"key":"k","seconds":10,"data":{"a":[1,"b"],"c":0}}"#).await), "OK");
    for same in [
        r#" { "data": {"c": -0.0, "a": [1.0, "\u0062"]}, "seconds": 10, "k\u0065y": "\u006b" } "#,
        r#"{"key":"k","seconds":"10","data":{"a":[1,"b"],"c":0}}"#,
        r#"{"key":"k","seconds":1e1,"data":{"a":[1,"b"],"c":0}}"#,
        r#"{"key":"k","seconds":10,"end":null,"data":{"a":[1,"b"],"c":0}}"#,
        r#"{"key":"k","key":"k","seconds":10,"data":{"a":[1,"b"],"c":0}}"#,
    ] {
        assert!(call(same).await.is_replayed(), "{same}");
    }
    for other in [
        r#"{"key":"k","seconds":11,"data":{"a":[1,"b"],"c":0}}"#,
        r#"{"key":"k","seconds":10,"data":{"a":["b",1],"c":0}}"#,
        r#"{"key":"k","seconds":10,"data":{"a":["1","b"],"c":0}}"#,
        r#"{"key":"k","seconds":10,"data":{"a":[1,"b"],"c":false}}"#,
    ] {
        assert_eq!(verdict(&call(other).await), "IDEMPOTENCY_CONFLICT", "{other}");
    }
    assert_eq!(rig.runs(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_empty_key_is_invalid() {
    for key in ["", " \n"] {
        assert_eq!(issues(&Rig::new(keyed).call(json!({"key": key})).await), ["key: must not be empty"]);
    }
}

#[tokio::test(start_paused = true)]
async fn no_two_principals_or_tools_share_a_key_whatever_their_text() {
    let parameters = json!({"properties": {"key": {"type": "string"}}, "required": ["key"]});
    let rig = Rig::on(Registry::builder().tool(keyed(crate::support::echo("echo", parameters))), keyed);
    let texts = [
        "a", "A", "b", "ab", "a:", ":b", "a:b", ":", "\0", "a\0", "\0b", "a ", "é", "e\u{301}", "*", "local",
    ];
    let principals = texts.iter().chain(&[""]).map(|name| Context::new().principal(*name));
    let callers: Vec<Context> = principals.chain([Context::new()]).collect();
    for is_repeat in [false, true] {
        let pairs = callers.iter().flat_map(|caller| texts.map(|key| (caller, key)));
        for (position, (caller, key)) in pairs.enumerate() {
            let outcome = rig.call_as(caller, json!({"key": key})).await;
            assert_eq!(
                (&outcome.to_value()["result"], outcome.is_replayed()),
                (&json!(position + 1), is_repeat)
            );
        }
    }
    let other_tool = rig.registry.call("echo", r#"{"key":"a"}"#, &callers[0]).await;
    assert_eq!(other_tool.to_value()["result"], json!({"key": "a"}));
}

#[tokio::test(start_paused = true)]
async fn a_key_is_kept_for_a_day() {
    let rig = Rig::new(keyed);
    let _ = rig.call(json!({})).await;
    advance(DAY - SECOND).await;
    assert!(rig.call(json!({})).await.is_replayed());
    advance(SECOND).await;
    assert_eq!(rig.call(json!({})).await.to_value()["result"], 2);
}

#[tokio::test(start_paused = true)]
async fn only_a_retryable_error_frees_the_key() {
    for (arguments, expected, runs) in [
        (json!({"end": "busy"}), "BUSY (retryable)", 2),
        (json!({"end": "refusal"}), "SOLD_OUT", 1),
        (json!({"end": "panic"}), "INTERNAL_ERROR", 1),
        (json!({"seconds": 61}), "OUTCOME_UNKNOWN", 1),
    ] {
        let rig = Rig::new(keyed);
        let (first, second) = (rig.call(arguments.clone()).await, rig.call(arguments).await);
        assert_eq!((&*verdict(&first), first.json(), rig.runs()), (expected, second.json(), runs));
        assert_eq!(first.error().unwrap().get_user_message(), second.error().unwrap().get_user_message());
    }
    let rig = Rig::new(|tool| keyed(tool).idempotent());
    for runs in 1..=2 {
        let outcome = rig.call(json!({"seconds": 61})).await;
        assert_eq!((&*verdict(&outcome), rig.runs()), ("TIMEOUT (retryable)", runs));
    }
}

#[tokio::test(start_paused = true)]
async fn map_error_rewrites_a_replay_once_and_cannot_free_a_key() {
    let builder =
        Registry::builder().map_error(|error| ToolError::new(format!("X_{}", error.code()), "").retryable());
    let rig = Rig::on(builder, keyed);
    for _ in 0..2 {
        assert_eq!(verdict(&rig.call(json!({"end": "refusal"})).await), "X_SOLD_OUT (retryable)");
    }
    assert_eq!(rig.runs(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_call_runs_on_when_its_caller_leaves_cancels_or_runs_out_of_time() {
    let rig = Rig::new(keyed);
    let slow = |key| json!({"key": key, "seconds": 50});
    assert!(timeout(SECOND, rig.call(slow("left"))).await.is_err());
    assert_eq!(verdict(&rig.call_as(&within(1), slow("late")).await), "TIMEOUT (retryable)");
    let token = CancellationToken::new();
    let context = ann().cancellation(token.clone());
    let (cancelled, ()) = tokio::join!(rig.call_as(&context, slow("cancelled")), async {
        tokio::time::sleep(SECOND).await;
        token.cancel();
    });
    assert_eq!(verdict(&cancelled), "CANCELLED");

    // A waiter that gives up changes nothing either.
    assert_eq!(verdict(&rig.call_as(&within(1), slow("left")).await), "TIMEOUT (retryable)");
    rig.registry.finish_running().await;
    for (position, key) in ["left", "late", "cancelled"].into_iter().enumerate() {
        assert_eq!(rig.call_as(&within(1), slow(key)).await.to_value()["result"], position + 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_that_outlasts_its_lease_keeps_its_key() {
    let rig = Rig::new(|tool| keyed(tool).timeout("none"));
    assert!(rig.crowd(3, json!({"seconds": 3600})).await.iter().all(|outcome| outcome.is_ok()));
    assert_eq!(rig.runs(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_full_store_refuses_new_keys_and_still_replays() {
    let rig = Rig::on(Registry::builder().store(MemoryStore::with_capacity(1)), keyed);
    assert_eq!(verdict(&rig.call(json!({})).await), "OK");
    assert_eq!(verdict(&rig.call(json!({"key": "new"})).await), "RATE_LIMITED (retryable)");
    assert!(rig.call(json!({})).await.is_replayed());
    advance(DAY).await;
    assert_eq!(verdict(&rig.call(json!({"key": "new"})).await), "OK");
}

/// Reads its context.
#[agent_tool]
async fn personal(#[arg(idempotency_key)] key: String, #[context] _context: &Context) -> String {
    key
}

#[tokio::test]
async fn a_keyed_tool_that_reads_its_context_needs_a_principal() {
    let (logs, registry) = (Logs::capture(), registry(tools![personal]));
    assert_eq!(
        verdict(&registry.call("personal", r#"{"key":"k"}"#, &Context::new()).await),
        "INTERNAL_ERROR"
    );
    assert!(logs.text().contains("needs a principal"), "{}", logs.text());
    assert_eq!(verdict(&registry.call("personal", r#"{"key":"k"}"#, &ann()).await), "OK");
}

/// Gives 250 KB, after a while.
#[agent_tool]
async fn dump(#[arg(idempotency_key)] key: String) -> String {
    tokio::time::sleep(SECOND).await;
    key + &"x".repeat(250_000)
}

async fn flood(registry: &Registry, principal: &'static str, calls: u32) -> Vec<tool_core::Outcome> {
    let call = |key| {
        let (registry, context) = (registry.clone(), Context::new().principal(principal));
        async move { registry.call("dump", &json!({"key": format!("{key}")}).to_string(), &context).await }
    };
    (0..calls).map(call).collect::<tokio::task::JoinSet<_>>().join_all().await
}

#[tokio::test(start_paused = true)]
async fn large_results_that_arrive_together_fill_only_their_principals_share() {
    let registry =
        Registry::builder().store(MemoryStore::with_capacity(5000)).tools(tools![dump]).build().unwrap();
    assert!(flood(&registry, "greedy", 22).await.iter().all(|outcome| outcome.is_ok()));
    let again: Vec<String> = flood(&registry, "greedy", 23).await.iter().map(verdict).collect();
    assert_eq!(again.iter().filter(|verdict| *verdict == "OK").count(), 22);
    assert!(again.contains(&"RATE_LIMITED (retryable)".to_owned()));
    assert_eq!(verdict(&flood(&registry, "ann", 1).await[0]), "OK");
}

#[tokio::test(start_paused = true)]
async fn past_twice_its_capacity_the_memory_store_keeps_keys_without_their_results() {
    let registry =
        Registry::builder().store(MemoryStore::with_capacity(1000)).tools(tools![dump]).build().unwrap();
    assert!(flood(&registry, "greedy", 20).await.iter().all(|outcome| outcome.is_ok()));
    let again = flood(&registry, "greedy", 20).await;
    assert!(again.iter().all(|outcome| outcome.attempts() == 0));
    assert_eq!(again.iter().filter(|outcome| outcome.is_ok()).count(), 8);
    assert_eq!(again.iter().filter(|outcome| verdict(outcome) == "OUTCOME_UNKNOWN").count(), 12);
}
