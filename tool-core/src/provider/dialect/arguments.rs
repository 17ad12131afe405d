//! Argument names and nulls that a dialect makes the model send, and how they are undone.

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::portable::is_of_type;
use crate::json::{self, Member};
use crate::schema;

/// What turns the arguments that fit an exported schema into those that the tool takes.
#[derive(Debug, Default)]
pub(in crate::provider) struct ArgumentMapping {
    pub(super) aliases: Aliases,
    /// The portable schema, if the exported one has null stand for absent.
    pub(super) optional_in: Option<Value>,
}

/// The real name of each argument whose name the provider would refuse, by the name that is sent in its place.
type Aliases = HashMap<String, String>;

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
                let steps_left = 100_000 + 20 * arguments.len();
                Nulls { root, steps_left, sets: HashMap::default(), nullable: HashMap::default() }
                    .without(&sent, root, 0)?
            }
            None => sent,
        };
        let mut restored = String::with_capacity(arguments.len());
        copy(arguments.trim(), &kept, Some(&self.aliases), &mut restored);
        Some(restored)
    }
}

/// Copies a well-formed value without the null members that `kept` lacks. It works on the text, so that numbers
/// stay exact and a repeated key still reaches the dispatcher.
fn copy(text: &str, kept: &Value, aliases: Option<&Aliases>, out: &mut String) {
    let separate = |out: &mut String| out.extend((!out.ends_with(['{', '['])).then_some(','));
    if text.starts_with('{') {
        out.push('{');
        for Member { name, text } in json::members(text) {
            if text != "null" || kept.get(&*name).is_some() {
                let real = aliases.and_then(|aliases| aliases.get(&*name)).map_or(&*name, String::as_str);
                separate(out);
                out.push_str(&format!("{}:", json!(real)));
                copy(text, &kept[&*name], None, out);
            }
        }
        out.push('}');
    } else if text.starts_with('[') {
        out.push('[');
        for (position, item) in json::elements(text).enumerate() {
            separate(out);
            copy(item, &kept[position], None, out);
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
    /// The strings of each `enum` and `required` so far, so that a step costs the same however long those are.
    sets: HashMap<*const Value, HashSet<&'a str>>,
    nullable: HashMap<*const Value, bool>,
}

impl<'a> Nulls<'a> {
    fn lists(&mut self, list: &'a Value, name: &str) -> bool {
        self.sets.entry(list).or_insert_with(|| json::strings(list).collect()).contains(name)
    }

    fn is_nullable(&mut self, schema: &Value) -> bool {
        *self.nullable.entry(schema).or_insert_with(|| schema::is_nullable(schema, self.root))
    }

    /// The lists and keys of `value` without them, if it has the shape of `schema` in strict mode. `depth` stops a cycle of
    /// references before the stack does.
    fn without(&mut self, value: &Value, schema: &'a Value, depth: usize) -> Option<Value> {
        const BYTES_IN_A_STEP: usize = 64;
        let looked_up = value.as_str().filter(|_| schema.get("enum").is_some());
        let steps = 1 + looked_up.map_or(0, str::len) / BYTES_IN_A_STEP;
        self.steps_left = self.steps_left.saturating_sub(steps);
        if self.steps_left == 0 || depth >= 400 {
            return None;
        }
        if schema["$ref"].is_string() {
            return self.without(value, schema::target(schema, self.root)?, depth + 1);
        }
        if let Some(branches) = schema["anyOf"].as_array() {
            return branches.iter().find_map(|branch| self.without(value, branch, depth + 1));
        }
        let is_listed = looked_up.is_none_or(|text| self.lists(&schema["enum"], text));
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
                    self.steps_left = self.steps_left.checked_sub(1 + name.len() / BYTES_IN_A_STEP)?;
                    if !member.is_null()
                        || self.lists(&schema["required"], name)
                        || self.is_nullable(property)
                    {
                        kept[name] = self.without(member, property, depth + 1)?;
                    }
                }
                Some(kept)
            }
            Value::Object(_) => None,
            _ => Some(Value::Null),
        }
    }
}

/// Anthropic refuses a whole request over one argument named like `filter[id]`.
pub(super) fn rename(root: &mut Value) -> Aliases {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let mut aliases = Aliases::default();
    for (name, _) in schema::properties(root)
        .filter(|(name, _)| !(1..=64).contains(&name.len()) || !name.chars().all(is_allowed))
    {
        let stem: String = name.chars().take(56).map(|c| if is_allowed(c) { c } else { '_' }).collect();
        let candidates = std::iter::once(stem.clone())
            .chain((aliases.len() + 2..).map(|number| format!("{stem}_{number}")));
        let is_free = |alias: &String| {
            !alias.is_empty() && root["properties"].get(alias).is_none() && !aliases.contains_key(alias)
        };
        let alias = candidates.into_iter().find(is_free);
        aliases.extend(alias.map(|sent| (sent, name.clone())));
    }
    if aliases.is_empty() {
        return aliases;
    }
    let by_real_name: HashMap<&str, &str> = aliases.iter().map(|(sent, real)| (&**real, &**sent)).collect();
    let sent = |name: &str| by_real_name.get(name).copied().unwrap_or(name).to_owned();
    root["required"] = json::strings(&root["required"]).map(sent).collect();
    root["properties"] =
        schema::properties(root).map(|(name, property)| (sent(name), property.clone())).collect();
    for (sent, real) in &aliases {
        schema::add_to_description(&mut root["properties"][sent], &format!("Also called {}.", json!(real)));
    }
    aliases
}
