//! Writes defaults into a call's text, so that what a person approves is what runs.

use std::collections::HashMap;
use std::ops::Range;
use std::ptr;

use jiter::{Jiter, JiterError, Peek};
use serde_json::Value;

use super::generated::{Given, Spec};
use crate::codec::{Rules, Settings, repair};
use crate::schema::derive::parameters;
use crate::{ToolError, json, schema};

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
                let mut text = with_parameter_defaults(valid, spec)?;
                if *in_fields {
                    text = Filler::new(&field_defaults(spec), &|_| true).run(&text)?;
                }
                // A struct writes `null` for its `None`s, and only the repairer takes that.
                let repaired = repair(&text, rules, &any_depth()).map_err(ToolError::internal)?;
                Ok(if repaired.repairs.is_empty() { text } else { repaired.text })
            }
            Self::Schema(root) => with_schema_defaults(valid, root, rules),
        }
    }

    /// serde fills an omitted field by itself. So a default that was `None` when the others were written must
    /// still be.
    pub(super) fn check_still_null(&self, fixed: &str) -> Result<(), ToolError> {
        let Self::Function { spec, in_fields: true } = self else { return Ok(()) };
        let takes_null = |field: &Value| {
            json::items(&field["anyOf"]).iter().chain([field]).any(|branch| schema::has_type(branch, "null"))
        };
        if Filler::new(&field_defaults(spec), &takes_null).run(fixed)? == fixed {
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

fn with_parameter_defaults(valid: &str, spec: &Spec) -> Result<String, ToolError> {
    let sent = children(valid).map_err(ToolError::internal)?;
    let mut text = valid.to_owned();
    for parameter in spec.parameters {
        if let (Some(name), Some(default)) = (parameter.name, parameter.default())
            && !sent.iter().any(|child| child.key.as_deref() == Some(name))
        {
            let value = Given::text(default)?;
            if value != "null" {
                append_member(&mut text, name, &value);
            }
        }
    }
    Ok(text)
}

/// JSON Schema does not require a default to be valid, so one that spoils the call is left out.
fn with_schema_defaults(valid: &str, root: &Value, rules: &Rules) -> Result<String, ToolError> {
    let mut all = Filler::new(root, &|_| true);
    let text = all.run(valid)?;
    if all.used.is_empty() || fits(&text, rules) {
        return Ok(text);
    }
    let (mut kept, mut best) = (Vec::new(), valid.to_owned());
    for field in all.used {
        kept.push(ptr::from_ref(field));
        let text = Filler::new(root, &|field| kept.contains(&ptr::from_ref(field))).run(valid)?;
        if fits(&text, rules) {
            best = text;
        } else {
            kept.pop();
        }
    }
    Ok(best)
}

/// For text whose depth has been checked already.
fn any_depth() -> Settings {
    Settings { max_depth: usize::MAX, ..Settings::default() }
}

fn fits(text: &str, rules: &Rules) -> bool {
    repair(text, rules, &any_depth()).is_ok_and(|repaired| repaired.repairs.is_empty())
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

    fn run(&mut self, text: &str) -> Result<String, ToolError> {
        self.fill(text, self.root, &mut Vec::new()).map_err(ToolError::internal)
    }

    /// `applied` holds the schemas that this same value has met, since references can form a loop.
    fn fill(
        &mut self,
        text: &str,
        own: &'s Value,
        applied: &mut Vec<*const Value>,
    ) -> Result<String, JiterError> {
        let is_container = text.trim_start().starts_with(['{', '[']);
        if !is_container || !own.is_object() || applied.contains(&ptr::from_ref(own)) {
            return Ok(text.to_owned());
        }
        applied.push(own);
        let mut text = self.fill_children(text, own)?;
        let target = schema::target(own, self.root);
        for part in target.into_iter().chain(json::items(&own["allOf"])) {
            text = self.fill(&text, part, applied)?;
        }
        for branches in [json::items(&own["anyOf"]), json::items(&own["oneOf"])] {
            if let Some(branch) = self.branch_of(&text, branches) {
                let filled = self.fill(&text, &branches[branch], applied)?;
                // More fields could make serde read an earlier untagged variant.
                if self.branch_of(&filled, &branches[..branch]).is_none() {
                    text = filled;
                }
            }
        }
        Ok(text)
    }

    fn fill_children(&mut self, text: &str, own: &'s Value) -> Result<String, JiterError> {
        let children = children(text)?;
        let (mut filled, mut copied) = (String::new(), 0);
        for (position, Child { key, span }) in children.iter().enumerate() {
            let patterned =
                own["patternProperties"].as_object().and_then(|patterns| patterns.values().next());
            let inner = match key {
                Some(key) => own["properties"].get(key).or(patterned).unwrap_or(&own["additionalProperties"]),
                None => own["prefixItems"].get(position).unwrap_or(&own["items"]),
            };
            filled.push_str(&text[copied..span.start]);
            filled.push_str(&self.fill(&text[span.clone()], inner, &mut Vec::new())?);
            copied = span.end;
        }
        filled.push_str(&text[copied..]);
        for (name, field) in schema::properties(own) {
            if !field["default"].is_null()
                && text.trim_start().starts_with('{')
                && (self.wants)(field)
                && !children.iter().any(|child| child.key.as_ref() == Some(name))
            {
                append_member(&mut filled, name, &field["default"].to_string());
                if !self.used.iter().any(|used| ptr::eq(*used, field)) {
                    self.used.push(field);
                }
            }
        }
        Ok(filled)
    }

    /// The position of the first branch that `text` fits.
    fn branch_of(&mut self, text: &str, branches: &'s [Value]) -> Option<usize> {
        let root = self.root;
        branches.iter().position(|branch| {
            let rules = self.branches.entry(branch).or_insert_with(|| {
                let mut alone = branch.as_object()?.clone();
                for holder in schema::DEFINITION_KEYWORDS {
                    alone
                        .extend(root.get(holder).map(|definitions| (holder.to_owned(), definitions.clone())));
                }
                Rules::compile(&alone.into()).ok()
            });
            rules.as_ref().is_some_and(|rules| fits(text, rules))
        })
    }
}

/// A member of an object, or an item of a list.
struct Child {
    key: Option<String>,
    span: Range<usize>,
}

fn children(container: &str) -> Result<Vec<Child>, JiterError> {
    let mut json = Jiter::new(container.as_bytes());
    let is_object = json.peek()? == Peek::Object;
    let mut children = Vec::new();
    loop {
        let next = match (is_object, children.is_empty()) {
            (true, true) => json.known_object()?.map(|key| Some(key.to_owned())),
            (true, false) => json.next_key()?.map(|key| Some(key.to_owned())),
            (false, true) => json.known_array()?.map(|_| None),
            (false, false) => json.array_step()?.map(|_| None),
        };
        let Some(key) = next else { return Ok(children) };
        json.peek()?;
        let start = json.current_index();
        json.next_skip()?;
        children.push(Child { key, span: start..json.current_index() });
    }
}
