//! Says what an exact schema says in the words that every client accepts.

use serde_json::{Value, json};

use super::{types, validator, walk};
use crate::json::text::listed;
use crate::json::{Lookup, entries, items, take, take_list};

/// The order in which a person writes keywords. Others go where `*` is.
const ORDER: &[&str] = &[
    "$ref",
    "type",
    "const",
    "enum",
    "format",
    "pattern",
    "minimum",
    "exclusiveMinimum",
    "maximum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "items",
    "minItems",
    "maxItems",
    "uniqueItems",
    "properties",
    "required",
    "patternProperties",
    "additionalProperties",
    "oneOf",
    "anyOf",
    "*",
    "default",
    "examples",
    "deprecated",
    "description",
    "$defs",
];

/// `exact` with its keywords in the usual order, and tuples and unchecked formats put into words.
pub fn publish(exact: &Value) -> Value {
    let mut schema = exact.clone();
    walk::rewrite(&mut schema, &mut |schema| {
        super::derive::hidden::remove(schema);
        spell_out_format(schema);
        spell_out_tuple(schema);
        for keyword in ["$schema", "readOnly", "writeOnly"] {
            take(schema, keyword);
        }
        if schema.at("required").as_array().is_some_and(Vec::is_empty) {
            take(schema, "required");
        }
        if types(schema).any(|name| name == "array") && !schema.has("items") {
            schema["items"] = json!({});
        }
        sort(schema);
    });
    schema
}

/// Appends `text` to the description: a sentence on the same line, a list on the next.
pub fn add_to_description(schema: &mut Value, text: &str) {
    if text.is_empty() {
        return;
    }
    schema["description"] = match schema.at("description").as_str() {
        None | Some("") => text.into(),
        Some(own) if own.contains('\n') || text.starts_with("- ") => format!("{own}\n{text}").into(),
        Some(own) => format!("{own} {text}").into(),
    };
}

fn spell_out_format(schema: &mut Value) {
    if let Some(format) = schema.at("format").as_str().map(str::to_owned)
        && !validator::checks_format(&format)
    {
        take(schema, "format");
        // A number's format is the width of its Rust type, which is enforced and is noise to a model.
        if types(schema).any(|name| name == "string") {
            let example = match format.as_str() {
                "partial-date-time" => "a date and time without a zone, such as 2030-12-31T23:59:00",
                "partial-time" => "a time without a zone, such as 23:59:00",
                "ip" => "an IPv4 or IPv6 address",
                other => other,
            };
            add_to_description(schema, &format!("Format: {example}."));
        }
    }
}

/// Neither spelling of a tuple travels, so it becomes a list of fixed length.
fn spell_out_tuple(schema: &mut Value) {
    if !schema.has("prefixItems") {
        return;
    }
    let positions: Vec<Value> = take_list(schema, "prefixItems").iter().map(publish).collect();
    let mut kinds: Vec<&Value> = Vec::new();
    for kind in positions.iter().flat_map(|position| match items(&position["anyOf"]) {
        // A union with a description stays whole, or the description would be lost.
        branches @ [_, ..] if position.get("description").is_none() => branches,
        _ => std::slice::from_ref(position),
    }) {
        if !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    match kinds[..] {
        [] => {}
        [only] => schema["items"] = only.clone(),
        _ => schema["items"] = json!({"anyOf": kinds}),
    }
    if positions.iter().any(|position| *position != positions[0]) {
        let names = positions.iter().map(|position| match listed(types(position), "or") {
            untyped if untyped.is_empty() => "a value".to_owned(),
            name => name,
        });
        add_to_description(schema, &format!("In order: {}.", names.collect::<Vec<_>>().join(", ")));
    }
}

fn sort(schema: &mut Value) {
    let position = |keyword: &str| ORDER.iter().position(|known| *known == keyword);
    let rank = |keyword: &str| position(keyword).or_else(|| position("*")).unwrap_or_default();
    if !entries(schema).is_sorted_by_key(|(keyword, _)| rank(keyword))
        && let Value::Object(keywords) = schema
    {
        let mut sorted: Vec<_> = std::mem::take(keywords).into_iter().collect();
        sorted.sort_by_cached_key(|(keyword, _)| rank(keyword));
        keywords.extend(sorted);
    }
}

/// Writes each `true` or `false` directly inside `schema` as an object, unless it opens or closes `schema`.
/// One `true` where a schema belongs makes some clients drop every tool.
pub fn replace_booleans(schema: &mut Value) {
    for child in walk::children_mut(schema) {
        if !matches!(child.keyword, "additionalProperties" | "unevaluatedProperties") {
            make_object(child.schema);
        }
    }
}

pub(super) fn make_object(schema: &mut Value) {
    if !schema.is_object() {
        *schema = if *schema == false { json!({"not": {}}) } else { json!({}) };
    }
}
