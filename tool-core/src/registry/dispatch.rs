//! The pipeline that every entry point runs: find, permit, validate, guard, run, record.

use std::any::Any;
use std::future::poll_fn;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::{Pin, pin};
use std::task::Poll;

use super::record::Recorder;
use super::{Entry, Registry};
use crate::codec::write::Reply;
use crate::json::text::chain;
use crate::json::text::{listed, nearest, quoted};
use crate::tool::{Env, NeedKind};
use crate::vocabulary::outcome::Notes;
use crate::{Context, Decision, Outcome, PendingApproval, ToolError, codes};

/// One call, as any entry point makes it.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub(super) name: &'a str,
    pub(super) arguments: &'a str,
    pub(super) context: &'a Context,
    /// For each tool, whether it is in the caller's view. `None` means all.
    pub(super) in_view: Option<&'a [bool]>,
    pub(super) resumed: Option<&'a (PendingApproval, Decision)>,
}

impl Registry {
    /// Calls the tool `name` with `arguments`, a JSON object as text.
    ///
    /// It never panics and never fails: whatever goes wrong is an [`Outcome`] that the model can read.
    pub fn call<'a>(
        &'a self,
        name: &'a str,
        arguments: &'a str,
        context: &'a Context,
    ) -> impl Future<Output = Outcome> + Send + 'a {
        self.dispatch(Request { name, arguments, context, in_view: None, resumed: None })
    }

    /// Answers a deferred approval, and runs its call if `decision` approves.
    ///
    /// `context` is that of the principal who made the call. Scopes and expiry are checked again, and the call
    /// runs at most once, however often this is called. Another process can resume it if it shares this
    /// registry's [store](crate::RegistryBuilder::store) or [signing key](crate::RegistryBuilder::signing_key).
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

    pub(super) async fn dispatch(&self, request: Request<'_>) -> Outcome {
        let position = self.0.positions.get(request.name).copied();
        let entry = position
            .filter(|position| request.in_view.is_none_or(|in_view| in_view[*position]))
            .map(|position| &self.0.entries[position]);
        if entry.is_some_and(|entry| entry.needs_view) && request.context.get::<super::View>().is_none() {
            return self.dispatch_with_view(request).await;
        }
        if let Some(entry) = entry
            && entry.definition.options().idempotency_key.is_some()
            && !request.context.is_detached()
            // A call that is refused at once needs no task, and is recorded here.
            && !request.context.is_cancelled()
            && request.arguments.len() <= self.0.max_input
        {
            return self.detach(entry, request).await;
        }

        let mut recorder = Recorder::start(&self.0, entry, request);
        let (span, notes) = recorder.parts();
        let reply = match entry {
            Some(entry) => {
                // Pinned where it is made: moving it into combinators would cost as much as a small call.
                let mut run = pin!(self.run(entry, request, notes));
                poll_fn(|task| span.in_scope(|| poll_contained(run.as_mut(), task))).await
            }
            None => Err(self.unknown_tool(request)),
        };
        let outcome = match reply {
            Ok(success) => Outcome::from(success),
            Err(error) => {
                recorder.notes.is_unknown = error.code() == codes::OUTCOME_UNKNOWN;
                recorder.parts().0.in_scope(|| self.failure(entry, error))
            }
        };
        recorder.finish(outcome)
    }

    fn dispatch_with_view<'a>(
        &'a self,
        request: Request<'a>,
    ) -> futures_util::future::BoxFuture<'a, Outcome> {
        Box::pin(async move {
            self.dispatch(Request { context: &self.context_with_view(request), ..request }).await
        })
    }

    async fn run(&self, entry: &Entry, request: Request<'_>, notes: &mut Notes) -> Reply {
        entry.permit(request.context)?;
        if request.arguments.len() > self.0.max_input {
            let message =
                format!("The arguments are over the limit of {} bytes. Send less.", self.0.max_input);
            return Err(ToolError::new(codes::INPUT_TOO_LARGE, message));
        }
        entry.check_context(request.context)?;
        let context = entry.context_for_attempt(request.context);
        if entry.is_guarded || request.resumed.is_some() {
            let check = if request.resumed.is_some() {
                crate::tool::Handler::check_approved
            } else {
                crate::tool::Handler::check
            };
            let checked = check(&entry.handler, request.arguments, &self.0.settings, entry.env(&context))?;
            notes.repairs = checked.repairs;
            let arguments = match entry.definition.options().may_ask() && request.resumed.is_none() {
                true => entry.handler.fix_defaults(&checked.text)?,
                false => checked.text,
            };
            return Box::pin(self.guarded(entry, Request { arguments: &arguments, ..request }, notes)).await;
        }
        let (work, repairs) = entry.handler.read(request.arguments, &self.0.settings, entry.env(&context))?;
        notes.repairs = repairs;
        entry.attempt(work, &context, || notes.attempts = 1).await
    }

    fn unknown_tool(&self, request: Request<'_>) -> ToolError {
        let offered = self.0.entries.iter().enumerate().filter(|(position, entry)| {
            request.in_view.is_none_or(|in_view| in_view[*position]) && entry.is_permitted(request.context)
        });
        let near = nearest(request.name, offered.map(|(_, entry)| entry.definition.name()));
        let hint = match listed(near.into_iter().take(3).map(quoted), "or") {
            none if none.is_empty() => "Use one of the tools on offer.".to_owned(),
            names => format!("Did you mean {names}?"),
        };
        ToolError::new(
            codes::UNKNOWN_TOOL,
            format!("There is no tool named {}. {hint}", quoted(request.name)),
        )
    }

    /// Logs the cause of `error`, and writes what the model may see of it.
    pub(super) fn failure(&self, entry: Option<&Entry>, mut error: ToolError) -> Outcome {
        log_cause(entry, &error);
        if let Some(rewrite) = &self.0.map_error {
            error = catch_unwind(AssertUnwindSafe(|| rewrite(error))).unwrap_or_else(|payload| {
                let error = panicked(&*payload);
                log_cause(entry, &error);
                error
            });
        }
        Outcome::within(error, entry.map_or(self.0.max_output, |entry| entry.binding.form.max_bytes))
    }
}

fn log_cause(entry: Option<&Entry>, error: &ToolError) {
    if let Some(cause) = std::error::Error::source(error) {
        let (tool, code, cause) = (entry.map(|entry| entry.definition.name()), error.code(), chain(cause));
        if code == codes::INTERNAL_ERROR {
            tracing::error!(tool, code, cause, "a call failed");
        } else {
            tracing::warn!(tool, code, cause, "a call failed");
        }
    }
}

impl Entry {
    pub(super) fn is_permitted(&self, context: &Context) -> bool {
        self.definition.options().scopes.iter().all(|scope| context.has_scope(scope))
    }

    #[inline]
    fn permit(&self, context: &Context) -> Result<(), ToolError> {
        match self.is_permitted(context) {
            true => Ok(()),
            false => Err(ToolError::new(codes::FORBIDDEN, "The caller is not allowed to use this tool.")),
        }
    }

    #[inline]
    fn check_context(&self, context: &Context) -> Result<(), ToolError> {
        for need in &self.context_needs {
            if matches!(need.kind, NeedKind::Context(has) if !has(context)) {
                let (ident, name) = (need.ident, (need.type_name)());
                return Err(ToolError::internal(format!(
                    "`{ident}` needs a `{name}`; add it with `Context::with(..)`"
                )));
            }
            // Callers that the context tells apart would otherwise share their keys, and so their results.
            if self.definition.options().idempotency_key.is_some() && context.get_principal().is_none() {
                return Err(ToolError::internal(
                    "a keyed tool that reads its context needs a principal; set `Context::principal(..)`",
                ));
            }
        }
        Ok(())
    }

    #[inline]
    pub(super) fn env<'a>(&'a self, context: &'a Context) -> Env<'a> {
        Env::new(&self.binding, context)
    }
}

/// Turns a panic in `work` into an internal error.
pub(super) async fn contained<T>(work: impl Future<Output = Result<T, ToolError>>) -> Result<T, ToolError> {
    let mut work = pin!(work);
    poll_fn(|task| poll_contained(work.as_mut(), task)).await
}

#[inline]
fn poll_contained<T>(
    work: Pin<&mut impl Future<Output = Result<T, ToolError>>>,
    task: &mut std::task::Context<'_>,
) -> Poll<Result<T, ToolError>> {
    catch_unwind(AssertUnwindSafe(|| work.poll(task)))
        .unwrap_or_else(|payload| Poll::Ready(Err(panicked(&*payload))))
}

pub(super) fn panicked(payload: &(dyn Any + Send)) -> ToolError {
    let text =
        payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
    ToolError::internal(format!("panicked: {}", text.unwrap_or("no message")))
}
