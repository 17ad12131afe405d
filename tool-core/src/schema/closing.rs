//! Closes a schema's objects, so that a misspelt name is refused.
//!
//! Several schemas may describe one value, as when two parts of an `allOf` each have the property `o`. Such schemas
//! are a *group*, and closing one of them must leave room for the names of all.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::{fmt, ptr};

use serde_json::{Value, json};

use crate::json;
use crate::schema::{self, walk};

/// The keywords whose schemas describe the same value as their parent.
const IN_PLACE: [&str; 7] = ["allOf", "anyOf", "oneOf", "if", "then", "else", "dependentSchemas"];
/// The keywords with which an object speaks of names that it does not list.
const OTHER_NAMES: [&str; 7] = [
    "additionalProperties",
    "unevaluatedProperties",
    "patternProperties",
    "propertyNames",
    "dependencies",
    "dependentRequired",
    "$dynamicRef",
];
/// The keywords whose schemas only test a value. Closing one would change the test's answer.
const TESTS: [&str; 3] = ["not", "if", "contains"];
/// References can combine a small schema's parts in exponentially many ways.
const MOST_STEPS: usize = 1_000_000;

/// Why [`close_objects`] gave up.
#[derive(Debug)]
#[non_exhaustive]
pub struct TooComplex;

impl fmt::Display for TooComplex {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("its schema combines its parts in too many ways for its objects to be closed")
    }
}

impl std::error::Error for TooComplex {}

/// Forbids other names in each object that lists properties and says nothing of others.
///
/// Below the root, an empty list of properties stands for a free-form object, which stays open. So does every
/// object of a schema that is past the [limits](schema::check_limits).
///
/// ```
/// use serde_json::json;
///
/// let mut root = json!({"allOf": [{"properties": {"id": {}}}, {"properties": {"name": {}}}]});
/// tool_core::schema::close_objects(&mut root)?;
/// assert_eq!(root["properties"], json!({"id": {}, "name": {}}));
/// assert_eq!(root["additionalProperties"], false);
/// # Ok::<(), tool_core::schema::TooComplex>(())
/// ```
pub fn close_objects(root: &mut Value) -> Result<(), TooComplex> {
    if !root.is_object() || schema::check_limits(root).is_err() {
        return Ok(());
    }
    let original = root.clone();
    let mut plan = Plan { root: &original, open: tests(&original), names: HashMap::new(), steps: 0 };
    let (mut pending, mut seen) = (vec![vec![&original]], HashSet::new());
    while let Some(mut group) = pending.pop() {
        let mut addresses = HashSet::new();
        group.retain(|node| node.is_object() && addresses.insert(ptr::from_ref(*node)));
        let mut addresses = Vec::from_iter(addresses);
        addresses.sort();
        if seen.insert(addresses) {
            pending.extend(plan.add(&group)?);
        }
    }
    plan.apply(root, &original);
    Ok(())
}

/// What to do with each schema, by its address.
struct Plan<'a> {
    root: &'a Value,
    open: HashSet<*const Value>,
    /// The names to allow in a schema that is not `open`. It may be in several groups, and gets the names of each.
    names: HashMap<*const Value, Vec<&'a str>>,
    steps: usize,
}

impl<'a> Plan<'a> {
    /// Plans for `group`, and gives the groups inside it.
    fn add(&mut self, group: &[&'a Value]) -> Result<Vec<Vec<&'a Value>>, TooComplex> {
        let root = self.root;
        let parts_of = |node: &'a Value| {
            schema::follow(node, root, |_, keyword| keyword == "$ref" || IN_PLACE.contains(&keyword))
        };
        if let [node] = *group
            && !is_composed(node)
        {
            // An empty list is a tool without arguments at the root, and a free-form object anywhere else.
            let takes_nothing = ptr::eq(node, root)
                && node["properties"].is_object()
                && json::items(&node["required"]).is_empty();
            if lists_properties(node) || takes_nothing {
                self.allow(group, &parts_of(node).collect::<Vec<_>>())?;
            }
            let children = walk::children(node).into_iter().map(|child| child.schema);
            return Ok(children.map(|child| vec![child]).collect());
        }
        let (mut parts, mut to_close) = (Vec::new(), Vec::new());
        for &node in group {
            let own: Vec<_> = parts_of(node).collect();
            self.spend(own.len())?;
            // The whole is closed in place of its parts.
            self.open.extend(own.iter().skip(1).map(|&part| ptr::from_ref(part)));
            if own.iter().any(|part| lists_properties(part)) {
                to_close.push(node);
            }
            parts.extend(own);
        }
        self.allow(&to_close, &parts)?;
        self.groups_inside(&parts)
    }

    /// Lets each of `nodes` take the names that `parts` mention, or any name if one of those speaks of others.
    fn allow(&mut self, nodes: &[&'a Value], parts: &[&'a Value]) -> Result<(), TooComplex> {
        let takes_others = parts.iter().any(|part| {
            OTHER_NAMES.iter().any(|keyword| part.get(keyword).is_some())
                || part.get("$ref").is_some() && schema::target(part, self.root).is_none()
        });
        let listed = parts.iter().flat_map(|&part| schema::properties(part)).map(|(name, _)| name.as_str());
        let required = parts.iter().flat_map(|&part| json::strings(&part["required"]));
        let names: Vec<_> = listed.chain(required).collect();
        for &node in nodes {
            self.spend(parts.len() + names.len())?;
            if takes_others {
                self.open.insert(node);
            } else {
                self.names.entry(node).or_default().extend(&names);
            }
        }
        Ok(())
    }

    /// Gathers the schemas that `parts` have for each property, and for the items.
    fn groups_inside(&mut self, parts: &[&'a Value]) -> Result<Vec<Vec<&'a Value>>, TooComplex> {
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        let (mut groups, mut items, mut unnamed) = (Vec::new(), Vec::new(), Vec::new());
        for &part in parts {
            for (name, property) in schema::properties(part) {
                by_name.entry(name).or_default().push(property);
            }
            for walk::Child { keyword, schema } in walk::children(part) {
                self.spend(1)?;
                match keyword {
                    "additionalProperties" | "patternProperties" | "unevaluatedProperties" => {
                        unnamed.push(schema)
                    }
                    "items" | "prefixItems" | "additionalItems" | "unevaluatedItems" | "contains" => {
                        items.push(schema);
                    }
                    "$defs" | "definitions" => groups.push(vec![schema]),
                    _ => {}
                }
            }
        }
        self.spend(by_name.len() * unnamed.len())?;
        groups.extend(by_name.into_values().map(|named| [&named[..], &unnamed].concat()));
        groups.extend([items, unnamed]);
        Ok(groups)
    }

    fn spend(&mut self, steps: usize) -> Result<(), TooComplex> {
        self.steps += steps;
        if self.steps > MOST_STEPS { Err(TooComplex) } else { Ok(()) }
    }

    /// `original` is `node` as it was before any change.
    fn apply(&self, node: &mut Value, original: &Value) {
        for (child, was) in walk::children_mut(node).into_iter().zip(walk::children(original)) {
            self.apply(child.schema, was.schema);
        }
        let address = ptr::from_ref(original);
        let Some(names) = self.names.get(&address).filter(|_| !self.open.contains(&address)) else { return };
        if node.get("properties").is_none() {
            node["properties"] = json!({});
        }
        let Some(properties) = node["properties"].as_object_mut() else { return };
        for &name in names {
            properties.entry(name).or_insert_with(|| json!({}));
        }
        node["additionalProperties"] = false.into();
    }
}

/// The address of each schema that is in a test, or that a test refers to.
fn tests(root: &Value) -> HashSet<*const Value> {
    let (mut pending, mut found) = (Vec::new(), HashSet::new());
    walk::visit(root, &mut |node| {
        let tests = walk::children(node).into_iter().filter(|child| TESTS.contains(&child.keyword));
        pending.extend(tests.map(|child| child.schema));
    });
    while let Some(node) = pending.pop() {
        if found.insert(ptr::from_ref(node)) {
            let applied = walk::children(node).into_iter();
            let applied = applied.filter(|child| !schema::DEFINITION_KEYWORDS.contains(&child.keyword));
            pending.extend(applied.map(|child| child.schema).chain(schema::target(node, root)));
        }
    }
    found
}

fn lists_properties(node: &Value) -> bool {
    schema::properties(node).next().is_some()
}

/// Whether several schemas together describe the value. The branches of a lone union each describe all of it.
fn is_composed(node: &Value) -> bool {
    let sources = ["properties", "required", "$ref", "anyOf", "oneOf", "then", "else", "dependentSchemas"];
    let count = sources.iter().filter(|keyword| node.get(keyword).is_some()).count()
        + json::items(&node["allOf"]).len();
    let is_plain_object = count == 2 && node.get("properties").is_some() && node.get("required").is_some();
    count > 1 && !is_plain_object
}
