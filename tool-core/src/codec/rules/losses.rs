//! Checks that serde reads every field of a value, where it could swallow an error and drop some.
//!
//! A field is read if spoiling it makes the type refuse once more than before. A variant that has failed already
//! refuses once either way, and one that lacks the field does not notice.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;

use super::aliases::Types;
use crate::codec::{Refusal, Trace};
use crate::json::{self, Lookup};
use crate::schema;
use crate::schema::derive::hidden::{self, FieldPath, LossProbe, Step};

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
    // `object` is a part of `value`.
    let notices = |object: &str, added: &str, name: &str| {
        let closing = object.as_ptr().addr() - value.as_ptr().addr() + object.len() - 1;
        let comma = if json::members(object).next().is_some() { "," } else { "" };
        let spoilt = read(&[&value[..closing], comma, added, &value[closing..]].concat());
        let ends_the_read =
            matches!(spoilt.refusals().next_back(), Some(Refusal::RepeatedField(field)) if *field == name);
        refusals(&spoilt) > refusals(&sent) || !spoilt.is_read && (sent.is_read || ends_the_read)
    };
    let is_read = |object: &str, name: &str| notices(object, &hidden::spoilt_members(name), name);
    let is_shadowed = |path: &FieldPath| {
        let mut seen = HashSet::new();
        let mut others = objects(value, &path.steps)
            .into_iter()
            .flat_map(|object| json::members(object).map(move |member| (object, member.name)))
            .filter(|(_, name)| !path.kept.iter().any(|kept| kept == name) && seen.insert(name.clone()))
            .peekable();
        // A map reads every key. A struct reads only so many, which bounds the keys that are tried.
        others.peek().is_some_and(|(object, _)| !notices(object, &hidden::unnamed_member(), hidden::UNKNOWN))
            && others.any(|(object, name)| !is_read(object, &name))
    };
    if probe.shadowed_fields.iter().any(is_shadowed) {
        return true;
    }
    // The other losses all begin with an error that is swallowed.
    if refusals(&sent) == 0 {
        return false;
    }
    let loses_an_option = json::members(value).any(|member| {
        probe.optional_fields.iter().any(|name| *name == member.name) && !is_read(value, &member.name)
    });
    loses_an_option
        || probe.variant_fields.iter().any(|group| {
            let places =
                group.iter().filter_map(|path| Some((objects(value, &path.steps).pop()?, &path.name)));
            // Spoiling a field that was sent makes exactly one refusal. Another may make several, and so seem read.
            let (sent, unsent): (Vec<_>, Vec<_>) =
                places.partition(|(object, name)| json::members(object).any(|member| member.name == **name));
            let places = if sent.is_empty() { unsent } else { sent };
            !places.is_empty() && !places.into_iter().any(|(object, name)| is_read(object, name))
        })
}

/// The objects in `value` that `steps` lead to.
fn objects<'t>(value: &'t str, steps: &[Step]) -> Vec<&'t str> {
    let Some((step, rest)) = steps.split_first() else {
        return if value.starts_with('{') { vec![value] } else { Vec::new() };
    };
    let children: Vec<&str> = match step {
        Step::Field(name) => json::member(value, name).into_iter().collect(),
        Step::Position(position) => json::elements(value).nth(*position).into_iter().collect(),
        Step::Each => json::members(value).map(|member| member.text).chain(json::elements(value)).collect(),
    };
    children.into_iter().flat_map(|child| objects(child, rest)).collect()
}
