//! Answers that rmcp alone would drop, so that their calls would hang.

use axum::http::header;
use axum::response::IntoResponse;
use serde_json::json;
use tool_core::mcp::Import;
use tool_core::{Outcome, Registry};

use super::child::command;
use super::{Shared, is_call, plain, serve, tool};
use crate::import::{call, registry};

/// One server on each transport, all of which answer a call with the same bytes.
struct Servers {
    folder: tempfile::TempDir,
    members: Shared<String>,
    registries: Vec<Registry>,
}

impl Servers {
    async fn start() -> Self {
        let (folder, members) = (tempfile::tempdir().unwrap(), Shared::<String>::default());
        let mut registries = vec![registry(Import::command("far", command(&folder))).await];
        for (kind, before, after) in [("application/json", "", ""), ("text/event-stream", "data: ", "\n\n")] {
            let members = members.clone();
            let url = serve(move |request, _| {
                if !is_call(request) {
                    return plain(request, &json!([tool("write")]));
                }
                let (members, id) = (members.lock().unwrap(), &request["id"]);
                let body = format!(r#"{before}{{{members},"jsonrpc":"2.0","id":{id}}}{after}"#);
                ([(header::CONTENT_TYPE, kind)], body).into_response()
            });
            registries.push(registry(Import::url("far", url.await)).await);
        }
        Self { folder, members, registries }
    }

    /// The outcome on each transport of a response with `members`, followed by its id.
    async fn answer(&self, members: &str) -> Vec<Outcome> {
        std::fs::write(self.folder.path().join("members"), members).unwrap();
        *self.members.lock().unwrap() = members.to_owned();
        let mut outcomes = Vec::new();
        for registry in &self.registries {
            outcomes.push(call(registry, "far_write", json!({"then": "quote"})).await);
        }
        outcomes
    }
}

fn saying(text: &str) -> String {
    format!(r#""result":{{"content":[{{"type":"text","text":"{text}"}}]}}"#)
}

#[tokio::test]
async fn half_of_a_surrogate_pair_becomes_the_replacement_character() {
    let servers = Servers::start().await;
    for (sent, read) in [
        (r"cut \ud83d", "cut \u{fffd}"),
        (r"\uDE00é\ud83d\ud83d\ude00", "\u{fffd}é\u{fffd}😀"),
        (r"\\ud83d\ud83d\n", "\\ud83d\u{fffd}\n"),
    ] {
        for outcome in servers.answer(&saying(sent)).await {
            assert_eq!(outcome.to_value()["result"][0]["text"], read, "{outcome:?}");
        }
    }
}

#[tokio::test]
async fn an_integer_of_over_64_bits_keeps_its_digits() {
    let servers = Servers::start().await;
    for digits in ["18446744073709551617", "-9223372036854775809"] {
        for members in [
            r#""result":{"structuredContent":{"ids":[N],"cut":"\ud83d"}}"#,
            r#""error":{"code":1,"message":"Taken","data":{"id":N}}"#,
        ] {
            for outcome in servers.answer(&members.replace('N', digits)).await {
                assert!(outcome.json().contains(digits), "{outcome:?}");
            }
        }
    }
}

#[tokio::test]
async fn an_answer_that_cannot_be_read_ends_its_call_and_no_other() {
    let servers = Servers::start().await;
    let structured = |value: &str| format!(r#""result":{{"structuredContent":{value}}}"#);
    for members in [
        structured("NaN"),
        structured("1e999"),
        structured(&("[".repeat(500) + &"]".repeat(500))),
        saying("a raw\ttab"),
        r#""result":null"#.to_owned(),
        r#""error":"It broke.""#.to_owned(),
    ] {
        for outcome in servers.answer(&members).await {
            assert_eq!(outcome.code(), Some("OUTCOME_UNKNOWN"), "{members}: {outcome:?}");
        }
    }
    for outcome in servers.answer(&(saying("Fine") + r#","error":null"#)).await {
        assert_eq!(outcome.to_value()["result"][0]["text"], "Fine", "{outcome:?}");
    }
    for outcome in servers.answer(r#""result":{"content":[],"isError":false}"#).await {
        assert_eq!(outcome.json(), r#"{"ok":true,"result":[]}"#);
    }
}

#[tokio::test]
async fn a_childs_answer_may_be_too_long_or_not_utf_8() {
    let folder = tempfile::tempdir().unwrap();
    let registry = registry(Import::command("far", command(&folder))).await;
    let answer = async |members: Vec<u8>| {
        std::fs::write(folder.path().join("members"), members).unwrap();
        call(&registry, "far_write", json!({"then": "quote"})).await
    };
    let long = answer(saying(&"a".repeat(17 << 20)).into()).await;
    assert!(long.code() == Some("OUTCOME_UNKNOWN") && long.json().contains("16 MiB"), "{long:?}");
    let latin = saying("caf?").bytes().map(|byte| if byte == b'?' { 0xE9 } else { byte }).collect();
    assert_eq!(answer(latin).await.to_value()["result"][0]["text"], "caf\u{fffd}");
}
