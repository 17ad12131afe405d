//! Brings anyone's schema into the plain form that our own schemas have.
//!
//! In that form the only keywords that hold schemas are `properties`, `additionalProperties`, `items`, `anyOf`
//! and the root's `$defs`. A union or a reference has only annotations beside it, and the root is neither.

mod join;
mod references;
mod shapes;
mod unions;

use serde_json::{Value, json};

pub(super) use shapes::{is_of_type, split_types};

use super::keywords::{describe, describe_together};
use crate::json::take;
use crate::schema::{self, ANNOTATIONS, Keywords, merge, walk, weight};

/// The most that copying may add, by [`schema::weight`]. Without a limit, a small schema can grow exponentially.
const COPIES: usize = 25_000;

pub(super) fn portable(original: &Value) -> Value {
    let mut source = references::gather(original);
    source["type"] = json!("object");
    walk::rewrite(&mut source, &mut shapes::modernise);
    let mut inlined = source.clone();
    schema::inline(&mut inlined);
    if weight(&inlined) <= weight(&source) + COPIES {
        source = inlined;
    }

    let mut rewriter = Rewriter { source: &source, open: Vec::new(), copies_left: COPIES };
    let mut root = source.clone();
    let definitions = take(&mut root, "$defs");
    rewriter.rewrite(&mut root, true);
    root["type"] = json!("object");
    merge(&mut root, json!({"properties": {}}));
    if let Some(Value::Object(mut definitions)) = definitions {
        definitions.values_mut().for_each(|definition| rewriter.rewrite(definition, false));
        root["$defs"] = definitions.into();
    }
    schema::publish(&root)
}

struct Rewriter<'a> {
    /// What references point into.
    source: &'a Value,
    /// The references being written out.
    open: Vec<String>,
    copies_left: usize,
}

impl Rewriter<'_> {
    fn rewrite(&mut self, schema: &mut Value, is_root: bool) {
        let open = self.open.len();
        self.join(schema, is_root);
        let is_exclusive = self.reduce_unions(schema, is_root);
        if is_root {
            describe(schema, "enum");
        }
        let is_possible = !is_impossible(schema) && shapes::simplify(schema);
        for child in walk::children_mut(schema).into_iter().filter(|child| child.schema.is_object()) {
            if is_possible || is_root {
                self.rewrite(child.schema, false);
            }
        }
        self.open.truncate(open);
        let is_possible = shapes::drop_impossible(schema) && is_possible;
        match (is_possible, is_root) {
            (true, _) => unions::tidy(schema, is_exclusive),
            (false, false) => *schema = impossible(),
            (false, true) => {
                describe_together(schema, &["not"]);
                schema::add_to_description(schema, "No arguments fit this tool.");
            }
        }
    }

    /// Whether `times` more copies of `schema` can be made.
    fn may_copy(&mut self, schema: &Value, times: usize) -> bool {
        // Once a copy is refused none is weighed again, since weighing a large schema many times is costly too.
        let left =
            (self.copies_left > 0).then(|| self.copies_left.checked_sub(weight(schema) * times)).flatten();
        self.copies_left = left.unwrap_or(0);
        left.is_some()
    }
}

fn impossible() -> Value {
    json!({"not": {}})
}

fn is_impossible(schema: &Value) -> bool {
    schema["not"] == json!({})
}

/// Takes out of `schema` all but its annotations.
fn take_constraints(schema: &mut Value) -> Value {
    let keywords = schema.as_object_mut().map(std::mem::take).unwrap_or_default();
    let (kept, taken): (Keywords, Keywords) =
        keywords.into_iter().partition(|(keyword, _)| ANNOTATIONS.contains(&keyword.as_str()));
    *schema = kept.into();
    taken.into()
}
