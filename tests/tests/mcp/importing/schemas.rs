use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde_json::{Value, json};
use tool_core::mcp::Import;

use super::{Shared, build, is_call, names, plain, reply, serve, tool, with_tools};
use crate::import::{call, registry};

async fn with_schema(schema: &Value) -> Import {
    with_tools(json!([{"name": "edit", "inputSchema": schema}])).await
}

/// Each case is a schema, arguments that reach the server, and arguments that are refused.
async fn check(cases: Value) {
    for case in cases.as_array().unwrap() {
        let registry = registry(with_schema(&case[0]).await).await;
        let taken = call(&registry, "far_edit", case[1].clone()).await;
        assert_eq!(taken.to_value()["result"][0]["text"], case[1].to_string(), "{case}: {taken:?}");
        if let Some(refused) = case.get(2) {
            assert_eq!(
                call(&registry, "far_edit", refused.clone()).await.code(),
                Some("VALIDATION_ERROR"),
                "{case}"
            );
        }
    }
}

#[tokio::test]
async fn an_object_that_lists_properties_takes_no_other_name() {
    let (a, b) = (json!({"properties": {"a": {}}}), json!({"properties": {"b": {}}}));
    let to_a = json!({"$ref": "#/$defs/A"});
    check(json!([
        [{"properties": {"dryRun": {"type": "boolean"}}}, {"dryRun": true}, {"dry_rum": true}],
        [{"properties": {}}, {}, {"x": 1}],
        [{"properties": {"list": {"items": a}}}, {"list": [{"a": 1}]}, {"list": [{"x": 1}]}],
        [{"properties": {"one": to_a}, "$defs": {"A": a}}, {"one": {"a": 1}}, {"one": {"x": 1}}],
        [{"properties": {"one": {"anyOf": [a, {"type": "null"}]}}}, {"one": {"a": 1}}, {"one": {"x": 1}}],
        [{"allOf": [to_a, b], "$defs": {"A": a}}, {"a": 1, "b": 2}, {"a": 1, "x": 2}],
        [{"properties": {"c": {}}, "anyOf": [a, b]}, {"b": 1, "c": 2}, {"x": 2}],
        [{"properties": {"a": {}}, "required": ["z"]}, {"z": 1}, {"z": 1, "x": 1}],
        [{"properties": {"a": {}, "b": {}}, "if": {"properties": {"a": {"const": 1}}}, "then": {"required": ["b"]}},
         {"a": 1, "b": 1}, {"a": 1}],
        [{"properties": {"a": {}}, "additionalProperties": true}, {"x": 1}],
        [{"properties": {"free": {"type": "object", "properties": {}}}}, {"free": {"x": 1}}],
        [{"type": "object"}, {"x": 1}],
    ]))
    .await;
}

#[tokio::test]
async fn a_property_is_closed_with_the_names_that_every_part_gives_it() {
    let (a, b) = (json!({"properties": {"a": {}}}), json!({"properties": {"b": {}}}));
    let with_o = |o: &Value| json!({"properties": {"o": o}});
    let (to_a, to_outer) = (json!({"$ref": "#/$defs/A"}), json!({"$ref": "#/$defs/Outer"}));
    let (both, misspelt) = (json!({"o": {"a": 1, "b": 2}}), json!({"o": {"a": 1, "b": 2, "x": 3}}));
    check(json!([
        [{"allOf": [with_o(&a), b]}, {"o": {"a": 1}, "b": 2}, {"o": {"x": 1}}],
        [{"properties": {"o": a}, "allOf": [with_o(&json!({"required": ["b"]}))]}, both, misspelt],
        [{"allOf": [with_o(&a), with_o(&b)]}, both, misspelt],
        [{"allOf": [with_o(&to_a), with_o(&b)], "$defs": {"A": a}}, both, misspelt],
        [{"allOf": [with_o(&with_o(&a)), with_o(&with_o(&b))]}, {"o": both}, {"o": misspelt}],
        [{"allOf": [with_o(&json!({"items": a})), with_o(&json!({"items": b}))]},
         {"o": [both["o"]]}, {"o": [misspelt["o"]]}],
        [{"properties": {"one": to_outer, "two": {"allOf": [to_outer, with_o(&b)]}}, "$defs": {"Outer": with_o(&a)}},
         {"two": both}, {"one": misspelt}],
        [{"properties": {"o": a}, "if": with_o(&b), "then": {"required": ["z"]}}, {"o": both["o"], "z": 1}, both],
        [{"allOf": [with_o(&a), {"additionalProperties": b}]}, both, misspelt],
        [{"allOf": [with_o(&a), with_o(&json!({"additionalProperties": true}))]}, misspelt],
        [{"allOf": [with_o(&json!({"$ref": "#"})), a]}, {"o": {"o": {"a": 1}}}, {"o": {"o": {"x": 1}}}],
    ]))
    .await;
}

#[tokio::test]
async fn a_misspelt_dry_run_never_reaches_the_server_unless_objects_are_kept_open() {
    let schema = json!({"type": "object", "properties": {"dryRun": {"type": "boolean"}}});
    let closed =
        call(&registry(with_schema(&schema).await).await, "far_edit", json!({"dry_run": true})).await;
    assert!(closed.code() == Some("VALIDATION_ERROR") && closed.json().contains("dryRun"), "{closed:?}");
    let open = registry(with_schema(&schema).await.keep_objects_open()).await;
    assert_eq!(call(&open, "far_edit", json!({"dry_run": true})).await.code(), None);
}

#[tokio::test]
async fn common_mistakes_in_a_schema_leave_its_tool_callable() {
    let string =
        |keyword: &str, value: &str| json!({"properties": {"s": {"type": "string", keyword: value}}});
    check(json!([
        [{"type": "object", "properties": null, "required": null}, {}],
        [{"type": "object", "properties": []}, {}],
        [null, {}],
        [{"properties": {"s": {"type": "string", "required": true, "enum": null}}}, {"s": "a"}, {}],
        [string("pattern", r"^[\w-.]+$"), {"s": "a-b.c"}, {"s": "a b"}],
        [string("pattern", r"^(a)\1$"), {"s": "aa"}],
        [string("format", "date-time"), {"s": "2026-01-31T09:30:00"}, {"s": "tomorrow"}],
        [string("format", "time"), {"s": "09:30:00"}, {"s": "noon"}],
    ]))
    .await;
}

#[tokio::test]
async fn a_bad_page_costs_only_the_pages_from_it_on() {
    for is_stuck in [true, false] {
        let url = serve(move |request, _| match request["method"].as_str() {
            Some("tools/list") if is_stuck || request["params"]["cursor"].is_null() => {
                reply(request, json!({"result": {"tools": [tool("one")], "nextCursor": "same"}}))
            }
            Some("tools/list") => StatusCode::BAD_GATEWAY.into_response(),
            _ => plain(request, &json!([])),
        });
        let imported = Import::url("far", url.await).connect().await.unwrap();
        assert_eq!((names(&imported.tools), imported.skipped), (vec!["far_one".to_owned()], vec![]));
        let reason = imported.incomplete.unwrap();
        assert!(reason.contains(if is_stuck { "do not end" } else { "502" }), "{reason}");
    }
}

#[tokio::test]
async fn a_page_that_never_comes_costs_only_the_pages_from_it_on() {
    let url = serve(|request, _| match request["method"].as_str() {
        Some("tools/list") if request["params"]["cursor"].is_null() => {
            reply(request, json!({"result": {"tools": [tool("one")], "nextCursor": "2"}}))
        }
        Some("tools/list") => StatusCode::ACCEPTED.into_response(),
        _ => plain(request, &json!([])),
    });
    let import = Import::url("far", url.await).timeout(std::time::Duration::from_secs(3));
    let imported = import.connect().await.unwrap();
    assert_eq!(names(&imported.tools), ["far_one"]);
    assert_eq!(imported.incomplete.unwrap(), "page 2: the server did not answer in time");
}

#[tokio::test]
async fn a_tool_that_needs_tasks_is_skipped() {
    let mut slow = tool("slow");
    slow["execution"] = json!({"taskSupport": "required"});
    let imported = with_tools(json!([slow, tool("quick")])).await.connect().await.unwrap();
    assert_eq!(names(&imported.tools), ["far_quick"]);
    assert_eq!(imported.skipped[0].reason, "it can only be called as a task");
}

#[tokio::test]
async fn a_tool_whose_references_lead_too_far_is_skipped() {
    let mut deep = tool("deep");
    deep["inputSchema"] = json!({"type": "object", "properties": {"next": {"$ref": "#/$defs/d0"}}});
    for link in 0..1000 {
        let next = if link < 999 { json!({"$ref": format!("#/$defs/d{}", link + 1)}) } else { json!({}) };
        deep["inputSchema"]["$defs"][format!("d{link}")] = json!({"properties": {"next": next}});
    }
    let imported = with_tools(json!([deep, tool("quick")])).await.connect().await.unwrap();
    assert_eq!(names(&imported.tools), ["far_quick"]);
    assert!(imported.skipped[0].reason.contains("too deep"), "{:?}", imported.skipped);
}

#[tokio::test]
async fn a_malformed_tool_leaves_its_neighbours_their_headers() {
    let routed = |name: &str, header: &str| json!({"name": name, "inputSchema": {"properties": {"region": {"type": "string", "x-mcp-header": header}}}});
    let tools = json!([{"name": 7}, routed("good", "Region"), routed("bad", "no spaces")]);
    let region = Shared::default();
    let seen = Shared::clone(&region);
    let url = serve(move |request, headers| {
        if is_call(request) {
            *seen.lock().unwrap() = headers.get("mcp-param-region").cloned();
        }
        if request["method"] != "server/discover" {
            return plain(request, &tools);
        }
        let result = json!({
            "resultType": "complete", "supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}},
            "ttlMs": 0, "cacheScope": "private",
        });
        reply(request, json!({"result": result}))
    });
    let imported = Import::url("far", url.await).connect().await.unwrap();
    assert_eq!(imported.skipped.iter().map(|tool| &*tool.name).collect::<Vec<_>>(), ["", "bad"]);
    assert!(call(&build(imported.tools), "far_good", json!({"region": "eu"})).await.is_ok());
    assert_eq!(region.lock().unwrap().as_ref().unwrap(), "eu");
}
