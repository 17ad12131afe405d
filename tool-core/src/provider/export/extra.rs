//! What some providers take of a tool besides its name, description and parameters.

use serde_json::{Value, json};

use crate::json::{items, take};
use crate::provider::Provider;
use crate::provider::dialect::Dialect;
use crate::schema::{self, validator};
use crate::{Definition, Returns};

/// One more field of a listed tool.
#[derive(Debug)]
pub(super) struct Extra {
    pub(super) field: &'static str,
    pub(super) value: Value,
}

/// `parameters` is the schema that goes out.
pub(super) fn extra(tool: &Definition, parameters: &Value, dialect: Dialect) -> Option<Extra> {
    let (field, value) = match dialect.provider {
        Provider::OpenAiResponses => ("output_schema", output_schema(tool, dialect)?),
        Provider::Gemini => ("responseJsonSchema", output_schema(tool, dialect)?),
        Provider::Anthropic => ("input_examples", examples(tool, parameters)?),
        Provider::OpenAiChat | Provider::Bedrock => return None,
    };
    Some(Extra { field, value })
}

/// The schema of a success, opened so that an error fits it too. `None` if it would tell the model nothing.
fn output_schema(tool: &Definition, dialect: Dialect) -> Option<Value> {
    let mut success = tool.success_schema().filter(|_| tool.result_kind() == Returns::Json)?;
    let says_something = |value: &Value| {
        value.as_object().is_some_and(|keywords| !keywords.is_empty()) && value["type"] != "null"
    };
    if !schema::properties(&success).any(|(name, value)| name != "ok" && says_something(value)) {
        return None;
    }
    success["properties"]["ok"] = json!({"type": "boolean"});
    success["required"] = json!(["ok"]);
    take(&mut success, "additionalProperties");
    let (converted, _) = Dialect { is_strict: false, ..dialect }.convert(&success).ok()?;
    Some(converted)
}

/// The examples of a whole call. Anthropic refuses one that does not fit the schema.
fn examples(tool: &Definition, parameters: &Value) -> Option<Value> {
    let given = items(&tool.parameters()["examples"]);
    if given.is_empty() {
        return None;
    }
    let validator = validator::compile(parameters).ok()?;
    let fitting: Vec<Value> = given.iter().filter(|example| validator.is_valid(example)).cloned().collect();
    (!fitting.is_empty()).then(|| fitting.into())
}
