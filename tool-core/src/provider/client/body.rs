//! A request as it goes over HTTP.

use serde::Serialize;
use serde_json::json;

use super::address::fixed_path;
use crate::json::{self, Member};
use crate::provider::transport::unwritable;
use crate::provider::{Provider, ProviderError};

pub(super) struct Body {
    pub(super) text: String,
    /// The model, if it has left the text because it belongs in the address.
    pub(super) model: Option<String>,
}

impl Body {
    /// Only the top-level members change, so this works on the text and never copies the history into a `Value`.
    pub(super) fn write(
        provider: Provider,
        request: &impl Serialize,
        is_streamed: bool,
    ) -> Result<Self, ProviderError> {
        let written = serde_json::to_string(request).map_err(unwritable)?;
        if !written.starts_with('{') {
            return Err(ProviderError::not_an_object());
        }
        let is_model_in_address = fixed_path(provider).is_none();
        let mut body = Self { text: String::with_capacity(written.len() + 64), model: None };
        body.text.push('{');
        // Without this, a Chat stream has no token counts.
        let mut stream_options = (provider == Provider::OpenAiChat).then_some(r#"{"include_usage":true}"#);
        for Member { name, text } in json::members(&written) {
            match &*name {
                "stream" => {}
                "stream_options" => stream_options = Some(text).filter(|text| *text != "null"),
                "model" | "modelId" if is_model_in_address => body.model = serde_json::from_str(text).ok(),
                name => body.push(name, text),
            }
        }
        if is_streamed && !is_model_in_address {
            body.push("stream", "true");
            if let Some(options) = stream_options {
                body.push("stream_options", options);
            }
        }
        body.text.push('}');
        Ok(body)
    }

    fn push(&mut self, name: &str, value: &str) {
        if self.text != "{" {
            self.text.push(',');
        }
        self.text.extend([&json!(name).to_string(), ":", value]);
    }
}
