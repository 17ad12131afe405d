//! Retries, deadlines, cancellation and progress.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep};
use tool_core::{CancellationToken, Context, Progress, Registry, ToolError, agent_tool, tools};

use crate::fixture::{Journal, Rig, SECOND, ann, keyed, verdict, within};
use crate::support::registry;

/// Fails `failures` times.
#[agent_tool(read_only, retries = 3)]
async fn flaky(
    failures: usize,
    wait: Option<u32>,
    #[context] starts: &Mutex<Vec<Instant>>,
) -> Result<(), ToolError> {
    let mut starts = starts.lock().unwrap();
    starts.push(Instant::now());
    match starts.len() > failures {
        true => Ok(()),
        false => Err(ToolError::new("BUSY", "Try later.").retry_after(SECOND * wait.unwrap_or(0))),
    }
}

/// The verdict, and the milliseconds between attempts.
async fn pauses(arguments: &str, context: Context) -> (String, Vec<u128>) {
    let context = context.with(Mutex::new(Vec::<Instant>::new()));
    let outcome = registry(tools![flaky]).call("flaky", arguments, &context).await;
    let starts = context.get::<Mutex<Vec<Instant>>>().unwrap().lock().unwrap();
    assert_eq!(outcome.attempts() as usize, starts.len());
    (verdict(&outcome), starts.windows(2).map(|pair| (pair[1] - pair[0]).as_millis()).collect())
}

#[tokio::test(start_paused = true)]
async fn backoff_doubles_with_jitter() {
    let mut seen = std::collections::BTreeSet::new();
    for _ in 0..20 {
        let (verdict, pauses) = pauses(r#"{"failures": 3}"#, ann()).await;
        assert!(verdict == "OK" && matches!(pauses[..], [100..=201, 200..=401, 400..=801]), "{pauses:?}");
        seen.insert(pauses);
    }
    assert!(seen.len() > 1);
    assert_eq!(pauses(r#"{"failures": 4}"#, ann()).await.0, "BUSY (retryable)");
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_obeyed_unless_it_is_too_long() {
    assert_eq!(pauses(r#"{"failures": 1, "wait": 5}"#, ann()).await, ("OK".into(), vec![5000]));
    assert_eq!(pauses(r#"{"failures": 1, "wait": 5}"#, within(4)).await, ("BUSY (retryable)".into(), vec![]));
    assert_eq!(pauses(r#"{"failures": 1, "wait": 31}"#, ann()).await, ("BUSY (retryable)".into(), vec![]));
}

#[tokio::test(start_paused = true)]
async fn only_what_is_safe_is_retried_and_it_counts_as_one_call() {
    for (is_keyed, arguments, expected, runs) in [
        (false, json!({"seconds": 61}), "TIMEOUT (retryable)", 3),
        (false, json!({"end": "refusal"}), "SOLD_OUT", 1),
        (false, json!({"end": "panic"}), "INTERNAL_ERROR", 1),
        (true, json!({"end": "busy"}), "BUSY (retryable)", 3),
        (true, json!({"seconds": 61}), "OUTCOME_UNKNOWN", 1),
    ] {
        let rig = Rig::on(Registry::builder(), move |tool| {
            if is_keyed { keyed(tool) } else { tool.idempotent() }.retries(2).rate_limit("1/day")
        });
        assert_eq!((&*verdict(&rig.call(arguments).await), rig.runs()), (expected, runs));
    }
}

/// Blocks until the sender is dropped.
#[agent_tool(read_only, retries = 3, timeout = "20ms")]
fn stuck(#[state] release: &Mutex<Receiver<()>>) {
    let _ = release.lock().unwrap().recv();
}

// The clock is real, because a paused one stands still while a plain `fn` runs.
#[tokio::test]
async fn a_plain_fn_is_not_retried_after_its_deadline() {
    let (_release, released) = channel::<()>();
    let registry = Registry::builder().state(Mutex::new(released)).tools(tools![stuck]).build().unwrap();
    let outcome = registry.call("stuck", "{}", &ann()).await;
    assert_eq!((&*verdict(&outcome), outcome.attempts()), ("TIMEOUT (retryable)", 1));
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_says_whether_the_tool_may_have_acted() {
    for (rig, arguments, expected) in [
        (Rig::new(|tool| tool), json!({"seconds": 9}), "OUTCOME_UNKNOWN"),
        (Rig::new(|tool| tool.rate_limit("9/day")), json!({"seconds": 9}), "OUTCOME_UNKNOWN"),
        (Rig::new(|tool| tool.read_only().retries(5)), json!({"seconds": 9}), "CANCELLED"),
        (Rig::new(|tool| tool.idempotent().retries(5)), json!({"end": "busy"}), "CANCELLED"),
    ] {
        let token = CancellationToken::new();
        let context = ann().cancellation(token.clone());
        let (outcome, ()) = tokio::join!(rig.call_as(&context, arguments), async {
            sleep(Duration::from_millis(50)).await;
            token.cancel();
        });
        assert_eq!(verdict(&outcome), expected);
        assert_eq!((&*verdict(&rig.call_as(&context, json!({})).await), rig.runs()), ("CANCELLED", 1));
    }
}

/// Reports twice.
#[agent_tool]
fn copy(#[arg(idempotency_key)] key: &str, #[context] context: &Context) {
    context.report(Progress::new(1));
    context.report(Progress::new(2_usize).of(2_u64).message(key));
}

#[tokio::test]
async fn progress_reaches_the_caller_whose_panic_does_not_stop_the_tool() {
    let heard = Journal::default();
    let journal = heard.clone();
    let context = ann().on_progress(move |Progress { done, total, message, .. }| {
        journal.note(format!("{done} {total:?} {message:?}"));
        panic!("the listener is broken");
    });
    assert_eq!(verdict(&registry(tools![copy]).call("copy", r#"{"key":"k"}"#, &context).await), "OK");
    assert_eq!(heard.entries(), ["1 None None", r#"2 Some(2.0) Some("k")"#]);
}
