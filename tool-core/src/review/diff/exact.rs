//! Chooses the form in which two schemas are compared, and writes number widths as ranges.

use serde_json::{Value, json};

use super::keys;
use crate::schema::{self, ALIASES, KEYS, UNLISTED_ALIASES, UNRESOLVED_ALIASES, walk};
use crate::{Definition, json};

/// The exact schema of the arguments of `tool`. An alias that may stand for any listed value is given the first,
/// since all of them are read alike.
pub(super) fn parameters(tool: &Definition) -> Option<Value> {
    let mut root = tool.exact_parameters()?;
    walk::rewrite(&mut root, &mut |inner| {
        for alias in json::strings(&inner[UNRESOLVED_ALIASES]).map(str::to_owned).collect::<Vec<_>>() {
            let mut aliases = json::take(inner, ALIASES).filter(Value::is_object).unwrap_or_default();
            aliases[alias] = inner["enum"][0].clone();
            inner[ALIASES] = aliases;
        }
    });
    Some(root)
}

/// Whether `parameters` are the variants of a flattened enum.
pub(super) fn is_flattened_enum(parameters: &Value) -> bool {
    parameters["anyOf"].is_array() && schema::says_only(parameters, &["anyOf"])
}

/// One schema of one definition.
pub(super) struct Forms<'a> {
    pub(super) published: &'a Value,
    /// `None` if the definition does not record it.
    pub(super) exact: Option<Value>,
}

impl Forms<'_> {
    /// Whether it says what a published schema hides. rmcp's lists do, and snapshots of version 1 do not.
    fn is_exact(&self) -> bool {
        self.exact.is_some()
            || walk::any(self.published, |inner| has_width(inner) || inner.get("prefixItems").is_some())
    }
}

/// The old and the new schema. What one of them does not record is unknown, so the other leaves it out too.
pub(super) fn comparable(old: Forms<'_>, new: Forms<'_>) -> [Value; 2] {
    let are_exact = old.is_exact() && new.is_exact();
    let know_keys = old.exact.is_some() && new.exact.is_some();
    let mut schemas = match new.exact {
        Some(exact) if !are_exact => {
            let mut published = new.published.clone();
            add_aliases(&mut published, &exact);
            if is_flattened_enum(&exact) {
                json::items(&exact["anyOf"]).iter().for_each(|variant| add_aliases(&mut published, variant));
            }
            [old.published.clone(), published]
        }
        _ => [old, new]
            .map(|forms| forms.exact.filter(|_| are_exact).unwrap_or_else(|| forms.published.clone())),
    };
    for schema in &mut schemas {
        if know_keys {
            walk::rewrite(schema, &mut keys::drop_pattern);
        } else {
            walk::rewrite(schema, &mut |map| drop(json::take(map, KEYS)));
        }
    }
    if schemas.iter().any(|schema| walk::any(schema, has_width)) {
        for schema in &mut schemas {
            walk::rewrite(schema, &mut write_range);
        }
    }
    schemas
}

/// Copies the aliases in `exact` to `published`. They keep old calls working, whatever the old definition records.
fn add_aliases(published: &mut Value, exact: &Value) {
    match published {
        Value::Array(list) => {
            list.iter_mut().enumerate().for_each(|(at, item)| add_aliases(item, &exact[at]));
        }
        Value::Object(members) => {
            members.iter_mut().for_each(|(key, member)| add_aliases(member, &exact[key]));
            for note in [ALIASES, UNLISTED_ALIASES, UNRESOLVED_ALIASES] {
                if let Some(value) = exact.get(note) {
                    schema::merge(members.entry(note).or_insert_with(|| value.clone()), value.clone());
                }
            }
        }
        _ => {}
    }
}

fn is_number(schema: &Value) -> bool {
    schema::has_type(schema, "integer") || schema::has_type(schema, "number")
}

fn has_width(schema: &Value) -> bool {
    is_number(schema) && schema["format"].as_str().and_then(range_of).is_some()
}

/// The minimum and the maximum of a number format. `usize` counts as 64 bits, so that every machine agrees.
pub(super) fn range_of(format: &str) -> Option<Value> {
    Some(match format {
        "int8" => json!([i8::MIN, i8::MAX]),
        "uint8" => json!([0, u8::MAX]),
        "int16" => json!([i16::MIN, i16::MAX]),
        "uint16" => json!([0, u16::MAX]),
        "int32" => json!([i32::MIN, i32::MAX]),
        "uint32" => json!([0, u32::MAX]),
        "int64" | "int" => json!([i64::MIN, i64::MAX]),
        "uint64" | "uint" => json!([0, u64::MAX]),
        "int128" => json!([i128::MIN as f64, i128::MAX as f64]),
        "uint128" => json!([0, u128::MAX as f64]),
        "float" => json!([-3.402_823_5e38, 3.402_823_5e38]),
        "double" => json!([]),
        _ => return None,
    })
}

fn write_range(schema: &mut Value) {
    let range = if has_width(schema) {
        json::take(schema, "format").and_then(|format| range_of(format.as_str()?)).unwrap_or_default()
    } else if schema::has_type(schema, "integer") && !schema::has_type(schema, "number") {
        // The reader takes no longer integer unless a format asks for it.
        json!([i64::MIN, u64::MAX])
    } else {
        return;
    };
    let [lowest, highest] = json::items(&range) else { return };
    let stated = |schema: &Value, keywords: [&str; 2]| keywords.map(|keyword| schema[keyword].as_f64());
    if stated(schema, ["minimum", "exclusiveMinimum"])
        .into_iter()
        .flatten()
        .all(|own| Some(own) < lowest.as_f64())
    {
        schema["minimum"] = lowest.clone();
    }
    if stated(schema, ["maximum", "exclusiveMaximum"])
        .into_iter()
        .flatten()
        .all(|own| Some(own) > highest.as_f64())
    {
        schema["maximum"] = highest.clone();
    }
}
