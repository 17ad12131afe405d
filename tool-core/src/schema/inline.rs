//! Replaces references by what they name, except where a type contains itself.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{ANNOTATIONS, HOLDERS, absorb, take, walk};

/// The schema that the local `reference` names in `root`.
pub(crate) fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let pointer = percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?;
    root.pointer(&pointer)
}

/// Whether a schema inside `root` has an `$id`, which changes what the references below it mean.
pub(crate) fn has_inner_id(root: &Value) -> bool {
    walk::any(root, |inner| inner["$id"].is_string() && !std::ptr::eq(inner, root))
}

/// `schema`, with a reference at its top replaced by what that names in `root`.
pub(crate) fn unfold(schema: &Value, root: &Value) -> Value {
    let mut unfolded = schema.clone();
    if let Some(target) = schema["$ref"].as_str().and_then(|reference| resolve(root, reference)) {
        take(&mut unfolded, "$ref");
        absorb(&mut unfolded, target.clone());
    }
    unfolded
}

/// Inlines every local reference but the recursive ones, and drops the definitions that nothing needs then.
pub(crate) fn inline(schema: &mut Value) {
    if has_inner_id(schema) {
        return;
    }
    if walk::any(schema, |inner| inner["$ref"].is_string()) {
        let root = schema.clone();
        let mut recursive = reachable(&root, &root);
        recursive.retain(|reference| {
            resolve(&root, reference).is_some_and(|target| reachable(target, &root).contains(reference))
        });
        Inliner { root: &root, recursive, open: Vec::new(), budget: BUDGET }.expand(schema);
    }
    let mut holder = json!({});
    for keyword in HOLDERS {
        if let Some(definitions) = take(schema, keyword) {
            holder[keyword] = definitions;
        }
    }
    let needed = reachable(schema, &holder);
    for (keyword, definitions) in holder.as_object().into_iter().flatten() {
        let is_needed = |name: &String, definition: &Value| {
            let inside = format!("#/{keyword}/{name}/");
            needed.iter().any(|reference| {
                reference.starts_with(&inside)
                    || resolve(&holder, reference).is_some_and(|target| std::ptr::eq(target, definition))
            })
        };
        for (name, definition) in definitions
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(name, definition)| is_needed(name, definition))
        {
            schema[keyword][name] = definition.clone();
        }
    }
}

/// The most schemas that inlining writes. Definitions that each use the next twice would grow exponentially.
const BUDGET: usize = 20_000;

struct Inliner<'a> {
    root: &'a Value,
    recursive: BTreeSet<String>,
    /// The references being expanded.
    open: Vec<String>,
    budget: usize,
}

impl Inliner<'_> {
    fn expand(&mut self, schema: &mut Value) {
        self.budget = self.budget.saturating_sub(1);
        if let Some(reference) = schema["$ref"].as_str().map(str::to_owned)
            && let Some(target) = resolve(self.root, &reference)
            && self.budget > 0
            && self.open.len() < 64
            && !self.open.contains(&reference)
            && !contradicts(schema, target)
            // A tag beside the reference has to join the target's properties before the object is closed.
            && !(self.recursive.contains(&reference) && schema.get("properties").is_none())
        {
            *schema = if target == false { json!({"not": {}}) } else { unfold(schema, self.root) };
            self.open.push(reference);
            self.expand(schema);
            self.open.pop();
        } else {
            for child in walk::children_mut(schema) {
                self.expand(child.schema);
            }
        }
    }
}

/// Whether one object could not hold what both say.
fn contradicts(schema: &Value, target: &Value) -> bool {
    let joins = |keyword: &str| {
        ["$ref", "properties", "required"].contains(&keyword)
            || ANNOTATIONS.contains(&keyword)
            || HOLDERS.contains(&keyword)
    };
    let mut own = schema.as_object().into_iter().flatten();
    own.any(|(keyword, ours)| !joins(keyword) && target.get(keyword).is_some_and(|theirs| theirs != ours))
}

/// Every reference that `schema` leads to.
fn reachable(schema: &Value, root: &Value) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    let mut pending = vec![schema];
    while let Some(next) = pending.pop() {
        walk::visit(next, &mut |schema| {
            if let Some(reference) = schema["$ref"].as_str()
                && found.insert(reference.to_owned())
            {
                pending.extend(resolve(root, reference));
            }
        });
    }
    found
}
