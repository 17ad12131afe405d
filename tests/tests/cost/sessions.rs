//! An MCP session that has expired holds no memory.

use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::http::Request;
use serde_json::{Value, json};
use stats_alloc::Region;
use tool_core::Context;
use tool_core::mcp::{HttpService, Server};
use tool_core_tests::served;
use tower::ServiceExt;

use crate::{ALLOCATOR, alone};

const HOUR: Duration = Duration::from_secs(3600);
const SESSIONS: usize = 200;

/// Sends `message`, reads the response, and gives the id of a session that it opens.
async fn post(service: &HttpService, session: Option<&str>, message: Value) -> Option<String> {
    let mut request = Request::post("/mcp")
        .header("host", "localhost")
        .header("accept", "application/json, text/event-stream")
        .header("content-type", "application/json");
    if let Some(id) = session {
        request = request.header("mcp-session-id", id);
    }
    let request = request.body(Body::from(message.to_string())).unwrap();
    let (parts, body) = service.clone().oneshot(request).await.unwrap().into_parts();
    assert!(parts.status.is_success(), "{}", parts.status);
    to_bytes(body, usize::MAX).await.unwrap();
    parts.headers.get("mcp-session-id").map(|id| id.to_str().unwrap().to_owned())
}

async fn open_and_call(service: &HttpService) {
    let hello = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}});
    let hello = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello});
    let session = post(service, None, hello).await.unwrap();
    post(service, Some(&session), json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
    let call = json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "whoami"}});
    post(service, Some(&session), call).await;
}

#[test]
fn expired_sessions_give_their_memory_back() {
    alone(|| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().start_paused(true).build();
        runtime.unwrap().block_on(async {
            let http = Server::new(served::builder().build().unwrap()).http();
            let service = http.authenticate(|_| async { Some(Context::new()) }).into_service().unwrap();
            // The first session also fills the caches that last.
            open_and_call(&service).await;
            tokio::time::sleep(HOUR).await;
            let region = Region::new(ALLOCATOR);
            let held = || region.change().bytes_allocated.saturating_sub(region.change().bytes_deallocated);
            for round in 1..=3 {
                for _ in 0..SESSIONS {
                    open_and_call(&service).await;
                }
                let while_open = held();
                tokio::time::sleep(HOUR).await;
                eprintln!("round {round}: {while_open} bytes while open, {} after", held());
                // What stays is the room in the tables of sessions, which `Limits::sessions` bounds.
                assert!(held() < while_open / 20, "{} of {while_open} bytes are still held", held());
            }
        });
    });
}
