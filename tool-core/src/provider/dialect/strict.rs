//! Strict mode: what a grammar cannot express, and the form that each provider wants.

use serde_json::{Value, json};

use crate::path::Segment;
use crate::provider::Provider;
use crate::schema::{self, items, walk};
use crate::text::code;

/// Says why `root`, a portable schema, cannot be strict.
pub(super) fn check(root: &Value, provider: Provider) -> Result<(), String> {
    if !is_openai(provider) && root.get("$defs").is_some() {
        return Err("it has a recursive type".to_owned());
    }
    check_at(root, "", true)
}

fn is_openai(provider: Provider) -> bool {
    matches!(provider, Provider::OpenAiChat | Provider::OpenAiResponses)
}

fn check_at(schema: &Value, path: &str, is_root: bool) -> Result<(), String> {
    let refuse = |what: &str| Err(format!("{} {what}", if is_root { "it".to_owned() } else { code(path) }));
    if ["type", "anyOf", "$ref"].iter().all(|keyword| schema.get(keyword).is_none()) {
        return refuse("takes any JSON value");
    }
    if schema::has_type(schema, "object") {
        // Closing an object that lists its properties only asks for more. Closing a map would empty it.
        let lists_its_keys = is_root || schema::properties(schema).next().is_some();
        if !schema.get("additionalProperties").map_or(lists_its_keys, |others| others == false)
            || schema.get("patternProperties").is_some()
        {
            return refuse("takes keys that it does not list");
        }
    }
    for (name, property) in schema::properties(schema) {
        let mut path = path.to_owned();
        Segment::Key(name).append_to(&mut path);
        // With a default, sending that says the same as leaving it out.
        if !schema::is_required(schema, name) && is_nullable(property) && property.get("default").is_none() {
            return Err(format!("{} tells null from absent", code(&path)));
        }
        check_at(property, &path, false)?;
    }
    walk::children(schema).into_iter().try_for_each(|child| match child.keyword {
        "items" => check_at(child.schema, &format!("{path}[]"), false),
        "anyOf" => check_at(child.schema, path, false),
        "$defs" => check_at(child.schema, "(recursive type)", false),
        _ => Ok(()),
    })
}

fn is_nullable(schema: &Value) -> bool {
    schema::has_type(schema, "null") || items(&schema["anyOf"]).iter().any(is_nullable)
}

/// Rewrites one schema that [`check`] has passed.
pub(super) fn rewrite(schema: &mut Value, provider: Provider) {
    if !schema::has_type(schema, "object") {
        return;
    }
    let Value::Object(properties) = schema::take(schema, "properties").unwrap_or(json!({})) else { return };
    let mut properties: Vec<(String, Value)> = properties.into_iter().collect();
    if is_openai(provider) {
        // Every property is required, and null stands for absent. The dispatcher drops it again.
        for (_, property) in properties.iter_mut().filter(|(name, _)| !schema::is_required(schema, name)) {
            schema::allow_null(property);
        }
        schema["required"] = properties.iter().map(|(name, _)| name.as_str()).collect();
    } else {
        // Some Claude models skip an optional property that comes before a required one.
        properties.sort_by_key(|(name, _)| !schema::is_required(schema, name));
    }
    schema["properties"] = properties.into_iter().collect();
    schema["additionalProperties"] = false.into();
}
