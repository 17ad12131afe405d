//! Builds the schema of a tool's result: the ok/error union.

use schemars::generate::Contract;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::codec::write::{Envelope, ResultType};
use crate::json::{self, Lookup};
use crate::schema::{self, Keywords};

/// A success type, described.
pub(crate) struct Described {
    /// The success half of the ok/error union, with the definitions that it refers to, in the exact form.
    pub(crate) exact_success: Value,
    /// The same, published.
    pub(crate) success: Value,
    /// Where the type's value goes.
    pub(crate) envelope: Envelope,
}

pub(crate) fn describe(returns: ResultType) -> Described {
    let mut generator = schema::generator(Contract::Serialize);
    let raw = (returns.schema)(&mut generator);
    let mut value = schema::exact(raw, generator);
    // The format has no sign, no fractions and no seconds without minutes, all of which jiff writes.
    schema::walk::rewrite(&mut value, &mut |inner| {
        if inner.at("format") == "duration" {
            inner["format"] = "ISO 8601 duration".into();
        }
    });
    let unfolded = value.has("$ref").then(|| schema::unfold(&value, &value));
    let definitions = json::take(&mut value, "$defs");

    let top = unfolded.as_ref().unwrap_or(&value);
    let is_taken = |name: &str| top.at("properties").has(name);
    let (mut exact_success, envelope) = if value.at("type") == "null" {
        (half(true), Envelope::Omitted)
    } else if schema::is_struct(top) && !is_taken("ok") && !is_taken("error") {
        let mut success = beside_ok(unfolded.unwrap_or(value));
        json::take(&mut success, "$defs");
        (success, Envelope::Beside)
    } else {
        (under_result(value), Envelope::UnderResult)
    };
    add_definitions(&mut exact_success, definitions);
    Described { success: schema::publish(&exact_success), exact_success, envelope }
}

/// The ok/error union around `success`, whose definitions move to the top.
pub(crate) fn union(mut success: Value) -> Value {
    let definitions = json::take(&mut success, "$defs");
    let mut failure = half(false);
    schema::merge(&mut failure, json!({"properties": {"error": error()}, "required": ["error"]}));
    let mut union = json::object([("type", "object".into()), ("oneOf", vec![success, failure].into())]);
    add_definitions(&mut union, definitions);
    union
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
        let (mut success, definitions) = match self {
            Self::Nothing => (half(true), None),
            Self::Content => (describe(ResultType::of::<crate::Content>()).success, None),
            Self::Value(mut value) => {
                let definitions = value.shift_remove("$defs");
                (under_result(value.into()), definitions)
            }
            Self::Fields(mut fields) => {
                let definitions = fields.shift_remove("$defs");
                (beside_ok(fields.into()), definitions)
            }
        };
        add_published_definitions(&mut success, definitions);
        union(success)
    }
}

/// The success half for a schema that is given at run time, whose value goes under `result`.
pub(crate) fn of_schema(mut value: Value) -> Value {
    schema::inline(&mut value);
    // Moved under `result`, a reference only still holds if it points into `$defs`.
    let would_dangle =
        |inner: &Value| inner["$ref"].as_str().is_some_and(|reference| !reference.starts_with("#/$defs/"));
    if schema::walk::any(&value, would_dangle) || schema::validator::compile(&value).is_err() {
        value = json!({});
    }
    json::take(&mut value, "$schema");
    let definitions = json::take(&mut value, "$defs");
    let mut success = under_result(value);
    add_published_definitions(&mut success, definitions);
    success
}

fn add_definitions(schema: &mut Value, definitions: Option<Value>) {
    if let Some(definitions) = definitions {
        schema["$defs"] = definitions;
    }
}

fn add_published_definitions(schema: &mut Value, definitions: Option<Value>) {
    if let Some(definitions) = definitions {
        schema::merge(schema, schema::publish(&json::object([("$defs", definitions)])));
    }
}

fn beside_ok(object: Value) -> Value {
    let mut success = half(true);
    schema::merge(&mut success, object);
    success
}

fn under_result(value: Value) -> Value {
    beside_ok(json::object([
        ("properties", json::object([("result", value)])),
        ("required", json!(["result"])),
    ]))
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
