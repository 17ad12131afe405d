//! One definition for every model API: plain JSON in and out, so any HTTP client fits.
//!
//! ```
//! use serde_json::json;
//! use tool_core::provider::{Provider, ToolChoice};
//! # use tool_core::{Context, Registry, agent_tool, tools};
//! # /// Doubles a number.
//! # #[agent_tool(read_only)] async fn double(n: u32) -> u32 { n * 2 }
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let view = Registry::builder().tools(tools![double]).build()?.view(&Context::new());
//! let export = view.export(Provider::Anthropic);
//!
//! let mut request = json!({"model": "..", "max_tokens": 1024, "messages": [{"role": "user", "content": "Double 21."}]});
//! export.apply(&mut request, &ToolChoice::Auto)?;
//! assert_eq!(request["tools"][0]["name"], "double");
//!
//! let response = json!({"stop_reason": "tool_use", "content": [{"type": "tool_use", "id": "t1", "name": "double", "input": {"n": 21}}]});
//! let turn = export.read(&response)?;
//! let batch = view.call_batch(turn.calls).await;
//! let messages = Provider::Anthropic.results(&batch);
//! assert_eq!(messages[0]["content"][0]["content"], r#"{"ok":true,"result":42}"#);
//! # Ok(()) }
//! ```

mod boxed;
#[cfg(feature = "client")]
mod client;
mod dialect;
mod error;
mod export;
#[cfg(feature = "agent")]
pub(crate) mod messages;
mod name;
mod stream;
mod target;
mod thread;
pub(crate) mod transport;
mod turn;
mod usage;
mod wire;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use boxed::BoxedTransport;
#[cfg(feature = "client")]
pub use client::{Client, ClientBuilder, ClientError, Retry};
#[cfg(feature = "review")]
pub(crate) use dialect::why_not_strict;
pub use error::{ProviderError, ProviderErrorKind};
pub use export::{Export, NotStrict};
pub use name::UnknownProvider;
pub use stream::StreamReader;
pub use target::{Server, Target};
pub use thread::{Prepared, Request, Thread};
pub use transport::{Lending, SendError, Transport, lending};
pub use turn::{Delta, Ending, Turn};
pub use usage::Usage;

use crate::{Batch, Outcome, ToolCall};

/// A model API. It is displayed, parsed and saved under one name.
///
/// ```
/// use tool_core::provider::Provider;
///
/// assert_eq!("openai-chat".parse(), Ok(Provider::OpenAiChat));
/// assert_eq!(Provider::Anthropic.to_string(), "anthropic");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Provider {
    /// OpenAI Chat Completions, which Ollama, vLLM and llama.cpp serve too.
    #[serde(rename = "openai-chat")]
    OpenAiChat,
    /// OpenAI Responses.
    #[serde(rename = "openai-responses")]
    OpenAiResponses,
    /// Anthropic Messages.
    #[serde(rename = "anthropic")]
    Anthropic,
    /// Gemini `generateContent`.
    #[serde(rename = "gemini")]
    Gemini,
    /// Bedrock Converse.
    #[serde(rename = "bedrock")]
    Bedrock,
}

impl Provider {
    /// Every provider.
    pub const ALL: &[Self] =
        &[Self::OpenAiChat, Self::OpenAiResponses, Self::Anthropic, Self::Gemini, Self::Bedrock];

    /// The messages that answer a finished batch. They go straight after the [turn](Turn::messages).
    ///
    /// Every call gets one result, in order. While a batch is paused there are none, since no provider takes
    /// a part of them.
    pub fn results(self, batch: &Batch) -> Vec<Value> {
        self.results_of(answered_calls(batch))
    }

    /// As [`results`](Self::results), for calls that were run some other way.
    pub fn results_of<'a>(
        self,
        answered: impl IntoIterator<Item = (&'a ToolCall, &'a Outcome)>,
    ) -> Vec<Value> {
        self.results_for(Target::default(), answered)
    }

    fn results_for<'a>(
        self,
        target: Target,
        answered: impl IntoIterator<Item = (&'a ToolCall, &'a Outcome)>,
    ) -> Vec<Value> {
        let told: Vec<_> = answered.into_iter().map(|(call, outcome)| (call, outcome.for_model())).collect();
        let answered: Vec<_> = told.iter().map(|(call, outcome)| (*call, &**outcome)).collect();
        if answered.is_empty() { Vec::new() } else { self.wire().results(&answered, target) }
    }

    /// A message from the user.
    pub fn user_message(self, text: &str) -> Value {
        self.wire().user_message(text)
    }

    /// The field of a request that holds the conversation.
    pub fn history_field(self) -> &'static str {
        match self {
            Self::OpenAiResponses => "input",
            Self::Gemini => "contents",
            Self::OpenAiChat | Self::Anthropic | Self::Bedrock => "messages",
        }
    }
}

/// Each call of `batch` with its outcome, or none while it is paused.
fn answered_calls(batch: &Batch) -> impl Iterator<Item = (&ToolCall, &Outcome)> {
    let calls = if batch.pending().is_some() { &[] } else { batch.calls() };
    calls.iter().zip(batch.outcomes())
}

/// Whether, and which, tool the model must call.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// It must call some tool.
    Required,
    /// It must call none.
    None,
    /// It must call this one.
    Tool(String),
}
