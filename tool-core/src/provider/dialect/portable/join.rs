//! Makes one schema out of the parts of an `allOf`.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::{Rewriter, impossible, is_impossible, take_constraints};
use crate::json::{items, take, take_list};
use crate::provider::dialect::keywords::{must_also_fit, take_together};
use crate::schema::{self, ANNOTATIONS, merge};

/// Keywords that only mean something together, so that two schemas cannot each give a part.
const GROUPS: &[&[&str]] = &[&["if", "then", "else"], &["contains", "minContains", "maxContains"]];

impl Rewriter<'_> {
    /// Removes `allOf`. With `must_unfold`, no reference stays at the top either.
    pub(super) fn join(&mut self, schema: &mut Value, must_unfold: bool) {
        let mut parts = VecDeque::from([std::mem::replace(schema, json!({}))]);
        let mut folded: Vec<String> = Vec::new();
        while let Some(mut part) = parts.pop_front() {
            parts.extend(take_list(&mut part, "allOf"));
            let reference = take(&mut part, "$ref");
            conjoin(schema, part);
            let Some(Value::String(reference)) = reference else { continue };
            let stands_alone = !must_unfold && parts.is_empty() && schema::says_only(schema, &[]);
            let target = schema::resolve(self.source, &reference).filter(|target| {
                !stands_alone
                    && !self.open.contains(&reference)
                    && self.open.len() < 32
                    && self.may_copy(target, 1)
            });
            match target {
                Some(target) => {
                    parts.push_back(target.clone());
                    self.open.push(reference);
                }
                None => folded.push(reference),
            }
        }
        let mut references = folded.into_iter().map(|reference| json!({"$ref": reference}));
        if !must_unfold && let Some(first) = references.next() {
            let others = take_constraints(schema);
            if !schema::says_only(&others, &[]) {
                must_also_fit(schema, others);
            }
            merge(schema, first);
        }
        references.for_each(|reference| must_also_fit(schema, reference));
    }
}

/// Makes `schema` ask for what `other` does too. What one object cannot hold goes into the description.
fn conjoin(schema: &mut Value, mut other: Value) {
    if is_impossible(schema) || is_impossible(&other) {
        schema["not"] = json!({});
        return;
    }
    let has =
        |schema: &Value, keywords: &[&str]| keywords.iter().any(|keyword| schema.get(keyword).is_some());
    let mut clashes: Vec<&str> =
        GROUPS.iter().filter(|group| has(schema, group)).flat_map(|group| group.iter().copied()).collect();
    let either_has = |keyword| has(schema, &[keyword]) || has(&other, &[keyword]);
    if either_has("prefixItems") && has(schema, &["prefixItems", "items"]) {
        clashes.extend(["prefixItems", "items"]);
    }
    let mut left_over = take_together(&mut other, &clashes);
    hold_to_others(schema, &other);
    hold_to_others(&mut other, schema);

    let Value::Object(other) = other else { return };
    for (keyword, theirs) in other {
        let Some(ours) = schema.get_mut(&keyword) else {
            schema[keyword] = theirs;
            continue;
        };
        match keyword.as_str() {
            _ if *ours == theirs => {}
            "description" => schema::add_to_description(schema, theirs.as_str().unwrap_or_default()),
            name if ANNOTATIONS.contains(&name) => {}
            "required" => merge(schema, json!({"required": theirs})),
            "properties" => {
                for (name, property) in theirs.as_object().into_iter().flatten() {
                    ours[name] = ours.get(name).map_or_else(|| property.clone(), |own| both(own, property));
                }
            }
            "additionalProperties" if *ours == false || theirs == false => *ours = false.into(),
            "items" | "additionalProperties" => *ours = both(ours, &theirs),
            "type" => *ours = json!(schema::common_types(ours, &theirs)),
            "enum" => {
                *ours = items(ours).iter().filter(|own| items(&theirs).contains(own)).cloned().collect()
            }
            name if name.starts_with("min") || name == "exclusiveMinimum" => {
                if theirs.as_f64() > ours.as_f64() {
                    *ours = theirs;
                }
            }
            name if name.starts_with("max") || name == "exclusiveMaximum" => {
                if theirs.as_f64() < ours.as_f64() {
                    *ours = theirs;
                }
            }
            _ => left_over[keyword] = theirs,
        }
    }
    if !schema::says_only(&left_over, &[]) {
        must_also_fit(schema, left_over);
    }
}

/// Holds the properties that only `schema` lists to what `other` says of keys that it does not list.
pub(super) fn hold_to_others(schema: &mut Value, other: &Value) {
    let Some(rule) = other.get("additionalProperties").filter(|_| other.get("patternProperties").is_none())
    else {
        return;
    };
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    for (_, property) in properties.filter(|(name, _)| other["properties"].get(name).is_none()) {
        *property = both(property, rule);
    }
}

pub(super) fn both(first: &Value, second: &Value) -> Value {
    match (first, second) {
        (Value::Bool(false), _) | (_, Value::Bool(false)) => impossible(),
        (Value::Bool(true), only) | (only, Value::Bool(true)) => only.clone(),
        _ if first == second => first.clone(),
        _ => json!({"allOf": [first, second]}),
    }
}
