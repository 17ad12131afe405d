//! Reads one message of a server, on any transport.
//!
//! rmcp drops a message that it cannot read, and the request that it answers would then wait for ever. Here every
//! response reaches its request, if only as an error.

use std::fmt::Display;

use futures_util::FutureExt;
use rmcp::RoleClient;
use rmcp::model::{CustomResult, ErrorData, RequestId, ServerJsonRpcMessage, ServerResult};
use rmcp::transport::Transport;
use rmcp::transport::async_rw::AsyncRwTransport;
use serde::Deserialize;
use serde_json::Value;
use tokio::io::AsyncRead;

use super::{listing, result};
use crate::json;

pub(super) const MAX_BYTES: usize = 16 << 20;
pub(super) const TOO_LARGE: &str = "a message is over 16 MiB";

/// `bytes` as text, with the replacement character for what is not UTF-8.
pub(super) fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// `None` for text that is no message, such as a line of a child's log.
pub(super) fn read(text: &str) -> Option<ServerJsonRpcMessage> {
    let text = text.trim_start_matches('\u{feff}');
    let parsed = serde_json::from_str(text).or_else(|_| serde_json::from_str(&without_lone_surrogates(text)));
    let mut message: Value = match parsed {
        Ok(message) => message,
        Err(error) => {
            let line = text.replace('\n', " ") + "\n";
            let id = response_id(line.as_bytes()).now_or_never().flatten()?;
            return Some(unreadable(id, error));
        }
    };
    message.get("jsonrpc")?;
    if message.get("method").is_some() {
        return serde_json::from_value(message).ok();
    }
    let id = RequestId::deserialize(&message["id"]).ok();
    // The numbers in the schemas of tools and forms must stay numbers.
    let has_schemas = ["tools", "inputRequests"].iter().any(|key| message["result"][key] != Value::Null);
    if (result::is_complete_call(&message["result"]) || !has_schemas)
        && may_be_rounded(&message)
        && let Ok(exact) = json::parse_unrounded(&without_lone_surrogates(text))
    {
        message = exact;
    }
    // Some servers write `"error": null` beside a result.
    if let Some(error) = json::take(&mut message, "error").filter(|error| !error.is_null()) {
        let error = ErrorData::deserialize(&error)
            .unwrap_or_else(|_| ErrorData::internal_error(error.to_string(), None));
        return Some(ServerJsonRpcMessage::error(error, id));
    }
    let (id, sent) = (id?, json::take(&mut message, "result").unwrap_or_default());
    // rmcp would try each kind of result in turn, on a copy.
    if result::is_complete_call(&sent) {
        return Some(ServerJsonRpcMessage::response(ServerResult::CustomResult(CustomResult(sent)), id));
    }
    Some(match serde_json::from_value(listing::preserve_page(sent)) {
        Ok(result) => ServerJsonRpcMessage::response(result, id),
        Err(error) => unreadable(id, error),
    })
}

/// Whether `value` has a number that may have been written as an integer of over 64 bits.
fn may_be_rounded(value: &Value) -> bool {
    match value {
        Value::Number(number) => {
            number.is_f64() && number.as_f64().is_some_and(|float| float.abs() >= i64::MAX as f64)
        }
        Value::Array(items) => items.iter().any(may_be_rounded),
        Value::Object(members) => members.values().any(may_be_rounded),
        _ => false,
    }
}

/// Stands for the response to the request `id`. An internal error says nothing of how far the request got.
pub(super) fn unreadable(id: RequestId, cause: impl Display) -> ServerJsonRpcMessage {
    let error = ErrorData::internal_error(format!("the server's answer cannot be read: {cause}"), None);
    ServerJsonRpcMessage::error(error, Some(id))
}

/// The id of `line`, if it is a response. It may be of any length, and its other members need not be valid.
pub(super) async fn response_id(line: impl AsyncRead + Send + Unpin) -> Option<RequestId> {
    // rmcp scans a line that is over its limit for the id, and gives an error with it.
    let mut scanner =
        AsyncRwTransport::<RoleClient, _, _>::new(line, tokio::io::sink()).with_max_line_length(1);
    match scanner.receive().await? {
        ServerJsonRpcMessage::Error(error) => error.id,
        _ => None,
    }
}

/// JSON allows half of a surrogate pair, which JavaScript writes when it cuts a text inside an emoji. Rust's strings
/// do not, so each becomes the replacement character.
fn without_lone_surrogates(text: &str) -> String {
    let escaped_unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let (mut mended, mut copied, mut at) = (String::new(), 0, 0);
    while at < text.len() {
        if text.as_bytes()[at] != b'\\' {
            at += 1;
            continue;
        }
        match (escaped_unit(at), escaped_unit(at + 6)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => at += 12,
            (Some(0xD800..=0xDFFF), _) => {
                mended += &text[copied..at];
                mended.push(char::REPLACEMENT_CHARACTER);
                at += 6;
                copied = at;
            }
            _ => at += 2,
        }
    }
    mended + &text[copied..]
}
