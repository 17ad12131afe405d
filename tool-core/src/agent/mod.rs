//! The loop that sends a conversation, runs the model's calls and sends their results, until it is done.
//!
//! ```
//! use serde_json::json;
//! use tool_core::agent::{Agent, Conversation, Stop};
//! use tool_core::provider::Provider;
//! # use tool_core::{Context, Registry};
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let registry = Registry::builder().build()?;
//! let agent = Agent::new(registry.view(&Context::new())).max_steps(8);
//! let mut conversation = Conversation::new(Provider::OpenAiChat, json!({"model": "my-model"}))?;
//! conversation.say("Hello");
//!
//! // Any HTTP client or SDK goes here.
//! let send = |_request| async { Ok::<_, std::io::Error>(json!({"choices": [{"message": {"content": "Hi!"}}]})) };
//! let Stop::Answered(text) = agent.run(&mut conversation, send).await? else { panic!("no answer") };
//! assert_eq!(text, "Hi!");
//! # Ok(()) }
//! ```

mod conversation;
mod error;
mod guidance;
mod listing;

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

pub use conversation::Conversation;
use conversation::Paused;
pub use error::AgentError;

use crate::provider::{Ending, Prepared, SendError, Target, Thread, ToolChoice, Transport, Turn};
#[doc(no_inline)]
pub use crate::search::{Ranker, search_tools, search_tools_with};
use crate::{Batch, Decision, Outcome, PendingApproval, ToolCall, ToolError, View, codes};

type StepHook = dyn Fn(&mut Step<'_>) + Send + Sync;
type TurnHook = dyn Fn(&Turn) + Send + Sync;

/// Drives a conversation with the tools of one view. It holds no state, so one serves any number of them.
#[derive(Clone)]
#[must_use]
pub struct Agent {
    view: View,
    is_strict: bool,
    target: Option<Target>,
    max_steps: usize,
    always_offered: Vec<String>,
    each_step: Option<Arc<StepHook>>,
    each_turn: Option<Arc<TurnHook>>,
}

/// One request that is about to be made. [`Agent::each_step`] can change the last two fields.
#[derive(Debug)]
#[non_exhaustive]
pub struct Step<'a> {
    /// Counts from 0. After a pause, a failure or a cancellation it counts on, unless the user starts a new turn.
    pub number: usize,
    /// The history so far.
    pub history: &'a [Value],
    /// The tools to list, which are also the only ones that can be called.
    pub view: View,
    /// `Auto` unless it is changed.
    pub choice: ToolChoice,
}

/// Why a run ended. After any of these, the conversation can go on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Stop {
    /// The model answered with this text and no calls.
    Answered(String),
    /// This call to an `ends_turn` tool succeeded.
    EndedTurn(ToolCall, Outcome),
    /// A call waits for approval. Answer with [`Agent::resume`].
    Paused(PendingApproval),
    /// The model was still calling tools at the step limit.
    StepLimit,
    /// The model's answer, of which this is the start, was cut off.
    CutOff(String),
    /// The model or a filter refused, with this text.
    Refused(String),
    /// The view's context was cancelled, or its deadline passed.
    Cancelled,
}

impl Agent {
    /// An agent with the tools of `view`, and a limit of 25 steps.
    pub fn new(view: View) -> Self {
        Self {
            view,
            is_strict: false,
            target: None,
            max_steps: 25,
            always_offered: Vec::new(),
            each_step: None,
            each_turn: None,
        }
    }

    /// Uses the provider's strict mode.
    pub fn strict(self) -> Self {
        Self { is_strict: true, ..self }
    }

    /// Says what receives the requests. Without this, the [transport](Transport::target) says.
    pub fn target(self, target: impl Into<Target>) -> Self {
        Self { target: Some(target.into()), ..self }
    }

    /// Sets the most requests in one run, counting those before a pause or a failure.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Where the view has [`search_tools`], only it, `ends_turn` tools, these and what it finds are listed.
    pub fn always_offer(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.always_offered.extend(names.into_iter().map(Into::into));
        self
    }

    /// Sets the tools and the tool choice of each step, as in `|step| step.choice = ToolChoice::Required`.
    ///
    /// A step that paused is shown to `hook` again when it is resumed.
    pub fn each_step(self, hook: impl Fn(&mut Step<'_>) + Send + Sync + 'static) -> Self {
        Self { each_step: Some(Arc::new(hook)), ..self }
    }

    /// Shows `hook` each of the model's turns before its calls run, such as to print what the model says.
    pub fn each_turn(self, hook: impl Fn(&Turn) + Send + Sync + 'static) -> Self {
        Self { each_turn: Some(Arc::new(hook)), ..self }
    }

    /// Runs until the model answers or something else stops it. `send` makes one request to the provider.
    ///
    /// If the future is dropped while tools run, the history gives that turn's calls `OUTCOME_UNKNOWN`.
    pub async fn run<T: Transport>(
        &self,
        conversation: &mut Conversation,
        mut send: T,
    ) -> Result<Stop, AgentError<T::Error>> {
        if let Some(pending) = conversation.pending() {
            return Ok(Stop::Paused(pending.clone()));
        }
        let context = self.view.context();
        let mut was_cut_off = false;
        let stop = loop {
            if context.is_cancelled() {
                break Stop::Cancelled;
            }
            if conversation.step >= self.max_steps {
                break Stop::StepLimit;
            }
            let (view, choice) = self.plan(conversation.step, conversation);
            conversation.thread.set_strict(self.is_strict);
            conversation.thread.set_target(self.target.unwrap_or_else(|| send.target()));
            let Prepared { request, export, callable: view } =
                conversation.thread.prepare(&self.view, &view, &choice).map_err(AgentError::Provider)?;
            let turn = match context.until_interrupted(send.send(&export, &request, drop)).await {
                Ok(Ok(turn)) => turn,
                Ok(Err(SendError::Transport(error))) => return Err(AgentError::Send(error)),
                Ok(Err(SendError::Provider(error))) if conversation.thread.recover(&error) => continue,
                Ok(Err(SendError::Provider(error))) => return Err(AgentError::Provider(error)),
                Err(_) => break Stop::Cancelled,
            };
            if let Some(hook) = &self.each_turn {
                hook(&turn);
            }
            conversation.thread.keep_container(&turn);
            conversation.step += 1;

            let batch = run_calls(&view, &turn, &mut conversation.thread).await;
            let has_calls = !turn.calls.is_empty();
            match (record_turn(&view, turn.messages, batch, conversation), turn.ending) {
                (Some(stop), _) => break stop,
                (_, Ending::Refused) => break Stop::Refused(turn.text),
                // A call that does not fit twice would use up every step, each at the full price.
                (_, Ending::CutOff) if !has_calls || was_cut_off => break Stop::CutOff(turn.text),
                (_, Ending::Complete) if !has_calls => break Stop::Answered(turn.text),
                (_, ending) => was_cut_off = ending == Ending::CutOff,
            }
        };
        Ok(stopped(stop, conversation))
    }

    /// Answers the approval that `conversation` is paused for, and runs on.
    pub async fn resume<T: Transport>(
        &self,
        conversation: &mut Conversation,
        decision: Decision,
        send: T,
    ) -> Result<Stop, AgentError<T::Error>> {
        let (Some(pending), Some(Paused { turn, batch, .. })) =
            (conversation.pending(), conversation.paused.clone())
        else {
            let error = ToolError::new(codes::CONFIRMATION_REQUIRED, "No call waits for approval.");
            return Err(AgentError::NotResumed(error));
        };
        let (view, choice) = self.plan(conversation.step.saturating_sub(1), conversation);
        let view = choice.callable(view);
        let is_own_decline = matches!(decision, Decision::Decline | Decision::DeclineWith(_))
            && pending.principal() == view.context().get_principal();
        let batch = match view.try_resume_batch(batch, decision.clone()).await {
            Ok(batch) => batch,
            Err(_) if view.context().is_cancelled() => return Ok(Stop::Cancelled),
            // Otherwise a conversation whose approval has expired could never go on.
            Err((batch, refusal)) if is_own_decline && !refusal.is_retryable() => {
                view.resume_batch(batch, decision).await
            }
            Err((_, refusal)) => return Err(AgentError::NotResumed(refusal)),
        };
        match record_turn(&view, turn, batch, conversation) {
            Some(stop) => Ok(stopped(stop, conversation)),
            None => self.run(conversation, send).await,
        }
    }

    fn plan(&self, number: usize, conversation: &Conversation) -> (View, ToolChoice) {
        let mut step = Step {
            number,
            history: conversation.history(),
            view: self.view.clone(),
            choice: ToolChoice::Auto,
        };
        if let Some(hook) = &self.each_step {
            hook(&mut step);
        }
        let Step { view, choice, .. } = step;
        let is_wanted = |name: &str| {
            self.always_offered.iter().any(|wanted| wanted == name)
                || matches!(&choice, ToolChoice::Tool(chosen) if chosen == name)
        };
        (conversation.thread.shortlist(view, |tool| is_wanted(tool.name())), choice)
    }
}

/// A turn whose calls are running. If the run is dropped, the history says that they may have run: with no trace
/// of the turn, the model would repeat calls that took effect.
struct Running<'a> {
    view: &'a View,
    turn: Option<&'a Turn>,
    thread: &'a mut Thread,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        let Some(turn) = self.turn else { return };
        let unknown = Outcome::from(ToolError::outcome_unknown("The run was stopped during this turn"));
        self.thread.add_turn(
            self.view,
            turn.messages.clone(),
            turn.calls.iter().map(|call| (call, &unknown)),
        );
    }
}

async fn run_calls(view: &View, turn: &Turn, thread: &mut Thread) -> Batch {
    let mut running = Running { view, turn: Some(turn), thread };
    let batch = view.call_batch(turn.calls.clone()).await;
    running.turn.take();
    batch
}

/// Puts a turn and its batch into the conversation, and says whether they end the run.
fn record_turn(view: &View, turn: Vec<Value>, batch: Batch, conversation: &mut Conversation) -> Option<Stop> {
    let said = conversation.paused.take().map(|paused| paused.said).unwrap_or_default();
    if let Some(pending) = batch.pending().cloned() {
        conversation.paused = Some(Paused { turn, batch, said });
        return Some(Stop::Paused(pending));
    }
    conversation.thread.add_turn(view, turn, batch.calls().iter().zip(batch.outcomes()));
    if !said.is_empty() {
        conversation.history_mut().extend(said);
    }
    let mut stop = None;
    for (call, outcome) in batch.calls().iter().zip(batch.outcomes()).filter(|(_, outcome)| outcome.is_ok()) {
        match view.registry().definition(&call.name) {
            Some(tool) if tool.options().ends_turn => {
                stop.get_or_insert_with(|| Stop::EndedTurn(call.clone(), outcome.clone()));
            }
            _ => {}
        }
    }
    stop
}

/// Only a run that was interrupted keeps its count of steps.
fn stopped(stop: Stop, conversation: &mut Conversation) -> Stop {
    if !matches!(stop, Stop::Paused(_) | Stop::Cancelled) {
        conversation.step = 0;
    }
    stop
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent")
            .field("view", &self.view)
            .field("max_steps", &self.max_steps)
            .finish_non_exhaustive()
    }
}
