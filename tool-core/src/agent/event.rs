//! What a user interface is told while an agent runs.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::turn::{Slot, State, call_id};
use crate::provider::{Delta, Usage};
use crate::{Block, Outcome, PendingApproval, UnmentionedArgument, View};

/// One thing that happened in a run. As JSON it has a `type`, such as `call_start`, beside its fields.
///
/// Every call has one `CallStart` and then one `CallEnd`, also if it is refused. A pause may lie between them.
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
    /// The run stops until these calls are [answered](super::Conversation::answer).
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

/// What a person needs in order to answer a [`PendingApproval`]. It has no signature, so it cannot resume a call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ApprovalCard {
    /// What [`answer`](super::Conversation::answer) takes.
    pub id: String,
    /// The call's id.
    pub call_id: Option<String>,
    /// The tool's name.
    pub tool: String,
    /// The question.
    pub question: String,
    /// The arguments that the question does not show. Show them with it.
    pub unmentioned: Vec<UnmentionedArgument>,
    /// All of the arguments as JSON text, from which an edit starts.
    pub arguments: String,
    /// Whether it waits for an [external tool](crate::Tool::external)'s result, and not for a yes.
    pub awaits_result: bool,
    /// As [`PendingApproval::form`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub form: Option<serde_json::Value>,
    /// When it can no longer be answered, in milliseconds since 1970.
    pub expires_at_ms: u64,
}

impl From<&PendingApproval> for ApprovalCard {
    fn from(pending: &PendingApproval) -> Self {
        let expiry = pending.expires_at().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        Self {
            id: pending.id().to_owned(),
            call_id: pending.call_id().map(str::to_owned),
            tool: pending.tool().to_owned(),
            question: pending.question().to_owned(),
            unmentioned: pending.unmentioned(),
            arguments: pending.arguments().to_owned(),
            awaits_result: pending.awaits_result(),
            form: pending.form(),
            expires_at_ms: expiry.as_millis() as u64,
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
