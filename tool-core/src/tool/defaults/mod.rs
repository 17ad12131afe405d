//! Writes defaults into a call's text, so that what a person approves is what runs.
//!
//! A default that reading would convert, as `deserialize_with` does, cannot be written. It is left for serde to
//! evaluate, and the question shows it.

mod filler;
mod fixed;
mod outline;
mod problems;
mod steady;
mod unknown;

use std::borrow::Cow;
use std::ptr;
use std::sync::OnceLock;

use schemars::generate::Contract;
use serde_json::{Value, json};

use self::filler::Filler;
pub(crate) use self::fixed::{FixedArguments, Read, default_changed};
use self::steady::Steady;
use super::generated::{Parameter, Spec};
use crate::codec::{Layout, Place, Rules, Settings, repair};
use crate::json::{append_member, member};
use crate::schema::derive::hidden;
use crate::schema::derive::parameters::{self, Parameters};
use crate::schema::derive::unshown::Unshown;
use crate::{RepairKind, ToolError, json, schema};

/// Where a tool's defaults come from.
pub(super) enum DefaultSource {
    Function(Box<FunctionDefaults>),
    /// The `default` keywords of a run-time schema.
    Schema(Value),
}

/// A function's `#[arg(default)]`s, and the `#[serde(default)]`s in its types.
pub(super) struct FunctionDefaults {
    spec: &'static Spec,
    in_fields: bool,
    /// As in [`Parameters`].
    own_typed: Vec<&'static str>,
    first: OnceLock<Derived>,
    unshown: OnceLock<Unshown>,
    steady: OnceLock<Steady>,
}

/// The parameters' schema as schemars wrote it, and in the exact form, which takes far longer to work out.
struct Derived {
    raw: Value,
    exact: Value,
}

impl FunctionDefaults {
    pub(super) fn new(spec: &'static Spec, described: &Parameters) -> Self {
        let (in_fields, own_typed) = (described.has_field_defaults, described.own_typed_defaults.clone());
        Self {
            spec,
            in_fields,
            own_typed,
            first: OnceLock::new(),
            unshown: OnceLock::new(),
            steady: OnceLock::new(),
        }
    }

    /// The exact schema with today's defaults, if any field has one. schemars calls each `#[serde(default)]` function
    /// as it writes a schema.
    fn field_defaults(&self) -> Option<Cow<'_, Value>> {
        if !self.in_fields {
            return None;
        }
        let raw = self.spec.describe(|slots, _| parameters::inlined(slots, Contract::Deserialize));
        let first =
            self.first.get_or_init(|| Derived { raw: raw.clone(), exact: exact(self.spec, raw.clone()) });
        Some(if raw == first.raw { Cow::Borrowed(&first.exact) } else { Cow::Owned(exact(self.spec, raw)) })
    }

    /// `valid`, with the defaults of the parameters whose places `picks` takes, and of the fields that `wants` takes.
    fn filled(
        &self,
        valid: &str,
        layout: &Layout,
        picks: fn(&Place) -> bool,
        wants: fn(&Value) -> bool,
    ) -> Result<String, ToolError> {
        let mut text = valid.to_owned();
        for (name, value) in omitted(self.spec, valid, layout, picks)? {
            append_member(&mut text, name, &value);
        }
        Ok(match self.field_defaults() {
            Some(root) => Filler::of_function(self.spec, &root, &wants).run(&text),
            None => text,
        })
    }

    fn unshown(&self) -> &Unshown {
        self.unshown.get_or_init(|| self.spec.describe(|slots, _| Unshown::of(self.spec.parameters, slots)))
    }
}

impl DefaultSource {
    fn write_into(&self, valid: &str, rules: &Rules, layout: &Layout) -> Result<String, ToolError> {
        match self {
            Self::Function(function) => {
                let text = function.filled(
                    valid,
                    layout,
                    |place| *place != Place::ComputedUnwritten,
                    is_writable,
                )?;
                // A struct writes `null` for its `None`s, and only the repairer takes that.
                let settings = any_depth();
                let repaired = repair(&text, rules, &settings).map_err(ToolError::internal)?;
                Ok(if repaired.repairs.is_empty() { text } else { repaired.text })
            }
            Self::Schema(root) => Ok(with_schema_defaults(valid, root, rules)),
        }
    }

    /// An omitted `Patch` parameter or struct field evaluates its default again as it is read. So a default that
    /// was null or hidden when the others were written must still be.
    fn are_still_null(&self, fixed: &str, layout: &Layout) -> Result<bool, ToolError> {
        let Self::Function(function) = self else { return Ok(true) };
        Ok(function.filled(fixed, layout, |place| *place == Place::ComputedPatch, is_writable)? == fixed)
    }

    /// `fixed`, with the defaults that are not written into it too. It is to be looked at, and not to run.
    pub(super) fn with_unwritten(&self, fixed: &str, layout: &Layout) -> Result<String, ToolError> {
        let Self::Function(function) = self else { return Ok(fixed.to_owned()) };
        function.filled(fixed, layout, |place| *place == Place::ComputedUnwritten, |_| true)
    }

    /// The present values of the defaults that the call `fixed` will get, and that are not written into it.
    pub(super) fn unwritten(&self, fixed: &str, layout: &Layout) -> Result<Vec<UnwrittenDefault>, ToolError> {
        let Self::Function(function) = self else { return Ok(Vec::new()) };
        let mut found = Vec::new();
        for (name, text) in omitted(function.spec, fixed, layout, |place| *place == Place::ComputedUnwritten)?
        {
            found.push(UnwrittenDefault { name: name.to_owned(), text, is_argument: true });
        }
        if let Some(root) = function.field_defaults() {
            let wants = |field: &Value| !is_writable(field);
            let mut filler = Filler::of_function(function.spec, &root, &wants);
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

/// The exact form of `raw`, which is what schemars wrote for the function's parameters.
fn exact(spec: &'static Spec, raw: Value) -> Value {
    let described = spec.describe(|slots, _| parameters::of_raw(raw.clone(), spec.parameters, slots));
    let mut exact = described.clone();
    for_each_field(&mut exact, |_, field| {
        if is_writable(field) && !could_be_sent(field, &described) {
            json::take(field, hidden::WRITABLE_DEFAULT);
        }
    });
    exact
}

/// serde holds a default to no limit, so the page that is 0 by default may have a minimum of 1.
fn could_be_sent(field: &Value, root: &Value) -> bool {
    let alone = schema::Keywords::from_iter([("properties".to_owned(), json!({"field": field}))]);
    let Ok(rules) = Rules::compile(&with_definitions(alone, root)) else { return false };
    repair(&json!({"field": field["default"]}).to_string(), &rules, &any_depth())
        .is_ok_and(|repaired| repaired.repairs.iter().all(|repair| repair.kind == RepairKind::NullDropped))
}

fn for_each_field(root: &mut Value, mut change: impl FnMut(&str, &mut Value)) {
    schema::walk::rewrite(root, &mut |object| {
        let fields = object.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
        fields.filter(|(_, field)| field.is_object()).for_each(|(name, field)| change(name, field));
    });
}

/// The name and present default of each parameter that `valid` leaves out, and whose place `picks` takes. A null
/// default is left out.
fn omitted(
    spec: &Spec,
    valid: &str,
    layout: &Layout,
    picks: fn(&Place) -> bool,
) -> Result<Vec<(&'static str, String)>, ToolError> {
    let mut defaults = Vec::new();
    for parameter in placed(spec, layout, picks) {
        if let (Some(name), Some(default)) = (parameter.name, parameter.default())
            && member(valid, name).is_none()
        {
            defaults.push((name, default.text()?));
        }
    }
    defaults.retain(|(_, text)| text != "null");
    Ok(defaults)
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
