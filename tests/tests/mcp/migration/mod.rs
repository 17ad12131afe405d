//! The steps of `docs/from-rmcp.md`.

mod half_moved;
mod hosted;
mod moved;

use serde_json::json;
use tool_core::Definition;

use crate::sdk::{call, from_json, ways};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Gift {
    /// The gift's number.
    id: u32,
}

#[tokio::test]
async fn a_client_gets_the_same_at_every_step() {
    for way in ways().filter(|way| way.has_sessions()) {
        for server in [hosted::server(), half_moved::server(), moved::server()] {
            let [ann, bob] = way.connect(&server).await;
            for (tool, text) in [("get_price", "300 cents"), ("add_to_basket", "1 in the basket")] {
                let result = call(&ann, tool, json!({"id": 3})).await;
                assert_eq!(result["content"], json!([{"type": "text", "text": text}]));
            }
            for (client, basket) in [(&ann, "[3]"), (&bob, "[]")] {
                let read = client.read_resource(from_json(json!({"uri": "shop://basket"}))).await.unwrap();
                assert_eq!(json!(read)["contents"][0]["text"], basket);
                assert_eq!(client.list_all_prompts().await.unwrap()[0].name, "suggest_gift");
            }
        }
    }
}

#[tokio::test]
async fn the_diff_shows_what_the_page_says() {
    let [before] = ways().next().unwrap().connect(&hosted::server()).await;
    let listed = before.list_all_tools().await.unwrap();
    let old: Vec<_> = listed.iter().map(|tool| Definition::from_mcp(&json!(tool))).collect();
    assert_eq!(tool_core::review::diff(&old, &hosted::server().definitions().await.unwrap()).changes, []);
    assert!(!tool_core::review::diff(&old, &half_moved::server().definitions().await.unwrap()).is_breaking());
    let diff = tool_core::review::diff(&old, &moved::server().definitions().await.unwrap());
    let changes: Vec<_> = diff
        .changes
        .iter()
        .map(|change| format!("{}: {:?}: {}", change.tool, change.severity, change.message))
        .collect();
    assert_eq!(
        changes,
        ["add_to_basket: Review: arguments: unknown keys are now refused, here and in 1 other tool"]
    );
}
