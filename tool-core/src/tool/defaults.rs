//! Writes defaults into a call's text, so that what a person approves is what runs.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ptr;

use serde_json::Value;

use super::generated::{Parameter, Spec};
use crate::codec::{Layout, Place, Rules, Settings, repair};
use crate::schema::derive::parameters;
use crate::{RepairKind, ToolError, json, schema};

/// Where a tool's defaults come from.
pub(super) enum DefaultSource {
    /// `#[arg(default)]`, and `#[serde(default)]` if `in_fields` is set.
    Function { spec: &'static Spec, in_fields: bool },
    /// The `default` keywords of a run-time schema.
    Schema(Value),
}

impl DefaultSource {
    pub(super) fn write_into(&self, valid: &str, rules: &Rules) -> Result<String, ToolError> {
        match self {
            Self::Function { spec, in_fields } => {
                let mut text = with_parameter_defaults(valid, spec.parameters)?;
                if *in_fields {
                    text = Filler::new(&field_defaults(spec), &|_| true).run(&text);
                }
                // A struct writes `null` for its `None`s, and only the repairer takes that.
                let repaired = repair(&text, rules, &any_depth()).map_err(ToolError::internal)?;
                Ok(if repaired.repairs.is_empty() { text } else { repaired.text })
            }
            Self::Schema(root) => Ok(with_schema_defaults(valid, root, rules)),
        }
    }

    /// An omitted `Patch` parameter or struct field evaluates its default again as it is read. So a default that
    /// was null when the others were written must still be.
    pub(super) fn check_still_null(&self, fixed: &str, layout: &Layout) -> Result<(), ToolError> {
        let Self::Function { spec, in_fields } = self else { return Ok(()) };
        let places = spec.parameters.iter().zip(&layout.places);
        let patches = places.filter(|(_, place)| **place == Place::ComputedPatch).map(|(patch, _)| patch);
        let mut text = with_parameter_defaults(fixed, patches)?;
        if *in_fields {
            let root = field_defaults(spec);
            text = Filler::new(&root, &|field| schema::is_nullable(field, &root)).run(&text);
        }
        if text == fixed {
            return Ok(());
        }
        let message = "A default changed after the call was checked, so it did not run. Call it again.";
        Err(ToolError::new(crate::codes::VALIDATION_ERROR, message))
    }
}

/// schemars calls each `#[serde(default)]` function as it writes a schema, so a new one has today's values.
fn field_defaults(spec: &'static Spec) -> Value {
    spec.describe(|slots, _| parameters::of_types(spec.parameters, slots))
}

fn with_parameter_defaults<'p>(
    valid: &str,
    parameters: impl IntoIterator<Item = &'p Parameter>,
) -> Result<String, ToolError> {
    let mut text = valid.to_owned();
    for parameter in parameters {
        if let (Some(name), Some(default)) = (parameter.name, parameter.default())
            && member(valid, name).is_none()
        {
            let value = default.text()?;
            if value != "null" {
                append_member(&mut text, name, &value);
            }
        }
    }
    Ok(text)
}

/// JSON Schema does not require a default to be valid, so one that spoils the call is left out.
fn with_schema_defaults(valid: &str, root: &Value, rules: &Rules) -> String {
    let mut all = Filler::new(root, &|_| true);
    let text = all.run(valid);
    if all.used.is_empty() || fits(&text, rules) {
        return text;
    }
    let (mut kept, mut best) = (Vec::new(), valid.to_owned());
    for field in all.used {
        kept.push(ptr::from_ref(field));
        let text = Filler::new(root, &|field| kept.contains(&ptr::from_ref(field))).run(valid);
        if fits(&text, rules) {
            best = text;
        } else {
            kept.pop();
        }
    }
    best
}

/// For text whose depth has been checked already.
fn any_depth() -> Settings {
    Settings { max_depth: usize::MAX, ..Settings::default() }
}

/// Whether `text` is valid as it is. A `null` that is left to its type is reported, and changes nothing.
fn fits(text: &str, rules: &Rules) -> bool {
    repair(text, rules, &any_depth()).is_ok_and(|repaired| {
        repaired.repairs.is_empty()
            || json::same(&repaired.text, text)
                && repaired.repairs.iter().all(|repair| repair.kind == RepairKind::NullDropped)
    })
}

/// Makes a schema that stands alone from `keywords`, which may refer to the definitions of `root`.
pub(super) fn with_definitions(mut keywords: schema::Keywords, root: &Value) -> Value {
    for keyword in schema::DEFINITION_KEYWORDS.into_iter().chain(["$schema"]) {
        keywords.extend(root.get(keyword).map(|value| (keyword.to_owned(), value.clone())));
    }
    keywords.into()
}

/// Adds a member at the end of `object`.
pub(super) fn append_member(object: &mut String, name: &str, value: &str) {
    let members = object.trim_end().strip_suffix('}').unwrap_or_default().trim_end();
    let comma = if members.ends_with('{') { "" } else { "," };
    object.truncate(members.len());
    object.push_str(&format!("{comma}{}:{value}}}", Value::from(name)));
}

/// Walks a value beside its schema, and gives each object the defaults of the fields that it omits.
struct Filler<'s> {
    root: &'s Value,
    wants: &'s dyn Fn(&Value) -> bool,
    /// The fields whose defaults were written.
    used: Vec<&'s Value>,
    branches: HashMap<*const Value, Option<Rules>>,
}

impl<'s> Filler<'s> {
    fn new(root: &'s Value, wants: &'s dyn Fn(&Value) -> bool) -> Self {
        Self { root, wants, used: Vec::new(), branches: HashMap::new() }
    }

    fn run(&mut self, text: &str) -> String {
        self.fill(text, vec![self.root])
    }

    /// Takes all the schemas of a value at once. Filling it for each in turn would take exponential time.
    fn fill(&mut self, text: &str, schemas: Vec<&'s Value>) -> String {
        if !text.trim_start().starts_with(['{', '[']) || schemas.is_empty() {
            return text.to_owned();
        }
        let (mut applying, mut passed_over) = (Vec::new(), Vec::new());
        let (mut pending, mut seen) = (VecDeque::from(schemas), HashSet::new());
        while let Some(own) = pending.pop_front() {
            if !own.is_object() || !seen.insert(ptr::from_ref(own)) {
                continue;
            }
            applying.push(own);
            pending.extend(schema::target(own, self.root).into_iter().chain(json::items(&own["allOf"])));
            for branches in [json::items(&own["anyOf"]), json::items(&own["oneOf"])] {
                if let Some(branch) = self.branch_of(text, branches) {
                    pending.push_back(&branches[branch]);
                    passed_over.push(&branches[..branch]);
                }
            }
        }
        let filled = self.fill_children(text, &applying);
        // More fields could make serde read an earlier untagged variant.
        if filled != text && passed_over.into_iter().any(|earlier| self.branch_of(&filled, earlier).is_some())
        {
            return text.to_owned();
        }
        filled
    }

    fn fill_children(&mut self, text: &str, schemas: &[&'s Value]) -> String {
        let members: Vec<json::Member<'_>> = json::members(text).collect();
        let of_members = members.iter().map(|member| {
            (member.text, schemas.iter().filter_map(|own| of_member(own, &member.name)).collect())
        });
        let of_items = json::elements(text).enumerate().map(|(position, item)| {
            let of_item = |own: &&'s Value| own["prefixItems"].get(position).or(own.get("items"));
            (item, schemas.iter().filter_map(of_item).collect())
        });
        let (mut filled, mut copied) = (String::new(), 0);
        for (child, inner) in of_members.chain(of_items) {
            let start = child.as_ptr().addr() - text.as_ptr().addr();
            filled.push_str(&text[copied..start]);
            filled.push_str(&self.fill(child, inner));
            copied = start + child.len();
        }
        filled.push_str(&text[copied..]);
        let mut present: HashSet<&str> = members.iter().map(|member| &*member.name).collect();
        for (name, field) in schemas.iter().flat_map(|own| schema::properties(own)) {
            if !field["default"].is_null()
                && text.trim_start().starts_with('{')
                && (self.wants)(field)
                && present.insert(name)
            {
                append_member(&mut filled, name, &field["default"].to_string());
                if !self.used.iter().any(|used| ptr::eq(*used, field)) {
                    self.used.push(field);
                }
            }
        }
        filled
    }

    /// The position of the first branch that `text` fits.
    fn branch_of(&mut self, text: &str, branches: &'s [Value]) -> Option<usize> {
        let root = self.root;
        branches.iter().position(|branch| {
            // A wrong tag rules a branch out before it is compiled.
            let mut tags = schema::tags(schema::target(branch, root).unwrap_or(branch));
            if tags
                .any(|(key, tag)| member(text, key).is_some_and(|sent| !json::same(sent, &tag.to_string())))
            {
                return false;
            }
            let rules = self
                .branches
                .entry(branch)
                .or_insert_with(|| Rules::compile(&with_definitions(branch.as_object()?.clone(), root)).ok());
            rules.as_ref().is_some_and(|rules| fits(text, rules))
        })
    }
}

/// Patterns are not matched here. With one pattern in a closed object, as for a Rust map, every key fits it.
fn of_member<'s>(object: &'s Value, name: &str) -> Option<&'s Value> {
    object["properties"].get(name).or_else(|| match object["patternProperties"].as_object() {
        None => object.get("additionalProperties"),
        Some(patterns) if patterns.len() == 1 && object["additionalProperties"] == false => {
            patterns.values().next()
        }
        Some(_) => None,
    })
}

/// The text of the member `name` of `object`.
pub(super) fn member<'t>(object: &'t str, name: &str) -> Option<&'t str> {
    json::members(object).find(|member| member.name == name).map(|member| member.text)
}
