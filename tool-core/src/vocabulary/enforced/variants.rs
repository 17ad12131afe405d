//! The variants of a flattened enum, which a model is shown as one object and a call must fit one of.
//!
//! They are saved as schemas that repeat nothing. A property that the one object has too is a pointer into that
//! object, and an argument that is the same in all variants is left out.

use serde_json::{Value, json};

use super::member;
use crate::json;
use crate::schema::derive::hidden;
use crate::schema::{self, walk};

/// The keyword under which they are saved.
pub(super) const VARIANTS: &str = "variants";

/// The branches of `union` as they are saved. `merged` is the one object.
pub(super) fn saved(union: &Value, merged: &Value) -> Value {
    let [union, merged] = &[union, merged].map(|exact| {
        let mut plain = exact.clone();
        walk::rewrite(&mut plain, &mut hidden::remove_unsaved);
        plain
    });
    let branches = json::items(&union["anyOf"]);
    let is_shared = |name: &str| {
        branches.iter().all(|branch| {
            branch["properties"].get(name) == merged["properties"].get(name)
                && schema::is_required(branch, name) == schema::is_required(merged, name)
        })
    };
    let save = |branch: &Value| {
        let own = schema::properties(branch).filter(|(name, _)| !is_shared(name));
        let properties: Value = own
            .map(|(name, form)| {
                (name, pointer_to(form, name, merged).map_or_else(|| form.clone(), Value::from))
            })
            .collect();
        let required: Value = json::strings(&branch["required"]).filter(|name| !is_shared(name)).collect();
        let mut variant = json!({"properties": properties, "required": required});
        if branch["additionalProperties"] != false {
            variant["additionalProperties"] = branch["additionalProperties"].clone();
        }
        for note in hidden::SAVED.into_iter().filter(|note| branch.get(note).is_some()) {
            variant[note] = branch[note].clone();
        }
        variant
    };
    branches.iter().map(save).collect()
}

/// Where `merged` has `form` as its property `name`, or as one of that property's forms.
fn pointer_to(form: &Value, name: &str, merged: &Value) -> Option<String> {
    let (pointer, property) = (member("/properties", name), &merged["properties"][name]);
    if property == form {
        return Some(pointer);
    }
    let position = json::items(&property["anyOf"]).iter().position(|one| one == form)?;
    Some(format!("{pointer}/anyOf/{position}"))
}

/// The union that `variants` were [saved] from, without the arguments that `merged` has come to hide.
pub(super) fn union(variants: &[Value], merged: &Value) -> Value {
    let is_shared = |name: &str| variants.iter().all(|variant| variant["properties"].get(name).is_none());
    let restore = |variant: &Value| {
        let (mut properties, mut required) = (json!({}), Vec::new());
        for (name, shown) in schema::properties(merged) {
            let (form, owner) = match variant["properties"].get(name) {
                Some(Value::String(pointer)) => (merged.pointer(pointer).unwrap_or(shown), variant),
                Some(form) => (form, variant),
                None if is_shared(name) => (shown, merged),
                None => continue,
            };
            properties[name] = form.clone();
            if let (Some(description), true) = (shown.get("description"), form.is_object()) {
                properties[name]["description"] = description.clone();
            }
            required.extend(schema::is_required(owner, name).then_some(name));
        }
        let mut branch = json!({"type": "object", "additionalProperties": false});
        json::entries(variant).for_each(|(keyword, value)| branch[keyword] = value.clone());
        (branch["properties"], branch["required"]) = (properties, json!(required));
        branch
    };
    let mut union = json!({"anyOf": variants.iter().map(restore).collect::<Value>()});
    for keyword in ["description", "$defs"] {
        if let Some(value) = merged.get(keyword) {
            union[keyword] = value.clone();
        }
    }
    union
}
