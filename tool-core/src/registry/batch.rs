//! Several calls from one turn of a model.

use futures_util::stream::{FuturesUnordered, StreamExt};
use serde::{Deserialize, Serialize};

use super::View;
use crate::{Decision, Outcome, PendingApproval, ToolError};

/// One call that a model asked for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// The id that the provider gave it, if any.
    pub id: Option<String>,
    /// The tool's name.
    pub name: String,
    /// The arguments, as JSON text.
    pub arguments: String,
    /// Set if the call comes from a turn that was cut off or refused. It then never runs.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub incomplete: bool,
    /// Set beside `incomplete` if the cause is a number that was rounded on its way from the model.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub rounded: bool,
}

impl ToolCall {
    /// A call without an id.
    pub fn new(name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self { id: None, name: name.into(), arguments: arguments.into(), incomplete: false, rounded: false }
    }

    /// Sets the id.
    #[must_use]
    pub fn id(mut self, id: impl Into<String>) -> Self {
        self.id = Some(id.into());
        self
    }
}

/// Calls and their outcomes, in call order. One that is paused for approval can be saved as JSON.
///
/// ```
/// # use tool_core::{Context, Registry, ToolCall, agent_tool, tools};
/// # /// Doubles.
/// # #[agent_tool(read_only)] async fn double(n: u32) -> u32 { n * 2 }
/// # #[tokio::main] async fn main() -> Result<(), tool_core::BuildError> {
/// let registry = Registry::builder().tools(tools![double]).build()?;
/// let calls = [ToolCall::new("double", r#"{"n": 1}"#), ToolCall::new("double", r#"{"n": 2}"#)];
/// let batch = registry.call_batch(calls, &Context::new()).await;
/// assert_eq!(batch.outcomes()[1].json(), r#"{"ok":true,"result":4}"#);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[must_use]
pub struct Batch {
    calls: Vec<ToolCall>,
    /// The outcomes of the first calls. The call after those is the pending one.
    outcomes: Vec<Outcome>,
    pending: Option<PendingApproval>,
}

impl Batch {
    /// Every call.
    pub fn calls(&self) -> &[ToolCall] {
        &self.calls
    }

    /// One outcome for each call, or, while it is paused, for each call before the pending one.
    pub fn outcomes(&self) -> &[Outcome] {
        &self.outcomes
    }

    /// The approval that it is paused for. Answer it with `resume_batch`.
    pub fn pending(&self) -> Option<&PendingApproval> {
        self.pending.as_ref()
    }

    fn record(&mut self, outcome: Outcome) {
        self.pending = outcome.pending().cloned();
        if self.pending.is_none() {
            self.outcomes.push(outcome);
        }
    }
}

impl View {
    /// As [`Registry::call_batch`](crate::Registry::call_batch).
    pub async fn call_batch(&self, calls: impl IntoIterator<Item = ToolCall>) -> Batch {
        self.advance(Batch { calls: calls.into_iter().collect(), outcomes: Vec::new(), pending: None }).await
    }

    /// As [`Registry::resume_batch`](crate::Registry::resume_batch).
    pub async fn resume_batch(&self, mut batch: Batch, decision: Decision) -> Batch {
        if let Some(pending) = batch.pending.clone() {
            let ran_on_host = pending.awaits_result();
            let mut outcome = self.resume(pending, decision).await;
            if ran_on_host && outcome.is_answer_refused() {
                // The refusal is of this one answer, but the model is told of the call as a whole.
                outcome = self
                    .registry()
                    .refusal(ToolError::outcome_unknown("The host's result could not be used"));
            }
            batch.record(outcome);
        }
        self.advance(batch).await
    }

    async fn advance(&self, mut batch: Batch) -> Batch {
        let mut checked = 0;
        while batch.pending.is_none() && batch.outcomes.len() < batch.calls.len() {
            if let Some(error) = batch.outcomes[checked..].iter().find_map(Outcome::error_for_later_calls) {
                let later = &batch.calls[batch.outcomes.len()..];
                batch.outcomes.extend(later.iter().map(|call| self.refuse(call, error.clone())));
                break;
            }
            checked = batch.outcomes.len();
            let rest = &batch.calls[checked..];
            let together = rest.iter().take_while(|call| self.runs_with_others(call)).count();
            for outcome in self.run_together(&rest[..together.max(1)]).await {
                batch.record(outcome);
            }
        }
        batch
    }

    /// Whether `call` may run at the same time as its neighbours: it only reads, and cannot pause the turn.
    pub fn runs_with_others(&self, call: &ToolCall) -> bool {
        self.registry()
            .definition(&call.name)
            .map(|tool| tool.options())
            .is_none_or(|options| options.read_only && !options.may_pause())
    }

    async fn run_together(&self, calls: &[ToolCall]) -> Vec<Outcome> {
        let mut outcomes: Vec<Option<Outcome>> = vec![None; calls.len()];
        let (mut waiting, mut running) = (calls.iter().enumerate(), FuturesUnordered::new());
        loop {
            for (position, call) in waiting.by_ref().take(self.registry().max_concurrency() - running.len()) {
                running.push(async move { (position, self.run(call).await) });
            }
            let Some((position, outcome)) = running.next().await else {
                return outcomes.into_iter().flatten().collect();
            };
            outcomes[position] = Some(outcome);
        }
    }
}
