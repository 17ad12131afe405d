use serde_json::json;
use tokio::time::{advance, timeout};
use tool_core::{CallEvent, CancellationToken, Monitor, Registry, RegistryBuilder, Tool};

use crate::fixture::{Journal, Rig, SECOND, ann, keyed, verdict};
use crate::support::Logs;

fn observed(journal: &Journal, describe: fn(&CallEvent) -> String) -> RegistryBuilder {
    let journal = journal.clone();
    Registry::builder().observer(move |event: &CallEvent| journal.note(describe(event)))
}

#[track_caller]
fn assert_line(logs: &Logs, marker: &str, parts: &[&str]) {
    let text = logs.text();
    let lines: Vec<&str> = text.lines().filter(|line| line.contains(marker)).collect();
    assert!(lines.len() == 1 && parts.iter().all(|part| lines[0].contains(part)), "{text}");
}

#[tokio::test(start_paused = true)]
async fn one_span_covers_a_call_and_its_retries() {
    let logs = Logs::capture();
    let rig = Rig::new(|tool| keyed(tool).retries(2));
    let _ = rig.call_as(&ann().call_id("c1"), json!({"end": "busy"})).await;
    let fields = [
        r#"otel.name="execute_tool act""#,
        r#"otel.kind="internal""#,
        r#"gen_ai.operation.name="execute_tool""#,
        r#"gen_ai.tool.name="act""#,
        r#"gen_ai.tool.type="function""#,
        r#"gen_ai.tool.description="Counts a run"#,
        r#"gen_ai.tool.call.id="c1""#,
        r#"error.type="BUSY""#,
        r#"otel.status_code="ERROR""#,
    ];
    assert_line(&logs, "close time.busy", &fields);
}

#[tokio::test(start_paused = true)]
async fn only_a_mutating_call_is_audited_even_if_it_is_refused() {
    let logs = Logs::capture();
    let _ = Rig::new(Tool::read_only).call(json!({})).await;
    let _ = Rig::new(|tool| tool.scopes(["act"])).call(json!({})).await;
    let fields = [r#"tool="act""#, r#"principal="ann""#, r#"outcome="FORBIDDEN""#, "attempts=0"];
    assert_line(&logs, "tool_core::audit", &fields);
}

#[tokio::test(start_paused = true)]
async fn content_is_recorded_only_on_request() {
    for is_wanted in [false, true] {
        let (logs, seen) = (Logs::capture(), Journal::default());
        let builder = observed(&seen, |event| format!("{event:?}")).record_content(is_wanted);
        let _ = Rig::on(builder, keyed).call(json!({"key": "s3cret"})).await;
        for text in [logs.text(), seen.entries().concat()] {
            assert_eq!([text.contains("s3cret"), text.contains(r#"\"ok\":true"#)], [is_wanted; 2], "{text}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_observer_gets_the_facts_of_each_call() {
    let seen = Journal::default();
    let builder = observed(&seen, |event| {
        let CallEvent { tool, principal, duration, attempts, code, replayed, .. } = event;
        let sizes = (event.repairs.len(), event.input_tokens, event.output_tokens > 0);
        format!("{tool} {} {duration:?} {attempts} {code:?} {replayed} {sizes:?}", principal.unwrap())
    });
    let rig = Rig::on(builder, keyed);
    for _ in 0..2 {
        let _ = rig.call(json!({"seconds": "2"})).await;
    }
    let _ = rig.registry.call("made_up", "{}", &ann()).await;
    let expected = [
        "act ann 2s 1 None false (1, 7, true)",
        "act ann 0ns 0 None true (1, 7, true)",
        r#"(unknown) ann 0ns 0 Some("UNKNOWN_TOOL") false (0, 1, true)"#,
    ];
    assert_eq!(seen.entries(), expected);
}

#[tokio::test(start_paused = true)]
async fn dropped_and_cancelled_calls_are_observed_once() {
    let (seen, token) = (Journal::default(), CancellationToken::new());
    token.cancel();
    for options in [|tool| tool, keyed] {
        let rig = Rig::on(observed(&seen, |event| event.code.unwrap_or("OK").to_owned()), options);
        assert!(timeout(SECOND, rig.call(json!({"seconds": 5}))).await.is_err());
        rig.registry.finish_running().await;
        let _ = rig.call_as(&ann().cancellation(token.clone()), json!({"key": "other"})).await;
    }
    assert_eq!(seen.entries(), ["OUTCOME_UNKNOWN", "CANCELLED", "OK", "CANCELLED"]);
}

#[tokio::test(start_paused = true)]
async fn an_observer_that_panics_harms_neither_the_call_nor_the_next_observer() {
    let monitor = Monitor::new();
    let builder = Registry::builder().observer(|_: &CallEvent| panic!("broken")).observer(monitor.clone());
    assert_eq!(verdict(&Rig::on(builder, keyed).call(json!({})).await), "OK");
    assert_eq!(monitor.totals()["act"].calls, 1);
}

#[tokio::test(start_paused = true)]
async fn a_monitor_keeps_totals() {
    let monitor = Monitor::new();
    let rig = Rig::on(Registry::builder().observer(monitor.clone()), |tool| keyed(tool).retries(2));
    for arguments in [json!({"seconds": "2"}), json!({"seconds": 2}), json!({"key": "b", "end": "busy"})] {
        let _ = rig.call(arguments).await;
    }
    let totals = &monitor.totals()["act"];
    assert_eq!(
        [totals.calls, totals.errors, totals.repaired, totals.replayed, totals.retries],
        [3, 1, 1, 1, 2]
    );
    assert_eq!((totals.duration.as_secs(), totals.input_tokens), (2, 19));
}

#[tokio::test(start_paused = true)]
async fn an_alert_is_raised_past_its_limit_and_once_a_window() {
    let alerts = Journal::default();
    let journal = alerts.clone();
    let monitor = Monitor::new().alert(2, SECOND * 60, move |alert| journal.note(alert));
    let rig = Rig::on(Registry::builder().observer(monitor), |tool| tool);
    for (pause, raised) in [(0, 0), (30, 0), (30, 0), (1, 1), (1, 1), (58, 1), (1, 2)] {
        advance(SECOND * pause).await;
        let _ = rig.call(json!({})).await;
        assert_eq!(alerts.entries().len(), raised);
    }
    assert_eq!(alerts.entries()[0], "`act` was called more than 2 times in 1m");
}

#[tokio::test(start_paused = true)]
async fn clones_of_a_monitor_count_their_own_alerts() {
    let (monitor, alerts) = (Monitor::new(), Journal::default());
    for limit in [1, 3] {
        let journal = alerts.clone();
        let own = monitor.clone().alert(limit, SECOND, move |alert| journal.note(alert.limit));
        Rig::on(Registry::builder().observer(own), |tool| tool).crowd(4, json!({})).await;
    }
    assert_eq!(alerts.entries(), ["1", "3"]);
    assert_eq!(monitor.totals()["act"].calls, 8);
}

#[tokio::test(start_paused = true)]
async fn the_id_of_a_request_is_audited_and_is_not_traced_as_the_models() {
    let logs = Logs::capture();
    let _ = Rig::new(|tool| tool).call_as(&ann().request_id("7"), json!({})).await;
    assert_line(&logs, "tool_core::audit", &[r#"call_id="7""#]);
    assert!(!logs.text().contains("gen_ai.tool.call.id"), "{}", logs.text());
}
