//! Brings anyone's valid schema into the plain form that our own schemas have.

use foldhash::{HashMap, HashMapExt};
use serde_json::{Value, json};

use super::keywords::describe;
use crate::schema::{self, ANNOTATIONS, absorb, items, replace_booleans, take, take_list, walk};

pub(super) fn portable(original: &Value) -> Value {
    let mut root = if original.is_object() { original.clone() } else { json!({}) };
    schema::inline(&mut root);
    gather_definitions(&mut root);
    if root.get("$ref").is_some() {
        root = schema::unfold(&root, &root);
    }
    let definitions = root.clone();
    flatten_root(&mut root, &definitions, 0);
    walk::rewrite(&mut root, &mut |schema| {
        replace_booleans(schema);
        join_all_of(schema);
        simplify(schema);
    });
    root["type"] = json!("object");
    absorb(&mut root, json!({"properties": {}}));
    schema::publish(&root)
}

/// Points every reference that is left at an entry of `$defs`, which is all that providers follow.
fn gather_definitions(root: &mut Value) {
    let source = root.clone();
    let mut names: HashMap<String, String> = HashMap::new();
    let mut pending: Vec<(String, Value)> = Vec::new();
    let mut redirect = |schema: &mut Value, pending: &mut Vec<(String, Value)>| {
        walk::rewrite(schema, &mut |schema| {
            for holder in ["$defs", "definitions", "$id", "$anchor", "$dynamicAnchor", "$dynamicRef"] {
                take(schema, holder);
            }
            let Some(Value::String(reference)) = take(schema, "$ref") else { return };
            // What cannot be followed becomes "any value", since a dangling reference fails the request.
            let Some(target) = schema::resolve(&source, &reference).filter(|target| target.is_object())
            else {
                return;
            };
            if !names.contains_key(&reference) {
                let last = reference.rsplit('/').next().unwrap_or_default();
                let mut name: String =
                    last.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
                while name.is_empty() || names.values().any(|taken| *taken == name) {
                    name = format!("{}{}", if name.is_empty() { "Type" } else { &name }, names.len() + 1);
                }
                pending.push((name.clone(), target.clone()));
                names.insert(reference.clone(), name);
            }
            schema["$ref"] = format!("#/$defs/{}", names[&reference]).into();
        });
    };
    redirect(root, &mut pending);
    while let Some((name, mut definition)) = pending.pop() {
        redirect(&mut definition, &mut pending);
        root["$defs"][name] = definition;
    }
}

/// OpenAI and Anthropic refuse a union at the root. Its branches' properties become optional arguments.
fn flatten_root(root: &mut Value, definitions: &Value, depth: usize) {
    let part = |part: &Value| {
        let mut part = schema::unfold(part, definitions);
        if depth < 8 && part.is_object() {
            flatten_root(&mut part, definitions, depth + 1);
        }
        part
    };
    for whole in take_list(root, "allOf") {
        absorb(root, part(&whole));
    }
    for keyword in ["anyOf", "oneOf"] {
        let branches: Vec<Value> = take_list(root, keyword).iter().map(part).collect();
        let mut merged: Vec<(&String, Vec<&Value>)> = Vec::new();
        for (name, property) in branches
            .iter()
            .flat_map(schema::properties)
            .filter(|(name, _)| root["properties"].get(name).is_none())
        {
            match merged.iter_mut().find(|(known, _)| *known == name) {
                Some((_, forms)) if forms.contains(&property) => {}
                Some((_, forms)) => forms.push(property),
                None => merged.push((name, vec![property])),
            }
        }
        for (name, forms) in merged {
            root["properties"][name] =
                if let [only] = forms[..] { only.clone() } else { json!({"anyOf": forms}) };
        }
        if let Some(first) = branches.first() {
            let always = schema::strings(&first["required"])
                .filter(|name| branches.iter().all(|branch| schema::is_required(branch, name)));
            absorb(root, json!({"required": always.collect::<Vec<_>>()}));
            let forms: Vec<String> = branches.iter().map(outline).collect();
            schema::add_to_description(root, &format!("Give one of these forms: {}.", forms.join("; ")));
        }
    }
    for keyword in ["not", "if", "then", "else", "enum", "const"] {
        describe(root, keyword);
    }
}

/// A branch's keys, such as `op="add", text, at (optional)`.
fn outline(branch: &Value) -> String {
    let declared = schema::properties(branch).map(|(name, property)| {
        match (property.get("const"), items(&property["enum"])) {
            (Some(only), _) | (_, [only]) => format!("{name}={only}"),
            _ if schema::is_required(branch, name) => name.clone(),
            _ => format!("{name} (optional)"),
        }
    });
    let undeclared =
        schema::strings(&branch["required"]).filter(|name| branch["properties"].get(name).is_none());
    declared.chain(undeclared.map(str::to_owned)).collect::<Vec<_>>().join(", ")
}

/// Joins the parts of an `allOf` that can share one object.
fn join_all_of(schema: &mut Value) {
    while items(&schema["allOf"]).iter().all(|part| part.get("$ref").is_none())
        && schema.get("allOf").is_some()
        || items(&schema["allOf"]).len() == 1
    {
        for part in take_list(schema, "allOf") {
            absorb(schema, part);
        }
        replace_booleans(schema);
    }
}

fn simplify(schema: &mut Value) {
    if let Some(value) = take(schema, "const") {
        schema["enum"] = json!([value]);
    }
    if schema.get("anyOf").is_none()
        && let Some(branches) = take(schema, "oneOf")
    {
        schema["anyOf"] = branches;
    }
    if schema["items"].is_array() {
        schema["prefixItems"] = take(schema, "items").unwrap_or_default();
    }
    // A union beside properties only says which of them go together.
    if schema.get("properties").is_some() && schema.get("anyOf").is_some() {
        let copy = schema.clone();
        flatten_root(schema, &copy, 0);
        replace_booleans(schema);
    }
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.retain(|_, property| property["not"] != json!({}));
    }
    let undeclared: Vec<String> = schema::strings(&schema["required"])
        .filter(|name| schema["properties"].get(name).is_none())
        .map(str::to_owned)
        .collect();
    for name in undeclared {
        schema["properties"][name] = json!({});
    }
    fold_constants(schema);
    if schema.get("type").is_none()
        && let Some(kind) = implied_type(schema)
    {
        schema["type"] = json!(kind);
    }
    push_type_down(schema);
}

/// A union of single strings goes unenforced on Gemini and is lost on Ollama, where an `enum` works.
fn fold_constants(schema: &mut Value) {
    let branches = items(&schema["anyOf"]);
    let names = |branch: &Value| {
        let values = branch.get("const").map_or(items(&branch["enum"]), std::slice::from_ref).to_vec();
        (!values.is_empty() && values.iter().all(Value::is_string)).then_some(values)
    };
    let Some(all) = branches
        .iter()
        .map(names)
        .collect::<Option<Vec<_>>>()
        .filter(|all| !all.is_empty() && schema.get("enum").is_none())
    else {
        return;
    };
    let meanings = branches.iter().zip(&all).filter_map(|(branch, names)| {
        Some(format!("- {}: {}", names[0].as_str()?, branch["description"].as_str()?))
    });
    let legend = meanings.collect::<Vec<_>>().join("\n");
    take(schema, "anyOf");
    schema["enum"] = all.concat().into();
    schema::add_to_description(schema, &legend);
}

fn implied_type(schema: &Value) -> Option<&'static str> {
    let values = items(&schema["enum"]);
    let all = |test: fn(&Value) -> bool| !values.is_empty() && values.iter().all(test);
    let kinds = [
        ("object", schema.get("properties").is_some()),
        ("array", schema.get("items").is_some() || schema.get("prefixItems").is_some()),
        ("string", all(Value::is_string)),
        ("integer", all(Value::is_i64)),
        ("number", all(Value::is_number)),
        ("boolean", all(Value::is_boolean)),
    ];
    kinds.into_iter().find_map(|(kind, is_implied)| is_implied.then_some(kind))
}

/// Anthropic's strict mode takes no `type` beside `anyOf`, so each branch says what the union said.
fn push_type_down(schema: &mut Value) {
    if schema.get("type").is_some() && schema["anyOf"].is_array() {
        let mut branches = take_list(schema, "anyOf");
        let shared = constraints(schema);
        branches.iter_mut().for_each(|branch| absorb(branch, shared.clone()));
        schema["anyOf"] = branches.into();
    }
}

/// Takes out of `schema` all but its annotations and definitions.
fn constraints(schema: &mut Value) -> Value {
    let keywords = schema.as_object_mut().map(std::mem::take).unwrap_or_default();
    let (kept, taken): (schema::Keywords, schema::Keywords) = keywords
        .into_iter()
        .partition(|(keyword, _)| ANNOTATIONS.contains(&keyword.as_str()) || keyword == "$defs");
    *schema = kept.into();
    taken.into()
}

/// Writes `type: [string, null]` as a union of single types.
pub(super) fn split_types(schema: &mut Value) {
    if !schema["type"].is_array() {
        return;
    }
    let mut shared = constraints(schema);
    let branches = take_list(&mut shared, "type").into_iter().map(|kind| {
        let mut branch = json!({"type": kind});
        if kind != "null" {
            absorb(&mut branch, shared.clone());
            if let Some(Value::Array(values)) = branch.get_mut("enum") {
                values.retain(|value| !value.is_null() && value.is_string() == (kind == "string"));
            }
            for (keyword, owner) in [
                ("items", "array"),
                ("properties", "object"),
                ("required", "object"),
                ("additionalProperties", "object"),
            ] {
                if kind != owner {
                    take(&mut branch, keyword);
                }
            }
        }
        branch
    });
    schema["anyOf"] = branches.filter(|branch| branch["enum"] != json!([])).collect();
}
