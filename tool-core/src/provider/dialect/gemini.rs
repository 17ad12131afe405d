//! Gemini only follows a cycle of references through a property that is not required.

use foldhash::{HashMap, HashSet};
use serde_json::Value;

use crate::json;
use crate::schema::{self, walk};

pub(super) fn loosen_cycles(root: &mut Value) {
    let Some(definitions) = root.get_mut("$defs").and_then(Value::as_object_mut) else { return };
    let ranks = ranks(definitions);
    for (name, definition) in definitions {
        let rank = ranks.get(name);
        cut_bare_references(definition, &|target| ranks.get(target) >= rank);
        walk::rewrite(definition, &mut |schema| {
            let recurs = |name: &&str| schema::has_reference(&schema["properties"][name]);
            let looping: HashSet<String> =
                json::strings(&schema["required"]).filter(recurs).map(str::to_owned).collect();
            for name in &looping {
                schema::add_to_description(&mut schema["properties"][name], "Required.");
            }
            if let Some(Value::Array(required)) = schema.get_mut("required") {
                required.retain(|name| !name.as_str().is_some_and(|name| looping.contains(name)));
            }
        });
    }
}

/// Numbers each definition after those that it refers to without passing a property. So only a reference that closes
/// a cycle leads to a number that is not lower.
fn ranks(definitions: &schema::Keywords) -> HashMap<String, usize> {
    let (mut ranks, mut seen) = (HashMap::default(), HashSet::default());
    // Each definition that is being passed, with the names that it has yet to follow.
    let mut open = vec![(None, definitions.keys().rev().map(String::as_str).collect::<Vec<_>>())];
    while let Some((name, targets)) = open.last_mut() {
        let Some(target) = targets.pop() else {
            let rank = ranks.len();
            ranks.extend(name.map(|name: &str| (name.to_owned(), rank)));
            open.pop();
            continue;
        };
        if let Some(definition) = definitions.get(target).filter(|_| seen.insert(target)) {
            let bare = schema::follow(definition, &Value::Null, |_, keyword| {
                keyword != "properties" && keyword != "$ref"
            });
            open.push((Some(target), bare.filter_map(target_name).collect()));
        }
    }
    ranks
}

fn target_name(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.strip_prefix("#/$defs/")
}

/// Replaces by words each reference outside a property whose target `closes_cycle` picks.
fn cut_bare_references(schema: &mut Value, closes_cycle: &dyn Fn(&str) -> bool) {
    if let Some(name) = target_name(schema).filter(|name| closes_cycle(name)) {
        let note = format!("Has the form of #/$defs/{name}.");
        json::take(schema, "$ref");
        schema::add_to_description(schema, &note);
    }
    for child in walk::children_mut(schema).into_iter().filter(|child| child.keyword != "properties") {
        cut_bare_references(child.schema, closes_cycle);
    }
}
