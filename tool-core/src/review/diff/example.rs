//! Finds a call that a change breaks. Candidates are guesses, and each is checked against both schemas and
//! both readers.

use std::cell::OnceCell;

use serde_json::{Number, Value};

use super::containment::Subschema;
use super::keys;
use super::pairs::Step;
use super::reader::Readers;
use crate::json::items;
use crate::schema::validator::{self, Validator};
use crate::schema::{self, Sampler};

/// An example longer than this helps nobody.
const LONGEST: u64 = 300;

pub(super) struct Examples<'a> {
    old_root: &'a Value,
    new_root: &'a Value,
    readers: &'a Readers<'a>,
    validators: OnceCell<Option<(Validator, Validator)>>,
}

impl<'a> Examples<'a> {
    pub(super) fn new(old_root: &'a Value, new_root: &'a Value, readers: &'a Readers<'a>) -> Self {
        Self { old_root, new_root, readers, validators: OnceCell::new() }
    }

    /// Guesses at values that `old` accepts and `new` does not.
    fn lost_values(&self, old: &Value, new: &Value) -> Vec<Value> {
        // Subtracting one union of objects from another takes seconds, so its lost branches are sampled.
        if let Some(keyword) = ["anyOf", "oneOf"].into_iter().find(|keyword| items(&old[keyword]).len() > 2) {
            let lost = items(&old[keyword]).iter().filter(|branch| !items(&new[keyword]).contains(branch));
            return lost.flat_map(|branch| sampler(self.old_root).samples(branch)).collect();
        }
        let lost = Subschema { schema: old, root: self.old_root }
            .without(Subschema { schema: new, root: self.new_root });
        lost.map_or(Vec::new(), |lost| sampler(&lost).samples(&lost))
    }

    /// Arguments with a value at `steps` that `old` accepts there and `new` does not.
    pub(super) fn find(
        &self,
        steps: &[Step<'a>],
        property: Option<&str>,
        old: &Value,
        new: &Value,
    ) -> Option<Value> {
        let compile = || {
            Some((
                validator::compile(&self.readers.old.sure_values(self.old_root)).ok()?,
                validator::compile(self.new_root).ok()?,
            ))
        };
        let (before, after) = self.validators.get_or_init(compile).as_ref()?;
        let mut candidates: Vec<Value> = just_outside(new).chain(self.lost_values(old, new)).collect();
        let sampler = sampler(self.old_root);
        if let Some((name, removed)) = property
            .and_then(|name| Some((name, old["properties"].get(name)?)))
            .filter(|(name, _)| new["properties"].get(name).is_none())
        {
            let with = |value| embed(&sampler, old, &[Step::Property(name)], value);
            candidates = sampler.samples(removed).into_iter().filter_map(with).chain(candidates).collect();
        }
        candidates.extend(sampler.samples(old));
        let mut calls =
            candidates.into_iter().filter_map(|value| embed(&sampler, self.old_root, steps, value));
        let Readers { old, new } = self.readers;
        let is_repaired = |call: &Value| new.is_ours() && new.takes(call);
        calls.find(|call| {
            before.is_valid(call) && !after.is_valid(call) && old.takes(call) && !is_repaired(call)
        })
    }
}

/// The numbers next to the limits of `schema`. The sampler works in `f64`, which cannot step past a wide one.
fn just_outside(schema: &Value) -> impl Iterator<Item = Value> {
    [("maximum", 1), ("minimum", -1)].into_iter().filter_map(|(keyword, step)| {
        let limit = schema[keyword].as_number()?;
        let next = match limit.as_i128() {
            Some(limit) => Number::from_i128(limit + step),
            None => Number::from_f64(limit.as_f64()? * 2.0),
        };
        next.map(Value::Number)
    })
}

pub(super) fn sampler(root: &Value) -> Sampler<'_> {
    let mut sampler = Sampler::new(root);
    sampler.match_pattern = jsonschema_regex::pattern_example;
    sampler
}

/// The smallest value of `schema` that has `value` at `steps`.
pub(super) fn embed(
    sampler: &Sampler<'_>,
    schema: &Value,
    steps: &[Step<'_>],
    value: Value,
) -> Option<Value> {
    let Some((step, rest)) = steps.split_first() else { return Some(value) };
    let with_key = |key: &str, value: Value| {
        let mut object = sampler.object(schema)?;
        object.insert(key.to_owned(), value);
        Some(Value::Object(object))
    };
    match step {
        Step::Property(name) => with_key(name, embed(sampler, &schema["properties"][name], rest, value)?),
        Step::MapValue => {
            with_key(&keys::sample(schema)?, embed(sampler, &schema["additionalProperties"], rest, value)?)
        }
        Step::Item => {
            let length = schema["minItems"].as_u64().unwrap_or(0).max(1);
            let item = embed(sampler, &schema["items"], rest, value).filter(|_| length <= LONGEST)?;
            Some(vec![item; length as usize].into())
        }
        Step::Position(index) => {
            let mut tuple = sampler.samples(schema).into_iter().find(Value::is_array)?;
            *tuple.get_mut(index)? = embed(sampler, &schema["prefixItems"][index], rest, value)?;
            Some(tuple)
        }
        Step::Branch(branch) => {
            let mut value = embed(sampler, branch, rest, value)?;
            // Whatever the union's own object requires goes beside the branch's fields.
            schema::merge(&mut value, sampler.object(schema).unwrap_or_default().into());
            Some(value)
        }
    }
}
