use serde_json::json;
use tokio::process::Child;
use tool_core::CancellationToken;
use tool_core_tests::slow::Slow;

use crate::approval::payment;
use crate::client::{Client, NEWEST, OLDER, failure, success};
use crate::servers::{OVER_HTTP, fixture, listen, server, soon, spawn_http, start, terminate};

/// Longer than the five seconds that rmcp waits, and than those that a slow reader gets.
const LONG: u32 = 7;

async fn over_stdio(version: &'static str) -> Client {
    Client::stdio(version, &mut fixture(&["serve"])).open().await
}

fn close_input(client: &mut Client) {
    drop(client.child.as_mut().unwrap().stdin.take());
}

async fn exits_cleanly(mut child: Child) {
    // `wait` would close it.
    let _input = child.stdin.take();
    assert_eq!(soon(child.wait()).await.unwrap().code(), Some(0));
}

#[tokio::test]
async fn on_stdio_a_long_call_finishes_after_the_end_of_input_a_signal_or_both() {
    let stop = async |version, closes: bool, signals: bool| {
        let mut client = over_stdio(version).await;
        client.begin_waiting(LONG).await;
        if closes {
            close_input(&mut client);
            tokio::time::sleep(std::time::Duration::from_millis(500)).await;
        }
        if signals {
            terminate(client.child.as_ref().unwrap()).await;
        }
        assert_eq!(success(&client.next().await)["result"], LONG);
        exits_cleanly(client.child.unwrap()).await;
    };
    tokio::join!(stop(OLDER, true, false), stop(NEWEST, false, true), stop(OLDER, true, true));
}

#[tokio::test]
async fn a_call_that_comes_right_before_the_end_of_input_is_answered() {
    let mut client = Client::stdio(NEWEST, &mut fixture(&["serve"]));
    client.begin("tools/call", json!({"name": "wait", "arguments": {"seconds": LONG}})).await;
    close_input(&mut client);
    assert_eq!(success(&client.next().await)["result"], LONG);
    exits_cleanly(client.child.unwrap()).await;
}

#[tokio::test]
async fn a_server_that_never_got_a_request_exits_cleanly() {
    let mut client = Client::stdio(NEWEST, &mut fixture(&["serve"]));
    close_input(&mut client);
    exits_cleanly(client.child.unwrap()).await;
}

#[tokio::test]
async fn an_open_question_does_not_hold_up_the_end() {
    let (child, url) = spawn_http(OVER_HTTP).await;
    let over_http = (Client::http(OLDER, &url).open().await, Some(child));
    for (mut client, child) in [(over_stdio(OLDER).await, None), over_http] {
        client.begin("tools/call", payment()).await;
        assert_eq!(client.next().await["method"], "elicitation/create");
        let child = child.or_else(|| client.child.take()).unwrap();
        terminate(&child).await;
        let mut response = client.next().await;
        if response["method"] == "notifications/cancelled" {
            response = client.next().await;
        }
        assert_eq!(failure(&response)["code"], "CONFIRMATION_REQUIRED");
        exits_cleanly(child).await;
    }
}

#[tokio::test]
async fn over_http_long_calls_finish_after_a_signal() {
    let (child, url) = spawn_http(OVER_HTTP).await;
    let mut clients = [Client::http(OLDER, &url).open().await, Client::http(NEWEST, &url)];
    clients[0].listen().await;
    for client in &mut clients {
        client.begin_waiting(LONG).await;
    }
    terminate(&child).await;
    for client in &mut clients {
        assert_eq!(success(&client.next().await)["result"], LONG);
    }
    exits_cleanly(child).await;
}

#[tokio::test]
async fn a_second_signal_ends_the_wait() {
    let (child, url) = spawn_http(OVER_HTTP).await;
    let insist = async |mut client: Client, child: Option<Child>| {
        client.begin_waiting(3600).await;
        let mut child = child.or_else(|| client.child.take()).unwrap();
        // Signals that come together count as one.
        while child.try_wait().unwrap().is_none() {
            terminate(&child).await;
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        }
        exits_cleanly(child).await;
    };
    let (stdio, http) = (over_stdio(NEWEST).await, Client::http(NEWEST, &url));
    soon(async { tokio::join!(insist(stdio, None), insist(http, Some(child))) }).await;
}

#[tokio::test]
async fn a_second_signal_ends_a_process_whose_tool_is_stuck() {
    let (child, url) = spawn_http(OVER_HTTP).await;
    let insist = async |mut client: Client, child: Option<Child>| {
        client.begin("tools/call", json!({"name": "stuck", "_meta": {"progressToken": "s"}})).await;
        assert_eq!(client.next().await["method"], "notifications/progress");
        let mut child = child.or_else(|| client.child.take()).unwrap();
        while child.try_wait().unwrap().is_none() {
            terminate(&child).await;
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        }
        assert_eq!(child.wait().await.unwrap().code(), Some(1));
    };
    let (stdio, http) = (over_stdio(NEWEST).await, Client::http(NEWEST, &url));
    soon(async { tokio::join!(insist(stdio, None), insist(http, Some(child))) }).await;
}

#[tokio::test]
async fn a_hosted_call_that_comes_right_before_the_end_of_input_is_answered() {
    let mut client = Client::stdio(NEWEST, &mut fixture(&["slow"]));
    client.begin("tools/call", json!({"name": "nap"})).await;
    close_input(&mut client);
    assert_eq!(client.next().await["result"]["content"][0]["text"], "rested");
    exits_cleanly(client.child.unwrap()).await;
}

#[tokio::test]
async fn the_end_of_input_fails_a_hosted_tools_open_and_later_requests() {
    let mut client = Client::stdio(OLDER, &mut fixture(&["slow"])).open().await;
    client.begin("tools/call", json!({"name": "ping_twice"})).await;
    assert_eq!(client.next().await["method"], "ping");
    close_input(&mut client);
    assert_eq!(client.next().await["method"], "ping");
    assert_eq!(client.next().await["result"]["content"][0]["text"], "0");
    exits_cleanly(client.child.unwrap()).await;
}

#[tokio::test]
async fn a_stopping_http_server_takes_answers_and_refuses_requests() {
    let ((listener, url), stop) = (listen().await, CancellationToken::new());
    let serving =
        tokio::spawn(server().with(Slow).http().serve_until(listener, stop.clone().cancelled_owned()));
    let mut client = Client::http(OLDER, &url).open().await;
    client.begin("tools/call", json!({"name": "ping_twice"})).await;
    for _ in 0..2 {
        let ping = client.next().await;
        stop.cancel();
        soon(async { while client.status().await != 503 {} }).await;
        client.send(json!({"jsonrpc": "2.0", "id": ping["id"], "result": {}})).await;
    }
    assert_eq!(client.next().await["result"]["content"][0]["text"], "2");
    soon(serving).await.unwrap().unwrap();
}

#[tokio::test]
async fn a_server_that_has_finished_does_not_cut_off_a_resumed_call() {
    let server = server();
    let mut client = Client::http(OLDER, &start(server.clone().http()).await).open().await;
    let event = client.call_and_hang_up(json!({"name": "wait", "arguments": {"seconds": 1}})).await;
    server.finish_running().await;
    let mut client = client.header("last-event-id", &event);
    client.listen().await;
    assert_eq!(success(&client.next().await)["result"], 1);
}

#[tokio::test]
async fn a_stream_ends_alone_and_a_shutdown_ends_every_stream() {
    let server = server();
    let connect = || {
        let (near, far) = tokio::io::duplex(1024);
        let (reader, writer) = tokio::io::split(far);
        (near, tokio::spawn(server.clone().serve_on(reader, writer)))
    };
    let [(first, first_served), (_second, second_served)] = [connect(), connect()];
    drop(first);
    soon(first_served).await.unwrap().unwrap();
    assert_eq!(Client::http(NEWEST, &start(server.clone().http()).await).status().await, 200);
    assert!(!second_served.is_finished());
    soon(server.finish_running()).await;
    soon(second_served).await.unwrap().unwrap();
}

#[tokio::test(start_paused = true)]
async fn a_stream_whose_client_never_greets_or_reads_does_not_hold_up_a_shutdown() {
    let server = server();
    let pings = format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "method": "ping"})).repeat(50);
    let (writer, _unread) = tokio::io::duplex(64);
    let serving = tokio::spawn(server.clone().serve_on(std::io::Cursor::new(pings), writer));
    tokio::time::sleep(std::time::Duration::from_secs(60)).await;
    assert!(!serving.is_finished());
    soon(server.finish_running()).await;
}
