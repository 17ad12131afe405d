//! Servers of one test's own, on loopback.

use std::process::Stdio;
use std::time::Duration;

use axum::http::request::Parts;
use rmcp::ServerHandler;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::TcpListener;
use tokio::process::{Child, Command};
use tool_core::mcp::{Http, Server};
use tool_core::{Context, RegistryBuilder};
use tool_core_tests::served;

pub const FIXTURE: &str = env!("CARGO_BIN_EXE_mcp-fixture");

/// Turns a hang into a failure, and leaves a loaded machine ample time.
pub async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), work).await.expect("it ends within a minute")
}

pub fn fixture(arguments: &[&str]) -> Command {
    let mut command = Command::new(FIXTURE);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command.env("RUST_BACKTRACE", "0").kill_on_drop(true);
    command
}

pub const OVER_HTTP: &[&str] = &["serve", "--http", "127.0.0.1:0"];

/// The fixture in a process, and its URL.
pub async fn spawn_http(arguments: &[&str]) -> (Child, String) {
    let mut child = fixture(arguments).spawn().unwrap();
    let mut line = String::new();
    soon(BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line)).await.unwrap();
    let url = line.trim().strip_prefix("Serving MCP at ").expect(&line).to_owned();
    (child, url)
}

pub async fn terminate(child: &Child) {
    let command = format!("kill -TERM {}", child.id().unwrap());
    assert!(Command::new("sh").args(["-c", &command]).status().await.unwrap().success());
}

pub fn server() -> Server {
    server_with(|builder| builder)
}

pub fn server_with(change: impl FnOnce(RegistryBuilder) -> RegistryBuilder) -> Server {
    Server::new(change(served::builder()).build().unwrap())
}

pub async fn listen() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/mcp", listener.local_addr().unwrap());
    (listener, url)
}

/// Serves until the test's runtime ends, and gives the URL.
pub async fn start(http: Http<impl ServerHandler + Clone>) -> String {
    let (listener, url) = listen().await;
    tokio::spawn(http.serve_until(listener, std::future::pending()));
    url
}

/// A hook for which a bearer token is a principal, and `root` is an administrator.
pub async fn bearer(request: Parts) -> Option<Context> {
    let name = request.headers.get("authorization")?.to_str().ok()?.strip_prefix("Bearer ")?;
    Some(Context::new().principal(name).scopes((name == "root").then_some("admin")))
}
