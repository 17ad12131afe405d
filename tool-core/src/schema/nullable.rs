//! OpenAPI's `"nullable": true`, which JSON Schema does not define.

use std::borrow::Cow;

use serde_json::{Value, json};

use super::{Keywords, allow_null, walk};
use crate::json::{Lookup, take};

/// The keywords, other than `type` and `enum`, that can refuse null.
const REFUSING: [&str; 9] = ["$ref", "allOf", "anyOf", "oneOf", "not", "const", "if", "then", "else"];

/// `schema`, with each `"nullable": true` in JSON Schema's own words.
pub(crate) fn with_nullable_as_type(schema: &Value) -> Cow<'_, Value> {
    if !walk::any(schema, |inner| inner.at("nullable") == true) {
        return Cow::Borrowed(schema);
    }
    let mut schema = schema.clone();
    walk::rewrite(&mut schema, &mut |inner| {
        if take(inner, "nullable").is_none_or(|nullable| nullable != true) {
            return;
        }
        if REFUSING.iter().all(|keyword| inner.get(keyword).is_none()) {
            allow_null(inner);
            if let Some(Value::Array(values)) = inner.get_mut("enum") {
                values.retain(|value| !value.is_null());
                values.push(Value::Null);
            }
        } else {
            // The other keywords stay, since a reference may point into them.
            let keywords = REFUSING.into_iter().chain(["type", "enum"]);
            let moved: Keywords =
                keywords.filter_map(|keyword| Some((keyword.to_owned(), take(inner, keyword)?))).collect();
            inner["anyOf"] = json!([moved, {"type": "null"}]);
        }
    });
    Cow::Owned(schema)
}
