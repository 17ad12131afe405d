//! What an earlier release stored must still open. Add a case for a new version, and never edit an old one.

use serde_json::{Value, json};
use tool_core::{Batch, Decision, Outcome, Registry};
use tool_core_tests::servers::{Redis, Sqlite, open_sql};

use crate::fixture::{Rig, ann, asking, keyed, verdict};

/// It expires in the year 3000.
const PENDING: &str = r#"{
    "version": 1,
    "id": "7777777777777777777777777777777777777777777777777777777777777777",
    "tool": "act",
    "arguments": "{\"key\":\"k\"}",
    "question": "Act on k?",
    "principal": "ann",
    "call_id": "c2",
    "expires_at_ms": 32503680000000,
    "signature": "689bcb8af3aed28bc4290367b1f4f4a0fbd71db92f0beb46f4815756b49fced2"
}"#;

const BATCH: &str = r#"{
    "calls": [
        {"id": null, "name": "act", "arguments": "{}"},
        {"id": "c1", "name": "act", "arguments": "{}"},
        {"id": "c2", "name": "act", "arguments": "{\"key\":\"k\"}"},
        {"id": "c3", "name": "act", "arguments": "{", "incomplete": true}
    ],
    "outcomes": [
        {"version": 1, "json": "{\"ok\":true,\"result\":7}"},
        {"version": 1, "user_message": "Sorry.",
         "json": "{\"ok\":false,\"error\":{\"code\":\"SOLD_OUT\",\"message\":\"None left.\",\"retryable\":false}}"}
    ],
    "pending": PENDING
}"#;

async fn signing(database: &Sqlite) -> Rig {
    Rig::on(Registry::builder().signing_key([b'k'; 32]).store(open_sql(&database.url()).await), asking)
}

#[tokio::test]
async fn a_version_1_approval_resumes_once() {
    let (database, pending) = (Sqlite::new(), serde_json::from_str(PENDING).unwrap());
    for expected in ["OK", "CONFIRMATION_REQUIRED"] {
        assert_eq!(verdict(&signing(&database).await.approve(&pending).await), expected);
    }
}

#[tokio::test]
async fn a_version_1_batch_resumes() {
    let saved: Value = serde_json::from_str(&BATCH.replace("PENDING", PENDING)).unwrap();
    let batch: Batch = serde_json::from_value(saved.clone()).unwrap();
    assert_eq!(json!(batch), saved);
    let database = Sqlite::new();
    let batch = signing(&database).await.registry.resume_batch(batch, Decision::Approve, &ann()).await;
    let verdicts: Vec<String> = batch.outcomes().iter().map(verdict).collect();
    assert_eq!(verdicts, ["OK", "SOLD_OUT", "OK", "MALFORMED_ARGUMENTS"]);
}

#[test]
fn an_outcome_of_a_later_version_is_refused() {
    let error =
        serde_json::from_value::<Outcome>(json!({"version": 2, "json": r#"{"ok":true}"#})).unwrap_err();
    assert!(error.to_string().contains("version 2"), "{error}");
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_version_1_key_record_answers_and_a_later_one_runs_nothing() {
    const KEY: &str = "tool-core:key:56f664bb9a17eea2e7560d3dac59713042c41718e6fb3c2232272ffb32d1a760";
    const FINGERPRINT: &str = "1317b029cdc02a397675425450815de621f492af66e6fc99ae7283d59031c0d0";
    let server = Redis::start();
    let rig = Rig::on(Registry::builder().store(server.store()), keyed);
    let done = ["record", r#"{"version":1,"json":"{\"ok\":true,\"result\":7}"}"#];
    let abandoned = ["holder", "0", "lease_end", "1000", "since", "0", "started", "1"];
    for (version, fields, expected) in [
        ("1", &done[..], "OK"),
        ("1", &abandoned, "OUTCOME_UNKNOWN"),
        ("2", &done, "INTERNAL_ERROR (retryable)"),
    ] {
        server.command(&["DEL", KEY]);
        server.command(&[&["HSET", KEY, "version", version, "fingerprint", FINGERPRINT], fields].concat());
        let outcome = rig.call(json!({"data": [1.5, true, null]})).await;
        assert_eq!((&*verdict(&outcome), rig.runs()), (expected, 0));
    }
}

#[tokio::test]
#[ignore = "needs redis-server"]
async fn an_approval_that_a_version_1_record_marks_as_used_does_not_run() {
    let server = Redis::start();
    let used = tool_core::store::Id::of(["7".repeat(64)]);
    server.command(&["SET", &format!("tool-core:approval:{used}"), "1"]);
    let rig = Rig::on(Registry::builder().signing_key([b'k'; 32]).store(server.store()), asking);
    let outcome = rig.approve(&serde_json::from_str(PENDING).unwrap()).await;
    assert_eq!((&*verdict(&outcome), outcome.is_in_doubt(), rig.runs()), ("CONFIRMATION_REQUIRED", true, 0));
}
