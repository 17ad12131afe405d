//! Arguments and results cross each transport as they were written.

use serde_json::{Value, json};
use tool_core::{Registry, agent_tool, mcp::Server, tools};

use crate::client::{Client, NEWEST, OLDER, VERSIONS, failure, success};
use crate::servers::{OVER_HTTP, fixture, spawn_http, start};

const WIDEST: &str = "340282366920938463463374607431768211455";

/// The response, as text, to a call with these `arguments`.
async fn call(client: &mut Client, name: &str, arguments: &str) -> String {
    let message = client.message("tools/call", json!({"name": name, "arguments": "HERE"}));
    client.send_text(&message, message.to_string().replace("\"HERE\"", arguments)).await;
    client.next_text().await
}

fn parsed(response: &str) -> Value {
    serde_json::from_str(response).unwrap()
}

#[tokio::test]
async fn null_a_wide_integer_and_a_repeated_key_give_what_a_direct_call_gives() {
    let (_child, url) = spawn_http(OVER_HTTP).await;
    for version in VERSIONS {
        for client in [Client::stdio(version, &mut fixture(&["serve"])), Client::http(version, &url)] {
            let mut client = client.open().await;
            assert_eq!(success(&parsed(&call(&mut client, "whoami", "null").await))["result"], "local");

            let response = call(&mut client, "wide", &format!(r#"{{ "number" : {WIDEST} }}"#)).await;
            let exact = format!(r#""structuredContent":{{"ok":true,"result":{WIDEST}}}"#);
            assert!(response.contains(&exact), "{client}: {response}");

            let response = call(&mut client, "wide", r#"{"number":1,"number":100}"#).await;
            assert_eq!(failure(&parsed(&response))["code"], "MALFORMED_ARGUMENTS", "{client}");

            let awkward = json!({"a\"\\\n": ["\r\n\ndata: é😀\u{2028}", {"arguments": null}]});
            let echoed = success(&client.call("anything", json!({"value": awkward})).await);
            assert!(echoed.to_string().contains(&awkward.to_string()), "{client}: {echoed}");
        }
    }
}

#[tokio::test]
async fn an_integer_that_rmcp_has_rounded_is_refused() {
    /// Gives the number back.
    #[agent_tool(read_only)]
    async fn exact(number: u128) -> String {
        number.to_string()
    }

    /// Says whether the number is large.
    #[agent_tool(read_only)]
    async fn roughly(number: f64) -> bool {
        number > 1e19
    }

    let server = Server::new(Registry::builder().tools(tools![exact, roughly]).build().unwrap());
    let mut client = Client::http(NEWEST, &start(server.http_with(server.clone())).await);
    let wide = "100000000000000000001";
    let as_number = format!(r#"{{"number": {wide}}}"#);

    let response = parsed(&call(&mut client, "exact", &as_number).await);
    assert_eq!(response["result"]["isError"], true, "{response}");
    assert_eq!(failure(&response)["code"], "MALFORMED_ARGUMENTS");
    assert_eq!(success(&client.call("exact", json!({"number": wide})).await)["result"], wide);
    assert_eq!(success(&parsed(&call(&mut client, "roughly", &as_number).await))["result"], true);
}

#[tokio::test]
async fn an_argument_is_still_compared_with_its_header() {
    let (_child, url) = spawn_http(OVER_HTTP).await;
    let mut client = Client::http(NEWEST, &url).header("mcp-param-region", "north");
    assert_eq!(
        success(&client.call("test_header_argument", json!({"region": "north"})).await)["result"],
        "north"
    );
    let response = client.call("test_header_argument", json!({"region": "south"})).await;
    assert!(response["error"]["message"].as_str().unwrap().contains("does not match"), "{response}");
}

#[tokio::test]
async fn a_replayed_event_has_its_result() {
    let (_child, url) = spawn_http(OVER_HTTP).await;
    let mut client = Client::http(OLDER, &url).open().await;
    let message = client.message("tools/call", json!({"name": "wait", "arguments": {"seconds": 1}}));
    let mut events = client.post(&message).send().await.unwrap();
    let first = String::from_utf8(events.chunk().await.unwrap().unwrap().into()).unwrap();
    let id = first.lines().find_map(|line| line.strip_prefix("id:")).unwrap().trim();
    drop(events);
    let mut client = client.header("last-event-id", id);
    client.listen().await;
    assert_eq!(success(&client.next().await)["result"], 1);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_long_list_takes_a_few_times_its_size() {
    let peak = |process: u32| {
        let status = std::fs::read_to_string(format!("/proc/{process}/status")).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        line.trim_end_matches("kB").trim().parse::<usize>().unwrap() << 10
    };
    let list = format!("[{}0]", "0,".repeat(1_900_000));
    let (child, url) = spawn_http(OVER_HTTP).await;
    for client in [Client::stdio(NEWEST, &mut fixture(&["serve"])), Client::http(NEWEST, &url)] {
        let mut client = client.open().await;
        client.books().await;
        let process = client.child.as_ref().unwrap_or(&child).id().unwrap();
        let before = peak(process);

        let response = call(&mut client, "wide", &format!(r#"{{"number":{list}}}"#)).await;
        assert_eq!(failure(&parsed(&response))["code"], "VALIDATION_ERROR");
        // Anywhere else in the message, rmcp would have to read it.
        let response = call(&mut client, "wide", &format!(r#"{{}},"other":{list}"#)).await;
        assert!(response.contains("more than 131072 JSON values"), "{client}: {response}");

        let growth = peak(process) - before;
        assert!(growth < 8 * list.len(), "{client} grew by {growth} bytes");
    }
}

#[tokio::test]
async fn an_overlong_line_is_answered_even_if_its_id_comes_last() {
    let mut client = Client::stdio(OLDER, &mut fixture(&["serve"])).open().await;
    let params = json!({"name": "anything", "arguments": {"value": "x".repeat(17 << 20), "id": 1}});
    client.send(json!({"method": "tools/call", "params": params, "jsonrpc": "2.0", "id": 77})).await;
    let response = client.next().await;
    assert_eq!([&response["id"], &response["error"]["code"]], [77, -32600]);
    assert_eq!(client.books().await["ok"], true);
}
