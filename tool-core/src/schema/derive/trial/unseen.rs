//! Refuses a type that could drop a field or get round a limit where neither a trial nor a probe sees it.
//!
//! That is so behind a required value that refuses every made-up one. It is also so in an *opaque* type: one that reads
//! a `Value`, and has serde_json read that. It makes its errors out of our sight, and never gets a key twice.

use serde_json::Value;

use super::fields::{Field, others};
use super::{Spot, Trial, UNKNOWN};
use crate::codec::{Event, Refusal, Trace, holds_limit};
use crate::json::text::code;
use crate::schema;
use crate::schema::derive::hidden::{self, UNREADABLE};

impl<'a> Trial<'a> {
    pub(super) fn report_blocked(&mut self, risk: &str) {
        self.findings.problems.push(format!(
            "{risk} unnoticed, as a required value that it reads first refuses every made-up one; \
             give that field or its type a `#[schemars(example = ..)]`, or for a key, \
             the field that holds the map or the struct that flattens it"
        ));
    }

    pub(super) fn report_opaque(&mut self, risk: &str) {
        self.findings.problems.push(opaque_problem(risk));
    }

    /// `whole` is the read of all the `fields` that are sent.
    pub(super) fn find_unseen_field(
        &mut self,
        spot: &Spot,
        own: &Value,
        fields: &[Field<'a>],
        whole: &Trace,
    ) {
        // An open object takes an alias that nothing finds for one more key, which its field's rule never sees.
        let is_open = own["additionalProperties"] != false;
        let mut limited =
            fields.iter().filter(|field| is_open && !field.is_tag() && holds_limit(field.schema));
        let bypass =
            |field: &Field<'a>| format!("serde could let an alias past the limits of {}", code(field.name));
        if self.is_opaque(spot) && self.is_reached(spot) {
            if let Some(field) = self.ignored_field(spot, fields, whole) {
                let problem = opaque_problem(&format!("serde could drop {}", code(field.name)));
                self.report_names([(spot, field.name)], problem);
            } else if let Some(field) = limited.next() {
                self.report_opaque(&bypass(field));
            }
        } else if (!whole.is_read || whole.refusals().next().is_some())
            && let Some(field) = limited.find(|field| !field.is_taken && !self.notices(spot, fields, field))
        {
            self.report_blocked(&bypass(field));
        }
    }

    /// Whether the union at `spot` is opaque. A field that is a `Value` itself has no variants, whatever its schema says.
    pub(super) fn hides_variants(&mut self, spot: &Spot) -> bool {
        self.is_opaque(spot)
            && (self.is_reached(spot)
                || !spot.may_be_blocked && !Trace::of(self.slot, &spot.before).ends_at_a_value())
    }

    /// A `Value` refuses an unnamed member at any depth, before the type behind it can tell these values apart.
    pub(super) fn is_opaque(&mut self, spot: &Spot) -> bool {
        let part = format!("{{{}}}", hidden::unnamed_member());
        let list = self.read(spot, &format!(r#"["?",{part}]"#));
        list.has(&Refusal::Unnamed)
            && [format!(r#"{{"?":{part}}}"#), format!(r#"{{"?":"?","":{part}}}"#)]
                .iter()
                .all(|object| end_alike(&self.read(spot, object), &list))
    }

    /// An optional field of an opaque struct that fares as an unknown one does, whatever its value. serde may know it
    /// by another name, or swallow its errors.
    fn ignored_field<'f>(
        &mut self,
        spot: &Spot,
        fields: &'f [Field<'a>],
        whole: &Trace,
    ) -> Option<&'f Field<'a>> {
        let (noticed, ignored): (Vec<_>, Vec<_>) = fields.iter().partition(|field| {
            let [named, unknown] = [field.name, UNKNOWN]
                .map(|name| spot.property(name, others(fields, field.name, Field::is_sent)));
            [UNREADABLE, "true"]
                .iter()
                .any(|value| !end_alike(&self.read(&named, value), &self.read(&unknown, value)))
        });
        // With no sign of any field there is nothing to go by. Code that asks for a field itself is not serde's.
        if !whole.is_read && noticed.is_empty() || self.misses_one_of(spot, fields) {
            return None;
        }
        ignored.into_iter().filter(|field| !field.is_required && !schema::says_only(field.schema, &[])).find(
            |field| {
                // serde also reads a struct from a list, where a field needs no name. There it shows if it takes any value.
                let values = fields
                    .iter()
                    .map(|other| if other.name == field.name { UNREADABLE } else { &other.value });
                !self.read(spot, &format!("[{}]", values.collect::<Vec<_>>().join(","))).is_read
            },
        )
    }
}

fn opaque_problem(risk: &str) -> String {
    format!(
        "{risk} unnoticed, as the type is read through a `Value`, which hides it from the checks; \
         remove that `deserialize_with` or `Deserialize`, since JSON in a string is decoded without it"
    )
}

/// Whether two reads made the same refusals, for the same reasons.
pub(super) fn end_alike(first: &Trace, second: &Trace) -> bool {
    let tells = |event: &&Event| matches!(event, Event::Refused(_) | Event::Reason(_));
    first.is_read == second.is_read
        && first.events.iter().filter(tells).eq(second.events.iter().filter(tells))
}
