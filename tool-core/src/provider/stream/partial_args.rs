//! Arguments that Gemini on Google Cloud sends one value at a time, each with its JSON path.

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{ProviderError, excerpt, malformed};

/// As deep as arguments may be.
const MAX_DEPTH: usize = 200;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PartialArg<'a> {
    json_path: String,
    #[serde(borrow)]
    string_value: Option<&'a RawValue>,
    number_value: Option<&'a RawValue>,
    bool_value: Option<&'a RawValue>,
    /// Holds `nullValue`, whose own value may be null, so that an `Option` would not show it.
    #[serde(flatten)]
    other: super::merge::Object,
    pub(super) will_continue: Option<bool>,
}

/// The arguments so far. Each leaf is a string that holds a value's JSON text, which keeps numbers exact.
#[derive(Default)]
pub(super) struct PartialArgs(Value);

impl PartialArgs {
    pub(super) fn add(&mut self, arg: &PartialArg<'_>) -> Result<(), ProviderError> {
        let new = match arg.string_value.or(arg.number_value).or(arg.bool_value) {
            Some(value) => value.get(),
            None if arg.other.contains_key("nullValue") => "null",
            None => return Ok(()),
        };
        match place(&mut self.0, &arg.json_path) {
            Some(Value::String(held)) if held.starts_with('"') && new.starts_with('"') => {
                held.pop();
                held.push_str(&new[1..]);
            }
            Some(empty @ Value::Null) => *empty = new.into(),
            _ => return Err(malformed(format_args!("no argument fits at {}", excerpt(&arg.json_path)))),
        }
        Ok(())
    }

    /// `None` if no value came.
    pub(super) fn into_text(self) -> Option<String> {
        let mut text = String::new();
        write(&self.0, &mut text);
        (!self.0.is_null()).then_some(text)
    }
}

/// The place that a path such as `$.stops[0]['full name']` names, made if it is missing.
fn place<'a>(root: &'a mut Value, path: &str) -> Option<&'a mut Value> {
    let (mut place, mut rest) = (root, path.strip_prefix('$')?);
    for _ in 0..MAX_DEPTH {
        if rest.is_empty() {
            return Some(place);
        }
        if let Some(dotted) = rest.strip_prefix('.') {
            let key;
            (key, rest) = dotted.split_at(dotted.find(['.', '[']).unwrap_or(dotted.len()));
            place = member(place, key)?;
        } else if rest.starts_with("['") || rest.starts_with("[\"") {
            let key;
            (key, rest) = quoted_key(&rest[1..])?;
            place = member(place, &key)?;
        } else {
            let position;
            (position, rest) = rest.strip_prefix('[')?.split_once(']')?;
            place = item(place, position.parse().ok()?)?;
        }
    }
    None
}

/// The key in the quotes that `text` starts with, and what follows the bracket after them.
fn quoted_key(text: &str) -> Option<(String, &str)> {
    let mut characters = text.chars();
    let quote = characters.next()?;
    let mut as_json = String::from('"');
    loop {
        match characters.next()? {
            closing if closing == quote => break,
            '"' => as_json.push_str("\\\""),
            '\\' => match characters.next()? {
                '\'' => as_json.push('\''),
                escaped => as_json.extend(['\\', escaped]),
            },
            plain => as_json.push(plain),
        }
    }
    as_json.push('"');
    Some((serde_json::from_str(&as_json).ok()?, characters.as_str().strip_prefix(']')?))
}

fn member<'a>(object: &'a mut Value, key: &str) -> Option<&'a mut Value> {
    if object.is_null() {
        *object = json!({});
    }
    Some(object.as_object_mut()?.entry(key).or_insert(Value::Null))
}

/// A list grows by one item at a time, so a large position cannot claim memory.
fn item(list: &mut Value, position: usize) -> Option<&mut Value> {
    if list.is_null() {
        *list = json!([]);
    }
    let items = list.as_array_mut()?;
    if position == items.len() {
        items.push(Value::Null);
    }
    items.get_mut(position)
}

fn write(tree: &Value, text: &mut String) {
    let separator = |position| if position == 0 { "" } else { "," };
    match tree {
        Value::Object(members) => {
            text.push('{');
            for (position, (key, member)) in members.iter().enumerate() {
                text.push_str(&format!("{}{}:", separator(position), json!(key)));
                write(member, text);
            }
            text.push('}');
        }
        Value::Array(items) => {
            text.push('[');
            for (position, item) in items.iter().enumerate() {
                text.push_str(separator(position));
                write(item, text);
            }
            text.push(']');
        }
        leaf => text.push_str(leaf.as_str().unwrap_or("null")),
    }
}
