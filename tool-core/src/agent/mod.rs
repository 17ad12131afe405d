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
mod guidance;
mod search;

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

pub use conversation::Conversation;
use conversation::Paused;
pub use search::{Ranker, search_tools, search_tools_with};

use crate::provider::{Ending, ProviderError, ToolChoice};
use crate::{Batch, Decision, Outcome, PendingApproval, ToolCall, ToolError, View};

type StepHook = dyn Fn(&mut Step<'_>) + Send + Sync;

/// Drives a conversation with the tools of one view. It holds no state, so one serves any number of them.
#[derive(Clone)]
#[must_use]
pub struct Agent {
    view: View,
    is_strict: bool,
    max_steps: usize,
    always_offered: Vec<String>,
    each_step: Option<Arc<StepHook>>,
}

/// One request that is about to be made. [`Agent::each_step`] can change the last two fields.
#[derive(Debug)]
#[non_exhaustive]
pub struct Step<'a> {
    /// Counts from 0 in each run.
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

/// Why a run failed. The conversation keeps all that happened before, and can be run again.
#[derive(Debug)]
#[non_exhaustive]
pub enum AgentError<E> {
    /// `send` failed.
    Send(E),
    /// The request could not be written, or the response could not be read.
    Provider(ProviderError),
    /// The approval was not taken: it is void, expired or used, or a guard refuses it for now. Nothing ran.
    NotResumed(ToolError),
}

impl Agent {
    /// An agent with the tools of `view`, and a limit of 25 steps.
    pub fn new(view: View) -> Self {
        Self { view, is_strict: false, max_steps: 25, always_offered: Vec::new(), each_step: None }
    }

    /// Uses the provider's strict mode.
    pub fn strict(self) -> Self {
        Self { is_strict: true, ..self }
    }

    /// Sets the most requests in one run.
    pub fn max_steps(self, max_steps: usize) -> Self {
        Self { max_steps, ..self }
    }

    /// Where the view has [`search_tools`], only it, `ends_turn` tools, these and what it finds are listed.
    pub fn always_offer(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.always_offered.extend(names.into_iter().map(Into::into));
        self
    }

    /// Sets the tools and the tool choice of each step, as in `|step| step.choice = ToolChoice::Required`.
    pub fn each_step(self, hook: impl Fn(&mut Step<'_>) + Send + Sync + 'static) -> Self {
        Self { each_step: Some(Arc::new(hook)), ..self }
    }

    /// Runs until the model answers or something else stops it. `send` makes one request to the provider.
    pub async fn run<E, Fut>(
        &self,
        conversation: &mut Conversation,
        send: impl FnMut(Value) -> Fut,
    ) -> Result<Stop, AgentError<E>>
    where
        Fut: Future<Output = Result<Value, E>>,
    {
        match conversation.pending() {
            Some(pending) => Ok(Stop::Paused(pending.clone())),
            None => self.run_from(0, conversation, send).await,
        }
    }

    /// Answers the approval that `conversation` is paused for, and runs on.
    pub async fn resume<E, Fut>(
        &self,
        conversation: &mut Conversation,
        decision: Decision,
        send: impl FnMut(Value) -> Fut,
    ) -> Result<Stop, AgentError<E>>
    where
        Fut: Future<Output = Result<Value, E>>,
    {
        let Some(Paused { step, batch, .. }) = conversation.paused.clone() else {
            return Err(AgentError::NotResumed(ToolError::new(
                crate::codes::CONFIRMATION_REQUIRED,
                "No call waits for approval.",
            )));
        };
        let (view, _) = self.plan(step, conversation);
        let batch = match view.try_resume_batch(batch.clone(), decision.clone()).await {
            Ok(batch) => batch,
            // Declining needs no valid approval, so a conversation whose approval expired can still go on.
            Err(_) if matches!(decision, Decision::Decline | Decision::DeclineWith(_)) => {
                view.resume_batch(batch, decision).await
            }
            Err((_, refusal)) => return Err(AgentError::NotResumed(refusal)),
        };
        match self.absorb(conversation, step, batch) {
            Some(stop) => Ok(stop),
            None => self.run_from(step + 1, conversation, send).await,
        }
    }

    async fn run_from<E, Fut>(
        &self,
        first: usize,
        conversation: &mut Conversation,
        mut send: impl FnMut(Value) -> Fut,
    ) -> Result<Stop, AgentError<E>>
    where
        Fut: Future<Output = Result<Value, E>>,
    {
        let context = self.view.context();
        for step in first..self.max_steps {
            if context.is_cancelled() {
                return Ok(Stop::Cancelled);
            }
            let (view, choice) = self.plan(step, conversation);
            let export = view.export_as(conversation.provider, self.is_strict);
            let mut request = conversation.request();
            export.apply(&mut request, &choice).map_err(AgentError::Provider)?;
            let Ok(response) = context.race(send(request), None).await else { return Ok(Stop::Cancelled) };
            let turn = export.read(&response.map_err(AgentError::Send)?).map_err(AgentError::Provider)?;

            let has_calls = !turn.calls.is_empty();
            // Some servers ignore the choice of none.
            let view = if choice == ToolChoice::None { view.filter(|_| false) } else { view };
            let batch = view.call_batch(turn.calls).await;
            // Only now, so that a run that is dropped leaves no call without its result.
            conversation.history.extend(turn.messages);
            match (self.absorb(conversation, step, batch), turn.ending) {
                (Some(stop), _) => return Ok(stop),
                (_, Ending::Refused) => return Ok(Stop::Refused(turn.text)),
                (_, Ending::CutOff) if !has_calls => return Ok(Stop::CutOff(turn.text)),
                (_, Ending::Complete) if !has_calls => return Ok(Stop::Answered(turn.text)),
                _ => {}
            }
        }
        Ok(Stop::StepLimit)
    }

    fn plan(&self, number: usize, conversation: &Conversation) -> (View, ToolChoice) {
        let mut step = Step {
            number,
            history: &conversation.history,
            view: self.view.clone(),
            choice: ToolChoice::Auto,
        };
        if let Some(hook) = &self.each_step {
            hook(&mut step);
        }
        let Step { view, choice, .. } = step;
        let is_wanted = |name: &str| {
            conversation.found.contains(name)
                || self.always_offered.iter().any(|always| always == name)
                || matches!(&choice, ToolChoice::Tool(chosen) if chosen == name)
        };
        (search::narrowed(view, is_wanted), choice)
    }

    /// Puts a batch into the conversation, and says whether it ends the run.
    fn absorb(&self, conversation: &mut Conversation, step: usize, batch: Batch) -> Option<Stop> {
        let said = conversation.paused.take().map(|paused| paused.said).unwrap_or_default();
        if let Some(pending) = batch.pending().cloned() {
            conversation.paused = Some(Paused { step, batch, said });
            return Some(Stop::Paused(pending));
        }
        conversation.history.extend(conversation.provider.results(&batch).into_iter().chain(said));
        let succeeded = || batch.calls().iter().zip(batch.outcomes()).filter(|(_, outcome)| outcome.is_ok());
        conversation.found.extend(succeeded().flat_map(|(call, outcome)| search::found(call, outcome)));
        let ends_turn = |call: &ToolCall| {
            self.view.registry.definition(&call.name).is_some_and(|tool| tool.options().ends_turn)
        };
        succeeded()
            .find(|(call, _)| ends_turn(call))
            .map(|(call, outcome)| Stop::EndedTurn(call.clone(), outcome.clone()))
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

impl<E: fmt::Display> fmt::Display for AgentError<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Send(error) => write!(f, "the request failed: {error}"),
            Self::Provider(error) => error.fmt(f),
            Self::NotResumed(error) => write!(f, "the conversation was not resumed: {error}"),
        }
    }
}

impl<E: fmt::Display + fmt::Debug> std::error::Error for AgentError<E> {}
