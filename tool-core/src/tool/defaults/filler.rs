//! Adds the defaults in a schema to a value's text.

use std::collections::{HashMap, HashSet, VecDeque};
use std::ptr;

use serde_json::Value;

use super::{fits, with_definitions};
use crate::codec::Rules;
use crate::json::{self, append_member, member};
use crate::schema;
use crate::tool::generated::Spec;

/// Walks a value beside its schema, and gives each object the defaults of the fields that it omits.
pub(super) struct Filler<'s> {
    root: &'s Value,
    /// The function whose types have a say in which branch a value fits.
    spec: Option<&'static Spec>,
    wants: &'s dyn Fn(&Value) -> bool,
    /// Whether `null` is written in place of each default.
    pub(super) writes_nulls: bool,
    /// The name and schema of each field whose default was written.
    pub(super) used: Vec<(&'s str, &'s Value)>,
    branches: HashMap<*const Value, Option<Rules>>,
}

impl<'s> Filler<'s> {
    pub(super) fn new(root: &'s Value, wants: &'s dyn Fn(&Value) -> bool) -> Self {
        Self { root, spec: None, wants, writes_nulls: false, used: Vec::new(), branches: HashMap::new() }
    }

    pub(super) fn of_function(
        spec: &'static Spec,
        root: &'s Value,
        wants: &'s dyn Fn(&Value) -> bool,
    ) -> Self {
        Self { spec: Some(spec), ..Self::new(root, wants) }
    }

    pub(super) fn run(&mut self, text: &str) -> String {
        self.fill(text, vec![self.root])
    }

    /// Takes all the schemas of a value at once. Filling it for each in turn would take exponential time.
    fn fill(&mut self, text: &str, schemas: Vec<&'s Value>) -> String {
        if !text.trim_start().starts_with(['{', '[']) || schemas.is_empty() {
            return text.to_owned();
        }
        let (mut applying, mut passed_over) = (Vec::new(), Vec::new());
        let (mut pending, mut seen) = (VecDeque::from(schemas), HashSet::new());
        while let Some(own) = pending.pop_front() {
            if !own.is_object() || !seen.insert(ptr::from_ref(own)) {
                continue;
            }
            applying.push(own);
            pending.extend(schema::target(own, self.root).into_iter().chain(json::items(&own["allOf"])));
            for branches in [json::items(&own["anyOf"]), json::items(&own["oneOf"])] {
                if let Some(branch) = self.branch_of(text, branches) {
                    pending.push_back(&branches[branch]);
                    passed_over.push(&branches[..branch]);
                }
            }
        }
        let filled = self.fill_children(text, &applying);
        // More fields could make serde read an earlier untagged variant.
        if filled != text && passed_over.into_iter().any(|earlier| self.branch_of(&filled, earlier).is_some())
        {
            return text.to_owned();
        }
        filled
    }

    fn fill_children(&mut self, text: &str, schemas: &[&'s Value]) -> String {
        let members: Vec<json::Member<'_>> = json::members(text).collect();
        let of_members = members.iter().map(|member| {
            (member.text, schemas.iter().filter_map(|own| of_member(own, &member.name)).collect())
        });
        let of_items = json::elements(text).enumerate().map(|(position, item)| {
            let of_item = |own: &&'s Value| own["prefixItems"].get(position).or(own.get("items"));
            (item, schemas.iter().filter_map(of_item).collect())
        });
        let (mut filled, mut copied) = (String::new(), 0);
        for (child, inner) in of_members.chain(of_items) {
            let start = child.as_ptr().addr() - text.as_ptr().addr();
            filled.push_str(&text[copied..start]);
            filled.push_str(&self.fill(child, inner));
            copied = start + child.len();
        }
        filled.push_str(&text[copied..]);
        let mut present: HashSet<&str> = members.iter().map(|member| &*member.name).collect();
        for (name, field) in schemas.iter().flat_map(|own| schema::properties(own)) {
            if !field["default"].is_null()
                && text.trim_start().starts_with('{')
                && (self.wants)(field)
                && present.insert(name)
            {
                let value = if self.writes_nulls { &Value::Null } else { &field["default"] };
                append_member(&mut filled, name, &value.to_string());
                if !self.used.iter().any(|(_, used)| ptr::eq(*used, field)) {
                    self.used.push((name, field));
                }
            }
        }
        filled
    }

    /// The position of the first branch that `text` fits.
    fn branch_of(&mut self, text: &str, branches: &'s [Value]) -> Option<usize> {
        let (root, spec) = (self.root, self.spec);
        branches.iter().position(|branch| {
            // A wrong tag rules a branch out before it is compiled.
            let own = schema::target(branch, root).unwrap_or(branch);
            let mut tags =
                schema::tags(own).filter(|(key, _)| own["properties"][key].get(schema::FALLBACK).is_none());
            if tags
                .any(|(key, tag)| member(text, key).is_some_and(|sent| !json::same(sent, &tag.to_string())))
            {
                return false;
            }
            let rules = self.branches.entry(branch).or_insert_with(|| {
                let alone = with_definitions(branch.as_object()?.clone(), root);
                spec.map_or_else(|| Rules::compile(&alone), |spec| spec.rules(&alone)).ok()
            });
            rules.as_ref().is_some_and(|rules| fits(text, rules))
        })
    }
}

/// Patterns are not matched here. With one pattern in a closed object, as for a Rust map, every key fits it.
fn of_member<'s>(object: &'s Value, name: &str) -> Option<&'s Value> {
    object["properties"].get(name).or_else(|| match object["patternProperties"].as_object() {
        None => object.get("additionalProperties"),
        Some(patterns) if patterns.len() == 1 && object["additionalProperties"] == false => {
            patterns.values().next()
        }
        Some(_) => None,
    })
}
