//! Compares the [keys](KEYS) that two maps take, which containment knows nothing of.

use serde_json::{Value, json};

use super::{Severity, exact};
use crate::json::text::{code, listed};
use crate::json::{self, items};
use crate::schema::{self, KEYS, Sampler};

/// Writes a map with integer keys like any other, since its note says all that their pattern does.
pub(super) fn drop_pattern(map: &mut Value) {
    let is_integer = |format| exact::range_of(format).is_some();
    if json::strings(&map[KEYS]).any(is_integer)
        && let Some(Value::Object(patterns)) = json::take(map, "patternProperties")
    {
        map["additionalProperties"] = patterns.into_values().next().unwrap_or_default();
    }
}

/// A key that `map` takes, if one is known.
pub(super) fn sample(map: &Value) -> Option<String> {
    let Some(formats) = map.get(KEYS) else { return Some("key".to_owned()) };
    let format = json::strings(formats).next()?;
    if exact::range_of(format).is_some() {
        return Some("1".to_owned());
    }
    let key = json!({"type": "string", "format": format});
    Some(Sampler::new(&key).samples(&key).first()?.as_str()?.to_owned())
}

/// The grade of a difference in the keys of `old` and `new`, and what it is. It is `None` unless both are maps.
pub(super) fn change(old: &Value, new: &Value) -> Option<(Severity, String)> {
    if !schema::has_type(old, "object")
        || !schema::has_type(new, "object")
        || new["additionalProperties"] == false
    {
        return None;
    }
    let is_kept = |format| json::strings(&new[KEYS]).any(|other| is_within(format, other));
    let are_all_kept =
        new.get(KEYS).is_none() || !items(&old[KEYS]).is_empty() && json::strings(&old[KEYS]).all(is_kept);
    let severity = if are_all_kept { Severity::Compatible } else { Severity::Breaking };
    Some((severity, format!("keys changed from {} to {}", described(old), described(new))))
}

fn is_within(inner: &str, outer: &str) -> bool {
    match (exact::range_of(inner), exact::range_of(outer)) {
        (Some(inner), Some(outer)) => {
            outer[0].as_f64() <= inner[0].as_f64() && inner[1].as_f64() <= outer[1].as_f64()
        }
        _ => inner == outer,
    }
}

fn described(map: &Value) -> String {
    match map.get(KEYS) {
        None => "any string".to_owned(),
        Some(formats) if items(formats).is_empty() => "those that a Rust type parses".to_owned(),
        Some(formats) => listed(json::strings(formats).map(code), "or"),
    }
}
