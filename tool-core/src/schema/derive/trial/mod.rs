//! Learns what schemars leaves out of a parameter's schema, by giving its type values to read.
//!
//! A trial walks the schema, and puts a value of its own making at each place in turn. [`fields`] has what it asks of
//! a struct, [`losses`] what it asks of a flattened `Option`, [`variants`] what it asks of an enum, [`keys`] what it
//! asks of a map, and [`formats`] what it asks of a string. [`renames`] looks for names that serde does not know. A
//! trial needs a made-up value for each required field that is read first. [`probes`] leaves to each call what that
//! cannot show, [`retrial`] tries the rest with a call's own values, and [`unseen`] refuses the types that no call could
//! be checked for.

mod fields;
mod formats;
mod keys;
mod losses;
mod parts;
mod probes;
mod renames;
mod retrial;
mod spot;
mod unseen;
mod variants;

use std::cmp::Reverse;
use std::collections::HashSet;

use serde_json::{Value, json};

use self::spot::{Spot, member, object};
use super::hidden::{self, StringProbe, UNKNOWN, indexed};
use crate::codec::{Fill, Printer, Refusal, Trace};
use crate::json::{self, Lookup};
use crate::schema::{self, Sampler};
use crate::vocabulary::enforced;

pub(super) use fields::has_one_meaning;
pub(super) use losses::suspects;
pub(crate) use retrial::Retrial;

/// What is tried for a type that refuses the values that its schema suggests.
const SPARE_VALUES: &[&str] = &[
    r#""1""#,
    r#""1s""#,
    r#""00""#,
    r#""AAAA""#,
    r#""ann@example.com""#,
    r#""https://example.com""#,
    r#""192.0.2.1:80""#,
    r#""2030-12-31T23:59:00Z""#,
    "null",
];

/// What is tried as a map's key, before the strings among the spare values. schemars does not show a key's format.
const SPARE_KEYS: &[&str] = &[
    "a",
    "7",
    "00000000-0000-4000-8000-000000000000",
    "2030-12-31",
    "2030-12-31T23:59:00",
    "23:59:00",
    "192.0.2.1",
    "2001:db8::1",
];

/// What the trials of one parameter showed.
#[derive(Default)]
pub(super) struct Findings {
    /// Each with the pointer to the schema that it changes.
    edits: Vec<(String, Edit)>,
    /// Why the type cannot be an argument.
    pub(super) problems: Vec<String>,
    names: retrial::Names,
}

/// One correction to a schema.
enum Edit {
    Set(&'static str, Value),
    /// Adds an item to the list under a keyword.
    Add(&'static str, Value),
    Require(String),
    MakeOptional(String),
    AllowNull,
    /// Makes a string take these values too, or any if there are none, without showing it.
    Widen(Vec<&'static str>),
    /// Gives an enum-keyed map the form that schemars writes only for enums without docs.
    ListKeys(Vec<&'static str>),
}

impl Findings {
    /// Tries the type in `slot`, which is the parameter at `position`. `root` has each one's exact schema.
    pub(super) fn of(
        slot: &mut dyn Fill,
        printer: Printer,
        position: usize,
        root: &Value,
        suspects: &HashSet<String>,
    ) -> Self {
        let mut trial = Trial::new(slot, printer, position, root, suspects);
        trial.visit(&Spot { pointer: format!("/prefixItems/{position}"), ..Spot::default() });
        trial.findings
    }

    pub(super) fn apply(mut self, root: &mut Value) {
        // Inner schemas first, since listing a map's keys moves them.
        self.edits.sort_by_key(|(pointer, _)| Reverse(pointer.len()));
        for (pointer, edit) in self.edits {
            if let Some(own) = root.pointer_mut(&pointer) {
                edit.apply(own);
            }
        }
    }
}

impl Edit {
    fn apply(self, own: &mut Value) {
        match self {
            Self::Set(keyword, value) => own[keyword] = value,
            Self::Add(keyword, item) => {
                own[keyword] = json::items(&own[keyword]).iter().cloned().chain([item]).collect()
            }
            Self::Require(name) => schema::merge(own, json!({"required": [name]})),
            Self::MakeOptional(name) => {
                own["required"] = json::strings(&own["required"]).filter(|other| *other != name).collect();
            }
            Self::AllowNull => schema::allow_null(own),
            Self::Widen(more) => {
                let Some(shown) = json::take(own, "enum") else { return };
                if !more.is_empty() {
                    let more = more.into_iter().map(Value::from);
                    own["enum"] = json::items(&shown).iter().cloned().chain(more).collect();
                }
                schema::merge(own, json!({hidden::SHOWN_VALUES: shown}));
            }
            Self::ListKeys(keys) if own.get("properties").is_none() => {
                let entry = std::mem::replace(&mut own["additionalProperties"], false.into());
                own["properties"] = keys.iter().map(|key| (*key, entry.clone())).collect();
            }
            Self::ListKeys(_) => {}
        }
    }
}

struct Trial<'a> {
    slot: &'a mut dyn Fill,
    printer: Printer,
    position: usize,
    root: &'a Value,
    suspects: &'a HashSet<String>,
    entered: HashSet<&'a str>,
    /// In a retrial, the call's values for some schemas. They take the place of made-up ones.
    sent: Vec<(&'a Value, &'a str)>,
    findings: Findings,
}

impl<'a> Trial<'a> {
    fn new(
        slot: &'a mut dyn Fill,
        printer: Printer,
        position: usize,
        root: &'a Value,
        suspects: &'a HashSet<String>,
    ) -> Self {
        let (entered, sent, findings) = Default::default();
        Self { slot, printer, position, root, suspects, entered, sent, findings }
    }

    fn visit(&mut self, spot: &Spot) {
        let Some(own) = json::pointer(self.root, &spot.pointer).filter(|own| !is_plain_scalar(own)) else {
            return;
        };
        if let Some(target) = own["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'))
            && self.entered.insert(target)
        {
            self.visit(&Spot { pointer: target.to_owned(), ..spot.clone() });
        }
        if ["enum", "properties", "anyOf"].iter().any(|keyword| own.has(keyword)) && self.may_miss(spot) {
            self.leave_untried(spot);
        }
        self.try_format(spot, own);
        self.try_variants(spot, own);
        let variants = json::items(&own["anyOf"]);
        let objects = || {
            variants
                .iter()
                .filter(|variant| variant.get("type").is_none() || schema::has_type(variant, "object"))
        };
        let has_rival = spot.has_rival || objects().count() > 1 && !objects().all(has_tag);
        if variants.len() > 1 {
            self.probe_variants(spot);
            self.probe_nesting(spot);
        }
        for (position, variant) in variants.iter().enumerate() {
            let any_other = |test: fn(&Value, &Value) -> bool| {
                let target = |one| schema::target(one, self.root).unwrap_or(one);
                let mut others =
                    variants.iter().map(target).filter(|other| !std::ptr::eq(*other, target(variant)));
                (has_rival || !has_tag(variant)) && others.any(|other| test(other, target(variant)))
            };
            let inner = Spot {
                has_rival,
                is_contested: spot.is_contested || any_other(contests),
                is_shared: spot.is_shared || any_other(shares_a_field),
                ..spot.inner(&format!("anyOf/{position}"), "", "")
            };
            self.try_content_key(&inner, variant, variants);
            self.visit(&inner);
        }
        if own["items"].is_object() {
            self.visit(&spot.inner("items", "[", "]"));
        }
        let tuple = self.tuple_values(spot, json::items(&own["prefixItems"]));
        for position in 0..tuple.len() {
            let inner = spot.item(position, &tuple);
            self.visit(&Spot { may_be_blocked: inner.may_be_blocked || position > 0, ..inner });
        }
        if own["properties"].is_object() {
            self.try_fields(spot, own);
        } else if schema::has_type(own, "object") {
            self.try_map(spot, own);
        }
    }

    /// A value for each of a tuple's `items`. If the type takes one, it goes on to miss the next.
    fn tuple_values(&mut self, spot: &Spot, items: &[Value]) -> Vec<String> {
        let mut values: Vec<String> = Vec::new();
        for item in items {
            let earlier: String = values.iter().flat_map(|value| [value, ","]).collect();
            // The schema of an `Option` does not show that serde needs it all the same.
            let members: Vec<String> =
                schema::properties(item).map(|(name, field)| member(name, &self.sample(field))).collect();
            let mut candidates = self.candidates(item);
            candidates.extend((!members.is_empty()).then(|| object(members.iter().map(String::as_str))));
            let taken = candidates.into_iter().find(|value| {
                let trace = self.read(spot, &format!("[{earlier}{value}]"));
                values.len() + 1 == items.len() && trace.is_read
                    || trace.has(&Refusal::Length(values.len() + 1))
            });
            values.push(taken.unwrap_or_else(|| self.sample(item)));
        }
        values
    }

    fn try_map(&mut self, spot: &Spot, own: &'a Value) {
        if let Some((pattern, entry)) = own["patternProperties"].as_object().and_then(|all| all.iter().next())
        {
            let path = enforced::member("patternProperties", pattern);
            let inner = spot.entry(&path, "7");
            let trace = self.read(&inner, &self.sample(entry));
            if !trace.is_read && trace.has(&Refusal::Text("7".to_owned())) {
                self.findings.problems.push(
                    "serde cannot read a map's integer keys inside an internally tagged, untagged or flattened \
                     type; use string keys"
                        .to_owned(),
                );
            }
            self.try_keys(spot, &path, entry);
            self.visit_entry(spot, own, &path, entry, &[]);
        } else if own.get("additionalProperties").is_some_and(|entry| *entry != false) {
            let (path, entry) = ("additionalProperties", &own["additionalProperties"]);
            match self.try_enum_keys(spot, entry) {
                Some(key) => self.visit(&spot.entry(path, key)),
                None => {
                    self.try_keys(spot, path, entry);
                    self.visit_entry(spot, own, path, entry, &[]);
                }
            }
        } else if schema::says_only(own, &["type"]) {
            // Either a struct variant with no fields, or a hand-written schema for any object.
            let empty = self.read(spot, "{}");
            if empty.is_read && !spot.has_rival && self.read(spot, &indexed(0, "true")).went_like(&empty) {
                self.edit(spot, Edit::Set("properties", json!({})));
                self.edit(spot, Edit::Set("additionalProperties", false.into()));
            }
        }
    }

    /// Visits `entry`, the values of `map`, under a key that the type takes. If the map is flattened, `fields` are the
    /// members of the struct around it.
    fn visit_entry(&mut self, spot: &Spot, map: &Value, path: &str, entry: &Value, fields: &[&str]) {
        if is_plain_scalar(entry) {
            return;
        }
        let under = |key: &str| spot.member(path, key, fields.iter().copied());
        let shown = json::items(&map["examples"]).iter().flat_map(json::entries).map(|(key, _)| key.as_str());
        let spare = SPARE_VALUES.iter().filter_map(|value| value.strip_prefix('"')?.strip_suffix('"'));
        let keys = shown.chain(SPARE_KEYS.iter().copied()).chain(spare);
        let mut places: Vec<Spot> = keys.filter(|key| !map.at("properties").has(key)).map(under).collect();
        // Another variant may read the value under a key that this one refuses, which then makes one more refusal.
        if spot.has_rival {
            let value = self.sample(entry);
            places.sort_by_cached_key(|inner| self.read(inner, &value).refusals().count());
        }
        let taken = places.into_iter().find(|inner| self.is_reached(inner));
        self.visit(&taken.unwrap_or_else(|| Spot { may_be_blocked: true, ..under("Any key?") }));
    }

    fn read(&mut self, spot: &Spot, value: &str) -> Trace {
        Trace::of(self.slot, &spot.around(value))
    }

    fn read_string(&mut self, spot: &Spot, text: &str) -> Trace {
        self.read(spot, &json::encoded(text))
    }

    fn string_probe(&self, spot: &Spot, like: &str) -> StringProbe {
        let (before, after) = (spot.before.clone(), spot.after.clone());
        StringProbe { slot: self.position, before, after, like: like.to_owned() }
    }

    fn edit(&mut self, spot: &Spot, edit: Edit) {
        self.findings.edits.push((spot.pointer.clone(), edit));
    }

    fn samples(&self, schema: &Value) -> Vec<Value> {
        if let Some((_, sent)) = self.sent.iter().find(|(own, _)| std::ptr::eq(*own, schema)) {
            return json::parse(sent).into_iter().collect();
        }
        let mut sampler = Sampler::new(self.root);
        sampler.uses_examples = true;
        // It suits a decimal and an integer in quotes, which are the usual strings with a pattern.
        sampler.match_pattern = |_| Some("1".to_owned());
        sampler.samples(schema)
    }

    /// The values to try where the first sample may be refused.
    fn candidates(&self, schema: &Value) -> Vec<String> {
        let suggested = self.samples(schema).into_iter().take(4).map(|sample| sample.to_string());
        suggested.chain(SPARE_VALUES.iter().map(|&spare| spare.to_owned())).collect()
    }

    fn sample(&self, schema: &Value) -> String {
        self.samples(schema).into_iter().next().unwrap_or_default().to_string()
    }
}

/// No trial can learn anything of such a place.
fn is_plain_scalar(schema: &Value) -> bool {
    let keywords = ["$ref", "anyOf", "enum", "properties", "additionalProperties", "items", "prefixItems"];
    !schema::has_type(schema, "object")
        && !keywords.iter().any(|keyword| schema.has(keyword))
        && formats::parsed_keyword(schema).is_none()
}

/// Whether `other` may read a part of a value that is meant for `variant`, and has another schema for that part.
fn contests(other: &Value, variant: &Value) -> bool {
    let differs =
        |(name, own): (&String, &Value)| other.at("properties").get(name).is_some_and(|its| its != own);
    other.at("type") != "null"
        && (!other.has("type")
            || !variant.has("type")
            || !schema::common_types(&other["type"], &variant["type"]).is_empty())
        && (!schema::is_struct(other) || schema::properties(variant).any(differs))
}

fn shares_a_field(other: &Value, variant: &Value) -> bool {
    schema::properties(variant).any(|(name, _)| other.at("properties").has(name))
}

fn has_tag(variant: &Value) -> bool {
    schema::tags(variant).any(|(name, _)| schema::is_required(variant, name))
}
