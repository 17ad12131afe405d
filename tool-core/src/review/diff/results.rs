//! Sets aside the fields that a result has gained, since its readers ignore them.

use std::collections::HashSet;

use serde_json::Value;

use super::compare::Side;
use super::pairs::{Matcher, Step};
use super::{Change, Severity};
use crate::schema;

/// Takes the fields that `old_root` lacks out of `new_root`, and lists them.
pub(super) fn take_new_fields(old_root: &Value, new_root: &mut Value) -> Vec<Change> {
    let (mut added, mut changes) = (HashSet::new(), Vec::new());
    let mut matcher = Matcher::new(old_root, new_root);
    new_fields(&mut matcher, (old_root, new_root), &mut Vec::new(), &mut |steps, field| {
        added.insert(std::ptr::from_ref(field));
        changes.push(Side::Result.change(Severity::Compatible, steps, "field added"));
    });
    *new_root = without(new_root, &added);
    changes
}

fn new_fields<'a>(
    matcher: &mut Matcher<'a>,
    (old, new): (&'a Value, &'a Value),
    steps: &mut Vec<Step<'a>>,
    found: &mut impl FnMut(&[Step<'a>], &Value),
) {
    for (name, field) in schema::properties(new) {
        if old["additionalProperties"] == false && old["properties"].get(name).is_none() {
            found(&[&steps[..], &[Step::Property(name)]].concat(), field);
        }
    }
    for pair in matcher.inside(old, new) {
        steps.push(pair.step);
        new_fields(matcher, (pair.old, pair.new), steps, found);
        steps.pop();
    }
}

/// A copy of `value` without the properties whose schemas are at `fields`.
fn without(value: &Value, fields: &HashSet<*const Value>) -> Value {
    let is_kept = |field: &Value| !fields.contains(&std::ptr::from_ref(field));
    match value {
        Value::Array(list) => list.iter().map(|item| without(item, fields)).collect(),
        Value::Object(members) => {
            let kept = members.iter().filter(|(_, member)| is_kept(member));
            let mut copy: Value = kept.map(|(key, member)| (key, without(member, fields))).collect();
            if let Some(Value::Array(required)) = copy.get_mut("required") {
                required.retain(|name| {
                    name.as_str().and_then(|name| value["properties"].get(name)).is_none_or(is_kept)
                });
            }
            copy
        }
        other => other.clone(),
    }
}
