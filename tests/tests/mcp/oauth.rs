//! The server as an OAuth protected resource.

use std::io::ErrorKind;

use reqwest::Method;
use serde_json::{Value, json};
use tool_core::mcp::{ProtectedResource, Server};

use crate::client::{Client, NEWEST, VERSIONS, failure, success};
use crate::outside::{interop, python};
use crate::servers::{bearer, listen, server, soon, start};

const METADATA: &str =
    r#"resource_metadata="https://tools.example/.well-known/oauth-protected-resource/mcp""#;

fn resource() -> ProtectedResource {
    ProtectedResource::new("https://tools.example/mcp", "https://login.example").unwrap().scopes(["read"])
}

async fn protected(server: Server) -> String {
    start(server.http().authenticate(bearer).protected_resource(resource())).await
}

/// The status and the challenge that a call of `tool` gets.
async fn challenge(client: &mut Client, tool: &str) -> (u16, String) {
    let message = client.message("tools/call", json!({"name": tool}));
    let response = client.post(&message).send().await.unwrap();
    let challenge =
        response.headers().get("www-authenticate").map(|header| header.to_str().unwrap().to_owned());
    (response.status().as_u16(), challenge.unwrap_or_default())
}

#[tokio::test]
async fn the_401_points_to_metadata_that_needs_no_token() {
    let url = protected(server()).await;
    let mut client = Client::http(NEWEST, &url);
    assert_eq!(challenge(&mut client, "whoami").await, (401, format!(r#"Bearer scope="read", {METADATA}"#)));
    let mut client = client.header("authorization", "Basic x");
    assert!(challenge(&mut client, "whoami").await.1.starts_with(r#"Bearer error="invalid_token", "#));

    let get =
        async |path| Client::http(NEWEST, &url.replace("/mcp", path)).http_request(Method::GET).send().await;
    let document = get("/.well-known/oauth-protected-resource/mcp").await.unwrap().text().await.unwrap();
    let expected = json!({
        "resource": "https://tools.example/mcp",
        "authorization_servers": ["https://login.example"],
        "bearer_methods_supported": ["header"],
        "scopes_supported": ["read"],
    });
    assert_eq!(serde_json::from_str::<Value>(&document).unwrap(), expected);
    assert_eq!(get("/other").await.unwrap().status(), 404);
}

#[tokio::test]
async fn a_foreign_origin_gets_403_even_without_a_token() {
    let url = protected(server()).await;
    assert_eq!(Client::http(NEWEST, &url).header("origin", "https://evil.example").status().await, 403);
}

#[tokio::test]
async fn a_call_that_lacks_a_scope_is_told_which() {
    let url = protected(server()).await;
    for version in VERSIONS {
        let mut ann = Client::http(version, &url).principal("ann").open().await;
        let expected = format!(r#"Bearer error="insufficient_scope", scope="admin", {METADATA}"#);
        assert_eq!(challenge(&mut ann, "audit").await, (403, expected));
        success(&Client::http(version, &url).principal("root").open().await.call("audit", json!({})).await);
    }
}

#[tokio::test]
async fn no_scope_is_named_for_a_hidden_tool_or_without_oauth() {
    let url = protected(server().view(|view| view.filter(|tool| tool.name() != "audit"))).await;
    let response = Client::http(NEWEST, &url).principal("ann").call("audit", json!({})).await;
    assert_eq!(response["error"]["code"], -32602);

    let url = start(server().http().authenticate(bearer)).await;
    let response = Client::http(NEWEST, &url).principal("ann").call("audit", json!({})).await;
    assert_eq!(failure(&response)["code"], "FORBIDDEN");
}

#[tokio::test]
async fn a_resource_needs_a_hook_and_plain_urls() {
    let unchecked = server().http().protected_resource(resource()).serve("127.0.0.1:0");
    assert_eq!(soon(unchecked).await.unwrap_err().kind(), ErrorKind::PermissionDenied);
    for url in
        ["tools.example", "/mcp", "ftp://a.example", "https://a.example/#b", "https://a.example/\"", ""]
    {
        assert!(ProtectedResource::new(url, "https://login.example").is_err(), "{url}");
        assert!(ProtectedResource::new("https://tools.example", url).is_err(), "{url}");
    }
}

#[tokio::test]
#[ignore = "needs the official Python client"]
async fn the_python_client_gets_from_the_401_to_a_call() {
    let (login, issuer) = listen().await;
    let issuer = issuer.trim_end_matches("/mcp").to_owned();
    let metadata = json!({
        "issuer": issuer,
        "authorization_endpoint": format!("{issuer}/authorize"),
        "token_endpoint": format!("{issuer}/token"),
        "response_types_supported": ["code"],
        "grant_types_supported": ["client_credentials"],
    });
    let token = async |form: String| {
        let name = if form.contains("admin") { "root" } else { "ann" };
        json!({"access_token": name, "token_type": "Bearer"}).to_string()
    };
    let app = axum::Router::new()
        .route("/.well-known/oauth-authorization-server", axum::routing::get(metadata.to_string()))
        .route("/token", axum::routing::post(token));
    tokio::spawn(axum::serve(login, app).into_future());

    let (listener, url) = listen().await;
    let resource = ProtectedResource::new(&url, &issuer).unwrap().scopes(["read"]);
    let http = server().http().authenticate(bearer).protected_resource(resource);
    tokio::spawn(http.serve_until(listener, std::future::pending()));

    let mut client = tokio::process::Command::new(python());
    client.arg(interop("mcp_oauth_client.py")).args([&url, &issuer]).kill_on_drop(true);
    let output = soon(client.output()).await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let expected = json!([{"ok": true, "result": "ann"}, {"ok": true}, {"ok": true, "result": "root"}]);
    let mut results: Value = serde_json::from_slice(&output.stdout).unwrap();
    results[1].as_object_mut().unwrap().remove("result");
    assert_eq!(results, expected);
}
