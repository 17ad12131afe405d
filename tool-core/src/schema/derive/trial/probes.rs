//! Notes where a call must be checked for fields that serde drops, and for values that it reads over and over.
//!
//! Those checks read the call's own values, so they also hold for a type that takes no made-up one.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::fields::Field;
use super::{Edit, Spot, Trial, UNKNOWN, object};
use crate::codec::{Refusal, Trace};
use crate::json::text::code;
use crate::json::{self, Lookup};
use crate::schema;
use crate::schema::derive::hidden::{self, FieldPath, LossProbe, NestingProbe};
use crate::schema::derive::shadow;

impl<'a> Trial<'a> {
    /// Gives a probe to each variant of the union at `spot` that has fields which another one lacks.
    pub(super) fn probe_variants(&mut self, spot: &Spot) {
        let mut variants = Vec::new();
        self.collect_variants(spot.pointer.clone(), &mut Vec::new(), &mut variants);
        for (position, (pointer, variant)) in variants.iter().enumerate() {
            // Each field, with the later variants that lack it.
            let mut lost: Vec<(FieldPath, Vec<usize>)> = Vec::new();
            for (rival, (_, later)) in variants.iter().enumerate().skip(position + 1) {
                for path in shadow::fields_lost_to_later(later, variant, self.root) {
                    match lost.iter_mut().find(|(known, _)| *known == path) {
                        Some((_, rivals)) => rivals.push(rival),
                        None => lost.push((path, vec![rival])),
                    }
                }
            }
            let earlier = variants[..position].iter().map(|(_, earlier)| *earlier);
            let shadowed_fields = shadow::fields_lost_to_earlier(earlier, variant, self.root);
            let shadowed = shadowed_fields.iter().flatten().find(|path| path.goes_on_in.is_none());
            let Some(first) = lost.first().map(|(path, _)| path).or(shadowed) else {
                continue;
            };
            let spot = Spot { pointer: pointer.clone(), ..spot.clone() };
            if self.hides_variants(&spot) {
                return self.report_opaque(&format!("serde could drop {}", field_or_key(&first.name)));
            }
            if !self.can_probe(&spot, &first.name) {
                return;
            }
            let mut groups: BTreeMap<Vec<usize>, Vec<FieldPath>> = BTreeMap::new();
            for (path, rivals) in lost {
                groups.entry(rivals).or_default().push(path);
            }
            let probe = LossProbe {
                variant_fields: groups.into_values().collect(),
                shadowed_fields,
                ..self.probe(&spot, variant)
            };
            self.edit(&spot, Edit::Add(hidden::LOSS_PROBES, json!(probe)));
        }
    }

    /// Gives a probe to the recursive union at `spot` if one value may be read for several of its variants, or to
    /// check it for dropped fields.
    pub(super) fn probe_nesting(&mut self, spot: &Spot) {
        if !spot.pointer.starts_with("/$defs/") {
            return;
        }
        let mut variants = Vec::new();
        self.collect_variants(spot.pointer.clone(), &mut Vec::new(), &mut variants);
        let recursive =
            || variants.iter().map(|(_, variant)| *variant).filter(|variant| schema::has_reference(variant));
        let shares_a_part = |one: &Value, other: &Value| {
            let is_open = other["additionalProperties"] != false || other.has("patternProperties");
            !schema::common_types(&one["type"], &other["type"]).is_empty()
                && (is_open
                    || schema::properties(one).any(|(name, own)| {
                        schema::has_reference(own) && schema::has_reference(&other["properties"][name])
                    }))
        };
        let are_rivals =
            |a: &Value, b: &Value| !std::ptr::eq(a, b) && (shares_a_part(a, b) || shares_a_part(b, a));
        let rivals = recursive().filter(|one| recursive().any(|other| are_rivals(one, other))).count();
        let is_checked =
            variants.iter().filter(|(_, variant)| schema::has_reference(variant)).any(|(pointer, _)| {
                let mut edits = self.findings.edits.iter();
                edits.any(|(edited, edit)| {
                    edited == pointer && matches!(edit, Edit::Add(hidden::LOSS_PROBES, _))
                })
            });
        // A variant may take any one of these, and spare it the later variants' refusals.
        let misfits = ["true", "1.5", r#""?""#].map(|value| self.read(spot, value).refusals().count());
        let refusals_of_misfit = misfits.into_iter().max().unwrap_or_default();
        // A tagged enum refuses once, as it tries no variant.
        if (rivals > 1 || is_checked) && refusals_of_misfit > 1 {
            let rivals = rivals.max(1);
            let (before, after) = (spot.before.clone(), spot.after.clone());
            let probe = NestingProbe { slot: self.position, before, after, rivals, refusals_of_misfit };
            self.edit(spot, Edit::Set(hidden::NESTING_PROBE, json!(probe)));
        }
    }

    /// The branches at `pointer` that take a list or an object, each with its own pointer, in serde's order.
    fn collect_variants(
        &self,
        pointer: String,
        entered: &mut Vec<&'a str>,
        found: &mut Vec<(String, &'a Value)>,
    ) {
        let Some(own) = self.root.pointer(&pointer) else { return };
        if let Some(target) = own["$ref"].as_str().and_then(|reference| reference.strip_prefix('#'))
            && !entered.contains(&target)
        {
            entered.push(target);
            self.collect_variants(target.to_owned(), entered, found);
        }
        for position in 0..json::items(&own["anyOf"]).len() {
            self.collect_variants(format!("{pointer}/anyOf/{position}"), entered, found);
        }
        if schema::has_type(own, "object") || schema::has_type(own, "array") || schema::says_only(own, &[]) {
            found.push((pointer, own));
        }
    }

    /// Gives the struct at `spot` a probe for the optional fields whose errors are swallowed, or may be.
    pub(super) fn probe_fields(
        &mut self,
        spot: &Spot,
        own: &Value,
        fields: &[Field<'a>],
        whole: &Trace,
        is_blocked: bool,
    ) {
        let optional = || fields.iter().filter(|field| !field.is_required);
        let suspects: Vec<&Field<'a>> =
            optional().filter(|field| self.suspects.contains(field.name)).collect();
        let is_incomplete = whole.refusals().any(
            |why| matches!(why, Refusal::MissingField(name) if suspects.iter().any(|field| field.name == *name)),
        );
        // A flattened struct is read last, so no trial gets as far as its fields.
        let hides_a_group = is_blocked && suspects.iter().any(|field| !field.is_taken);
        let mut at_risk = Vec::new();
        // A rival also swallows every error, which the variant's own probe is for.
        for field in optional()
            .filter(|field| !spot.has_rival || !suspects.is_empty() && field.schema["default"].is_null())
        {
            let others = super::fields::others(fields, field.name, Field::is_sent);
            let spoilt = self.read(spot, &object(others.chain([&*hidden::spoilt_members(field.name)])));
            // In an incomplete group, this error takes the place of the missing field's.
            let is_swallowed = spoilt.is_read == whole.is_read
                && spoilt.refusals().ne(whole.refusals())
                && spoilt.refusals().count() + usize::from(is_incomplete) > whole.refusals().count();
            if is_swallowed || hides_a_group && !field.is_taken {
                at_risk.push(field.name.to_owned());
            }
        }
        let suspect = suspects.first().map(|field| field.name);
        if let Some(name) = suspect.or(at_risk.first().map(String::as_str))
            && self.can_probe(spot, name)
            && !at_risk.is_empty()
        {
            let probe = LossProbe { optional_fields: at_risk, ..self.probe(spot, own) };
            self.edit(spot, Edit::Add(hidden::LOSS_PROBES, json!(probe)));
        }
    }

    /// Whether the type reads what is at `spot`. If a refused value keeps it from that, the loss of `field` would go
    /// unnoticed, which is a problem.
    fn can_probe(&mut self, spot: &Spot, field: &str) -> bool {
        let is_reached = self.is_reached(spot);
        if !is_reached && spot.may_be_blocked {
            self.report_blocked(&format!("serde could drop {}", field_or_key(field)));
        }
        is_reached
    }

    /// Whether what is at `spot` makes any difference to the type.
    pub(super) fn is_reached(&mut self, spot: &Spot) -> bool {
        let text = self.read(spot, &json!(UNKNOWN).to_string());
        ["true", "{}", "[]"].iter().any(|value| self.read(spot, value) != text)
    }

    /// Whether a made-up value may keep the type from `spot`. Where another variant then reads that place, only the
    /// reason for the refusal shows.
    pub(super) fn may_miss(&mut self, spot: &Spot) -> bool {
        spot.may_be_blocked && self.stops_before(spot)
            || spot.is_contested && self.read(spot, "true").own_reasons().next().is_some()
    }

    /// Whether the type refuses another value before it gets to `spot`.
    pub(super) fn stops_before(&mut self, spot: &Spot) -> bool {
        !self.is_reached(spot) && self.read(spot, "true").refusals().next().is_some()
    }

    /// A probe for the value at `spot`, whose schema is `own`, with no fields to check yet.
    pub(super) fn probe(&self, spot: &Spot, own: &Value) -> LossProbe {
        let mut patches = Vec::new();
        for object in schema::follow(own, self.root, |_, _| true) {
            let optional = schema::properties(object).filter(|(name, _)| !schema::is_required(object, name));
            let nullable = optional.filter(|(_, field)| schema::is_nullable(field, self.root));
            patches.extend(nullable.map(|(name, _)| name.clone()));
        }
        LossProbe {
            slot: self.position,
            before: spot.before.clone(),
            after: spot.after.clone(),
            own_keys: None,
            is_open: own["additionalProperties"] != false,
            patches,
            variant_fields: Vec::new(),
            shadowed_fields: Vec::new(),
            optional_fields: Vec::new(),
            unconfirmed_fields: Vec::new(),
        }
    }
}

fn field_or_key(name: &str) -> String {
    if name == UNKNOWN { "a key".to_owned() } else { code(name) }
}
