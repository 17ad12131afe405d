//! Tells from its structure whether a schema can be compared soon.
//!
//! `jsonschema` proves containment by intersecting and negating schemas. That is cheap for a union whose branches
//! are told apart by a type, a tag or a key. Elsewhere its cost multiplies at each level, and it cannot be stopped.

use std::collections::HashMap;
use std::ptr;

use serde_json::Value;

use crate::json::items;
use crate::schema::{self, DEFINITION_KEYWORDS, walk};

/// Each place that is compared takes all the definitions along.
const MOST_DEFINITIONS: usize = 50;
/// Each level is compared with all that is inside it.
const DEEPEST: usize = 40;
/// The most objects in one union, and the most that may overlap there.
const WIDEST_UNION: usize = 256;
const WIDEST_OVERLAP: usize = 8;
/// How many schemas that [combine](combines) others may be inside each other.
const DEEPEST_COMBINATION: usize = 4;

/// Why `root`, which is in the [plain](super::spelling::plain) form, is too complex, if it is.
pub(super) fn excess(root: &Value) -> Option<String> {
    excess_of_definitions(root).or_else(|| excess_of_part(root, root, 0))
}

/// The innermost parts of `root` without which it has no [excess], by their addresses, each with the reason.
pub(super) fn parts(root: &Value) -> HashMap<*const Value, String> {
    let too_many = excess_of_definitions(root);
    let complex_definitions: HashMap<*const Value, String> = definitions(root)
        .filter(|_| too_many.is_none())
        .filter_map(|own| Some((ptr::from_ref(own), excess_of_part(own, root, 1)?)))
        .collect();
    let is_applied = |keyword: &str| !DEFINITION_KEYWORDS.contains(&keyword);
    // Inlining may leave thousands of references to the same few definitions.
    let mut reasons_by_reference: HashMap<&str, Option<String>> = HashMap::new();
    let (mut pending, mut found) = (vec![(root, 0)], HashMap::new());
    while let Some((own, level)) = pending.pop() {
        // What is combined is only cheap or costly as a whole.
        let reason = if level + 1 == DEEPEST || is_combination(own, root) != Ok(false) {
            excess_of_part(own, root, level)
        } else {
            None
        };
        let reason = reason.or_else(|| {
            let reference = own.get("$ref")?.as_str()?;
            let reached_excess = || {
                schema::follow(schema::target(own, root)?, root, |_, keyword| is_applied(keyword))
                    .find_map(|inner| complex_definitions.get(&ptr::from_ref(inner)).cloned())
            };
            too_many
                .clone()
                .or_else(|| reasons_by_reference.entry(reference).or_insert_with(reached_excess).clone())
        });
        if let Some(reason) = reason {
            found.insert(ptr::from_ref(own), reason);
        } else {
            let children = walk::children(own).into_iter().filter(|child| is_applied(child.keyword));
            pending.extend(children.map(|child| (child.schema, level + 1)));
        }
    }
    found
}

fn definitions(root: &Value) -> impl Iterator<Item = &Value> {
    DEFINITION_KEYWORDS
        .iter()
        .filter_map(|keyword| root[keyword].as_object())
        .flat_map(|named| named.values())
}

fn excess_of_definitions(root: &Value) -> Option<String> {
    (definitions(root).count() > MOST_DEFINITIONS)
        .then(|| format!("the schema has over {MOST_DEFINITIONS} recursive or deeply nested definitions"))
}

/// `level` is the number of schemas around `own`.
fn excess_of_part(own: &Value, root: &Value, level: usize) -> Option<String> {
    if level + depth(own) > DEEPEST {
        return Some(format!("it is over {DEEPEST} schemas deep"));
    }
    excess_within(own, root, 0)
}

fn depth(own: &Value) -> usize {
    1 + walk::children(own).into_iter().map(|child| depth(child.schema)).max().unwrap_or(0)
}

/// `combinations` is the number of schemas around `own` that combine others.
fn excess_within(own: &Value, root: &Value, combinations: usize) -> Option<String> {
    let combinations = match is_combination(own, root) {
        Ok(is_one) => combinations + usize::from(is_one),
        Err(excess) => return Some(excess),
    };
    if combinations > DEEPEST_COMBINATION {
        return Some(format!("it nests over {DEEPEST_COMBINATION} overlapping unions or conditions"));
    }
    if combinations > 0 && own.get("$ref").is_some() {
        return Some("an overlapping union or a condition in it is recursive or deeply nested".to_owned());
    }
    walk::children(own).into_iter().find_map(|child| {
        let around = if DEFINITION_KEYWORDS.contains(&child.keyword) { 0 } else { combinations };
        excess_within(child.schema, root, around)
    })
}

/// Whether `own` [combines] others or has objects that overlap. It fails for a union that is too wide.
fn is_combination(own: &Value, root: &Value) -> Result<bool, String> {
    let objects = object_branches(own, root);
    if objects.len() > WIDEST_UNION {
        return Err(format!("it has a union of over {WIDEST_UNION} objects"));
    }
    let overlaps = |(at, branch): &(usize, &&Value)| {
        let may_overlap =
            |other: &&Value| schema::may_overlap(branch, other) && schema::may_overlap(other, branch);
        objects[..*at].iter().chain(&objects[at + 1..]).any(may_overlap)
    };
    let overlapping = objects.iter().enumerate().filter(overlaps).count();
    if overlapping > WIDEST_OVERLAP {
        return Err(format!("it has a union of over {WIDEST_OVERLAP} objects that overlap"));
    }
    Ok(overlapping > 0 || combines(own))
}

/// The branches of a union that may be objects, with a reference followed.
fn object_branches<'a>(union: &'a Value, root: &'a Value) -> Vec<&'a Value> {
    let branches = items(&union["anyOf"]).iter().chain(items(&union["oneOf"]));
    let is_object = |branch: &&Value| match branch.get("type") {
        Some(_) => schema::has_type(branch, "object"),
        None => schema::listed_values(branch).is_none(),
    };
    branches.map(|branch| schema::target(branch, root).unwrap_or(branch)).filter(is_object).collect()
}

/// Whether `own` applies several schemas to one value at once, or negates one.
fn combines(own: &Value) -> bool {
    ["allOf", "not", "if", "dependentSchemas"].iter().any(|keyword| own.get(keyword).is_some())
}
