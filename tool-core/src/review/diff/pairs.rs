//! Matches the parts of an old schema with those of a new one.

use std::collections::HashSet;

use serde_json::Value;

use crate::json::Segment;
use crate::json::items;
use crate::schema::{self};

/// One step from a schema to a schema inside it.
#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Property(&'a str),
    Item,
    /// Into one position of a tuple.
    Position(usize),
    MapValue,
    /// Into this branch of a union, or this target of a reference.
    Branch(&'a Value),
}

pub(super) fn path(start: &str, steps: &[Step<'_>]) -> String {
    let mut path = start.to_owned();
    for step in steps {
        match step {
            Step::Property(name) => Segment::Key(name).append_to(&mut path),
            Step::Item => path.push_str("[]"),
            Step::Position(index) => Segment::Index(*index).append_to(&mut path),
            Step::MapValue => path.push_str(if path.is_empty() { "*" } else { ".*" }),
            Step::Branch(_) => {}
        }
    }
    path
}

/// The keys of either object, each once.
pub(super) fn keys<'a>(old: &'a Value, new: &'a Value) -> impl Iterator<Item = &'a str> {
    let own = |object: &'a Value| object.as_object().into_iter().flatten().map(|(key, _)| key.as_str());
    own(old).chain(own(new).filter(|key| old.get(key).is_none()))
}

/// A part of the old schema and the same part of the new one.
pub(super) struct Pair<'a> {
    pub(super) keyword: &'static str,
    pub(super) step: Step<'a>,
    pub(super) old: &'a Value,
    pub(super) new: &'a Value,
}

/// Walks two documents side by side.
pub(super) struct Matcher<'a> {
    pub(super) old_root: &'a Value,
    pub(super) new_root: &'a Value,
    followed: HashSet<(*const Value, *const Value)>,
}

impl<'a> Matcher<'a> {
    pub(super) fn new(old_root: &'a Value, new_root: &'a Value) -> Self {
        Self { old_root, new_root, followed: HashSet::new() }
    }

    /// The parts that both `old` and `new` have. Each pair of references is followed once.
    pub(super) fn inside(&mut self, old: &'a Value, new: &'a Value) -> Vec<Pair<'a>> {
        let mut pairs = Vec::new();
        let mut add = |keyword, step, old, new| pairs.push(Pair { keyword, step, old, new });
        if let Some((before, after)) = lone_union(old, new) {
            for (before, after) in branches(before, after) {
                add(LONE_UNION, Step::Branch(before), before, after);
            }
            return pairs;
        }
        for (name, before) in schema::properties(old) {
            if let Some(after) = new["properties"].get(name) {
                add("properties", Step::Property(name), before, after);
            }
        }
        for (keyword, step) in [("items", Step::Item), ("additionalProperties", Step::MapValue)] {
            if old[keyword].is_object() && new[keyword].is_object() {
                add(keyword, step, &old[keyword], &new[keyword]);
            }
        }
        let (before, after) = (items(&old["prefixItems"]), items(&new["prefixItems"]));
        if before.len() == after.len() {
            for (index, (before, after)) in before.iter().zip(after).enumerate() {
                add("prefixItems", Step::Position(index), before, after);
            }
        }
        for (pattern, before) in old["patternProperties"].as_object().into_iter().flatten() {
            if let Some(after) = new["patternProperties"].get(pattern) {
                add("patternProperties", Step::MapValue, before, after);
            }
        }
        for keyword in ["anyOf", "oneOf"] {
            for (before, after) in branches(items(&old[keyword]), items(&new[keyword])) {
                add(keyword, Step::Branch(before), before, after);
            }
        }
        if let (Some(before), Some(after)) =
            (schema::target(old, self.old_root), schema::target(new, self.new_root))
            && self.followed.insert((before, after))
        {
            add("$ref", Step::Branch(before), before, after);
        }
        pairs
    }
}

/// The [`Pair::keyword`] of the branches that [`lone_union`] gives.
pub(super) const LONE_UNION: &str = "union";

/// The old and the new branches, if only one side is a union. The other counts as a union of one.
pub(super) fn lone_union<'a>(old: &'a Value, new: &'a Value) -> Option<(&'a [Value], &'a [Value])> {
    let keyword = |schema: &Value| ["anyOf", "oneOf"].into_iter().find(|keyword| schema[keyword].is_array());
    let branches =
        |union: &'a Value, keyword| schema::says_only(union, &[keyword]).then(|| items(&union[keyword]));
    match (keyword(old), keyword(new)) {
        (Some(keyword), None) => Some((branches(old, keyword)?, std::slice::from_ref(new))),
        (None, Some(keyword)) => Some((std::slice::from_ref(old), branches(new, keyword)?)),
        _ => None,
    }
}

/// Matches the branches of two unions: equal ones first, then ever less alike.
pub(super) fn branches<'a>(old: &'a [Value], new: &'a [Value]) -> Vec<(&'a Value, &'a Value)> {
    let (mut old, mut new): (Vec<&Value>, Vec<&Value>) = (old.iter().collect(), new.iter().collect());
    let mut matched = Vec::new();
    let same_shape = |a: &Value, b: &Value| {
        a["type"] == b["type"] && a["$ref"].is_string() == b["$ref"].is_string() && tag(a) == tag(b)
    };
    let shares_a_key =
        |a: &Value, b: &Value| schema::properties(a).any(|(name, _)| b["properties"].get(name).is_some());
    type Alike<'t> = &'t dyn Fn(&Value, &Value) -> bool;
    let tests: [Alike<'_>; 3] =
        [&|a, b| a == b, &|a, b| same_shape(a, b) && a["required"] == b["required"], &|a, b| {
            same_shape(a, b) && shares_a_key(a, b)
        }];
    for alike in tests {
        old.retain(|before| {
            let position = new.iter().position(|after| alike(before, after));
            matched.extend(position.map(|position| (*before, new.remove(position))));
            position.is_none()
        });
    }
    matched
}

/// Those of `branches` that are in none of `pairs`.
pub(super) fn unpaired<'a>(branches: &'a [Value], pairs: &[Pair<'_>]) -> Vec<&'a Value> {
    let is_paired = |branch: &Value| {
        pairs.iter().any(|pair| std::ptr::eq(pair.old, branch) || std::ptr::eq(pair.new, branch))
    };
    branches.iter().filter(|branch| !is_paired(branch)).collect()
}

/// The tags of a branch by name, so that the order of its properties does not count.
pub(super) fn tag(branch: &Value) -> Vec<(&String, &Value)> {
    let mut fixed: Vec<_> = schema::tags(branch).collect();
    fixed.sort_by_key(|(name, _)| *name);
    fixed
}
