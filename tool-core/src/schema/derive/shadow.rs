//! Finds untagged variants that serde would read as an earlier one, dropping fields.
//!
//! It reads the inlined form, since the exact one no longer shows which structs deny unknown fields.

use serde_json::Value;

use crate::json::{items, strings};
use crate::schema::normalise::alternatives;
use crate::schema::{has_type, is_required, may_overlap, properties, unfold, walk};

/// Recursive types never run out of levels to compare.
const DEPTH: usize = 4;

/// What serde does when it reads a later variant's values as an earlier variant. The worst case sorts last.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Reading {
    /// It refuses them all, and so goes on to the right variant.
    Refused,
    /// It may take one, and keeps all of it.
    Whole,
    /// It may take one, and drop this field.
    Drops(String),
}

/// A field that some union in `schema` accepts and then loses.
pub(crate) fn shadowed_field(schema: &Value, root: &Value) -> Option<String> {
    let mut found = None;
    walk::visit(schema, &mut |union| {
        let variants = items(&union["anyOf"]);
        for (position, later) in variants.iter().enumerate() {
            for earlier in &variants[..position] {
                if found.is_none()
                    && let Reading::Drops(field) = read_as(earlier, later, root, DEPTH)
                {
                    found = Some(field);
                }
            }
        }
    });
    found
}

/// The worst reading of any branch of `later` as any branch of `earlier`.
fn read_as(earlier: &Value, later: &Value, root: &Value, depth: usize) -> Reading {
    let Some(depth) = depth.checked_sub(1) else { return Reading::Whole };
    let branches = |schema| alternatives(unfold(schema, root)).into_iter().map(|one| unfold(&one, root));
    let laters: Vec<Value> = branches(later).collect();
    branches(earlier)
        .filter_map(|earlier| laters.iter().map(|later| read_branch(&earlier, later, root, depth)).max())
        .max()
        .unwrap_or(Reading::Refused)
}

fn read_branch(earlier: &Value, later: &Value, root: &Value, depth: usize) -> Reading {
    // A `Uuid` does not read a date, though both are strings.
    let is_formatted = |schema| has_type(schema, "string") && schema["format"].is_string();
    let formats_differ = is_formatted(earlier) && is_formatted(later) && earlier["format"] != later["format"];
    if formats_differ || !may_overlap(earlier, later) {
        return Reading::Refused;
    }
    if has_type(earlier, "array") && has_type(later, "array") {
        // An empty list is read whatever the items are.
        return read_as(&earlier["items"], &later["items"], root, depth).max(Reading::Whole);
    }
    if !has_type(earlier, "object") || !later["properties"].is_object() {
        return Reading::Whole;
    }
    if strings(&earlier["required"]).any(|name| later["properties"].get(name).is_none()) {
        return Reading::Refused;
    }
    let others = earlier.get("additionalProperties").or(earlier.get("unevaluatedProperties"));
    let mut object = Reading::Whole;
    for (name, field) in properties(later) {
        let reading = match earlier["properties"].get(name).or(others) {
            None => Reading::Drops(name.clone()),
            Some(Value::Bool(false)) => Reading::Refused,
            Some(known) => read_as(known, field, root, depth),
        };
        match reading {
            Reading::Refused if is_required(earlier, name) || is_required(later, name) => return reading,
            Reading::Drops(_) if object == Reading::Whole => object = reading,
            _ => {}
        }
    }
    object
}
