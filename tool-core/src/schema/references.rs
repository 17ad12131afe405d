//! Follows references, and replaces them by what they name.

use foldhash::HashSet;
use serde_json::{Value, json};

use super::graph::Graph;
use super::{ANNOTATIONS, DEFINITION_KEYWORDS, Keywords, merge, walk};
use crate::json::{self, Lookup, take};

/// The schema that the local `reference` names in `root`.
pub fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let pointer = percent_encoding::percent_decode_str(reference.strip_prefix('#')?).decode_utf8().ok()?;
    json::pointer(root, &pointer)
}

/// The schema that the `$ref` of `schema` names in `root`.
pub fn target<'a>(schema: &Value, root: &'a Value) -> Option<&'a Value> {
    resolve(root, schema.at("$ref").as_str()?)
}

/// Whether `schema`, or any schema inside it, has a `$ref`.
///
/// ```
/// use serde_json::json;
/// use tool_core::schema::has_reference;
///
/// assert!(has_reference(&json!({"items": {"$ref": "#"}})));
/// assert!(!has_reference(&json!({"properties": {"$ref": {}}})));
/// ```
pub fn has_reference(schema: &Value) -> bool {
    walk::any(schema, |inner| inner.at("$ref").is_string())
}

/// `schema` and each schema that it leads to, once, depth first. It ends even where references loop.
///
/// `enters` is asked with a schema and one of its keywords, such as `$ref` or `anyOf`, whether to go that way.
pub fn follow<'a>(
    schema: &'a Value,
    root: &'a Value,
    enters: impl Fn(&Value, &str) -> bool,
) -> impl Iterator<Item = &'a Value> {
    let (mut pending, mut seen) = (vec![schema], HashSet::default());
    std::iter::from_fn(move || {
        let next =
            std::iter::from_fn(|| pending.pop()).find(|next| seen.insert(std::ptr::from_ref(*next)))?;
        let children = walk::children(next).into_iter().filter(|child| enters(next, child.keyword));
        pending.extend(children.map(|child| child.schema).rev());
        pending.extend(target(next, root).filter(|_| enters(next, "$ref")));
        Some(next)
    })
}

/// Whether a schema inside `root` has an `$id`, which changes what the references below it mean.
pub fn has_inner_id(root: &Value) -> bool {
    walk::any(root, |inner| inner.at("$id").is_string() && !std::ptr::eq(inner, root))
}

/// `schema`, with a reference at its top replaced by what that names in `root`.
pub fn unfold(schema: &Value, root: &Value) -> Value {
    let mut unfolded = schema.clone();
    if let Some(target) = target(schema, root) {
        replace_reference(&mut unfolded, target);
    }
    unfolded
}

fn replace_reference(schema: &mut Value, target: &Value) {
    if json::entries(schema).len() == 1 && target.is_object() {
        *schema = target.clone();
    } else {
        take(schema, "$ref");
        merge(schema, target.clone());
    }
}

/// `schema` with `definitions` as its `$defs`, and then [inlined](inline).
pub(super) fn with_inlined(mut schema: Value, definitions: Keywords) -> Value {
    let mut holder = json::object([("$defs", definitions.into())]);
    // Few types are recursive. For the rest, there is no need to look for loops or to expand the definitions.
    if !has_inner_id(&holder) && !has_inner_id(&schema) {
        let mut expanded = schema.clone();
        let mut inliner = Inliner::new(&holder, None);
        inliner.expand(&mut expanded, 0);
        if !inliner.has_left_one {
            return expanded;
        }
    }
    schema["$defs"] = holder["$defs"].take();
    inline(&mut schema);
    schema
}

/// Inlines every local reference but the recursive ones, and drops the definitions that nothing needs then.
pub fn inline(schema: &mut Value) {
    if has_inner_id(schema) {
        return;
    }
    if has_reference(schema) {
        let root = schema.clone();
        Inliner::new(&root, Some(recursive(&root))).expand(schema, 0);
    }
    let mut holder = json!({});
    for keyword in DEFINITION_KEYWORDS {
        if let Some(definitions) = take(schema, keyword) {
            holder[keyword] = definitions;
        }
    }
    // A reference may also point inside a definition.
    let needed: HashSet<*const Value> = reachable(schema, &holder)
        .iter()
        .filter_map(|reference| {
            resolve(&holder, &reference.splitn(4, '/').take(3).collect::<Vec<_>>().join("/"))
        })
        .map(std::ptr::from_ref)
        .collect();
    for (keyword, definitions) in json::entries(&holder) {
        for (name, definition) in json::entries(definitions) {
            if needed.contains(&std::ptr::from_ref(definition)) {
                schema[keyword][name] = definition.clone();
            }
        }
    }
}

/// The most that inlining copies, by [`weight`]. Definitions that each use the next twice would grow exponentially.
const BUDGET: usize = 100_000;
/// How many schemas deep a reference is still inlined. Passes over the result recurse.
const DEEPEST: usize = 32;

/// What a copy of `schema` costs: one for each JSON value, and one for each 64 bytes of text.
pub fn weight(schema: &Value) -> usize {
    let extent = json::extent(schema);
    extent.values + extent.text / 64
}

/// The references that lead back to themselves.
fn recursive(root: &Value) -> HashSet<String> {
    let Some(graph) = Graph::new(root) else { return reachable(root, root) };
    let loops = graph.loops(|_| true);
    let looping = graph.nodes.iter().enumerate().filter(|(id, node)| {
        node.edges.iter().any(|edge| edge.keyword == "$ref" && loops[edge.to] == loops[*id])
    });
    looping.filter_map(|(_, node)| node.schema.at("$ref").as_str().map(str::to_owned)).collect()
}

struct Inliner<'a> {
    root: &'a Value,
    /// Without it, only definitions are inlined, and the work ends at the first reference that has to stay.
    recursive: Option<HashSet<String>>,
    /// The references being expanded.
    open: Vec<String>,
    budget: usize,
    has_left_one: bool,
}

impl<'a> Inliner<'a> {
    fn new(root: &'a Value, recursive: Option<HashSet<String>>) -> Self {
        Self { root, recursive, open: Vec::new(), budget: BUDGET, has_left_one: false }
    }

    fn expand(&mut self, schema: &mut Value, depth: usize) {
        if self.has_left_one && self.recursive.is_none() {
            return;
        }
        if let Some(reference) = schema.at("$ref").as_str().map(str::to_owned) {
            if let Some(target) = resolve(self.root, &reference)
                && self.budget > 0
                && depth < DEEPEST
                && self.open.len() < 64
                && !self.open.contains(&reference)
                && !contradicts(schema, target)
                && self.may_inline(&reference, schema)
            {
                self.budget = self.budget.saturating_sub(weight(target));
                if target == false {
                    *schema = json!({"not": {}});
                } else {
                    replace_reference(schema, target);
                }
                self.open.push(reference);
                self.expand(schema, depth);
                self.open.pop();
                return;
            }
            self.has_left_one = true;
        }
        walk::each_child_mut(schema, &mut |_, child| self.expand(child, depth + 1));
    }

    fn may_inline(&self, reference: &str, schema: &Value) -> bool {
        match &self.recursive {
            // A tag beside the reference has to join the target's properties before the object is closed.
            Some(recursive) => !recursive.contains(reference) || schema.has("properties"),
            None => reference.starts_with("#/$defs/"),
        }
    }
}

/// Whether one object could not hold what both say.
fn contradicts(schema: &Value, target: &Value) -> bool {
    let joins = |keyword: &str| {
        ["$ref", "properties", "required"].contains(&keyword)
            || ANNOTATIONS.contains(&keyword)
            || DEFINITION_KEYWORDS.contains(&keyword)
    };
    let mut own = json::entries(schema);
    // An internally tagged variant says "object" beside its enum, whose unit variants then become keys.
    let is_tagged_enum = schema.has("properties") && target.has("enum");
    !is_tagged_enum
        && own.any(|(keyword, ours)| {
            !joins(keyword) && target.lookup(keyword).is_some_and(|theirs| theirs != ours)
        })
}

/// Every reference that `schema` leads to.
fn reachable(schema: &Value, root: &Value) -> HashSet<String> {
    follow(schema, root, |_, _| true)
        .filter_map(|inner| inner.at("$ref").as_str().map(str::to_owned))
        .collect()
}
