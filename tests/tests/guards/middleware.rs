use serde_json::json;
use tokio::time::{sleep, timeout};
use tool_core::{Block, Content, Next, Outcome, Registry, Tool, ToolError, agent_tool, tools};

use crate::fixture::{DAY, Journal, Rig, SECOND, ann, keyed, verdict, within};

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
async fn a_write_that_ran_is_never_reported_as_retryable() {
    let failing_late = |next: Next| async {
        let _ = next.run().await;
        busy()
    };
    assert_eq!(verdict(&around(failing_late, |tool| tool).call(json!({})).await), "OUTCOME_UNKNOWN");
    assert_eq!(verdict(&around(failing_late, keyed).call(json!({"end": "panic"})).await), "OUTCOME_UNKNOWN");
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

#[derive(Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
struct Account {
    result: Option<String>,
}

struct Tenant(&'static str);

/// Gives the caller's account.
#[agent_tool(read_only)]
async fn get_account(#[arg(idempotency_key)] key: &str, #[context] tenant: &Tenant) -> Account {
    Account { result: Some(format!("{}/{key}", tenant.0)) }
}

#[tokio::test(start_paused = true)]
async fn a_layer_wraps_one_tool_and_can_add_to_the_context_and_change_the_result() {
    let seen = Journal::default();
    let note = |name: &'static str| {
        let journal = seen.clone();
        move |next: Next| {
            journal.note(format!("{name} {}", next.tool().name()));
            next.run()
        }
    };
    let layered = tools![get_account].map(|tool| {
        tool.layer(note("own")).layer(|next: Next| async {
            let account: Account = next.with(Tenant("acme")).run().await.parse().unwrap();
            Outcome::ok(Account { result: account.result.map(|name| name.to_uppercase()) })
        })
    });
    let rig = Rig::on(Registry::builder().middleware(note("all")).tools(layered), |tool| tool);
    for is_replayed in [false, true] {
        let outcome = rig.registry.call("get_account", r#"{"key":"k"}"#, &ann()).await;
        assert_eq!(
            (outcome.parse().ok(), outcome.is_replayed()),
            (Some(Account { result: Some("ACME/K".into()) }), is_replayed)
        );
    }
    assert_eq!(verdict(&rig.call(json!({})).await), "OK");
    assert_eq!(seen.entries(), ["all get_account", "own get_account", "all act"]);
}

#[tokio::test(start_paused = true)]
async fn an_answer_from_middleware_has_the_tools_envelope_and_limit() {
    let answering = |value: serde_json::Value| {
        Rig::on(Registry::builder(), |tool| {
            tool.max_output(100).layer(move |_| std::future::ready(Outcome::ok(&value)))
        })
    };
    let rig = answering(json!({"cached": true}));
    assert_eq!(
        (rig.call(json!({})).await.json(), rig.runs()),
        (r#"{"ok":true,"result":{"cached":true}}"#, 0)
    );
    assert_eq!(verdict(&answering(json!("x".repeat(100))).call(json!({})).await), "OUTPUT_TOO_LARGE");
}

#[test]
fn a_success_reads_back_whichever_envelope_it_has() {
    for (value, written) in [
        (json!(null), r#"{"ok":true}"#),
        (json!({}), r#"{"ok":true}"#),
        (json!("a,b"), r#"{"ok":true,"result":"a,b"}"#),
        (json!({"a": 1, "b": 2}), r#"{"ok":true,"a":1,"b":2}"#),
        (json!({"result": {"result": 1}}), r#"{"ok":true,"result":{"result":1}}"#),
        (json!({"ok": false}), r#"{"ok":true,"result":{"ok":false}}"#),
    ] {
        let outcome = Outcome::ok(&value);
        let saved: Outcome = serde_json::from_value(json!(outcome)).unwrap();
        assert_eq!(
            (outcome.json(), outcome.parse().ok(), saved.parse().ok()),
            (written, Some(value.clone()), Some(value))
        );
    }
    assert_eq!(Outcome::ok(u128::MAX).parse().ok(), Some(u128::MAX));
    assert_eq!(verdict(&Outcome::ok(f64::NAN)), "INTERNAL_ERROR");
    assert_eq!(busy().parse::<()>().unwrap_err().code(), "GATEWAY");
    assert_eq!(Outcome::ok(1).parse::<String>().unwrap_err().code(), "INTERNAL_ERROR");
}

/// Reads the log.
#[agent_tool(read_only, max_output = 200)]
async fn read_log() -> Content {
    Content::text("started")
}

#[tokio::test]
async fn blocks_from_middleware_are_held_to_the_tools_limit() {
    let longer = |next: Next| async {
        let blocks = next.run().await.content().unwrap().clone();
        blocks.and(Block::text("x".repeat(1000))).into()
    };
    let outcome = crate::support::registry(tools![read_log].map(|tool| tool.layer(longer)))
        .call("read_log", "{}", &ann())
        .await;
    let [first, Block::Text { text }] = outcome.content().unwrap().blocks() else { panic!("{outcome}") };
    assert!(*first == Block::text("started") && text.len() < 200 && text.contains("left out"), "{outcome}");
}
