//! The `jsonschema` validator, set up one way for the whole crate.

use jsonschema::{Draft, ValidationOptions, Validator};
use serde_json::Value;

fn options() -> ValidationOptions<'static> {
    // `offline` holds even if another crate in the build switches on `jsonschema`'s HTTP client.
    jsonschema::options().offline().should_validate_formats(true)
}

/// A validator for `schema`, or what is wrong with it.
pub(crate) fn compile(schema: &Value) -> Result<Validator, String> {
    options().build(schema).map_err(|error| match error.instance_path().as_str() {
        "" => error.to_string(),
        place => format!("{error} (at {place})"),
    })
}

/// Whether `format` is a standard one, which calls are checked against.
pub(crate) fn checks_format(format: &str) -> bool {
    options().is_known_format(Draft::Draft202012, format)
}
