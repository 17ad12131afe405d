//! Builds the schema of a function's arguments.

use schemars::generate::Contract;
use serde_json::{Value, json};

use super::root::Root;
use super::trial::{self, Findings, Retrial};
use super::{docs, hidden};
use crate::codec::{Fill, Layout, Place, Rules, Settings, is_double_option, is_read_unconverted};
use crate::json::text::nearest;
use crate::json::{self, Lookup};
use crate::schema::{self, validator};
use crate::tool::generated::{ArgOption, Given, Parameter};
use crate::vocabulary::patch;
use crate::vocabulary::rules::{Limit, Limited};

const KEY_DESCRIPTION: &str =
    "A new unique string for each action. Send the same one again only to retry that action.";

/// A function's arguments, described.
pub(crate) struct Parameters {
    /// As one object, in the exact form.
    pub(crate) merged: Value,
    /// What calls are checked against instead, if a flattened enum makes them a union.
    pub(crate) union: Option<Value>,
    pub(crate) layout: Layout,
    pub(crate) retrials: Vec<Retrial>,
    /// Whether a field of one of the types has `#[serde(default)]`.
    pub(crate) has_field_defaults: bool,
    /// The parameters with [`Place::Computed`] that hold a type of the user's own, whose `Serialize` may leave out or
    /// change a part of the default.
    pub(crate) own_typed_defaults: Vec<&'static str>,
    /// For each parameter, the text of a default that the schema cannot hold.
    wide_defaults: Vec<Option<String>>,
}

/// `documented` is the function's `# Arguments` list. What is wrong goes to `problems`.
pub(crate) fn describe(
    parameters: &'static [Parameter],
    slots: &mut [&mut dyn Fill],
    documented: &[(String, String)],
    problems: &mut Vec<String>,
) -> Parameters {
    assemble(inlined(slots, Contract::Deserialize), parameters, slots, Some(documented), problems)
}

/// The exact schema of the arguments by their types and limits alone. It evaluates no `#[arg(default)]`.
pub(crate) fn of_types(parameters: &'static [Parameter], slots: &mut [&mut dyn Fill]) -> Value {
    of_raw(inlined(slots, Contract::Deserialize), parameters, slots)
}

/// As [`of_types`], from what [`inlined`] gave.
pub(crate) fn of_raw(inlined: Value, parameters: &'static [Parameter], slots: &mut [&mut dyn Fill]) -> Value {
    let Parameters { merged, union, .. } = assemble(inlined, parameters, slots, None, &mut Vec::new());
    union.unwrap_or(merged)
}

/// With no `documented`, it leaves out the descriptions, examples and defaults of the parameters themselves.
fn assemble(
    inlined: Value,
    parameters: &'static [Parameter],
    slots: &mut [&mut dyn Fill],
    documented: Option<&[(String, String)]>,
    problems: &mut Vec<String>,
) -> Parameters {
    let shows_defaults = schema::walk::any(&inlined, |inner| inner.has("default"));
    let is_patch: Vec<bool> = json::items(&inlined["prefixItems"]).iter().map(is_patch).collect();
    let (mut types, retrials) = agree_with_serde(inlined, parameters, slots, problems);
    let has_field_defaults =
        shows_defaults || schema::walk::any(&types, |inner| inner.has(hidden::UNSHOWN_DEFAULT));

    let mut root = Root::new();
    root.layout.printers = parameters.iter().map(|parameter| parameter.printer).collect();
    let mut wide_defaults = vec![None; parameters.len()];
    let mut own_typed_defaults = Vec::new();
    let owns = json::take_list(&mut types, "prefixItems");
    for (position, (parameter, mut own)) in parameters.iter().zip(owns).enumerate() {
        let mut report =
            |problem: String| problems.push(format!("argument `{}`: {problem}", parameter.ident));
        let Some(name) = parameter.name else {
            root.add_flattened(&own, &types).into_iter().for_each(report);
            continue;
        };
        let is_double = is_double_option(slots[position], is_patch[position]);
        if is_double {
            root.layout.double_options.push(position);
        }
        let keeps_null = is_double || is_patch[position];
        let is_optional = slots[position].fill_absent();
        if is_optional && !keeps_null {
            schema::refuse_null(&mut own);
        }
        if let Some(documented) = documented {
            let listed = documented.iter().find(|(listed, _)| listed == parameter.ident || listed == name);
            set_description(&mut own, parameter.docs, listed.map(|(_, text)| text.as_str()));
        }
        for option in parameter.options {
            if documented.is_some() || matches!(option, ArgOption::Limit(..)) {
                apply_option(option, &mut own, &mut wide_defaults[position]).unwrap_or_else(&mut report);
            }
        }
        let place = match parameter.default() {
            Some(Given::Json(json)) => Place::Defaulted(json),
            Some(Given::Lazy(_)) if keeps_null => Place::ComputedPatch,
            Some(Given::Lazy(_)) if reads_default_back(slots[position], &own, &types) => {
                own_typed_defaults.extend(holds_own_type(slots[position]).then_some(name));
                Place::Computed
            }
            Some(Given::Lazy(_)) => Place::ComputedUnwritten,
            None => Place::Named,
        };
        let is_required = !is_optional && place == Place::Named;
        root.add_named(place, name, own, is_required).unwrap_or_else(report);
    }
    for parameter in parameters {
        let refused = parameter.aliases().filter_map(|alias| root.add_alias(alias, parameter.name?).err());
        problems.extend(refused.map(|problem| format!("argument `{}`: {problem}", parameter.ident)));
    }
    let (merged, union, layout) = root.finish(json::take(&mut types, "$defs"));
    Parameters { merged, union, layout, retrials, has_field_defaults, own_typed_defaults, wide_defaults }
}

/// The parameters' types in schemars' words. They are one document, so that they share their `$defs`.
pub(crate) fn inlined(slots: &[&mut dyn Fill], contract: Contract) -> Value {
    let mut generator = schema::generator(contract);
    let raw: Vec<Value> = slots.iter().map(|slot| slot.schema(&mut generator)).collect();
    schema::inlined(json::object([("prefixItems", raw.into())]), generator)
}

/// Whether a parameter's default is the same value once it is written out and read again. `own` is a part of `types`.
fn reads_default_back(slot: &mut dyn Fill, own: &Value, types: &Value) -> bool {
    // Today's default may be null, or an empty list. So is a list's first sample, which shows nothing of its items.
    let count = if schema::has_type(own, "array") { 2 } else { 1 };
    let samples = schema::Sampler::new(types).samples(own);
    let mut values = own.lookup("default").into_iter().chain(samples.iter().take(count));
    trial::has_one_meaning(own) || values.all(|value| is_read_unconverted(slot, "", &value.to_string(), ""))
}

/// schemars gives a definition to each type with a name of its own, and none to numbers, strings, dates and lists.
fn holds_own_type(slot: &dyn Fill) -> bool {
    let mut generator = schema::generator(Contract::Deserialize);
    let own = slot.schema(&mut generator);
    !generator.definitions().is_empty() || schema::walk::any(&own, |inner| inner.has("properties"))
}

/// Whether `own` is the schema of a `Patch`, or of an `Option` of one.
pub(super) fn is_patch(own: &Value) -> bool {
    [own].into_iter().chain(json::items(own.at("anyOf"))).any(|inner| inner.has(patch::MARKER))
}

/// The exact form of the parameters' types, and the trials that calls must finish. A type that would lose part of a
/// valid call is a problem.
pub(super) fn agree_with_serde(
    mut types: Value,
    parameters: &[Parameter],
    slots: &mut [&mut dyn Fill],
    problems: &mut Vec<String>,
) -> (Value, Vec<Retrial>) {
    let arguments = parameters
        .iter()
        .map(|parameter| ("argument", parameter.ident))
        .zip(json::items(&types["prefixItems"]));
    let recursive = json::entries(types.at("$defs")).map(|(name, own)| (("type", &**name), own));
    for ((kind, name), own) in arguments.chain(recursive) {
        if let Some(field) = super::shadow::shadowed_field(own, &types) {
            problems.push(format!(
                "{kind} `{name}`: serde would read an untagged variant as an earlier one, and drop `{field}`; \
                 put the larger variant first, or add `#[serde(deny_unknown_fields)]`"
            ));
        }
    }
    let suspects = trial::suspects(&types);
    schema::normalise(&mut types, &Contract::Deserialize);
    let mut retrials = Vec::new();
    for (position, (parameter, slot)) in parameters.iter().zip(slots).enumerate() {
        let mut findings = Findings::of(*slot, parameter.printer, position, &types, &suspects);
        findings.problems.dedup();
        problems.extend(
            findings.problems.iter().map(|problem| format!("argument `{}`: {problem}", parameter.ident)),
        );
        retrials.extend(findings.retrial(parameter.printer, position, &types, &suspects));
        findings.apply(&mut types);
    }
    (types, retrials)
}

/// The parameter's docs stand in for its type's, but the meaning of each enum value stays.
fn set_description(own: &mut Value, docs: &str, listed: Option<&str>) {
    let docs = Some(docs::clean(docs)).filter(|docs| !docs.is_empty());
    let Some(docs) = docs.or(listed.map(str::to_owned)) else { return };
    let Value::String(of_type) = std::mem::replace(&mut own["description"], docs.into()) else { return };
    let names: Vec<String> = json::strings(own.lookup(hidden::SHOWN_VALUES).unwrap_or(own.at("enum")))
        .map(|name| format!("- {name}: "))
        .collect();
    let lines = of_type.lines();
    let legend: Vec<&str> =
        lines.skip_while(|line| !names.iter().any(|name| line.starts_with(name))).collect();
    schema::add_to_description(own, &legend.join("\n"));
}

fn apply_option(
    option: &ArgOption,
    own: &mut Value,
    wide_default: &mut Option<String>,
) -> Result<(), String> {
    match option {
        ArgOption::Limit(limit, given) => constrain(own, *limit, given.value(limit.name())?)?,
        ArgOption::Default(given) => {
            let text = given.text().map_err(|error| format!("its `default` is not JSON: {error}"))?;
            let default =
                json::parse(&text).map_err(|error| format!("its `default` is not JSON: {error}"))?;
            // A `Value` rounds an integer beyond 64 bits, and a wrong default is worse than none shown.
            if default.is_f64() && !text.contains(['.', 'e', 'E']) {
                *wide_default = Some(text);
            } else if !default.is_null() {
                own["default"] = default;
            }
        }
        ArgOption::Example(given) => {
            own["examples"] =
                json::items(own.at("examples")).iter().cloned().chain([given.value("example")?]).collect();
        }
        ArgOption::Alias(_) => {}
        ArgOption::IdempotencyKey => {
            // `build()` reports a key that is not a string.
            constrain(own, Limit::MinLen, 1.into()).unwrap_or_default();
            if !own.has("description") {
                own["description"] = KEY_DESCRIPTION.into();
            }
        }
    }
    Ok(())
}

fn constrain(own: &mut Value, limit: Limit, value: Value) -> Result<(), String> {
    let (option, is) = (limit.name(), |name| schema::has_type(own, name));
    let (applies, what) = match limit.applies_to() {
        Limited::Numbers => (is("number") || is("integer"), "numbers"),
        Limited::StringsAndLists => (is("string") || is("array"), "strings and lists"),
        Limited::Strings => (is("string"), "strings"),
    };
    if !applies {
        return Err(format!("`{option}` applies to {what} only"));
    }
    let keyword = match limit {
        Limit::Min => "minimum",
        Limit::Max => "maximum",
        Limit::ExclusiveMin => "exclusiveMinimum",
        Limit::ExclusiveMax => "exclusiveMaximum",
        Limit::MultipleOf => "multipleOf",
        Limit::MinLen if is("string") => "minLength",
        Limit::MaxLen if is("string") => "maxLength",
        Limit::MinLen => "minItems",
        Limit::MaxLen => "maxItems",
        Limit::Pattern | Limit::Format => option,
    };
    let is_sound = match keyword {
        "format" => value.as_str().is_some_and(validator::checks_format),
        "pattern" => !matches!(
            validator::compile(&json!({"pattern": value})),
            Err(validator::SchemaError::Invalid { .. })
        ),
        "multipleOf" => value.as_f64() > Some(0.0),
        _ if limit.applies_to() == Limited::StringsAndLists => value.is_u64(),
        _ => value.is_number(),
    };
    if !is_sound {
        let expected = match keyword {
            "format" => "a format that can be checked, such as \"email\", \"uri\", \"uuid\" or \"date\"",
            "pattern" => "a regular expression",
            "multipleOf" => "above zero",
            _ => "a number that can be a limit",
        };
        return Err(format!("`{option} = {value}` is not {expected}"));
    }
    let (stated, known) = (value.as_f64(), |keyword: &str| own.at(keyword).as_f64());
    let type_is_stricter = match keyword {
        "pattern" | "format" | "multipleOf" if own.lookup(keyword).is_some_and(|own| *own != value) => {
            return Err(format!("its type has a `{keyword}` already, and a schema holds only one"));
        }
        _ if matches!(limit, Limit::Min | Limit::ExclusiveMin | Limit::MinLen) => known(keyword) > stated,
        _ => known(keyword).is_some() && known(keyword) < stated,
    };
    match keyword {
        "exclusiveMinimum" if known("minimum") <= stated => drop(json::take(own, "minimum")),
        "exclusiveMaximum" if known("maximum") >= stated => drop(json::take(own, "maximum")),
        _ => {}
    }
    if !type_is_stricter {
        own[keyword] = value;
    }
    Ok(())
}

/// Finds names under `# Arguments` that the function does not have.
pub(crate) fn check_documented(
    documented: &[(String, String)],
    known: impl Iterator<Item = impl AsRef<str>>,
    problems: &mut Vec<String>,
) {
    let known: Vec<_> = known.collect();
    let known = || known.iter().map(AsRef::as_ref);
    for (name, _) in documented.iter().filter(|(name, _)| !known().any(|known| known == name)) {
        let hint = nearest(name, known()).first().map(|near| format!("; did you mean `{near}`?"));
        problems.push(format!(
            "its docs list the argument `{name}`, which does not exist{}",
            hint.unwrap_or_default()
        ));
    }
}

/// Checks each default and example as if a call had sent it.
pub(crate) fn check_values(
    described: &Parameters,
    rules: &Rules,
    slots: &mut [&mut dyn Fill],
    problems: &mut Vec<String>,
) {
    for name in rules.impossible_arguments() {
        problems
            .push(format!("argument `{name}`: its lower limit is above its upper limit, so no value fits"));
    }
    for (position, (name, own)) in schema::properties(&described.merged).enumerate() {
        let slot = described.layout.slot_of[position];
        let place = &described.layout.places[slot];
        // serde supplies the default of a flattened field, and holds it to no limit.
        let shown = own.lookup("default").filter(|_| *place != Place::Flattened);
        let default = shown.map(Value::to_string).or_else(|| described.wide_defaults[slot].clone());
        let examples = json::items(own.at("examples")).iter().map(|example| ("example", example.to_string()));
        for (option, text) in default.map(|text| ("default", text)).into_iter().chain(examples) {
            let refusal = match rules.check_argument(position, &text, &Settings::default()) {
                Err(reason) => reason,
                Ok(()) if !matches!(place, Place::Named | Place::Defaulted(_)) => continue,
                Ok(()) => match rules.fill_unchecked(slots[slot], &text) {
                    Err((_, _, mismatch)) => mismatch.to_string(),
                    Ok(()) => continue,
                },
            };
            problems.push(format!("argument `{name}`: its {option} {refusal}"));
        }
    }
}
