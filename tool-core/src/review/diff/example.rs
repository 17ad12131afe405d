//! Finds a call that a change breaks. Candidates are guesses, and each is checked against both schemas.

use std::cell::OnceCell;

use jsonschema::Validator;
use serde_json::{Map, Value, json};

use super::containment::Part;
use super::pairs::Step;
use crate::json::{self, items};
use crate::schema::{self, validator};

/// An example longer than this helps nobody.
const LONGEST: u64 = 300;
const DEEPEST: usize = 12;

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
        let sampler = Sampler { root: self.old_root };
        let lost =
            Part { schema: old, root: self.old_root }.without(Part { schema: new, root: self.new_root });
        let mut candidates = lost.as_ref().map_or(Vec::new(), |lost| Sampler { root: lost }.samples(lost, 0));
        if let Some((name, removed)) = property
            .and_then(|name| Some((name, old["properties"].get(name)?)))
            .filter(|(name, _)| new["properties"].get(name).is_none())
        {
            let with = |value| sampler.embed(old, &[Step::Property(name)], value);
            candidates = sampler.samples(removed, 0).into_iter().filter_map(with).chain(candidates).collect();
        }
        candidates.extend(sampler.samples(old, 0));
        let mut calls = candidates.into_iter().filter_map(|value| sampler.embed(self.old_root, steps, value));
        calls.find(|call| before.is_valid(call) && !after.is_valid(call))
    }
}

struct Sampler<'a> {
    root: &'a Value,
}

impl Sampler<'_> {
    /// The smallest value of `schema` that has `value` at `steps`.
    fn embed(&self, schema: &Value, steps: &[Step<'_>], value: Value) -> Option<Value> {
        let Some((step, rest)) = steps.split_first() else { return Some(value) };
        let with_key = |key: &str, value: Value| {
            let mut object = self.object(schema, 0)?;
            object.insert(key.to_owned(), value);
            Some(Value::Object(object))
        };
        match step {
            Step::Property(name) => with_key(name, self.embed(&schema["properties"][name], rest, value)?),
            Step::MapValue => with_key("key", self.embed(&schema["additionalProperties"], rest, value)?),
            Step::Item => Some(
                vec![self.embed(&schema["items"], rest, value)?; count(schema, "minItems")?.max(1)].into(),
            ),
            Step::Form(form) => {
                let mut value = self.embed(form, rest, value)?;
                // Whatever the union's own object requires goes beside the branch's fields.
                schema::absorb(&mut value, self.object(schema, 0).unwrap_or_default().into());
                Some(value)
            }
        }
    }

    /// Values that probably fit `schema`: an ordinary one first, then those at its limits.
    fn samples(&self, schema: &Value, depth: usize) -> Vec<Value> {
        if depth > DEEPEST || *schema == false {
            return Vec::new();
        }
        if let Some(target) =
            schema["$ref"].as_str().and_then(|reference| schema::resolve(self.root, reference))
        {
            return self.samples(target, depth + 3);
        }
        if let Some(values) =
            schema.get("const").map(std::slice::from_ref).or(schema["enum"].as_array().map(Vec::as_slice))
        {
            return values.to_vec();
        }
        let forms = ["anyOf", "oneOf", "allOf"].into_iter().flat_map(|keyword| items(&schema[keyword]));
        let mut samples: Vec<Value> = forms.take(8).flat_map(|form| self.samples(form, depth + 2)).collect();
        if let Some(base) = self.object(schema, depth).filter(|base| !base.is_empty()) {
            samples.iter_mut().for_each(|sample| schema::absorb(sample, base.clone().into()));
            samples.retain(Value::is_object);
            return samples.into_iter().chain([base.into()]).collect();
        }
        let mut kinds: Vec<&str> = schema::types(schema).collect();
        if kinds.is_empty() {
            kinds = vec!["string", "integer", "number", "boolean", "null", "array", "object"];
        }
        for kind in kinds {
            match kind {
                "string" => samples.extend(strings(schema)),
                "integer" => samples.extend(
                    numbers(schema).filter(|number| number.fract() == 0.0).map(|number| json!(number as i64)),
                ),
                "number" => {
                    samples.extend(numbers(schema).map(|number| {
                        if number.fract() == 0.0 { json!(number as i64) } else { json!(number) }
                    }))
                }
                "boolean" => samples.extend([json!(true), json!(false)]),
                "array" => samples.extend(self.lists(schema, depth)),
                "object" => samples.extend([json!({}), json!({"unknown": 1})]),
                _ => samples.push(Value::Null),
            }
        }
        samples
    }

    /// An object with only its required keys.
    fn object(&self, schema: &Value, depth: usize) -> Option<Map<String, Value>> {
        let member = |name: &str| {
            Some((name.to_owned(), self.samples(&schema["properties"][name], depth + 1).into_iter().next()?))
        };
        json::strings(&schema["required"]).map(member).collect()
    }

    fn lists(&self, schema: &Value, depth: usize) -> Vec<Value> {
        let Some(length) = count(schema, "minItems") else { return Vec::new() };
        let item = schema.get("contains").or(schema.get("items"));
        let values = item.map_or_else(|| vec![json!(1), json!(2)], |item| self.samples(item, depth + 2));
        let varied = values.iter().cycle().take(length).cloned().collect();
        let repeated = values
            .first()
            .into_iter()
            .flat_map(|first| [length.max(1), length.max(2)].map(|length| json!(vec![first; length])));
        // A list that must contain something is only right with an item.
        if schema.get("contains").is_some() {
            repeated.collect()
        } else {
            std::iter::once(varied).chain(repeated).collect()
        }
    }
}

fn count(schema: &Value, keyword: &str) -> Option<usize> {
    Some(schema[keyword].as_u64().unwrap_or(0)).filter(|count| *count <= LONGEST).map(|count| count as usize)
}

fn strings(schema: &Value) -> Vec<Value> {
    let formatted = schema["format"].as_str().map(|format| match format {
        "email" => "ann@example.com",
        "uri" | "iri" => "https://example.com",
        "uuid" => "00000000-0000-4000-8000-000000000000",
        "date" => "2030-12-31",
        "date-time" => "2030-12-31T23:59:00Z",
        "time" => "23:59:00Z",
        "duration" => "P1D",
        "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        _ => "a",
    });
    let patterned = schema["pattern"].as_str().and_then(jsonschema_regex::pattern_example);
    let plain = count(schema, "minLength").into_iter().flat_map(|length| {
        let ordinary = length.max(1).min(
            count(schema, "maxLength").filter(|_| schema.get("maxLength").is_some()).unwrap_or(usize::MAX),
        );
        ["a".repeat(ordinary), "a".repeat(length), "?".repeat(ordinary)]
    });
    formatted.map(str::to_owned).into_iter().chain(patterned).chain(plain).map(Value::from).collect()
}

fn numbers(schema: &Value) -> impl Iterator<Item = f64> {
    let limit = |keyword: &str| schema[keyword].as_f64();
    let (low, high) =
        (limit("minimum").or(limit("exclusiveMinimum")), limit("maximum").or(limit("exclusiveMaximum")));
    let near = [low, high, limit("multipleOf")]
        .into_iter()
        .flatten()
        .flat_map(|limit| [0.0, 1.0, -1.0, 0.5, -0.5].map(|offset| limit + offset));
    let fits = move |number: &f64| {
        limit("minimum").is_none_or(|limit| *number >= limit)
            && limit("exclusiveMinimum").is_none_or(|limit| *number > limit)
            && limit("maximum").is_none_or(|limit| *number <= limit)
            && limit("exclusiveMaximum").is_none_or(|limit| *number < limit)
            && limit("multipleOf").is_none_or(|step| (number / step).fract() == 0.0)
    };
    [1.0].into_iter().chain(near).chain([0.0, -1.0, 1.5]).filter(fits)
}
