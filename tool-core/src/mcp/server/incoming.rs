//! Looks over a client's message before rmcp reads it, and cuts a call's [`Arguments`] out.

use std::ops::Range;

use jiter::{Jiter, Peek};
use rmcp::model::JsonObject;
use serde_json::Value;

use super::Server;
use super::arguments::Arguments;

/// A client's message, made ready for rmcp.
#[cfg_attr(not(feature = "mcp-http"), expect(dead_code))]
pub(super) struct Incoming {
    /// What rmcp is to read.
    pub(super) message: Vec<u8>,
    pub(super) arguments: Option<Arguments>,
    /// Whether it demands a response.
    pub(super) is_request: bool,
    /// Whether it opens a stream of notifications, which has no end of its own.
    pub(super) is_subscription: bool,
    /// Whether its parameters are anything but an object.
    pub(super) has_odd_params: bool,
    /// The tool that it calls.
    pub(super) tool: Option<String>,
}

impl Server {
    /// Cuts a call's arguments out of `message`. All else is left for rmcp to judge, malformed messages too.
    pub(super) fn prepare(&self, message: Vec<u8>) -> Incoming {
        let text = simdutf8::basic::from_utf8(&message).unwrap_or_default();
        let outline = Outline::of(text).unwrap_or_default();
        let is_call = outline.method.as_deref() == Some("tools/call");
        let mut incoming = Incoming {
            message: Vec::new(),
            arguments: None,
            is_request: outline.has_id && outline.method.is_some(),
            is_subscription: outline.method.as_deref() == Some("subscriptions/listen"),
            has_odd_params: outline.has_odd_params,
            tool: outline.name.filter(|_| is_call),
        };
        let (Some(tool), Some(place)) = (&incoming.tool, outline.arguments) else {
            return Incoming { message, ..incoming };
        };
        let stand_in = match &text[place.clone()] {
            // Clients in Go, Java and C# write this for no arguments, and rmcp refuses it.
            "null" => Some(JsonObject::new()),
            object if object.starts_with('{') => {
                let are_cut_out = self.takes_text(tool);
                incoming.arguments = Some(Arguments { text: object.into(), are_cut_out });
                are_cut_out.then(|| self.arguments_in_headers(tool, object))
            }
            _ => None,
        };
        incoming.message = match stand_in {
            Some(stand_in) => {
                [&text[..place.start], &Value::Object(stand_in).to_string(), &text[place.end..]]
                    .concat()
                    .into()
            }
            None => message,
        };
        incoming
    }

    /// Why `message` is too large for rmcp to read, if it is.
    pub(super) fn check_values(&self, message: &[u8]) -> Result<(), String> {
        let limit = self.limits.values;
        if message.len() > limit && count_values(message) > limit {
            return Err(format!("The message has more than {limit} JSON values."));
        }
        Ok(())
    }

    /// A hosted handler's tools need their arguments from rmcp.
    fn takes_text(&self, tool: &str) -> bool {
        self.carries_text && (self.handlers.is_none() || self.has_tool(tool))
    }
}

/// What a transport needs to know of a message, found in one pass.
#[derive(Default)]
struct Outline {
    has_id: bool,
    method: Option<String>,
    has_odd_params: bool,
    name: Option<String>,
    /// Where they are in the message.
    arguments: Option<Range<usize>>,
}

impl Outline {
    /// `None` if `message` is no JSON object.
    fn of(message: &str) -> Option<Self> {
        let (mut outline, mut json) = (Self::default(), Jiter::new(message.as_bytes()));
        let mut key = json.next_object().ok()?;
        while let Some(name) = key {
            match name {
                "id" => {
                    outline.has_id = true;
                    json.next_skip().ok()?;
                }
                "method" => outline.method = Some(json.next_str().ok()?.to_owned()),
                "params" => outline.read_params(&mut json)?,
                _ => json.next_skip().ok()?,
            }
            key = json.next_key().ok()?;
        }
        Some(outline)
    }

    fn read_params(&mut self, json: &mut Jiter<'_>) -> Option<()> {
        if json.peek().ok()? != Peek::Object {
            self.has_odd_params = true;
            return json.next_skip().ok();
        }
        let mut key = json.known_object().ok()?;
        while let Some(name) = key {
            let (is_name, is_arguments) = (name == "name", name == "arguments");
            let kind = json.peek().ok()?;
            let start = json.current_index();
            if is_name && kind == Peek::String {
                self.name = Some(json.known_str().ok()?.to_owned());
            } else {
                json.known_skip(kind).ok()?;
            }
            if is_arguments {
                self.arguments = Some(start..json.current_index());
            }
            key = json.next_key().ok()?;
        }
        Some(())
    }
}

/// Counts without parsing, since rmcp also builds the values of a message that turns out to be malformed.
fn count_values(message: &[u8]) -> usize {
    let (mut bytes, mut is_in_string, mut count) = (message.iter(), false, 1);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_in_string = !is_in_string,
            b',' | b'[' | b'{' if !is_in_string => count += 1,
            _ => {}
        }
    }
    count
}
