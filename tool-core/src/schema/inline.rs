//! Replaces references by what they name, except where a type contains itself.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{ANNOTATIONS, Keywords, absorb, take, walk};

/// The schema that the local `reference` names in `root`.
pub(crate) fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let pointer = percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?;
    root.pointer(&pointer)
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

/// Inlines `definitions` into `schema`, and puts the recursive ones under its `$defs`.
pub(super) fn inline(schema: &mut Value, mut definitions: Keywords) {
    if definitions.is_empty() {
        return;
    }
    for definition in definitions.values_mut() {
        // schemars gives a struct without fields no `properties`, which would leave it open.
        if definition["type"] == "object" && says_only(definition, &["type"]) {
            definition["properties"] = json!({});
        }
    }
    let root = json!({"$defs": definitions});
    let mut recursive = BTreeSet::new();
    let mut all = reachable(schema, &root);
    all.retain(|reference| resolve(&root, reference).is_some());
    for reference in all {
        if resolve(&root, &reference).is_some_and(|target| reachable(target, &root).contains(&reference)) {
            recursive.insert(reference);
        }
    }
    let mut inliner = Inliner { root: &root, recursive, open: Vec::new() };
    inliner.expand(schema);

    let mut kept = root.clone();
    for definition in walk::children_mut(&mut kept) {
        inliner.expand(definition.schema);
    }
    let used: Vec<&Value> = reachable(schema, &kept).iter().filter_map(|name| resolve(&kept, name)).collect();
    let definitions = kept["$defs"].as_object().into_iter().flatten();
    let used: Keywords = definitions
        .filter(|(_, definition)| used.iter().any(|used| std::ptr::eq(*used, *definition)))
        .map(|(name, definition)| (name.clone(), definition.clone()))
        .collect();
    if !used.is_empty() {
        schema["$defs"] = used.into();
    }
}

struct Inliner<'a> {
    root: &'a Value,
    recursive: BTreeSet<String>,
    /// The references being expanded.
    open: Vec<String>,
}

impl Inliner<'_> {
    fn expand(&mut self, schema: &mut Value) {
        if let Some(reference) = schema["$ref"].as_str().map(str::to_owned)
            && let Some(target) = resolve(self.root, &reference)
            && !self.open.contains(&reference)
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

fn says_only(schema: &Value, keywords: &[&str]) -> bool {
    let mut own = schema.as_object().into_iter().flatten().map(|(keyword, _)| keyword.as_str());
    own.all(|keyword| keywords.contains(&keyword) || ANNOTATIONS.contains(&keyword))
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
