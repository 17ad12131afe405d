//! Several calls from one turn of a model.

use futures_util::stream::{FuturesUnordered, StreamExt};
use serde::{Deserialize, Serialize};

use super::{Registry, View};
use crate::{Context, Decision, Outcome, PendingApproval, ToolError, codes};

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
}

impl ToolCall {
    /// A call without an id.
    pub fn new(name: impl Into<String>, arguments: impl Into<String>) -> Self {
        Self { id: None, name: name.into(), arguments: arguments.into(), incomplete: false }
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

impl Registry {
    /// Runs `calls`. Read-only calls that stand together run together, and any other runs alone, in order.
    ///
    /// After an `OUTCOME_UNKNOWN` the remaining calls get `CANCELLED`. A deferred approval pauses the batch.
    pub async fn call_batch(&self, calls: impl IntoIterator<Item = ToolCall>, context: &Context) -> Batch {
        self.view(context).call_batch(calls).await
    }

    /// Answers the approval that `batch` is paused for, as [`resume`](Self::resume) does, and goes on.
    ///
    /// If that approval is void, expired or used, nothing more runs: the remaining calls get `CANCELLED`.
    pub async fn resume_batch(&self, batch: Batch, decision: Decision, context: &Context) -> Batch {
        self.view(context).resume_batch(batch, decision).await
    }
}

impl View {
    /// As [`Registry::call_batch`].
    pub async fn call_batch(&self, calls: impl IntoIterator<Item = ToolCall>) -> Batch {
        self.advance(Batch { calls: calls.into_iter().collect(), outcomes: Vec::new(), pending: None }).await
    }

    /// As [`Registry::resume_batch`].
    pub async fn resume_batch(&self, batch: Batch, decision: Decision) -> Batch {
        self.try_resume_batch(batch, decision).await.unwrap_or_else(|(mut batch, refusal)| {
            batch.record(refusal.into());
            self.cancel_rest(batch, "an earlier call's approval could not be used")
        })
    }

    /// Gives the batch back, still paused, if its approval was not taken.
    pub async fn try_resume_batch(
        &self,
        mut batch: Batch,
        decision: Decision,
    ) -> Result<Batch, (Batch, ToolError)> {
        let Some(pending) = batch.pending.clone() else { return Ok(batch) };
        let outcome = self.resume(pending, decision).await;
        // Whoever used the approval has run the calls after it too.
        if let Some(refusal) =
            outcome.error().filter(|_| !outcome.notes.redeemed && outcome.pending().is_none())
        {
            return Err((batch, refusal.clone()));
        }
        batch.record(outcome);
        Ok(self.advance(batch).await)
    }

    async fn advance(&self, mut batch: Batch) -> Batch {
        let mut checked = 0;
        while batch.pending.is_none() && batch.outcomes.len() < batch.calls.len() {
            if batch.outcomes[checked..].iter().any(|outcome| outcome.notes.is_unknown) {
                return self.cancel_rest(batch, "it is not known whether an earlier call took effect");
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

    /// A call that may pause the batch runs alone, even if it only reads.
    fn runs_with_others(&self, call: &ToolCall) -> bool {
        self.registry
            .definition(&call.name)
            .map(|tool| tool.options())
            .is_none_or(|options| options.read_only && !options.may_ask())
    }

    async fn run_together(&self, calls: &[ToolCall]) -> Vec<Outcome> {
        let mut outcomes: Vec<Option<Outcome>> = vec![None; calls.len()];
        let (mut waiting, mut running) = (calls.iter().enumerate(), FuturesUnordered::new());
        loop {
            for (position, call) in waiting.by_ref().take(self.registry.0.max_concurrency - running.len()) {
                running.push(async move { (position, self.run_one(call).await) });
            }
            let Some((position, outcome)) = running.next().await else {
                return outcomes.into_iter().flatten().collect();
            };
            outcomes[position] = Some(outcome);
        }
    }

    async fn run_one(&self, call: &ToolCall) -> Outcome {
        if call.incomplete {
            let message = "The turn that made this call was cut off or refused, so the tool did not run. Send it again, smaller if it is long.";
            return self.registry.failure(None, ToolError::new(codes::MALFORMED_ARGUMENTS, message));
        }
        self.call_as(
            &call.name,
            &call.arguments,
            &call.id.iter().fold(self.context.clone(), Context::call_id),
        )
        .await
    }

    fn cancel_rest(&self, mut batch: Batch, why: &str) -> Batch {
        let cancelled = ToolError::new(codes::CANCELLED, format!("This call did not run, because {why}."));
        batch.outcomes.resize(batch.calls.len(), self.registry.failure(None, cancelled));
        batch
    }
}
