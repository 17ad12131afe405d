//! Argument names and nulls that a dialect makes the model send, and the way back from them.

use jiter::{Jiter, JiterError, Peek};
use serde_json::{Value, json};

use super::portable::is_of_type;
use super::strict::is_nullable;
use crate::json::{self, items};
use crate::schema::{self};

/// What turns the arguments that fit an exported schema into those that the tool takes.
#[derive(Debug, Default)]
pub(in crate::provider) struct WayBack {
    /// The name sent and the real name of each argument whose name the provider would refuse.
    pub(super) aliases: Vec<(String, String)>,
    /// The portable schema, if the exported one has null stand for absent.
    pub(super) optional_in: Option<Value>,
}

impl WayBack {
    /// `None` leaves the arguments as they are, for the dispatcher to judge.
    pub(in crate::provider) fn restore(&self, arguments: &str) -> Option<String> {
        let root = self.optional_in.as_ref().filter(|_| arguments.contains("null"));
        if self.aliases.is_empty() && root.is_none() {
            return None;
        }
        let sent = serde_json::from_str(arguments).ok().filter(Value::is_object)?;
        let kept = match root {
            Some(root) => {
                Nulls { root, steps_left: 100_000 + 20 * arguments.len() }.without(&sent, root, 0)?
            }
            None => sent,
        };
        let mut restored = String::with_capacity(arguments.len());
        copy(&mut Jiter::new(arguments.as_bytes()), arguments, &kept, &self.aliases, &mut restored).ok()?;
        Some(restored)
    }
}

/// Copies the next value without the null members that `kept` lacks. It works on the text, so that numbers
/// stay exact and a repeated key still reaches the dispatcher.
fn copy(
    json: &mut Jiter<'_>,
    text: &str,
    kept: &Value,
    aliases: &[(String, String)],
    out: &mut String,
) -> Result<(), JiterError> {
    let separate = |out: &mut String| out.extend((!out.ends_with(['{', '['])).then_some(','));
    match json.peek()? {
        Peek::Object => {
            out.push('{');
            let mut next = json.known_object()?.map(str::to_owned);
            while let Some(key) = next {
                if json.peek()? == Peek::Null && kept.get(&key).is_none() {
                    json.known_null()?;
                } else {
                    let name = aliases.iter().find(|(alias, _)| *alias == key).map_or(&key, |(_, name)| name);
                    separate(out);
                    out.push_str(&format!("{}:", json!(name)));
                    copy(json, text, &kept[&key], &[], out)?;
                }
                next = json.next_key()?.map(str::to_owned);
            }
            out.push('}');
        }
        Peek::Array => {
            out.push('[');
            let (mut next, mut position) = (json.known_array()?, 0);
            while next.is_some() {
                separate(out);
                copy(json, text, &kept[position], &[], out)?;
                (next, position) = (json.array_step()?, position + 1);
            }
            out.push(']');
        }
        scalar => {
            let start = json.current_index();
            json.known_skip(scalar)?;
            out.push_str(&text[start..json.current_index()]);
        }
    }
    Ok(())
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
        if let Some(reference) = schema["$ref"].as_str() {
            return self.without(value, schema::resolve(self.root, reference)?, depth + 1);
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
                        || is_nullable(property, self.root)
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
pub(super) fn rename(root: &mut Value) -> Vec<(String, String)> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let mut aliases: Vec<(String, String)> = Vec::new();
    for (name, _) in schema::properties(root)
        .filter(|(name, _)| !(1..=64).contains(&name.len()) || !name.chars().all(is_allowed))
    {
        let stem: String = name.chars().take(56).map(|c| if is_allowed(c) { c } else { '_' }).collect();
        let candidates = std::iter::once(stem.clone())
            .chain((aliases.len() + 2..).map(|number| format!("{stem}_{number}")));
        let is_free = |alias: &String| {
            !alias.is_empty()
                && root["properties"].get(alias).is_none()
                && aliases.iter().all(|(taken, _)| taken != alias)
        };
        let alias = candidates.into_iter().find(is_free);
        aliases.extend(alias.map(|alias| (alias, name.clone())));
    }
    if aliases.is_empty() {
        return aliases;
    }
    let sent = |name: &str| {
        aliases.iter().find(|(_, real)| real == name).map_or(name, |(alias, _)| alias).to_owned()
    };
    root["required"] = json::strings(&root["required"]).map(sent).collect();
    root["properties"] =
        schema::properties(root).map(|(name, property)| (sent(name), property.clone())).collect();
    for (alias, name) in &aliases {
        schema::add_to_description(&mut root["properties"][alias], &format!("Also called {}.", json!(name)));
    }
    aliases
}
