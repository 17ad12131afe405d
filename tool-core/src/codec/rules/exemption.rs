//! The strings that one keyword of a schema refuses, and that reach their Rust type all the same.

use serde::Deserialize;
use serde_json::Value;

use super::aliases::Types;
use super::is_valid_string;
use crate::json::{self, Lookup};
use crate::schema::derive::hidden::{self, Exempt, StringProbe};
use crate::schema::validator::Validator;
use crate::schema::walk;

/// Lets a type overrule one keyword: the `enum` of a tag under `#[serde(other)]`, or a format that it parses.
#[derive(Debug)]
pub(super) struct Exemption {
    pub(super) probe: StringProbe,
    /// The other keywords that the validator checks, which still hold.
    pub(super) others: Option<Validator>,
}

impl Exemption {
    #[cold]
    pub(super) fn covers(&self, text: &str, types: Option<&Types>, scratch: &mut Value) -> bool {
        self.others.as_ref().is_none_or(|others| is_valid_string(others, text, scratch))
            && types.is_some_and(|types| types.read_alike(&self.probe, text))
    }
}

pub(super) fn noted_in(schema: &Value) -> Option<Exempt> {
    Exempt::deserialize(schema.lookup(hidden::EXEMPT)?).ok()
}

/// `schema` without the keywords that a type may overrule, for a validator that cannot ask the type.
pub(super) fn without_exempt_keywords(schema: &Value) -> Value {
    let mut schema = schema.clone();
    walk::rewrite(&mut schema, &mut |inner| {
        if let Some(exempt) = noted_in(inner) {
            json::take(inner, &exempt.keyword);
        }
    });
    schema
}
