//! Runs `jsonschema`, on a stack that is large enough.

use std::sync::OnceLock;

use serde_json::Value;

use super::{SchemaError, explain, faults, pattern, wording};
use crate::schema::{self, limits, with_stack};
use crate::{ToolError, json};

/// The stack that one schema takes in a debug build, with room to spare: as it is compiled, and as it checks a value.
const STACK_TO_COMPILE: usize = 64 << 10;
const STACK_TO_CHECK: usize = 4 << 10;
/// The most schemas in a row on one value in a meta-schema, to which a schema may refer.
const META_CHAIN: usize = 8;

/// A compiled schema.
#[derive(Debug)]
pub struct Validator {
    compiled: jsonschema::Validator,
    schema: Value,
    depth: limits::Depth,
    /// Without references, no check goes deeper than the schema.
    has_references: bool,
    /// For each schema in the document, its own assertions. They are compiled when a refusal first needs them.
    parts: OnceLock<Vec<faults::Assertions>>,
}

pub(super) fn compile(schema: &Value) -> Result<Validator, SchemaError> {
    let depth = limits::depth(schema).map_err(SchemaError::Limit)?;
    let schema = schema::with_nullable_as_type(schema).into_owned();
    let levels = depth.chain.max(json::extent(&schema).levels);
    let compiled = with_stack(levels * STACK_TO_COMPILE, || build(&schema))?;
    let refers = |inner: &Value| {
        schema::graph::REFERENCES.iter().chain(&["dependencies"]).any(|keyword| inner.get(keyword).is_some())
    };
    let has_references = schema::walk::any(&schema, refers);
    Ok(Validator { compiled, schema, depth, has_references, parts: OnceLock::new() })
}

pub(super) fn build(schema: &Value) -> Result<jsonschema::Validator, SchemaError> {
    // `offline` holds even if another crate in the build switches on `jsonschema`'s HTTP client.
    let options = jsonschema::options().offline().should_validate_formats(true);
    pattern::without_backtracking(options, schema)?.build(schema).map_err(|error| SchemaError::Invalid {
        pointer: error.instance_path().as_str().to_owned(),
        reason: error.to_string(),
    })
}

impl Validator {
    /// Whether `value` fits the schema.
    #[inline]
    pub fn is_valid(&self, value: &Value) -> bool {
        with_stack(self.stack_for(value), || self.compiled.is_valid(value))
    }

    #[inline]
    fn stack_for(&self, value: &Value) -> usize {
        if !self.has_references {
            return self.depth.chain * STACK_TO_CHECK;
        }
        (json::extent(value).levels + 1) * self.depth.on_one_value.max(META_CHAIN) * STACK_TO_CHECK
    }

    /// What the schema asks of a `scalar` that does not fit, such as "must be a valid email".
    pub(crate) fn requirements(&self, scalar: &Value) -> String {
        wording::requirements(&self.compiled, scalar)
    }

    /// Checks a call's `arguments`. The error lists the first `most` issues and counts the rest.
    pub(crate) fn check(&self, arguments: &Value, most: usize) -> Result<(), ToolError> {
        with_stack(self.stack_for(arguments), || {
            if self.compiled.is_valid(arguments) {
                return Ok(());
            }
            Err(explain::refusal(&self.schema, &self.parts, arguments, most))
        })
    }
}
