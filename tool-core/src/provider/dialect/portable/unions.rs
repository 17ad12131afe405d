//! Leaves at most one `anyOf`, with nothing but annotations beside it.

use serde_json::{Value, json};

use super::join::{both, hold_to_others};
use super::{Rewriter, is_impossible, take_constraints};
use crate::json::{self, items, take, take_list};
use crate::provider::dialect::keywords::describe_together;
use crate::schema::{self, add_to_description, merge};

const UNIONS: [&str; 2] = ["anyOf", "oneOf"];

impl Rewriter<'_> {
    /// Says whether the `anyOf` that is left stands for a `oneOf`.
    pub(super) fn reduce_unions(&mut self, schema: &mut Value, is_root: bool) -> bool {
        let Some(keyword) = UNIONS.into_iter().find(|keyword| schema.get(keyword).is_some()) else {
            return false;
        };
        // Providers refuse a union at the root. Beside properties, it only says which of them go together.
        let has_properties = schema::properties(schema).next().is_some();
        if is_root || has_properties && schema::types(schema).all(|kind| kind == "object") {
            self.merge_unions(schema);
            return false;
        }
        let mut shared = take_constraints(schema);
        let mut branches = take_list(&mut shared, keyword);
        if !schema::says_only(&shared, &[]) {
            if !self.may_copy(&shared, branches.len()) {
                shared[keyword] = branches.into();
                merge(schema, shared);
                describe_together(schema, &UNIONS);
                return false;
            }
            branches.iter_mut().for_each(|branch| *branch = both(branch, &shared));
        }
        schema["anyOf"] = branches.into();
        keyword == "oneOf"
    }

    /// Makes the branches' properties those of `object`, and lists their forms in its description.
    fn merge_unions(&mut self, object: &mut Value) {
        for keyword in UNIONS {
            let Some(Value::Array(mut branches)) = take(object, keyword) else { continue };
            for branch in &mut branches {
                let open = self.open.len();
                self.join(branch, true);
                self.merge_unions(branch);
                hold_to_others(branch, object);
                self.open.truncate(open);
            }
            branches.retain(|branch| {
                !is_impossible(branch) && (branch.get("type").is_none() || schema::has_type(branch, "object"))
            });
            let Some(first) = branches.first() else {
                object["not"] = json!({});
                return;
            };
            merge(object, json!({"properties": merged_properties(&branches)}));
            let always = json::strings(&first["required"])
                .filter(|name| branches.iter().all(|branch| schema::is_required(branch, name)));
            merge(object, json!({"required": always.collect::<Vec<_>>()}));
            if branches.iter().any(|branch| takes_other_keys(branch, object)) {
                merge(object, json!({"additionalProperties": true}));
            }
            let forms: Vec<String> = branches.iter().map(|branch| outline(branch, object)).collect();
            let count = if keyword == "oneOf" { "exactly one" } else { "one" };
            add_to_description(object, &format!("Give {count} of these forms: {}.", forms.join("; ")));
        }
    }
}

fn merged_properties(branches: &[Value]) -> Value {
    let mut merged = schema::Keywords::new();
    for (name, property) in branches.iter().flat_map(schema::properties) {
        if let Value::Array(forms) = merged.entry(name).or_insert(json!([]))
            && !forms.contains(property)
        {
            forms.push(property.clone());
        }
    }
    let one = |forms: Value| if let [only] = items(&forms) { only.clone() } else { json!({"anyOf": forms}) };
    merged.into_iter().map(|(name, forms)| (name, one(forms))).collect()
}

fn takes_other_keys(branch: &Value, object: &Value) -> bool {
    branch.get("additionalProperties").is_some_and(|others| others != false)
        || branch.get("patternProperties").is_some()
        || json::strings(&branch["required"]).any(|name| object["properties"].get(name).is_none())
}

/// What a branch asks for beyond the merged `object`, such as `op="add", text, at (optional)`.
fn outline(branch: &Value, object: &Value) -> String {
    let declared = schema::properties(branch).map(|(name, property)| {
        let optional = if schema::is_required(branch, name) { "" } else { " (optional)" };
        match items(&property["enum"]) {
            [only] => format!("{name}={only}{optional}"),
            _ if is_impossible(property) => format!("no {name}"),
            _ if *property == object["properties"][name] => format!("{name}{optional}"),
            _ => format!("{name} as {}{optional}", take_constraints(&mut property.clone())),
        }
    });
    let undeclared =
        json::strings(&branch["required"]).filter(|name| branch["properties"].get(name).is_none());
    let mut words: Vec<String> = declared.chain(undeclared.map(str::to_owned)).collect();
    let mut rest = take_constraints(&mut branch.clone());
    ["type", "properties", "required"].iter().for_each(|keyword| drop(take(&mut rest, keyword)));
    if rest["additionalProperties"].is_boolean() && rest.get("patternProperties").is_none() {
        take(&mut rest, "additionalProperties");
    }
    if !schema::says_only(&rest, &[]) {
        words.push(format!("fitting {rest}"));
    }
    let keys = if words.is_empty() { "no keys".to_owned() } else { words.join(", ") };
    branch["description"].as_str().map_or(keys.clone(), |meaning| format!("{keys} ({meaning})"))
}

/// Simplifies a union whose branches are in the plain form.
pub(super) fn tidy(schema: &mut Value, is_exclusive: bool) {
    let mut branches = take_list(schema, "anyOf");
    let overlap = |(at, branch)| branches[..at].iter().any(|earlier| schema::may_overlap(earlier, branch));
    if is_exclusive && branches.iter().enumerate().any(overlap) {
        add_to_description(schema, "Must fit exactly one of its forms.");
    }
    let is_names = |branch: &Value| {
        branch["type"] == "string"
            && branch["enum"].is_array()
            && schema::says_only(branch, &["type", "enum"])
    };
    if branches.len() == 1 {
        let mut only = branches.remove(0);
        let meaning = take(&mut only, "description").unwrap_or_default();
        add_to_description(schema, meaning.as_str().unwrap_or_default());
        merge(schema, only);
    } else if !branches.is_empty() {
        // A union of single strings goes unenforced on Gemini and is lost on Ollama, where an `enum` works.
        let is_enum = branches.iter().all(is_names);
        schema["anyOf"] = branches.into();
        if is_enum {
            schema::fold_enum(schema);
        }
    }
}
