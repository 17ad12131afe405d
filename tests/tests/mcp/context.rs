//! What a served tool finds in its context: the client, the session, the trace, and who can cancel it.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, Weak};

use rmcp::{Peer, RoleServer};
use serde_json::json;
use tokio::sync::Notify;
use tool_core::mcp::{Server, TraceContext};
use tool_core::{Context, Next, Progress, Registry, agent_tool, tools};

use crate::client::{Client, NEWEST};
use crate::sdk::{call, from_json, ways};
use crate::servers::{soon, start};

/// Says whether the client is there.
#[agent_tool(read_only)]
async fn is_connected(#[context] peer: &Peer<RoleServer>) -> bool {
    !peer.is_transport_closed()
}

#[tokio::test]
async fn a_tool_gets_the_peer() {
    let server = Server::new(Registry::builder().tools(tools![is_connected]).build().unwrap());
    for way in ways() {
        let [client] = way.connect(&server).await;
        assert_eq!(call(&client, "is_connected", json!({})).await["structuredContent"]["result"], true);
    }
}

/// Pings the client.
#[agent_tool]
async fn ping(#[arg(idempotency_key)] _key: String, #[context] peer: &Peer<RoleServer>) -> bool {
    peer.send_request(rmcp::model::ServerRequest::PingRequest(Default::default())).await.is_ok()
}

#[tokio::test]
async fn a_call_on_a_task_of_its_own_reaches_a_client_that_has_no_event_stream() {
    let url = start(Server::new(Registry::builder().tools(tools![ping]).build().unwrap()).http()).await;
    let mut client = Client::http(crate::client::OLDER, &url).open().await;
    client.begin("tools/call", json!({"name": "ping", "arguments": {"_key": "k"}})).await;
    let asked = client.next().await;
    assert_eq!(asked["method"], "ping");
    client.send(json!({"jsonrpc": "2.0", "id": asked["id"], "result": {}})).await;
    assert_eq!(crate::client::success(&client.next().await)["result"], true);
}

type Counters = Mutex<Vec<Weak<AtomicU32>>>;

/// Gives the session's id, and counts its calls.
#[agent_tool]
async fn count(#[context] context: &Context, #[state] counters: &Counters) -> Option<(u64, u32)> {
    let session = context.session()?;
    let counter = session.state::<AtomicU32>();
    counters.lock().unwrap().push(Arc::downgrade(&counter));
    Some((session.id(), counter.fetch_add(1, Ordering::Relaxed) + 1))
}

#[tokio::test]
async fn each_session_has_its_own_state_which_ends_with_it() {
    for way in ways() {
        let counters = Arc::new(Counters::default());
        let server =
            Server::new(Registry::builder().state(counters.clone()).tools(tools![count]).build().unwrap());
        let [ann, bob] = way.connect(&server).await;
        let mut seen = Vec::new();
        for client in [&ann, &ann, &bob] {
            seen.push(call(client, "count", json!({})).await["structuredContent"]["result"].take());
        }
        if !way.has_sessions() {
            assert_eq!(json!(seen), json!([null, null, null]));
            continue;
        }
        assert_eq!(json!([seen[0][1], seen[1][1], seen[2][1]]), json!([1, 2, 1]));
        assert!(seen[0][0] == seen[1][0] && seen[0][0] != seen[2][0]);

        let counters = counters.lock().unwrap().clone();
        ann.cancel().await.unwrap();
        soon(async {
            while counters[0].strong_count() > 0 {
                tokio::task::yield_now().await;
            }
        })
        .await;
        assert_eq!(counters[2].strong_count(), 1);
    }
}

#[tokio::test]
async fn sessions_that_share_one_server_do_not_share_state() {
    let server =
        Server::new(Registry::builder().state(Counters::default()).tools(tools![count]).build().unwrap());
    let url = start(server.http_with(Arc::new(server.clone()))).await;
    for expected in [json!(1), json!(null)] {
        let response = Client::http(crate::client::OLDER, &url).open().await.call("count", json!({})).await;
        assert_eq!(crate::client::success(&response)["result"][1], expected);
    }
}

/// Gives the trace that the call is part of.
#[agent_tool(read_only)]
async fn get_trace(#[context] context: &Context) -> Option<(String, Option<String>)> {
    context.get::<TraceContext>().map(|trace| (trace.traceparent.clone(), trace.baggage.clone()))
}

#[tokio::test]
async fn the_trace_context_reaches_the_hook_and_the_tool() {
    const PARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01";
    for way in ways() {
        let (linked, heard) = std::sync::mpsc::channel();
        let server = Server::new(Registry::builder().tools(tools![get_trace]).build().unwrap())
            .on_trace(move |_, trace| linked.send(trace.traceparent.clone()).unwrap());
        let [client] = way.connect(&server).await;
        let traced = json!({"name": "get_trace", "_meta": {"traceparent": PARENT, "baggage": "a=1"}});
        let result = client.call_tool(from_json(traced)).await.unwrap();
        assert_eq!(result.structured_content.unwrap()["result"], json!([PARENT, "a=1"]));
        assert_eq!(call(&client, "get_trace", json!({})).await["structuredContent"]["result"], json!(null));
        assert_eq!(heard.try_iter().collect::<Vec<_>>(), [PARENT]);
    }
}

#[derive(Default)]
struct Bank {
    may_credit: Notify,
    credited: Notify,
    look_ended: Notify,
}

/// Debits one account, and later credits another.
#[agent_tool]
async fn transfer(#[state] bank: &Bank, #[context] context: &Context) {
    context.report(Progress::new(1));
    bank.may_credit.notified().await;
    bank.credited.notify_one();
}

/// Never ends by itself.
#[agent_tool(read_only, timeout = "none")]
async fn look(#[state] bank: &Bank, #[context] context: &Context) {
    struct Looking<'a>(&'a Bank);
    impl Drop for Looking<'_> {
        fn drop(&mut self) {
            self.0.look_ended.notify_one();
        }
    }
    let _looking = Looking(bank);
    context.report(Progress::new(1));
    std::future::pending().await
}

#[tokio::test]
async fn hanging_up_stops_a_read_and_lets_a_write_finish() {
    for is_layered in [false, true] {
        let bank = Arc::new(Bank::default());
        let tools = tools![transfer, look].map(|tool| if is_layered { tool.layer(Next::run) } else { tool });
        let url =
            start(Server::new(Registry::builder().state(bank.clone()).tools(tools).build().unwrap()).http())
                .await;
        let mut client = Client::http(NEWEST, &url);
        for name in ["transfer", "look"] {
            client.begin("tools/call", json!({"name": name, "_meta": {"progressToken": name}})).await;
            assert_eq!(client.next().await["method"], "notifications/progress");
            client.exchanges.pop().unwrap().abort();
        }
        // The server has seen the second hang-up, and so the first.
        soon(bank.look_ended.notified()).await;
        bank.may_credit.notify_one();
        soon(bank.credited.notified()).await;
    }
}

#[tokio::test]
async fn sessions_that_share_one_server_cannot_cancel_each_others_writes() {
    let bank = Arc::new(Bank::default());
    let server =
        Server::new(Registry::builder().state(bank.clone()).tools(tools![transfer]).build().unwrap());
    let url = start(server.http_with(Arc::new(server.clone()))).await;
    let mut ann = Client::http(crate::client::OLDER, &url).open().await;
    let id = ann.begin("tools/call", json!({"name": "transfer", "_meta": {"progressToken": "t"}})).await;
    assert_eq!(ann.next().await["method"], "notifications/progress");
    let mut bob = Client::http(crate::client::OLDER, &url).open().await;
    bob.notify("notifications/cancelled", json!({"requestId": id})).await;
    bob.tools().await;
    bank.may_credit.notify_one();
    assert_eq!(crate::client::success(&ann.next().await)["ok"], true);
}
