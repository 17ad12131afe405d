//! Where each provider's messages hold calls and results, so that code which pairs or mends them is written once.

use std::borrow::Cow;

use serde_json::{Map, Value, json};
use sha2::{Digest, Sha256};

use crate::ToolCall;
use crate::json::items;

/// The places of one provider's calls and results, and its rules for them.
pub(in crate::provider) struct Layout {
    pub(in crate::provider) calls: Place,
    pub(in crate::provider) results: Place,
    /// The pointer from a call to the object with its name and arguments.
    pub(super) function: &'static str,
    pub(super) arguments: Arguments,
    /// The pointer from a listed tool to its schema.
    pub(in crate::provider) schema: &'static str,
    pub(super) id: Spelling,
    pub(super) name: Spelling,
    /// Whether a call can go without an id.
    pub(super) id_is_optional: bool,
}

/// The field that holds a call's arguments, and their form.
#[derive(Clone, Copy)]
pub(super) enum Arguments {
    Text(&'static str),
    Object(&'static str),
}

/// What an id or a name may be made of.
#[derive(Clone, Copy)]
pub(super) struct Spelling {
    pub(super) longest: usize,
    /// What it may have besides ASCII letters and digits. `None` allows anything.
    pub(super) punctuation: Option<&'static str>,
}

impl Spelling {
    pub(super) const ANY: Self = Self { longest: usize::MAX, punctuation: None };
    pub(super) const PLAIN: Self = Self { longest: 64, punctuation: Some("_-") };

    fn allows(self, c: char) -> bool {
        c.is_ascii_alphanumeric() || self.punctuation.is_none_or(|allowed| allowed.contains(c))
    }

    fn takes(self, text: &str) -> bool {
        !text.trim().is_empty() && text.len() <= self.longest && text.chars().all(|c| self.allows(c))
    }
}

/// Where a message holds its calls, or its results.
pub(in crate::provider) struct Place {
    /// The message's field that lists them. Without one, the message itself may be one.
    pub(in crate::provider) list: Option<&'static str>,
    pub(in crate::provider) is_one: fn(&Value) -> bool,
    /// The pointer from one of them to the object with its id.
    pub(super) holder: &'static str,
    pub(super) id: &'static str,
}

impl Place {
    pub(in crate::provider) fn all<'a>(
        &self,
        message: &'a Value,
    ) -> impl Iterator<Item = &'a Value> + use<'a> {
        let is_one = self.is_one;
        let candidates = match self.list {
            Some(list) => items(&message[list]),
            None => std::slice::from_ref(message),
        };
        candidates.iter().filter(move |candidate| is_one(candidate))
    }

    pub(in crate::provider) fn any(&self, message: &Value) -> bool {
        self.all(message).next().is_some()
    }

    pub(in crate::provider) fn all_mut<'a>(
        &self,
        message: &'a mut Value,
    ) -> impl Iterator<Item = &'a mut Value> + use<'a> {
        let is_one = self.is_one;
        let candidates = match self.list {
            Some(list) => list_mut(message, list).map(Vec::as_mut_slice).unwrap_or_default(),
            None => std::slice::from_mut(message),
        };
        candidates.iter_mut().filter(move |candidate| is_one(candidate))
    }

    /// Removes those that `keep` refuses, and says whether anything is left of `message`.
    pub(in crate::provider) fn retain(
        &self,
        message: &mut Value,
        mut keep: impl FnMut(&mut Value) -> bool,
    ) -> bool {
        let Some(list) = self.list else { return !(self.is_one)(message) || keep(message) };
        let Some(blocks) = list_mut(message, list) else { return true };
        blocks.retain_mut(|block| !(self.is_one)(block) || keep(block));
        !blocks.is_empty()
    }

    pub(in crate::provider) fn id<'a>(&self, one: &'a Value) -> Option<&'a str> {
        one.pointer(self.holder)?[self.id].as_str()
    }

    /// What a call and its result have in common: the id, or else the name.
    pub(in crate::provider) fn key<'a>(&self, one: &'a Value) -> &'a str {
        let name = || one.pointer(self.holder).filter(|_| !self.holder.is_empty())?["name"].as_str();
        self.id(one).or_else(name).unwrap_or_default()
    }

    pub(in crate::provider) fn set_id(&self, one: &mut Value, id: &str) {
        if let Some(Value::Object(holder)) = one.pointer_mut(self.holder) {
            holder.insert(self.id.to_owned(), id.into());
        }
    }
}

impl Layout {
    /// The pointer from a call to its arguments.
    pub(in crate::provider) fn arguments_pointer(&self) -> String {
        let (Arguments::Text(field) | Arguments::Object(field)) = self.arguments;
        format!("{}/{field}", self.function)
    }

    /// The call as the model made it, and whether its arguments came as text.
    pub(in crate::provider) fn read_call(&self, call: &Value) -> ReadCall {
        let (name, arguments) = match call.get("custom").filter(|custom| custom.is_object()) {
            Some(custom) => (&custom["name"], custom.get("input")),
            None => (
                &call.pointer(self.function).unwrap_or(&Value::Null)["name"],
                call.pointer(&self.arguments_pointer()),
            ),
        };
        let (arguments, was_text) = match (arguments, self.arguments) {
            (None | Some(Value::Null), _) => ("{}".to_owned(), true),
            (Some(Value::String(text)), Arguments::Text(_)) => (text.clone(), true),
            // Some local servers send a value where text belongs.
            (Some(value), _) => (crate::json::to_text(value), false),
        };
        let mut read = ToolCall::new(name.as_str().unwrap_or_default(), arguments);
        read.id = self.calls.id(call).map(str::to_owned);
        read.incomplete = call["status"].as_str().is_some_and(|status| status != "completed");
        ReadCall { call: read, was_text }
    }

    /// Gives `call` an id that is legal and not in `taken`, and adds it there. `seed` tells this turn from others.
    pub(in crate::provider) fn mend_id(
        &self,
        call: &mut Value,
        taken: &mut foldhash::HashSet<String>,
        seed: &str,
    ) {
        let given = self.calls.id(call);
        if given.is_none() && self.id_is_optional {
            return;
        }
        if given.is_some_and(|id| self.id.takes(id) && taken.insert(id.to_owned())) {
            return;
        }
        for attempt in taken.len().. {
            let digest = Sha256::digest(format!("{attempt} {seed}"));
            // Mistral takes only nine letters and digits.
            let id = &data_encoding::BASE32_NOPAD.encode(&digest)[..9];
            if taken.insert(id.to_owned()) {
                return self.calls.set_id(call, id);
            }
        }
    }

    /// `name` as the provider takes it in a history.
    pub(super) fn legal_name<'a>(&self, name: &'a str) -> Cow<'a, str> {
        if self.name.takes(name) {
            return name.into();
        }
        if name.is_empty() {
            return "unnamed".into();
        }
        name.chars().map(|c| if self.name.allows(c) { c } else { '_' }).take(self.name.longest).collect()
    }

    /// Makes the name and the arguments of `call` such as the provider takes back.
    pub(in crate::provider) fn mend_function(&self, call: &mut Value) {
        let Some(Value::Object(function)) = call.pointer_mut(self.function) else { return };
        let name =
            self.legal_name(function.get("name").and_then(Value::as_str).unwrap_or_default()).into_owned();
        function.insert("name".to_owned(), name.into());
        let (field, mended) = match self.arguments {
            Arguments::Object(field) => match function.get(field) {
                Some(Value::Object(_)) => return,
                // Gemini leaves out the arguments of a call that has none.
                None if self.id_is_optional => return,
                _ => (field, json!({})),
            },
            // Ollama refuses a history with arguments that do not parse, such as those of a cut-off call.
            Arguments::Text(field) => match function.get(field) {
                Some(Value::String(text)) if serde_json::from_str::<Map<_, _>>(text).is_ok() => return,
                Some(object @ Value::Object(_)) => (field, object.to_string().into()),
                _ => (field, json!("{}")),
            },
        };
        function.insert(field.to_owned(), mended);
    }

    /// Whether the model wrote `message`, and not the user, the host or a tool.
    pub(in crate::provider) fn is_from_model(&self, message: &Value) -> bool {
        match (message["role"].as_str(), message["type"].as_str()) {
            (Some(role), _) => matches!(role, "assistant" | "model"),
            (None, Some(kind)) => !kind.ends_with("_output") && kind != "mcp_approval_response",
            (None, None) => self.calls.any(message),
        }
    }
}

pub(in crate::provider) struct ReadCall {
    pub(in crate::provider) call: ToolCall,
    /// If not, the arguments have been through a `Value`, which rounds large numbers.
    pub(in crate::provider) was_text: bool,
}

/// The list at `field`, if there is one. Indexing would add the field.
pub(in crate::provider) fn list_mut<'a>(parent: &'a mut Value, field: &str) -> Option<&'a mut Vec<Value>> {
    parent.get_mut(field)?.as_array_mut()
}
