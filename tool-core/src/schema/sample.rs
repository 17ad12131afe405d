//! Makes up values for a schema.

use std::cell::Cell;

use serde_json::{Value, json};

use super::{Keywords, listed_values, merge, target, types};
use crate::json::{self, items};

/// The most items or characters in a sample.
const LONGEST: u64 = 300;
/// References and unions count for more than one level, since each multiplies the work.
const DEEPEST: usize = 12;
/// The most schemas that one request looks at and values that it copies. Lists and references multiply both.
const MOST_STEPS: usize = 50_000;

/// Guesses values that fit the parts of one schema. A guess can be wrong, so check one before relying on it.
///
/// Its work is bounded, so a schema whose smallest value is huge gets none.
#[derive(Clone, Copy, Debug)]
pub struct Sampler<'a> {
    root: &'a Value,
    /// Whether a schema's first `examples` entry stands in for any guess.
    pub uses_examples: bool,
    /// Gives a string that matches a `pattern`. By default there is none.
    pub match_pattern: fn(&str) -> Option<String>,
}

impl<'a> Sampler<'a> {
    /// A sampler for schemas whose references point into `root`.
    pub fn new(root: &'a Value) -> Self {
        Self { root, uses_examples: false, match_pattern: |_| None }
    }

    /// Values for `schema`: an ordinary one first, then those at its limits.
    pub fn samples(&self, schema: &Value) -> Vec<Value> {
        Sampling::new(self).values(schema, 0, Wanted::All)
    }

    /// An object with only the keys that `schema` requires.
    pub fn object(&self, schema: &Value) -> Option<Keywords> {
        Sampling::new(self).members(schema, 0)
    }
}

/// How many of a schema's values the caller uses.
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    First,
    All,
}

/// One request to a [`Sampler`].
struct Sampling<'a> {
    sampler: Sampler<'a>,
    steps_left: Cell<usize>,
}

impl<'a> Sampling<'a> {
    fn new(sampler: &Sampler<'a>) -> Self {
        Self { sampler: *sampler, steps_left: Cell::new(MOST_STEPS) }
    }

    /// Whether that many steps were left.
    fn spend(&self, steps: usize) -> bool {
        let left = self.steps_left.get().checked_sub(steps);
        self.steps_left.set(left.unwrap_or(0));
        left.is_some()
    }

    fn copy(&self, value: &Value) -> Option<Value> {
        const BYTES_IN_A_STEP: usize = 64;
        let extent = (self.steps_left.get() > 0).then(|| json::extent(value))?;
        self.spend(extent.values + extent.text / BYTES_IN_A_STEP).then(|| value.clone())
    }

    fn first(&self, schema: &Value, depth: usize) -> Option<Value> {
        self.values(schema, depth, Wanted::First).into_iter().next()
    }

    fn values(&self, schema: &Value, depth: usize, wanted: Wanted) -> Vec<Value> {
        if depth > DEEPEST || *schema == false || !self.spend(1) {
            return Vec::new();
        }
        if let Some(example) = schema["examples"].get(0).filter(|_| self.sampler.uses_examples) {
            return self.copy(example).into_iter().collect();
        }
        if let Some(target) = target(schema, self.sampler.root) {
            return self.values(target, depth + 3, wanted);
        }
        let most = if wanted == Wanted::First { 1 } else { usize::MAX };
        if let Some(values) = listed_values(schema) {
            return values.iter().take(most).map_while(|value| self.copy(value)).collect();
        }
        let base = self.members(schema, depth).filter(|base| !base.is_empty()).map(Value::Object);
        let branches =
            ["anyOf", "oneOf", "allOf"].into_iter().flat_map(|keyword| items(&schema[keyword])).take(8);
        if let Some(base) = base {
            let objects = branches
                .flat_map(|branch| self.values(branch, depth + 2, Wanted::All))
                .filter(Value::is_object);
            let joined = objects.take(most).map_while(|mut sample| {
                merge(&mut sample, self.copy(&base)?);
                Some(sample)
            });
            return joined.collect::<Vec<_>>().into_iter().chain([base]).collect();
        }
        let mut samples: Vec<Value> =
            branches.flat_map(|branch| self.values(branch, depth + 2, wanted)).take(most).collect();
        let mut kinds: Vec<&str> = types(schema).collect();
        if kinds.is_empty() {
            kinds = vec!["string", "integer", "number", "boolean", "null", "array", "object"];
        }
        for kind in kinds {
            if samples.len() >= most {
                break;
            }
            match kind {
                "string" => samples.extend(strings(schema, self.sampler.match_pattern)),
                "integer" | "number" => {
                    samples.extend(numbers(schema).filter_map(|number| match number.fract() {
                        0.0 => Some(json!(number as i64)),
                        _ => (kind == "number").then(|| json!(number)),
                    }))
                }
                "boolean" => samples.extend([json!(true), json!(false)]),
                "array" => samples.extend(self.lists(schema, depth, wanted)),
                "object" => samples.extend([json!({}), json!({"unknown": 1})]),
                _ => samples.push(Value::Null),
            }
        }
        samples
    }

    fn members(&self, schema: &Value, depth: usize) -> Option<Keywords> {
        let member =
            |name: &str| Some((name.to_owned(), self.first(&schema["properties"][name], depth + 1)?));
        json::strings(&schema["required"]).map(member).collect()
    }

    fn lists(&self, schema: &Value, depth: usize, wanted: Wanted) -> Vec<Value> {
        if let Some(positions) = schema["prefixItems"].as_array() {
            let tuple = positions.iter().map(|item| self.first(item, depth + 2));
            return tuple.collect::<Option<Value>>().into_iter().collect();
        }
        let Some(length) = count(schema, "minItems") else { return Vec::new() };
        // A list that must contain something is only right with an item.
        let contained = schema.get("contains");
        if length == 0 && contained.is_none() && wanted == Wanted::First {
            return vec![json!([])];
        }
        let item = contained.or(schema.get("items"));
        let wanted = if length > 1 { Wanted::All } else { Wanted::First };
        let values =
            item.map_or_else(|| vec![json!(1), json!(2)], |item| self.values(item, depth + 2, wanted));
        let list = |values: &[Value], length| {
            values.iter().cycle().take(length).map(|value| self.copy(value)).collect::<Option<Value>>()
        };
        let mut lists = vec![if contained.is_none() { list(&values, length) } else { None }];
        if let Some(first) = values.get(..1) {
            lists.extend([length.max(1), length.max(2)].map(|length| list(first, length)));
        }
        lists.into_iter().flatten().collect()
    }
}

fn count(schema: &Value, keyword: &str) -> Option<usize> {
    Some(schema[keyword].as_u64().unwrap_or(0)).filter(|count| *count <= LONGEST).map(|count| count as usize)
}

fn strings(schema: &Value, match_pattern: fn(&str) -> Option<String>) -> Vec<Value> {
    let formatted = schema["format"].as_str().map(|format| match format {
        "email" => "ann@example.com",
        "uri" | "iri" => "https://example.com",
        "uuid" => "00000000-0000-4000-8000-000000000000",
        "date" => "2030-12-31",
        "date-time" => "2030-12-31T23:59:00Z",
        "partial-date-time" => "2030-12-31T23:59:00",
        "zoned-date-time" => "2030-12-31T23:59:00+00:00[UTC]",
        "partial-time" => "23:59:00",
        "time" => "23:59:00Z",
        "duration" => "PT1H",
        "ip" | "ipv4" => "192.0.2.1",
        "ipv6" => "2001:db8::1",
        _ => "a",
    });
    let patterned = schema["pattern"].as_str().and_then(match_pattern);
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
