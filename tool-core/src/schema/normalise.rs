//! Rewrites an inlined schema into its exact form: closed structs, plain enums, flat unions.

use schemars::generate::Contract;
use serde_json::{Value, json};

use super::derive::docs;
use super::publish::make_object;
use super::{
    ANNOTATIONS, add_to_description, has_type, is_required, listed_values, merge, properties, types, walk,
};
use crate::json::{Lookup, items, strings, take, take_list};
use crate::vocabulary::patch;

pub(crate) fn normalise(schema: &mut Value, contract: &Contract) {
    make_object(schema);
    let nullable = refuse_null(schema);
    key_unit_variants(schema);
    flatten_unions(schema);
    clean_docs(schema);
    let patches: Vec<String> = properties(schema)
        .filter(|(_, property)| property.has(patch::MARKER))
        .map(|(name, _)| name.clone())
        .collect();
    take(schema, patch::MARKER);
    if let Some(value) = take(schema, "const") {
        schema["enum"] = json!([value]);
    }
    walk::each_child_mut(schema, &mut |keyword, child| {
        let closes = matches!(keyword, "additionalProperties" | "unevaluatedProperties");
        if !(closes && *child == false) {
            normalise(child, contract);
        }
    });
    fold_enum(schema);
    if schema.at("properties").is_object() {
        close(schema);
        if contract.is_deserialize() {
            make_optional(schema, &patches);
        }
    }
    if nullable {
        allow_null(schema);
    }
}

/// Takes `null` out of what `schema` accepts, and says whether it was in.
pub fn refuse_null(schema: &mut Value) -> bool {
    let is_null = |branch: &Value| *branch == json!({"type": "null"});
    if schema.has("anyOf")
        && let Some(Value::Array(branches)) = schema.get_mut("anyOf")
        && branches.len() > 1
        && branches.iter().any(is_null)
    {
        branches.retain(|branch| !is_null(branch));
        if branches.len() == 1 {
            let only = take_list(schema, "anyOf").remove(0);
            merge(schema, only);
            refuse_null(schema);
        }
        return true;
    }
    if !has_type(schema, "null") || types(schema).all(|name| name == "null") {
        return false;
    }
    let others: Vec<&str> = types(schema).filter(|name| *name != "null").collect();
    schema["type"] = if let [only] = others[..] { json!(only) } else { json!(others) };
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    true
}

/// Makes `schema` accept `null` too.
pub fn allow_null(schema: &mut Value) {
    if schema.has("type") {
        if !has_type(schema, "null") {
            schema["type"] = types(schema).chain(["null"]).collect();
            if let Some(Value::Array(values)) = schema.get_mut("enum") {
                values.push(Value::Null);
            }
        }
    } else if let Some(Value::Array(branches)) = schema.get_mut("anyOf") {
        if !branches.iter().any(|branch| has_type(branch, "null")) {
            branches.push(json!({"type": "null"}));
        }
    } else if let Some(reference) = take(schema, "$ref") {
        schema["anyOf"] = json!([{"$ref": reference}, {"type": "null"}]);
    } else if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.push(Value::Null);
    }
}

/// Among an object's other keys, serde writes a unit variant as a key with `null`. schemars leaves it a string.
fn key_unit_variants(schema: &mut Value) {
    let Some(names) = listed_values(schema).filter(|names| names.iter().all(Value::is_string)) else {
        return;
    };
    if schema.at("type") == "object" {
        let keyed = |name: &str| json!({"properties": {name: {"type": "null"}}, "required": [name]});
        schema["oneOf"] = names.iter().filter_map(Value::as_str).map(keyed).collect();
        take(schema, "enum");
        take(schema, "const");
    }
}

/// Leaves one `anyOf`, each of whose branches stands alone.
///
/// A flattened enum shares an object with its parent's fields, and such an object can only be closed once
/// each variant lists those fields too. serde's `oneOf` branches never overlap, so `anyOf` says the same.
fn flatten_unions(schema: &mut Value) {
    if !["anyOf", "oneOf", "allOf"].iter().any(|keyword| schema.has(keyword)) {
        return;
    }
    let mut outer = json!({});
    for keyword in ANNOTATIONS.iter().chain(&["$defs", patch::MARKER]) {
        if let Some(value) = take(schema, keyword) {
            outer[keyword] = value;
        }
    }
    let mut branches = alternatives(schema.take());
    if branches.len() == 1 && branches[0].get("const").is_none() {
        merge(&mut outer, branches.remove(0));
    } else {
        outer["anyOf"] = branches.into();
    }
    *schema = outer;
}

/// The branches of `schema`, with its unions and `allOf` multiplied out. Each has the keywords beside them too.
pub(super) fn alternatives(mut schema: Value) -> Vec<Value> {
    let mut choices: Vec<Vec<Value>> = Vec::new();
    for keyword in ["oneOf", "anyOf"] {
        if schema.has(keyword) {
            choices.push(take_list(&mut schema, keyword).into_iter().flat_map(alternatives).collect());
        }
    }
    if items(schema.at("allOf")).iter().all(is_part_of_object) {
        choices.extend(take_list(&mut schema, "allOf").into_iter().map(alternatives));
    }
    choices.into_iter().fold(vec![schema], |bases, branches| {
        let pairs = bases.iter().flat_map(|base| branches.iter().map(move |branch| (base, branch)));
        pairs
            .map(|(base, branch)| {
                let mut joined = if base.is_object() { base.clone() } else { json!({}) };
                if branch.has("description") {
                    take(&mut joined, "description");
                }
                merge(&mut joined, branch.clone());
                joined
            })
            .collect()
    })
}

fn is_part_of_object(schema: &Value) -> bool {
    ["oneOf", "anyOf", "properties"].iter().any(|keyword| schema.has(keyword))
}

fn clean_docs(schema: &mut Value) {
    let (title, description) = (take(schema, "title"), take(schema, "description"));
    let (title, description) = (title.unwrap_or_default(), description.unwrap_or_default());
    add_to_description(schema, &docs::of_schema(title.as_str(), description.as_str().unwrap_or_default()));
}

/// Turns the string branches of a union into one `enum`, with their docs in the description.
pub fn fold_enum(schema: &mut Value) {
    let is_names = |branch: &Value| branch.at("type") == "string" && branch.at("enum").is_array();
    let (units, mut others): (Vec<Value>, Vec<Value>) =
        take_list(schema, "anyOf").into_iter().partition(is_names);
    if !units.is_empty() {
        let mut seen = foldhash::HashSet::default();
        let names: Vec<&Value> =
            units.iter().flat_map(|unit| items(&unit["enum"])).filter(|name| seen.insert(*name)).collect();
        let mut folded = json!({"type": "string", "enum": names});
        let documented = units.iter().filter_map(|unit| {
            let names: Vec<&str> = strings(&unit["enum"]).collect();
            let docs = unit["description"].as_str()?.replace('\n', "\n  ");
            Some(format!("- {}: {docs}", names.join(", ")))
        });
        let legend = documented.collect::<Vec<_>>().join("\n");
        if others.is_empty() {
            merge(schema, folded);
            return add_to_description(schema, &legend);
        }
        add_to_description(&mut folded, &legend);
        others.insert(0, folded);
    }
    if !others.is_empty() {
        schema["anyOf"] = others.into();
    }
}

fn close(schema: &mut Value) {
    if !schema.has("additionalProperties") && !schema.has("allOf") {
        schema["additionalProperties"] = take(schema, "unevaluatedProperties").unwrap_or(Value::Bool(false));
    }
}

/// An optional input is one that can be left out, not one that can be null.
fn make_optional(schema: &mut Value, patches: &[String]) {
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| !patches.iter().any(|patch| name == patch));
    }
    let optional: Vec<String> =
        properties(schema).map(|(name, _)| name.clone()).filter(|name| !is_required(schema, name)).collect();
    for name in optional {
        let property = &mut schema["properties"][&name];
        // Where leaving a field out gives a value, `null` is the only way to say "none".
        if property.at("default").is_null() {
            take(property, "default");
            if !patches.contains(&name) {
                refuse_null(property);
            }
        }
    }
}
