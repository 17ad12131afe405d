//! What a trial asks of a struct whose errors serde may swallow: which fields would then be dropped.

use std::collections::HashSet;

use serde_json::Value;

use super::fields::{Field, others};
use super::{Spot, Trial, object};
use crate::codec::{Refusal, Trace};
use crate::json::text::{code, listed};
use crate::schema::derive::hidden::UNREADABLE;
use crate::schema::{self, walk};

/// The names of fields that may be left out, though they take no `null` and show no default. The required
/// fields of a flattened `Option` look like that, and so do a few others.
pub(in crate::schema::derive) fn suspects(inlined: &Value) -> HashSet<String> {
    let mut found = HashSet::new();
    walk::visit(inlined, &mut |object| {
        for (name, field) in schema::properties(object).filter(|(name, _)| !schema::is_required(object, name))
        {
            if field.get("default").is_none() && !schema::is_nullable(field, inlined) {
                found.insert(name.clone());
            }
        }
    });
    found
}

impl<'a> Trial<'a> {
    /// The schema shows the fields of a flattened `Option<Address>` as optional, each on its own. serde turns an
    /// incomplete `Address` into `None`, and so drops the fields that did come.
    pub(super) fn try_optional_group(
        &mut self,
        spot: &Spot,
        own: &Value,
        fields: &[Field<'a>],
        whole: &Trace,
    ) {
        if !fields.iter().any(|field| !field.is_required && self.suspects.contains(field.name)) {
            return;
        }
        let mut group = self.group_by_wrong_values(spot, own, fields);
        if group.len() < 2 {
            group = self.group_by_absence(spot, fields, whole);
        }
        if group.len() > 1 && group.iter().any(|name| self.suspects.contains(*name)) {
            self.findings.problems.push(format!(
                "serde would drop {} if only some came, as they are in a flattened `Option`; \
                 remove `#[serde(flatten)]` or the `Option`",
                listed(group.into_iter().map(code), "and"),
            ));
        }
    }

    /// The optional fields that swallow a value which nothing could read. A real optional field would refuse that.
    fn group_by_wrong_values(&mut self, spot: &Spot, own: &Value, fields: &[Field<'a>]) -> Vec<&'a str> {
        // If another variant takes what this object refuses, every field would seem to swallow its value.
        if spot.has_rival || unreadable(own).is_none_or(|value| self.read(spot, value).is_read) {
            return Vec::new();
        }
        let swallowing = fields.iter().filter(|field| !field.is_required).filter(|field| {
            let inner = spot.property(field.name, others(fields, field.name, |other| other.is_required));
            unreadable(field.schema).is_some_and(|value| self.read(&inner, value).is_read)
        });
        swallowing.map(|field| field.name).collect()
    }

    /// An optional field whose absence is an error that gets swallowed, and the others of its struct.
    fn group_by_absence(&mut self, spot: &Spot, fields: &[Field<'a>], whole: &Trace) -> Vec<&'a str> {
        // An earlier variant refuses once whatever is sent, so only a further refusal is this variant's.
        let swallows =
            |trace: &Trace| trace.is_read && trace.refusals().count() == whole.refusals().count() + 1;
        let optional = || fields.iter().filter(|field| !field.is_required && field.is_taken);
        for needed in optional().filter(|field| self.suspects.contains(field.name)) {
            let without = self.read(spot, &object(others(fields, needed.name, Field::is_sent)));
            let is_missed =
                |why: &Refusal| matches!(why, Refusal::MissingField(name) if *name == needed.name);
            if !swallows(&without) || !without.refusals().any(is_missed) {
                continue;
            }
            // A struct stops at its first repeat, so of two in one struct only the first is refused.
            let mut stops_at_first = |first: &Field<'a>, second: &Field<'a>| {
                let sent = fields.iter().filter(|field| field.is_sent()).map(|field| &*field.member);
                let trace = self.read(spot, &object(sent.chain([&*first.member, &*second.member])));
                let is_first =
                    |why: &Refusal| matches!(why, Refusal::RepeatedField(name) if *name == first.name);
                swallows(&trace) && trace.refusals().any(is_first)
            };
            let group: Vec<&str> = optional()
                .filter(|other| {
                    other.name == needed.name
                        || stops_at_first(needed, other) && stops_at_first(other, needed)
                })
                .map(|field| field.name)
                .collect();
            if group.len() > 1 {
                return group;
            }
        }
        Vec::new()
    }
}

/// A value of the wrong JSON type for `field`.
fn unreadable(field: &Value) -> Option<&'static str> {
    let is_list = schema::has_type(field, "array");
    field.get("type").map(|_| if is_list { r#"{"?":[[]]}"# } else { UNREADABLE })
}
