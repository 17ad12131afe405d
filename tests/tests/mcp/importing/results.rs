use serde_json::{Value, json};
use tool_core::mcp::Import;
use tool_core::{Block, Context, Outcome, Registry};

use super::{Shared, is_call, message, plain, reply, serve, stream, text, tool};
use crate::import::{call, registry};

/// Its tools answer with their arguments as the JSON-RPC response.
async fn mirror() -> Registry {
    let (mut typed, mut read) = (tool("typed"), tool("read"));
    typed["outputSchema"] = json!({"type": "object"});
    read["annotations"] = json!({"readOnlyHint": true});
    let tools = json!([tool("untyped"), typed, read]);
    let url = serve(move |request, _| {
        if is_call(request) {
            reply(request, request["params"]["arguments"].clone())
        } else {
            plain(request, &tools)
        }
    });
    let tools = Import::url("far", url.await).trust_hints().connect().await.unwrap().tools;
    Registry::builder().max_input(8 << 20).tools(tools).build().unwrap()
}

/// All the text that a model gets.
fn read(outcome: &Outcome) -> String {
    let Some(content) = outcome.content() else { return outcome.json().to_owned() };
    let texts = content.blocks_for_model().filter_map(|block| match block {
        Block::Text { text } => Some(text.clone()),
        Block::ResourceLink(link) => Some(link.to_string()),
        _ => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}

async fn both(registry: &Registry, result: Value) -> [Outcome; 2] {
    let body = json!({"result": result});
    [call(registry, "far_typed", body.clone()).await, call(registry, "far_untyped", body).await]
}

#[tokio::test]
async fn the_model_gets_text_and_structured_content_each_once() {
    let registry = mirror().await;
    for (said, value) in [
        ("Found 2 boats.", json!({"boats": ["Ada", "Bo"]})),
        (r#"{ "name": "Ada" }"#, json!({"name": "Ada"})),
        (r#"{"name":"Ada"}"#, json!({"name": "Ada"})),
        ("Ada", json!({"result": "Ada"})),
    ] {
        for outcome in both(&registry, json!({"content": [text(said)], "structuredContent": value})).await {
            let read = read(&outcome);
            assert_eq!(read.matches("Ada").count(), 1, "{read}");
            assert_eq!(read.contains("Found"), said.contains("Found"), "{read}");
        }
    }
}

#[tokio::test]
async fn a_note_on_structured_rows_and_rows_without_a_note_arrive() {
    let registry = mirror().await;
    for notes in [vec![text("only 2 of 900 rows")], vec![]] {
        let result = json!({"content": notes, "structuredContent": {"rows": ["Ada", "Bo"]}});
        for outcome in both(&registry, result).await {
            let read = read(&outcome);
            assert!(read.contains(r#"{"rows":["Ada","Bo"]}"#), "{read}");
            assert_eq!(read.matches("only 2 of 900 rows").count(), notes.len(), "{read}");
        }
    }
}

#[tokio::test]
async fn a_large_image_or_text_that_is_repeated_arrives() {
    let registry = mirror().await;
    let image = json!({"type": "image", "mimeType": "image/png", "data": "AAAA".repeat(90_000)});
    for outcome in
        both(&registry, json!({"content": [image], "structuredContent": {"content": [image]}})).await
    {
        let media = outcome.content().unwrap().blocks().iter().find_map(Block::media);
        assert_eq!(media.unwrap().size(), 270_000);
        assert!(read(&outcome).len() < 200);
    }
    let long = format!("HEAD{}TAIL", "é\"\n.".repeat(65_000));
    for outcome in
        both(&registry, json!({"content": [text(&long)], "structuredContent": {"content": long}})).await
    {
        let read = read(&outcome);
        assert_eq!(["HEAD", "bytes left out", "TAIL"].map(|part| read.matches(part).count()), [1; 3]);
    }
    let rows = json!({"result": {"content": [], "structuredContent": {"rows": vec!["a row"; 100_000]}}});
    assert_eq!(call(&registry, "far_typed", rows).await.code(), Some("OUTPUT_TOO_LARGE"));
}

#[tokio::test]
async fn blocks_that_come_in_place_of_a_promised_result_are_told_of() {
    let registry = mirror().await;
    for (block, expected) in [
        (json!({"type": "image", "mimeType": "image/png", "data": "AAAA"}), "image/png"),
        (json!({"type": "text", "text": "Sold out", "annotations": {"audience": ["assistant"]}}), "Sold out"),
        (json!({"type": "resource_link", "uri": "file:///report", "name": "report"}), "file:///report"),
    ] {
        let outcome = call(&registry, "far_typed", json!({"result": {"content": [block]}})).await;
        assert!(outcome.error().unwrap().message().contains(expected), "{outcome:?}");
    }
}

#[tokio::test]
async fn a_bad_block_costs_only_itself() {
    let registry = mirror().await;
    let labelled =
        |audience: Value| json!({"type": "text", "text": "Labelled", "annotations": {"audience": audience}});
    for (block, expected) in [
        (json!({"type": "hologram"}), "Good\n[This block could not be read: {\"type\":\"hologram\"}]"),
        (labelled(json!(["robot"])), "Good\nLabelled"),
        (labelled(json!(["robot", "user"])), "Good"),
        (
            json!({"type": "resource_link", "uri": "a:b"}),
            "Good\n{\"type\":\"resource_link\",\"uri\":\"a:b\",\"name\":\"a:b\"}",
        ),
    ] {
        let result = json!({"resultType": "complete", "content": [text("Good"), block], "_meta": {}});
        assert_eq!(read(&call(&registry, "far_untyped", json!({"result": result})).await), expected);
    }
}

#[tokio::test]
async fn a_protocol_error_keeps_its_reason_and_is_judged_by_its_code() {
    let registry = mirror().await;
    for (name, number, code) in [
        ("far_untyped", -32602, "TOOL_ERROR"),
        ("far_untyped", -32603, "OUTCOME_UNKNOWN"),
        ("far_untyped", -32001, "OUTCOME_UNKNOWN"),
        ("far_read", -32603, "INTERNAL_ERROR"),
    ] {
        let outcome =
            call(&registry, name, json!({"error": {"code": number, "message": "The reason"}})).await;
        assert!(outcome.code() == Some(code) && outcome.json().contains("The reason"), "{outcome:?}");
    }
}

#[tokio::test]
async fn all_progress_reaches_the_caller_in_order_before_the_result() {
    let url = serve(|request, _| {
        if !is_call(request) {
            return plain(request, &json!([tool("work")]));
        }
        let token = &request["params"]["_meta"]["progressToken"];
        let report = |done| {
            let params = json!({"progressToken": token, "progress": done, "total": 50, "message": "Copying"});
            json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})
        };
        let mut messages: Vec<_> = (0..50).map(report).collect();
        messages.push(message(request, json!({"result": {"content": []}})));
        stream(&messages)
    });
    let registry = registry(Import::url("far", url.await)).await;
    let heard = Shared::<Vec<_>>::default();
    let listener = Shared::clone(&heard);
    let context = Context::new().on_progress(move |progress| listener.lock().unwrap().push(progress));
    assert_eq!(registry.call("far_work", "{}", &context).await.code(), None);
    let expected: Vec<_> =
        (0..50).map(|done| tool_core::Progress::new(done).of(50).message("Copying")).collect();
    assert_eq!(*heard.lock().unwrap(), expected);
}
