//! The core's only door to `jsonschema`, which the feature `validator` brings in.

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

/// A validator for `schema`. It checks formats, and fetches no reference.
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
    /// This build lacks the feature `validator`.
    NeedsValidator,
}

impl fmt::Display for SchemaError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Invalid { pointer, reason } if pointer.is_empty() => f.write_str(reason),
            Self::Invalid { pointer, reason } => write!(f, "{reason} (at {pointer})"),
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

#[cfg(feature = "validator")]
mod engine {
    use jsonschema::ValidationError;
    use jsonschema::error::ValidationErrorKind;
    use jsonschema::paths::LocationSegment;

    use super::{SchemaError, Value};
    use crate::json::text::{ECHO, but_got, clip, listed};
    use crate::json::{self, Segment};
    use crate::{Issue, ToolError, schema};

    /// A compiled schema.
    #[derive(Debug)]
    pub struct Validator(jsonschema::Validator);

    pub(super) fn compile(schema: &Value) -> Result<Validator, SchemaError> {
        // `offline` holds even if another crate in the build switches on `jsonschema`'s HTTP client.
        let built = jsonschema::options().offline().should_validate_formats(true).build(schema);
        built.map(Validator).map_err(|error| SchemaError::Invalid {
            pointer: error.instance_path().as_str().to_owned(),
            reason: error.to_string(),
        })
    }

    impl Validator {
        /// Whether `value` fits the schema.
        #[inline]
        pub fn is_valid(&self, value: &Value) -> bool {
            self.0.is_valid(value)
        }

        /// What the schema asks of a `scalar` that does not fit, such as "must be a valid email".
        pub(crate) fn requirements(&self, scalar: &Value) -> String {
            listed(self.0.iter_errors(scalar).map(|error| requirement(&error)), "and")
        }

        /// Checks a call's `arguments`. The error lists the first `most` issues and counts the rest.
        pub(crate) fn check(&self, arguments: &Value, most: usize) -> Result<(), ToolError> {
            let mut errors = self.0.iter_errors(arguments).fuse();
            let first: Vec<Issue> = errors.by_ref().take(most).map(|error| issue(&error)).collect();
            match first.len() + errors.count() {
                0 => Ok(()),
                total => Err(ToolError::invalid(first, total)),
            }
        }
    }

    fn requirement(error: &ValidationError<'_>) -> String {
        match error.kind() {
            ValidationErrorKind::Pattern { pattern } => format!("must match the pattern {pattern}"),
            ValidationErrorKind::Format { format } => format!("must be a valid {format}"),
            ValidationErrorKind::MultipleOf { multiple_of } => format!("must be a multiple of {multiple_of}"),
            ValidationErrorKind::Enum { options } => {
                format!("must be one of {}", listed(json::items(options), "or"))
            }
            ValidationErrorKind::Not { schema }
                if schema["enum"].is_array() && schema::says_only(schema, &["enum"]) =>
            {
                format!("must not be {}", listed(json::items(&schema["enum"]), "or"))
            }
            ValidationErrorKind::AnyOf { context } | ValidationErrorKind::OneOfNotValid { context } => {
                let reasons = context.iter().filter_map(|errors| errors.first()).map(|error| {
                    let (path, requirement) = located(error);
                    format!("{path} {requirement}").trim_start().to_owned()
                });
                format!("must fit one of its forms ({})", clip(&listed(reasons, "or"), 4 * ECHO))
            }
            _ => clip(&error.masked_with("the value").to_string(), 4 * ECHO).into_owned(),
        }
    }

    fn issue(error: &ValidationError<'_>) -> Issue {
        let (path, requirement) = located(error);
        let message = match error.kind() {
            ValidationErrorKind::Required { .. } => requirement,
            _ => but_got(&requirement, &error.instance().to_string()),
        };
        Issue { path, message }
    }

    /// The path of the value at fault, and what is required of it.
    fn located(error: &ValidationError<'_>) -> (String, String) {
        let mut path = String::new();
        for segment in error.instance_path().segments() {
            match &segment {
                LocationSegment::Property(key) => Segment::Key(key),
                LocationSegment::Index(index) => Segment::Index(*index),
            }
            .append_to(&mut path);
        }
        if let ValidationErrorKind::Required { property } = error.kind() {
            Segment::Key(property.as_str().unwrap_or_default()).append_to(&mut path);
            return (path, "is required".to_owned());
        }
        (path, requirement(error))
    }
}
