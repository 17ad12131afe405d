//! Writes defaults into a call's text, so that what a person approves is what runs.
//!
//! A default that is written out and read back may become another value, as a struct with a `skip` field does. So where
//! that could happen, it is left for serde to evaluate, and the question shows it. Only one that changes must be written.

mod filler;
mod problems;

use std::collections::HashSet;
use std::ptr;

use serde_json::Value;

use self::filler::Filler;
pub(super) use self::problems::approval_problems;
use super::generated::{Parameter, Spec};
use crate::codec::{Layout, Place, Rules, Settings, repair};
use crate::json::{append_member, member};
use crate::schema::derive::hidden;
use crate::schema::derive::parameters::{self, Parameters};
use crate::schema::derive::unshown::Unshown;
use crate::{RepairKind, ToolError, json, schema};

/// Where a tool's defaults come from.
pub(super) enum DefaultSource {
    /// `#[arg(default)]`, and `#[serde(default)]` if `in_fields` is set.
    Function { spec: &'static Spec, in_fields: bool, first: FirstDefaults },
    /// The `default` keywords of a run-time schema.
    Schema(Value),
}

/// The defaults that can be written into a call, as they were when the tool was described. One that has another
/// value later is known to change.
pub(super) struct FirstDefaults {
    parameters: Vec<(&'static str, Value)>,
    /// The name and [`stable_default`] of each field that holds a struct. Other fields' defaults are always written.
    fields: HashSet<(String, String)>,
}

impl FirstDefaults {
    pub(super) fn of(described: &Parameters) -> Self {
        let default = |name: &str| described.merged["properties"][name]["default"].clone();
        let parameters = described.writable_parameters.iter().map(|name| (*name, default(name))).collect();
        let mut fields = HashSet::new();
        if described.has_field_defaults {
            schema::walk::visit(described.union.as_ref().unwrap_or(&described.merged), &mut |object| {
                let writable = schema::properties(object).filter(|(_, field)| is_writable(field));
                let structs = writable.filter(|(_, field)| holds_an_object(&field["default"]));
                fields.extend(structs.map(|(name, field)| (name.clone(), stable_default(field))));
            });
        }
        Self { parameters, fields }
    }

    fn parameter(&self, name: &str) -> Option<&Value> {
        self.parameters.iter().find(|(own, _)| *own == name).map(|(_, first)| first)
    }

    /// `valid`, with the default of each omitted parameter that has changed.
    fn write_changed_parameters(&self, spec: &Spec, valid: &str) -> Result<String, ToolError> {
        let mut text = valid.to_owned();
        for parameter in spec.parameters {
            if let (Some(name), Some(default)) = (parameter.name, parameter.default())
                && let Some(first) = self.parameter(name)
                && member(valid, name).is_none()
            {
                let value = default.text()?;
                if value != "null" && json::parse(&value)? != *first {
                    append_member(&mut text, name, &value);
                }
            }
        }
        Ok(text)
    }

    /// As [`field_defaults`], where only those that have changed are writable.
    fn changed_fields(&self, spec: &'static Spec) -> Value {
        let mut root = field_defaults(spec);
        schema::walk::rewrite(&mut root, &mut |object| {
            for (name, field) in
                object.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten()
            {
                if is_writable(field) && self.fields.contains(&(name.clone(), stable_default(field))) {
                    json::take(field, hidden::WRITABLE_DEFAULT);
                }
            }
        });
        root
    }
}

fn holds_an_object(value: &Value) -> bool {
    value.as_object().is_some_and(|members| !members.is_empty())
        || json::items(value).iter().any(holds_an_object)
}

impl DefaultSource {
    pub(super) fn write_into(
        &self,
        valid: &str,
        rules: &Rules,
        layout: &Layout,
    ) -> Result<String, ToolError> {
        match self {
            Self::Function { spec, in_fields, first } => {
                let written = placed(spec, layout, |place| *place != Place::ComputedUnwritten);
                let mut text =
                    first.write_changed_parameters(spec, &with_parameter_defaults(valid, written)?)?;
                if *in_fields {
                    let root = first.changed_fields(spec);
                    text = Filler::new(&root, &is_writable).run(&text);
                    check_untried(spec, root, &text)?;
                }
                // A struct writes `null` for its `None`s, and only the repairer takes that.
                let repaired = repair(&text, rules, &any_depth()).map_err(ToolError::internal)?;
                Ok(if repaired.repairs.is_empty() { text } else { repaired.text })
            }
            Self::Schema(root) => Ok(with_schema_defaults(valid, root, rules)),
        }
    }

    /// An omitted `Patch` parameter or struct field evaluates its default again as it is read. So a default that
    /// was null, hidden or unchanged when the others were written must still be.
    pub(super) fn check_still_null(&self, fixed: &str, layout: &Layout) -> Result<(), ToolError> {
        let Self::Function { spec, in_fields, first } = self else { return Ok(()) };
        let patches = placed(spec, layout, |place| *place == Place::ComputedPatch);
        let mut text = first.write_changed_parameters(spec, &with_parameter_defaults(fixed, patches)?)?;
        if *in_fields {
            text = Filler::new(&first.changed_fields(spec), &is_writable).run(&text);
        }
        if text == fixed {
            return Ok(());
        }
        let message = "A default changed after the call was checked, so it did not run. Call it again.";
        Err(ToolError::new(crate::codes::VALIDATION_ERROR, message))
    }

    /// `fixed`, with the defaults that are not written into it too. It is to be looked at, and not to run.
    pub(super) fn with_unwritten(&self, fixed: &str, layout: &Layout) -> Result<String, ToolError> {
        let Self::Function { spec, in_fields, .. } = self else { return Ok(fixed.to_owned()) };
        let text =
            with_parameter_defaults(fixed, placed(spec, layout, |place| *place == Place::ComputedUnwritten))?;
        Ok(if *in_fields { Filler::new(&field_defaults(spec), &|_| true).run(&text) } else { text })
    }

    /// The present values of the defaults that the call `fixed` will get, and that are not written into it.
    pub(super) fn unwritten(&self, fixed: &str, layout: &Layout) -> Result<Vec<UnwrittenDefault>, ToolError> {
        let Self::Function { spec, in_fields, first } = self else { return Ok(Vec::new()) };
        let mut found = Vec::new();
        for parameter in placed(spec, layout, |place| *place == Place::ComputedUnwritten) {
            if let (Some(name), Some(default)) = (parameter.name, parameter.default())
                && member(fixed, name).is_none()
            {
                found.push(UnwrittenDefault {
                    name: name.to_owned(),
                    text: default.text()?,
                    is_argument: true,
                });
            }
        }
        found.retain(|default| default.text != "null");
        if *in_fields {
            let (root, wants) = (first.changed_fields(spec), |field: &Value| !is_writable(field));
            let mut filler = Filler::new(&root, &wants);
            let filled = filler.run(fixed);
            for (name, field) in filler.used {
                let text = stable_default(field);
                let is_argument = member(fixed, name).is_none()
                    && member(&filled, name) == Some(&field["default"].to_string());
                found.push(UnwrittenDefault { name: name.to_owned(), text, is_argument });
            }
        }
        Ok(found)
    }
}

/// A default that a call gets as it is read.
#[derive(Debug, PartialEq)]
pub(crate) struct UnwrittenDefault {
    pub(crate) name: String,
    /// Its value, as JSON.
    pub(crate) text: String,
    /// Whether it is a whole argument, and not a field of one.
    pub(crate) is_argument: bool,
}

/// Refuses a call that leaves out a field whose default cannot be shown, where only a real value lets that be found.
fn check_untried(spec: &'static Spec, mut root: Value, valid: &str) -> Result<(), ToolError> {
    let is_untried = |field: &Value| field.get(hidden::UNTRIED).is_some();
    if !schema::walk::any(&root, is_untried) {
        return Ok(());
    }
    let call = json::parse(valid)?;
    let unshown = spec.describe(|slots, _| Unshown::of(spec.parameters, slots, &call));
    // With any default in its place, the filler finds where such a field is left out.
    schema::walk::rewrite(&mut root, &mut |object| {
        for (name, field) in object.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten()
        {
            if is_untried(field) && unshown.contains(name) {
                field["default"] = true.into();
            }
        }
    });
    let mut filler = Filler::new(&root, &is_untried);
    filler.run(valid);
    let Some((name, _)) = filler.used.first() else { return Ok(()) };
    let message = format!("must give `{name}` a value or null, since an approval cannot show its default");
    Err(ToolError::invalid_at(String::new(), message))
}

/// A field's default as JSON. A hashed map or set, which has another order each time, is sorted.
fn stable_default(field: &Value) -> String {
    let mut default = field["default"].clone();
    default.sort_all_objects();
    if let Some(set) = default.as_array_mut().filter(|_| field["uniqueItems"] == true) {
        set.sort_by_cached_key(Value::to_string);
    }
    default.to_string()
}

fn is_writable(field: &Value) -> bool {
    field.get(hidden::WRITABLE_DEFAULT).is_some()
}

/// The parameters whose places `picks` takes.
fn placed(spec: &Spec, layout: &Layout, picks: fn(&Place) -> bool) -> Vec<&'static Parameter> {
    let places = spec.parameters.iter().zip(&layout.places);
    places.filter(|(_, place)| picks(place)).map(|(parameter, _)| parameter).collect()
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
    for (_, field) in all.used {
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
