//! Tries a type again with a call's own values, at the places that no made-up value got to.
//!
//! A validated key or item, such as a `try_from = "String"` newtype, may refuse every made-up value. serde then stops
//! before the names behind it. A call that sends one of those names also has a value that gets past, so that serves as
//! the example which the type lacks. What it shows holds for all later calls.

use std::collections::{HashMap, HashSet};
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use super::{Findings, has_tag};
use crate::codec::{Fill, Printer};
use crate::json::text::quoted;
use crate::json::{self, Lookup, Path};
use crate::schema::{self, walk};
use crate::{Issue, ToolError};

/// What trials have found out about the names in a type's schema.
#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    /// The pointer to each schema whose names could not be tried.
    pub(super) untried: Vec<String>,
    pub(super) unread: Vec<UnreadName>,
}

/// A field, key or variant that serde is not known to read by the name that a schema lists.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct UnreadName {
    /// It leads to that schema.
    pub(super) pointer: String,
    pub(super) name: String,
    pub(super) problem: String,
}

/// One parameter whose type has untried names.
#[derive(Debug)]
pub(crate) struct Retrial {
    pub(crate) slot: usize,
    printer: Printer,
    /// The schema as the first trial had it.
    root: Value,
    suspects: HashSet<String>,
    names: Mutex<Names>,
}

impl Findings {
    /// What it takes to finish the trial that gave these findings, unless that got everywhere.
    pub(in crate::schema::derive) fn retrial(
        &self,
        printer: Printer,
        slot: usize,
        root: &Value,
        suspects: &HashSet<String>,
    ) -> Option<Retrial> {
        (!self.names.untried.is_empty()).then(|| {
            let (root, suspects, names) = (root.clone(), suspects.clone(), self.names.clone().into());
            Retrial { slot, printer, root, suspects, names }
        })
    }
}

impl Retrial {
    /// Whether serde is known to read every name, so that no call needs a [check](Self::check).
    pub(crate) fn is_passed(&self) -> bool {
        let names = self.names();
        names.untried.is_empty() && names.unread.is_empty()
    }

    /// Refuses `value` if it has a name that serde does not read. It is at `path`, and the type has taken it. `empty`
    /// is a slot of that type.
    pub(crate) fn check(
        &self,
        value: &Value,
        path: &Path<'_>,
        empty: &mut dyn Fill,
    ) -> Result<(), ToolError> {
        let untried = self.names().untried.clone();
        if let Some(root) = self.with_examples_from(value, &untried) {
            let found = Findings::of(empty, self.printer, self.slot, &root, &self.suspects).names;
            let mut names = self.names();
            names.untried.retain(|pointer| found.untried.contains(pointer));
            for unread in found.unread {
                if !names.unread.contains(&unread) {
                    names.unread.push(unread);
                }
            }
        }
        let unread = self.names().unread.clone();
        self.find_unread(value, path, &unread).map_or(Ok(()), |issue| Err(ToolError::invalid(vec![issue], 1)))
    }

    fn names(&self) -> MutexGuard<'_, Names> {
        self.names.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The schema, with the scalars and map keys of `value` as examples. It is `None` if `value` has no part in any of
    /// the `untried` places.
    fn with_examples_from(&self, value: &Value, untried: &[String]) -> Option<Value> {
        let untried: Vec<&Value> = untried.iter().filter_map(|pointer| self.root.pointer(pointer)).collect();
        let (mut examples, mut is_wanted) = (HashMap::new(), false);
        if !untried.is_empty() {
            self.each_part(value, &Path::default(), &mut |own, part, _| {
                is_wanted |= untried.iter().any(|place| ptr::eq(*place, own));
                if !examples.contains_key(&ptr::from_ref(own)) {
                    examples.extend(examples_of(own, part).map(|found| (ptr::from_ref(own), found)));
                }
            });
        }
        is_wanted.then(|| {
            let mut in_order = Vec::new();
            walk::visit(&self.root, &mut |own| {
                in_order.extend(own.is_object().then(|| examples.remove(&ptr::from_ref(own))));
            });
            let (mut copy, mut in_order) = (self.root.clone(), in_order.into_iter());
            walk::rewrite(&mut copy, &mut |own| {
                if let Some(examples) = in_order.next().flatten() {
                    own["examples"] = examples;
                }
            });
            copy
        })
    }

    fn find_unread(&self, value: &Value, path: &Path<'_>, unread: &[UnreadName]) -> Option<Issue> {
        let unread: Vec<_> =
            unread.iter().filter_map(|one| Some((self.root.pointer(&one.pointer)?, one))).collect();
        let mut issue = None;
        if !unread.is_empty() {
            self.each_part(value, path, &mut |own, part, path| {
                let mut here = unread.iter().filter(|(place, _)| issue.is_none() && ptr::eq(*place, own));
                if let Some((_, sent)) = here.find(|(_, one)| *part == one.name || part.has(&one.name)) {
                    let message = format!("{} would be lost: {}", quoted(&sent.name), sent.problem);
                    issue = Some(Issue { path: path.to_string(), message });
                }
            });
        }
        issue
    }

    /// Gives `look` each part of the parameter's `value`, with each schema that it may be meant for.
    fn each_part(&self, value: &Value, path: &Path<'_>, look: &mut Look<'_>) {
        each_part(vec![&self.root["prefixItems"][self.slot]], &self.root, value, path, look);
    }
}

type Look<'a> = dyn FnMut(&Value, &Value, &Path<'_>) + 'a;

/// All the `schemas` of one value go down together, so that nested unions do not multiply the work.
fn each_part(schemas: Vec<&Value>, root: &Value, value: &Value, path: &Path<'_>, look: &mut Look<'_>) {
    let enters = |own: &Value, keyword: &str| matches!(keyword, "$ref" | "anyOf") && may_be_for(own, value);
    let mut schemas: Vec<&Value> =
        schemas.into_iter().flat_map(|own| schema::follow(own, root, enters)).collect();
    schemas.sort_unstable_by_key(|own| ptr::from_ref(*own));
    schemas.dedup_by_key(|own| ptr::from_ref(*own));
    schemas.retain(|own| own.is_object() && may_be_for(own, value));
    if schemas.is_empty() {
        return;
    }
    schemas.iter().for_each(|own| look(own, value, path));
    for (position, item) in json::items(value).iter().enumerate() {
        let inner = schemas.iter().map(|own| own.at("prefixItems").get(position).unwrap_or(own.at("items")));
        each_part(inner.collect(), root, item, &path.index(position), look);
    }
    for (key, member) in json::entries(value) {
        let inner = schemas.iter().map(|own| own.at("properties").get(key).unwrap_or(schema_of_entries(own)));
        each_part(inner.collect(), root, member, &path.key(key), look);
    }
}

fn schema_of_entries(map: &Value) -> &Value {
    json::entries(map.at("patternProperties"))
        .next()
        .map_or(map.at("additionalProperties"), |(_, entry)| entry)
}

/// Whether `value` is of the schema's type and has its tags, or else its required fields if it is an untagged variant.
fn may_be_for(own: &Value, value: &Value) -> bool {
    let is_of_type =
        !own.has("type") || !schema::common_types(&own["type"], &json::type_of(value).into()).is_empty();
    is_of_type
        && match has_tag(own) {
            true => schema::tags(own).all(|(key, tag)| value.get(key).is_none_or(|sent| sent == tag)),
            false => !value.is_object() || json::strings(own.at("required")).all(|name| value.has(name)),
        }
}

/// What `part` shows of the values that its schema's type takes.
fn examples_of(own: &Value, part: &Value) -> Option<Value> {
    match part {
        Value::Null | Value::Array(_) => None,
        // A map's first example is the value that is made up for it, and the others only lend their keys.
        Value::Object(members) => {
            members.keys().next().filter(|_| !own.has("properties")).map(|key| json!([{}, {key: null}]))
        }
        _ => (!own.has("enum") && !own.has("anyOf") && !own.has("$ref")).then(|| json!([part])),
    }
}
