//! What can be strict, and what happens to the rest.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};
use tool_core::provider::Provider::*;
use tool_core::{Context, Tool, agent_tool, tools};

use crate::rules::assert_accepted;
use crate::script::{declared, response, send, view};
use crate::support::{echo, issues, registry};

/// Starts a container.
#[agent_tool(read_only)]
async fn launch(env: HashMap<String, String>, ports: BTreeSet<u16>, note: Option<String>) -> String {
    format!("{env:?} {ports:?} {note:?}")
}

/// Searches the books.
#[agent_tool(read_only)]
async fn search(#[arg(max_len = 50000)] q: String, year: Option<u16>, owner: Option<String>) -> String {
    format!("{} {year:?} {owner:?}", q.len())
}

fn taking(name: &str, value: Value) -> Tool {
    echo(name, json!({"properties": {"a": value}}))
}

#[test]
fn a_map_goes_out_open_and_non_strict_beside_strict_tools() {
    let view = view(tools![launch, search]);
    for provider in [OpenAiChat, OpenAiResponses, Anthropic, Bedrock] {
        let export = view.export_strict(provider);
        let [loose] = export.not_strict() else { panic!("{:?}", export.not_strict()) };
        assert_eq!((&*loose.tool, &*loose.reason), ("launch", "`env` takes keys that it does not list"));
        let tools = declared(provider, &export);
        assert_eq!(tools[0].schema["properties"]["env"]["additionalProperties"], json!({"type": "string"}));
        assert!(tools[0].strict != Some(true) && tools[1].strict == Some(true));
    }
}

#[test]
fn each_reason_is_given_only_where_it_applies() {
    let deep = (0..10).fold(json!({"type": "string"}), |inner, _| json!({"type": "array", "items": inner}));
    for (value, openai, anthropic) in [
        (json!({}), "`a` takes any JSON value", "`a` takes any JSON value"),
        (json!({"type": ["string", "null"]}), "`a` tells null from absent", ""),
        (json!({"$ref": "#"}), "", "it has a recursive type, or one too large to write out"),
        (json!({"enum": ["5\""]}), "`a` has a quote or a line break in a key or an enum value", ""),
        (json!({"enum": Vec::from_iter(0..1000)}), "it has more than 1000 enum values", ""),
        (deep, "it has more than 10 levels", ""),
    ] {
        let view = view([taking("tool", value)]);
        let reason = |provider| -> String {
            view.export_strict(provider).not_strict().iter().map(|loose| &*loose.reason).collect()
        };
        assert_eq!([reason(OpenAiResponses), reason(Anthropic)], [openai, anthropic]);
    }
}

#[test]
fn tools_that_fit_alone_share_the_budget_of_a_request() {
    let five = |value: Value| -> Value {
        ["a", "b", "c", "d", "e"].map(|name| (name, value.clone())).into_iter().collect()
    };
    let unions = five(json!({"type": ["integer", "string"]}));
    for (schema, count, fit, reason) in [
        (json!({"properties": five(json!({"type": "integer"}))}), 5, 4, "24 optional parameters"),
        (
            json!({"properties": unions, "required": ["a", "b", "c", "d", "e"]}),
            4,
            3,
            "16 union-typed parameters",
        ),
        (json!({}), 21, 20, "20 strict tools"),
    ] {
        let view = view((0..count).map(|number| echo(&format!("t{number:02}"), schema.clone())));
        assert_accepted(&view);
        assert!(view.export_strict(OpenAiResponses).not_strict().is_empty());
        for provider in [Anthropic, Bedrock] {
            let export = view.export_strict(provider);
            let [loose] = export.not_strict() else { panic!("{:?}", export.not_strict()) };
            assert_eq!(loose.tool, format!("t{fit:02}"));
            assert_eq!(loose.reason, format!("a request takes at most {reason}"));
            assert!(view.clone().names([&loose.tool]).export_strict(provider).not_strict().is_empty());
        }
    }
}

#[test]
fn a_bound_that_cannot_be_sent_is_described_and_still_enforced() {
    let registry = registry(tools![search]);
    for provider in [OpenAiChat, Anthropic, Gemini, Bedrock] {
        let export = registry.view(&Context::new()).export_strict(provider);
        let q = &declared(provider, &export)[0].schema["properties"]["q"];
        assert_eq!(*q, json!({"type": "string", "description": "Maximum length: 50000."}));
        assert_eq!(issues(&send(&registry, provider, &export, &json!({"q": "x".repeat(50001)}))).len(), 1);
    }
}

#[test]
fn null_stands_for_absent_and_a_placeholder_does_not() {
    let registry = registry(tools![search]);
    let view = registry.view(&Context::new());
    for provider in [OpenAiChat, OpenAiResponses] {
        assert_eq!(declared(provider, &view.export(provider))[0].strict, Some(false));
        let export = view.export_strict(provider);
        assert_eq!(
            declared(provider, &export)[0].schema["properties"]["year"]["type"],
            json!(["integer", "null"])
        );
        let result = |sent: Value| send(&registry, provider, &export, &sent).to_value()["result"].clone();
        assert_eq!(result(json!({"q": "x", "year": null, "owner": null})), "1 None None");
        assert_eq!(result(json!({"q": "x", "year": 0, "owner": ""})), r#"1 Some(0) Some("")"#);
    }
}

#[test]
fn dropping_nulls_keeps_long_numbers_and_repeated_keys() {
    let number = json!({"type": "number"});
    let export =
        view([echo("sum", json!({"properties": {"a": number, "b": number}}))]).export_strict(OpenAiChat);
    let mut body = response(OpenAiChat, "t", &[("sum", json!({}))]);
    body["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] =
        json!(r#"{"a": 1, "b": null, "a": 123456789012345678901234567890}"#);
    assert_eq!(
        export.read(&body).unwrap().calls[0].arguments,
        r#"{"a":1,"a":123456789012345678901234567890}"#
    );
}

#[test]
fn nulls_are_dropped_at_any_depth_and_a_cycle_of_references_ends() {
    let read = |schema: Value, sent: Value| {
        let export =
            tool_core::provider::Export::new(OpenAiChat, [crate::foreign::definition(&schema)], true);
        assert!(export.not_strict().is_empty());
        export.read(&response(OpenAiChat, "t", &[("tool", sent)])).unwrap().calls.remove(0).arguments
    };
    let nested = |innermost| (0..120).fold(innermost, |inner, _| json!({"a": inner}));
    let list = json!({"properties": {"a": {"$ref": "#"}}});
    assert_eq!(read(list, nested(json!({"a": null}))), nested(json!({})).to_string());
    let again = json!({"$ref": "#/properties/a"});
    let cycle = json!({"properties": {"a": {"anyOf": [again, again, {"type": "string"}]}}});
    assert_eq!(read(cycle, json!({"a": "null"})), r#"{"a":"null"}"#);
}

#[test]
fn the_lint_names_the_tools_that_cannot_be_strict() {
    let mut definitions = tools![launch, search].definitions();
    let others = [taking("tree", json!({"$ref": "#"})), taking("allowed", json!({})).allow(["not-strict"])];
    definitions.extend(others.iter().map(|tool| tool.definition().clone()));
    let lint = tool_core::review::lint(&definitions);
    let found: Vec<_> = lint
        .findings
        .iter()
        .filter(|finding| finding.rule == "not-strict")
        .map(|finding| &finding.message)
        .collect();
    assert_eq!(
        found,
        [
            "it cannot use OpenAI's strict mode: `env` takes keys that it does not list",
            "it cannot use Anthropic's strict mode: it has a recursive type, or one too large to write out",
        ]
    );
}
