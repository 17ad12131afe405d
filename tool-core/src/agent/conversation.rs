//! What an agent has said and done so far.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::saved::{Saved, Version};
use super::size::HistorySize;
use super::turn::{OpenTurn, State};
use super::{AnswerError, Stop};
use crate::provider::{Ending, Provider, ProviderError, Thread, Turn, Usage};
use crate::{Decision, Options, Outcome, PendingApproval, ToolCall, View};

/// How often in one run a model that answers in plain text is asked for its typed answer.
const MOST_REMINDERS: usize = 2;

/// A request body, its growing history, and the calls that wait. It does no I/O.
///
/// It can be saved as JSON after any step, and go on in another process.
///
/// ```
/// use serde_json::json;
/// use tool_core::agent::Conversation;
/// use tool_core::provider::Provider;
///
/// let mut conversation = Conversation::new(Provider::OpenAiChat, json!({"model": "my-model"}))?;
/// conversation.say("Hello");
/// assert_eq!(conversation.history(), [json!({"role": "user", "content": "Hello"})]);
/// # Ok::<(), tool_core::provider::ProviderError>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Saved")]
pub struct Conversation {
    pub(super) version: Version,
    #[serde(flatten)]
    pub(super) thread: Thread,
    /// The number of the next step. It outlasts a failed run, so that a step's forced tool is not forced again.
    pub(super) step: usize,
    pub(super) run: Run,
    /// How many responses have been read in all.
    pub(super) requests: u64,
    pub(super) usage: Usage,
    pub(super) turn: Option<OpenTurn>,
    #[serde(skip)]
    pub(super) size: HistorySize,
}

/// What is counted from a run's first step, across pauses and failures.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Run {
    usage: Usage,
    was_cut_off: bool,
    reminders: usize,
}

impl Conversation {
    /// Starts from `request`: the provider's own JSON body, with the model, the system prompt and any history.
    pub fn new(provider: Provider, request: Value) -> Result<Self, ProviderError> {
        Ok(Self {
            version: Version::Two,
            thread: Thread::new(provider, request)?,
            step: 0,
            run: Run::default(),
            requests: 0,
            usage: Usage::default(),
            turn: None,
            size: HistorySize::default(),
        })
    }

    /// Adds a message from the user. Blank text is left out, as some providers would refuse every later request.
    ///
    /// In a paused turn it declines the calls that wait, and cancels those behind them that need no approval. Calls
    /// that were approved before still run.
    pub fn say(&mut self, text: &str) {
        if text.trim().is_empty() {
            return;
        }
        if let Some(turn) = &mut self.turn {
            turn.said.push(self.thread.provider().user_message(text));
            turn.dismiss();
        } else {
            self.thread.say(text);
            self.step = 0;
        }
    }

    /// Every call of the paused turn that waits for an answer, in call order.
    pub fn waiting(&self) -> &[PendingApproval] {
        self.turn.as_ref().map_or(&[], OpenTurn::waiting)
    }

    /// The first call that [waits](Self::waiting).
    pub fn pending(&self) -> Option<&PendingApproval> {
        self.waiting().first()
    }

    /// Records the answer to the approval with this [id](PendingApproval::id). Nothing runs until all are answered
    /// and the agent [runs](super::Agent::run) again. A second answer is an error, and changes nothing.
    pub fn answer(&mut self, id: impl AsRef<str>, decision: Decision) -> Result<(), AnswerError> {
        self.turn.as_mut().ok_or(AnswerError::NotWaiting)?.answer(id.as_ref(), decision, None)
    }

    /// As [`answer`](Self::answer), from someone other than the caller, whom the audit event [names](View::answered_by).
    pub fn answer_as(
        &mut self,
        approver: impl Into<String>,
        id: impl AsRef<str>,
        decision: Decision,
    ) -> Result<(), AnswerError> {
        self.turn.as_mut().ok_or(AnswerError::NotWaiting)?.answer(
            id.as_ref(),
            decision,
            Some(approver.into()),
        )
    }

    /// Whether a run has begun and not come to its end: it is paused, has failed or was cancelled, or is between steps.
    pub fn is_mid_run(&self) -> bool {
        self.step > 0 || self.turn.is_some()
    }

    /// Whose JSON it holds.
    pub fn provider(&self) -> Provider {
        self.thread.provider()
    }

    /// The request, without its history and our tools.
    pub fn settings(&self) -> &Map<String, Value> {
        self.thread.settings()
    }

    /// The settings, such as the model or the system prompt, to change for the requests to come.
    pub fn settings_mut(&mut self) -> &mut Map<String, Value> {
        self.thread.settings_mut()
    }

    /// The messages so far, in the provider's form. Each call has its result, so a paused turn is not yet here.
    pub fn history(&self) -> &[Value] {
        self.thread.history()
    }

    /// The history, to edit. Keep each call together with its result.
    pub fn history_mut(&mut self) -> &mut Vec<Value> {
        self.thread_mut().history_mut()
    }

    /// The provider's side of the conversation, to set its options, such as [`Thread::set_cache_tools`].
    pub fn thread_mut(&mut self) -> &mut Thread {
        self.size = HistorySize::default();
        &mut self.thread
    }

    /// The tokens of all requests.
    pub fn usage(&self) -> Usage {
        self.usage
    }

    /// The tokens of the latest run, counting those before a pause or a failure.
    pub fn run_usage(&self) -> Usage {
        self.run.usage
    }

    /// Starts the counts of a new run, unless one is under way.
    pub(super) fn begin_step(&mut self) {
        if self.step == 0 {
            self.run = Run::default();
        }
    }

    pub(super) fn open_turn(&mut self, turn: Turn) {
        self.thread.keep_container(&turn);
        self.usage += turn.usage;
        self.run.usage += turn.usage;
        self.turn = Some(OpenTurn::new(turn, self.requests));
        self.requests += 1;
        self.step += 1;
    }

    /// Moves the open turn, whose calls are all done, into the history, and says whether it ends the run.
    pub(super) fn close_turn(&mut self, view: &View) -> Option<Stop> {
        let OpenTurn { messages, text, ending, slots, said, is_dismissed, .. } = self.turn.take()?;
        let done = slots.into_iter().filter_map(|slot| match slot.state {
            State::Done(outcome) => Some((slot.call, outcome)),
            _ => None,
        });
        let answered: Vec<(ToolCall, Outcome)> = done.collect();
        self.thread.add_turn(view, messages, answered.iter().map(|(call, outcome)| (call, outcome)));
        if !said.is_empty() {
            self.thread.history_mut().extend(said);
            if is_dismissed {
                self.step = 0;
            }
            return None;
        }
        let has_calls = !answered.is_empty();
        if answered.iter().all(|(_, outcome)| outcome.is_ok()) {
            for (call, outcome) in answered {
                match view.registry().definition(&call.name).map(|tool| tool.options()) {
                    Some(Options { final_answer: true, .. }) => return Some(Stop::FinalAnswer(outcome)),
                    Some(Options { ends_turn: true, .. }) => return Some(Stop::EndedTurn(call, outcome)),
                    _ => {}
                }
            }
        }
        let was_cut_off = std::mem::replace(&mut self.run.was_cut_off, ending == Ending::CutOff);
        match ending {
            Ending::Refused => Some(Stop::Refused(text)),
            // A call that does not fit twice would use up every step, each at the full price.
            Ending::CutOff if !has_calls || was_cut_off => Some(Stop::CutOff(text)),
            Ending::Complete if !has_calls && !self.ask_for_final_answer(view) => Some(Stop::Answered(text)),
            _ => None,
        }
    }

    /// Reminds a model that has answered in plain text of the tool for its typed answer, and says whether it did.
    fn ask_for_final_answer(&mut self, view: &View) -> bool {
        let tool = view.definitions().find(|tool| tool.options().final_answer);
        let Some(tool) = tool.filter(|_| self.run.reminders < MOST_REMINDERS) else { return false };
        self.run.reminders += 1;
        self.thread.say(&format!("Give your final answer by calling `{}`.", tool.name()))
    }
}
