//! The arguments that a schema marks with `x-mcp-header`, which an HTTP client repeats in headers.

use rmcp::model::JsonObject;
use serde_json::Value;

use super::Server;
use super::listing::Entry;
use crate::json;

impl Server {
    /// The arguments that an HTTP client repeats in headers. rmcp compares the two, so it must still see these.
    pub(super) fn arguments_in_headers(&self, tool: &str, arguments: &str) -> JsonObject {
        let registry = self.registry.borrow();
        match Entry::named(&registry, tool) {
            Some(entry) if entry.names_a_header => {
                in_headers(entry.tool.input_schema.get("properties"), arguments)
            }
            _ => JsonObject::new(),
        }
    }
}

fn in_headers(properties: Option<&Value>, object: &str) -> JsonObject {
    let mut kept = JsonObject::new();
    let Some(properties) = properties.filter(|properties| names_a_header(properties)) else { return kept };
    for member in json::members(object) {
        let Some(schema) = properties.get(&*member.name) else { continue };
        if member.text.starts_with('{') {
            kept.insert(member.name.into(), in_headers(schema.get("properties"), member.text).into());
        } else if schema.get("x-mcp-header").is_some() && !member.text.starts_with('[') {
            kept.insert(member.name.into(), serde_json::from_str(member.text).unwrap_or_default());
        }
    }
    kept
}

/// Whether one of `properties` is to be repeated in a header.
pub(super) fn names_a_header(properties: &Value) -> bool {
    let mut schemas = properties.as_object().into_iter().flat_map(JsonObject::values);
    schemas.any(|schema| {
        schema.get("x-mcp-header").is_some() || schema.get("properties").is_some_and(names_a_header)
    })
}
