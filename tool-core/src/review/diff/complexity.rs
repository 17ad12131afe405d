//! Tells from its structure whether a schema can be compared soon.
//!
//! `jsonschema` proves containment by intersecting and negating schemas. That is cheap for a union whose branches
//! are told apart by a type, a tag or a key. Elsewhere its cost multiplies at each level, and it cannot be stopped.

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
    let definitions = DEFINITION_KEYWORDS.iter().filter_map(|keyword| root[keyword].as_object());
    if definitions.map(|named| named.len()).sum::<usize>() > MOST_DEFINITIONS {
        return Some(format!("it has over {MOST_DEFINITIONS} recursive or deeply nested definitions"));
    }
    if depth(root) > DEEPEST {
        return Some(format!("it is over {DEEPEST} schemas deep"));
    }
    excess_within(root, root, 0)
}

fn depth(own: &Value) -> usize {
    1 + walk::children(own).into_iter().map(|child| depth(child.schema)).max().unwrap_or(0)
}

/// `combinations` is the number of schemas around `own` that combine others.
fn excess_within(own: &Value, root: &Value, combinations: usize) -> Option<String> {
    let objects = object_branches(own, root);
    if objects.len() > WIDEST_UNION {
        return Some(format!("it has a union of over {WIDEST_UNION} objects"));
    }
    let overlaps = |(at, branch): &(usize, &&Value)| {
        let may_overlap =
            |other: &&Value| schema::may_overlap(branch, other) && schema::may_overlap(other, branch);
        objects[..*at].iter().chain(&objects[at + 1..]).any(may_overlap)
    };
    let overlapping = objects.iter().enumerate().filter(overlaps).count();
    if overlapping > WIDEST_OVERLAP {
        return Some(format!("it has a union of over {WIDEST_OVERLAP} objects that overlap"));
    }
    let combinations = combinations + usize::from(overlapping > 0 || combines(own));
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
