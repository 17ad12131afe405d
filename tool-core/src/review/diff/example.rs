//! Finds a call that a change breaks. Candidates are guesses, and each is checked against both schemas.

use std::cell::OnceCell;

use serde_json::Value;

use super::containment::Subschema;
use super::pairs::Step;
use crate::schema::validator::{self, Validator};
use crate::schema::{self, Sampler};

/// An example longer than this helps nobody.
const LONGEST: u64 = 300;

pub(super) struct Examples<'a> {
    old_root: &'a Value,
    new_root: &'a Value,
    validators: OnceCell<Option<(Validator, Validator)>>,
}

impl<'a> Examples<'a> {
    pub(super) fn new(old_root: &'a Value, new_root: &'a Value) -> Self {
        Self { old_root, new_root, validators: OnceCell::new() }
    }

    /// Arguments with a value at `steps` that `old` accepts there and `new` does not.
    pub(super) fn find(
        &self,
        steps: &[Step<'a>],
        property: Option<&str>,
        old: &Value,
        new: &Value,
    ) -> Option<Value> {
        let compile =
            || Some((validator::compile(self.old_root).ok()?, validator::compile(self.new_root).ok()?));
        let (before, after) = self.validators.get_or_init(compile).as_ref()?;
        let lost = Subschema { schema: old, root: self.old_root }
            .without(Subschema { schema: new, root: self.new_root });
        let mut candidates = lost.as_ref().map_or(Vec::new(), |lost| sampler(lost).samples(lost));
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
        calls.find(|call| before.is_valid(call) && !after.is_valid(call))
    }
}

fn sampler(root: &Value) -> Sampler<'_> {
    let mut sampler = Sampler::new(root);
    sampler.match_pattern = jsonschema_regex::pattern_example;
    sampler
}

/// The smallest value of `schema` that has `value` at `steps`.
fn embed(sampler: &Sampler<'_>, schema: &Value, steps: &[Step<'_>], value: Value) -> Option<Value> {
    let Some((step, rest)) = steps.split_first() else { return Some(value) };
    let with_key = |key: &str, value: Value| {
        let mut object = sampler.object(schema)?;
        object.insert(key.to_owned(), value);
        Some(Value::Object(object))
    };
    match step {
        Step::Property(name) => with_key(name, embed(sampler, &schema["properties"][name], rest, value)?),
        Step::MapValue => with_key("key", embed(sampler, &schema["additionalProperties"], rest, value)?),
        Step::Item => {
            let length = schema["minItems"].as_u64().unwrap_or(0).max(1);
            let item = embed(sampler, &schema["items"], rest, value).filter(|_| length <= LONGEST)?;
            Some(vec![item; length as usize].into())
        }
        Step::Branch(branch) => {
            let mut value = embed(sampler, branch, rest, value)?;
            // Whatever the union's own object requires goes beside the branch's fields.
            schema::merge(&mut value, sampler.object(schema).unwrap_or_default().into());
            Some(value)
        }
    }
}
