//! Says a difference in plain words.

use jsonschema::json::cmp;
use serde_json::{Value, json};

use super::pairs;
use crate::json::text::{clip, code, listed};
use crate::json::{self, items};
use crate::schema::{ANNOTATIONS, walk};

/// The keywords whose lists are sets.
const SETS: &[&str] = &["enum", "type", "scopes", "tags", "allow", "ignored_keys"];

/// Ends a change that breaks nobody if the new type has an alias which its saved definition cannot list.
pub(super) const UNLESS_ALIAS: &str = "which breaks callers unless the old name is still an alias";

/// Whether two values of `keyword` mean the same. `5` and `5.0` do.
pub(super) fn is_same(keyword: &str, old: &Value, new: &Value) -> bool {
    if SETS.contains(&keyword) {
        missing(old, new).is_empty() && missing(new, old).is_empty()
    } else {
        let plain = |value: &Value| without_layout(json!({keyword: value}));
        cmp::equal(old, new) || cmp::equal(&plain(old), &plain(new))
    }
}

/// `schema` with one space between the words of each description.
fn without_layout(mut schema: Value) -> Value {
    walk::rewrite(&mut schema, &mut |inner| {
        if let Some(Value::String(text)) = inner.get_mut("description") {
            *text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        }
    });
    schema
}

fn members(set: &Value) -> &[Value] {
    if set.is_string() { std::slice::from_ref(set) } else { items(set) }
}

/// The members of `set` that `other` lacks.
pub(super) fn missing<'a>(set: &'a Value, other: &Value) -> Vec<&'a Value> {
    let names: std::collections::HashSet<&str> = members(other).iter().filter_map(Value::as_str).collect();
    let has = |member: &Value| {
        member.as_str().map_or_else(
            || members(other).iter().any(|known| cmp::equal(member, known)),
            |name| names.contains(name),
        )
    };
    members(set).iter().filter(|member| !has(member)).collect()
}

/// `schema` without its annotations, and those.
fn split_prose(schema: Value) -> (Value, Vec<Value>) {
    let (mut schema, mut prose) = (without_layout(schema), Vec::new());
    walk::rewrite(&mut schema, &mut |inner| {
        prose.extend(ANNOTATIONS.iter().filter_map(|keyword| json::take(inner, keyword)))
    });
    (schema, prose)
}

pub(super) fn without_prose(schema: &Value) -> Value {
    split_prose(schema.clone()).0
}

pub(super) fn same_but_for_prose(old: &Value, new: &Value) -> bool {
    without_prose(old) == without_prose(new)
}

/// Whether a change of `keyword` changes a description, a default or the like, at any depth.
pub(super) fn changes_prose(keyword: &str, old: Option<&Value>, new: Option<&Value>) -> bool {
    let prose =
        |value: Option<&Value>| value.map_or(Vec::new(), |value| split_prose(json!({keyword: value})).1);
    keyword != "$comment" && prose(old) != prose(new)
}

pub(super) fn shown(value: &Value) -> String {
    match value {
        Value::Number(_) | Value::Bool(_) => value.to_string(),
        Value::String(text) => code(&clip(text, 160)),
        _ => code(&clip(&value.to_string(), 160)),
    }
}

/// What happened to the keyword or option `name`.
pub(super) fn change(name: &str, old: Option<&Value>, new: Option<&Value>) -> String {
    let label = match name {
        "minLength" => "minimum length",
        "maxLength" => "maximum length",
        "minItems" => "minimum number of items",
        "maxItems" => "maximum number of items",
        "exclusiveMinimum" => "exclusive minimum",
        "exclusiveMaximum" => "exclusive maximum",
        "enum" => "allowed values",
        "not" => "exclusion",
        plain if plain.chars().all(|c| c.is_ascii_lowercase()) => plain,
        other => &code(other),
    };
    let all = |values: Vec<&Value>| listed(values.into_iter().map(shown), "and");
    match (old, new) {
        (Some(Value::Bool(false)), Some(Value::Bool(true)) | None) if name == "additionalProperties" => {
            "unknown keys are now accepted".to_owned()
        }
        (_, Some(Value::Bool(false))) if name == "additionalProperties" => {
            "unknown keys are now refused".to_owned()
        }
        (None, Some(Value::Bool(true))) => format!("now {label}"),
        (Some(Value::Bool(true)), None) => format!("no longer {label}"),
        (None, Some(new)) if name == "enum" => {
            format!("values now limited to {}", all(items(new).iter().collect()))
        }
        (Some(old), Some(new)) if name == "type" => {
            let kinds = |set: &Value| listed(members(set).iter().map(shown), "or");
            format!("type changed from {} to {}", kinds(old), kinds(new))
        }
        (Some(old), Some(new)) if SETS.contains(&name) => {
            let parts = [(missing(old, new), "removed"), (missing(new, old), "added")];
            let parts = parts
                .into_iter()
                .filter(|(values, _)| !values.is_empty())
                .map(|(values, verb)| format!("{} {verb}", all(values)));
            format!("{label}: {}", parts.collect::<Vec<_>>().join("; "))
        }
        (Some(Value::Number(old)), Some(Value::Number(new))) if !matches!(name, "default" | "const") => {
            format!(
                "{label} {} from {old} to {new}",
                if new.as_f64() < old.as_f64() { "lowered" } else { "raised" }
            )
        }
        (Some(Value::String(old)), Some(Value::String(new))) => {
            format!("{label} changed from {} to {}", excerpt(old, new), excerpt(new, old))
        }
        (Some(old), Some(new)) if old.is_object() && new.is_object() => {
            change(name, Some(&json!(old.to_string())), Some(&json!(new.to_string())))
        }
        (Some(old), Some(new)) => format!("{label} changed from {} to {}", shown(old), shown(new)),
        (None, new) => format!("{label} added: {}", shown(new.unwrap_or_default())),
        (Some(old), None) => format!("{label} removed (was {})", shown(old)),
    }
}

/// The part of `text` that differs from `other`, with a little of what surrounds it.
fn excerpt(text: &str, other: &str) -> String {
    const AROUND: usize = 24;
    let same_start = text.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let same_end = text
        .bytes()
        .skip(same_start)
        .rev()
        .zip(other.bytes().skip(same_start).rev())
        .take_while(|(a, b)| a == b)
        .count();
    let start = text.floor_char_boundary(same_start.saturating_sub(AROUND));
    let end = text.ceil_char_boundary(text.len() - same_end.saturating_sub(AROUND));
    let mark = |is_cut: bool| if is_cut { "…" } else { "" };
    code(&clip(&format!("{}{}{}", mark(start > 0), &text[start..end], mark(end < text.len())), 400))
}

/// Names one branch of a union.
pub(super) fn branch(branch: &Value) -> String {
    let tag =
        pairs::tag(branch).into_iter().map(|(name, value)| format!("{} is {}", code(name), shown(value)));
    let keys = json::strings(&branch["required"]).map(code);
    match (listed(tag, "and"), listed(keys, "and")) {
        (tag, _) if !tag.is_empty() => format!("the form where {tag}"),
        (_, keys) if !keys.is_empty() => format!("the form with {keys}"),
        _ => format!("the form {}", shown(&split_prose(branch.clone()).0)),
    }
}
