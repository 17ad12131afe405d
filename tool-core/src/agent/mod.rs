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
//! let mut conversation = Conversation::for_model(Provider::OpenAiChat, "my-model");
//! conversation.say("Hello");
//!
//! // Any HTTP client or SDK goes here.
//! let send = |_request| async { Ok::<_, std::io::Error>(json!({"choices": [{"message": {"content": "Hi!"}}]})) };
//! let Stop::Answered(text) = agent.run(&mut conversation, send).await? else { panic!("no answer") };
//! assert_eq!(text, "Hi!");
//! # Ok(()) }
//! ```

mod answer;
mod calls;
mod card;
mod conversation;
mod error;
mod event;
mod guidance;
mod saved;
mod scripted;
mod size;
mod transcript;
mod trim;
mod turn;

use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use tracing::{Instrument, Span};

pub use answer::final_answer;
use calls::RunningTurn;
pub use card::ApprovalCard;
pub use conversation::Conversation;
pub use error::{AgentError, AnswerError};
use event::Events;
pub use event::{CallResult, Event};
pub use scripted::{Reply, ScriptError, ScriptedModel, ScriptedRequest};
pub use transcript::{CallStatus, Entry};

use crate::provider::{Prepared, SendError, Target, ToolChoice, Transport, Turn};
#[doc(no_inline)]
pub use crate::search::{Ranker, Semantic, search_tools, search_tools_with};
use crate::{Outcome, PendingApproval, ToolCall, View};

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
    token_budget: u64,
    max_history: usize,
    always_offered: Vec<String>,
    each_step: Option<Arc<StepHook>>,
    each_turn: Option<Arc<TurnHook>>,
    events: Events,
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
    /// The model called [`final_answer`]. [`parse`](Outcome::parse) gives the value.
    FinalAnswer(Outcome),
    /// This call to an `ends_turn` tool succeeded, and so did the rest of its turn.
    EndedTurn(ToolCall, Outcome),
    /// Calls [wait](Conversation::waiting), of which this is the first. [Answer](Conversation::answer) each, and run again.
    Paused(PendingApproval),
    /// The model was still calling tools at the step limit.
    StepLimit,
    /// The model was still calling tools when the run had used its [tokens](Agent::token_budget).
    TokenBudget,
    /// The history is over its [limit](Agent::max_history), and must be trimmed first.
    HistoryFull,
    /// The model's answer, of which this is the start, was cut off.
    CutOff(String),
    /// The model or a filter refused, with this text.
    Refused(String),
    /// The view's context was cancelled, or its deadline passed.
    Cancelled,
}

impl Stop {
    /// The variant's name in snake case, such as `cut_off`, to send to a page or a log.
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Answered(_) => "answered",
            Self::FinalAnswer(_) => "final_answer",
            Self::EndedTurn(..) => "ended_turn",
            Self::Paused(_) => "paused",
            Self::StepLimit => "step_limit",
            Self::TokenBudget => "token_budget",
            Self::HistoryFull => "history_full",
            Self::CutOff(_) => "cut_off",
            Self::Refused(_) => "refused",
            Self::Cancelled => "cancelled",
        }
    }
}

impl Agent {
    /// An agent with the tools of `view`, and a limit of 25 steps.
    pub fn new(view: View) -> Self {
        Self {
            view,
            is_strict: false,
            target: None,
            max_steps: 25,
            token_budget: u64::MAX,
            max_history: 32 << 20,
            always_offered: Vec::new(),
            each_step: None,
            each_turn: None,
            events: Events::default(),
        }
    }

    /// Uses the provider's strict mode.
    pub fn strict(self) -> Self {
        Self { is_strict: true, ..self }
    }

    /// Sets the most requests in one run, counting those before a pause or a failure.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Sends no further request once a run has used this many tokens, input and output together. The last response
    /// can take it over the budget, and its calls still run.
    pub fn token_budget(self, token_budget: u64) -> Self {
        Self { token_budget, ..self }
    }

    /// Sets the largest history that is sent, in bytes of JSON. The default is 32 MiB.
    pub fn max_history(self, max_history: usize) -> Self {
        Self { max_history, ..self }
    }

    /// Says what receives the requests. Without this, the [transport](Transport::target) says.
    pub fn target(self, target: impl Into<Target>) -> Self {
        Self { target: Some(target.into()), ..self }
    }

    /// Tells `listener` what happens, in order. It runs on the run's task or a tool's, so keep it quick.
    ///
    /// Events hold arguments and results whatever `record_content` says, and are not logged.
    pub fn on_event(self, listener: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self { events: Events(Some(Arc::new(listener))), ..self }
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
    /// If the future is dropped while tools run, the history says what is known of each call: its result,
    /// `OUTCOME_UNKNOWN`, or that it did not start. Dropped in an approved call, the turn stays open for the next run.
    pub async fn run<T: Transport>(
        &self,
        conversation: &mut Conversation,
        mut send: T,
    ) -> Result<Stop, AgentError<T::Error>> {
        let span = invocation_span();
        loop {
            if let Some(stop) = self.take_step(conversation, &mut send).instrument(span.clone()).await? {
                return Ok(stop);
            }
        }
    }

    /// Makes one request and runs its calls, so that a host can save between steps. It gives `None` if the run goes on.
    ///
    /// The step after a pause makes no request: it runs the rest of the paused turn.
    pub async fn step<T: Transport>(
        &self,
        conversation: &mut Conversation,
        mut send: T,
    ) -> Result<Option<Stop>, AgentError<T::Error>> {
        self.take_step(conversation, &mut send).instrument(invocation_span()).await
    }

    async fn take_step<T: Transport>(
        &self,
        conversation: &mut Conversation,
        send: &mut T,
    ) -> Result<Option<Stop>, AgentError<T::Error>> {
        let view = if conversation.turn.is_some() {
            let (offered, choice) = self.plan(conversation.step.saturating_sub(1), conversation);
            choice.callable(offered)
        } else {
            conversation.begin_step();
            if let Some(stop) = self.limit_reached(conversation) {
                return Ok(Some(conversation.stop(stop)));
            }
            let Ok(view) = self.view.context().until_interrupted(self.request(conversation, send)).await
            else {
                return Ok(Some(Stop::Cancelled));
            };
            view?
        };
        match (RunningTurn { conversation, view: &view, events: &self.events }).run().await {
            Ok(stop) => Ok(stop.map(|stop| conversation.stop(stop))),
            Err(_) if view.context().is_cancelled() => Ok(Some(Stop::Cancelled)),
            Err(refusal) => Err(AgentError::NotResumed(refusal)),
        }
    }

    fn limit_reached(&self, conversation: &mut Conversation) -> Option<Stop> {
        let usage = conversation.run_usage();
        if self.view.context().is_cancelled() {
            Some(Stop::Cancelled)
        } else if conversation.step >= self.max_steps {
            Some(Stop::StepLimit)
        } else if usage.input.saturating_add(usage.output) >= self.token_budget {
            Some(Stop::TokenBudget)
        } else if conversation.size.is_over(conversation.thread.history(), self.max_history) {
            Some(Stop::HistoryFull)
        } else {
            None
        }
    }

    /// Gets the model's next turn, and gives the tools that its calls may use.
    async fn request<T: Transport>(
        &self,
        conversation: &mut Conversation,
        send: &mut T,
    ) -> Result<View, AgentError<T::Error>> {
        let (offered, choice) = self.plan(conversation.step, conversation);
        conversation.thread.set_strict(self.is_strict);
        conversation.thread.set_target(self.target.unwrap_or_else(|| send.target()));
        let sending = Sending(conversation);
        let conversation = &mut *sending.0;
        loop {
            let Prepared { request, export, callable } =
                conversation.thread.prepare(&self.view, &offered, &choice).map_err(AgentError::Provider)?;
            self.events.emit(|| Event::Request { step: conversation.step });
            match send.send(&export, &request, self.events.of_deltas(conversation.requests)).await {
                Ok(turn) => {
                    self.events.emit(|| Event::Usage { usage: turn.usage });
                    if let Some(hook) = &self.each_turn {
                        hook(&turn);
                    }
                    conversation.open_turn(turn);
                    return Ok(callable);
                }
                Err(SendError::Provider(error)) if conversation.thread.recover(&error) => {}
                Err(SendError::Provider(error)) => return Err(AgentError::Provider(error)),
                Err(SendError::Transport(error)) => return Err(AgentError::Send(error)),
            }
        }
    }

    /// The tools on offer in step `number`, and the choice among them.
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
        let offered = conversation.thread.shortlist(view, |tool| {
            self.always_offered.iter().any(|name| name == tool.name())
                || matches!(&choice, ToolChoice::Tool(chosen) if chosen == tool.name())
        });
        (offered, choice)
    }
}

/// A conversation whose request is under way. Unless a turn comes of it, what was taken out to get the request
/// accepted is put back, also if the run is dropped.
struct Sending<'a>(&'a mut Conversation);

impl Drop for Sending<'_> {
    fn drop(&mut self) {
        if self.0.turn.is_none() {
            self.0.thread.undo_remedies();
        }
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent")
            .field("view", &self.view)
            .field("max_steps", &self.max_steps)
            .finish_non_exhaustive()
    }
}

/// Covers a run or a single step, as the OpenTelemetry GenAI conventions have it.
fn invocation_span() -> Span {
    tracing::info_span!("invoke_agent", otel.kind = "internal", gen_ai.operation.name = "invoke_agent")
}
