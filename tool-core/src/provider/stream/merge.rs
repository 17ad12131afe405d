//! Joining the pieces of a response.

use std::collections::BTreeMap;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::json;

pub(super) type Object = Map<String, Value>;

/// Adds `piece` to the text at `field`.
pub(super) fn append(object: &mut Object, field: &str, piece: &str) {
    match object.get_mut(field) {
        Some(Value::String(text)) => text.push_str(piece),
        _ => drop(object.insert(field.to_owned(), piece.into())),
    }
}

/// Adds the fields of `piece` to `whole`. Lists grow, and so does the text of the fields in `appended`. Any other
/// value replaces the one before it, unless it is null or empty.
pub(super) fn merge(whole: &mut Object, piece: Object, appended: &[&str]) {
    for (field, new) in piece {
        match (whole.get_mut(&field), new) {
            (Some(Value::String(text)), Value::String(more)) if appended.contains(&&*field) => {
                text.push_str(&more);
            }
            (Some(Value::Array(items)), Value::Array(more)) => items.extend(more),
            (Some(Value::Object(inner)), Value::Object(more)) => merge(inner, more, appended),
            (Some(Value::String(_)), new) if new == "" => {}
            (Some(_), Value::Null) => {}
            (_, new) => drop(whole.insert(field, new)),
        }
    }
}

/// Token counts that come as running totals, perhaps in every event. The last of each stands.
#[derive(Default)]
pub(super) struct Totals(BTreeMap<String, String>);

impl Totals {
    pub(super) fn update(&mut self, counts: Option<&RawValue>) {
        let Some(counts) = counts else { return };
        for count in json::members(counts.get()).filter(|count| count.text != "null") {
            match self.0.get_mut(&*count.name) {
                Some(text) => count.text.clone_into(text),
                None => drop(self.0.insert(count.name.into_owned(), count.text.to_owned())),
            }
        }
    }

    pub(super) fn into_value(self) -> Value {
        self.0.into_iter().map(|(name, text)| (name, json::parse(&text).unwrap_or_default())).collect()
    }
}

/// Keeps the first id that is not empty. Every event repeats it, so the later ones are not parsed.
pub(super) fn keep_first_id(kept: &mut Option<String>, id: Option<&RawValue>) {
    if let (None, Some(id)) = (&kept, id) {
        *kept = serde_json::from_str(id.get()).ok().filter(|id: &String| !id.is_empty());
    }
}
