//! Runs a tool once, until it ends, its deadline passes or its caller cancels.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use futures_util::future::BoxFuture;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

use super::effect::{EffectCell, EffectState, OnDrop};
use super::panic::{catch, contained, poll_contained};
use crate::codec::write::Reply;
use crate::tool::{BoundTool, Env, Work};
use crate::{Context, ToolError};

/// One run of a tool. Its time counts from [`begin`](Self::begin).
pub(super) struct Attempt<'a> {
    tool: &'a Arc<BoundTool>,
    caller: &'a Context,
    began: Instant,
    /// For a tool that can see its context: the caller's, with the deadline of this attempt.
    own_context: Option<Box<Context>>,
}

impl<'a> Attempt<'a> {
    #[inline]
    pub(super) fn begin(tool: &'a Arc<BoundTool>, caller: &'a Context) -> Self {
        let mut attempt = Self { tool, caller, began: Instant::now(), own_context: None };
        if tool.takes_context() {
            attempt.own_context = Some(attempt.context_with_deadline());
        }
        attempt
    }

    fn context_with_deadline(&self) -> Box<Context> {
        let deadline = self.tool.timeout.and_then(|timeout| self.began.checked_add(timeout));
        Box::new(self.caller.ending_by(deadline))
    }

    #[inline]
    pub(super) fn env(&self) -> Env<'_> {
        self.tool.env(self.own_context.as_deref().unwrap_or(self.caller))
    }

    pub(super) async fn run(&self, work: Work<'_>, effect: &mut EffectCell) -> Reply {
        self.caller.check().map_err(|why| effect.get().interrupted(why))?;
        let mut future = match work {
            Work::Async(future) => future,
            Work::Blocking(function) => return Box::pin(self.on_blocking_pool(function, effect)).await,
        };
        effect.update(EffectState::start)?;
        // Most calls never wait, and those need no timer.
        match poll_fn(|task| Poll::Ready(poll_contained(future.as_mut(), task))).await {
            Poll::Ready(mut reply) => {
                effect.update(|state| state.end(&mut reply));
                reply
            }
            Poll::Pending => Box::pin(self.wait_for(future, OnDrop(effect, EffectState::abandon))).await,
        }
    }

    async fn wait_for(&self, future: BoxFuture<'_, Reply>, running: OnDrop<'_>) -> Reply {
        let ended = self.context_with_deadline().until_interrupted(contained(future)).await;
        running.0.update(|state| match ended {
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
        let context = Arc::<Context>::from(self.context_with_deadline());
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
        let mut waiting = OnDrop(effect, EffectState::close);
        match context.until_interrupted(task).await {
            Ok(joined) => {
                // The function has returned, so a retry may follow.
                waiting.1 = |_| {};
                joined.map_err(ToolError::internal)?
            }
            Err(why) => waiting.0.update(|state| {
                state.close();
                Err(state.interrupted(why))
            }),
        }
    }
}
