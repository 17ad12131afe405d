//! Finds untagged variants that serde would read as an earlier one, dropping fields.
//!
//! It reads the inlined form, since the exact one no longer shows which structs deny unknown fields.

use serde_json::Value;

use crate::json::{items, strings};
use crate::schema::normalise::alternatives;
use crate::schema::{has_type, is_required, properties, types, unfold, walk};

/// Recursive types never run out of levels to compare.
const DEPTH: usize = 4;

/// A field that some union in `schema` accepts and then loses.
pub(crate) fn shadowed_field(schema: &Value, root: &Value) -> Option<String> {
    let mut found = None;
    walk::visit(schema, &mut |union| {
        let variants = items(&union["anyOf"]);
        for (position, later) in variants.iter().enumerate() {
            for earlier in &variants[..position] {
                if found.is_none() {
                    found = read_as(earlier, later, root, DEPTH).flatten();
                }
            }
        }
    });
    found
}

/// `None` if `earlier` reads no value of `later`, and otherwise a field that it may drop.
fn read_as(earlier: &Value, later: &Value, root: &Value, depth: usize) -> Option<Option<String>> {
    let Some(depth) = depth.checked_sub(1) else { return Some(None) };
    let forms = |schema| alternatives(unfold(schema, root)).into_iter().map(|form| unfold(&form, root));
    let laters: Vec<Value> = forms(later).collect();
    // A dropped field outranks a harmless overlap.
    forms(earlier)
        .filter_map(|earlier| laters.iter().filter_map(|later| read_form(&earlier, later, root, depth)).max())
        .max()
}

fn read_form(earlier: &Value, later: &Value, root: &Value, depth: usize) -> Option<Option<String>> {
    if are_disjoint(earlier, later) {
        return None;
    }
    if has_type(earlier, "array") && has_type(later, "array") {
        return Some(read_as(&earlier["items"], &later["items"], root, depth).flatten());
    }
    if !has_type(earlier, "object") || !later["properties"].is_object() {
        return Some(None);
    }
    if strings(&earlier["required"]).any(|name| later["properties"].get(name).is_none()) {
        return None;
    }
    let others = earlier.get("additionalProperties").or(earlier.get("unevaluatedProperties"));
    let mut dropped = None;
    for (name, field) in properties(later) {
        let read = match earlier["properties"].get(name).or(others) {
            None => Some(Some(name.clone())),
            Some(Value::Bool(false)) => None,
            Some(known) => read_as(known, field, root, depth),
        };
        if read.is_none() && (is_required(earlier, name) || is_required(later, name)) {
            return None;
        }
        dropped = dropped.or(read.flatten());
    }
    Some(dropped)
}

/// Whether the types, the listed values or the strings' formats have nothing in common.
fn are_disjoint(a: &Value, b: &Value) -> bool {
    fn kinds(schema: &Value) -> Vec<&str> {
        types(schema).map(|name| if name == "integer" { "number" } else { name }).collect()
    }
    fn values(schema: &Value) -> Vec<&Value> {
        items(&schema["enum"]).iter().chain(schema.get("const")).collect()
    }
    fn formats(schema: &Value) -> Vec<&Value> {
        schema.get("format").filter(|_| has_type(schema, "string")).into_iter().collect()
    }
    fn apart<T: PartialEq>(a: &[T], b: &[T]) -> bool {
        !a.is_empty() && !b.is_empty() && !a.iter().any(|item| b.contains(item))
    }
    apart(&kinds(a), &kinds(b)) || apart(&values(a), &values(b)) || apart(&formats(a), &formats(b))
}
