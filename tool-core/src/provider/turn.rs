//! What a model says in one response, whole and in pieces.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Usage;
use crate::ToolCall;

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
    /// The id of the container in which Anthropic ran code, for [`Thread::keep_container`](super::Thread::keep_container).
    pub container: Option<String>,
}

impl Turn {
    /// A turn of which nothing has been read yet.
    pub(super) fn empty() -> Self {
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

    /// The turn as a stream would show it in the fewest pieces.
    pub(crate) fn deltas(&self) -> impl Iterator<Item = Delta> {
        let text = (!self.text.is_empty()).then(|| Delta::Text { text: self.text.clone() });
        let calls = self.calls.iter().enumerate().flat_map(|(index, call)| {
            [
                Delta::CallStart { index, id: call.id.clone(), name: call.name.clone() },
                Delta::CallArguments { index, text: call.arguments.clone() },
            ]
        });
        text.into_iter().chain(calls)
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
