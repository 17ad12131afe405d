//! Gemini only follows a cycle of references through a property that is not required.

use serde_json::Value;

use crate::json;
use crate::schema::{self, walk};

pub(super) fn loosen_cycles(root: &mut Value) {
    let source = root.clone();
    for (name, definition) in root.get_mut("$defs").and_then(Value::as_object_mut).into_iter().flatten() {
        cut_bare_cycles(definition, &format!("#/$defs/{name}"), &source);
        walk::rewrite(definition, &mut |schema| {
            let recurs =
                |name: &&str| walk::any(&schema["properties"][name], |inner| inner.get("$ref").is_some());
            let looping: Vec<String> =
                json::strings(&schema["required"]).filter(recurs).map(str::to_owned).collect();
            for name in &looping {
                schema::add_to_description(&mut schema["properties"][name], "Required.");
            }
            if let Some(Value::Array(required)) = schema.get_mut("required") {
                required.retain(|name| !looping.iter().any(|looping| name == looping));
            }
        });
    }
}

/// Replaces by words each reference that leads back to `own` without passing a property.
fn cut_bare_cycles(schema: &mut Value, own: &str, root: &Value) {
    if let Some(reference) = schema["$ref"].as_str().filter(|_| leads_to(schema, own, root)) {
        let note = format!("Has the form of {reference}.");
        json::take(schema, "$ref");
        schema::add_to_description(schema, &note);
    }
    for child in walk::children_mut(schema).into_iter().filter(|child| child.keyword != "properties") {
        cut_bare_cycles(child.schema, own, root);
    }
}

fn leads_to(start: &Value, goal: &str, root: &Value) -> bool {
    schema::follow(start, root, |_, keyword| keyword != "properties").any(|inner| inner["$ref"] == goal)
}
