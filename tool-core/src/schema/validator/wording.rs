//! The words for what one keyword asks of a value.

use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind;
use serde_json::{Value, json};

use crate::json;
use crate::json::text::{ECHO, clip, listed};

/// All that `validator`, whose schema holds no others, asks of a `value` that does not fit.
pub(super) fn requirements(validator: &jsonschema::Validator, value: &Value) -> String {
    listed(validator.iter_errors(value).map(|error| requirement(&error, value)), "and")
}

fn requirement(error: &ValidationError<'_>, value: &Value) -> String {
    match error.kind() {
        ValidationErrorKind::Pattern { pattern } => must_match(pattern),
        ValidationErrorKind::Format { format } => {
            must_have_format(format, value.as_str().unwrap_or_default())
        }
        ValidationErrorKind::MultipleOf { multiple_of } => format!("must be a multiple of {multiple_of}"),
        ValidationErrorKind::Enum { options } => {
            format!("must be one of {}", listed(json::items(options), "or"))
        }
        _ => clip(&error.masked_with("the value").to_string(), 4 * ECHO).into_owned(),
    }
}

pub(super) fn must_match(pattern: &str) -> String {
    format!("must match the pattern {pattern}")
}

/// Says which ending would make `text` valid, if one would, and gives an example.
fn must_have_format(format: &str, text: &str) -> String {
    const ZONE: &str = "a time zone (Z for UTC, or an offset like +02:00)";
    let example = match format {
        "date-time" => "2030-12-31T23:59:00Z",
        "time" => "23:59:00Z",
        "date" => "2030-12-31",
        "duration" => "P1DT2H30M",
        _ => return format!("must be a valid {format}"),
    };
    let endings = [
        ("Z", ZONE.to_owned()),
        (":00Z", format!("seconds and {ZONE}")),
        ("T00:00:00Z", format!("a time and {ZONE}")),
    ];
    let validator = super::engine::build(&json!({"format": format})).ok();
    let completes = |ending| {
        validator.as_ref().is_some_and(|validator| validator.is_valid(&json!(format!("{text}{ending}"))))
    };
    match endings.iter().find(|(ending, _)| completes(*ending)) {
        Some((_, missing)) => format!("must be a valid {format} with {missing}, such as \"{example}\""),
        None => format!("must be a valid {format}, such as \"{example}\""),
    }
}
