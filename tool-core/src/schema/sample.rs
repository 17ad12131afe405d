//! Makes up values for a schema.

use serde_json::{Value, json};

use super::{Keywords, listed_values, merge, target, types};
use crate::json::{self, items};

/// The most items or characters in a sample.
const LONGEST: u64 = 300;
/// References and unions count for more than one level, since each multiplies the work.
const DEEPEST: usize = 12;

/// Guesses values that fit the parts of one schema. A guess can be wrong, so check one before relying on it.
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
        self.values(schema, 0)
    }

    /// An object with only the keys that `schema` requires.
    pub fn object(&self, schema: &Value) -> Option<Keywords> {
        self.members(schema, 0)
    }

    fn values(&self, schema: &Value, depth: usize) -> Vec<Value> {
        if depth > DEEPEST || *schema == false {
            return Vec::new();
        }
        if let Some(example) = schema["examples"].get(0).filter(|_| self.uses_examples) {
            return vec![example.clone()];
        }
        if let Some(target) = target(schema, self.root) {
            return self.values(target, depth + 3);
        }
        if let Some(values) = listed_values(schema) {
            return values.to_vec();
        }
        let branches = ["anyOf", "oneOf", "allOf"].into_iter().flat_map(|keyword| items(&schema[keyword]));
        let mut samples: Vec<Value> =
            branches.take(8).flat_map(|branch| self.values(branch, depth + 2)).collect();
        if let Some(base) = self.members(schema, depth).filter(|base| !base.is_empty()) {
            samples.iter_mut().for_each(|sample| merge(sample, base.clone().into()));
            samples.retain(Value::is_object);
            return samples.into_iter().chain([base.into()]).collect();
        }
        let mut kinds: Vec<&str> = types(schema).collect();
        if kinds.is_empty() {
            kinds = vec!["string", "integer", "number", "boolean", "null", "array", "object"];
        }
        for kind in kinds {
            match kind {
                "string" => samples.extend(strings(schema, self.match_pattern)),
                "integer" | "number" => {
                    samples.extend(numbers(schema).filter_map(|number| match number.fract() {
                        0.0 => Some(json!(number as i64)),
                        _ => (kind == "number").then(|| json!(number)),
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

    fn members(&self, schema: &Value, depth: usize) -> Option<Keywords> {
        let member = |name: &str| {
            Some((name.to_owned(), self.values(&schema["properties"][name], depth + 1).into_iter().next()?))
        };
        json::strings(&schema["required"]).map(member).collect()
    }

    fn lists(&self, schema: &Value, depth: usize) -> Vec<Value> {
        if let Some(positions) = schema["prefixItems"].as_array() {
            let tuple = positions.iter().map(|item| self.values(item, depth + 2).into_iter().next());
            return tuple.collect::<Option<Value>>().into_iter().collect();
        }
        let Some(length) = count(schema, "minItems") else { return Vec::new() };
        let item = schema.get("contains").or(schema.get("items"));
        let values = item.map_or_else(|| vec![json!(1), json!(2)], |item| self.values(item, depth + 2));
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
