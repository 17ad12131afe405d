//! Questions about one schema, or two.

use serde_json::Value;

use super::{follow, walk};
use crate::json::{self, Lookup, strings};

/// The keywords that describe a value and refuse none.
pub const ANNOTATIONS: &[&str] =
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

/// The keywords under which a document keeps the schemas that its references name.
pub const DEFINITION_KEYWORDS: [&str; 2] = ["$defs", "definitions"];

/// Whether `schema` has no keyword that refuses a value, other than `keywords`.
pub fn says_only(schema: &Value, keywords: &[&str]) -> bool {
    let mut own = json::entries(schema).map(|(keyword, _)| keyword.as_str());
    let refuses = |keyword| {
        ASSERTIONS.contains(&keyword)
            || walk::is_applicator(keyword) && !DEFINITION_KEYWORDS.contains(&keyword)
    };
    own.all(|keyword| keywords.contains(&keyword) || !refuses(keyword))
}

/// The names under `type`, which holds one or a list.
pub fn types(schema: &Value) -> impl Iterator<Item = &str> {
    one_or_many(schema.at("type"))
}

fn one_or_many(names: &Value) -> impl Iterator<Item = &str> {
    json::strings_among(names.as_array().map_or(std::slice::from_ref(names), Vec::as_slice))
}

/// Whether `type` lists `name`.
pub fn has_type(schema: &Value, name: &str) -> bool {
    types(schema).any(|own| own == name)
}

/// The name and schema of each property, in order.
pub fn properties(schema: &Value) -> impl Iterator<Item = (&String, &Value)> {
    json::entries(schema.at("properties"))
}

/// Whether `required` lists `name`.
pub fn is_required(schema: &Value, name: &str) -> bool {
    strings(schema.at("required")).any(|required| required == name)
}

/// Whether `schema` is one object with fixed properties.
pub(crate) fn is_struct(schema: &Value) -> bool {
    schema.at("type") == "object"
        && schema.at("properties").is_object()
        && schema.at("additionalProperties") == false
        && !schema.has("patternProperties")
}

/// The only values that `schema` allows, if it has a `const` or an `enum`.
pub fn listed_values(schema: &Value) -> Option<&[Value]> {
    schema.lookup("const").map(std::slice::from_ref).or(schema.at("enum").as_array().map(Vec::as_slice))
}

/// The properties that allow one value only, with that value. They tell a union's branches apart.
pub fn tags(branch: &Value) -> impl Iterator<Item = (&String, &Value)> {
    properties(branch).filter_map(|(name, property)| match listed_values(property)? {
        [only] => Some((name, only)),
        _ => None,
    })
}

/// Whether `schema`, a part of `root`, names the type `null`: itself, or through references and `anyOf`.
pub fn is_nullable(schema: &Value, root: &Value) -> bool {
    follow(schema, root, |_, keyword| matches!(keyword, "$ref" | "anyOf"))
        .any(|inner| has_type(inner, "null") || inner.at("nullable") == true)
}

/// The types that two values of the keyword `type` both allow.
pub fn common_types<'a>(first: &'a Value, second: &'a Value) -> Vec<&'a str> {
    let has = |names, name: &str| one_or_many(names).any(|own| own == name);
    let allows = |names, name: &str| has(names, name) || name == "integer" && has(names, "number");
    let either = one_or_many(first).chain(one_or_many(second).filter(|name| !has(first, name)));
    either.filter(|name| allows(first, name) && allows(second, name)).collect()
}

/// Whether one value might fit both: neither their types, their values nor a required key tells them apart.
pub fn may_overlap(first: &Value, second: &Value) -> bool {
    let are_typed = first.get("type").is_some() && second.get("type").is_some();
    if are_typed && common_types(&first["type"], &second["type"]).is_empty() {
        return false;
    }
    let same = |a: &Value, b: &Value| a == b || !a.is_string() && json::same(&a.to_string(), &b.to_string());
    if let (Some(ours), Some(theirs)) = (listed_values(first), listed_values(second))
        && !ours.iter().any(|a| theirs.iter().any(|b| same(a, b)))
    {
        return false;
    }
    first["type"] != "object"
        || strings(&first["required"]).all(|name| match second["properties"].get(name) {
            Some(theirs) => may_overlap(&first["properties"][name], theirs),
            None => second["additionalProperties"] != false || second.get("patternProperties").is_some(),
        })
}
