//! Runs a tool once, until it ends, its deadline passes or its caller cancels.

use std::sync::Arc;
use std::task::{self, Poll};

use futures_util::future::{BoxFuture, lazy};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::effect::{EffectCell, EffectState, OnDrop};
use super::panic::{catch, contained, poll_contained};
use crate::codec::write::Reply;
use crate::tool::{BoundTool, Env, Work};
use crate::{Context, ToolError, View};

/// One run of a tool. Its time counts from [`begin`](Self::begin).
pub(super) struct Attempt<'a> {
    tool: &'a Arc<BoundTool>,
    caller: &'a Context,
    began: Instant,
    /// For a tool that can see its context: the caller's, with the deadline of this attempt.
    own_context: Option<Box<Context>>,
}

pub(super) enum Started<'w> {
    Ended(Reply),
    /// An `async fn` at its first wait, or a plain `fn` that has yet to get a thread.
    Waiting(Work<'w>),
}

impl<'a> Attempt<'a> {
    #[inline]
    pub(super) fn begin(tool: &'a Arc<BoundTool>, caller: &'a Context) -> Self {
        let mut attempt = Self { tool, caller, began: Instant::now(), own_context: None };
        if tool.takes_context() {
            attempt.own_context = Some(Box::new(attempt.context_with_deadline()));
        }
        attempt
    }

    fn context_with_deadline(&self) -> Context {
        let deadline = self.tool.timeout.and_then(|timeout| self.began.checked_add(timeout));
        let context = self.caller.ending_by(deadline).once_started(self.tool.options());
        // The calls that a tool makes through its view are part of this attempt: they end when it does, and no sooner.
        match context.get::<View>().filter(|_| self.tool.takes_view()) {
            Some(view) => context.clone().with(view.clone().with_context(context.clone())),
            None => context,
        }
    }

    #[inline]
    pub(super) fn env(&self) -> Env<'_> {
        self.tool.env(self.own_context.as_deref().unwrap_or(self.caller))
    }

    pub(super) async fn run(&self, work: Work<'_>, effect: &mut EffectCell) -> Reply {
        match lazy(|task| self.start(work, effect, task)).await {
            Started::Ended(reply) => reply,
            Started::Waiting(work) => self.finish(work, effect).await,
        }
    }

    /// Takes `work` as far as it goes without waiting. Most calls end here, and so need no timer.
    #[inline]
    pub(super) fn start<'w>(
        &self,
        work: Work<'w>,
        effect: &mut EffectCell,
        task: &mut task::Context<'_>,
    ) -> Started<'w> {
        if let Err(why) = self.caller.check() {
            return Started::Ended(Err(effect.get().interrupted(why)));
        }
        let Work::Async(mut future) = work else { return Started::Waiting(work) };
        if let Err(closed) = effect.update(EffectState::start) {
            return Started::Ended(Err(closed));
        }
        match poll_contained(future.as_mut(), task) {
            Poll::Ready(mut reply) => {
                effect.update(|state| state.end(&mut reply));
                Started::Ended(reply)
            }
            Poll::Pending => Started::Waiting(Work::Async(future)),
        }
    }

    /// Waits for what [`start`](Self::start) left.
    pub(super) async fn finish(&self, work: Work<'_>, effect: &mut EffectCell) -> Reply {
        match work {
            Work::Async(future) => {
                self.wait_for(future, OnDrop { effect, change: EffectState::abandon }).await
            }
            Work::Blocking(function) => self.on_blocking_pool(function, effect).await,
        }
    }

    async fn wait_for(&self, future: BoxFuture<'_, Reply>, running: OnDrop<'_>) -> Reply {
        let ended = self.context_with_deadline().until_interrupted(contained(future)).await;
        running.effect.update(|state| match ended {
            Ok(mut reply) => {
                state.end(&mut reply);
                reply
            }
            Err(why) => {
                state.abandon();
                Err(state.interrupted(why))
            }
        })
    }

    /// A plain `fn` cannot be stopped. But it has not started while it waits in the pool's queue, and closing the
    /// call keeps it from starting late.
    async fn on_blocking_pool(
        &self,
        function: Box<dyn FnOnce(Env<'_>) -> Reply + Send>,
        effect: &mut EffectCell,
    ) -> Reply {
        let context = Arc::new(self.context_with_deadline());
        let (tool, own_context, mut shared) = (Arc::clone(self.tool), Arc::clone(&context), effect.share());
        let span = tracing::Span::current();
        let task = AbortOnDropHandle::new(tokio::task::spawn_blocking(move || {
            let _entered = span.enter();
            own_context.check().map_err(|why| shared.get().interrupted(why))?;
            shared.update(EffectState::start)?;
            let mut reply = catch(|| function(tool.env(&own_context))).flatten();
            shared.update(|state| state.end(&mut reply));
            reply
        }));
        let mut waiting = OnDrop { effect, change: EffectState::close };
        match context.until_interrupted(task).await {
            Ok(joined) => {
                // The function has returned, so a retry may follow.
                waiting.change = |_| {};
                joined.map_err(ToolError::internal)?
            }
            Err(why) => waiting.effect.update(|state| {
                state.close();
                Err(state.interrupted(why))
            }),
        }
    }
}
