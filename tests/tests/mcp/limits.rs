//! Clients that stall, flood or never read leave the others served.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::model::{ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::sync::Notify;
use tokio::time::timeout;
use tool_core::mcp::{Limits, Server};
use tool_core::{Context, Progress, Registry, agent_tool, tools};
use tool_core_tests::slow::Slow;
use tower::ServiceExt;

use crate::client::{Client, NEWEST, OLDER, event_id, success};
use crate::servers::{OVER_HTTP, bearer, fixture, server, soon, spawn_http, start};

const HOUR: Duration = Duration::from_secs(3600);
const MOMENT: Duration = Duration::from_millis(100);

const HALF_A_HEADER: &str = "POST /mcp HTTP/1.1\r\nHost: local";
const HALF_A_BODY: &str = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{";

async fn connect(url: &str, sent: &str) -> TcpStream {
    let address = url.trim_start_matches("http://").trim_end_matches("/mcp");
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(sent.as_bytes()).await.unwrap();
    stream
}

/// All that the server sends before it closes the connection.
async fn until_closed(mut stream: TcpStream) -> String {
    let mut received = Vec::new();
    // A reset closes it too.
    drop(soon(stream.read_to_end(&mut received)).await);
    String::from_utf8(received).unwrap()
}

#[tokio::test]
#[ignore = "needs Linux, and a limit of more than 1,024 open files"]
async fn a_thousand_stalled_connections_leave_a_valid_caller_served() {
    let (child, url) = spawn_http(OVER_HTTP).await;
    let head = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 3000000\r\n\r\n";
    let most_of_a_large_body = format!("{head}{}", " ".repeat(2_900_000));
    let mut stalled = Vec::new();
    for sent in ["", HALF_A_HEADER, HALF_A_BODY, &most_of_a_large_body].into_iter().cycle().take(1000) {
        let mut stream = connect(&url, "").await;
        // The server hangs up on an upload that it has no room for.
        drop(stream.write_all(sent.as_bytes()).await);
        stalled.push(stream);
    }
    assert_eq!(Client::http(NEWEST, &url).books().await["ok"], true);
    let status = std::fs::read_to_string(format!("/proc/{}/status", child.id().unwrap())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
    eprintln!("the server's peak was {} kB", peak.trim());
    assert!(peak.trim().parse::<u32>().unwrap() < 250_000, "725 MB were sent, and it took {peak} kB");
}

#[tokio::test]
async fn a_stalled_connection_makes_room_and_a_running_call_does_not() {
    let limits =
        Limits { connections: 3, header_timeout: Duration::MAX, body_timeout: HOUR, ..Limits::default() };
    let url = start(server().limits(limits).http()).await;
    let mut running = Client::http(NEWEST, &url);
    running.begin_waiting(3600).await;
    let stalled = [connect(&url, HALF_A_HEADER).await, connect(&url, HALF_A_BODY).await];
    let _later = [connect(&url, "").await, connect(&url, "").await];
    assert_eq!(Client::http(NEWEST, &url).books().await["waiting"], 1);
    for stream in stalled {
        assert_eq!(until_closed(stream).await, "");
    }
    assert!(!running.exchanges[0].is_finished());
}

#[tokio::test]
async fn headers_and_bodies_must_arrive_in_time() {
    let url = start(server().limits(Limits { header_timeout: MOMENT, ..Limits::default() }).http()).await;
    for sent in ["", HALF_A_HEADER] {
        assert_eq!(until_closed(connect(&url, sent).await).await, "");
    }
    let url = start(server().limits(Limits { body_timeout: MOMENT, ..Limits::default() }).http()).await;
    assert!(until_closed(connect(&url, HALF_A_BODY).await).await.starts_with("HTTP/1.1 408"));
}

#[tokio::test]
async fn an_http_client_that_never_reads_is_cut_off() {
    let limits = Limits { write_timeout: MOMENT, header_timeout: HOUR, ..Limits::default() };
    let url = start(server().limits(limits).http().stateless()).await;
    let body = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#;
    let request = format!(
        "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAccept: application/json, text/event-stream\r\n\
         Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut deaf = connect(&url, "").await;
    soon(async { while deaf.write_all(request.as_bytes()).await.is_ok() {} }).await;
    assert_eq!(Client::http(NEWEST, &url).books().await["ok"], true);
}

#[tokio::test]
async fn one_principal_cannot_take_the_requests_of_another() {
    let url =
        start(server().limits(Limits { requests: 2, ..Limits::default() }).http().authenticate(bearer)).await;
    let mut eve = Client::http(OLDER, &url).principal("eve").open().await;
    eve.listen().await;
    let first = eve.begin_waiting(3600).await;
    let mut also_eve = Client::http(NEWEST, &url).principal("eve");
    also_eve.begin_waiting(3600).await;
    assert_eq!(also_eve.status().await, 429);
    assert_eq!(Client::http(NEWEST, &url).principal("ann").status().await, 200);

    eve.notify("notifications/cancelled", json!({"requestId": first})).await;
    soon(async { while also_eve.status().await != 200 {} }).await;
}

#[tokio::test]
async fn all_principals_together_have_a_limit() {
    let limits = Limits { total_requests: 2, ..Limits::default() };
    let url = start(server().limits(limits).http().authenticate(bearer)).await;
    let [mut ann, mut bob, mut eve] =
        ["ann", "bob", "eve"].map(|name| Client::http(NEWEST, &url).principal(name));
    ann.begin_waiting(3600).await;
    assert_eq!(eve.status().await, 200);
    bob.begin_waiting(3600).await;
    assert_eq!(eve.status().await, 429);
}

#[tokio::test]
async fn stalled_uploads_take_the_room_of_their_own_principals_large_bodies_alone() {
    let limits = Limits { body_bytes: 4 * 300_000, body_timeout: HOUR, ..Limits::default() };
    let url = start(server().limits(limits).http().authenticate(bearer)).await;
    let large_call = async |name| {
        let mut client = Client::http(NEWEST, &url).principal(name);
        let message = client.message("tools/call", json!({"name": "whoami"}));
        let padded = format!("{message}{}", " ".repeat(70_000));
        soon(client.post(&message).body(padded).send()).await.unwrap().status().as_u16()
    };
    let head = "POST /mcp HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer eve\r\nContent-Length: 250000";
    let upload = format!("{head}\r\n\r\n{}", " ".repeat(70_000));
    // There is room for one of the two, so the other's refusal shows that the first holds its share.
    let [mut first, mut second] = [connect(&url, &upload).await, connect(&url, &upload).await];
    tokio::select! { _ = soon(first.read_u8()) => {}, _ = soon(second.read_u8()) => {} }
    assert_eq!(large_call("eve").await, 429);
    assert_eq!(Client::http(NEWEST, &url).principal("eve").status().await, 200);
    assert_eq!(large_call("ann").await, 200);
    drop((first, second));
    soon(async { while large_call("eve").await != 200 {} }).await;
}

#[tokio::test]
async fn a_new_session_ends_an_idle_one_of_the_principal_with_the_most() {
    let url =
        start(server().limits(Limits { sessions: 4, ..Limits::default() }).http().authenticate(bearer)).await;
    let open = async |name| Client::http(OLDER, &url).principal(name).open().await;
    let (mut ann, mut listening) = (open("ann").await, open("eve").await);
    listening.listen().await;
    let (mut oldest, mut newer, mut newest) = (open("eve").await, open("eve").await, open("eve").await);
    assert_eq!(oldest.status().await, 404);
    for client in [&mut ann, &mut listening, &mut newer, &mut newest] {
        assert_eq!(client.status().await, 200);
    }
}

#[tokio::test]
async fn a_session_is_refused_if_all_others_are_in_use() {
    let url = start(server().limits(Limits { sessions: 1, ..Limits::default() }).http()).await;
    let mut client = Client::http(OLDER, &url).open().await;
    client.listen().await;
    let hello =
        json!({"protocolVersion": OLDER, "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}});
    let hello = client.message("initialize", hello);
    assert_eq!(Client::http(OLDER, &url).post(&hello).send().await.unwrap().status(), 503);
    assert_eq!(client.status().await, 200);
}

#[tokio::test]
async fn an_idle_session_ends() {
    let url = start(server().limits(Limits { session_timeout: HOUR, ..Limits::default() }).http()).await;
    let mut client = Client::http(OLDER, &url).open().await;
    for (idle, status) in [(HOUR / 2, 200), (HOUR * 2, 404)] {
        client.books().await;
        client.exchanges.pop().unwrap().await.unwrap();
        tokio::time::pause();
        tokio::time::sleep(idle).await;
        tokio::time::resume();
        assert_eq!(client.status().await, status);
    }
}

#[tokio::test]
async fn a_stdio_server_stops_reading_until_its_client_reads() {
    let mut child = fixture(&["serve"]).spawn().unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    // A response repeats its request's id, so these are large and cheap to make.
    let (mut client, requests) = (Client::http(NEWEST, ""), 400);
    let mut message = client.message("tools/call", json!({"name": "whoami"}));
    let mut writing = tokio::spawn(async move {
        for number in 0..requests {
            message["id"] = format!("{number}{}", "x".repeat(100_000)).into();
            input.write_all(format!("{message}\n").as_bytes()).await.unwrap();
        }
        input
    });
    assert!(timeout(Duration::from_secs(10), &mut writing).await.is_err(), "it took all 40 MB");
    let mut lines = BufReader::new(output).lines();
    for _ in 0..requests {
        assert!(soon(lines.next_line()).await.unwrap().unwrap().contains(r#""result":"local""#));
    }
}

#[tokio::test]
async fn a_stdio_server_that_is_full_refuses_calls_and_takes_cancellations() {
    let mut client = Client::stdio(NEWEST, &mut fixture(&["serve"]));
    let mut last = json!(null);
    for _ in 0..Limits::default().requests {
        last = client.begin("tools/call", json!({"name": "wait", "arguments": {"seconds": 3600}})).await;
    }
    let refused = client.call("whoami", json!({})).await;
    assert!(refused["error"]["message"].as_str().unwrap().contains("did not run"), "{refused}");
    client.notify("notifications/cancelled", json!({"requestId": last})).await;
    let response = soon(async {
        loop {
            match client.call("whoami", json!({})).await {
                response if response.get("result").is_some() => break response,
                _ => tokio::task::yield_now().await,
            }
        }
    });
    assert_eq!(success(&response.await)["result"], "local");
}

#[tokio::test]
async fn event_streams_make_room_for_a_call() {
    let url = start(server().limits(Limits { connections: 2, ..Limits::default() }).http()).await;
    let mut listeners = Vec::new();
    for _ in 0..2 {
        let client = Client::http(OLDER, &url).open().await;
        listeners.push(soon(client.http_request(reqwest::Method::GET).send()).await.unwrap());
    }
    assert_eq!(Client::http(NEWEST, &url).status().await, 200);
}

#[tokio::test]
async fn subscriptions_make_room_for_a_call() {
    let limits = Limits { connections: 2, requests: 2, ..Limits::default() };
    let url = start(server().limits(limits).http()).await;
    let mut listeners = [Client::http(NEWEST, &url), Client::http(NEWEST, &url)];
    for client in &mut listeners {
        client.begin("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}})).await;
        assert_eq!(client.next().await["method"], "notifications/subscriptions/acknowledged");
    }
    assert_eq!(Client::http(NEWEST, &url).status().await, 200);
}

#[tokio::test]
async fn a_hosted_tool_counts_as_a_request_on_stdio() {
    let mut client = Client::stdio(OLDER, &mut fixture(&["slow"])).open().await;
    client.begin("tools/call", json!({"name": "ping_twice"})).await;
    assert_eq!(client.next().await["method"], "ping");
    let refused = client.call("whoami", json!({})).await;
    assert!(refused["error"]["message"].to_string().contains("did not run"), "{refused}");
}

#[tokio::test]
async fn a_hosted_tool_counts_as_a_request_after_its_client_hangs_up() {
    let url = start(server().with(Slow).limits(Limits { requests: 1, ..Limits::default() }).http()).await;
    let mut client = Client::http(OLDER, &url).open().await;
    let event = client.call_and_hang_up(json!({"name": "ping_twice"})).await;
    // Resuming ends the first stream, and works although the principal is at its limit.
    let mut client = client.header("last-event-id", &event);
    client.listen().await;
    assert_eq!(client.next().await["method"], "ping");
    assert_eq!(Client::http(NEWEST, &url).status().await, 429);
}

#[tokio::test]
async fn a_large_response_counts_as_a_request_until_it_is_written() {
    let http = server().limits(Limits { requests: 1, ..Limits::default() }).http().stateless();
    let service = http.authenticate(bearer).into_service().unwrap();
    let call = async || {
        // A response repeats its request's id.
        let message = json!({"jsonrpc": "2.0", "id": "x".repeat(100_000), "method": "tools/call", "params": {"name": "whoami"}});
        let request = axum::http::Request::post("/mcp")
            .header("host", "localhost")
            .header("authorization", "Bearer ann")
            .header("accept", "application/json, text/event-stream")
            .header("content-type", "application/json");
        service.clone().oneshot(request.body(message.to_string()).unwrap()).await.unwrap()
    };
    let response = call().await;
    assert_eq!(response.headers()["content-type"], "application/json");
    let unwritten = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap();
    assert_eq!(call().await.status(), 429);
    drop(unwritten);
    assert_eq!(call().await.status(), 200);
}

#[tokio::test]
async fn a_resource_counts_as_a_request_while_it_is_read_and_not_while_its_request_is_kept() {
    type Request = RequestContext<RoleServer>;
    #[derive(Default)]
    struct Archive {
        kept: Mutex<Vec<Request>>,
        may_end: Notify,
    }
    impl ServerHandler for Archive {
        async fn read_resource(
            &self,
            _: ReadResourceRequestParams,
            request: Request,
        ) -> Result<ReadResourceResponse, ErrorData> {
            self.kept.lock().unwrap().push(request);
            self.may_end.notified().await;
            Ok(ReadResourceResult::new(Vec::new()).into())
        }
    }

    let archive = Arc::new(Archive::default());
    let url =
        start(server().with(Arc::clone(&archive)).limits(Limits { requests: 1, ..Limits::default() }).http())
            .await;
    let mut client = Client::http(OLDER, &url).open().await;
    let message = client.message("resources/read", json!({"uri": "test://a"}));
    let first = client.post(&message).send().await.unwrap().chunk().await.unwrap().unwrap();
    // Resuming ends the first stream.
    let client = client.header("last-event-id", &event_id(str::from_utf8(&first).unwrap()));
    client.listen().await;
    let mut other = Client::http(NEWEST, &url);
    assert_eq!(other.status().await, 429);
    archive.may_end.notify_one();
    soon(async { while other.status().await != 200 {} }).await;
    assert_eq!(archive.kept.lock().unwrap().len(), 1);
}

#[tokio::test]
async fn a_cancelled_call_that_runs_on_still_counts_as_a_request() {
    /// Waits for leave to end.
    #[agent_tool]
    async fn hold(
        #[arg(idempotency_key)] _key: String,
        #[state] may_end: &Notify,
        #[context] context: &Context,
    ) {
        context.report(Progress::new(1));
        may_end.notified().await;
    }

    let may_end = Arc::new(Notify::new());
    let registry = Registry::builder().state(Arc::clone(&may_end)).tools(tools![hold]).build().unwrap();
    let url = start(Server::new(registry).limits(Limits { requests: 1, ..Limits::default() }).http()).await;
    let (mut client, mut other) = (Client::http(OLDER, &url).open().await, Client::http(NEWEST, &url));
    let call = json!({"name": "hold", "arguments": {"_key": "k"}, "_meta": {"progressToken": "h"}});
    let id = client.begin("tools/call", call).await;
    assert_eq!(client.next().await["method"], "notifications/progress");
    client.notify("notifications/cancelled", json!({"requestId": id})).await;
    for _ in 0..20 {
        assert_eq!(other.status().await, 429);
    }
    may_end.notify_one();
    soon(async { while other.status().await != 200 {} }).await;
}

#[tokio::test]
async fn short_requests_with_many_values_count_as_large_bodies() {
    let url = start(server().limits(Limits { body_bytes: 4 << 20, ..Limits::default() }).http()).await;
    let mut client = Client::http(NEWEST, &url);
    let meta = json!({"progressToken": "w", "example.com/list": vec![0; 5000]});
    let call = json!({"name": "wait", "arguments": {"seconds": 3600}, "_meta": meta});
    client.begin("tools/call", call.clone()).await;
    assert_eq!(client.next().await["method"], "notifications/progress");
    let second = client.message("tools/call", call);
    assert_eq!(client.post(&second).send().await.unwrap().status(), 429);
    assert_eq!(client.status().await, 200);
}
