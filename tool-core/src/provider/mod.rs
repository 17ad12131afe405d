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

#[cfg(feature = "client")]
mod client;
mod dialect;
mod error;
mod export;
#[cfg(feature = "agent")]
pub(crate) mod messages;
#[cfg(feature = "agent")]
pub(crate) mod response;
mod stream;
mod target;
mod thread;
mod transport;
mod usage;
mod wire;

use serde::{Deserialize, Serialize};
use serde_json::Value;

#[cfg(feature = "client")]
pub use client::{Client, ClientBuilder, ClientError, Retry};
#[cfg(feature = "review")]
pub(crate) use dialect::why_not_strict;
pub use error::{ProviderError, ProviderErrorKind};
pub use export::{Export, NotStrict};
pub use stream::StreamReader;
pub use target::{Server, Target};
pub use thread::{Prepared, Request, Thread};
pub use transport::{Lending, SendError, Transport, lending};
pub use usage::Usage;

use crate::{Batch, Outcome, ToolCall};

/// A model API.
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
        if batch.pending().is_some() {
            Vec::new()
        } else {
            self.results_of(batch.calls().iter().zip(batch.outcomes()))
        }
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

/// What the model said in one response.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Turn {
    /// What to add to the history: the assistant's turn with its reasoning and signatures, as the provider takes it back.
    pub messages: Vec<Value>,
    /// Its text for the user.
    pub text: String,
    /// Its calls. Those of a turn that did not end well are marked [incomplete](ToolCall::incomplete).
    pub calls: Vec<ToolCall>,
    /// How it ended.
    pub ending: Ending,
    /// The tokens that it took.
    pub usage: Usage,
    /// The response's id, if it has one.
    pub id: Option<String>,
    /// Why it stopped, in the provider's own word, such as `max_tokens`.
    pub stop_reason: Option<String>,
    /// The id of the container in which Anthropic ran code, for [`Thread::keep_container`].
    pub container: Option<String>,
}

impl Turn {
    /// A turn of which nothing has been read yet.
    fn empty() -> Self {
        Self {
            messages: Vec::new(),
            text: String::new(),
            calls: Vec::new(),
            ending: Ending::CutOff,
            usage: Usage::default(),
            id: None,
            stop_reason: None,
            container: None,
        }
    }
}

/// How a turn ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Ending {
    /// The model finished.
    Complete,
    /// The provider paused a long turn, and goes on when it gets the history back.
    Paused,
    /// It hit a limit, or ended for a reason that is not known to be safe.
    CutOff,
    /// The model or a filter refused.
    Refused,
}

/// A piece of a turn that is still arriving. It is for showing progress: run only the calls of the [`Turn`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Delta {
    /// More text for the user.
    Text {
        /// The new text.
        text: String,
    },
    /// More of the model's reasoning, or of its summary.
    Reasoning {
        /// The new text.
        text: String,
    },
    /// A call begins.
    CallStart {
        /// Its position among the turn's calls, from 0.
        index: usize,
        /// The id that the provider gave it, if any.
        id: Option<String>,
        /// The tool's name.
        name: String,
    },
    /// More of a call's arguments, as the model writes them.
    CallArguments {
        /// The call's position.
        index: usize,
        /// The new piece of JSON text.
        text: String,
    },
}
