//! Fits another server's input schema for checking calls: it takes what the server takes, and no misspelt name.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::json::{self, text::code};
use crate::schema::{self, validator, walk};

/// The keywords whose schemas describe the same value as their parent.
const IN_PLACE: [&str; 7] = ["allOf", "anyOf", "oneOf", "if", "then", "else", "dependentSchemas"];
/// The keywords with which an object speaks of names that it does not list.
const OTHER_NAMES: [&str; 7] = [
    "additionalProperties",
    "unevaluatedProperties",
    "patternProperties",
    "propertyNames",
    "dependencies",
    "dependentRequired",
    "$dynamicRef",
];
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

/// Forbids other names in each object that lists properties and says nothing of others.
pub(super) fn close_objects(root: &mut Value) {
    if !root.is_object() || schema::check_limits(root).is_err() {
        return;
    }
    let original = root.clone();
    let mut closer = Closer { root: &original, parts: HashSet::new() };
    closer.find_parts(&original, false);
    closer.close(root, &original);
}

struct Closer<'a> {
    root: &'a Value,
    /// The schemas that describe only a part of a value, by address. Closing one would forbid the other parts' names.
    parts: HashSet<*const Value>,
}

impl<'a> Closer<'a> {
    fn find_parts(&mut self, start: &'a Value, is_part: bool) {
        let mut pending = vec![(start, is_part)];
        while let Some((node, is_part)) = pending.pop() {
            if is_part && !self.parts.insert(node) {
                continue;
            }
            let is_composed = is_composed(node);
            if (is_part || is_composed)
                && let Some(target) = schema::target(node, self.root)
            {
                pending.push((target, true));
            }
            for child in walk::children(node) {
                let is_test = ["not", "if", "contains"].contains(&child.keyword);
                let is_definition = ["$defs", "definitions"].contains(&child.keyword);
                let shares_value = is_composed && IN_PLACE.contains(&child.keyword);
                pending.push((child.schema, !is_definition && (is_part || is_test || shares_value)));
            }
        }
    }

    /// `original` is `node` as it was before any change.
    fn close(&self, node: &mut Value, original: &'a Value) {
        for (child, was) in walk::children_mut(node).into_iter().zip(walk::children(original)) {
            self.close(child.schema, was.schema);
        }
        let is_root = std::ptr::eq(original, self.root);
        let has_own_list = original["properties"].is_object() || is_composed(original);
        if !has_own_list || self.parts.contains(&std::ptr::from_ref(original)) {
            return;
        }
        let Some(names) = self.names(original) else { return };
        // An empty list is a tool without arguments at the root, and a free-form object anywhere else.
        if names.is_empty() && !(is_root && original["properties"].is_object()) {
            return;
        }
        if node.get("properties").is_none() {
            node["properties"] = json!({});
        }
        let Some(properties) = node["properties"].as_object_mut() else { return };
        for name in names {
            properties.entry(name).or_insert_with(|| json!({}));
        }
        node["additionalProperties"] = false.into();
    }

    /// The names that `node` and its parts mention, unless one of them speaks of other names.
    fn names(&self, node: &'a Value) -> Option<Vec<&'a str>> {
        let (mut listed, mut required) = (Vec::new(), Vec::new());
        let (mut pending, mut seen) = (vec![node], HashSet::new());
        while let Some(part) = pending.pop() {
            if !seen.insert(std::ptr::from_ref(part)) {
                continue;
            }
            if OTHER_NAMES.iter().any(|keyword| part.get(keyword).is_some()) {
                return None;
            }
            listed.extend(schema::properties(part).map(|(name, _)| name.as_str()));
            required.extend(json::strings(&part["required"]));
            if part.get("$ref").is_some() {
                pending.push(schema::target(part, self.root)?);
            }
            let inner = walk::children(part).into_iter().filter(|child| IN_PLACE.contains(&child.keyword));
            pending.extend(inner.map(|child| child.schema));
        }
        if listed.is_empty() && !required.is_empty() {
            return None;
        }
        Some([listed, required].concat())
    }
}

/// Whether several schemas together describe the value. The branches of a lone union each describe all of it.
fn is_composed(node: &Value) -> bool {
    let sources = ["properties", "required", "$ref", "anyOf", "oneOf", "then", "else", "dependentSchemas"];
    let count = sources.iter().filter(|keyword| node.get(keyword).is_some()).count()
        + json::items(&node["allOf"]).len();
    let is_plain_object = count == 2 && node.get("properties").is_some() && node.get("required").is_some();
    count > 1 && !is_plain_object
}
