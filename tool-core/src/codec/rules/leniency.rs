//! The values that a schema refuses and that reach their Rust type all the same, as `1` for an id does through a
//! `deserialize_with`.
//!
//! Nothing shows what the type makes of such a value, so it is only asked where the schema has no limit to get round.

use jiter::Peek;
use serde_json::Value;

use super::aliases::Types;
use super::number::Number;
use super::{Kinds, ObjectRule, Rules, ValueRule};
use crate::codec::Refusal;
use crate::json::{self, Lookup};
use crate::schema::derive::hidden::{self, NONSENSE, UNREADABLE};
use crate::schema::{self, Sampler, validator, walk};

/// The integers just below and just above the ranges that a schema shows for Rust's integer types.
const BEYOND_SHOWN_RANGES: [&[&str]; 2] = [&["-1", "-129", "-32769"], &["128", "256", "32768", "65536"]];

/// The values on which a property's Rust type has the last word.
#[derive(Clone, Debug)]
pub(super) enum Leniency {
    /// Those of another JSON type, but for `null`. If another untagged variant has the field too, the answer may be its.
    OtherTypes { is_shared: bool },
    /// Any string, if the type parses the format of this sample. No trial got far enough to show that.
    Format { sample: String },
    /// Any string, if the type is an enum of just this many variants, so that another name can only be an alias. No
    /// trial got that far either.
    Variants { count: u64 },
}

impl Leniency {
    /// That of `own`, the property `name` of `object`. Only scalars and lists of them have one: serde also reads a plain
    /// struct from a list and a plain variant from a map, and a `Value` often stands behind the schema of an object.
    pub(super) fn of(name: &str, own: &Value, object: &Value) -> Option<Self> {
        let probes = json::items(object.at(hidden::PROBES));
        let has_probes = !probes.is_empty() && probes.iter().all(|probe| probe.at("is_contested") == false);
        let is_excluded = |inner: &Value| {
            schema::has_type(inner, "object") || inner.at("type") == "null" || inner.has("anyOf")
        };
        if !has_probes && !own.has(hidden::PARAMETER) || walk::any(own, is_excluded) {
            return None;
        }
        if !holds_limit(own) {
            let is_shared = probes.iter().any(|probe| probe.at("is_shared") == true);
            return Some(Self::OtherTypes { is_shared });
        }
        let is_untried =
            probes.iter().flat_map(|probe| json::strings(&probe["lacking"])).any(|other| other == name);
        if !is_untried || !schema::has_type(own, "string") {
            return None;
        }
        // A lone value is a tag, which chooses the rules for the fields beside it.
        let count = json::strings(own.at("enum")).count();
        if count > 1 && schema::says_only(own, &["type", "enum"]) {
            return Some(Self::Variants { count: count as u64 });
        }
        if !own.has("format") || !schema::says_only(own, &["type", "format"]) {
            return None;
        }
        let sample = Sampler::new(own).samples(own).first()?.to_string();
        Some(Self::Format { sample })
    }
}

/// Whether `schema` refuses any value of the right JSON types that its Rust type may take.
pub(crate) fn holds_limit(schema: &Value) -> bool {
    walk::any(schema, |inner| {
        let format = inner.at("format").as_str().unwrap_or_default();
        let (least, most) = match format {
            "int8" => (Some(i8::MIN.into()), Some(i8::MAX.into())),
            "int16" => (Some(i16::MIN.into()), Some(i16::MAX.into())),
            "uint8" => (Some(0), Some(u8::MAX.into())),
            "uint16" => (Some(0), Some(u16::MAX.into())),
            _ => (format.starts_with("uint").then_some(0), None),
        };
        let is_of_type = |keyword, bound: Option<i64>| bound.is_some() && inner.at(keyword).as_i64() == bound;
        let mut harmless = vec!["type", "anyOf", "items", "uniqueItems", "additionalProperties"];
        harmless.extend(is_of_type("minimum", least).then_some("minimum"));
        harmless.extend(is_of_type("maximum", most).then_some("maximum"));
        harmless.extend((!validator::checks_format(format)).then_some("format"));
        harmless.extend(inner.at(hidden::EXEMPT).at("keyword").as_str().filter(|keyword| *keyword != "enum"));
        !schema::says_only(inner, &harmless) || inner.has(hidden::FALLBACK)
    })
}

impl ValueRule {
    /// Whether the Rust type gets a string before a repair unwraps it.
    pub(in crate::codec) fn asks_type_first(&self) -> bool {
        matches!(self.leniency.as_deref(), Some(Leniency::OtherTypes { is_shared: false }))
    }

    /// Whether the Rust type has the last word on the value at `peek`, which this rule refuses.
    pub(in crate::codec) fn may_leave_to_type(&self, peek: Peek) -> bool {
        match self.leniency.as_deref() {
            None => false,
            Some(Leniency::OtherTypes { .. }) => peek != Peek::Null && !self.kinds.admits(Kinds::of(peek)),
            Some(Leniency::Format { .. } | Leniency::Variants { .. }) => peek == Peek::String,
        }
    }

    /// Whether the type, or that of its items, has only the schema to keep wrong values out: it swallows its errors,
    /// is a `Value`, or is a wider integer than it shows. `has_string` says whether the value in question holds a
    /// string, whose parser may swallow errors too.
    fn relies_on_schema(&self, takes: &dyn Fn(&str) -> bool, has_string: bool, rules: &Rules) -> bool {
        // Items whose schema allows anything are rightly taken.
        if self.kinds.admits(Kinds::OBJECT) {
            return false;
        }
        let is_parsed = has_string && !self.holds_strings(rules);
        let is_refused = |digits: &&str| self.check_number(Number::from_digits(digits)).is_err();
        let takes_nearest = |beyond: &[&str]| beyond.iter().copied().find(is_refused).is_some_and(takes);
        let takes_item = |item: &str| takes(&format!("[{item}]"));
        takes(UNREADABLE)
            || is_parsed && NONSENSE.iter().all(|text| takes(&json::encoded(text)))
            || self.kinds.admits(Kinds::INTEGER) && BEYOND_SHOWN_RANGES.into_iter().any(takes_nearest)
            || self.kinds.admits(Kinds::LIST)
                && rules[self.list.items].relies_on_schema(&takes_item, has_string, rules)
    }

    fn holds_strings(&self, rules: &Rules) -> bool {
        self.kinds.admits(Kinds::STRING)
            || self.kinds.admits(Kinds::LIST) && rules[self.list.items].holds_strings(rules)
    }
}

impl ObjectRule {
    /// Whether the Rust type of the property at `position` takes `value`. `beside` is as for [`Self::find_alias`].
    pub(in crate::codec) fn type_takes(
        &self,
        position: usize,
        value: &str,
        beside: &str,
        rules: &Rules,
    ) -> bool {
        let Some(types @ Types(read)) = &rules.types else { return false };
        let (name, rule) = (self.names.get(position), &rules[self.properties[position].rule]);
        if !rules.is_cheap_to_read(value) {
            return false;
        }
        let has_string = value.contains('"');
        if let Some(slot) = rule.parameter {
            let takes = |value: &str| read(slot, value).is_read;
            return takes(value) && !rule.relies_on_schema(&takes, has_string, rules);
        }
        self.aliases.iter().flat_map(|aliases| &aliases.probes).any(|probe| {
            let takes = |value: &str| types.field_takes(probe, name, value, beside);
            takes(value)
                && match rule.leniency.as_deref() {
                    Some(Leniency::Format { sample }) => {
                        takes(sample) && !NONSENSE.iter().any(|text| takes(&json::encoded(text)))
                    }
                    Some(Leniency::Variants { count }) => {
                        let next_variant = hidden::indexed(*count, "null");
                        types.read_field(probe, name, &next_variant, beside).has(&Refusal::Integer(*count))
                    }
                    _ => !rule.relies_on_schema(&takes, has_string, rules),
                }
        })
    }
}
