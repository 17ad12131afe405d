//! What an earlier release stored must still open. Add a case for a new version, and never edit an old one.

use serde_json::{Value, json};
use tool_core::{Batch, Decision, Outcome, Registry};

use crate::fixture::{Rig, ann, asking, keyed, verdict};
use crate::server::Server;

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

fn signing() -> Rig {
    Rig::on(Registry::builder().signing_key([b'k'; 32]), asking)
}

#[tokio::test]
async fn a_version_1_approval_resumes() {
    assert_eq!(verdict(&signing().approve(&serde_json::from_str(PENDING).unwrap()).await), "OK");
}

#[tokio::test]
async fn a_version_1_batch_resumes() {
    let saved: Value = serde_json::from_str(&BATCH.replace("PENDING", PENDING)).unwrap();
    let batch: Batch = serde_json::from_value(saved.clone()).unwrap();
    assert_eq!(json!(batch), saved);
    let batch = signing().registry.resume_batch(batch, Decision::Approve, &ann()).await;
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
    let server = Server::start();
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
