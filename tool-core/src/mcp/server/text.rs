//! Carries arguments and results past rmcp as text.
//!
//! rmcp holds both as a `Value`, which rounds large integers, hides a repeated key and takes a hundred times the
//! memory. So a transport cuts the arguments out of a message before rmcp reads it, and they travel in the request's
//! extensions. A response has no extensions, and a session may replay it later. So a result travels inside it as a
//! string, which the transport turns back into JSON once rmcp has written the message.

use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock};

use rmcp::model::{CallToolRequestParams, JsonObject};
use serde_json::Value;

use super::Server;
use super::hosted::Request;
use crate::json;

/// The one key of an object that holds a result as a string. It is random and never sent, so nothing else is taken
/// for one. A bare string would not do: for an older client, rmcp turns all but an object into a text block.
static MARK: LazyLock<String> = LazyLock::new(|| format!("{:016x}", RandomState::new().hash_one(())));

/// A call's arguments, as the client wrote them.
#[derive(Clone)]
pub(super) struct Arguments(Arc<str>);

impl Arguments {
    pub(super) fn of(request: &Request) -> Option<&Self> {
        let found = request.extensions.get::<Self>();
        #[cfg(feature = "mcp-http")]
        let found = found.or_else(|| request.extensions.get::<http::request::Parts>()?.extensions.get());
        found
    }

    /// The arguments of `call`, on any transport.
    pub(super) fn text<'a>(call: &CallToolRequestParams, request: &'a Request) -> Cow<'a, str> {
        match (Self::of(request), &call.arguments) {
            (Some(Self(text)), _) => Cow::Borrowed(text),
            (None, Some(parsed)) => serde_json::to_string(parsed).expect("an object can be written").into(),
            (None, None) => "{}".into(),
        }
    }
}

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
    /// The tool that it calls.
    pub(super) tool: Option<String>,
}

impl Server {
    /// Cuts a call's arguments out of `message`. All else is left for rmcp to judge, malformed messages too.
    pub(super) fn prepare(&self, message: Vec<u8>) -> Incoming {
        let text = str::from_utf8(&message).unwrap_or_default();
        let [id, method, params] = pick(text, ["id", "method", "params"]);
        let is_request = id.is_some() && method.is_some();
        let method = method.and_then(string).unwrap_or_default();
        let (is_call, is_subscription) = (method == "tools/call", method == "subscriptions/listen");
        let [name, written] = pick(params.filter(|_| is_call).unwrap_or_default(), ["name", "arguments"]);
        let mut incoming = Incoming {
            message: Vec::new(),
            arguments: None,
            is_request,
            is_subscription,
            tool: name.and_then(string),
        };
        let stand_in = match (&incoming.tool, written) {
            // Clients in Go, Java and C# write this for no arguments, and rmcp refuses it.
            (Some(_), Some(null @ "null")) => Some((null, JsonObject::new())),
            (Some(tool), Some(object)) if object.starts_with('{') && self.takes_text(tool) => {
                incoming.arguments = Some(Arguments(object.into()));
                Some((object, self.arguments_in_headers(tool, object)))
            }
            _ => None,
        };
        incoming.message = match stand_in {
            Some((written, stand_in)) => {
                let start = written.as_ptr().addr() - text.as_ptr().addr();
                format!("{}{}{}", &text[..start], Value::Object(stand_in), &text[start + written.len()..])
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

    /// `result` as structured content.
    pub(super) fn structured(&self, result: &crate::Outcome) -> Value {
        if self.carries_text {
            serde_json::json!({ MARK.as_str(): result.json() })
        } else {
            result.to_value()
        }
    }

    /// A hosted handler's tools need their arguments from rmcp.
    fn takes_text(&self, tool: &str) -> bool {
        self.carries_text && (self.handlers.is_none() || self.has_tool(tool))
    }

    /// The arguments that an HTTP client repeats in headers. rmcp compares the two, so it must still see these.
    fn arguments_in_headers(&self, tool: &str, arguments: &str) -> JsonObject {
        match rmcp::ServerHandler::get_tool(self, tool) {
            Some(tool) => in_headers(tool.input_schema.get("properties"), arguments),
            None => JsonObject::new(),
        }
    }
}

/// The value of each of `names` in `object`. If one is repeated, none is given.
fn pick<'a, const N: usize>(object: &'a str, names: [&str; N]) -> [Option<&'a str>; N] {
    let mut values = [None; N];
    for member in json::members(object) {
        if let Some(position) = names.iter().position(|name| *name == member.name)
            && values[position].replace(member.text).is_some()
        {
            return [None; N];
        }
    }
    values
}

fn string(text: &str) -> Option<String> {
    serde_json::from_str(text).ok()
}

fn in_headers(properties: Option<&Value>, object: &str) -> JsonObject {
    let mut kept = JsonObject::new();
    let Some(properties) = properties.filter(|properties| names_a_header(properties)) else { return kept };
    for member in json::members(object) {
        let Some(schema) = properties.get(&*member.name) else { continue };
        if member.text.starts_with('{') {
            kept.insert(member.name.into(), in_headers(schema.get("properties"), member.text).into());
        } else if schema.get("x-mcp-header").is_some() && !member.text.starts_with('[') {
            kept.insert(member.name.into(), serde_json::from_str(member.text).unwrap_or_default());
        }
    }
    kept
}

fn names_a_header(properties: &Value) -> bool {
    let mut schemas = properties.as_object().into_iter().flat_map(JsonObject::values);
    schemas.any(|schema| {
        schema.get("x-mcp-header").is_some() || schema.get("properties").is_some_and(names_a_header)
    })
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

/// `written`, one message or event, with its result as JSON again. `None` if it carries no result as a string.
pub(super) fn restore_result(written: &[u8]) -> Option<Vec<u8>> {
    let written = str::from_utf8(written).ok()?;
    let (before, rest) = written.split_once(MARK.as_str())?;
    let (before, rest) = (before.strip_suffix("{\"")?, rest.strip_prefix("\":")?);
    let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
    let carried = strings.next()?.ok()?;
    // In JSON a line break is only white space, but it would end a line or an event.
    let result = carried.replace(['\n', '\r'], " ");
    Some([before, &result, rest[strings.byte_offset()..].strip_prefix('}')?].concat().into())
}
