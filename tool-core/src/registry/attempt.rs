//! Runs a tool once, until it ends, its deadline passes or its caller cancels.

use std::borrow::Cow;
use std::sync::Arc;
use std::task::Poll;

use futures_util::future::BoxFuture;

use super::Entry;
use super::dispatch::panicked;
use crate::codec::write::Reply;
use crate::tool::{Env, Work};
use crate::{Context, ToolError};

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

    pub(super) async fn attempt(&self, work: Work<'_>, context: &Context, on_start: impl FnOnce()) -> Reply {
        context.check()?;
        on_start();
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
        Box::pin(context.race(running, self.timeout)).await.unwrap_or_else(|why| {
            Err(if self.definition.options().is_repeatable() {
                why.harmless()
            } else {
                why.outcome_unknown()
            })
        })
    }

    fn on_blocking_pool(
        &self,
        function: Box<dyn FnOnce(Env<'_>) -> Reply + Send>,
        context: &Context,
    ) -> BoxFuture<'static, Reply> {
        let (binding, context, span) = (Arc::clone(&self.binding), context.clone(), tracing::Span::current());
        let task =
            tokio::task::spawn_blocking(move || span.in_scope(|| function(Env::new(&binding, &context))));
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
