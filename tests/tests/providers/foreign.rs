//! Schemas as other generators write them.

use serde_json::{Map, Value, json};
use tool_core::provider::Provider::*;
use tool_core::provider::{Export, Provider};
use tool_core::{Context, Definition, Tool};

use crate::properties::validator;
use crate::rules::assert_accepted;
use crate::script::{declared, exports, items, send, view};
use crate::support::{data_folder, echo, registry};

/// Schemas, each with arguments that every export must take and some that every export must refuse.
fn cases() -> Map<String, Value> {
    serde_json::from_str(include_str!("../../fixtures/foreign-schemas.json")).unwrap()
}

/// `value` with null for each property that it leaves out, in the first way that fits `schema`.
fn with_nulls(value: &Value, schema: &Value, root: &Value) -> Value {
    if let Some(reference) = schema["$ref"].as_str() {
        return with_nulls(value, root.pointer(&reference[1..]).unwrap(), root);
    }
    match (value, schema["properties"].as_object()) {
        _ if schema["anyOf"].is_array() => {
            let whole = validator(
                &json!({"anyOf": schema["anyOf"], "$defs": root.get("$defs").unwrap_or(&json!({}))}),
            );
            let mut ways = items(&schema["anyOf"]).iter().map(|branch| with_nulls(value, branch, root));
            ways.find(|way| whole.is_valid(way)).unwrap_or(value.clone())
        }
        (Value::Array(list), _) => list.iter().map(|item| with_nulls(item, &schema["items"], root)).collect(),
        (Value::Object(members), Some(properties)) => {
            let names = members.keys().chain(properties.keys());
            names.map(|name| (name, with_nulls(&value[name], &schema["properties"][name], root))).collect()
        }
        _ => value.clone(),
    }
}

#[test]
fn every_export_is_accepted_and_keeps_the_meaning() {
    for (name, case) in cases() {
        let registry = registry([echo(&name, case["schema"].clone())]);
        let view = registry.view(&Context::new());
        assert_accepted(&view);
        for (provider, _, export) in exports(&view) {
            let tool = declared(provider, &export).remove(0);
            let has_nulls = tool.strict == Some(true) && matches!(provider, OpenAiChat | OpenAiResponses);
            let sent = |meant: &Value| match has_nulls {
                true => with_nulls(meant, &tool.schema, &tool.schema),
                false => meant.clone(),
            };
            let (exported, place) =
                (validator(&tool.schema), format!("{name} in {provider:?}: {}", tool.schema));
            for good in items(&case["good"]) {
                assert!(exported.is_valid(&sent(good)), "{good} does not fit {place}");
                let outcome = send(&registry, provider, &export, &sent(good));
                assert_eq!(outcome.to_value()["result"], *good, "{outcome} for {place}");
            }
            for bad in items(&case["bad"]) {
                assert!(!exported.is_valid(&sent(bad)), "{bad} fits {place}");
            }
        }
    }
}

#[test]
fn what_they_become() {
    let view = view(cases().into_iter().map(|(name, case)| echo(&name, case["schema"].clone())));
    insta::assert_snapshot!(crate::exports::lines(OpenAiResponses, &view.export(OpenAiResponses)));
}

#[test]
fn odd_argument_names_go_out_renamed_and_come_back() {
    let long = "n".repeat(70);
    let names = ["filter[id]", "filter(id)", "filter_id_", "", "größe", "$top", &long];
    let properties: Value = names.iter().map(|name| (*name, json!({"type": "integer"}))).collect();
    let registry = registry([echo("find", json!({"properties": properties, "required": names}))]);
    let view = registry.view(&Context::new());
    assert_accepted(&view);
    for (provider, _, export) in exports(&view) {
        let schema = declared(provider, &export).remove(0).schema;
        let sent: Value = schema["properties"].as_object().unwrap().keys().zip(1..).collect();
        let meant: Value = names.into_iter().zip(1..).collect();
        assert_eq!(send(&registry, provider, &export, &sent).to_value()["result"], meant, "{provider:?}");
    }
}

#[test]
fn schemas_that_multiply_when_written_out_stay_small() {
    let to = |number: usize| json!({"$ref": format!("#/$defs/T{number}")});
    let chain = |link: &dyn Fn(Value) -> Value| {
        let mut definitions: Value =
            (0..40).map(|number| (format!("T{number}"), link(to(number + 1)))).collect();
        definitions["T40"] = json!({"type": "string"});
        json!({"properties": {"a": to(0)}, "$defs": definitions})
    };
    let nested = (0..25).fold(json!({"type": "string"}), |inner, _| {
        json!({"type": "array", "items": inner, "anyOf": [{"minItems": 1}, {"maxItems": 0}, {"maxItems": 3}]})
    });
    for schema in [
        chain(&|next| json!({"type": "object", "properties": {"a": next, "b": next}})),
        chain(&|next| json!({"allOf": [next, next], "minLength": 1})),
        json!({"anyOf": vec![json!({"$ref": "#"}); 12]}),
        json!({"properties": {"a": to(0)}, "$defs": {"T0": to(1), "T1": {"allOf": [to(0), to(1)]}}}),
        json!({"properties": {"a": nested}}),
    ] {
        for &provider in Provider::ALL {
            let tools = Export::new(provider, [definition(&schema)], true).tools();
            assert!(json!(tools).to_string().len() < 500_000, "{provider:?} {schema}");
        }
    }
}

pub fn definition(parameters: &Value) -> Definition {
    Definition::from_mcp(&json!({"name": "tool", "inputSchema": parameters}))
}

fn assert_real_tools_accepted(tools: impl Iterator<Item = Tool>) -> usize {
    let (mut count, mut strict) = (0, [0; 2]);
    for view in tools.map(|tool| view([tool])) {
        assert_accepted(&view);
        count += 1;
        for (strict, provider) in strict.iter_mut().zip([OpenAiResponses, Anthropic]) {
            *strict += usize::from(view.export_strict(provider).not_strict().is_empty());
        }
    }
    println!("{count} tools; strict on OpenAI and on Anthropic, each alone: {strict:?}");
    assert!(strict.iter().all(|strict| *strict > count * 8 / 10));
    count
}

#[test]
#[ignore = "needs the data set, in BFCL_DIR"]
fn bfcl_tools_are_accepted() {
    let sets = ["simple_python", "multiple", "parallel", "parallel_multiple"];
    let cases = sets.iter().flat_map(|set| crate::bfcl::read_lines(&format!("BFCL_v4_{set}.json")));
    let functions = cases.flat_map(|case| items(&case["function"]).to_vec());
    assert!(assert_real_tools_accepted(functions.map(|function| crate::bfcl::tool(&function))) > 1000);
}

#[test]
#[ignore = "needs the data set, in GITHUB_MCP_DIR"]
fn github_tools_are_accepted() {
    let definitions = tool_core::review::load(data_folder("GITHUB_MCP_DIR").join("current")).unwrap();
    let tools = || definitions.iter().map(|tool| echo(tool.name(), tool.parameters().clone()));
    assert_eq!(assert_real_tools_accepted(tools()), 117);
    assert_accepted(&view(tools()));
}
