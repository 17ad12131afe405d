//! Reads and rewrites JSON Schemas: what a provider dialect or a lint rule is built from.
//!
//! ```
//! use serde_json::json;
//! use tool_core::schema;
//!
//! let mut root = json!({
//!     "properties": {"size": {"anyOf": [{"$ref": "#/$defs/Size"}, {"type": "null"}]}},
//!     "$defs": {"Size": {"type": "integer", "minimum": 3}}
//! });
//! let size = &root["properties"]["size"];
//! assert!(schema::is_nullable(size, &root));
//! assert_eq!(schema::Sampler::new(&root).samples(size)[0], 3);
//!
//! schema::inline(&mut root);
//! assert!(!schema::has_reference(&root));
//! ```

// A schema that is derived from Rust types has two forms. Calls are checked against the *exact* one, from
// `exact`. The *published* one, from `publish`, says the same in the words that every client accepts.

mod closing;
pub(crate) mod derive;
mod graph;
mod limits;
mod normalise;
mod nullable;
mod publish;
mod queries;
mod references;
mod rounding;
mod sample;
pub mod validator;
pub mod walk;

use schemars::SchemaGenerator;
use schemars::generate::{Contract, SchemaSettings};
use serde_json::{Map, Value};

use crate::json::Lookup;

pub use closing::{TooComplex, close_objects};
pub use limits::{LimitError, check_limits, with_stack};
pub(crate) use normalise::normalise;
pub use normalise::{allow_null, fold_enum, refuse_null};
pub(crate) use nullable::with_nullable_as_type;
pub use publish::{add_to_description, publish, replace_booleans};
pub use queries::*;
pub use references::{follow, has_inner_id, has_reference, inline, resolve, target, unfold, weight};
pub use rounding::has_rounded_integer;
pub use sample::Sampler;

/// The keyword of an [exact](crate::Definition::exact_parameters) object or string that gives the main name of each
/// alias, of its keys or of its values.
pub const ALIASES: &str = "x-tool-core-aliases";

/// The keyword of an [exact](crate::Definition::exact_parameters) string that takes unknown values too, under
/// `#[serde(other)]`. It gives the listed value whose schema they follow.
pub const FALLBACK: &str = "x-tool-core-fallback";

/// The keyword of an [exact](crate::Definition::exact_parameters) string that lists the aliases of which serde does
/// not show the value that they stand for.
pub const UNRESOLVED_ALIASES: &str = "x-tool-core-unresolved-aliases";

/// The keyword of an [exact](crate::Definition::exact_parameters) object or tag that may have more [`ALIASES`] than
/// it lists: in a tagged, untagged or flattened type, or beside `#[serde(other)]`. It holds `"testable"` if
/// [asking the type](crate::Definition::with_unlisted_aliases) settles whether a name is one, and else `"untestable"`.
pub const UNLISTED_ALIASES: &str = "x-tool-core-unlisted-aliases";

/// The keyword of an [exact](crate::Definition::exact_parameters) map that does not take every key. It lists the
/// formats of its keys, such as `uint32` or `uuid`, and is empty if they have none that is known.
pub const KEYS: &str = "x-tool-core-keys";

/// The keywords of one schema.
pub type Keywords = Map<String, Value>;

pub(crate) fn generator(contract: Contract) -> SchemaGenerator {
    SchemaSettings::draft2020_12().with(|settings| settings.contract = contract).into_generator()
}

/// The exact form of `raw`, which came from `generator`.
pub(crate) fn exact(raw: Value, generator: SchemaGenerator) -> Value {
    let contract = generator.contract().clone();
    let mut schema = inlined(raw, generator);
    normalise(&mut schema, &contract);
    schema
}

/// The first half of [`exact`]: `raw` with its types written out, and still in schemars' words.
pub(crate) fn inlined(mut raw: Value, mut generator: SchemaGenerator) -> Value {
    let mut mark = |schema: &mut Value| {
        keep_null_in_maps(schema);
        mark_empty_variants(schema);
    };
    let mut definitions = generator.take_definitions(false);
    walk::rewrite(&mut raw, &mut mark);
    for definition in definitions.values_mut() {
        mark_empty_struct(definition);
        walk::rewrite(definition, &mut mark);
    }
    if definitions.is_empty() { raw } else { references::with_inlined(raw, definitions) }
}

/// schemars gives a struct without fields no `properties`, which would leave it open.
fn mark_empty_struct(schema: &mut Value) {
    if schema.at("type") == "object" && says_only(schema, &["type"]) {
        schema["properties"] = Keywords::new().into();
    }
}

/// The same for a struct variant of an untagged or externally tagged enum.
fn mark_empty_variants(union: &mut Value) {
    walk::each_child_mut(union, &mut |keyword, variant| {
        if !matches!(keyword, "oneOf" | "anyOf") {
            return;
        }
        mark_empty_struct(variant);
        if variant.at("additionalProperties") == false
            && keyword == "oneOf"
            && let Some(Value::Object(contents)) = variant.get_mut("properties")
            && contents.len() == 1
        {
            contents.values_mut().for_each(mark_empty_struct);
        }
    });
}

/// schemars writes a map with enum keys as a struct of optional fields, but its `null` is a value to keep.
/// Before inlining, a struct is a reference or a union's branch, and a map is written out where it is used.
fn keep_null_in_maps(parent: &mut Value) {
    walk::each_child_mut(parent, &mut |keyword, schema| {
        if !matches!(keyword, "oneOf" | "anyOf")
            && schema.at("additionalProperties") == false
            && !schema.has("required")
            && let Some(Value::Object(entries)) = schema.get_mut("properties")
            && entries.values().all(|entry| entry.is_object() && Some(entry) == entries.values().next())
        {
            entries.values_mut().for_each(|entry| entry[crate::vocabulary::patch::MARKER] = true.into());
        }
    });
}

/// Adds what `other` says to `schema`. Properties and required names join; otherwise `schema` wins.
pub fn merge(schema: &mut Value, other: Value) {
    let (Value::Object(schema), Value::Object(other)) = (schema, other) else { return };
    for (keyword, theirs) in other {
        match (keyword.as_str(), schema.get_mut(&keyword), theirs) {
            ("properties", Some(Value::Object(ours)), Value::Object(theirs)) => {
                for (name, property) in theirs {
                    ours.entry(name).or_insert(property);
                }
            }
            ("required", Some(Value::Array(ours)), Value::Array(mut theirs)) => {
                let known: foldhash::HashSet<&Value> = ours.iter().collect();
                theirs.retain(|name| !known.contains(name));
                ours.append(&mut theirs);
            }
            (_, Some(_), _) => {}
            (_, None, theirs) => drop(schema.insert(keyword, theirs)),
        }
    }
}
