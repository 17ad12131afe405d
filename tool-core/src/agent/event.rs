//! What a user interface is told while an agent runs.

use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::ApprovalCard;
use super::turn::{OpenTurn, Slot, State, call_id};
use crate::provider::{Delta, Usage};
use crate::{Block, Outcome, View};

/// One thing that happened in a run. As JSON it has a `type`, such as `call_start`, beside its fields.
///
/// Every call has one `CallStart` and then one `CallEnd`, also if it is refused. A pause may lie between them.
/// Some models number each turn's calls anew, so an event is about the latest call with its id.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A request is being sent. If the last one gave no `Usage`, it failed, and its text and drafts are void.
    Request {
        /// The [step's number](super::Step::number).
        step: usize,
    },
    /// More of the model's text.
    Text {
        /// The new text.
        text: String,
    },
    /// More of the model's reasoning, or of its summary.
    Reasoning {
        /// The new text.
        text: String,
    },
    /// The model is writing a call.
    CallDraft {
        /// The provider's id for the call, or ours where it gives none.
        call_id: String,
        /// The tool's name.
        tool: String,
        /// More of the arguments' JSON text. The first piece is empty.
        text: String,
    },
    /// A response has been read.
    Usage {
        /// The tokens that it took.
        usage: Usage,
    },
    /// A call's turn has come, or it is asked about.
    CallStart {
        /// As in `CallDraft`.
        call_id: String,
        /// The tool's name.
        tool: String,
        /// The arguments as the model wrote them, which may not be valid JSON.
        arguments: String,
    },
    /// A running tool has [reported](crate::Context::report).
    Progress {
        /// As in `CallDraft`.
        call_id: String,
        /// The work done so far.
        done: f64,
        /// The work in all, if it is known.
        total: Option<f64>,
        /// What is happening.
        message: Option<String>,
    },
    /// A call has its outcome.
    CallEnd {
        /// As in `CallDraft`.
        call_id: String,
        /// The tool's name.
        tool: String,
        /// What came of it.
        result: CallResult,
    },
    /// The run stops until these calls are [answered](super::Conversation::answer). It is sent again if an answer is
    /// refused, with the [problem](ApprovalCard::problem) on that call's card.
    Paused {
        /// In call order.
        waiting: Vec<ApprovalCard>,
    },
}

/// An [`Outcome`], for showing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CallResult {
    /// The error's code, or `None` for a success.
    pub code: Option<String>,
    /// What the model reads: [`Outcome::json`].
    pub text: String,
    /// The blocks of a tool that returns content.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blocks: Vec<Block>,
    /// The error's [message for the user](crate::ToolError::user_message).
    pub user_message: Option<String>,
    /// As [`Outcome::edited_arguments`].
    pub edited_arguments: Option<String>,
}

impl From<&Outcome> for CallResult {
    fn from(outcome: &Outcome) -> Self {
        Self {
            code: outcome.code().map(str::to_owned),
            text: outcome.json().to_owned(),
            blocks: outcome.content().map(|content| content.blocks().to_vec()).unwrap_or_default(),
            user_message: outcome.error().and_then(|error| error.get_user_message()).map(str::to_owned),
            edited_arguments: outcome.edited_arguments().map(str::to_owned),
        }
    }
}

/// Tells the host's listener. Without one, no event is made.
#[derive(Clone, Default)]
pub(super) struct Events(pub(super) Option<Arc<dyn Fn(Event) + Send + Sync>>);

impl Events {
    pub(super) fn emit(&self, event: impl FnOnce() -> Event) {
        if let Some(listener) = &self.0 {
            listener(event());
        }
    }

    /// Passes on the pieces of the response to the conversation's request number `request`.
    pub(super) fn of_deltas(&self, request: u64) -> impl FnMut(Delta) {
        let mut calls = HashMap::new();
        move |delta| {
            let (index, text) = match delta {
                Delta::Text { text } => return self.emit(|| Event::Text { text }),
                Delta::Reasoning { text } => return self.emit(|| Event::Reasoning { text }),
                Delta::CallStart { index, id, name } => {
                    calls.insert(index, (call_id(id.as_deref(), request, index), name));
                    (index, String::new())
                }
                Delta::CallArguments { index, text } => (index, text),
            };
            if let Some((call_id, tool)) = calls.get(&index) {
                self.emit(|| Event::CallDraft { call_id: call_id.clone(), tool: tool.clone(), text });
            }
        }
    }

    pub(super) fn call_started(&self, Slot { call, id, .. }: &Slot) {
        self.emit(|| Event::CallStart {
            call_id: id.clone(),
            tool: call.name.clone(),
            arguments: call.arguments.clone(),
        });
    }

    /// Says nothing of a turn in which no call waits.
    pub(super) fn paused(&self, turn: &OpenTurn) {
        if !turn.waiting().is_empty() {
            self.emit(|| Event::Paused { waiting: turn.cards().collect() });
        }
    }

    /// Says nothing of a call that is not done.
    pub(super) fn call_ended(&self, Slot { call, id, state }: &Slot) {
        if let State::Done(outcome) = state {
            self.emit(|| Event::CallEnd {
                call_id: id.clone(),
                tool: call.name.clone(),
                result: outcome.into(),
            });
        }
    }

    /// `view`, with a call's progress also passed on until the guard is dropped. A tool can outlive its call.
    pub(super) fn with_progress(&self, view: View, call_id: String) -> (View, Option<DropGuard>) {
        let Some(listener) = self.0.clone() else { return (view, None) };
        let (host, ended) = (view.context().clone(), CancellationToken::new());
        let guard = ended.clone().drop_guard();
        let context = host.clone().on_progress(move |progress| {
            if !ended.is_cancelled() {
                let (call_id, message) = (call_id.clone(), progress.message.clone());
                listener(Event::Progress { call_id, done: progress.done, total: progress.total, message });
            }
            host.report(progress);
        });
        (view.with_context(context), Some(guard))
    }
}
