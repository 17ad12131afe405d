//! The tools on offer for one caller at one moment.

use std::any::Any;
use std::sync::Arc;

use super::dispatch::Request;
use super::{Entry, Registry};
use crate::{Context, Decision, Definition, Effect, Outcome, PendingApproval};

/// Some of a registry's tools, for one caller. One view governs both what is listed and what can be called.
///
/// Each method narrows it. A tool whose scopes the caller lacks is not listed, and gives `FORBIDDEN`. A tool
/// outside the view gives `UNKNOWN_TOOL`.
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
    pub(crate) registry: Registry,
    pub(crate) context: Context,
    /// For each tool, whether it is in the view. `None` means all.
    in_view: Option<Arc<[bool]>>,
}

impl Registry {
    /// Every tool that `context` has the scopes for.
    pub fn view(&self, context: &Context) -> View {
        View { registry: self.clone(), context: context.clone(), in_view: None }
    }

    /// The context of `request`, with its view added for a tool that takes one.
    pub(super) fn context_with_view(&self, request: Request<'_>) -> Context {
        request
            .context
            .clone()
            .with(View { in_view: request.in_view.map(Arc::from), ..self.view(request.context) })
    }
}

impl View {
    /// Keeps the tools that `keep` accepts.
    pub fn filter(mut self, mut keep: impl FnMut(&Definition) -> bool) -> Self {
        let entries = self.registry.0.entries.iter().enumerate();
        self.in_view = Some(
            entries.map(|(position, entry)| self.includes(position) && keep(&entry.definition)).collect(),
        );
        self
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

    /// The tools on offer, in the registry's order.
    pub fn definitions(&self) -> impl Iterator<Item = &Definition> + Clone {
        self.offered().map(|(_, entry)| &entry.definition)
    }

    /// The registry that this is a view of.
    pub fn registry(&self) -> &Registry {
        &self.registry
    }

    /// Whether the tool called `name` is on offer.
    pub fn offers(&self, name: &str) -> bool {
        let position = self.registry.0.positions.get(name);
        position
            .is_some_and(|&at| self.includes(at) && self.registry.0.entries[at].is_permitted(&self.context))
    }

    /// The same tools, for another caller.
    pub fn with_context(self, context: Context) -> Self {
        Self { context, ..self }
    }

    /// Where the registry has no approver, a call that needs approval gives a pending one.
    pub fn defer_approvals(self) -> Self {
        Self { context: self.context.deferring_approval(), ..self }
    }

    /// Who calls.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// As [`Registry::call`].
    pub async fn call(&self, name: &str, arguments: &str) -> Outcome {
        self.call_as(name, arguments, &self.context).await
    }

    /// As [`Registry::resume`].
    pub async fn resume(&self, pending: PendingApproval, decision: Decision) -> Outcome {
        let context = pending.call_id.iter().fold(self.context.clone(), Context::call_id);
        let resumed = (pending, decision);
        let (name, arguments, in_view) = (resumed.0.tool(), resumed.0.arguments(), self.in_view.as_deref());
        self.registry
            .dispatch(Request { name, arguments, context: &context, in_view, resumed: Some(&resumed) })
            .await
    }

    pub(super) async fn call_as(&self, name: &str, arguments: &str, context: &Context) -> Outcome {
        self.registry
            .dispatch(Request { name, arguments, context, in_view: self.in_view.as_deref(), resumed: None })
            .await
    }

    /// The tools on offer, each with a `T` that lasts as long as the registry.
    pub(crate) fn with_memos<T: Any + Send + Sync + Default>(
        &self,
    ) -> impl Iterator<Item = (&Definition, &T)> {
        self.offered().map(|(_, entry)| (&entry.definition, entry.memos.get()))
    }

    pub(super) fn includes(&self, position: usize) -> bool {
        self.in_view.as_ref().is_none_or(|in_view| in_view[position])
    }

    /// The tools on offer, with their positions in the registry.
    pub(super) fn offered(&self) -> impl Iterator<Item = (usize, &Entry)> + Clone {
        let entries = self.registry.0.entries.iter().enumerate();
        entries.filter(|(position, entry)| self.includes(*position) && entry.is_permitted(&self.context))
    }
}
