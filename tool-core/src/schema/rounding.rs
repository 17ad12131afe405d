//! Finds a number in a call's arguments that a `Value` may have rounded.

use serde_json::Value;

use crate::json::{entries, items};
use crate::schema;

/// Whether `value` has what may have been an integer of over 64 bits, at a place where `root` asks for no float.
///
/// ```
/// use serde_json::{Value, json};
/// use tool_core::schema::has_rounded_integer;
///
/// let parsed: Value = serde_json::from_str("100000000000000000001").unwrap();
/// assert!(has_rounded_integer(&parsed, &json!({"type": "integer"})));
/// assert!(!has_rounded_integer(&parsed, &json!({"type": "number"})));
/// ```
pub fn has_rounded_integer(value: &Value, root: &Value) -> bool {
    has_rounded(value, vec![root], root)
}

/// `schemas` are all that may describe `value`.
fn has_rounded<'a>(value: &Value, mut schemas: Vec<&'a Value>, root: &'a Value) -> bool {
    let mut next = 0;
    while let Some(&schema) = schemas.get(next) {
        let branches = ["anyOf", "oneOf", "allOf"].into_iter().flat_map(|keyword| items(&schema[keyword]));
        for inner in branches.chain(schema::target(schema, root)) {
            if !schemas.iter().any(|known| std::ptr::eq(*known, inner)) {
                schemas.push(inner);
            }
        }
        next += 1;
    }
    match value {
        Value::Number(number) => {
            // Every integer that is nearer to zero has been read exactly.
            let is_large =
                number.is_f64() && number.as_f64().is_some_and(|float| float.abs() >= 2_f64.powi(63));
            is_large && !schemas.iter().any(|schema| schema::has_type(schema, "number"))
        }
        Value::Array(list) => list.iter().enumerate().any(|(position, item)| {
            let own = schemas
                .iter()
                .filter_map(|schema| schema["prefixItems"].get(position).or(schema.get("items")));
            has_rounded(item, own.collect(), root)
        }),
        Value::Object(members) => members.iter().any(|(name, member)| {
            has_rounded(member, schemas.iter().flat_map(|schema| of_member(schema, name)).collect(), root)
        }),
        _ => false,
    }
}

/// The parts of `object` that may describe its member `name`. Patterns are not matched, so each one may.
fn of_member<'a>(object: &'a Value, name: &str) -> Vec<&'a Value> {
    if let Some(own) = object["properties"].get(name) {
        return vec![own];
    }
    let patterned = entries(&object["patternProperties"]).map(|(_, own)| own);
    patterned.chain(object.get("additionalProperties")).collect()
}
