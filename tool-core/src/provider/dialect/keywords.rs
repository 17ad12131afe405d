//! Which keywords each provider takes, and the words for those that it does not.

use serde_json::{Value, json};

use super::{Dialect, ollama, pattern};
use crate::json::{self, items};
use crate::provider::{Provider, Server};
use crate::schema::{self};

const STRUCTURE: &[&str] = &[
    "type",
    "description",
    "properties",
    "required",
    "additionalProperties",
    "items",
    "anyOf",
    "$ref",
    "$defs",
];
pub(super) const NUMERIC: &[&str] =
    &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"];
const COUNTS: &[&str] = &["minLength", "maxLength", "minItems", "maxItems"];
const STRICT_FORMATS: &[&str] =
    &["date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"];
/// What is worth telling a model when it cannot be a keyword. Anything else unsupported is dropped.
const MEANINGFUL: &[&str] = &[
    "enum",
    "pattern",
    "format",
    "default",
    "examples",
    "deprecated",
    "uniqueItems",
    "minProperties",
    "maxProperties",
    "contentEncoding",
    "contentMediaType",
];

/// Moves each keyword that `dialect` does not take into the description.
pub(super) fn move_unsupported(schema: &mut Value, dialect: Dialect) {
    let keywords = schema.as_object().into_iter().flatten();
    let refused: Vec<String> = keywords
        .filter(|(keyword, value)| !takes(dialect, keyword, value))
        .map(|(keyword, _)| keyword.clone())
        .collect();
    for keyword in refused {
        describe(schema, &keyword);
    }
}

fn is_meaningful(keyword: &str) -> bool {
    [NUMERIC, COUNTS, MEANINGFUL].iter().any(|set| set.contains(&keyword))
}

fn takes(dialect: Dialect, keyword: &str, value: &Value) -> bool {
    let is_scalars = || items(value).iter().all(|item| !item.is_array() && !item.is_object());
    let text = value.as_str().unwrap_or_default();
    match (dialect.provider, keyword) {
        _ if STRUCTURE.contains(&keyword) => true,
        _ if dialect.server == Server::Ollama => ollama::KEPT.contains(&keyword),
        (Provider::Gemini, "enum") => {
            items(value).iter().all(|item| item.is_number() || item.is_string() && item != "")
        }
        (Provider::Gemini, "format") => text == "date-time",
        (Provider::Gemini, _) => matches!(keyword, "minimum" | "maximum" | "minItems" | "maxItems"),
        // Chat's many servers each refuse other patterns, and none enforces one outside strict mode.
        (Provider::OpenAiChat, "pattern") => dialect.is_strict,
        (Provider::Bedrock, "pattern") => pattern::is_simple(text),
        (_, "pattern") => true,
        _ if !dialect.is_strict => is_meaningful(keyword),
        (_, "enum") => is_scalars(),
        (_, "format") => STRICT_FORMATS.contains(&text) || dialect.is_claude() && text == "uri",
        _ if dialect.is_claude() => {
            keyword == "default" || keyword == "minItems" && value.as_u64().is_some_and(|count| count <= 1)
        }
        _ => NUMERIC.contains(&keyword) || matches!(keyword, "minItems" | "maxItems"),
    }
}

/// Replaces `keyword` by a sentence.
pub(super) fn describe(schema: &mut Value, keyword: &str) {
    let Some(value) = json::take(schema, keyword).filter(|_| is_meaningful(keyword)) else {
        return;
    };
    let text = value.as_str().unwrap_or_default();
    let sentence = match keyword {
        "minimum" => format!("At least {value}."),
        "maximum" => format!("At most {value}."),
        "exclusiveMinimum" => format!("Greater than {value}."),
        "exclusiveMaximum" => format!("Less than {value}."),
        "multipleOf" => format!("A multiple of {value}."),
        "minLength" => format!("Minimum length: {value}."),
        "maxLength" => format!("Maximum length: {value}."),
        "minItems" => format!("Minimum items: {value}."),
        "maxItems" => format!("Maximum items: {value}."),
        "uniqueItems" | "deprecated" if value == false => return,
        "default" if value.is_null() => return,
        "uniqueItems" => "No item may repeat.".to_owned(),
        "deprecated" => "Deprecated.".to_owned(),
        "pattern" => format!("Matches {text}"),
        "format" => format!("Format: {text}."),
        "default" => format!("Default: {value}."),
        "examples" => format!("Examples: {value}."),
        "enum" => format!("One of {value}."),
        _ => return must_also_fit(schema, json!({keyword: value})),
    };
    schema::add_to_description(schema, &sentence);
}

/// Replaces `keywords`, which may depend on each other, by one sentence.
pub(super) fn describe_together(schema: &mut Value, keywords: &[&str]) {
    let taken = take_together(schema, keywords);
    if taken != json!({}) {
        must_also_fit(schema, taken);
    }
}

/// Moves `keywords` into a schema of their own.
pub(super) fn take_together(schema: &mut Value, keywords: &[&str]) -> Value {
    keywords.iter().filter_map(|keyword| Some((*keyword, json::take(schema, keyword)?))).collect()
}

pub(super) fn must_also_fit(schema: &mut Value, other: Value) {
    schema::add_to_description(schema, &format!("Must also fit {other}."));
}
