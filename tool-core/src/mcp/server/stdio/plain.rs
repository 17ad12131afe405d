//! Reads the two frequent requests directly.
//!
//! rmcp reads a message by trying each kind in turn, which takes longer than a small call. Whatever is at all unusual
//! is still left to it.

use rmcp::model::{
    CallToolRequest, CallToolRequestParams, ClientJsonRpcMessage, ClientRequest, GetExtensions, JsonObject,
    JsonRpcVersion2_0, ListToolsRequest, PaginatedRequestParams, RequestId, RequestMetaObject,
};
use serde::{Deserialize, Deserializer};

use crate::mcp::server::incoming::Incoming;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Plain<'a> {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    id: RequestId,
    method: &'a str,
    #[serde(default, deserialize_with = "not_null")]
    params: Option<Params>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Params {
    name: Option<String>,
    #[serde(default, deserialize_with = "not_null")]
    arguments: Option<JsonObject>,
    #[serde(rename = "_meta")]
    meta: Option<JsonObject>,
}

fn not_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(value: D) -> Result<Option<T>, D::Error> {
    T::deserialize(value).map(Some)
}

/// What rmcp would make of `incoming`, if that is a first call of a tool or a request for the first page of tools.
pub(super) fn read(incoming: &Incoming) -> Option<ClientJsonRpcMessage> {
    // serde would also take a list for a struct.
    if !incoming.is_request || incoming.has_odd_params {
        return None;
    }
    let Plain { id, method, mut params, .. } = serde_json::from_slice(&incoming.message).ok()?;
    let meta = params.as_mut().and_then(|params| params.meta.take());
    let mut request: ClientRequest = match (method, params) {
        ("tools/call", Some(Params { name: Some(name), arguments, .. })) => {
            let mut call = CallToolRequestParams::new(name);
            call.arguments = arguments;
            CallToolRequest::new(call).into()
        }
        ("tools/list", None) => ListToolsRequest::default().into(),
        ("tools/list", Some(_)) => ListToolsRequest::with_param(PaginatedRequestParams::default()).into(),
        _ => return None,
    };
    if let Some(meta) = meta {
        request.extensions_mut().insert(RequestMetaObject::from(meta));
    }
    Some(ClientJsonRpcMessage::request(request, id))
}
