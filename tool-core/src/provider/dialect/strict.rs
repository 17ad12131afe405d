//! Strict mode: what a grammar cannot express, and the form that each provider wants.

use serde_json::{Value, json};

use super::Dialect;
use crate::json;
use crate::json::Segment;
use crate::json::text::code;
use crate::schema::{self, walk};

/// Says why `root`, a portable schema, cannot be strict.
pub(super) fn check(root: &Value, dialect: Dialect) -> Result<(), String> {
    if dialect.is_claude() && root.get("$defs").is_some() {
        return Err("it has a recursive type, or one too large to write out".to_owned());
    }
    check_at(root, "", root, dialect)
}

fn check_at(schema: &Value, path: &str, root: &Value, dialect: Dialect) -> Result<(), String> {
    let is_root = std::ptr::eq(schema, root);
    let refuse = |what: &str| Err(format!("{} {what}", if is_root { "it".to_owned() } else { code(path) }));
    if ["type", "anyOf", "$ref"].iter().all(|keyword| schema.get(keyword).is_none()) {
        return refuse("takes any JSON value");
    }
    if schema::has_type(schema, "object") {
        // Closing an object that lists its properties only asks for more. Closing a map would empty it.
        let lists_its_keys = is_root || schema::properties(schema).next().is_some();
        if !schema.get("additionalProperties").map_or(lists_its_keys, |others| others == false) {
            return refuse("takes keys that it does not list");
        }
    }
    let mut literals =
        schema::properties(schema).map(|(name, _)| name.as_str()).chain(json::strings(&schema["enum"]));
    if dialect.is_openai() && literals.any(|literal| literal.contains(['"', '\n'])) {
        return refuse("has a quote or a line break in a key or an enum value");
    }
    for (name, property) in schema::properties(schema) {
        let mut path = path.to_owned();
        Segment::Key(name).append_to(&mut path);
        // With a default, sending that says the same as leaving it out.
        if dialect.is_openai()
            && !schema::is_required(schema, name)
            && schema::is_nullable(property, root)
            && property.get("default").is_none()
        {
            return Err(format!("{} tells null from absent", code(&path)));
        }
        check_at(property, &path, root, dialect)?;
    }
    walk::children(schema).into_iter().try_for_each(|child| match child.keyword {
        "items" => check_at(child.schema, &format!("{path}[]"), root, dialect),
        "anyOf" => check_at(child.schema, path, root, dialect),
        "$defs" => check_at(child.schema, "(recursive type)", root, dialect),
        _ => Ok(()),
    })
}

/// Rewrites one schema that [`check`] has passed.
pub(super) fn rewrite(schema: &mut Value, dialect: Dialect) {
    if !schema::has_type(schema, "object") {
        return;
    }
    let Value::Object(properties) = json::take(schema, "properties").unwrap_or(json!({})) else { return };
    let mut properties: Vec<(String, Value)> = properties.into_iter().collect();
    if dialect.is_openai() {
        // Every property is required, and null stands for absent.
        for (_, property) in properties.iter_mut().filter(|(name, _)| !schema::is_required(schema, name)) {
            schema::allow_null(property);
        }
        schema["required"] = properties.iter().map(|(name, _)| name.as_str()).collect();
    } else {
        // Some Claude models skip an optional property that comes before a required one.
        properties.sort_by_cached_key(|(name, _)| usize::from(!schema::is_required(schema, name)));
    }
    schema["properties"] = properties.into_iter().collect();
    schema["additionalProperties"] = false.into();
}
