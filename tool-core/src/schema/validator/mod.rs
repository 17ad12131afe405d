//! The core's only door to `jsonschema`, which the feature `validator` brings in.

#[cfg(feature = "validator")]
mod automaton;
#[cfg(feature = "validator")]
mod engine;
#[cfg(feature = "validator")]
mod explain;
#[cfg(feature = "validator")]
mod faults;
#[cfg(feature = "validator")]
mod pattern;
#[cfg(feature = "validator")]
mod wording;

use std::fmt;

use serde_json::Value;

pub use engine::Validator;

/// The formats that calls are checked against. Published schemas depend on this list, so no feature changes it.
const FORMATS: [&[&str]; 3] = [
    &["date", "date-time", "duration", "time"],
    &["email", "hostname", "ipv4", "ipv6", "iri", "iri-reference", "uri", "uri-reference", "uri-template"],
    &["json-pointer", "relative-json-pointer", "regex", "uuid"],
];

pub(crate) fn checks_format(format: &str) -> bool {
    FORMATS.iter().any(|group| group.contains(&format))
}

/// A validator for `schema`. It checks formats, takes `"nullable": true` to allow null, and fetches no reference.
pub fn compile(schema: &Value) -> Result<Validator, SchemaError> {
    engine::compile(schema)
}

/// Why there is no validator for a schema.
#[derive(Debug)]
#[non_exhaustive]
pub enum SchemaError {
    /// The schema breaks the rules of JSON Schema.
    Invalid {
        /// The JSON pointer to the part at fault.
        pointer: String,
        /// What is wrong with that part.
        reason: String,
    },
    /// The schema is too large or too deep.
    Limit(super::LimitError),
    /// This build lacks the feature `validator`.
    NeedsValidator,
}

impl fmt::Display for SchemaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid { pointer, reason } if pointer.is_empty() => f.write_str(reason),
            Self::Invalid { pointer, reason } => write!(f, "{reason} (at {pointer})"),
            Self::Limit(excess) => excess.fmt(f),
            Self::NeedsValidator => f.write_str("checking it needs the feature `validator` of tool-core"),
        }
    }
}

impl std::error::Error for SchemaError {}

#[cfg(not(feature = "validator"))]
mod engine {
    use super::{SchemaError, Value};

    /// A compiled schema. Without the feature `validator` there can be none, so no check is ever skipped.
    #[derive(Debug)]
    pub struct Validator(std::convert::Infallible);

    pub(super) fn compile(_: &Value) -> Result<Validator, SchemaError> {
        Err(SchemaError::NeedsValidator)
    }

    impl Validator {
        /// Whether `value` fits the schema.
        pub fn is_valid(&self, _value: &Value) -> bool {
            match self.0 {}
        }

        pub(crate) fn requirements(&self, _: &Value) -> String {
            match self.0 {}
        }

        pub(crate) fn check(&self, _: &Value, _: usize) -> Result<(), crate::ToolError> {
            match self.0 {}
        }
    }
}
