//! Rewrites a schema so that two ways to say one thing are no difference.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::pairs::Matcher;
use crate::json;
use crate::schema::{self, DEFINITION_KEYWORDS, walk};

/// `schema` with its references inlined, in one spelling. `is_port` says that another program's tool is
/// compared with one of this crate.
pub(super) fn plain(schema: &Value, is_port: bool) -> Value {
    let mut schema = schema.clone();
    name_targets(&mut schema);
    schema::inline(&mut schema);
    walk::rewrite(&mut schema, &mut schema::replace_booleans);
    walk::rewrite(&mut schema, &mut drop_idle_keywords);
    walk::rewrite(&mut schema, &mut fold_all_of);
    walk::rewrite(&mut schema, &mut relax_one_of);
    if is_port {
        write_as_derived(&mut schema);
    }
    walk::rewrite(&mut schema, &mut fold_null);
    schema
}

/// Drops the keywords that only repeat JSON Schema's defaults, and writes OpenAPI's `nullable` as a type.
fn drop_idle_keywords(schema: &mut Value) {
    if json::take(schema, "nullable") == Some(true.into()) {
        schema::allow_null(schema);
    }
    let is_idle = |keyword: &str, value: &Value| match keyword {
        "uniqueItems" | "deprecated" | "readOnly" | "writeOnly" => *value == false,
        "minLength" | "minItems" | "minProperties" => *value == 0,
        _ => false,
    };
    if let Value::Object(keywords) = schema {
        keywords.retain(|keyword, value| !is_idle(keyword, value));
    }
    if schema.get("unevaluatedItems").is_none() && schema["items"] == json!({}) {
        json::take(schema, "items");
    }
}

/// Makes the rewrites by which this crate's derived schemas differ from those of other generators.
fn write_as_derived(root: &mut Value) {
    if schema::says_only(root, &["type"]) {
        root["properties"] = json!({});
    }
    walk::rewrite(root, &mut |schema| {
        json::take(schema, "title");
        if schema.get("default") == Some(&Value::Null) {
            json::take(schema, "default");
        }
        if schema.get("enum").is_none()
            && let Some(value) = json::take(schema, "const")
        {
            schema["enum"] = json!([value]);
        }
    });
    walk::rewrite(root, &mut |schema| {
        // Folding keeps only the names and descriptions.
        let loses_nothing =
            |branch: &Value| !branch["enum"].is_array() || schema::says_only(branch, &["type", "enum"]);
        if schema::says_only(schema, &["anyOf"]) && json::items(&schema["anyOf"]).iter().all(loses_nothing) {
            schema::fold_enum(schema);
        }
    });
}

/// Whether an object that was silent on unknown keys now refuses them. Ask before either schema is [closed](close).
pub(super) fn closes_an_object(old_root: &Value, new_root: &Value) -> bool {
    let (mut matcher, mut pending) = (Matcher::new(old_root, new_root), vec![(old_root, new_root)]);
    while let Some((old, new)) = pending.pop() {
        if is_silent(old) && new["additionalProperties"] == false {
            return true;
        }
        pending.extend(matcher.inside(old, new).into_iter().map(|pair| (pair.old, pair.new)));
    }
    false
}

/// Whether `schema` lists properties and says nothing of other keys.
fn is_silent(schema: &Value) -> bool {
    schema["properties"].is_object()
        && schema.get("additionalProperties").is_none()
        && schema.get("unevaluatedProperties").is_none()
}

/// Copies what references such as `#` and `#/properties/tree` name to `$defs`. A [`Subschema`] takes only the
/// definitions along, so such a reference would point into the part itself.
fn name_targets(root: &mut Value) {
    if schema::has_inner_id(root) {
        return;
    }
    let mut targets = Vec::new();
    let name = |reference: &str| format!("root{}", reference[1..].replace(['/', '~', '%'], "."));
    walk::rewrite(root, &mut |schema| {
        if let Some(reference) = schema["$ref"].as_str().map(str::to_owned)
            && (reference == "#" || reference.starts_with("#/properties/"))
        {
            schema["$ref"] = format!("#/$defs/{}", name(&reference)).into();
            if !targets.contains(&reference) {
                targets.push(reference);
            }
        }
    });
    for reference in targets {
        let Some(mut target) = schema::resolve(root, &reference).cloned() else { continue };
        for keyword in DEFINITION_KEYWORDS.iter().chain(&["$schema", "$id"]) {
            json::take(&mut target, keyword);
        }
        root["$defs"][name(&reference)] = target;
    }
}

/// Writes an `allOf` as one schema, if it wraps one, as pydantic's does, or joins objects with distinct fields.
fn fold_all_of(schema: &mut Value) {
    loop {
        let parts = json::items(&schema["allOf"]);
        let mut names = HashSet::new();
        let mut joins = |part: &Value, keywords| {
            part.is_object()
                && schema::says_only(part, keywords)
                && part.get("type").is_none_or(|kind| kind == "object")
                && schema::properties(part).all(|(name, _)| names.insert(name.clone()))
        };
        let folds = match parts {
            [] => false,
            [only] if only.is_object() && schema::says_only(schema, &["allOf"]) => true,
            _ => {
                const FIELDS: &[&str] = &["allOf", "type", "properties", "required"];
                joins(schema, FIELDS) && parts.iter().all(|part| joins(part, &FIELDS[1..]))
            }
        };
        if !folds {
            return;
        }
        for part in json::take_list(schema, "allOf") {
            schema::merge(schema, part);
        }
    }
}

/// Writes `oneOf` as `anyOf` where no value fits two branches, since the two then say the same.
fn relax_one_of(schema: &mut Value) {
    let branches = json::items(&schema["oneOf"]);
    let is_apart = |(at, branch): (usize, &Value)| {
        let differs = |earlier: &Value| !schema::may_overlap(earlier, branch);
        branch["type"].is_string() && branches[..at].iter().all(differs)
    };
    if !branches.is_empty() && schema.get("anyOf").is_none() && branches.iter().enumerate().all(is_apart) {
        schema["anyOf"] = json::take_list(schema, "oneOf").into();
    }
}

/// Writes `anyOf: [string, null]` as `type: [string, null]`, so that the two spellings compare keyword by keyword.
fn fold_null(schema: &mut Value) {
    let is_plain = |branch: &Value| {
        branch["type"].is_string()
            && branch.get("const").is_none()
            && branch.get("$ref").is_none()
            && !walk::children(branch).iter().any(|child| applies_in_place(child.keyword))
    };
    let branches = json::items(&schema["anyOf"]);
    if branches.len() == 2
        && branches.iter().all(is_plain)
        && schema::says_only(schema, &["anyOf"])
        && branches[0] != branches[1]
        && schema::refuse_null(schema)
    {
        schema::allow_null(schema);
    }
}

/// Closes the objects that describe a whole value. One under `not`, `if` or `allOf`, or in a union beside
/// other properties, describes only a part, and closing it would leave nothing that fits.
pub(super) fn close(schema: &mut Value) {
    if is_silent(schema) {
        let mut named = Vec::new();
        names_in_place(schema, &mut named);
        for name in
            named.into_iter().filter(|name| schema["properties"].get(name).is_none()).collect::<Vec<_>>()
        {
            schema["properties"][name] = json!({});
        }
        schema["additionalProperties"] = false.into();
    }
    let is_alone = schema::says_only(schema, &["anyOf", "oneOf", "type"]);
    for child in walk::children_mut(schema) {
        match child.keyword {
            "anyOf" | "oneOf" if is_alone => close(child.schema),
            keyword if applies_in_place(keyword) || keyword == "contains" => {}
            _ => close(child.schema),
        }
    }
}

fn applies_in_place(keyword: &str) -> bool {
    matches!(keyword, "anyOf" | "oneOf" | "allOf" | "not" | "if" | "then" | "else" | "dependentSchemas")
}

/// The keys that `schema` speaks of, for the value it applies to.
fn names_in_place(schema: &Value, names: &mut Vec<String>) {
    names.extend(schema::properties(schema).map(|(name, _)| name.clone()));
    names.extend(json::strings(&schema["required"]).map(str::to_owned));
    for child in walk::children(schema)
        .into_iter()
        .filter(|child| applies_in_place(child.keyword) && child.keyword != "not")
    {
        names_in_place(child.schema, names);
    }
}
