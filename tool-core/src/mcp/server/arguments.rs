//! Carries arguments past rmcp as text.
//!
//! rmcp holds them as a `Value`, which rounds large integers, hides a repeated key and takes a hundred times the
//! memory. So a transport cuts them out of a message before rmcp reads it, and they travel in the request's
//! extensions.

use std::borrow::Cow;
use std::sync::Arc;

use rmcp::model::CallToolRequestParams;
use serde_json::Value;

use super::extension;
use super::hosted::Request;
use crate::{ToolError, codes, json};

/// A call's arguments, as the client wrote them.
#[derive(Clone)]
pub(super) struct Arguments {
    pub(super) text: Arc<str>,
    /// Whether rmcp read the message without them. If not, a handler in between may have changed rmcp's copy.
    pub(super) are_cut_out: bool,
}

impl Arguments {
    /// The arguments of `call`, on any transport.
    pub(super) fn text<'a>(
        call: &CallToolRequestParams,
        request: &'a Request,
    ) -> Result<Cow<'a, str>, ToolError> {
        let parsed = || match &call.arguments {
            Some(parsed) => serde_json::to_string(parsed).expect("an object can be written"),
            None => "{}".to_owned(),
        };
        let Some(Self { text, are_cut_out }) = extension(&request.extensions) else {
            return Ok(parsed().into());
        };
        if *are_cut_out {
            return Ok(Cow::Borrowed(text));
        }
        let as_received: Value = serde_json::from_str(text).unwrap_or_default();
        if as_received.as_object() == call.arguments.as_ref() {
            return Ok(Cow::Borrowed(text));
        }
        if json::same(text, &as_received.to_string()) {
            return Ok(parsed().into());
        }
        let why = "The arguments repeat a key or hold an integer beyond 64 bits, which this server cannot pass on \
                   exactly, so the tool did not run. Send each key once, and such a number as a string of its digits.";
        Err(ToolError::new(codes::MALFORMED_ARGUMENTS, why))
    }
}
