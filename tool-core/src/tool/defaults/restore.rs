//! Takes written defaults out of a call again, so that the tool gets the Rust values themselves.
//!
//! Writing a value out can lose a part of it, as `skip` and `serialize_with` do. So a default that still looks as it
//! did in the approval is left for its expression to give.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{FixedArguments, FunctionDefaults, is_writable};
use crate::vocabulary::enforced::member as pointer_to;
use crate::{json, schema};

/// How often a default is evaluated before it is trusted not to be random, or to go round a list.
const SAMPLES: usize = 24;

/// The defaults that had one value in every sample, each by the last step of a pointer to it.
pub(super) struct Steady {
    parameters: HashSet<String>,
    fields: HashSet<String>,
}

impl FunctionDefaults {
    /// The pointers to those members of `fixed` that were not `sent`, and that may be taken out again.
    pub(super) fn restorable(&self, sent: &str, fixed: &str) -> Vec<String> {
        let mut written = Vec::new();
        find_added(sent, fixed, "", &mut written);
        let is_parameter = |pointer: &str| {
            self.spec.parameters.iter().filter_map(|own| own.name).any(|name| pointer_to("", name) == pointer)
        };
        written.retain(|pointer| {
            let steady = self.steady.get_or_init(|| self.sample());
            let names = if is_parameter(pointer) { &steady.parameters } else { &steady.fields };
            pointer.rfind('/').is_some_and(|last| names.contains(&pointer[last..]))
        });
        written
    }

    fn sample(&self) -> Steady {
        let is_steady = |name: &&&str| {
            let parameter = self.spec.parameters.iter().find(|own| own.name == Some(name));
            let evaluate = || parameter?.default()?.text().ok();
            let first = evaluate();
            (1..SAMPLES).all(|_| evaluate() == first)
        };
        let parameters = self.own_typed.iter().filter(is_steady).map(|name| pointer_to("", name)).collect();

        let first = self.written_fields();
        let mut fields: HashSet<String> = first.iter().map(|(name, _)| name.clone()).collect();
        for _ in 1..SAMPLES {
            let next = self.written_fields();
            // Fields of one name go together, since a pointer does not tell whose it is.
            let changed = first.iter().enumerate().filter(|(position, own)| next.get(*position) != Some(own));
            changed.for_each(|(_, (name, _))| _ = fields.remove(name));
        }
        Steady { parameters, fields }
    }

    /// The name and present default of each field whose default can be written.
    fn written_fields(&self) -> Vec<(String, Value)> {
        let mut fields = Vec::new();
        if let Some(root) = self.field_defaults() {
            schema::walk::visit(&root, &mut |object| {
                let writable = schema::properties(object).filter(|(_, field)| is_writable(field));
                fields.extend(writable.map(|(name, field)| (pointer_to("", name), field["default"].clone())));
            });
        }
        fields
    }
}

impl FixedArguments {
    /// The text without each restorable default that `write_defaults` would put back the same, if there is any.
    pub(in crate::tool) fn without_unchanged(
        &self,
        write_defaults: impl Fn(&str) -> Option<String>,
    ) -> Option<String> {
        if self.restorable.is_empty() {
            return None;
        }
        let mut pointers: HashSet<&str> = self.restorable.iter().map(String::as_str).collect();
        let (mut approved, mut present) = (HashMap::new(), HashMap::new());
        let written_anew = write_defaults(&take_out(&self.text, "", &pointers, &mut approved))?;
        take_out(&written_anew, "", &pointers, &mut present);
        pointers.retain(|pointer| {
            approved.get(*pointer).zip(present.get(*pointer)).is_some_and(|(then, now)| json::same(then, now))
        });
        (!pointers.is_empty()).then(|| take_out(&self.text, "", &pointers, &mut approved))
    }
}

/// The key or position, and the text, of each value directly inside `text`.
fn children(text: &str) -> impl Iterator<Item = (String, &str)> {
    let members = json::members(text).map(|member| (member.name.into_owned(), member.text));
    members.chain(json::elements(text).enumerate().map(|(position, item)| (position.to_string(), item)))
}

/// Adds a pointer to each member of `fixed` that `sent` lacks. Both are the value at `pointer`.
fn find_added(sent: &str, fixed: &str, pointer: &str, added: &mut Vec<String>) {
    if sent == fixed {
        return;
    }
    let sent: HashMap<String, &str> = children(sent).collect();
    for (key, child) in children(fixed) {
        match sent.get(&key) {
            Some(sent) => find_added(sent, child, &pointer_to(pointer, &key), added),
            None => added.push(pointer_to(pointer, &key)),
        }
    }
}

/// `text`, the value at `pointer`, without the members at `unwanted`. Their values go into `taken`.
fn take_out<'t>(
    text: &'t str,
    pointer: &str,
    unwanted: &HashSet<&str>,
    taken: &mut HashMap<String, &'t str>,
) -> String {
    let is_object = text.trim_start().starts_with('{');
    if !is_object && !text.starts_with('[') {
        return text.to_owned();
    }
    let mut kept = Vec::new();
    for (key, child) in children(text) {
        let inner = pointer_to(pointer, &key);
        if !is_object {
            kept.push(take_out(child, &inner, unwanted, taken));
        } else if unwanted.contains(&*inner) {
            taken.insert(inner, child);
        } else {
            kept.push(format!("{}:{}", json::encoded(&key), take_out(child, &inner, unwanted, taken)));
        }
    }
    if is_object { format!("{{{}}}", kept.join(",")) } else { format!("[{}]", kept.join(",")) }
}
