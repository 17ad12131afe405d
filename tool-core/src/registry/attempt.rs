//! Runs a tool once, until it ends, its deadline passes or its caller cancels.

use std::borrow::Cow;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use futures_util::future::{Either, select};
use tokio::time::Instant;

use super::Entry;
use super::dispatch::panicked;
use crate::output::Reply;
use crate::tool::{Env, Work};
use crate::{Context, ToolError, codes};

#[derive(Clone, Copy, PartialEq)]
enum Interruption {
    Deadline,
    Cancelled,
}

impl Entry {
    /// A tool that can see its context sees the deadline of this attempt in it.
    #[inline]
    pub(super) fn context_for_attempt<'c>(&self, context: &'c Context) -> Cow<'c, Context> {
        if !self.context_needs.is_empty()
            && let Some(deadline) = context.deadline_within(self.timeout)
        {
            return Cow::Owned(context.clone().deadline(deadline));
        }
        Cow::Borrowed(context)
    }

    pub(super) async fn attempt(&self, work: Work<'_>, context: &Context) -> Reply {
        if context.is_cancelled() {
            let why = if context.was_cancelled() { Interruption::Cancelled } else { Interruption::Deadline };
            return Err(harmless(why));
        }
        let mut running = match work {
            Work::Async(future) => future,
            Work::Blocking(function) => self.on_blocking_pool(function, context),
        };
        // Most calls never wait, and those need no timer.
        if let Poll::Ready(reply) =
            std::future::poll_fn(|task| Poll::Ready(running.as_mut().poll(task))).await
        {
            return reply;
        }
        match select(running, Box::pin(interruption(context, context.deadline_within(self.timeout)))).await {
            Either::Left((reply, _)) => reply,
            Either::Right((why, _)) if self.definition.options().is_repeatable() => Err(harmless(why)),
            Either::Right((why, _)) => Err(outcome_unknown(why)),
        }
    }

    fn on_blocking_pool(
        &self,
        function: Box<dyn FnOnce(Env<'_>) -> Reply + Send>,
        context: &Context,
    ) -> futures_util::future::BoxFuture<'static, Reply> {
        let (binding, context, span) = (Arc::clone(&self.binding), context.clone(), tracing::Span::current());
        let task = tokio::task::spawn_blocking(move || {
            span.in_scope(|| function(Env { binding: &binding, context: &context }))
        });
        // Aborting keeps a call that is still queued from starting after its caller was answered.
        let abort = AbortOnDrop(task.abort_handle());
        Box::pin(async move {
            let _abort = abort;
            task.await.unwrap_or_else(|error| {
                Err(error.try_into_panic().map_or_else(ToolError::internal, |payload| panicked(&*payload)))
            })
        })
    }
}

struct AbortOnDrop(tokio::task::AbortHandle);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

async fn interruption(context: &Context, deadline: Option<Instant>) -> Interruption {
    let passed = async {
        match deadline {
            Some(deadline) => tokio::time::sleep_until(deadline).await,
            None => std::future::pending().await,
        }
    };
    match select(pin!(context.cancelled()), pin!(passed)).await {
        Either::Left(_) => Interruption::Cancelled,
        Either::Right(_) => Interruption::Deadline,
    }
}

/// For a call that had not begun, or that is safe to repeat.
fn harmless(why: Interruption) -> ToolError {
    match why {
        Interruption::Deadline => {
            ToolError::new(codes::TIMEOUT, "The tool did not finish in time.").retryable()
        }
        Interruption::Cancelled => ToolError::new(codes::CANCELLED, "The call was cancelled."),
    }
}

fn outcome_unknown(why: Interruption) -> ToolError {
    let what = if why == Interruption::Deadline { "ran out of time" } else { "was cancelled" };
    let message = format!(
        "The tool {what} after it had started, so it may or may not have taken effect. Check before you call it again."
    );
    ToolError::new(codes::OUTCOME_UNKNOWN, message)
}
