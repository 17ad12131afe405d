//! Finds which keywords of a schema a value fails, and keeps the verdicts that were costly.

use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::engine;
use crate::json;
use crate::schema::graph::{Graph, NodeId, REFERENCES};
use crate::schema::{self, Keywords, walk};

/// A verdict that took fewer steps than this is quicker to find again than to keep.
const WORTH_KEEPING: usize = 16;

/// What is compiled for one schema.
#[derive(Debug, Default)]
pub(super) struct Assertions {
    /// Its keywords that hold no schema, if it has any.
    own: OnceLock<Option<jsonschema::Validator>>,
    /// One for each of its `patternProperties`.
    keys: OnceLock<Vec<Option<jsonschema::Validator>>>,
    any_of: OnceLock<Branches>,
    one_of: OnceLock<Branches>,
}

/// A union's branches, so that a string is not tried against each of many constants.
#[derive(Debug, Default)]
struct Branches {
    /// Those that list their values, by each string that they list.
    listing: HashMap<String, Vec<NodeId>>,
    others: Vec<NodeId>,
}

/// One way in which a value fails one schema.
pub(super) enum Fault<'v> {
    Assertions,
    Forbidden,
    Missing(&'v str),
    UnknownKey(&'v str),
    /// The value fails another schema that applies to it.
    Whole(NodeId),
    Member(NodeId, &'v str, &'v Value),
    Item(NodeId, usize, &'v Value),
    NoBranch(&'static str),
    SeveralBranches,
    Excluded,
    Contains,
}

pub(super) struct Explainer<'a> {
    pub(super) graph: &'a Graph<'a>,
    parts: &'a [Assertions],
    verdicts: HashMap<(NodeId, *const Value), bool>,
    steps: usize,
}

impl<'a> Explainer<'a> {
    pub(super) fn new(graph: &'a Graph<'a>, parts: &'a [Assertions]) -> Self {
        Self { graph, parts, verdicts: HashMap::default(), steps: 0 }
    }

    fn fits(&mut self, id: NodeId, value: &'a Value) -> bool {
        self.steps += 1;
        let (key, steps) = ((id, std::ptr::from_ref(value)), self.steps);
        if let Some(known) = self.verdicts.get(&key) {
            return *known;
        }
        // As for `jsonschema`, a schema that comes back to itself on one value accepts it there.
        self.verdicts.insert(key, true);
        let fits = self.faults(id, value, 1).is_empty();
        if self.steps - steps >= WORTH_KEEPING {
            self.verdicts.insert(key, fits);
        } else {
            self.verdicts.remove(&key);
        }
        fits
    }

    /// The faults of `value`. It may stop once it has `enough`.
    pub(super) fn faults(&mut self, id: NodeId, value: &'a Value, enough: usize) -> Vec<Fault<'a>> {
        let (schema, mut faults) = (self.graph.nodes[id].schema, Vec::new());
        if *schema == false {
            return vec![Fault::Forbidden];
        }
        let dialect = self.graph.nodes[0].schema["$schema"].as_str().unwrap_or_default();
        // Before 2019, a reference hid the keywords beside it.
        if !(dialect.contains("draft-0") && schema.get("$ref").is_some()) {
            if self.own(id).is_some_and(|own| !own.is_valid(value)) {
                faults.push(Fault::Assertions);
            }
            match value {
                _ if faults.len() >= enough => return faults,
                Value::Object(members) => self.object_faults(id, members, enough, &mut faults),
                Value::Array(items) => self.list_faults(id, items, enough, &mut faults),
                _ => {}
            }
            if faults.len() >= enough {
                return faults;
            }
            self.union_faults(id, value, &mut faults);
        }
        for inner in self.required_of(id, value) {
            faults.extend((!self.fits(inner, value)).then_some(Fault::Whole(inner)));
        }
        if let (Some(members), Some(rest)) = (value.as_object(), self.child(id, "unevaluatedProperties"))
            && faults.is_empty()
        {
            let evaluated = self.evaluated_keys(id, value);
            for (key, member) in members.iter().filter(|(key, _)| !evaluated.contains(key.as_str())) {
                faults.extend((!self.fits(rest, member)).then(|| match self.graph.nodes[rest].schema {
                    Value::Bool(_) => Fault::UnknownKey(key),
                    _ => Fault::Member(rest, key, member),
                }));
            }
        }
        faults
    }

    fn union_faults(&mut self, id: NodeId, value: &'a Value, faults: &mut Vec<Fault<'a>>) {
        let schema = self.graph.nodes[id].schema;
        if schema.get("anyOf").is_some()
            && !self.candidates(id, "anyOf", value).any(|branch| self.fits(branch, value))
        {
            faults.push(Fault::NoBranch("anyOf"));
        }
        match self.candidates(id, "oneOf", value).filter(|branch| self.fits(*branch, value)).take(2).count() {
            0 if schema.get("oneOf").is_some() => faults.push(Fault::NoBranch("oneOf")),
            2 => faults.push(Fault::SeveralBranches),
            _ => {}
        }
        if self.child(id, "not").is_some_and(|excluded| self.fits(excluded, value)) {
            faults.push(Fault::Excluded);
        }
    }

    /// The branches under `keyword` that `value` may fit.
    fn candidates(&self, id: NodeId, keyword: &str, value: &Value) -> impl Iterator<Item = NodeId> + use<'a> {
        let kept = if keyword == "anyOf" { &self.parts[id].any_of } else { &self.parts[id].one_of };
        let branches = kept.get_or_init(|| {
            let mut branches = Branches::default();
            for branch in self.under(id, keyword) {
                let schema = self.graph.nodes[branch].schema;
                match schema::listed_values(schema) {
                    Some(values) if values.iter().all(Value::is_string) && schema.get("$ref").is_none() => {
                        for text in values.iter().filter_map(Value::as_str).collect::<HashSet<_>>() {
                            branches.listing.entry(text.to_owned()).or_default().push(branch);
                        }
                    }
                    _ => branches.others.push(branch),
                }
            }
            branches
        });
        let listing = value.as_str().and_then(|text| branches.listing.get(text));
        listing.into_iter().flatten().chain(&branches.others).copied()
    }

    fn object_faults(
        &mut self,
        id: NodeId,
        members: &'a Keywords,
        enough: usize,
        faults: &mut Vec<Fault<'a>>,
    ) {
        let schema = self.graph.nodes[id].schema;
        for (key, member) in members {
            if faults.len() >= enough {
                return;
            }
            for inner in self.of_member(id, key) {
                if self.graph.nodes[inner].schema == false && schema["properties"].get(key).is_none() {
                    faults.push(Fault::UnknownKey(key));
                } else if !self.fits(inner, member) {
                    faults.push(Fault::Member(inner, key, member));
                }
            }
        }
        let missing = json::strings(&schema["required"]).filter(|key| !members.contains_key(*key));
        faults.extend(missing.take(enough).map(Fault::Missing));
    }

    fn list_faults(&mut self, id: NodeId, items: &'a [Value], enough: usize, faults: &mut Vec<Fault<'a>>) {
        let schema = self.graph.nodes[id].schema;
        let (prefix, rest) =
            if schema["items"].is_array() { ("items", "additionalItems") } else { ("prefixItems", "items") };
        for (index, item) in items.iter().enumerate() {
            let inner =
                schema[prefix].get(index).or(schema.get(rest)).and_then(|inner| self.graph.id_of(inner));
            let Some(inner) = inner.filter(|_| faults.len() < enough) else { break };
            faults.extend((!self.fits(inner, item)).then_some(Fault::Item(inner, index, item)));
        }
        if let Some(kind) = self.child(id, "contains") {
            let count = items.iter().filter(|item| self.fits(kind, item)).count() as u64;
            let allowed = schema["minContains"].as_u64().unwrap_or(1)
                ..=schema["maxContains"].as_u64().unwrap_or(u64::MAX);
            faults.extend((!allowed.contains(&count)).then_some(Fault::Contains));
        }
    }

    /// The other schemas that `value` itself must fit.
    fn required_of(&mut self, id: NodeId, value: &'a Value) -> Vec<NodeId> {
        let node = &self.graph.nodes[id];
        let mut required: Vec<NodeId> = self.under(id, "allOf").collect();
        // References are a schema's last edges.
        let references = node.edges.iter().rev().take_while(|edge| REFERENCES.contains(&edge.keyword));
        required.extend(references.map(|edge| edge.to));
        if let Some(condition) = self.child(id, "if") {
            let consequence = if self.fits(condition, value) { "then" } else { "else" };
            required.extend(self.child(id, consequence));
        }
        for keyword in ["dependentSchemas", "dependencies"] {
            let present = node.schema[keyword]
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(key, _)| value.get(key).is_some());
            required.extend(present.filter_map(|(_, inner)| self.graph.id_of(inner)));
        }
        required
    }

    /// The keys that the schema, or one that applies to the same value and that the value fits, has a schema for.
    fn evaluated_keys(&mut self, id: NodeId, value: &'a Value) -> HashSet<&'a str> {
        let keys = || json::entries(value).map(|(key, _)| key.as_str());
        let (mut evaluated, mut seen, mut pending) = (HashSet::default(), HashSet::default(), vec![id]);
        while let Some(next) = pending.pop() {
            let takes_the_rest = next != id && self.child(next, "unevaluatedProperties").is_some();
            evaluated.extend(keys().filter(|key| takes_the_rest || !self.of_member(next, key).is_empty()));
            let optional =
                self.under(next, "anyOf").chain(self.under(next, "oneOf")).chain(self.child(next, "if"));
            for inner in optional.chain(self.required_of(next, value)) {
                if seen.insert(inner) && self.fits(inner, value) {
                    pending.push(inner);
                }
            }
        }
        evaluated
    }

    /// The schemas for the member `key`.
    fn of_member(&self, id: NodeId, key: &str) -> Vec<NodeId> {
        let schema = self.graph.nodes[id].schema;
        let patterned = || json::entries(&schema["patternProperties"]);
        let patterns = self.parts[id].keys.get_or_init(|| {
            patterned().map(|(pattern, _)| engine::build(&json!({"pattern": pattern})).ok()).collect()
        });
        let mut found: Vec<&Value> = schema["properties"].get(key).into_iter().collect();
        for ((_, inner), pattern) in patterned().zip(patterns) {
            found.extend(
                pattern.as_ref().is_some_and(|pattern| pattern.is_valid(&key.into())).then_some(inner),
            );
        }
        if found.is_empty() {
            found.extend(schema.get("additionalProperties"));
        }
        found.into_iter().filter_map(|inner| self.graph.id_of(inner)).collect()
    }

    fn child(&self, id: NodeId, keyword: &str) -> Option<NodeId> {
        self.graph.id_of(self.graph.nodes[id].schema.get(keyword)?)
    }

    pub(super) fn under(&self, id: NodeId, keyword: &str) -> impl Iterator<Item = NodeId> + use<'a> {
        let graph = self.graph;
        json::items(&graph.nodes[id].schema[keyword]).iter().filter_map(move |inner| graph.id_of(inner))
    }

    pub(super) fn own(&self, id: NodeId) -> Option<&'a jsonschema::Validator> {
        let compile = || {
            let is_flat = |inner: &Value| walk::children(inner).is_empty() && inner.get("$ref").is_none();
            let mut own = Keywords::new();
            for (keyword, value) in self.graph.nodes[id].schema.as_object()? {
                let kept = match keyword.as_str() {
                    "propertyNames" if is_flat(value) => value.clone(),
                    "dependencies" => {
                        let lists = value.as_object()?.iter().filter(|(_, dependency)| dependency.is_array());
                        lists.map(|(key, list)| (key.clone(), list.clone())).collect()
                    }
                    "required" | "id" => continue,
                    other if other.starts_with('$') || walk::is_applicator(other) => continue,
                    _ => value.clone(),
                };
                own.insert(keyword.clone(), kept);
            }
            own.extend(
                self.graph.nodes[0]
                    .schema
                    .get("$schema")
                    .map(|dialect| ("$schema".to_owned(), dialect.clone())),
            );
            let own = Value::from(own);
            if schema::says_only(&own, &[]) { None } else { engine::build(&own).ok() }
        };
        self.parts[id].own.get_or_init(compile).as_ref()
    }
}
