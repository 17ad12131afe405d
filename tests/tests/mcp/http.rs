use std::io::ErrorKind;

use reqwest::Method;
use serde_json::json;

use crate::approval::payment;
use crate::client::{Client, NEWEST, OLDER, VERSIONS, failure, success};
use crate::servers::{bearer, fixture, listen, server, soon, start};

#[tokio::test]
async fn only_loopback_hosts_and_origins_pass_by_default() {
    let url = start(server().http()).await;
    for version in VERSIONS {
        for (header, value, status) in [
            ("host", "localhost:8000", 200),
            ("host", "[::1]:8000", 200),
            ("host", "evil.example", 403),
            ("host", "localhost.evil.example", 403),
            ("origin", "http://localhost:6274", 200),
            ("origin", "http://localhost", 200),
            ("origin", "http://[::1]:3000", 200),
            ("origin", "https://evil.example", 403),
            ("origin", "http://127.0.0.1.evil.example", 403),
            ("origin", "null", 403),
        ] {
            let mut client = Client::http(version, &url).open().await.header(header, value);
            assert_eq!(client.status().await, status, "{client}: {header}: {value}");
        }
    }
}

#[tokio::test]
async fn more_hosts_and_origins_can_be_allowed() {
    let http = server().http().allow_hosts(["tools.example"]).allow_origins(["https://app.example:443"]);
    let url = start(http.authenticate(bearer)).await;
    for (host, origin, status) in [
        ("tools.example", "https://app.example", 200),
        ("other.example", "https://app.example", 403),
        ("tools.example", "http://app.example", 403),
    ] {
        let mut client =
            Client::http(NEWEST, &url).principal("ann").header("host", host).header("origin", origin);
        assert_eq!(client.status().await, status, "{host}, {origin}");
    }
}

#[tokio::test]
async fn the_hook_sees_every_request() {
    let url = start(server().http().authenticate(bearer)).await;
    for version in VERSIONS {
        let mut client = Client::http(version, &url).principal("ann").open().await;
        assert_eq!(success(&client.call("whoami", json!({})).await)["result"], "ann");
        client.headers.remove("authorization");
        for method in [Method::POST, Method::GET, Method::DELETE] {
            let response = client.http_request(method).send().await.unwrap();
            assert_eq!(response.status(), 401);
            assert_eq!(response.headers()["www-authenticate"], "Bearer");
        }
    }
}

#[tokio::test]
async fn nobody_else_can_use_a_session_or_answer_its_question() {
    let url = start(server().http().authenticate(bearer)).await;
    let mut ann = Client::http(OLDER, &url).principal("ann").open().await;
    ann.begin("tools/call", payment()).await;
    let id = ann.next().await["id"].take();
    let answer = |action: &str| json!({"jsonrpc": "2.0", "id": id, "result": {"action": action}});

    let session = ann.headers["mcp-session-id"].clone();
    for stolen in [&session, session.rsplit_once('.').unwrap().0] {
        let mut eve = Client::http(OLDER, &url).principal("eve").header("mcp-session-id", stolen);
        assert_eq!(eve.status().await, 404);
        for request in
            [eve.post(&answer("accept")), eve.http_request(Method::GET), eve.http_request(Method::DELETE)]
        {
            assert_eq!(request.send().await.unwrap().status(), 404);
        }
    }
    ann.send(answer("decline")).await;
    assert_eq!(failure(&ann.next().await)["code"], "DECLINED");
}

#[tokio::test]
async fn without_a_hook_nothing_but_loopback_is_served() {
    // The port is taken, so even a broken check could not listen on it: it would fail with another error.
    let (taken, _) = listen().await;
    let everywhere = format!("0.0.0.0:{}", taken.local_addr().unwrap().port());
    let refused = soon(server().serve_http(&everywhere)).await.unwrap_err();
    assert_eq!(refused.kind(), ErrorKind::PermissionDenied, "{refused}");

    let output = soon(fixture(&["serve", "--http", &everywhere]).output()).await.unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("listen on a loopback address"));

    // Both of these may stand behind a proxy.
    assert_eq!(server().http().into_service().unwrap_err().kind(), ErrorKind::PermissionDenied);
    let public = server().http().allow_hosts(["tools.example"]).serve("127.0.0.1:0");
    assert_eq!(soon(public).await.unwrap_err().kind(), ErrorKind::PermissionDenied);
}
