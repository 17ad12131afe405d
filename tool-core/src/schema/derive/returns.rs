//! Builds the schema of a tool's result: the ok/error union.

use schemars::generate::Contract;
use serde_json::{Value, json};

use crate::codec::write::{Envelope, ResultType};
use crate::json;
use crate::schema;

/// The published union for a success type, and where that type's value goes.
pub(crate) fn describe(returns: ResultType) -> (Value, Envelope) {
    let mut generator = schema::generator(Contract::Serialize);
    let raw = (returns.schema)(&mut generator);
    let mut value = schema::exact(raw, generator);
    let unfolded = schema::unfold(&value, &value);
    let definitions = json::take(&mut value, "$defs");

    let mut success = half(true);
    let is_taken = |name: &str| unfolded["properties"].get(name).is_some();
    let envelope = if value["type"] == "null" {
        Envelope::Omitted
    } else if schema::is_struct(&unfolded) && !is_taken("ok") && !is_taken("error") {
        schema::merge(&mut success, unfolded);
        json::take(&mut success, "$defs");
        Envelope::Beside
    } else {
        success = under_result(value);
        Envelope::UnderResult
    };
    (
        union(&schema::publish(&success), definitions.map(|definitions| json!({"$defs": definitions}))),
        envelope,
    )
}

/// The union for a schema that is given at run time, whose value goes under `result`.
pub(crate) fn of_schema(mut value: Value) -> Value {
    schema::inline(&mut value);
    // Moved under `result`, a reference only still holds if it points into `$defs`.
    let would_dangle =
        |inner: &Value| inner["$ref"].as_str().is_some_and(|reference| !reference.starts_with("#/$defs/"));
    if schema::walk::any(&value, would_dangle) || schema::validator::compile(&value).is_err() {
        value = json!({});
    }
    json::take(&mut value, "$schema");
    let definitions = json::take(&mut value, "$defs").map(|definitions| json!({"$defs": definitions}));
    union(&under_result(value), definitions)
}

fn under_result(value: Value) -> Value {
    let mut success = half(true);
    schema::merge(&mut success, json!({"properties": {"result": value}, "required": ["result"]}));
    success
}

fn union(success: &Value, definitions: Option<Value>) -> Value {
    let mut failure = half(false);
    schema::merge(&mut failure, json!({"properties": {"error": error()}, "required": ["error"]}));
    let mut union = json!({"type": "object", "oneOf": [success, failure]});
    if let Some(definitions) = definitions {
        schema::merge(&mut union, schema::publish(&definitions));
    }
    union
}

fn half(ok: bool) -> Value {
    json!({
        "type": "object",
        "properties": {"ok": {"type": "boolean", "const": ok}},
        "required": ["ok"],
        "additionalProperties": false,
    })
}

fn error() -> Value {
    json!({
        "type": "object",
        "properties": {
            "code": {"type": "string"},
            "message": {"type": "string"},
            "retryable": {"type": "boolean"},
            "retry_after_ms": {"type": "integer", "minimum": 0},
            "issues": {
                "type": "array",
                "items": {
                    "type": "object",
                    "properties": {"path": {"type": "string"}, "message": {"type": "string"}},
                    "required": ["path", "message"],
                    "additionalProperties": false,
                },
            },
            "details": {},
        },
        "required": ["code", "message", "retryable"],
        "additionalProperties": false,
    })
}
