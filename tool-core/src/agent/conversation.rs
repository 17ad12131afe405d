//! What an agent has said and done so far.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::saved::{Saved, Version};
use super::size::HistorySize;
use super::turn::{OpenTurn, State};
use super::{AnswerError, ApprovalCard, Stop};
use crate::provider::messages::Author;
use crate::provider::{Ending, Provider, ProviderError, Thread, Turn, Usage};
use crate::{Decision, Options, Outcome, PendingApproval, ToolCall, View};

/// How often in one run a model that answers in plain text is asked for its typed answer.
const MOST_REMINDERS: usize = 2;

/// A request body, its growing history, and the calls that wait. It does no I/O.
///
/// It can be saved as JSON after any step, and go on in another process.
///
/// ```
/// use tool_core::agent::Conversation;
/// use tool_core::provider::Provider;
///
/// let mut conversation = Conversation::for_model(Provider::OpenAiChat, "my-model");
/// conversation.set_system_prompt("You do support for a tea shop.");
/// conversation.say("Hello");
/// assert!(conversation.needs_run());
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
    /// Whether the last run stopped with no reply to the user's message, as after a refusal without text.
    pub(super) is_left_unanswered: bool,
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
    /// Starts with no messages. Anthropic demands an output limit, which starts at 4,096 tokens there.
    pub fn for_model(provider: Provider, model: &str) -> Self {
        Self::of_thread(Thread::for_model(provider, model))
    }

    /// Starts from `request`: the provider's own JSON body, with the model, the system prompt and any history.
    pub fn new(provider: Provider, request: Value) -> Result<Self, ProviderError> {
        Thread::new(provider, request).map(Self::of_thread)
    }

    fn of_thread(thread: Thread) -> Self {
        Self {
            version: Version::Two,
            thread,
            step: 0,
            run: Run::default(),
            requests: 0,
            is_left_unanswered: false,
            usage: Usage::default(),
            turn: None,
            size: HistorySize::default(),
        }
    }

    /// Names the model of the requests to come.
    pub fn set_model(&mut self, model: &str) {
        self.thread.set_model(model);
    }

    /// Replaces the system prompt. Blank text removes it.
    pub fn set_system_prompt(&mut self, text: &str) {
        self.thread_mut().set_system_prompt(text);
    }

    /// Sets the most tokens that the model may write in one response.
    pub fn set_max_output_tokens(&mut self, tokens: u32) {
        self.thread.set_max_output_tokens(tokens);
    }

    /// Adds a message from the user. Blank text is left out, as some providers would refuse every later request.
    ///
    /// In a paused turn it declines the calls that wait, and cancels those behind them that need no approval. Calls
    /// that were approved before still run.
    pub fn say(&mut self, text: &str) {
        if text.trim().is_empty() {
            return;
        }
        self.is_left_unanswered = false;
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

    /// What to show a person of each call that [waits](Self::waiting). Unlike the approvals, cards may go to a page.
    pub fn cards(&self) -> Vec<ApprovalCard> {
        self.turn.iter().flat_map(OpenTurn::cards).collect()
    }

    /// The first call that [waits](Self::waiting).
    pub fn pending(&self) -> Option<&PendingApproval> {
        self.waiting().first()
    }

    /// Records the answer to the approval with this [id](PendingApproval::id). Nothing runs until all are answered
    /// and the agent [runs](super::Agent::run) again. A second answer is an error, and changes nothing.
    ///
    /// That run checks an edit. If it is not valid, the call waits again, and its [card](Self::cards) says why.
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

    /// Whether the agent has something to do: the user has spoken, every call that waited has its answer, or a run is
    /// between steps, has failed or was cancelled. After any other [`Stop`], it is a person's turn.
    pub fn needs_run(&self) -> bool {
        match &self.turn {
            Some(turn) => turn.waiting().is_empty(),
            None => self.step > 0 || (self.ends_with_user() && !self.is_left_unanswered),
        }
    }

    fn ends_with_user(&self) -> bool {
        // On Responses, tools that a search has found may be declared after the user's message.
        let read = |item| self.provider().read_history(std::slice::from_ref(item)).remove(0);
        let last = self.history().iter().rev().map(read).find(|message| message.author != Author::System);
        last.is_some_and(|message| message.is_from_user())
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

    /// The provider's side of the conversation, to set its options, such as [`Thread::set_cache_tools`]. Strict mode
    /// and the target are the [agent's](super::Agent::strict), which sets them for each request.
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
            self.is_left_unanswered = false;
        }
    }

    /// Ends the run, unless `stop` only interrupts it.
    pub(super) fn stop(&mut self, stop: Stop) -> Stop {
        if !matches!(stop, Stop::Paused(_) | Stop::Cancelled) {
            self.step = 0;
            self.is_left_unanswered = self.ends_with_user();
        }
        stop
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
            said.into_iter().for_each(|message| self.thread.add_from_user(message));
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
        self.thread.prompt(&format!("Give your final answer by calling `{}`.", tool.name()));
        true
    }
}
