//! What llama.cpp cannot turn into a grammar.
//!
//! It serves three APIs, and is often not named as the target. So these rules hold for every server of those
//! APIs: one tool that breaks them costs all tools their grammar, or fails the request.

use serde_json::Value;

use super::keywords::{describe, describe_together};
use super::pattern;
use crate::json;
use crate::provider::Server;
use crate::schema;

/// The grammar has a rule for each repeat, and at most 2,000 rules.
const LONGEST_COUNT: f64 = 1000.0;

/// Respells, or moves into the description, what the grammar cannot hold.
pub(super) fn fit_grammar(schema: &mut Value, server: Server) {
    for [min, max] in [["minLength", "maxLength"], ["minItems", "maxItems"]] {
        // With these the wrong way round, the server fills its memory with the grammar.
        let is_reversed = schema[max].is_number() && schema[min].as_f64() > schema[max].as_f64();
        for keyword in [min, max] {
            if is_reversed || schema[keyword].as_f64() > Some(LONGEST_COUNT) {
                describe(schema, keyword);
            }
        }
    }
    if schema::has_type(schema, "integer") {
        for keyword in ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"] {
            // It reads a bound as an `i64`, whose two ends stand for no bound.
            let is_misread = |bound: f64| bound.abs() >= i64::MAX as f64 || bound.fract() != 0.0;
            if schema[keyword].as_f64().is_some_and(is_misread) {
                describe(schema, keyword);
            }
        }
    }
    // Its rule for "any other key" has the bytes of the listed keys in character classes, unescaped.
    let is_plain = |name: &str| name.chars().all(|c| matches!(c, ' '..='~') && !"\"\\]^".contains(c));
    if !schema::properties(schema).all(|(name, _)| is_plain(name)) {
        match schema.get("additionalProperties") {
            Some(Value::Bool(true)) => drop(json::take(schema, "additionalProperties")),
            Some(Value::Object(_)) => describe_together(schema, &["additionalProperties"]),
            _ => {}
        }
    }
    // A pattern in words has no full stop, so it comes last.
    if let Some(original) = schema["pattern"].as_str() {
        // In llama.cpp's grammar a wildcard also matches a quote, so the model could break out of the string.
        let is_sound = |respelt: &String| server != Server::LlamaCpp || !pattern::has_wildcard(respelt);
        match pattern::respelt(original).filter(is_sound) {
            Some(respelt) => schema["pattern"] = respelt.into(),
            None => describe(schema, "pattern"),
        }
    }
}
