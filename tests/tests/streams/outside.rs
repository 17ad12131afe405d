//! Streams as the providers' own SDKs read them, and as a real server writes them.

use std::path::PathBuf;
use std::process::Command;

use data_encoding::BASE64;
use serde_json::{Value, json};
use tool_core::provider::Provider::{self, *};
use tool_core::provider::Turn;
use tool_core_tests::streams;

use crate::properties::random_response;
use crate::script::response;
use crate::support::check;
use crate::{export, read};

/// What the SDKs make of each stream.
fn read_by_sdks(bodies: &[(Provider, Vec<u8>)]) -> Vec<Value> {
    let cases =
        bodies.iter().map(|(provider, body)| json!({"provider": provider, "body": BASE64.encode(body)}));
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, Value::from_iter(cases).to_string()).unwrap();
    let python =
        std::env::var_os("INTEROP_PYTHON").expect("set INTEROP_PYTHON to a Python that has the SDKs");
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/interop/read_streams.py");
    let output = Command::new(python).arg(script).arg(file.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

/// `value` without the null members, which the SDKs add and drop freely.
fn without_nulls(value: &Value) -> Value {
    match value {
        Value::Array(items) => items.iter().map(without_nulls).collect(),
        Value::Object(members) => {
            let kept = members.iter().filter(|(_, member)| !member.is_null());
            kept.map(|(name, member)| (name.clone(), without_nulls(member))).collect()
        }
        other => other.clone(),
    }
}

#[test]
#[ignore = "needs the providers' Python SDKs"]
fn the_official_sdks_read_the_same_turn_and_refuse_spoilt_streams() {
    let bodies = std::cell::RefCell::new(Vec::new());
    check(20, |source| {
        for &provider in Provider::ALL {
            let body = streams::write(provider, &random_response(source, provider)?);
            bodies.borrow_mut().push((provider, body));
        }
        Ok(())
    });
    let mut bodies = bodies.into_inner();
    let right_count = bodies.len();
    assert!(right_count >= 50);
    for (provider, needed) in [
        (OpenAiChat, "\"index\""),
        (OpenAiResponses, "\"item_id\""),
        (Anthropic, "\"partial_json\""),
        (Gemini, "\"args\""),
        (Bedrock, "\"toolUseId\""),
    ] {
        let mut events = streams::events(provider, &response(provider, "t", &[("f", json!({"n": 1}))]));
        events.iter_mut().for_each(|event| event.data = event.data.replace(needed, "\"other\""));
        bodies.push((provider, streams::chunks(provider, &events).concat()));
    }

    let verdicts = read_by_sdks(&bodies);
    assert_eq!(verdicts.len(), bodies.len());
    for ((provider, body), verdict) in bodies.iter().zip(&verdicts[..right_count]) {
        assert_eq!(verdict["problem"], Value::Null, "{provider:?}");
        let mut theirs = export(*provider).read(&verdict["response"]).unwrap();
        let mut ours = read(*provider, body).unwrap().turn;
        for turn in [&mut theirs, &mut ours] {
            turn.messages = turn.messages.iter().map(without_nulls).collect();
        }
        assert_eq!(ours, theirs, "{provider:?}");
    }
    for verdict in &verdicts[right_count..] {
        assert!(verdict["problem"].is_string(), "{verdict}");
    }
}

#[test]
#[ignore = "needs STREAMS_DIR"]
fn captured_streams_read_like_their_whole_responses() {
    let folder = PathBuf::from(std::env::var_os("STREAMS_DIR").expect("set STREAMS_DIR to the captures"));
    for (provider, name) in
        [(OpenAiChat, "openai-chat"), (OpenAiResponses, "openai-responses"), (Anthropic, "anthropic")]
    {
        for case in ["single", "cut-off"] {
            let file = |ending| std::fs::read(folder.join(format!("{name}.{case}.{ending}"))).unwrap();
            let (body, whole) = (file("sse"), serde_json::from_slice(&file("whole.json")).unwrap());
            let (streamed, whole) = (read(provider, &body).unwrap(), export(provider).read(&whole).unwrap());
            streamed.assert_deltas_add_up();
            // The two came from separate requests, so their ids and cache counts differ.
            let lasting = |turn: &Turn| {
                let calls = turn.calls.iter().map(|call| json!([call.name, call.arguments, call.incomplete]));
                json!([
                    Value::from_iter(calls),
                    turn.text,
                    turn.stop_reason,
                    turn.usage.input,
                    turn.usage.output
                ])
            };
            assert_eq!(lasting(&streamed.turn), lasting(&whole), "{name} {case}");
            assert_eq!(streamed.turn.calls.len(), 1);
            for length in 0..body.len() {
                assert!(crate::read_chunks(provider, [&body[..length]]).is_err(), "{name} {case} {length}");
            }
        }
    }
}
