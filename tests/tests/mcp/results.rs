//! Results that say more than a value.

use rmcp::model::CallToolResult;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use tool_core::mcp::Server;
use tool_core::{
    Annotations, Audience, Block, Content, Context, Decision, Link, Outcome, Registry, Structured,
    agent_tool, tools,
};

use crate::sdk::{call, from_json, ways};

#[derive(Serialize, JsonSchema)]
struct Sales {
    total: u32,
}

/// Reports the sales.
#[agent_tool(read_only, icons = json!([{"src": "https://example.com/chart.png", "sizes": ["48x48"]}]))]
async fn report() -> Structured<Sales> {
    let content =
        Content::from(Block::ResourceLink(Link::new("file:///sales.csv", "sales").mime_type("text/csv")))
            .and_annotated(
                Block::text("private note"),
                Annotations::new().audience([Audience::User]).priority(0.25),
            )
            .meta("example.com/rows", "private rows");
    Structured { value: Sales { total: 3 }, content }
}

fn rich_blocks() -> Value {
    json!([
        {"type": "text", "text": "shown", "annotations": {"audience": ["user", "assistant"], "priority": 0.5}},
        {"type": "text", "text": "private note", "annotations": {"audience": ["user"]}, "_meta": {"a": 1}},
        {"type": "resource_link", "uri": "test://a", "name": "a", "title": "A", "size": 3, "icons": [{"src": "test://private.png"}]},
        {"type": "resource", "resource": {"uri": "ui://a", "mimeType": "text/html", "text": "private", "_meta": {"b": 2}}},
    ])
}

/// Gives rmcp's result.
#[agent_tool(read_only)]
async fn relay() -> CallToolResult {
    from_json(json!({"content": rich_blocks(), "_meta": {"example.com/rows": "private rows"}}))
}

/// Gives any result of rmcp's.
#[agent_tool(read_only)]
async fn repeat(result: Value) -> CallToolResult {
    from_json(result)
}

/// Gives a long document.
#[agent_tool(read_only)]
async fn page(uri: String, mime_type: String) -> Content {
    Content::text("Here:").and(Block::text_resource(uri, mime_type, "x".repeat(300_000)))
}

fn registry() -> Registry {
    Registry::builder().tools(tools![report, relay, page, repeat]).build().unwrap()
}

#[tokio::test]
async fn a_client_gets_the_value_the_blocks_their_annotations_the_meta_and_the_icons() {
    for way in ways() {
        let [client] = way.connect(&Server::new(registry())).await;
        let listed = json!(client.list_all_tools().await.unwrap()[0]);
        assert_eq!(listed["icons"], json!([{"src": "https://example.com/chart.png", "sizes": ["48x48"]}]));
        assert_eq!(listed["outputSchema"]["required"], json!(["ok", "total"]));

        let result = call(&client, "report", json!({})).await;
        assert_eq!(result["structuredContent"], json!({"ok": true, "total": 3}));
        assert_eq!(
            result["content"],
            json!([
                {"type": "text", "text": r#"{"total":3}"#},
                {"type": "resource_link", "uri": "file:///sales.csv", "name": "sales", "mimeType": "text/csv"},
                {"type": "text", "text": "private note", "annotations": {"audience": ["user"], "priority": 0.25}},
            ])
        );
        let relayed = call(&client, "relay", json!({})).await;
        assert_eq!(relayed["content"], rich_blocks());
        for result in [result, relayed] {
            assert_eq!(result["_meta"]["example.com/rows"], "private rows");
        }
    }
}

#[tokio::test]
async fn what_is_for_the_host_is_stored_and_reaches_no_model() {
    for name in ["report", "relay"] {
        let outcome = registry().call(name, "{}", &Context::new()).await;
        let stored: Outcome = from_json(json!(outcome));
        assert_eq!(stored, outcome);
        assert_eq!(stored.content().unwrap().get_meta()["example.com/rows"], "private rows");
        let for_model = json!(outcome.content().unwrap().blocks_for_model().collect::<Vec<_>>()).to_string();
        assert!(for_model.contains("resource_link") && !for_model.contains("private"), "{for_model}");
        assert!(!outcome.json().contains("private"), "{outcome}");
    }
}

#[tokio::test]
async fn a_ported_tool_keeps_its_structured_content_and_the_meta_of_its_errors() {
    let success =
        json!({"content": [{"type": "text", "text": "Sunny."}], "structuredContent": {"degrees": 21}});
    let failure = json!({
        "content": [{"type": "text", "text": "Sign in."}, {"type": "image", "mimeType": "image/png", "data": "AAAA"}],
        "isError": true,
        "structuredContent": {"missing": 9},
        "_meta": {"mcp/www_authenticate": ["Bearer"]},
    });
    for way in ways() {
        let [client] = way.connect(&Server::new(registry())).await;
        let result = call(&client, "repeat", json!({"result": success})).await;
        assert_eq!(result["structuredContent"], json!({"degrees": 21}));
        assert_eq!(result["content"][1]["text"], r#"{"degrees":21}"#);
        let result = call(&client, "repeat", json!({"result": failure})).await;
        assert_eq!(result["_meta"]["mcp/www_authenticate"], json!(["Bearer"]));
    }
    let stored = async |result: &Value| -> Outcome {
        let arguments = json!({"result": result}).to_string();
        from_json(json!(registry().call("repeat", &arguments, &Context::new()).await))
    };
    assert_eq!(stored(&success).await.content().unwrap().get_structured(), Some(&json!({"degrees": 21})));
    let failed = stored(&failure).await;
    assert_eq!(failed.error().unwrap().message(), "Sign in.\n[Left out: image/png of 3 bytes]");
    assert_eq!(failed.error().unwrap().get_meta()["mcp/www_authenticate"], json!(["Bearer"]));
    assert_eq!(failed.to_value()["error"]["details"], json!({"missing": 9}));
    assert!(!failed.json().contains("Bearer"));
}

#[tokio::test]
async fn a_page_or_a_parsed_document_is_whole_or_an_error() {
    let page = async |registry: Registry, uri, mime_type| {
        registry.call("page", &json!({"uri": uri, "mime_type": mime_type}).to_string(), &Context::new()).await
    };
    let shown = page(registry(), "ui://chart", "text/html;profile=mcp-app").await;
    assert!(
        matches!(&shown.content().unwrap().blocks()[1], Block::TextResource { text, .. } if text.len() == 300_000)
    );
    let small = registry().edit().max_media(1000).build().unwrap();
    assert_eq!(page(small, "ui://chart", "text/html").await.code(), Some("OUTPUT_TOO_LARGE"));
    for mime_type in ["text/HTML; charset=utf-8", "application/json", "image/svg+xml"] {
        assert_eq!(page(registry(), "file:///a", mime_type).await.code(), Some("OUTPUT_TOO_LARGE"));
    }
    assert!(page(registry(), "file:///a", "text/plain").await.json().contains("bytes left out"));
}

#[test]
fn malformed_icons_fail_the_build() {
    for icons in [json!("a.png"), json!([{"url": "a.png"}]), json!([{"src": "a.png", "sizes": "48x48"}])] {
        let built = Registry::builder().tools(tools![relay].map(|tool| tool.icons(icons.clone()))).build();
        assert!(built.unwrap_err().to_string().contains("`icons`"));
    }
}

/// Tips.
#[agent_tool(confirm = "Tip {cents}?")]
async fn tip(cents: u32) -> u32 {
    cents
}

#[tokio::test]
async fn the_model_is_told_of_an_approvers_edit() {
    let builder = Registry::builder().approver(|_| async { Decision::ApproveWith(json!({"cents": 5})) });
    let server = Server::new(builder.tools(tools![tip]).build().unwrap());
    for way in ways() {
        let [client] = way.connect(&server).await;
        let result = call(&client, "tip", json!({"cents": 500})).await;
        assert_eq!(result["structuredContent"], json!({"ok": true, "result": 5}));
        assert_eq!(
            result["content"][0]["text"],
            r#"{"ok":true,"result":5,"user_changed_arguments_to":{"cents":5}}"#
        );
    }
}

#[test]
fn a_ported_tool_that_lists_no_output_schema_any_more_is_graded_as_that() {
    let [new] = &tools![relay].definitions()[..] else { panic!() };
    let mut old = new.to_mcp();
    old["outputSchema"] = json!({"type": "object", "properties": {"total": {"type": "integer"}}});
    let diff = tool_core::review::diff(&[tool_core::Definition::from_mcp(&old)], std::slice::from_ref(new));
    let messages: Vec<_> = diff.changes.iter().map(|change| &change.message).collect();
    assert_eq!(messages, ["result schema removed, so a result may hold anything"]);
}
