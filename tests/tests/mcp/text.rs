//! Arguments and results cross each transport as they were written.

use rmcp::model::{CallToolRequestParams, CallToolResponse};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use tool_core::mcp::Server;
use tool_core::mcp::rmcp::transport::StreamableHttpService;
use tool_core::mcp::rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use tool_core::{Registry, agent_tool, tools};

use crate::client::{Client, NEWEST, OLDER, VERSIONS, event_id, failure, success};
use crate::servers::{OVER_HTTP, fixture, listen, server, server_with, spawn_http, start};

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
async fn arguments_stay_exact_behind_a_handler_of_the_users() {
    let (_child, url) = spawn_http(&["mixed-http"]).await;
    for version in VERSIONS {
        for client in [Client::stdio(version, &mut fixture(&["mixed"])), Client::http(version, &url)] {
            let mut client = client.open().await;
            let response = parsed(&call(&mut client, "wide", &format!(r#"{{"number":{WIDEST}}}"#)).await);
            let result = &response["result"];
            assert_eq!(
                result["content"][0]["text"],
                format!(r#"{{"ok":true,"result":{WIDEST}}}"#),
                "{client}"
            );
            assert_eq!(result.get("structuredContent"), None, "{client} got a rounded number");

            let response = call(&mut client, "wide", r#"{"number":1,"number":100}"#).await;
            assert_eq!(failure(&parsed(&response))["code"], "MALFORMED_ARGUMENTS", "{client}");
            assert_eq!(success(&client.call("wide", json!({"number": 7})).await)["result"], 7);
        }
    }
}

/// Adds up.
#[agent_tool(read_only)]
async fn add(a: u128, b: u128) -> String {
    (a + b).to_string()
}

/// Sets `b` in every call.
#[derive(Clone)]
struct Editing(Server);

impl ServerHandler for Editing {
    async fn call_tool(
        &self,
        mut call: CallToolRequestParams,
        request: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        call.arguments.get_or_insert_default().insert("b".to_owned(), 1.into());
        self.0.call_tool(call, request).await
    }
}

#[tokio::test]
async fn a_handlers_edit_counts_unless_the_rest_would_be_changed_too() {
    let server = Server::new(Registry::builder().tools(tools![add]).build().unwrap());
    let mut client = Client::http(NEWEST, &start(server.http_with(Editing(server.clone()))).await);
    assert_eq!(success(&client.call("add", json!({"a": 1, "b": 50})).await)["result"], "2");
    for arguments in [r#"{"a":1,"a":100}"#, r#"{"a":18446744073709551617}"#] {
        let response = parsed(&call(&mut client, "add", arguments).await);
        assert_eq!(failure(&response)["code"], "MALFORMED_ARGUMENTS", "{arguments}");
    }
}

#[tokio::test]
async fn an_ambiguous_or_misshapen_request_calls_nothing() {
    let mut client = Client::stdio(OLDER, &mut fixture(&["serve"])).open().await;
    let params = [
        r#"{"name":"wide","arguments":{"number":1},"arguments":{"number":2}}"#,
        r#"{"name":"whoami","name":"wide","arguments":{"number":1}}"#,
        r#"{"name":"whoami","arguments":{"number":1}},"params":{"name":"wide"}"#,
        r#"{"name":"wide","arguments":{"number":1}},"result":{}"#,
        r#"["wide",{"number":1},null]"#,
    ];
    let requests =
        params.map(|params| format!(r#"{{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{params}}}"#));
    for request in requests.iter().map(String::as_str).chain([r#"["2.0",9,"tools/call",{"name":"whoami"}]"#])
    {
        client.write_line(request.as_bytes()).await;
        let response = client.next().await;
        assert!(response["error"]["code"].is_i64(), "{request} got {response}");
    }
}

#[tokio::test]
async fn a_request_is_read_in_any_order_and_with_unknown_members() {
    let mut client = Client::stdio(OLDER, &mut fixture(&["serve"])).open().await;
    let arguments = format!(r#""\u0061rguments" : {{"number":{WIDEST}}}"#);
    for extra in ["", r#","later":[{"name":"whoami"}]"#] {
        let params = format!(r#"{{{arguments},"name":"wide"{extra}}}"#);
        let request =
            format!(r#" {{"params":{params},"method":"tools/call","id":"a","jsonrpc":"2.0"{extra}}}"#);
        client.write_line(request.as_bytes()).await;
        let response = client.next_text().await;
        assert!(
            response.contains(&format!(r#"{{"ok":true,"result":{WIDEST}}}"#)),
            "{request} got {response}"
        );
    }
}

#[tokio::test]
async fn a_list_that_travels_as_text_is_the_list_that_rmcp_writes() {
    let server = server();
    let through_rmcp = start(server.http_with(server.clone())).await;
    for url in [start(server.clone().http()).await, start(server.http().stateless()).await] {
        for version in VERSIONS {
            let expected =
                Client::http(version, &through_rmcp).open().await.request("tools/list", json!({})).await;
            assert!(expected["result"]["tools"][1]["name"].is_string());
            assert_eq!(
                Client::http(version, &url).open().await.request("tools/list", json!({})).await,
                expected
            );
        }
    }
}

#[tokio::test]
async fn the_limit_on_a_body_follows_a_replaced_registry() {
    let small = server_with(|builder| builder.max_input(1 << 10));
    let mut client = Client::http(NEWEST, &start(small.clone().http()).await);
    let call = json!({"name": "anything", "arguments": {"value": "x".repeat(70 << 10)}});
    let message = client.message("tools/call", call);
    assert_eq!(client.post(&message).send().await.unwrap().status(), 413);
    small.replace(server().registry());
    assert_eq!(client.post(&message).send().await.unwrap().status(), 200);
}

#[tokio::test]
async fn a_session_replays_its_recent_responses_and_forgets_older_ones() {
    let mut client = Client::http(OLDER, &start(server().http()).await).open().await;
    let mut first_events = Vec::new();
    for _ in 0..40 {
        let message = client.message("tools/list", json!({}));
        let events = client.post(&message).send().await.unwrap().text().await.unwrap();
        first_events.push(event_id(&events));
    }
    let replay = async |event: &str| {
        let request = client.http_request(reqwest::Method::GET).header("last-event-id", event);
        request.send().await.unwrap().text().await.unwrap()
    };
    assert!(replay(&first_events[8]).await.contains(r#"{"name":"whoami","#));
    assert!(!replay(&first_events[0]).await.contains("whoami"));
}

#[tokio::test]
async fn a_session_forgets_the_result_of_a_read_early_and_keeps_that_of_a_write() {
    let mut client = Client::http(OLDER, &start(server().http()).await).open().await;
    let mut first_event_of = async |call| {
        let message = client.message("tools/call", call);
        let events = client.post(&message).send().await.unwrap().text().await.unwrap();
        event_id(&events)
    };
    let write = first_event_of(json!({"name": "wait", "arguments": {"seconds": 0}})).await;
    let read = first_event_of(json!({"name": "whoami"})).await;
    for _ in 0..40 {
        client.books().await;
    }
    for (event, is_kept) in [(write, true), (read, false)] {
        let request = client.http_request(reqwest::Method::GET).header("last-event-id", event);
        let replayed = request.send().await.unwrap().text().await.unwrap();
        assert_eq!(replayed.contains("structuredContent"), is_kept, "{replayed}");
    }
}

#[tokio::test]
async fn a_session_keeps_only_so_many_writes_even_of_a_client_that_hangs_up() {
    let mut client = Client::http(OLDER, &start(server().http()).await).open().await;
    let mut events = Vec::new();
    for _ in 0..300 {
        events.push(client.call_and_hang_up(json!({"name": "wait", "arguments": {"seconds": 0}})).await);
    }
    for (event, is_kept) in [(&events[0], false), (&events[50], true)] {
        let request = client.http_request(reqwest::Method::GET).header("last-event-id", event);
        let replayed = request.send().await.unwrap().text().await.unwrap();
        assert_eq!(replayed.contains("structuredContent"), is_kept, "{replayed}");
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
    let sessions = std::sync::Arc::<LocalSessionManager>::default();
    let service = StreamableHttpService::new(move || Ok(server.clone()), sessions, Default::default());
    let (listener, url) = listen().await;
    tokio::spawn(axum::serve(listener, axum::Router::new().route_service("/mcp", service)).into_future());
    let mut client = Client::http(NEWEST, &url);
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
    let event = client.call_and_hang_up(json!({"name": "wait", "arguments": {"seconds": 1}})).await;
    let mut client = client.header("last-event-id", &event);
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
