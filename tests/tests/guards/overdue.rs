//! Tools that block past their deadlines. The clock is moved by hand, since it stands still while a plain `fn` runs.

use std::pin::pin;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, advance, sleep};
use tool_core::{Registry, ToolCall, agent_tool, tools};

use crate::fixture::{DAY, Journal, SECOND, ann, keyed, verdict};

struct Register {
    has_blocked: Notify,
    gate: Mutex<Receiver<()>>,
    writes: Journal,
}

/// Sets the value. Setting 1 blocks until the gate's sender is dropped.
#[agent_tool(idempotent, timeout = "5s")]
fn set(key: &str, value: u32, #[state] register: &Register) {
    if value == 1 {
        register.has_blocked.notify_one();
        let _ = register.gate.lock().unwrap().recv();
    }
    register.writes.note(format!("{key}={value}"));
}

fn register() -> (Registry, Arc<Register>, Sender<()>) {
    let (open, gate) = channel();
    let register =
        Arc::new(Register { has_blocked: Notify::new(), gate: gate.into(), writes: Journal::default() });
    let tools = tools![set].and(tools![set].prefix("keyed").map(keyed));
    (Registry::builder().state(Arc::clone(&register)).tools(tools).build().unwrap(), register, open)
}

/// Runs `call`, and lets 6 seconds pass once `ready` has ended.
async fn past_deadline<T>(call: impl Future<Output = T>, ready: impl Future<Output = ()>) -> T {
    let mut call = pin!(call);
    tokio::select! {
        biased;
        ended = &mut call => return ended,
        () = ready => advance(SECOND * 6).await,
    }
    call.await
}

#[tokio::test(start_paused = true)]
async fn no_later_write_of_a_batch_starts_while_an_earlier_one_may_still_run() {
    let ((registry, register, _open), ann) = (register(), ann());
    let calls = [1, 2].map(|value| ToolCall::new("set", format!(r#"{{"key":"k","value":{value}}}"#)));
    let batch = past_deadline(registry.call_batch(calls, &ann), register.has_blocked.notified()).await;
    assert_eq!(batch.outcomes().iter().map(verdict).collect::<Vec<_>>(), ["OUTCOME_UNKNOWN", "CANCELLED"]);
    assert_eq!(register.writes.entries(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_key_is_free_only_when_its_function_has_returned() {
    let ((registry, register, open), ann) = (register(), ann());
    let call = || registry.call("keyed_set", r#"{"key":"k","value":1}"#, &ann);
    for attempts in [1, 0, 0] {
        let outcome = past_deadline(call(), register.has_blocked.notified()).await;
        assert_eq!((&*verdict(&outcome), outcome.attempts()), ("OUTCOME_UNKNOWN", attempts));
    }
    drop(open);
    registry.finish_running().await;
    assert_eq!(verdict(&call().await), "OK");
    assert_eq!(register.writes.entries(), ["k=1", "k=1"]);
}

#[test]
fn a_function_that_timed_out_in_the_queue_never_starts_and_its_key_is_free() {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.max_blocking_threads(1).enable_time().start_paused(true).build().unwrap().block_on(async {
        let ((_, register, _), ann) = (register(), ann());
        let registry = Registry::builder()
            .state(Arc::clone(&register))
            .tools(tools![set].map(|tool| keyed(tool).edit_options(|options| options.idempotent = false)))
            .build()
            .unwrap();
        let (free_the_pool, held) = channel::<()>();
        let occupant = tokio::task::spawn_blocking(move || held.recv());
        let call = || registry.call("set", r#"{"key":"k","value":2}"#, &ann);
        let queued = async {
            for _ in 0..10 {
                tokio::task::yield_now().await;
            }
        };
        let outcome = past_deadline(call(), queued).await;
        assert_eq!((&*verdict(&outcome), outcome.attempts()), ("TIMEOUT (retryable)", 0));
        drop(free_the_pool);
        occupant.await.unwrap().unwrap_err();
        assert_eq!(verdict(&call().await), "OK");
        assert_eq!(register.writes.entries(), ["k=2"]);
    });
}

/// Works for 4 seconds before it first waits.
#[agent_tool(read_only, timeout = "5s")]
async fn grind() {
    // `advance` moves the clock before it yields, so one poll of it is time spent without an `.await`.
    let _ = pin!(advance(SECOND * 4)).poll(&mut std::task::Context::from_waker(std::task::Waker::noop()));
    sleep(DAY).await;
}

#[tokio::test(start_paused = true)]
async fn a_timeout_counts_from_the_start() {
    for tools in [tools![grind], tools![grind].map(|tool| tool.rate_limit("1/day"))] {
        let started = Instant::now();
        let outcome = crate::support::registry(tools).call("grind", "{}", &ann()).await;
        assert_eq!((&*verdict(&outcome), started.elapsed()), ("TIMEOUT (retryable)", Duration::from_secs(5)));
    }
}
