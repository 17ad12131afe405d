//! Oversized and malformed requests, after each of which the server goes on.

use serde_json::json;

use crate::client::{Client, NEWEST, VERSIONS, all, failure, success};
use crate::servers::{fixture, server_with, start};

fn malformed() -> Vec<Vec<u8>> {
    let deep = format!(r#"{{"jsonrpc":"2.0","id":0,"method":"tools/call","params":{}"#, "[".repeat(100_000));
    let texts = [
        "not json",
        r#"{"jsonrpc":"2.0","id":0,"meth"#,
        "[]",
        "7",
        "{}",
        r#"{"id":0,"method":"ping"}"#,
        &deep,
    ];
    texts.map(Vec::from).into_iter().chain([b"\"\xff\xfe\"".to_vec()]).collect()
}

#[tokio::test]
async fn malformed_lines_leave_a_stdio_server_running() {
    for version in VERSIONS {
        let mut client = Client::stdio(version, &mut fixture(&["serve"])).open().await;
        for line in malformed() {
            client.write_line(&line).await;
            let id = client.begin("tools/call", json!({"name": "whoami"})).await;
            let mut response = client.next().await;
            // rmcp answers only some of them.
            if response["id"] != id {
                assert!(matches!(response["error"]["code"].as_i64(), Some(-32700 | -32600)), "{response}");
                response = client.next().await;
            }
            assert_eq!(success(&response)["result"], "local");
        }
    }
}

#[tokio::test]
async fn a_stdio_server_survives_mistakes_before_the_first_request() {
    let mut client = Client::stdio(NEWEST, &mut fixture(&["serve"]));
    client.write_line(b"not json").await;
    client.write_line(br#"{"jsonrpc":"2.0","id":0,"result":{}}"#).await;
    client.write_line(br#"{"jsonrpc":"2.0","id":0,"method":"initialize","params":7}"#).await;
    let id = client.begin("tools/call", json!({"name": "whoami"})).await;
    loop {
        match client.next().await {
            response if response["id"] == id => break assert_eq!(success(&response)["result"], "local"),
            refusal => assert!(refusal["error"].is_object(), "{refusal}"),
        }
    }
}

#[tokio::test]
async fn malformed_and_oversized_bodies_are_refused() {
    let url = start(server_with(|builder| builder.max_input(1 << 14)).http()).await;
    for version in VERSIONS {
        let mut client = Client::http(version, &url).open().await;
        let message = client.message("tools/call", json!({"name": "whoami"}));
        for body in malformed() {
            let status = client.post(&message).body(body).send().await.unwrap().status().as_u16();
            assert!(matches!(status, 400 | 415 | 422), "{client}: {status}");
        }
        // One byte over the limit, so that the server has read it all when it refuses.
        let mut padded = message.to_string();
        padded += &" ".repeat((128 << 10) + 1 - padded.len());
        assert_eq!(client.post(&message).body(padded).send().await.unwrap().status(), 413);

        let response = client.call("anything", json!({"value": "x".repeat(1 << 14)})).await;
        assert_eq!(failure(&response)["code"], "INPUT_TOO_LARGE");
        assert_eq!(client.books().await["ok"], true);
    }
}

#[tokio::test]
async fn the_limit_on_a_line_follows_the_limit_on_arguments() {
    let call = json!({"value": "x".repeat(17 << 20)});
    let mut small = Client::stdio(NEWEST, &mut fixture(&["serve"])).open().await;
    assert_eq!(small.call("anything", call.clone()).await["error"]["code"], -32600);
    assert_eq!(small.books().await["ok"], true);

    let mut large = Client::stdio(NEWEST, fixture(&["serve"]).env("MAX_INPUT", "20000000")).open().await;
    assert_eq!(failure(&large.call("anything", call).await)["code"], "OUTPUT_TOO_LARGE");
}

#[tokio::test]
async fn unknown_methods_and_ill_typed_parameters_are_protocol_errors() {
    for mut client in all().await {
        assert_eq!(client.request("tools/dance", json!({})).await["error"]["code"], -32601);
        let response = client.request("tools/call", json!({"name": "whoami", "arguments": [1]})).await;
        assert_eq!(response["error"]["code"], -32602, "{client}: {response}");
        assert_eq!(client.books().await["ok"], true);
    }
}

#[tokio::test]
async fn half_of_a_surrogate_pair_gets_an_answer() {
    let mut client = Client::stdio(NEWEST, &mut fixture(&["serve"])).open().await;
    let params = r#"{"name":"whoami","arguments":{"text":"\ud83d"}}"#;
    client
        .write_line(
            format!(r#"{{"jsonrpc":"2.0","id":77,"method":"tools/call","params":{params}}}"#).as_bytes(),
        )
        .await;
    let response = client.next().await;
    assert!(response["id"] == 77 && response["result"]["isError"] != false, "{response}");
}
