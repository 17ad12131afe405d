//! Ollama reads a schema into a type with a few fields, and the model never sees the other keywords.

use serde_json::{Value, json};

use super::keywords::describe_together;
use crate::json;
use crate::schema::{self, walk};

/// The keywords that reach the model. The root also keeps its `$defs`, but loses its description.
pub(super) const KEPT: &[&str] = &["type", "description", "enum", "items", "anyOf", "properties", "required"];

/// The most bytes that writing out definitions may add.
const MOST_COPIED: usize = 20_000;

/// Leaves no `$ref` and no `additionalProperties`, each of which would vanish.
pub(super) fn spell_out(root: &mut Value) {
    let source = root.clone();
    let definitions = json::take(root, "$defs");
    unfold_once(root, &source, &mut { MOST_COPIED });
    if let Some(definitions) = definitions {
        root["$defs"] = definitions;
    }
    walk::rewrite(root, &mut |inner| {
        if let Some(Value::String(reference)) = json::take(inner, "$ref") {
            if let Some(kind) = schema::resolve(&source, &reference).and_then(|target| target.get("type")) {
                schema::merge(inner, json!({"type": kind}));
            }
            schema::add_to_description(inner, &format!("Has the form of {reference}."));
        }
        match inner.get("additionalProperties") {
            Some(Value::Object(_)) => describe_together(inner, &["additionalProperties"]),
            _ => drop(json::take(inner, "additionalProperties")),
        }
    });
}

/// Writes out the first level of each recursive type, as many chat templates do not show `$defs`.
fn unfold_once(schema: &mut Value, source: &Value, bytes_left: &mut usize) {
    match schema::target(schema, source) {
        Some(target) if *bytes_left > 0 => {
            *bytes_left = bytes_left.saturating_sub(target.to_string().len());
            json::take(schema, "$ref");
            schema::merge(schema, target.clone());
        }
        _ => {
            for child in walk::children_mut(schema) {
                unfold_once(child.schema, source, bytes_left);
            }
        }
    }
}

/// Moves the description of the arguments as a whole into that of `tool`, which is in any API's form.
pub(in crate::provider) fn lift_description(tool: &mut Value) {
    let tool = if tool.get("function").is_some() { &mut tool["function"] } else { tool };
    let of_arguments = ["parameters", "input_schema"]
        .into_iter()
        .find_map(|field| json::take(tool.get_mut(field)?, "description"));
    if let Some(Value::String(text)) = of_arguments {
        schema::add_to_description(tool, &text);
    }
}
