use serde_json::json;
use tokio::time::{sleep, timeout};
use tool_core::{Next, Outcome, Registry, Tool, ToolError};

use crate::fixture::{DAY, Journal, Rig, SECOND, keyed, verdict, within};

fn busy() -> Outcome {
    ToolError::new("GATEWAY", "Try later.").retryable().into()
}

fn around<Fut>(middleware: fn(Next) -> Fut, options: fn(Tool) -> Tool) -> Rig
where
    Fut: Future<Output = Outcome> + Send + 'static,
{
    Rig::on(Registry::builder().middleware(middleware), options)
}

#[tokio::test(start_paused = true)]
async fn it_nests_in_order_inside_the_guards_and_outside_the_retries() {
    let seen = Journal::default();
    let builder = ["outer", "inner"].into_iter().fold(Registry::builder(), |builder, name| {
        let journal = seen.clone();
        builder.middleware(move |next: Next| {
            let journal = journal.clone();
            async move {
                journal.note(format!("{name} {} {}", next.tool().name(), next.arguments()));
                let outcome = next.run().await;
                journal.note(format!("{name} {}", outcome.code().unwrap()));
                outcome
            }
        })
    });
    let rig = Rig::on(builder, |tool| tool.idempotent().retries(2).rate_limit("1/day"));
    assert_eq!(rig.call(json!({"end": "BUSY"})).await.attempts(), 3);
    assert_eq!(verdict(&rig.call(json!({})).await), "RATE_LIMITED (retryable)");
    let entered = |name| format!(r#"{name} act {{"end":"busy","key":"k"}}"#);
    assert_eq!(seen.entries(), [&entered("outer"), &entered("inner"), "inner BUSY", "outer BUSY"]);
}

#[tokio::test(start_paused = true)]
async fn a_panic_frees_the_key_only_if_the_tool_had_not_run() {
    let rig = around(
        |next| async move {
            assert!(!next.arguments().contains("before"));
            let _ = next.run().await;
            panic!("after")
        },
        keyed,
    );
    for (data, runs) in [("before", 0), ("after", 1), ("after", 1)] {
        assert_eq!((&*verdict(&rig.call(json!({"data": data})).await), rig.runs()), ("INTERNAL_ERROR", runs));
    }
}

#[tokio::test(start_paused = true)]
async fn giving_up_on_a_running_tool_is_retryable_only_if_a_repeat_is_safe() {
    let impatient = |next: Next| async { timeout(SECOND, next.run()).await.unwrap_or_else(|_| busy()) };
    for (rig, expected, runs) in [
        (around(impatient, keyed), "OUTCOME_UNKNOWN", 1),
        (around(impatient, |tool| keyed(tool).idempotent()), "GATEWAY (retryable)", 2),
    ] {
        for _ in 0..2 {
            assert_eq!(verdict(&rig.call(json!({"seconds": 5})).await), expected);
        }
        assert_eq!(rig.runs(), runs);
    }
}

#[tokio::test(start_paused = true)]
async fn a_write_that_succeeded_is_never_reported_as_retryable() {
    let failing_late = |next: Next| async {
        let _ = next.run().await;
        busy()
    };
    assert_eq!(verdict(&around(failing_late, |tool| tool).call(json!({})).await), "OUTCOME_UNKNOWN");
    assert_eq!(verdict(&around(failing_late, Tool::read_only).call(json!({})).await), "GATEWAY (retryable)");
}

#[tokio::test(start_paused = true)]
async fn the_callers_deadline_ends_middleware_that_waits() {
    let before = |next: Next| async {
        sleep(DAY).await;
        next.run().await
    };
    let after = |next: Next| async {
        let outcome = next.run().await;
        sleep(DAY).await;
        outcome
    };
    for (rig, expected, runs) in [
        (around(before, |tool| tool), "TIMEOUT (retryable)", 0),
        (around(after, |tool| tool), "OUTCOME_UNKNOWN", 1),
        (around(after, Tool::read_only), "TIMEOUT (retryable)", 1),
    ] {
        let outcome = timeout(SECOND * 6, rig.call_as(&within(5), json!({}))).await.unwrap();
        assert_eq!((&*verdict(&outcome), rig.runs()), (expected, runs));
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_cannot_start_after_its_call_was_answered() {
    let rig = around(
        |next| async {
            tokio::spawn(async {
                sleep(SECOND).await;
                next.run().await
            });
            busy()
        },
        keyed,
    );
    assert_eq!(verdict(&rig.call(json!({})).await), "GATEWAY (retryable)");
    sleep(SECOND * 2).await;
    assert_eq!(rig.runs(), 0);
}
