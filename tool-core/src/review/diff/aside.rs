//! Sets aside the parts of two schemas that are too complex to compare, so that they hide no change in the rest.

use std::collections::HashMap;
use std::ptr;

use serde_json::{Value, json};

use super::compare::Side;
use super::complexity;
use super::example::sampler;
use super::growth::{Growth, Structures};
use super::pairs::{Matcher, Step};
use super::{Change, Severity};
use crate::schema::{self, ALIASES};

/// Replaces the complex parts of both schemas with simple ones, and grades the changes in those parts.
pub(super) fn take_complex_parts(side: Side, old_root: &mut Value, new_root: &mut Value) -> Vec<Change> {
    let excess = |old: &Value, new: &Value| complexity::excess(old).or_else(|| complexity::excess(new));
    let Some(reason) = excess(old_root, new_root) else { return Vec::new() };
    let mut search = Search::new(side, old_root, new_root);
    search.visit(old_root, new_root);
    let [mut old, mut new] = [&*old_root, &*new_root].map(|root| replaced(root, &search.stand_ins));
    // This drops the definitions that only those parts needed.
    schema::inline(&mut old);
    schema::inline(&mut new);
    if !search.structures.follows_references() || excess(&old, &new).is_some() {
        search = Search::new(side, old_root, new_root);
        search.grade(old_root, new_root, &reason);
        (old, new) = (json!({}), json!({}));
    }
    let changes = search.changes;
    (*old_root, *new_root) = (old, new);
    changes
}

struct Search<'a> {
    side: Side,
    matcher: Matcher<'a>,
    structures: Structures<'a>,
    /// Why each complex part is that, by its address.
    reasons: HashMap<*const Value, String>,
    stand_ins: HashMap<*const Value, Value>,
    steps: Vec<Step<'a>>,
    changes: Vec<Change>,
}

impl<'a> Search<'a> {
    fn new(side: Side, old_root: &'a Value, new_root: &'a Value) -> Self {
        let [narrow, wide] = side.narrow_first(old_root, new_root).map(complexity::parts);
        // A part that only one schema has must prove nothing: it takes anything where it has to be covered, and
        // nothing where it would cover.
        let stand_ins = narrow.keys().map(|part| (*part, json!({})));
        Self {
            side,
            matcher: Matcher::new(old_root, new_root),
            structures: Structures::new(side, old_root, new_root),
            stand_ins: stand_ins.chain(wide.keys().map(|part| (*part, json!({"not": {}})))).collect(),
            reasons: narrow.into_iter().chain(wide).collect(),
            steps: Vec::new(),
            changes: Vec::new(),
        }
    }

    fn visit(&mut self, old: &'a Value, new: &'a Value) {
        if let Some(reason) =
            [old, new].iter().find_map(|part| self.reasons.get(&ptr::from_ref(*part))).cloned()
        {
            self.grade(old, new, &reason);
            // The sample lets a call that stops working be whole. With one value alone, it would pass for a tag.
            let sample = sampler(self.matcher.old_root).samples(old).into_iter().take(1);
            let stand_in = json!({"enum": sample.chain([json!({"set aside": true})]).collect::<Value>()});
            self.stand_ins.extend([old, new].map(|part| (ptr::from_ref(part), stand_in.clone())));
            return;
        }
        let renamed = schema::properties(old).filter_map(|(name, before)| {
            let after = new["properties"].get(new[ALIASES][name].as_str()?)?;
            Some((Step::Property(name), before, after))
        });
        let pairs = self.matcher.inside(old, new).into_iter().map(|pair| (pair.step, pair.old, pair.new));
        for (step, before, after) in pairs.chain(renamed) {
            self.steps.push(step);
            self.visit(before, after);
            self.steps.pop();
        }
    }

    fn grade(&mut self, old: &'a Value, new: &'a Value, reason: &str) {
        let (severity, what) = match self.structures.compare(old, new) {
            Growth::Same => return,
            Growth::Harmless => (
                Severity::Review,
                format!("changed without breaking a caller (not listed, because {reason})"),
            ),
            Growth::Unknown => {
                (Severity::Breaking, format!("changed (undecided, so counted as breaking: {reason})"))
            }
        };
        self.changes.push(self.side.change(severity, &self.steps, &what));
    }
}

/// A copy of `value` with the `stand_ins` at their addresses.
fn replaced(value: &Value, stand_ins: &HashMap<*const Value, Value>) -> Value {
    match (stand_ins.get(&ptr::from_ref(value)), value) {
        (Some(stand_in), _) => stand_in.clone(),
        (None, Value::Array(list)) => list.iter().map(|item| replaced(item, stand_ins)).collect(),
        (None, Value::Object(members)) => {
            members.iter().map(|(key, member)| (key, replaced(member, stand_ins))).collect()
        }
        (None, other) => other.clone(),
    }
}
