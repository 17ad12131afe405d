//! Points every kind of reference at an entry of `$defs`, which is all that providers follow.

use foldhash::{HashMap, HashMapExt, HashSet};
use serde_json::{Value, json};

use super::impossible;
use crate::json::{self, take};
use crate::schema::{self, walk};

const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
const PLACES: &[&str] =
    &["$defs", "definitions", "$id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$schema"];

pub(super) fn gather(original: &Value) -> Value {
    let mut resources = vec![original];
    walk::visit(original, &mut |schema| resources.extend(id(schema).map(|_| schema)));
    let mut gatherer =
        Gatherer { resources, names: HashMap::new(), taken: HashSet::default(), pending: Vec::new() };
    let mut root = if original.is_object() { original.clone() } else { json!({}) };
    gatherer.redirect(&mut root, original);
    while let Some((name, target, scope)) = gatherer.pending.pop() {
        let mut definition = target.clone();
        gatherer.redirect(&mut definition, scope);
        root["$defs"][name] = definition;
    }
    root
}

struct Gatherer<'a> {
    /// The root, and each schema with an `$id`.
    resources: Vec<&'a Value>,
    names: HashMap<*const Value, String>,
    /// The values of `names`.
    taken: HashSet<String>,
    /// The name, schema and resource of each definition that is not written yet.
    pending: Vec<(String, &'a Value, &'a Value)>,
}

impl<'a> Gatherer<'a> {
    /// `scope` is the resource that a reference without an address points into.
    fn redirect(&mut self, schema: &mut Value, scope: &'a Value) {
        let scope = id(schema).and_then(|id| self.resource(id)).unwrap_or(scope);
        PLACES.iter().for_each(|keyword| drop(take(schema, keyword)));
        let references = REFERENCES.map(|keyword| take(schema, keyword));
        for child in walk::children_mut(schema) {
            self.redirect(child.schema, scope);
        }
        for reference in references.iter().flatten().filter_map(Value::as_str) {
            let part = match self.find(reference, scope) {
                Some((target @ Value::Object(_), scope)) => {
                    json!({"$ref": format!("#/$defs/{}", self.name(reference, target, scope))})
                }
                Some((Value::Bool(false), _)) => impossible(),
                // What cannot be followed becomes "any value", since a dangling reference fails the request.
                _ => continue,
            };
            if schema::says_only(schema, &[]) {
                schema::merge(schema, part);
            } else {
                schema["allOf"] = json::items(&schema["allOf"]).iter().cloned().chain([part]).collect();
            }
        }
    }

    fn resource(&self, address: &str) -> Option<&'a Value> {
        let address = address.trim_start_matches("../").trim_start_matches("./").trim_start_matches('/');
        let ends_with = |whole: &str, end: &str| whole.strip_suffix(end).is_some_and(|to| to.ends_with('/'));
        let find = |test: &dyn Fn(&str) -> bool| {
            self.resources.iter().copied().find(|resource| id(resource).is_some_and(test))
        };
        find(&|id| id == address)
            .or_else(|| find(&|id| ends_with(id, address) || ends_with(address, id.trim_start_matches('/'))))
    }

    /// What `reference` names, and the resource that this is in.
    fn find(&self, reference: &str, scope: &'a Value) -> Option<(&'a Value, &'a Value)> {
        let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
        let scope = if address.is_empty() { scope } else { self.resource(address)? };
        let mut target = schema::resolve(scope, &format!("#{fragment}"));
        if target.is_none() {
            walk::visit(scope, &mut |schema| {
                if schema["$anchor"] == fragment
                    || schema["$dynamicAnchor"] == fragment
                    || schema["$id"].as_str().and_then(|id| id.strip_prefix('#')) == Some(fragment)
                {
                    target.get_or_insert(schema);
                }
            });
        }
        Some((target?, scope))
    }

    fn name(&mut self, reference: &str, target: &'a Value, scope: &'a Value) -> &str {
        let key = std::ptr::from_ref(target);
        if !self.names.contains_key(&key) {
            let last = reference.rsplit('/').next().unwrap_or_default();
            let mut name: String = last.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
            while name.is_empty() || !self.taken.insert(name.clone()) {
                name = format!("{}{}", if name.is_empty() { "Type" } else { &name }, self.names.len() + 1);
            }
            self.pending.push((name.clone(), target, scope));
            self.names.insert(key, name);
        }
        &self.names[&key]
    }
}

/// The address that `schema` gives itself. In draft 7, an `$id` of `#name` is an anchor instead.
fn id(schema: &Value) -> Option<&str> {
    schema["$id"].as_str().map(|id| id.trim_end_matches('#')).filter(|id| !id.starts_with('#'))
}
