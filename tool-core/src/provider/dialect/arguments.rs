//! Argument names and nulls that a dialect makes the model send, and how they are undone.

use serde_json::{Value, json};

use super::portable::is_of_type;
use crate::json::{self, Member, items};
use crate::schema;

/// What turns the arguments that fit an exported schema into those that the tool takes.
#[derive(Debug, Default)]
pub(in crate::provider) struct ArgumentMapping {
    pub(super) aliases: Vec<Alias>,
    /// The portable schema, if the exported one has null stand for absent.
    pub(super) optional_in: Option<Value>,
}

/// An argument whose name the provider would refuse.
#[derive(Debug)]
pub(super) struct Alias {
    sent: String,
    real: String,
}

impl ArgumentMapping {
    /// `None` leaves the arguments as they are, for the dispatcher to judge.
    pub(in crate::provider) fn restore(&self, arguments: &str) -> Option<String> {
        let root = self.optional_in.as_ref().filter(|_| arguments.contains("null"));
        if self.aliases.is_empty() && root.is_none() {
            return None;
        }
        let sent = json::parse(arguments).ok().filter(Value::is_object)?;
        let kept = match root {
            Some(root) => {
                Nulls { root, steps_left: 100_000 + 20 * arguments.len() }.without(&sent, root, 0)?
            }
            None => sent,
        };
        let mut restored = String::with_capacity(arguments.len());
        copy(arguments.trim(), &kept, &self.aliases, &mut restored);
        Some(restored)
    }
}

/// Copies a well-formed value without the null members that `kept` lacks. It works on the text, so that numbers
/// stay exact and a repeated key still reaches the dispatcher.
fn copy(text: &str, kept: &Value, aliases: &[Alias], out: &mut String) {
    let separate = |out: &mut String| out.extend((!out.ends_with(['{', '['])).then_some(','));
    if text.starts_with('{') {
        out.push('{');
        for Member { name, text } in json::members(text) {
            if text != "null" || kept.get(&*name).is_some() {
                let real =
                    aliases.iter().find(|alias| alias.sent == name).map_or(&*name, |alias| &alias.real);
                separate(out);
                out.push_str(&format!("{}:", json!(real)));
                copy(text, &kept[&*name], &[], out);
            }
        }
        out.push('}');
    } else if text.starts_with('[') {
        out.push('[');
        for (position, item) in json::elements(text).enumerate() {
            separate(out);
            copy(item, &kept[position], &[], out);
        }
        out.push(']');
    } else {
        out.push_str(text);
    }
}

/// Finds the nulls that stand for absent. The dispatcher drops most of them too, but not those of an object
/// that the original schema puts together from an `allOf` or a union.
struct Nulls<'a> {
    root: &'a Value,
    /// Unions of recursive types can take exponential time to match.
    steps_left: usize,
}

impl Nulls<'_> {
    /// `value` without them, if it has the shape of `schema` in strict mode. `depth` stops a cycle of
    /// references before the stack does.
    fn without(&mut self, value: &Value, schema: &Value, depth: usize) -> Option<Value> {
        self.steps_left = self.steps_left.checked_sub(1).filter(|_| depth < 400)?;
        if schema["$ref"].is_string() {
            return self.without(value, schema::target(schema, self.root)?, depth + 1);
        }
        if let Some(branches) = schema["anyOf"].as_array() {
            return branches.iter().find_map(|branch| self.without(value, branch, depth + 1));
        }
        let is_listed =
            !value.is_string() || schema.get("enum").is_none() || items(&schema["enum"]).contains(value);
        if !is_listed || !schema::types(schema).any(|kind| is_of_type(value, kind)) {
            return None;
        }
        match value {
            Value::Array(list) => {
                list.iter().map(|item| self.without(item, &schema["items"], depth + 1)).collect()
            }
            Value::Object(members) if members.len() == schema::properties(schema).count() => {
                let mut kept = json!({});
                for (name, member) in members {
                    let property = schema["properties"].get(name)?;
                    if !member.is_null()
                        || schema::is_required(schema, name)
                        || schema::is_nullable(property, self.root)
                    {
                        kept[name] = self.without(member, property, depth + 1)?;
                    }
                }
                Some(kept)
            }
            Value::Object(_) => None,
            scalar => Some(scalar.clone()),
        }
    }
}

/// Anthropic refuses a whole request over one argument named like `filter[id]`.
pub(super) fn rename(root: &mut Value) -> Vec<Alias> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let mut aliases: Vec<Alias> = Vec::new();
    for (name, _) in schema::properties(root)
        .filter(|(name, _)| !(1..=64).contains(&name.len()) || !name.chars().all(is_allowed))
    {
        let stem: String = name.chars().take(56).map(|c| if is_allowed(c) { c } else { '_' }).collect();
        let candidates = std::iter::once(stem.clone())
            .chain((aliases.len() + 2..).map(|number| format!("{stem}_{number}")));
        let is_free = |alias: &String| {
            !alias.is_empty()
                && root["properties"].get(alias).is_none()
                && aliases.iter().all(|taken| taken.sent != *alias)
        };
        let alias = candidates.into_iter().find(is_free);
        aliases.extend(alias.map(|sent| Alias { sent, real: name.clone() }));
    }
    if aliases.is_empty() {
        return aliases;
    }
    let sent = |name: &str| {
        aliases.iter().find(|alias| alias.real == name).map_or(name, |alias| &alias.sent).to_owned()
    };
    root["required"] = json::strings(&root["required"]).map(sent).collect();
    root["properties"] =
        schema::properties(root).map(|(name, property)| (sent(name), property.clone())).collect();
    for Alias { sent, real } in &aliases {
        schema::add_to_description(&mut root["properties"][sent], &format!("Also called {}.", json!(real)));
    }
    aliases
}
