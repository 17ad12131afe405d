//! A conversation in one form for all providers, for showing.

use serde::{Deserialize, Serialize};

use super::turn::{OpenTurn, State, call_id};
use super::{ApprovalCard, CallResult, Conversation};
use crate::provider::messages::{Author, Call, Message, Output};
use crate::{Decision, codes, json};

/// One item of a [transcript](Conversation::transcript). As JSON it has a `type`, such as `user`, beside its fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(
    clippy::large_enum_variant,
    reason = "a box would keep one pattern from matching a call and its status"
)]
pub enum Entry {
    /// What the user wrote.
    User {
        /// The message's text.
        text: String,
    },
    /// What the model wrote, without its reasoning.
    Assistant {
        /// The message's text.
        text: String,
    },
    /// A call that the model made.
    Call {
        /// The provider's id for the call, or ours where it gives none.
        call_id: String,
        /// The tool's name.
        tool: String,
        /// The arguments as the model wrote them.
        arguments: String,
        /// How far it has come.
        status: CallStatus,
    },
}

/// How far a call has come. As JSON it has a `type`, such as `done`, beside its fields.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum CallStatus {
    /// It has no result yet, and nothing is asked about it.
    Queued,
    /// It waits for an [answer](Conversation::answer).
    Waiting {
        /// What to ask.
        card: ApprovalCard,
    },
    /// It has its answer, which takes effect when the agent runs again.
    Answered {
        /// What was asked.
        card: ApprovalCard,
        /// Whether the answer is no.
        is_declined: bool,
        /// The arguments that the answer puts in place of the model's, as JSON text.
        edited_arguments: Option<String>,
    },
    /// It has its result.
    Done {
        /// Once its turn has ended, this is what the model was told in text: no blocks, and no message for the user.
        result: CallResult,
    },
}

impl Entry {
    /// The result, if this is a call that has one.
    pub fn result(&self) -> Option<&CallResult> {
        match self {
            Self::Call { status: CallStatus::Done { result }, .. } => Some(result),
            _ => None,
        }
    }
}

impl Conversation {
    /// All that was said and done, including a paused turn, in one form for all providers. It leaves out system
    /// messages, the agent's own reminders to the model, reasoning and media.
    ///
    /// ```
    /// use serde_json::json;
    /// use tool_core::agent::Conversation;
    /// use tool_core::provider::Provider;
    ///
    /// let mut conversation = Conversation::for_model(Provider::Gemini, "my-model");
    /// conversation.say("Hello");
    /// assert_eq!(json!(conversation.transcript()), json!([{"type": "user", "text": "Hello"}]));
    /// ```
    pub fn transcript(&self) -> Vec<Entry> {
        let responses = self.requests.saturating_sub(self.turn.is_some().into());
        let mut transcript = entries(self.thread.read_history(), responses);
        if let Some(turn) = &self.turn {
            // The turn's own `text` is not in a save of version 1.
            let text: String =
                self.provider().read_history(&turn.messages).into_iter().map(|own| own.text).collect();
            transcript.extend((!text.is_empty()).then_some(Entry::Assistant { text }));
            transcript.extend(open_calls(turn));
            transcript.extend(entries(self.provider().read_history(&turn.said), 0));
        }
        transcript
    }
}

/// The entries of a history whose last turn of the model is the last of `responses` that the conversation has read.
pub(super) fn entries(messages: Vec<Message>, responses: u64) -> Vec<Entry> {
    // Counted from the end, so that a call without an id keeps ours when the start of the history is trimmed.
    let mut turns_left = messages.iter().filter(|message| message.author == Author::Model).count() as u64;
    let mut entries = Vec::new();
    for Message { author, text, calls, .. } in messages {
        match author {
            Author::System | Author::Library => {}
            _ if text.is_empty() => {}
            Author::Model => entries.push(Entry::Assistant { text }),
            Author::User | Author::Tool => entries.push(Entry::User { text }),
        }
        for (index, Call { call, output }) in calls.into_iter().enumerate() {
            let call_id = match responses.checked_sub(turns_left) {
                Some(request) => call_id(call.id.as_deref(), request, index),
                None => call.id.unwrap_or_else(|| format!("earlier-{}-{index}", turns_left - responses)),
            };
            let status = match output {
                Some(output) => CallStatus::Done { result: result(output) },
                None => CallStatus::Queued,
            };
            entries.push(Entry::Call { call_id, tool: call.name, arguments: call.arguments, status });
        }
        turns_left -= u64::from(author == Author::Model);
    }
    entries
}

fn open_calls(turn: &OpenTurn) -> impl Iterator<Item = Entry> {
    turn.slots.iter().map(move |slot| Entry::Call {
        call_id: slot.id.clone(),
        tool: slot.call.name.clone(),
        arguments: slot.call.arguments.clone(),
        status: match &slot.state {
            State::NotStarted | State::Running => CallStatus::Queued,
            State::Waiting { .. } => match turn.card(slot) {
                Some(card) => CallStatus::Waiting { card },
                None => CallStatus::Queued,
            },
            State::Answered(answered) => CallStatus::Answered {
                card: (&answered.pending).into(),
                is_declined: answered.decision.is_decline(),
                edited_arguments: match &answered.decision {
                    Decision::ApproveWith(arguments) => Some(arguments.to_string()),
                    _ => None,
                },
            },
            State::Done(outcome) => CallStatus::Done { result: outcome.into() },
        },
    })
}

/// Reads back what [`Outcome::for_model`](crate::Outcome::for_model) wrote. Any other text is kept as it is.
fn result(Output { text, is_error, .. }: Output) -> CallResult {
    let member = |name| json::members(&text).find(|member| member.name == name).map(|member| member.text);
    let error = member("error").filter(|_| member("ok") == Some("false"));
    let code = error.and_then(|error| Some(json::parse(error).ok()?["code"].as_str()?.to_owned()));
    CallResult {
        code: code.or_else(|| is_error.then(|| codes::TOOL_ERROR.to_owned())),
        edited_arguments: member("user_changed_arguments_to").map(str::to_owned),
        blocks: Vec::new(),
        user_message: None,
        text,
    }
}
