//! Asks `jsonschema` whether one schema accepts all that another does.

use std::collections::HashSet;

use jsonschema::canonical::{self, CanonicalSchema, Containment};
use serde_json::{Value, json};

use crate::json;
use crate::schema::{self, DEFINITION_KEYWORDS, walk};

/// `schema` with its references inlined and its silent objects closed.
pub(super) fn prepared(schema: &Value) -> Value {
    let mut schema = schema.clone();
    name_targets(&mut schema);
    schema::inline(&mut schema);
    walk::rewrite(&mut schema, &mut fold_all_of);
    walk::rewrite(&mut schema, &mut relax_one_of);
    walk::rewrite(&mut schema, &mut fold_null);
    close(&mut schema);
    schema
}

/// Copies what references such as `#` and `#/properties/tree` name to `$defs`. A [`Subschema`] takes only the
/// definitions along, so such a reference would point into the part itself.
fn name_targets(root: &mut Value) {
    if schema::has_inner_id(root) {
        return;
    }
    let mut targets = Vec::new();
    let name = |reference: &str| format!("root{}", reference[1..].replace(['/', '~', '%'], "."));
    walk::rewrite(root, &mut |schema| {
        if let Some(reference) = schema["$ref"].as_str().map(str::to_owned)
            && (reference == "#" || reference.starts_with("#/properties/"))
        {
            schema["$ref"] = format!("#/$defs/{}", name(&reference)).into();
            if !targets.contains(&reference) {
                targets.push(reference);
            }
        }
    });
    for reference in targets {
        let Some(mut target) = schema::resolve(root, &reference).cloned() else { continue };
        for keyword in DEFINITION_KEYWORDS.iter().chain(&["$schema", "$id"]) {
            json::take(&mut target, keyword);
        }
        root["$defs"][name(&reference)] = target;
    }
}

/// Writes an `allOf` as one schema, if it wraps one, as pydantic's does, or joins objects with distinct fields.
fn fold_all_of(schema: &mut Value) {
    loop {
        let parts = json::items(&schema["allOf"]);
        let mut names = HashSet::new();
        let mut joins = |part: &Value, keywords| {
            part.is_object()
                && schema::says_only(part, keywords)
                && part.get("type").is_none_or(|kind| kind == "object")
                && schema::properties(part).all(|(name, _)| names.insert(name.clone()))
        };
        let folds = match parts {
            [] => false,
            [only] if only.is_object() && schema::says_only(schema, &["allOf"]) => true,
            _ => {
                const FIELDS: &[&str] = &["allOf", "type", "properties", "required"];
                joins(schema, FIELDS) && parts.iter().all(|part| joins(part, &FIELDS[1..]))
            }
        };
        if !folds {
            return;
        }
        for part in json::take_list(schema, "allOf") {
            schema::merge(schema, part);
        }
    }
}

/// Writes `oneOf` as `anyOf` where the branches' types differ, since the two then say the same.
fn relax_one_of(schema: &mut Value) {
    let branches = json::items(&schema["oneOf"]);
    let is_apart = |(at, branch): (usize, &Value)| {
        let differs = |earlier: &Value| schema::common_types(&earlier["type"], &branch["type"]).is_empty();
        branch["type"].is_string() && branches[..at].iter().all(differs)
    };
    if !branches.is_empty() && schema.get("anyOf").is_none() && branches.iter().enumerate().all(is_apart) {
        schema["anyOf"] = json::take_list(schema, "oneOf").into();
    }
}

/// Writes `anyOf: [string, null]` as `type: [string, null]`, so that the two spellings compare keyword by keyword.
fn fold_null(schema: &mut Value) {
    let is_plain = |branch: &Value| {
        branch["type"].is_string()
            && branch.get("const").is_none()
            && branch.get("$ref").is_none()
            && !walk::children(branch).iter().any(|child| applies_in_place(child.keyword))
    };
    let branches = json::items(&schema["anyOf"]);
    if branches.len() == 2
        && branches.iter().all(is_plain)
        && schema::says_only(schema, &["anyOf"])
        && branches[0] != branches[1]
        && schema::refuse_null(schema)
    {
        schema::allow_null(schema);
    }
}

/// Closes the objects that describe a whole value. One under `not`, `if` or `allOf`, or in a union beside
/// other properties, describes only a part, and closing it would leave nothing that fits.
fn close(schema: &mut Value) {
    let has_properties = schema["properties"].is_object();
    if has_properties
        && schema.get("additionalProperties").is_none()
        && schema.get("unevaluatedProperties").is_none()
    {
        let mut named = Vec::new();
        names_in_place(schema, &mut named);
        for name in
            named.into_iter().filter(|name| schema["properties"].get(name).is_none()).collect::<Vec<_>>()
        {
            schema["properties"][name] = json!({});
        }
        schema["additionalProperties"] = false.into();
    }
    let is_alone = schema::says_only(schema, &["anyOf", "oneOf", "type"]);
    for child in walk::children_mut(schema) {
        match child.keyword {
            "anyOf" | "oneOf" if is_alone => close(child.schema),
            keyword if applies_in_place(keyword) || keyword == "contains" => {}
            _ => close(child.schema),
        }
    }
}

fn applies_in_place(keyword: &str) -> bool {
    matches!(keyword, "anyOf" | "oneOf" | "allOf" | "not" | "if" | "then" | "else" | "dependentSchemas")
}

/// The keys that `schema` speaks of, for the value it applies to.
fn names_in_place(schema: &Value, names: &mut Vec<String>) {
    names.extend(schema::properties(schema).map(|(name, _)| name.clone()));
    names.extend(json::strings(&schema["required"]).map(str::to_owned));
    for child in walk::children(schema)
        .into_iter()
        .filter(|child| applies_in_place(child.keyword) && child.keyword != "not")
    {
        names_in_place(child.schema, names);
    }
}

/// A schema, and the document that its references point into.
#[derive(Clone, Copy)]
pub(super) struct Subschema<'a> {
    pub(super) schema: &'a Value,
    pub(super) root: &'a Value,
}

impl Subschema<'_> {
    /// Whether this accepts every value that `other` does, or why that is not known.
    pub(super) fn covers(self, other: Subschema<'_>) -> Result<bool, String> {
        match self.canonical()?.covers(&other.canonical()?).map_err(|error| error.to_string())? {
            Containment::Yes => Ok(true),
            Containment::No => Ok(false),
            Containment::Unknown(reason) => Err(reason.as_str().replace('_', " ")),
        }
    }

    /// A schema for the values that this accepts and `other` refuses.
    pub(super) fn without(self, other: Subschema<'_>) -> Option<Value> {
        Some(self.canonical().ok()?.subtract(&other.canonical().ok()?).ok()?.to_json_schema())
    }

    fn canonical(self) -> Result<CanonicalSchema, String> {
        let mut document = self.schema.clone();
        let mut shared = vec!["$schema"];
        if walk::any(self.schema, |inner| inner.get("$ref").is_some()) {
            shared.extend(DEFINITION_KEYWORDS);
        }
        for keyword in shared {
            if let (Some(value), true) = (self.root.get(keyword), document.is_object()) {
                document[keyword] = value.clone();
            }
        }
        let options =
            canonical::options().offline().should_validate_formats(true).should_ignore_unknown_formats(true);
        options.canonicalize(&document).map_err(|error| error.to_string())
    }
}
