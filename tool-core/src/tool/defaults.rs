//! Writes defaults into a call's text, so that what a person approves is what runs.
//!
//! A default that could be read back as another value is left for serde to evaluate, and the question shows it.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ptr;

use serde_json::Value;

use super::generated::{Parameter, Spec};
use crate::codec::{Layout, Place, Rules, Settings, repair};
use crate::schema::derive::unshown::Unshown;
use crate::schema::derive::{hidden, parameters};
use crate::{RepairKind, ToolError, json, schema};

/// Where a tool's defaults come from.
pub(super) enum DefaultSource {
    /// `#[arg(default)]`, and `#[serde(default)]` if `in_fields` is set.
    Function { spec: &'static Spec, in_fields: bool },
    /// The `default` keywords of a run-time schema.
    Schema(Value),
}

impl DefaultSource {
    pub(super) fn write_into(
        &self,
        valid: &str,
        rules: &Rules,
        layout: &Layout,
    ) -> Result<String, ToolError> {
        match self {
            Self::Function { spec, in_fields } => {
                let written = placed(spec, layout, |place| *place != Place::ComputedUnwritten);
                let mut text = with_parameter_defaults(valid, written)?;
                if *in_fields {
                    let root = field_defaults(spec);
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
    /// was null or hidden when the others were written must still be.
    pub(super) fn check_still_null(&self, fixed: &str, layout: &Layout) -> Result<(), ToolError> {
        let Self::Function { spec, in_fields } = self else { return Ok(()) };
        let patches = placed(spec, layout, |place| *place == Place::ComputedPatch);
        let mut text = with_parameter_defaults(fixed, patches)?;
        if *in_fields {
            text = Filler::new(&field_defaults(spec), &is_writable).run(&text);
        }
        if text == fixed {
            return Ok(());
        }
        let message = "A default changed after the call was checked, so it did not run. Call it again.";
        Err(ToolError::new(crate::codes::VALIDATION_ERROR, message))
    }

    /// The present values of the defaults that the call `fixed` will get, and that are not written into it.
    pub(super) fn unwritten(&self, fixed: &str, layout: &Layout) -> Result<Vec<UnwrittenDefault>, ToolError> {
        let Self::Function { spec, in_fields } = self else { return Ok(Vec::new()) };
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
            let (root, wants) = (field_defaults(spec), |field: &Value| !is_writable(field));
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

/// The defaults that nobody could approve: those that cannot be shown, and those that can be neither written nor
/// evaluated to the same value again.
pub(super) fn approval_problems(spec: &'static Spec, layout: &Layout) -> Vec<String> {
    let Unshown { certain, possible, .. } =
        spec.describe(|slots, _| Unshown::of(spec.parameters, slots, &Value::Null));
    let possible = possible.difference(&certain).map(|name| {
        format!(
            "an approval cannot tell whether `{name}` has a default, as serde hides that in untagged and flattened \
             types; derive `Serialize` for the field's type, and give the field a `#[serde(default)]` if it has none"
        )
    });
    let unshown = certain.iter().map(|name| {
        format!(
            "an approval cannot show the `#[serde(default)]` of `{name}`; derive `Serialize` for the field's type, \
             or make the field an `Option` with no default"
        )
    });
    let evaluate = || {
        let mut values = Vec::new();
        for parameter in placed(spec, layout, |place| *place == Place::ComputedUnwritten) {
            values
                .push((parameter.ident.to_owned(), parameter.default().and_then(|given| given.text().ok())));
        }
        schema::walk::visit(&field_defaults(spec), &mut |object| {
            let fields = schema::properties(object).filter(|(_, field)| !is_writable(field));
            values.extend(fields.map(|(name, field)| (name.clone(), Some(stable_default(field)))));
        });
        values
    };
    let changing = evaluate().into_iter().zip(evaluate()).filter(|(first, second)| first != second);
    let changing = changing.map(|((name, _), _)| {
        format!(
            "the default of `{name}` differs each time, and could be read back from an approval as another value; \
             make it an `Option`, and fill it in the function"
        )
    });
    unshown.chain(possible).chain(changing).collect()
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
    /// The name and schema of each field whose default was written.
    used: Vec<(&'s str, &'s Value)>,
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
                if !self.used.iter().any(|(_, used)| ptr::eq(*used, field)) {
                    self.used.push((name, field));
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
