//! Checks that serde reads every field of a value, where it could swallow an error and drop some.
//!
//! A field is read if spoiling it makes the type refuse once more than before. A variant that has failed already
//! refuses once either way, and one that lacks the field does not notice.

use serde::Deserialize;
use serde_json::Value;

use super::aliases::Types;
use crate::codec::{Refusal, Trace};
use crate::json::{self, Lookup};
use crate::schema::derive::hidden::{self, LossProbe, Step};

/// The ways in which a list or an object may lose a field.
#[derive(Debug)]
pub(crate) struct Losses(Vec<LossProbe>);

impl Losses {
    /// Those that `schema` has notes of.
    pub(super) fn of(schema: &Value) -> Option<Box<Self>> {
        Some(Box::new(Self(Deserialize::deserialize(schema.lookup(hidden::LOSS_PROBES)?).ok()?)))
    }

    /// Whether serde would read `value`, which fits its schema, as something with fewer fields.
    #[cold]
    pub(in crate::codec) fn happen_to(&self, value: &str, types: Option<&Types>) -> bool {
        types.is_some_and(|types| self.0.iter().any(|probe| loses_a_field(probe, value.trim(), types)))
    }
}

fn loses_a_field(probe: &LossProbe, value: &str, Types(read): &Types) -> bool {
    let own_part = probe.own_keys.as_ref().map(|keys| with_only(value, keys));
    let value = own_part.as_deref().unwrap_or(value);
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
            let mut places = group
                .iter()
                .filter_map(|path| Some((last_object(value, &path.steps)?, &path.name)))
                .peekable();
            places.peek().is_some() && !places.any(|(object, name)| is_read(object, name))
        })
}

/// `object` without its other keys.
fn with_only(object: &str, keys: &[String]) -> String {
    let own = json::members(object).filter(|member| keys.iter().any(|key| *key == member.name));
    let members: Vec<String> =
        own.map(|member| format!("{}:{}", Value::from(&*member.name), member.text)).collect();
    format!("{{{}}}", members.join(","))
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
