//! Checks that serde reads every field of a value, where it could swallow an error and drop some.
//!
//! A field is read if spoiling it makes the type refuse once more than before. A variant that has failed already
//! refuses once either way, and one that lacks the field does not notice.

use std::borrow::Cow;
use std::collections::{HashSet, VecDeque};

use serde::Deserialize;
use serde_json::Value;

use super::Rules;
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

    /// A field that serde would drop from `value`, which fits its schema.
    #[cold]
    pub(in crate::codec) fn field_lost_from(&self, value: &str, rules: &Rules) -> Option<String> {
        self.probes.iter().find_map(|probe| {
            let Some(own_keys) = &probe.own_keys else { return lost_field(probe, value.trim(), rules) };
            let is_among = |names: &[String], key: &str| names.iter().any(|name| name == key);
            let is_own =
                |key: &str| is_among(own_keys, key) || probe.is_open && !is_among(&self.properties, key);
            lost_field(probe, &json::with_members(value, is_own), rules)
        })
    }
}

fn lost_field(probe: &LossProbe, value: &str, rules: &Rules) -> Option<String> {
    let Types(read) = rules.types.as_ref()?;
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
        let spoilt = [&value[..closing], comma, added, &value[closing..]].concat();
        // A refusal deep inside makes serde try each variant at each level. Only a part that is read can do that.
        if object.len() < value.len() && rules.check_nesting(&spoilt).is_err() {
            return true;
        }
        let spoilt = read(&spoilt);
        let ends_the_read =
            matches!(spoilt.refusals().next_back(), Some(Refusal::RepeatedField(field)) if *field == name);
        refusals(&spoilt) > refusals(&sent) || !spoilt.is_read && (sent.is_read || ends_the_read)
    };
    let is_read = |object: &str, name: &str| notices(object, &hidden::spoilt_members(name), name);
    let reads_any_key = |object: &str| notices(object, &hidden::unnamed_member(), hidden::UNKNOWN);
    for (list, holders) in probe.shadowed_fields.iter().zip(holders(value, &probe.shadowed_fields)) {
        for path in list.iter().filter(|path| path.goes_on_in.is_none()) {
            let mut seen = HashSet::new();
            let mut others = holders
                .iter()
                .flat_map(|holder| values_at(holder, &path.steps))
                .flat_map(|object| json::members(object).map(move |member| (object, member.name)))
                .filter(|(_, name)| !path.kept.iter().any(|kept| kept == name) && seen.insert(name.clone()))
                .peekable();
            // A map reads every key. A struct reads only so many, which bounds the keys that are tried.
            if others.peek().is_some_and(|(object, _)| !reads_any_key(object))
                && let Some((_, name)) = others.find(|(object, name)| !is_read(object, name))
            {
                return Some(name.into_owned());
            }
        }
    }
    let unread_among = |names: &[String]| {
        let mut keys = json::members(value).map(|member| member.name);
        keys.find(|key| names.iter().any(|name| name == key) && !is_read(value, key)).map(Cow::into_owned)
    };
    // The other losses all begin with an error that is swallowed.
    if refusals(&sent) == 0 {
        return unread_among(&probe.unconfirmed_fields).filter(|_| !reads_any_key(value));
    }
    if let Some(name) = unread_among(&probe.optional_fields) {
        return Some(name);
    }
    probe.variant_fields.iter().find_map(|group| {
        let last_object = |steps| values_at(value, steps).into_iter().rfind(|inner| inner.starts_with('{'));
        let places = group.iter().filter_map(|path| Some((last_object(&path.steps)?, &path.name)));
        // Spoiling a field that was sent makes exactly one refusal. Another may make several, and so seem read.
        let (sent, unsent): (Vec<_>, Vec<_>) =
            places.partition(|(object, name)| json::member(object, name).is_some());
        let places = if sent.is_empty() { unsent } else { sent };
        let &(object, name) = places.first()?;
        // Of a map, every key is lost.
        let key = json::members(object).next().filter(|_| name == hidden::UNKNOWN);
        let name = key.map_or(name.clone(), |member| member.name.into_owned());
        (!places.iter().any(|(object, name)| is_read(object, name))).then_some(name)
    })
}

/// For each of `lists`, the parts of `value` that it is for.
fn holders<'t>(value: &'t str, lists: &[Vec<FieldPath>]) -> Vec<Vec<&'t str>> {
    let mut holders = vec![Vec::new(); lists.len()];
    let (mut pending, mut seen) = (VecDeque::from([(0, value)]), HashSet::new());
    while let Some((list, holder)) = pending.pop_front() {
        if list < lists.len() && seen.insert((list, holder.as_ptr())) {
            holders[list].push(holder);
            for path in &lists[list] {
                let Some(next) = path.goes_on_in else { continue };
                pending.extend(values_at(holder, &path.steps).into_iter().map(|inner| (next, inner)));
            }
        }
    }
    holders
}

/// The parts of `value` that `steps` lead to.
fn values_at<'t>(value: &'t str, steps: &[Step]) -> Vec<&'t str> {
    let Some((step, rest)) = steps.split_first() else { return vec![value] };
    let children: Vec<&str> = match step {
        Step::Field(name) => json::member(value, name).into_iter().collect(),
        Step::Position(position) => json::elements(value).nth(*position).into_iter().collect(),
        Step::Each => json::members(value).map(|member| member.text).chain(json::elements(value)).collect(),
    };
    children.into_iter().flat_map(|child| values_at(child, rest)).collect()
}
