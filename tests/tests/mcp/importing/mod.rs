//! Imports from servers that make mistakes, change, die and stall.

mod changes;
mod child;
mod comparison;
mod conformance;
mod http;
mod messages;
mod official;
mod results;
mod schemas;

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tool_core::mcp::Import;
use tool_core::{Registry, Tools};

use crate::servers::listen;

/// A value that a test shares with its server.
type Shared<T> = Arc<Mutex<T>>;

/// Serves each POST with `answer`, and gives the URL.
async fn serve(answer: impl Fn(&Value, &HeaderMap) -> Response + Send + Sync + 'static) -> String {
    let answer = Arc::new(answer);
    let post = move |headers: HeaderMap, body: String| {
        std::future::ready(answer(&serde_json::from_str(&body).unwrap(), &headers))
    };
    let (listener, url) = listen().await;
    tokio::spawn(
        axum::serve(listener, axum::Router::new().route("/mcp", axum::routing::post(post))).into_future(),
    );
    url
}

/// `body` has the `result` or the `error`.
fn message(request: &Value, mut body: Value) -> Value {
    body["jsonrpc"] = "2.0".into();
    body["id"] = request["id"].clone();
    body
}

fn reply(request: &Value, body: Value) -> Response {
    ([(header::CONTENT_TYPE, "application/json")], message(request, body).to_string()).into_response()
}

fn stream(messages: &[Value]) -> Response {
    let events: String = messages.iter().map(|message| format!("data: {message}\n\n")).collect();
    ([(header::CONTENT_TYPE, "text/event-stream")], events).into_response()
}

/// A server of 2025-06-18 that has `tools`. A call gives its arguments as text.
fn plain(request: &Value, tools: &Value) -> Response {
    let result = match request["method"].as_str() {
        None => return StatusCode::ACCEPTED.into_response(),
        _ if request.get("id").is_none() => return StatusCode::ACCEPTED.into_response(),
        Some("initialize") => {
            json!({"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}})
        }
        Some("tools/list") => json!({"tools": tools}),
        Some("tools/call") => json!({"content": [text(&request["params"]["arguments"].to_string())]}),
        Some(_) => return reply(request, json!({"error": {"code": -32601, "message": "Unknown method"}})),
    };
    reply(request, json!({"result": result}))
}

async fn with_tools(tools: Value) -> Import {
    Import::url("far", serve(move |request, _| plain(request, &tools)).await)
}

fn is_call(request: &Value) -> bool {
    request["method"] == "tools/call"
}

fn tool(name: &str) -> Value {
    json!({"name": name, "description": "Does it.", "inputSchema": {"type": "object"}})
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn names(tools: &Tools) -> Vec<String> {
    tools.definitions().iter().map(|tool| tool.name().to_owned()).collect()
}

fn build(tools: Tools) -> Registry {
    Registry::builder().timeout("none").tools(tools).build().unwrap()
}
