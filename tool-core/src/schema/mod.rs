//! From what schemars generates to a schema that a careful person would have written.
//!
//! There are two forms. The *exact* one, from [`exact`], is what calls are checked against. The *published*
//! one, from [`publish`], says the same in the words that every client accepts.

pub(crate) mod derive;
mod inline;
mod normalise;
mod publish;
pub(crate) mod validator;
pub(crate) mod walk;

use schemars::SchemaGenerator;
use schemars::generate::{Contract, SchemaSettings};
use serde_json::{Map, Value};

use crate::json::{items, strings, take, take_list};
use derive::docs;
pub(crate) use inline::{has_inner_id, inline, resolve, unfold};
pub(crate) use normalise::{allow_null, fold_enum, normalise, refuse_null};
pub(crate) use publish::{add_to_description, publish, replace_booleans};

/// The keywords of one schema.
pub(crate) type Keywords = Map<String, Value>;

/// The keywords that describe a value and refuse none.
pub(crate) const ANNOTATIONS: &[&str] =
    &["description", "title", "default", "examples", "deprecated", "readOnly", "writeOnly", "$comment"];

/// The keywords that can refuse a value and hold no schema. Any keyword that JSON Schema does not define, such
/// as OpenAPI's `discriminator`, refuses nothing.
const ASSERTIONS: &[&str] = &[
    "$ref",
    "$dynamicRef",
    "$recursiveRef",
    "type",
    "const",
    "enum",
    "format",
    "pattern",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minLength",
    "maxLength",
    "contentEncoding",
    "contentMediaType",
    "minItems",
    "maxItems",
    "uniqueItems",
    "required",
    "minProperties",
    "maxProperties",
    "dependentRequired",
    "dependencies",
];

/// The keywords that hold schemas for references to name.
pub(crate) const HOLDERS: [&str; 2] = ["$defs", "definitions"];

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
    let mut definitions = generator.take_definitions(false);
    walk::rewrite(&mut raw, &mut keep_null_in_maps);
    for definition in definitions.values_mut() {
        walk::rewrite(definition, &mut keep_null_in_maps);
        // schemars gives a struct without fields no `properties`, which would leave it open.
        if definition["type"] == "object" && says_only(definition, &["type"]) {
            definition["properties"] = Keywords::new().into();
        }
    }
    if !definitions.is_empty() {
        raw["$defs"] = definitions.into();
        inline(&mut raw);
    }
    raw
}

/// schemars writes a map with enum keys as a struct of optional fields, but its `null` is a value to keep.
/// Before inlining, a struct is a reference or a union's branch, and a map is written out where it is used.
fn keep_null_in_maps(parent: &mut Value) {
    for walk::Child { keyword, schema } in walk::children_mut(parent) {
        if !matches!(keyword, "oneOf" | "anyOf")
            && schema["additionalProperties"] == false
            && schema.get("required").is_none()
            && let Some(Value::Object(entries)) = schema.get_mut("properties")
            && entries.values().all(|entry| entry.is_object() && Some(entry) == entries.values().next())
        {
            entries.values_mut().for_each(|entry| entry[crate::vocabulary::patch::MARKER] = true.into());
        }
    }
}

/// Whether `schema` has no keyword that refuses a value, other than `keywords`.
pub(crate) fn says_only(schema: &Value, keywords: &[&str]) -> bool {
    let mut own = schema.as_object().into_iter().flatten().map(|(keyword, _)| keyword.as_str());
    let refuses = |keyword| {
        ASSERTIONS.contains(&keyword) || walk::is_applicator(keyword) && !HOLDERS.contains(&keyword)
    };
    own.all(|keyword| keywords.contains(&keyword) || !refuses(keyword))
}

/// The names under `type`, which holds one or a list.
pub(crate) fn types(schema: &Value) -> impl Iterator<Item = &str> {
    let named = &schema["type"];
    named.as_str().into_iter().chain(strings(named))
}

pub(crate) fn has_type(schema: &Value, name: &str) -> bool {
    types(schema).any(|own| own == name)
}

/// The name and schema of each property, in order.
pub(crate) fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    schema["properties"].as_object().into_iter().flatten()
}

pub(crate) fn is_required(schema: &Value, name: &str) -> bool {
    strings(&schema["required"]).any(|required| required == name)
}

/// Whether `schema` is one object with fixed properties.
pub(crate) fn is_struct(schema: &Value) -> bool {
    schema["type"] == "object"
        && schema["properties"].is_object()
        && schema["additionalProperties"] == false
        && schema.get("patternProperties").is_none()
}

/// Adds what `other` says to `schema`. Properties and required names join; otherwise `schema` wins.
pub(crate) fn absorb(schema: &mut Value, other: Value) {
    let (Value::Object(schema), Value::Object(other)) = (schema, other) else { return };
    for (keyword, theirs) in other {
        match (keyword.as_str(), schema.get_mut(&keyword), theirs) {
            ("properties", Some(Value::Object(ours)), Value::Object(theirs)) => {
                for (name, property) in theirs {
                    ours.entry(name).or_insert(property);
                }
            }
            ("required", Some(Value::Array(ours)), Value::Array(theirs)) => {
                let new: Vec<Value> = theirs.into_iter().filter(|name| !ours.contains(name)).collect();
                ours.extend(new);
            }
            (_, Some(_), _) => {}
            (_, None, theirs) => drop(schema.insert(keyword, theirs)),
        }
    }
}
