//! Builds the schema of a tool's result: the ok/error union.

use schemars::generate::Contract;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::codec::write::{Envelope, ResultType};
use crate::json;
use crate::schema::{self, Keywords};

/// A success type, described.
pub(crate) struct Described {
    /// The published ok/error union.
    pub(crate) union: Value,
    /// Its success half, in the exact form.
    pub(crate) exact_success: Value,
    /// Where the type's value goes.
    pub(crate) envelope: Envelope,
}

pub(crate) fn describe(returns: ResultType) -> Described {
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
    let definitions = definitions.map(|definitions| json!({"$defs": definitions}));
    let union = union(&schema::publish(&success), definitions.clone());
    schema::merge(&mut success, definitions.unwrap_or_default());
    Described { union, exact_success: success, envelope }
}

/// The success half of `union`, with the definitions that it refers to.
pub(crate) fn success(union: &Value) -> Value {
    let mut success = union["oneOf"][0].clone();
    if let (Some(success), Some(definitions)) = (success.as_object_mut(), union.get("$defs")) {
        success.insert("$defs".to_owned(), definitions.clone());
    }
    success
}

/// A union without the parts that all tools share.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OwnResult {
    Nothing,
    Content,
    /// The schema of what goes under `result`.
    Value(Keywords),
    /// The schema of the object whose fields go beside `ok`.
    Fields(Keywords),
}

impl OwnResult {
    /// The shortest form that gives `union` back, if any does.
    pub(crate) fn of(union: &Value) -> Option<Self> {
        let mut fields = success(union);
        let mut value = fields["properties"]["result"].clone();
        if let Some(definitions) = union.get("$defs") {
            schema::merge(&mut value, json!({"$defs": definitions}));
        }
        json::take(fields.get_mut("properties")?, "ok");
        fields.get_mut("required")?.as_array_mut()?.retain(|name| name != "ok");
        let keywords = |schema: &Value| schema.as_object().cloned().unwrap_or_default();
        let forms =
            [Self::Nothing, Self::Content, Self::Value(keywords(&value)), Self::Fields(keywords(&fields))];
        forms.into_iter().find(|form| form.clone().into_union() == *union)
    }

    pub(crate) fn into_union(self) -> Value {
        let (success, definitions) = match self {
            Self::Nothing => (half(true), None),
            Self::Content => return describe(ResultType::of::<crate::Content>()).union,
            Self::Value(mut value) => {
                let definitions = value.shift_remove("$defs");
                (under_result(value.into()), definitions)
            }
            Self::Fields(mut fields) => {
                let definitions = fields.shift_remove("$defs");
                let mut success = half(true);
                schema::merge(&mut success, fields.into());
                (success, definitions)
            }
        };
        union(&success, definitions.map(|definitions| json!({"$defs": definitions})))
    }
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
