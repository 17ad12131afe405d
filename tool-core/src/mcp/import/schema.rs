//! Fits another server's input schema for checking calls, so that it takes what the server takes.

use serde_json::{Value, json};

use crate::json::{self, text::code};
use crate::schema::{self, validator, walk};

const TIME: &str = r"\d{2}:\d{2}(:\d{2}(\.\d+)?)?([Zz]|[+-]\d{2}(:?\d{2})?)?$";

/// `sent`, without the common mistakes that would make it invalid or stricter than its server.
pub(super) fn repaired(sent: &Value) -> Value {
    let mut root = if sent.is_null() { json!({}) } else { sent.clone() };
    walk::rewrite(&mut root, &mut |node| {
        if let Some(keywords) = node.as_object_mut() {
            // Go and Java write what is absent as null.
            keywords.retain(|keyword, value| {
                !value.is_null() || ["default", "const"].contains(&keyword.as_str())
            });
        }
        // PHP writes an empty object as a list.
        if node["properties"].as_array().is_some_and(Vec::is_empty) {
            node["properties"] = json!({});
        }
        lift_required(node);
        repair_pattern(node);
        allow_local_time(node);
    });
    root
}

/// Draft 3 has `"required": true` on the property itself.
fn lift_required(node: &mut Value) {
    let marked = schema::properties(node).filter(|(_, property)| property["required"] == true);
    let mut names: Vec<Value> = marked.map(|(name, _)| json!(name)).collect();
    if node["required"].is_boolean() {
        json::take(node, "required");
    }
    names.retain(|name| !json::items(&node["required"]).contains(name));
    if !names.is_empty() {
        names.extend(json::take_list(node, "required"));
        node["required"] = names.into();
    }
}

/// A pattern that we cannot run is left to the server, and told to the model.
fn repair_pattern(node: &mut Value) {
    let compiles = |pattern: &str| validator::compile(&json!({"pattern": pattern})).is_ok();
    let Some(pattern) = node["pattern"].as_str().filter(|pattern| !compiles(pattern)).map(str::to_owned)
    else {
        return;
    };
    // JavaScript reads the hyphen of `[\w-.]` as itself.
    let escaped = pattern.replace(r"\w-", r"\w\-").replace(r"\d-", r"\d\-").replace(r"\s-", r"\s\-");
    if compiles(&escaped) {
        node["pattern"] = escaped.into();
    } else {
        json::take(node, "pattern");
        schema::add_to_description(node, &format!("Must match {}.", code(&pattern)));
    }
}

/// These formats demand a time zone, but Python's servers publish them for types that take a time without one.
fn allow_local_time(node: &mut Value) {
    let (pattern, example) = match node["format"].as_str() {
        Some("date-time") => (format!(r"^\d{{4}}-\d{{2}}-\d{{2}}[Tt ]{TIME}"), "2026-01-31T09:30:00Z"),
        Some("time") => (format!("^{TIME}"), "09:30:00"),
        _ => return,
    };
    json::take(node, "format");
    schema::add_to_description(node, &format!("In ISO 8601, such as {example}."));
    if node.get("pattern").is_none() {
        node["pattern"] = pattern.into();
    }
}
