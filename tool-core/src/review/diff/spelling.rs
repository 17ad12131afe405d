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
    keep_targets_apart(&mut schema);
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

/// Whether an object that was silent on unknown keys now refuses them. Ask before either schema is
/// [closed](schema::close_objects).
pub(super) fn closes_an_object(old_root: &Value, new_root: &Value) -> bool {
    let (mut matcher, mut pending) = (Matcher::new(old_root, new_root), vec![(old_root, new_root)]);
    while let Some((old, new)) = pending.pop() {
        // Closing a free-form object is a change of its own.
        let is_free_form = !std::ptr::eq(old, old_root) && schema::properties(old).next().is_none();
        if is_silent(old) && !is_free_form && new["additionalProperties"] == false {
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

/// Moves a reference under `allOf` if it stands beside properties that inlining could not join with its target's.
fn keep_targets_apart(root: &mut Value) {
    let original = root.clone();
    walk::rewrite(root, &mut |own| {
        let Some(target) = schema::target(own, &original).filter(|_| own["properties"].is_object()) else {
            return;
        };
        let shares_a_name = schema::properties(own).any(|(name, _)| target["properties"].get(name).is_some());
        if shares_a_name || own.get("additionalProperties").or(target.get("additionalProperties")).is_some() {
            let reference = json!({"$ref": json::take(own, "$ref")});
            own["allOf"] = json::take_list(own, "allOf").into_iter().chain([reference]).collect();
        }
    });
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

fn applies_in_place(keyword: &str) -> bool {
    matches!(keyword, "anyOf" | "oneOf" | "allOf" | "not" | "if" | "then" | "else" | "dependentSchemas")
}
