//! The official clients, and a FastMCP server. `docs/mcp.md` says how to install them.

use std::process::Command;

use arbitrary::Unstructured;
use serde_json::{Value, json};
use tool_core::mcp::Import;
use tool_core::{Block, Context, Effect, Registry};
use tool_core_tests::zoo;

use crate::import::{call, registry};
use crate::outside::{Outside, interop, python};
use crate::servers::{FIXTURE, OVER_HTTP, spawn_http};

/// Calls of each tool of the zoo, with what a direct call gives.
pub async fn zoo_calls(adjust: fn(Value) -> Value) -> Vec<(&'static str, Value, Value)> {
    let keywords = json!({"title": "a", "type": "b", "format": "c", "default": true});
    let mut samples = vec![("keywords", keywords), ("no_arguments", json!({}))];
    let mut state = 1_u64;
    let mut byte = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 56) as u8
    };
    for (name, sampler) in zoo::SAMPLERS {
        for _ in 0..4 {
            let bytes: Vec<u8> = (0..160).map(|_| byte()).collect();
            samples.push((name, json!({"value": adjust(sampler(&mut Unstructured::new(&bytes)).unwrap())})));
        }
    }
    let (registry, mut calls) = (Registry::builder().tools(zoo::tools()).build().unwrap(), Vec::new());
    for (name, arguments) in samples {
        let outcome = registry.call(name, &arguments.to_string(), &Context::new()).await;
        assert!(outcome.is_ok(), "{name}: {outcome:?}");
        calls.push((name, arguments, outcome.to_value()));
    }
    calls
}

/// `value`, with only such numbers as JavaScript passes on unchanged.
fn for_javascript(value: Value) -> Value {
    match value {
        Value::Number(number) => match number.as_f64().unwrap() {
            large if large.abs() >= 2_f64.powi(53) => json!((large % 2_f64.powi(53)) as i64),
            _ => number.into(),
        },
        Value::Array(items) => items.into_iter().map(for_javascript).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, value)| (key, for_javascript(value))).collect()
        }
        other => other,
    }
}

async fn lists_and_calls_the_zoo(client: Outside, adjust: fn(Value) -> Value) {
    let samples = zoo_calls(adjust).await;
    let payment = json!({"to": "Bob", "cents": 250});
    let mut calls = vec![
        json!({"name": "sold_out", "arguments": {}}),
        json!({"name": "count", "arguments": {"steps": "many"}}),
        json!({"name": "missing", "arguments": {}}),
        json!({"name": "pay", "arguments": payment, "answer": "decline"}),
        json!({"name": "pay", "arguments": payment, "answer": "accept"}),
        json!({"name": "books", "arguments": {}}),
        json!({"name": "picture", "arguments": {}}),
    ];
    calls.extend(samples.iter().map(|(name, arguments, _)| json!({"name": name, "arguments": arguments})));

    let (_server, url) = spawn_http(OVER_HTTP).await;
    for server in [json!([FIXTURE, "serve"]), json!(url)] {
        let (tools, results) = client.run(server, &calls);
        assert!(zoo::tools().definitions().iter().all(|tool| tools.iter().any(|name| name == tool.name())));
        let [sold_out, invalid, missing, declined, accepted, books, picture, echoes @ ..] = &results[..]
        else {
            panic!("{results:?}")
        };
        assert_eq!(
            [&sold_out["code"], &invalid["code"], &declined["code"]],
            ["SOLD_OUT", "VALIDATION_ERROR", "DECLINED"]
        );
        assert_eq!(missing["protocol_error"], -32602);
        assert_eq!(accepted["questions"], json!(["Pay 250 cents to Bob?"]));
        assert_eq!(accepted["structured"]["result"], "250 to Bob");
        assert_eq!(books["structured"]["payments"], 1);
        assert_eq!(picture["blocks"], json!(["text", "image", "audio", "resource", "resource"]));
        for ((name, _, expected), echo) in samples.iter().zip(echoes) {
            assert!(
                jsonschema::json::cmp::equal(&echo["structured"], expected),
                "{name}: {echo} is not {expected}"
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs Python's mcp package"]
async fn the_python_client_calls_the_zoo_on_both_generations() {
    lists_and_calls_the_zoo(Outside::OlderPython, |value| value).await;
    lists_and_calls_the_zoo(Outside::NewestPython, |value| value).await;
}

#[tokio::test]
#[ignore = "needs the TypeScript SDK"]
async fn the_typescript_client_calls_the_zoo() {
    lists_and_calls_the_zoo(Outside::TypeScript, for_javascript).await;
}

#[tokio::test]
#[ignore = "needs FastMCP"]
async fn the_tools_of_a_fastmcp_server_are_imported_and_called() {
    let mut command = Command::new(python());
    command.arg(interop("fastmcp_server.py"));
    let registry =
        registry(Import::command("py", command).timeout(std::time::Duration::from_secs(180))).await;
    let names: Vec<_> = registry.definitions().iter().map(|tool| tool.name().to_owned()).collect();
    assert_eq!(names, ["py_add", "py_ship", "py_draw", "py_refuse", "py_die"]);
    assert_eq!(registry.definition("py_add").unwrap().effect(), Effect::Mutating);

    assert_eq!(
        call(&registry, "py_add", json!({"a": 2, "b": "3"})).await.to_value()["result"],
        json!({"result": 5})
    );
    let shipped = call(&registry, "py_ship", json!({"parcel": {"city": "Oslo", "kilos": 2}})).await;
    assert_eq!(shipped.to_value()["result"], json!({"city": "Oslo", "cents": 1000}));
    let heavy = call(&registry, "py_ship", json!({"parcel": {"city": "Oslo", "kilos": 31}})).await;
    assert_eq!(heavy.to_value()["error"]["issues"][0]["path"], "parcel.kilos");
    let drawn = call(&registry, "py_draw", json!({})).await;
    assert_eq!(drawn.content().unwrap().blocks(), [Block::image("image/png", b"png")]);
    assert_eq!(
        call(&registry, "py_refuse", json!({})).await.to_value()["error"],
        json!({"code": "TOOL_ERROR", "message": "Not today.", "retryable": false})
    );
    assert_eq!(call(&registry, "py_die", json!({})).await.code(), Some("OUTCOME_UNKNOWN"));
}
