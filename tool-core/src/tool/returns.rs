//! Builds the schema of a tool's result: the ok/error union.

use schemars::generate::Contract;
use serde_json::{Value, json};

use crate::output::{Envelope, Returns};
use crate::schema;

/// The published union for a success type, and where that type's value goes.
pub(super) fn describe(returns: Returns) -> (Value, Envelope) {
    let mut generator = schema::generator(Contract::Serialize);
    let raw = returns(&mut generator);
    let mut value = schema::exact(raw, generator);
    let unfolded = schema::unfold(&value, &value);
    let definitions = schema::take(&mut value, "$defs");

    let mut success = half(true);
    let is_taken = |name: &str| unfolded["properties"].get(name).is_some();
    let envelope = if value["type"] == "null" {
        Envelope::Omitted
    } else if schema::is_struct(&unfolded) && !is_taken("ok") && !is_taken("error") {
        schema::absorb(&mut success, unfolded);
        schema::take(&mut success, "$defs");
        Envelope::Beside
    } else {
        schema::absorb(&mut success, json!({"properties": {"result": value}, "required": ["result"]}));
        Envelope::UnderResult
    };
    (
        union(&schema::publish(&success), definitions.map(|definitions| json!({"$defs": definitions}))),
        envelope,
    )
}

fn union(success: &Value, definitions: Option<Value>) -> Value {
    let mut failure = half(false);
    schema::absorb(&mut failure, json!({"properties": {"error": error()}, "required": ["error"]}));
    let mut union = json!({"type": "object", "oneOf": [success, failure]});
    if let Some(definitions) = definitions {
        schema::absorb(&mut union, schema::publish(&definitions));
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
