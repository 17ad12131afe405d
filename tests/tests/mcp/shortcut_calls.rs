//! A call that is served past rmcp's loop is cancelled, finished and bounded as any other.

use std::time::Duration;

use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, BufWriter, duplex};
use tool_core::mcp::{Limits, Server};
use tool_core::{Next, Progress, Registry, agent_tool, tools};
use tool_core_tests::plain_calls;

use crate::client::{Client, NEWEST, OLDER, VERSIONS, failure, success};
use crate::servers::{bearer, fixture, soon, start};

fn server() -> Server {
    Server::new(plain_calls::builder().build().unwrap())
}

async fn over_stdio(version: &'static str) -> Client {
    let mut client = Client::stdio(version, &mut fixture(&["plain-calls"])).open().await;
    client.call("echo", json!({})).await;
    client
}

/// Calls `tool` once, so that rmcp has accepted the kind, and gives the id of a second call.
async fn begin_second(client: &mut Client, tool: &str) -> Value {
    assert_eq!(failure(&client.call(tool, json!({"unknown": 1})).await)["code"], "VALIDATION_ERROR");
    client.begin("tools/call", json!({"name": tool})).await
}

/// Waits until so many calls have begun, finished and ended.
async fn until_tally(client: &mut Client, expected: [u32; 3]) {
    soon(async {
        while success(&client.call("tally", json!({})).await)["result"] != json!(expected) {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_cancelled_call_stops_and_gets_no_response() {
    for version in VERSIONS {
        let mut client = over_stdio(version).await;
        for (before, tool) in [(0, "load"), (1, "save")] {
            let id = begin_second(&mut client, tool).await;
            until_tally(&mut client, [before + 1, 0, before]).await;
            client.notify("notifications/cancelled", json!({"requestId": id})).await;
            // A response to the cancelled call would come in place of one that this waits for.
            until_tally(&mut client, [before + 1, 0, before + 1]).await;
        }
        client.call("echo", json!({})).await;
    }
}

#[tokio::test]
async fn a_call_is_answered_after_the_end_of_input() {
    for version in VERSIONS {
        let mut client = over_stdio(version).await;
        let id = begin_second(&mut client, "nap").await;
        drop(client.child.as_mut().unwrap().stdin.take());
        let response = client.next().await;
        assert!(response["id"] == id && response["result"]["isError"] == false, "{response}");
        assert!(soon(client.child.unwrap().wait()).await.unwrap().success());
    }
}

#[tokio::test]
async fn hanging_up_cancels_a_read_and_leaves_a_write_its_place_until_it_has_finished() {
    // Middleware sees the context, so with it each call has a peer of its own.
    for builder in [plain_calls::builder(), plain_calls::builder().middleware(Next::run)] {
        let server =
            Server::new(builder.build().unwrap()).limits(Limits { requests: 1, ..Limits::default() });
        let url = start(server.http().authenticate(bearer)).await;
        let [mut ann, mut bob, mut eve] =
            ["ann", "bob", "eve"].map(|name| Client::http(NEWEST, &url).principal(name));

        begin_second(&mut ann, "save").await;
        until_tally(&mut bob, [1, 0, 0]).await;
        ann.exchanges.pop().unwrap().abort();

        begin_second(&mut eve, "load").await;
        until_tally(&mut bob, [2, 0, 0]).await;
        eve.exchanges.pop().unwrap().abort();
        until_tally(&mut bob, [2, 0, 1]).await;

        assert_eq!(ann.status().await, 429);
        bob.call("open_gate", json!({})).await;
        until_tally(&mut bob, [2, 1, 2]).await;
    }
}

#[tokio::test]
async fn hanging_up_on_an_event_stream_cancels_a_read() {
    let reporting = plain_calls::builder().middleware(|next: Next| {
        next.context().report(Progress::new(1));
        next.run()
    });
    let url = start(Server::new(reporting.build().unwrap()).http()).await;
    let mut client = Client::http(NEWEST, &url);
    for before in 0..2 {
        client.begin("tools/call", json!({"name": "load", "_meta": {"progressToken": 1}})).await;
        assert_eq!(client.next().await["method"], "notifications/progress");
        client.exchanges.pop().unwrap().abort();
        until_tally(&mut client, [before + 1, 0, before + 1]).await;
    }
}

#[tokio::test]
async fn a_tool_can_send_a_request_only_if_its_calls_version_allows_that() {
    let mut client = over_stdio(OLDER).await;
    client.begin("tools/call", json!({"name": "ping_client"})).await;
    let ping = client.next().await;
    client.send(json!({"jsonrpc": "2.0", "id": ping["id"], "result": {}})).await;
    assert_eq!(success(&client.next().await)["result"], true);

    client.version = NEWEST;
    assert_eq!(success(&client.call("ping_client", json!({})).await)["result"], false);
}

#[tokio::test]
async fn each_request_has_its_own_caller() {
    let url = start(server().http().authenticate(bearer)).await;
    let [mut root, mut ann] = ["root", "ann"].map(|name| Client::http(NEWEST, &url).principal(name));
    for _ in 0..3 {
        assert_eq!(success(&root.call("secret", json!({})).await)["result"], 42);
        assert_eq!(failure(&ann.call("secret", json!({})).await)["code"], "FORBIDDEN");
        assert!(root.tool_names().await.contains(&"secret".to_owned()));
        assert!(!ann.tool_names().await.contains(&"secret".to_owned()));
    }
}

#[tokio::test]
async fn a_panic_in_the_view_fails_only_its_request() {
    let server = server().view(|view| {
        assert_ne!(view.context().get_principal(), Some("eve"));
        view
    });
    let url = start(server.http().authenticate(bearer)).await;
    let [mut ann, mut eve] = ["ann", "eve"].map(|name| Client::http(NEWEST, &url).principal(name));
    for _ in 0..2 {
        assert_eq!(eve.call("echo", json!({})).await["error"]["code"], -32603);
        success(&ann.call("echo", json!({})).await);
    }
}

#[tokio::test]
async fn a_tool_that_comes_to_see_its_context_reaches_its_client() {
    /// Says whether the client is there.
    #[agent_tool(read_only)]
    async fn echo(#[context] peer: &Peer<RoleServer>) -> bool {
        !peer.is_transport_closed()
    }

    let server = server();
    let mut client = Client::http(NEWEST, &start(server.clone().http()).await);
    for _ in 0..2 {
        assert_eq!(success(&client.call("echo", json!({})).await)["result"], Value::Null);
    }
    server.replace(Registry::builder().tools(tools![echo]).build().unwrap());
    assert_eq!(success(&client.call("echo", json!({})).await)["result"], true);

    let reporting = plain_calls::builder().middleware(|next: Next| async move {
        next.context().report(Progress::new(1));
        next.run().await
    });
    server.replace(reporting.build().unwrap());
    client.begin("tools/call", json!({"name": "echo", "_meta": {"progressToken": 1}})).await;
    assert_eq!(client.next().await["method"], "notifications/progress");
}

#[tokio::test]
async fn a_response_arrives_whole_through_a_narrow_or_buffered_stream() {
    for (room, buffer) in [(7, 0), (7, 64 << 10), (64 << 10, 0), (64 << 10, 64 << 10)] {
        let ((mut requests, reader), (writer, responses)) = (duplex(64 << 10), duplex(room));
        tokio::spawn(server().serve_on(reader, BufWriter::with_capacity(buffer, writer)));
        let mut responses = BufReader::new(responses).lines();
        let mut client = Client::http(NEWEST, "");
        for text in ["a", "b", "c"] {
            // The second comes while the response to the first may be half written.
            for _ in 0..2 {
                let request =
                    client.message("tools/call", json!({"name": "echo", "arguments": {"text": text}}));
                requests.write_all(format!("{request}\n").as_bytes()).await.unwrap();
                tokio::task::yield_now().await;
            }
            for _ in 0..2 {
                let line = soon(responses.next_line()).await.unwrap().unwrap();
                assert_eq!(success(&serde_json::from_str(&line).unwrap())["result"], text);
            }
        }
    }
}
