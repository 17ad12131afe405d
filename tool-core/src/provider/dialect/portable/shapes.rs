//! One spelling for each type, list and object.

use serde_json::{Value, json};

use super::{impossible, is_impossible, take_constraints};
use crate::json::{self, items, take, take_list, type_of};
use crate::provider::dialect::keywords::{NUMERIC, describe_together};
use crate::schema::{self, add_to_description, has_type, merge};

/// The keywords that say nothing about a value of another type.
const OWNED: [(&[&str], &[&str]); 4] = [
    (&["object"], OF_OBJECTS),
    (&["array"], &["items", "prefixItems", "minItems", "maxItems", "uniqueItems"]),
    (&["string"], &["minLength", "maxLength", "pattern", "format"]),
    (&["number", "integer"], NUMERIC),
];
const OF_OBJECTS: &[&str] = &[
    "properties",
    "required",
    "additionalProperties",
    "patternProperties",
    "minProperties",
    "maxProperties",
];
/// The keywords that can call for keys that `properties` does not list.
const CONDITIONS: &[&str] = &["if", "then", "else", "dependentSchemas", "dependentRequired", "dependencies"];
const UNPORTABLE: &[&str] = &[
    "not",
    "contains",
    "minContains",
    "maxContains",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
    "contentSchema",
];

/// Replaces the spellings of older drafts, boolean schemas and `const`.
pub(super) fn modernise(schema: &mut Value) {
    // A definition from a file may be invalid.
    if let Value::Object(keywords) = schema {
        keywords.retain(|keyword, value| match keyword.as_str() {
            "properties" | "patternProperties" => value.is_object(),
            "required" | "enum" | "anyOf" | "oneOf" | "allOf" | "prefixItems" => value.is_array(),
            "additionalProperties" | "unevaluatedProperties" => value.is_object() || value.is_boolean(),
            _ => true,
        });
    }
    if let Some(value) = take(schema, "const") {
        let is_listed = schema.get("enum").is_none() || items(&schema["enum"]).contains(&value);
        schema["enum"] = is_listed.then_some(value).into_iter().collect();
    }
    for (exclusive, inclusive) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
        if schema[exclusive].is_boolean()
            && take(schema, exclusive) == Some(true.into())
            && let Some(bound) = take(schema, inclusive)
        {
            schema[exclusive] = bound;
        }
    }
    let rest = take(schema, "additionalItems");
    if schema["items"].is_array() {
        schema["prefixItems"] = take_list(schema, "items").into();
        rest.into_iter().for_each(|rest| schema["items"] = rest);
    }
    schema::replace_booleans(schema);
}

/// Rewrites a schema that has no `allOf` or `oneOf`, and says whether any value might fit it.
pub(super) fn simplify(schema: &mut Value) -> bool {
    if schema.get("additionalProperties").is_none()
        && let Some(others) = take(schema, "unevaluatedProperties")
    {
        schema["additionalProperties"] = others;
    }
    if schema.get("type").is_none() && schema.get("enum").is_none() {
        let has_any = |keywords: &[&str]| keywords.iter().any(|keyword| schema.get(keyword).is_some());
        if has_any(&OF_OBJECTS[..4]) {
            schema["type"] = json!("object");
        } else if has_any(&["items", "prefixItems"]) {
            schema["type"] = json!("array");
        }
    }
    let is_possible = narrow(schema);
    if has_type(schema, "object") {
        simplify_object(schema);
    }
    describe_together(schema, CONDITIONS);
    describe_together(schema, UNPORTABLE);
    is_possible
}

fn simplify_object(object: &mut Value) {
    let listed = schema::properties(object).count();
    let wants_other_keys = CONDITIONS.iter().any(|keyword| object.get(keyword).is_some())
        || object["minProperties"].as_f64() > Some(listed as f64)
        || listed == 0 && object.get("propertyNames").is_some();
    if wants_other_keys {
        merge(object, json!({"additionalProperties": true}));
    }
    // Few providers know `patternProperties`, and the others would see an object that takes no keys.
    let patterns: Vec<_> = object["patternProperties"].as_object().into_iter().flatten().collect();
    match patterns[..] {
        [] => {}
        [(pattern, values)] if listed == 0 && items(&object["required"]).is_empty() => {
            let (note, values) = (format!("Keys match {pattern}"), values.clone());
            object["additionalProperties"] = values;
            add_to_description(object, &note);
        }
        _ => {
            describe_together(object, &["patternProperties", "additionalProperties"]);
            object["additionalProperties"] = true.into();
        }
    }
    take(object, "patternProperties");
    let unlisted = match &object["additionalProperties"] {
        Value::Bool(false) => impossible(),
        others @ Value::Object(_) => others.clone(),
        _ => json!({}),
    };
    let required: Value = json::strings(&object["required"]).map(|name| (name, unlisted.clone())).collect();
    if required != json!({}) {
        merge(object, json!({"properties": required}));
    }
}

/// Removes the parts that no value fits, and says whether any value might fit the rest.
pub(super) fn drop_impossible(schema: &mut Value) -> bool {
    if let Some(Value::Array(branches)) = schema.get_mut("anyOf") {
        branches.retain(|branch| !is_impossible(branch));
        return !branches.is_empty();
    }
    if is_impossible(&schema["additionalProperties"]) {
        schema["additionalProperties"] = false.into();
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|_, property| !is_impossible(property));
    }
    let mut lost = Vec::new();
    let required = items(&schema["required"]);
    let listed: Vec<Value> = required
        .iter()
        .filter(|name| name.as_str().is_some_and(|name| schema["properties"].get(name).is_some()))
        .cloned()
        .collect();
    if listed.len() < required.len() {
        schema["required"] = listed.into();
        lost.push("object");
    }
    if has_type(schema, "array") && !simplify_list(schema) {
        lost.push("array");
    }
    let left: Value = schema::types(schema).filter(|kind| !lost.contains(kind)).collect();
    if lost.is_empty() || left == json!([]) {
        return lost.is_empty();
    }
    schema["type"] = left;
    narrow(schema)
}

/// Ends a list where no item fits, or where a tuple does. Says whether it can be long enough.
fn simplify_list(list: &mut Value) -> bool {
    let mut positions = take_list(list, "prefixItems");
    let (fewest, most) = (list["minItems"].as_f64().unwrap_or(0.0), list["maxItems"].as_f64());
    let rest = take(list, "items").unwrap_or(json!({}));
    let is_open_tuple = !positions.is_empty() && rest == json!({}) && fewest <= positions.len() as f64;
    let end = positions.iter().position(is_impossible);
    match end.or((is_impossible(&rest) || is_open_tuple).then_some(positions.len())) {
        Some(end) => {
            positions.truncate(end);
            if most.is_none_or(|most| most > end as f64) {
                list["maxItems"] = end.into();
            }
        }
        None if positions.is_empty() => list["items"] = rest,
        None if most.is_some_and(|most| most <= positions.len() as f64) => {}
        None => {
            positions.push(rest);
            add_to_description(list, "The last position repeats.");
        }
    }
    list["prefixItems"] = positions.into();
    list["maxItems"].as_f64().is_none_or(|most| fewest <= most)
}

pub(in crate::provider::dialect) fn is_of_type(value: &Value, kind: &str) -> bool {
    kind == type_of(value) || kind == "number" && value.is_number()
}

/// Makes `type`, `enum` and the other keywords agree, and says whether any value is left.
fn narrow(schema: &mut Value) -> bool {
    let is_typed = schema.get("type").is_some();
    let mut kinds: Vec<String> = schema::types(schema).map(str::to_owned).collect();
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        if !is_typed {
            let has_fraction = values.iter().any(|value| type_of(value) == "number");
            let number = if has_fraction { "number" } else { "integer" };
            kinds = ["string", number, "boolean", "array", "object", "null"].map(str::to_owned).into();
        }
        values.retain(|value| kinds.iter().any(|kind| is_of_type(value, kind)));
        kinds.retain(|kind| values.iter().any(|value| is_of_type(value, kind)));
    } else if !is_typed {
        return true;
    }
    schema["type"] = if let [only] = &kinds[..] { json!(only) } else { json!(kinds) };
    for (owners, keywords) in OWNED {
        if !owners.iter().any(|owner| has_type(schema, owner)) {
            keywords.iter().for_each(|keyword| drop(take(schema, keyword)));
        }
    }
    !kinds.is_empty()
}

/// Writes `type: [string, null]` as a union of single types.
pub(in crate::provider::dialect) fn split_types(schema: &mut Value) {
    if !schema["type"].is_array() {
        return;
    }
    let mut shared = take_constraints(schema);
    let branches = take_list(&mut shared, "type").into_iter().filter_map(|kind| {
        let mut branch = json!({"type": kind});
        if kind != "null" {
            merge(&mut branch, shared.clone());
        }
        narrow(&mut branch).then_some(branch)
    });
    schema["anyOf"] = branches.collect();
}
