//! A set of tools, and the ways to call them.

mod batch;
mod builder;
mod catalog;
mod guard_options;
mod view;

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use crate::call::{Approval, Call, Record, Runtime, catch};
use crate::json::text::{listed, nearest, quoted};
use crate::tool::{BoundTool, Provided};
use crate::{Context, Decision, Definition, Outcome, PendingApproval, ToolError, codes, json};
pub use batch::{Batch, ToolCall};
pub use builder::{BuildError, RegistryBuilder};
use catalog::Catalog;
pub use view::View;

/// A set of tools, ready to be called. Cloning it is cheap.
///
/// ```
/// use tool_core::{Context, Registry, agent_tool, tools};
///
/// struct Greeting(String);
///
/// /// Greets a person by name.
/// #[agent_tool(read_only)]
/// async fn greet(#[arg(min_len = 1)] name: &str, #[state] greeting: &Greeting) -> String {
///     format!("{}, {name}!", greeting.0)
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), tool_core::BuildError> {
/// let registry = Registry::builder().state(Greeting("Hello".into())).tools(tools![greet]).build()?;
///
/// let outcome = registry.call("greet", r#"{"name": "Ann"}"#, &Context::new()).await;
/// assert_eq!(outcome.json(), r#"{"ok":true,"result":"Hello, Ann!"}"#);
/// let outcome = registry.call("greet", r#"{"name": ""}"#, &Context::new()).await;
/// assert_eq!(outcome.code(), Some("VALIDATION_ERROR"));
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Registry(Arc<Inner>);

struct Inner {
    catalog: Catalog,
    runtime: Arc<Runtime>,
    /// Kept for [`Registry::edit`].
    provided: Provided,
}

/// One call, as any entry point makes it.
#[derive(Clone, Copy)]
struct CallRequest<'a> {
    name: &'a str,
    arguments: &'a str,
    context: &'a Context,
    /// `None` if the call is made to the whole registry.
    view: Option<&'a View>,
    approval: Approval<'a>,
}

impl Registry {
    /// Starts an empty registry.
    pub fn builder() -> RegistryBuilder {
        RegistryBuilder::default()
    }

    /// A builder with this registry's tools and settings. This registry stays as it is.
    ///
    /// The two share their store, secret and running calls, so keys, rate limits and approvals hold across both.
    ///
    /// ```
    /// # use tool_core::{Registry, agent_tool, tools};
    /// # /// Reads.
    /// # #[agent_tool(read_only)] async fn read_note() {}
    /// # /// Writes.
    /// # #[agent_tool] async fn write_note() {}
    /// let first = Registry::builder().tools(tools![read_note]).build()?;
    /// let second = first.edit().remove("read_note").tools(tools![write_note]).build()?;
    /// assert!(first.definition("read_note").is_some() && second.definition("read_note").is_none());
    /// # Ok::<(), tool_core::BuildError>(())
    /// ```
    pub fn edit(&self) -> RegistryBuilder {
        let tools = self.0.catalog.tools.iter().map(|bound| bound.tool.clone());
        RegistryBuilder::new(Runtime::clone(&self.0.runtime), self.0.provided.clone()).tools(tools)
    }

    /// Every tool that `context` has the scopes for.
    pub fn view(&self, context: &Context) -> View {
        View::new(self.clone(), context.clone())
    }

    /// Calls the tool `name` with `arguments`, a JSON object as text.
    ///
    /// It never panics and never fails: whatever goes wrong is an [`Outcome`] that the model can read.
    pub fn call<'a>(
        &'a self,
        name: &'a str,
        arguments: &'a str,
        context: &'a Context,
    ) -> impl Future<Output = Outcome> + Send + 'a {
        self.dispatch(CallRequest { name, arguments, context, view: None, approval: Approval::Approver })
    }

    /// Answers a deferred approval, and runs its call if `decision` approves.
    ///
    /// `context` is that of the principal who made the call. Scopes and expiry are checked again, and the call
    /// runs at most once, however often this is called. Another process can resume it if it shares this
    /// registry's [store](crate::RegistryBuilder::store).
    ///
    /// If the tool's question has changed since, it is asked anew. Once the tool has started it runs to its end or
    /// its own timeout, also if this future is dropped.
    ///
    /// ```
    /// # use tool_core::{Context, Decision, Registry, agent_tool, tools};
    /// /// Closes an account.
    /// #[agent_tool(destructive, confirm = "Close the account of {name}?")]
    /// async fn close_account(name: String) {}
    ///
    /// # #[tokio::main] async fn main() -> Result<(), tool_core::BuildError> {
    /// let registry = Registry::builder().tools(tools![close_account]).approver(|_| async { Decision::Defer }).build()?;
    /// let context = Context::new();
    /// let outcome = registry.call("close_account", r#"{"name": "Ann"}"#, &context).await;
    /// let pending = outcome.pending().unwrap();
    /// assert_eq!(pending.question(), "Close the account of Ann?");
    ///
    /// assert!(registry.resume(pending.clone(), Decision::Approve, &context).await.is_ok());
    /// assert!(!registry.resume(pending.clone(), Decision::Approve, &context).await.is_ok());
    /// # Ok(()) }
    /// ```
    pub async fn resume(&self, pending: PendingApproval, decision: Decision, context: &Context) -> Outcome {
        self.view(context).resume(pending, decision).await
    }

    /// Runs `calls`. Read-only calls that stand together run together, and any other runs alone, in order.
    ///
    /// After an `OUTCOME_UNKNOWN` the remaining calls get `CANCELLED`. A deferred approval pauses the batch.
    pub async fn call_batch(&self, calls: impl IntoIterator<Item = ToolCall>, context: &Context) -> Batch {
        self.view(context).call_batch(calls).await
    }

    /// Answers the approval that `batch` is paused for, as [`resume`](Self::resume) does, and goes on.
    ///
    /// If that approval cannot be used, nothing more runs. The remaining calls get `OUTCOME_UNKNOWN` if it was
    /// used before or that cannot be told, since they may have run then, and otherwise `CANCELLED`.
    pub async fn resume_batch(&self, batch: Batch, decision: Decision, context: &Context) -> Batch {
        self.view(context).resume_batch(batch, decision).await
    }

    /// Waits until no approved or keyed call is running, and their outcomes are stored. Call it before the process
    /// exits, or such a call may stop half way, and its key answer `OUTCOME_UNKNOWN` from then on.
    pub async fn finish_running(&self) {
        self.0.runtime.running.wait().await;
    }

    /// Every tool's definition, in the order they were added.
    pub fn definitions(&self) -> Vec<Definition> {
        self.iter().cloned().collect()
    }

    /// As [`definitions`](Self::definitions), by reference.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &Definition> + Clone {
        self.0.catalog.tools.iter().map(|tool| tool.definition())
    }

    /// The definition of the tool called `name`.
    pub fn definition(&self, name: &str) -> Option<&Definition> {
        self.0.catalog.find(name, None).map(|tool| tool.definition())
    }

    /// Whether a call of the tool `name` may hand its [`Context`] to your code: to the tool, to middleware or to
    /// whatever decides on approval. If not, a host need not [add](Context::with) values that are costly to make.
    ///
    /// ```
    /// use tool_core::{Context, Registry, agent_tool, tools};
    ///
    /// /// Adds two numbers.
    /// #[agent_tool]
    /// async fn add(a: f64, b: f64) -> f64 {
    ///     a + b
    /// }
    ///
    /// /// Names the caller.
    /// #[agent_tool]
    /// async fn whoami(#[context] context: &Context) -> Option<String> {
    ///     context.get_principal().map(str::to_owned)
    /// }
    ///
    /// let registry = Registry::builder().tools(tools![add, whoami]).build()?;
    /// assert!(registry.exposes_context("whoami") && !registry.exposes_context("add"));
    /// # Ok::<(), tool_core::BuildError>(())
    /// ```
    pub fn exposes_context(&self, name: &str) -> bool {
        let tool = self.0.catalog.find(name, None);
        tool.is_some_and(|tool| tool.takes_context() || !tool.layers.is_empty() || tool.options().may_pause())
    }

    /// The longest arguments accepted, in bytes.
    pub fn max_input(&self) -> usize {
        self.0.runtime.max_input
    }

    /// How many calls of one turn run at a time.
    pub fn max_concurrency(&self) -> usize {
        self.0.runtime.max_concurrency
    }

    /// The registry's one `T`, which `make` gives on first use. It suits what is worked out from the definitions,
    /// such as an index, since those never change.
    pub fn cached<T: Any + Send + Sync>(&self, make: impl FnOnce() -> T) -> &T {
        self.0.catalog.cache.slot().get_or_init(make)
    }

    /// Whether `arguments`, once repaired, are those of `pending`, with or without its defaults.
    pub fn is_same_call(&self, pending: &PendingApproval, arguments: &str) -> bool {
        let Some(tool) = self.0.catalog.find(pending.tool(), None) else { return false };
        let check = || {
            tool.handler().check(
                arguments,
                &tool.settings(&self.0.runtime.settings),
                tool.env(&Context::new()),
            )
        };
        if arguments.len() > self.max_input() {
            return false;
        }
        let Ok(checked) = catch(check).flatten() else { return false };
        let fingerprint = pending.terms.as_ref().map(|terms| terms.fingerprint);
        tool.handler().with_fixed(pending).is_ok_and(|approved| json::same(&checked.text, &approved))
            || fingerprint.is_some_and(|sent| Some(sent) == json::digest(&checked.text))
    }

    /// The outcome for a call that the host refuses by itself: `error` is logged, mapped and limited as any other.
    pub fn refusal(&self, error: ToolError) -> Outcome {
        Record::refusal(&self.0.runtime, error)
    }

    /// Finds the tool, and hands the call over to the pipeline.
    async fn dispatch(&self, request: CallRequest<'_>) -> Outcome {
        let CallRequest { name, arguments, context, view, approval } = request;
        let runtime = &self.0.runtime;
        let Some(tool) = self.0.catalog.find(name, view.and_then(View::in_view)) else {
            let error = self.unknown_tool(request);
            let mut outcome = self.start_record(None, request, context).finish(runtime, None, Err(error));
            // The tool may have been on offer, and the approval used, before.
            outcome.report.is_in_doubt = matches!(approval, Approval::Answered(..));
            return outcome;
        };
        let with_view = self.context_with_view(tool, request);
        let context = with_view.as_deref().unwrap_or(context);
        let record = self.start_record(Some(tool), request, context);
        let mut call = Call { runtime, tool, arguments, context, approval, record };
        if call.is_guarded() { Box::pin(call.steps()).await } else { call.unguarded_steps().await }
    }

    #[inline]
    fn start_record(
        &self,
        tool: Option<&Arc<BoundTool>>,
        request: CallRequest<'_>,
        context: &Context,
    ) -> Record {
        let mut record = Record::start(&self.0.runtime, tool, request.arguments, context);
        if let Approval::Answered(..) = request.approval {
            record.resumed_by(request.view.and_then(View::approver));
        }
        record
    }

    /// As [`View::ask_ahead`].
    async fn ask_ahead(&self, request: CallRequest<'_>) -> Option<(PendingApproval, Decision)> {
        let CallRequest { name, arguments, context, view, approval } = request;
        let tool = self
            .0
            .catalog
            .find(name, view.and_then(View::in_view))
            .filter(|tool| tool.options().may_pause())?;
        let with_view = self.context_with_view(tool, request);
        let context = with_view.as_deref().unwrap_or(context);
        Call { runtime: &self.0.runtime, tool, arguments, context, approval, record: Record::silent() }
            .ask_ahead()
            .await
    }

    /// The caller's view, with the context of this one call.
    fn view_of(&self, request: CallRequest<'_>) -> View {
        match request.view {
            Some(view) => view.clone().with_context(request.context.clone()),
            None => self.view(request.context),
        }
    }

    /// For a tool that takes a `#[context] &View`. One that is in the context already is another call's, whose tool
    /// passed its context on, and may offer more than this call's view does.
    #[inline]
    fn context_with_view(&self, tool: &BoundTool, request: CallRequest<'_>) -> Option<Box<Context>> {
        tool.takes_view().then(|| Box::new(request.context.clone().with(self.view_of(request))))
    }

    fn unknown_tool(&self, request: CallRequest<'_>) -> ToolError {
        let view = self.view_of(request);
        let near = nearest(request.name, view.definitions().map(Definition::name));
        let hint = match listed(near.into_iter().take(3).map(quoted), "or") {
            none if none.is_empty() => "Use one of the tools on offer.".to_owned(),
            names => format!("Did you mean {names}?"),
        };
        ToolError::new(
            codes::UNKNOWN_TOOL,
            format!("There is no tool named {}. {hint}", quoted(request.name)),
        )
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Registry ")?;
        f.debug_list().entries(self.iter().map(Definition::name)).finish()
    }
}
