//! Checks that serde reads every field of a value, where it could swallow an error and drop some.
//!
//! A field is read if spoiling it makes the type refuse once more than before. A variant that has failed already
//! refuses once either way, and one that lacks the field does not notice.

use serde::Deserialize;
use serde_json::Value;

use super::aliases::Types;
use crate::codec::{Refusal, Trace};
use crate::json::{self, Lookup};
use crate::schema;
use crate::schema::derive::hidden::{self, LossProbe, Step};

/// The ways in which a list or an object may lose a field.
#[derive(Debug)]
pub(crate) struct Losses {
    probes: Vec<LossProbe>,
    /// The names that the object lists, whichever parameter's they are.
    properties: Vec<String>,
}

impl Losses {
    /// Those that `schema` has notes of.
    pub(super) fn of(schema: &Value) -> Option<Box<Self>> {
        let probes = Deserialize::deserialize(schema.lookup(hidden::LOSS_PROBES)?).ok()?;
        let properties = schema::properties(schema).map(|(name, _)| name.clone()).collect();
        Some(Box::new(Self { probes, properties }))
    }

    /// Whether serde would read `value`, which fits its schema, as something with fewer fields.
    #[cold]
    pub(in crate::codec) fn happen_to(&self, value: &str, types: Option<&Types>) -> bool {
        let Some(types) = types else { return false };
        self.probes.iter().any(|probe| {
            let Some(own_keys) = &probe.own_keys else { return loses_a_field(probe, value.trim(), types) };
            let is_among = |names: &[String], key: &str| names.iter().any(|name| name == key);
            let is_own =
                |key: &str| is_among(own_keys, key) || probe.is_open && !is_among(&self.properties, key);
            loses_a_field(probe, &json::with_members(value, is_own), types)
        })
    }
}

fn loses_a_field(probe: &LossProbe, value: &str, Types(read): &Types) -> bool {
    let read = |text: &str| read(probe.slot, &format!("{}{text}{}", probe.before, probe.after));
    let refusals = |trace: &Trace| {
        let is_patch = |why: &Refusal| matches!(why, Refusal::MissingField(name) if probe.patches.iter().any(|patch| patch == name));
        trace.refusals().filter(|why| !is_patch(why)).count()
    };
    let sent = read(value);
    if refusals(&sent) == 0 {
        return false;
    }
    // `object` is a part of `value`.
    let is_read = |object: &str, name: &str| {
        let closing = object.as_ptr().addr() - value.as_ptr().addr() + object.len() - 1;
        let comma = if json::members(object).next().is_some() { "," } else { "" };
        let spoilt =
            read(&[&value[..closing], comma, &hidden::spoilt_members(name), &value[closing..]].concat());
        let ends_the_read =
            matches!(spoilt.refusals().next_back(), Some(Refusal::RepeatedField(field)) if *field == name);
        refusals(&spoilt) > refusals(&sent) || !spoilt.is_read && (sent.is_read || ends_the_read)
    };
    let loses_an_option = json::members(value).any(|member| {
        probe.optional_fields.iter().any(|name| *name == member.name) && !is_read(value, &member.name)
    });
    loses_an_option
        || probe.variant_fields.iter().any(|group| {
            let places = group.iter().filter_map(|path| Some((last_object(value, &path.steps)?, &path.name)));
            // Spoiling a field that was sent makes exactly one refusal. Another may make several, and so seem read.
            let (sent, unsent): (Vec<_>, Vec<_>) =
                places.partition(|(object, name)| json::members(object).any(|member| member.name == **name));
            let places = if sent.is_empty() { unsent } else { sent };
            !places.is_empty() && !places.into_iter().any(|(object, name)| is_read(object, name))
        })
}

/// The last object in `value` that `steps` lead to.
fn last_object<'t>(value: &'t str, steps: &[Step]) -> Option<&'t str> {
    let Some((step, rest)) = steps.split_first() else { return value.starts_with('{').then_some(value) };
    match step {
        Step::Field(name) => {
            last_object(json::members(value).find(|member| member.name == *name)?.text, rest)
        }
        Step::Position(position) => last_object(json::elements(value).nth(*position)?, rest),
        Step::Each => {
            let children = json::members(value).map(|member| member.text).chain(json::elements(value));
            children.filter_map(|child| last_object(child, rest)).last()
        }
    }
}
