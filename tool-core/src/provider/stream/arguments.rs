//! Keeps arguments exact where a response holds them as JSON values.
//!
//! A `Value` rounds long numbers, drops repeated keys and cannot hold broken JSON. So the text that the model
//! wrote travels beside the assembled response.

use serde_json::{Value, json};

use crate::{ToolCall, json};

/// The arguments of a turn's calls, in order.
#[derive(Default)]
pub(in crate::provider) struct WrittenArguments(Vec<Written>);

struct Written {
    /// The text of the value that stands in the response.
    in_response: String,
    by_model: String,
}

impl WrittenArguments {
    /// Records the next call's text, and gives the value to put in the response.
    pub(in crate::provider) fn add(&mut self, by_model: String) -> Value {
        let value = object_of(&by_model);
        let in_response = value.to_string();
        // A call without arguments may bring no text.
        let by_model = if by_model.trim_ascii().is_empty() { in_response.clone() } else { by_model };
        self.0.push(Written { in_response, by_model });
        value
    }

    pub(in crate::provider) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Gives each call its own text back, where the value lost something of it.
    pub(in crate::provider) fn restore(&self, calls: &mut [ToolCall]) {
        // From the end, since a turn may leave out calls that came before a change of model.
        let mut all_written = self.0.iter().rev();
        for call in calls.iter_mut().rev() {
            // A call that came without arguments has no text, and must not use up those of the others.
            let mut rest = all_written.clone();
            let Some(written) = rest.find(|written| written.in_response == call.arguments) else { continue };
            all_written = rest;
            if written.by_model != call.arguments && !json::same(&written.by_model, &call.arguments) {
                call.arguments.clone_from(&written.by_model);
            }
        }
    }
}

/// The object that `text` spells, or else an empty one, as providers take back nothing else.
pub(super) fn object_of(text: &str) -> Value {
    json::parse(text).ok().filter(Value::is_object).unwrap_or_else(|| json!({}))
}
