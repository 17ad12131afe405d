//! The server as one part of an application.

use axum::Router;
use reqwest::Method;
use serde_json::json;
use tool_core::CancellationToken;

use crate::approval::{converse, payment};
use crate::client::{Client, NEWEST, OLDER, VERSIONS, success};
use crate::servers::{bearer, fixture, listen, server, soon, spawn_http};

#[tokio::test]
async fn it_mounts_in_an_axum_app_and_lets_that_shut_down() {
    let (server, stop) = (server(), CancellationToken::new());
    let service = server.clone().http().authenticate(bearer).into_service().unwrap();
    let app = Router::new().route("/health", axum::routing::get("fine")).route_service("/mcp", service);
    let ((listener, url), stopped) = (listen().await, stop.clone());
    let serving = axum::serve(listener, app).with_graceful_shutdown(async move {
        stopped.cancelled().await;
        server.finish_running().await;
    });
    let serving = tokio::spawn(serving.into_future());

    let health = Client::http(NEWEST, &url.replace("/mcp", "/health")).http_request(Method::GET).send();
    assert_eq!(health.await.unwrap().text().await.unwrap(), "fine");
    assert_eq!(Client::http(NEWEST, &url).status().await, 401);
    let mut client = Client::http(OLDER, &url).principal("ann").open().await;
    assert_eq!(success(&client.call("whoami", json!({})).await)["result"], "ann");

    client.listen().await;
    client.begin_waiting(1).await;
    stop.cancel();
    assert_eq!(success(&client.next().await)["result"], 1);
    soon(serving).await.unwrap().unwrap();
}

#[tokio::test]
async fn a_server_that_is_finishing_takes_no_new_request() {
    let server = server();
    let mut client = Client::http(NEWEST, &crate::servers::start(server.clone().http()).await);
    assert_eq!(client.status().await, 200);
    server.finish_running().await;
    assert_eq!(client.status().await, 503);
}

#[tokio::test]
async fn it_is_one_part_of_an_rmcp_handler() {
    let (_server, url) = spawn_http(&["mixed-http"]).await;
    for version in VERSIONS {
        for client in [Client::stdio(version, &mut fixture(&["mixed"])), Client::http(version, &url)] {
            let mut client = client.open().await;
            assert_eq!(client.tool_names().await[..2], ["own_tool", "pay"]);
            assert_eq!(client.call("own_tool", json!({})).await["result"]["content"][0]["text"], "from rmcp");
            assert_eq!(
                client.request("prompts/list", json!({})).await["result"]["prompts"][0]["name"],
                "own_prompt"
            );
            assert_eq!(success(&converse(&mut client, payment(), "accept").await.1)["result"], "250 to Bob");
            assert_eq!(client.call("neither", json!({})).await["error"]["code"], -32602);
        }
    }
}
