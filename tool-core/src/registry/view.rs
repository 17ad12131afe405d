//! The tools on offer for one caller at one moment.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::Poll;

use futures_util::future::BoxFuture;

use super::{CallRequest, Registry};
use crate::call::{Approval, Record};
use crate::{Context, Decision, Definition, Effect, Outcome, PendingApproval, ToolCall, ToolError, codes};

/// Some of a registry's tools, for one caller. One view governs both what is listed and what can be called.
///
/// Each method narrows it. A tool whose scopes the caller lacks is not listed, and gives `FORBIDDEN`. A tool
/// outside the view gives `UNKNOWN_TOOL`. A view is also a tower `Service<ToolCall>`, which never fails.
///
/// ```
/// # use tool_core::{Context, Effect, Registry, agent_tool, tools};
/// # /// Reads.
/// # #[agent_tool(read_only)] async fn read_note() {}
/// # /// Writes.
/// # #[agent_tool] async fn write_note() {}
/// # #[tokio::main] async fn main() -> Result<(), tool_core::BuildError> {
/// let registry = Registry::builder().tools(tools![read_note, write_note]).build()?;
/// let view = registry.view(&Context::new().principal("guest")).effects([Effect::ReadOnly]);
/// assert_eq!(view.definitions().count(), 1);
/// assert_eq!(view.call("write_note", "{}").await.code(), Some("UNKNOWN_TOOL"));
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct View {
    registry: Registry,
    context: Context,
    /// For each tool, whether it is in the view. `None` means all.
    in_view: Option<Arc<[bool]>>,
    /// The same for a search, which finds more than is in view if this is a [shortlist](Self::shortlist).
    searchable: Option<Arc<[bool]>>,
    defers_approvals: bool,
    answered_by: Option<Arc<str>>,
}

impl View {
    pub(super) fn new(registry: Registry, context: Context) -> Self {
        Self {
            registry,
            context,
            in_view: None,
            searchable: None,
            defers_approvals: false,
            answered_by: None,
        }
    }

    /// Keeps the tools that `keep` accepts.
    pub fn filter(self, mut keep: impl FnMut(&Definition) -> bool) -> Self {
        let tools = self.registry.iter().enumerate();
        let in_view: Arc<[bool]> =
            tools.map(|(position, tool)| self.includes(position) && keep(tool)).collect();
        Self { searchable: Some(Arc::clone(&in_view)), in_view: Some(in_view), ..self }
    }

    /// As [`filter`](Self::filter), but the tools that it leaves out stay [`searchable`](Self::searchable), until the
    /// view is narrowed again.
    ///
    /// ```
    /// # use tool_core::{Context, Registry, agent_tool, tools};
    /// # /// Reads.
    /// # #[agent_tool(read_only)] async fn read_note() {}
    /// let view = Registry::builder().tools(tools![read_note]).build()?.view(&Context::new()).shortlist(|_| false);
    /// assert!(!view.offers("read_note") && view.searchable().offers("read_note"));
    /// assert!(!view.tags(["public"]).searchable().offers("read_note"));
    /// # Ok::<(), tool_core::BuildError>(())
    /// ```
    pub fn shortlist(self, keep: impl FnMut(&Definition) -> bool) -> Self {
        Self { searchable: self.in_view.clone(), ..self.filter(keep) }
    }

    /// What a search may find: the view that this is a [`shortlist`](Self::shortlist) of, or else this one.
    pub fn searchable(&self) -> Self {
        Self { in_view: self.searchable.clone(), ..self.clone() }
    }

    /// Keeps the tools that have any of `tags`.
    pub fn tags(self, tags: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let tags: Vec<_> = tags.into_iter().collect();
        self.filter(|tool| tool.options().tags.iter().any(|own| tags.iter().any(|tag| tag.as_ref() == own)))
    }

    /// Keeps the tools with these names.
    pub fn names(self, names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let names: foldhash::HashSet<String> =
            names.into_iter().map(|name| name.as_ref().to_owned()).collect();
        self.filter(|tool| names.contains(tool.name()))
    }

    /// Keeps the tools with one of these effects.
    pub fn effects(self, effects: impl IntoIterator<Item = Effect>) -> Self {
        let effects: Vec<Effect> = effects.into_iter().collect();
        self.filter(|tool| effects.contains(&tool.effect()))
    }

    /// The same tools, for another caller.
    pub fn with_context(self, context: Context) -> Self {
        Self { context, ..self }
    }

    /// Makes a call that needs approval give a [`PendingApproval`] where the registry has no approver. It is for a
    /// host that asks a person itself.
    pub fn defer_approvals(self) -> Self {
        Self { defers_approvals: true, ..self }
    }

    /// Names who gave the answers that this view [resumes](Self::resume) with, for audit events and observers.
    ///
    /// The call still runs as the principal who made it. Whether `approver` may answer for them is the host's to check.
    pub fn answered_by(self, approver: impl AsRef<str>) -> Self {
        Self { answered_by: Some(approver.as_ref().into()), ..self }
    }

    /// The tools on offer, in the registry's order.
    pub fn definitions(&self) -> impl Iterator<Item = &Definition> + Clone {
        let tools = self.registry.0.catalog.tools.iter().enumerate();
        tools
            .filter(|(position, tool)| self.includes(*position) && tool.is_permitted(&self.context))
            .map(|(_, tool)| tool.definition())
    }

    /// Whether the tool called `name` is on offer.
    pub fn offers(&self, name: &str) -> bool {
        self.registry
            .0
            .catalog
            .find(name, self.in_view())
            .is_some_and(|tool| tool.is_permitted(&self.context))
    }

    /// The registry that this is a view of.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// Who calls.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// As [`Registry::call`].
    pub async fn call(&self, name: &str, arguments: &str) -> Outcome {
        self.registry.dispatch(self.request(name, arguments, &self.context)).await
    }

    /// As [`Registry::resume`].
    pub async fn resume(&self, pending: PendingApproval, decision: Decision) -> Outcome {
        let context = self.context_for(pending.call_id());
        let request = self.request(pending.tool(), pending.arguments(), &context);
        self.registry
            .dispatch(CallRequest { approval: Approval::Answered(&pending, &decision), ..request })
            .await
    }

    /// Asks about a later call of a paused turn, so that a person sees all of the turn's questions at once.
    ///
    /// It runs nothing, and gives the approval with the approver's answer, to [`resume`](Self::resume) when the call's
    /// turn comes. It gives `None` if the call would not wait as things stand: [`run`](Self::run) that one as usual.
    pub async fn ask_ahead(&self, call: &ToolCall) -> Option<(PendingApproval, Decision)> {
        if call.incomplete || call.rounded {
            return None;
        }
        let context = self.context_for(call.id.as_deref());
        self.registry.ask_ahead(self.request(&call.name, &call.arguments, &context)).await
    }

    /// Runs one call of a model's turn, with its id in the context. An [incomplete](ToolCall::incomplete) one is refused.
    pub async fn run(&self, call: &ToolCall) -> Outcome {
        if call.rounded {
            let message = "A very large number in the arguments lost digits on its way here, so the tool did not run. \
                           Send it again as a string of its digits.";
            return self.refuse(call, ToolError::new(codes::MALFORMED_ARGUMENTS, message));
        }
        if call.incomplete {
            let message = "The turn that made this call was cut off or refused, so the tool did not run. Send it \
                           again, smaller if it is long.";
            return self.refuse(call, ToolError::new(codes::MALFORMED_ARGUMENTS, message));
        }
        let context = self.context_for(call.id.as_deref());
        self.registry.dispatch(self.request(&call.name, &call.arguments, &context)).await
    }

    /// Answers `call` with `error`, and runs nothing. Observers and the audit log hear of it as of any other call.
    pub fn refuse(&self, call: &ToolCall, error: ToolError) -> Outcome {
        let context = self.context_for(call.id.as_deref());
        let tool = self.registry.0.catalog.find(&call.name, self.in_view());
        let runtime = &self.registry.0.runtime;
        Record::start(runtime, tool, &call.arguments, &context).finish(runtime, tool, Err(error))
    }

    fn context_for(&self, call_id: Option<&str>) -> Context {
        match call_id {
            Some(id) if self.context.get_call_id() != Some(id) => self.context.clone().call_id(id),
            _ => self.context.clone(),
        }
    }

    fn request<'a>(&'a self, name: &'a str, arguments: &'a str, context: &'a Context) -> CallRequest<'a> {
        let approval = if self.defers_approvals { Approval::ApproverOrDefer } else { Approval::Approver };
        CallRequest { name, arguments, context, view: Some(self), approval }
    }

    pub(super) fn approver(&self) -> Option<&Arc<str>> {
        self.answered_by.as_ref()
    }

    #[inline]
    pub(super) fn in_view(&self) -> Option<&[bool]> {
        self.in_view.as_deref()
    }

    fn includes(&self, position: usize) -> bool {
        self.in_view().is_none_or(|in_view| in_view[position])
    }
}

impl tower_service::Service<ToolCall> for View {
    type Response = Outcome;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Outcome, Infallible>>;

    fn poll_ready(&mut self, _: &mut std::task::Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, call: ToolCall) -> Self::Future {
        let view = self.clone();
        Box::pin(async move { Ok(view.run(&call).await) })
    }
}
