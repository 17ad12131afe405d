//! The values that a schema refuses and that reach their Rust type all the same, as `1` for an id does through a
//! `deserialize_with`.
//!
//! Nothing shows what the type makes of such a value, so it is only asked where the schema has no limit to get round.

use jiter::Peek;
use serde_json::Value;

use super::aliases::Types;
use super::{Kinds, ObjectRule, Rules, ValueRule};
use crate::codec::{INDEX_KEY, Refusal};
use crate::json::{self, Lookup};
use crate::schema::derive::hidden::{self, NONSENSE, UNREADABLE};
use crate::schema::{self, Sampler, validator, walk};

/// The values on which a property's Rust type has the last word.
#[derive(Clone, Debug)]
pub(super) enum Leniency {
    /// Those of another JSON type, but for `null`.
    OtherTypes,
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
            return Some(Self::OtherTypes);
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
    /// Whether the Rust type has the last word on values of other JSON types.
    pub(in crate::codec) fn may_take_other_types(&self) -> bool {
        matches!(self.leniency.as_deref(), Some(Leniency::OtherTypes))
    }

    /// Whether the Rust type has the last word on the value at `peek`, which this rule refuses.
    pub(in crate::codec) fn may_leave_to_type(&self, peek: Peek) -> bool {
        match self.leniency.as_deref() {
            None => false,
            Some(Leniency::OtherTypes) => peek != Peek::Null && !self.kinds.admits(Kinds::of(peek)),
            Some(Leniency::Format { .. } | Leniency::Variants { .. }) => peek == Peek::String,
        }
    }

    /// Whether the type, or that of its items, swallows its errors or is a `Value`. The one would put a default in the
    /// place of a wrong value, and the other has only its schema to hold it to a type. `has_string` says whether the
    /// value in question holds a string, whose parser may swallow errors too.
    fn takes_anything(&self, takes: &dyn Fn(&str) -> bool, has_string: bool, rules: &Rules) -> bool {
        // Items whose schema allows anything are rightly taken.
        if self.kinds.admits(Kinds::OBJECT) {
            return false;
        }
        if takes(UNREADABLE) {
            return true;
        }
        if self.kinds.admits(Kinds::LIST) {
            let takes_item = |item: &str| takes(&format!("[{item}]"));
            return rules[self.list.items].takes_anything(&takes_item, has_string, rules);
        }
        has_string
            && !self.kinds.admits(Kinds::STRING)
            && NONSENSE.iter().all(|text| takes(&json::encoded(text)))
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
            return takes(value) && !rule.takes_anything(&takes, has_string, rules);
        }
        self.aliases.iter().flat_map(|aliases| &aliases.probes).any(|probe| {
            let takes = |value: &str| types.field_takes(probe, name, value, beside);
            takes(value)
                && match rule.leniency.as_deref() {
                    Some(Leniency::Format { sample }) => {
                        takes(sample) && !NONSENSE.iter().any(|text| takes(&json::encoded(text)))
                    }
                    Some(Leniency::Variants { count }) => {
                        let next_variant =
                            format!("{{{}:null}}", json::encoded(&format!("{INDEX_KEY}{count}")));
                        types.read_field(probe, name, &next_variant, beside).has(&Refusal::Integer(*count))
                    }
                    _ => !rule.takes_anything(&takes, has_string, rules),
                }
        })
    }
}
