//! Rewrites an inlined schema into its exact form: closed structs, plain enums, flat unions.

use schemars::generate::Contract;
use serde_json::{Value, json};

use super::derive::docs;
use super::publish::make_object;
use super::{ANNOTATIONS, add_to_description, has_type, is_required, merge, properties, types, walk};
use crate::json::{items, strings, take, take_list};
use crate::vocabulary::patch;

pub(crate) fn normalise(schema: &mut Value, contract: &Contract) {
    make_object(schema);
    let nullable = refuse_null(schema);
    flatten_unions(schema);
    clean_docs(schema);
    let patches: Vec<String> = properties(schema)
        .filter(|(_, property)| property.get(patch::MARKER).is_some())
        .map(|(name, _)| name.clone())
        .collect();
    take(schema, patch::MARKER);
    if let Some(value) = take(schema, "const") {
        schema["enum"] = json!([value]);
    }
    for child in walk::children_mut(schema) {
        let closes = matches!(child.keyword, "additionalProperties" | "unevaluatedProperties");
        if !(closes && *child.schema == false) {
            normalise(child.schema, contract);
        }
    }
    fold_enum(schema);
    if schema["properties"].is_object() {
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
    if let Some(Value::Array(branches)) = schema.get_mut("anyOf")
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
    let others: Vec<&str> = types(schema).filter(|name| *name != "null").collect();
    if others.is_empty() || !has_type(schema, "null") {
        return false;
    }
    schema["type"] = if let [only] = others[..] { json!(only) } else { json!(others) };
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    true
}

/// Makes `schema` accept `null` too.
pub fn allow_null(schema: &mut Value) {
    if schema.get("type").is_some() {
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

/// Leaves one `anyOf`, each of whose branches stands alone.
///
/// A flattened enum shares an object with its parent's fields, and such an object can only be closed once
/// each variant lists those fields too. serde's `oneOf` branches never overlap, so `anyOf` says the same.
fn flatten_unions(schema: &mut Value) {
    if !["anyOf", "oneOf", "allOf"].iter().any(|keyword| schema.get(keyword).is_some()) {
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
        if schema.get(keyword).is_some() {
            choices.push(take_list(&mut schema, keyword).into_iter().flat_map(alternatives).collect());
        }
    }
    if items(&schema["allOf"]).iter().all(is_part_of_object) {
        choices.extend(take_list(&mut schema, "allOf").into_iter().map(alternatives));
    }
    choices.into_iter().fold(vec![schema], |bases, branches| {
        let pairs = bases.iter().flat_map(|base| branches.iter().map(move |branch| (base, branch)));
        pairs
            .map(|(base, branch)| {
                let mut joined = if base.is_object() { base.clone() } else { json!({}) };
                if branch.get("description").is_some() {
                    take(&mut joined, "description");
                }
                merge(&mut joined, branch.clone());
                joined
            })
            .collect()
    })
}

fn is_part_of_object(schema: &Value) -> bool {
    ["oneOf", "anyOf", "properties"].iter().any(|keyword| schema.get(keyword).is_some())
}

fn clean_docs(schema: &mut Value) {
    let text = |value: Option<Value>| value.and_then(|value| value.as_str().map(str::to_owned));
    let (title, description) = (text(take(schema, "title")), text(take(schema, "description")));
    add_to_description(schema, &docs::of_schema(title.as_deref(), &description.unwrap_or_default()));
}

/// Turns the string branches of a union into one `enum`, with their docs in the description.
pub fn fold_enum(schema: &mut Value) {
    let is_names = |branch: &Value| branch["type"] == "string" && branch["enum"].is_array();
    let (units, mut others): (Vec<Value>, Vec<Value>) =
        take_list(schema, "anyOf").into_iter().partition(is_names);
    if !units.is_empty() {
        let mut seen = std::collections::HashSet::new();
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
    if schema.get("additionalProperties").is_none() && schema.get("allOf").is_none() {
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
        if property["default"].is_null() {
            take(property, "default");
            if !patches.contains(&name) {
                refuse_null(property);
            }
        }
    }
}
