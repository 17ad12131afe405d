//! Looks over a client's message before rmcp reads it, and cuts a call's [`Arguments`] out.

use std::borrow::Cow;
use std::ops::Range;

use jiter::{Jiter, Peek};
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, GetExtensions, JsonObject,
    ListToolsRequest, PaginatedRequestParams, RequestId, RequestMetaObject,
};
use serde::de::DeserializeOwned;

use super::Server;
use super::arguments::Arguments;

/// A client's message.
pub(super) struct Incoming {
    /// As it was sent.
    message: Vec<u8>,
    outline: Outline,
    pub(super) arguments: Option<Arguments>,
    /// What rmcp is to see in place of the arguments.
    stand_in: Option<JsonObject>,
}

/// A first call of a tool or a request for the first page of tools, with nothing else in it.
pub(super) struct PlainRequest {
    pub(super) id: RequestId,
    pub(super) request: ClientRequest,
    pub(super) meta: Option<RequestMetaObject>,
}

impl PlainRequest {
    pub(super) fn attach(&mut self, extension: impl Clone + Send + Sync + 'static) {
        self.request.extensions_mut().insert(extension);
    }

    pub(super) fn into_message(mut self) -> ClientJsonRpcMessage {
        if let Some(meta) = self.meta.take() {
            self.attach(meta);
        }
        ClientJsonRpcMessage::request(self.request, self.id)
    }
}

impl Server {
    /// Finds a call's arguments in `message`. All else is left for rmcp to judge, malformed messages too.
    pub(super) fn prepare(&self, message: Vec<u8>) -> Incoming {
        let text = simdutf8::basic::from_utf8(&message).unwrap_or_default();
        let outline = Outline::of(text).unwrap_or_default();
        let (mut arguments, mut stand_in) = (None, None);
        if let (Some(tool), Some(place)) = (outline.tool(), &outline.arguments) {
            match &text[place.clone()] {
                // Clients in Go, Java and C# write this for no arguments, and rmcp refuses it.
                "null" => stand_in = Some(JsonObject::new()),
                object if object.starts_with('{') => {
                    let are_cut_out = self.takes_text(tool);
                    arguments = Some(Arguments { text: object.into(), are_cut_out });
                    stand_in = are_cut_out.then(|| self.arguments_in_headers(tool, object));
                }
                _ => {}
            }
        }
        Incoming { message, outline, arguments, stand_in }
    }

    /// Why `incoming` is too large for rmcp to read, if it is.
    pub(super) fn check_values(&self, incoming: &Incoming) -> Result<(), String> {
        let limit = self.limits.values;
        if incoming.count_values_over(limit).is_some() {
            return Err(format!("The message has more than {limit} JSON values."));
        }
        Ok(())
    }

    /// A hosted handler's tools need their arguments from rmcp.
    fn takes_text(&self, tool: &str) -> bool {
        self.carries_text && (self.handlers.is_none() || self.has_tool(tool))
    }
}

impl Incoming {
    /// Whether it demands a response.
    #[cfg(feature = "mcp-http")]
    pub(super) fn is_request(&self) -> bool {
        self.outline.id.is_some() && self.outline.method.is_some()
    }

    /// Whether it opens a stream of notifications, which has no end of its own.
    #[cfg(feature = "mcp-http")]
    pub(super) fn is_subscription(&self) -> bool {
        self.outline.method == Some(Method::Listen)
    }

    /// The tool that it calls.
    #[cfg(feature = "mcp-http")]
    pub(super) fn tool(&self) -> Option<&str> {
        self.outline.tool()
    }

    /// The text of its `_meta`.
    #[cfg(feature = "mcp-http")]
    pub(super) fn meta(&self) -> Option<&str> {
        str::from_utf8(&self.message[self.outline.meta.clone()?]).ok()
    }

    /// How many values rmcp has to read, if that is over `limit`.
    pub(super) fn count_values_over(&self, limit: usize) -> Option<usize> {
        let cut_out =
            self.outline.arguments.as_ref().filter(|_| self.stand_in.is_some()).map_or(0, Range::len);
        // Each value takes a byte at least, so a short message needs no count.
        let may_be_over = self.message.len() - cut_out > limit;
        may_be_over.then(|| count_values(&self.for_rmcp())).filter(|count| *count > limit)
    }

    /// The message for rmcp to read, with its arguments cut out.
    pub(super) fn for_rmcp(&self) -> Cow<'_, [u8]> {
        let (Some(stand_in), Some(place)) = (&self.stand_in, &self.outline.arguments) else {
            return Cow::Borrowed(&self.message);
        };
        let stand_in = serde_json::to_vec(stand_in).expect("an object can be written");
        [&self.message[..place.start], &stand_in, &self.message[place.end..]].concat().into()
    }

    /// What rmcp would make of it, if it is plain. rmcp reads a message by trying each kind in turn, which takes
    /// longer than a small call.
    pub(super) fn plain(&self) -> Option<PlainRequest> {
        let outline = &self.outline;
        if outline.is_unusual || !outline.has_version {
            return None;
        }
        let request = match (outline.method?, &outline.name, &outline.arguments) {
            (Method::CallTool, Some(name), arguments) => {
                let mut call = CallToolRequestParams::new(name.clone());
                call.arguments = match (&self.stand_in, arguments) {
                    (None, Some(place)) => Some(self.read(place)?),
                    (stand_in, _) => stand_in.clone(),
                };
                CallToolRequest::new(call).into()
            }
            (Method::ListTools, None, None) if outline.has_params => {
                ListToolsRequest::with_param(PaginatedRequestParams::default()).into()
            }
            (Method::ListTools, None, None) => ListToolsRequest::default().into(),
            _ => return None,
        };
        let meta = match &outline.meta {
            Some(place) => Some(self.read(place)?),
            None => None,
        };
        Some(PlainRequest { id: self.read(outline.id.as_ref()?)?, request, meta })
    }

    fn read<T: DeserializeOwned>(&self, place: &Range<usize>) -> Option<T> {
        serde_json::from_slice(&self.message[place.clone()]).ok()
    }
}

/// What a transport needs to know of a message, found in one pass. A range is where that member's value is.
#[derive(Default)]
struct Outline {
    /// Whether it says that it is JSON-RPC 2.0.
    has_version: bool,
    id: Option<Range<usize>>,
    method: Option<Method>,
    has_params: bool,
    name: Option<String>,
    arguments: Option<Range<usize>>,
    meta: Option<Range<usize>>,
    /// Whether it has any other member, one of these twice or of the wrong type, or text after its end.
    is_unusual: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    CallTool,
    ListTools,
    Listen,
    Other,
}

impl Outline {
    /// `None` if `message` is no JSON object.
    fn of(message: &str) -> Option<Self> {
        let (mut outline, mut json) = (Self::default(), Jiter::new(message.as_bytes()));
        let mut key = json.next_object().ok()?;
        while let Some(name) = key {
            let is_unusual = match name {
                "jsonrpc" => {
                    let is_known = &message[skip(&mut json)?] == r#""2.0""#;
                    std::mem::replace(&mut outline.has_version, true) || !is_known
                }
                "id" => outline.id.replace(skip(&mut json)?).is_some(),
                "method" => outline.method.replace(Method::named(json.next_str().ok()?)).is_some(),
                "params" => {
                    outline.read_params(&mut json)?;
                    std::mem::replace(&mut outline.has_params, true)
                }
                _ => {
                    skip(&mut json)?;
                    true
                }
            };
            outline.is_unusual |= is_unusual;
            key = json.next_key().ok()?;
        }
        outline.is_unusual |= json.finish().is_err();
        Some(outline)
    }

    fn read_params(&mut self, json: &mut Jiter<'_>) -> Option<()> {
        if json.peek().ok()? != Peek::Object {
            self.is_unusual = true;
            return json.next_skip().ok();
        }
        let mut key = json.known_object().ok()?;
        while let Some(name) = key {
            let is_name = name == "name";
            self.is_unusual |= match name {
                "arguments" => self.arguments.replace(skip(json)?).is_some(),
                "_meta" => self.meta.replace(skip(json)?).is_some(),
                _ => {
                    if is_name && json.peek().ok()? == Peek::String {
                        self.name.replace(json.known_str().ok()?.to_owned()).is_some()
                    } else {
                        skip(json)?;
                        true
                    }
                }
            };
            key = json.next_key().ok()?;
        }
        Some(())
    }

    fn tool(&self) -> Option<&str> {
        self.name.as_deref().filter(|_| self.method == Some(Method::CallTool))
    }
}

impl Method {
    fn named(name: &str) -> Self {
        match name {
            "tools/call" => Self::CallTool,
            "tools/list" => Self::ListTools,
            "subscriptions/listen" => Self::Listen,
            _ => Self::Other,
        }
    }
}

/// Passes over the next value, and gives its place.
fn skip(json: &mut Jiter<'_>) -> Option<Range<usize>> {
    let kind = json.peek().ok()?;
    let start = json.current_index();
    json.known_skip(kind).ok()?;
    Some(start..json.current_index())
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
