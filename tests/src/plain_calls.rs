//! Tools for the requests that are served past rmcp's loop. Only `greet` and `ping_client` see their context.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use rmcp::model::ServerRequest;
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};
use tool_core::{Context, Progress, Registry, RegistryBuilder, ToolError, agent_tool, tools};

/// How many calls of `save` and `load` have got how far.
#[derive(Default)]
struct Tally {
    begun: AtomicU32,
    finished: AtomicU32,
    /// Finished or dropped.
    ended: AtomicU32,
    gate: tokio::sync::Notify,
}

impl Tally {
    async fn wait_at_gate(&self) {
        struct Ending<'a>(&'a AtomicU32);
        impl Drop for Ending<'_> {
            fn drop(&mut self) {
                self.0.fetch_add(1, Ordering::SeqCst);
            }
        }
        let (_ending, opened) = (Ending(&self.ended), self.gate.notified());
        self.begun.fetch_add(1, Ordering::SeqCst);
        opened.await;
        self.finished.fetch_add(1, Ordering::SeqCst);
    }
}

pub fn builder() -> RegistryBuilder {
    let tools = tools![echo, greet, ping_client, refuse, secret, nap, save, load, open_gate, tally];
    Registry::builder().state(Tally::default()).tools(tools)
}

/// Gives `text` back.
#[agent_tool(read_only)]
async fn echo(text: Option<String>) -> Option<String> {
    text
}

/// Reports progress, and says what it knows of its client.
#[agent_tool(read_only)]
async fn greet(
    text: Option<String>,
    #[context] context: &Context,
    #[context] peer: &Peer<RoleServer>,
) -> Value {
    context.report(Progress::new(1).message(text.unwrap_or_default()));
    json!([
        context.get_principal(),
        context.session().is_some(),
        peer.peer_info().as_deref(),
        peer.is_transport_closed()
    ])
}

/// Says whether it may send its client a request.
#[agent_tool(read_only)]
async fn ping_client(#[context] peer: &Peer<RoleServer>) -> bool {
    peer.send_request(ServerRequest::PingRequest(Default::default())).await.is_ok()
}

/// Fails for a business reason.
#[agent_tool]
async fn refuse() -> Result<(), ToolError> {
    tokio::task::yield_now().await;
    Err(ToolError::new("CLOSED", "The shop is closed."))
}

/// Is for administrators.
#[agent_tool(read_only, scopes("admin"))]
async fn secret() -> u32 {
    42
}

/// Sleeps for a moment.
#[agent_tool]
async fn nap() {
    tokio::time::sleep(Duration::from_millis(200)).await;
}

/// A write that waits for the gate to open.
#[agent_tool(timeout = "none")]
async fn save(#[state] tally: &Tally) {
    tally.wait_at_gate().await;
}

/// A read that waits for the gate to open.
#[agent_tool(read_only, timeout = "none")]
async fn load(#[state] tally: &Tally) {
    tally.wait_at_gate().await;
}

/// Lets the waiting calls go on.
#[agent_tool]
async fn open_gate(#[state] tally: &Tally) {
    tally.gate.notify_waiters();
}

/// Says how many waiting calls have begun, finished and ended.
#[agent_tool(read_only)]
async fn tally(#[state] tally: &Tally) -> [u32; 3] {
    [&tally.begun, &tally.finished, &tally.ended].map(|count| count.load(Ordering::SeqCst))
}
