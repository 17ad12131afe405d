//! A request that borrows its history.

use std::sync::Arc;

use serde::ser::{Serialize, SerializeMap, SerializeSeq, Serializer};
use serde_json::{Value, json};

use crate::View;
use crate::json::items;
use crate::provider::{Export, Provider};

/// What one step needs.
#[derive(Debug)]
#[non_exhaustive]
pub struct Prepared<'a> {
    /// The body to send.
    pub request: Request<'a>,
    /// Reads the response.
    pub export: Export,
    /// Runs the response's calls: the tools on offer, as far as the choice allows them.
    pub callable: View,
}

/// A request's body. Serialising it writes the history straight from its [`Thread`](super::Thread).
#[derive(Clone, Debug)]
pub struct Request<'a> {
    pub(super) fields: Arc<Value>,
    pub(super) messages: Messages<'a>,
}

#[derive(Clone, Debug)]
pub(super) struct Messages<'a> {
    pub(super) provider: Provider,
    pub(super) history: &'a [Value],
    /// Whether the model needs a turn of its own between results and the user's next message.
    pub(super) separates_results: bool,
}

impl Request<'_> {
    /// The object of all fields but the history: the settings, the tools and the choice.
    pub fn fields(&self) -> &Value {
        &self.fields
    }

    /// The same, to change for this request alone, as in asking for a stream.
    pub fn fields_mut(&mut self) -> &mut Value {
        Arc::make_mut(&mut self.fields)
    }

    /// The body as a value, which copies the history.
    pub fn to_value(&self) -> Value {
        serde_json::to_value(self).expect("a request is made of JSON values")
    }
}

impl Serialize for Request<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let history_field = self.messages.provider.history_field();
        let mut body = serializer.serialize_map(None)?;
        for (name, value) in self.fields.as_object().into_iter().flatten() {
            if name != history_field {
                body.serialize_entry(name, value)?;
            }
        }
        body.serialize_entry(history_field, &self.messages)?;
        body.end()
    }
}

impl Serialize for Messages<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let is_bedrock = self.provider == Provider::Bedrock;
        let results = &self.provider.wire().layout().results;
        let needs_separator = |earlier: &Value, later: &Value| {
            self.separates_results && results.any(earlier) && later["role"] == "user" && !results.any(later)
        };
        // Bedrock wants roles to alternate, but the user may speak twice, or straight after some results.
        let joins = |earlier: &Value, later: &Value| {
            is_bedrock && earlier["role"] == later["role"] && !needs_separator(earlier, later)
        };

        let mut list = serializer.serialize_seq(None)?;
        let mut previous = &Value::Null;
        for run in self.history.chunk_by(joins) {
            if needs_separator(previous, &run[0]) {
                // Several models refuse a blank one.
                let content = if is_bedrock { json!([{"text": "."}]) } else { json!(".") };
                list.serialize_element(&json!({"role": "assistant", "content": content}))?;
            }
            match run {
                [message] => list.serialize_element(message)?,
                _ => {
                    let content = run.iter().flat_map(|message| items(&message["content"])).collect();
                    list.serialize_element(&Joined { role: &run[0]["role"], content })?;
                }
            }
            previous = &run[run.len() - 1];
        }
        list.end()
    }
}

#[derive(serde::Serialize)]
struct Joined<'a> {
    role: &'a Value,
    content: Vec<&'a Value>,
}
