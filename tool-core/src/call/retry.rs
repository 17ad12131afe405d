//! A call that has passed its guards: middleware, and inside that the attempts.

use std::sync::Arc;
use std::time::Duration;

use super::Halt;
use super::attempt::Attempt;
use super::effect::{EffectCell, EffectState, OnDrop};
use super::panic::contained;
use super::question::confirm_with;
use crate::codec::write::Reply;
use crate::json::text::chain;
use crate::tool::{BoundTool, FixedArguments, Next, ProvidedResult, Read, default_changed};
use crate::{Confirm, Context, ToolError};

const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// What is cleared to run.
pub(super) struct Run {
    pub(super) tool: Arc<BoundTool>,
    pub(super) arguments: FixedArguments,
    /// Whether a person said yes to it.
    pub(super) is_approved: bool,
    /// The host's result, for an external tool.
    pub(super) provided: Option<ProvidedResult>,
    pub(super) effect: EffectCell,
}

impl Run {
    pub(super) async fn through_layers(mut self, context: &Context) -> Reply {
        if self.provided.is_some() {
            self.effect.update(EffectState::ran_on_host);
        }
        let with_result = self.provided.take().map(|provided| context.clone().with(provided));
        let context = with_result.as_ref().unwrap_or(context);
        if self.tool.layers.is_empty() {
            return contained(self.with_retries(context)).await;
        }
        let (tool, arguments, mut effect) =
            (Arc::clone(&self.tool), Arc::clone(&self.arguments.text), self.effect.clone());
        let innermost = |context: Context| async move {
            self.tool.check_context(&context)?;
            contained(self.with_retries(&context)).await
        };
        // Middleware may have handed `next` to another task, which must not start the tool late.
        let answering = OnDrop { effect: &mut effect, change: EffectState::close };
        let layers = Next::run_all(tool, arguments, context.clone(), innermost);
        let ended = context.until_interrupted(contained(layers)).await;
        drop(answering);
        match ended {
            Ok(reply) => reply.map_err(|error| effect.get().middleware_failed(error)),
            Err(why) => Err(effect.get().interrupted(why)),
        }
    }

    async fn with_retries(mut self, context: &Context) -> Reply {
        // Once an attempt has been made, the model hears of that one, and not that the call "did not run".
        let (mut retried, mut last_error) = (0, None);
        loop {
            let attempt = Attempt::begin(&self.tool, context);
            let handler = self.tool.handler();
            let work = if self.tool.options().may_pause() {
                let read = handler.prepare_fixed(&self.arguments, attempt.env());
                let Read { value, narrowed } = read.map_err(|error| last_error.take().unwrap_or(error))?;
                // `confirm_with` allowed Rust values, which may have parts that a changed default has now lost.
                if let Some(narrowed) = narrowed.filter(|_| !self.is_approved && handler.decides_by_types()) {
                    drop(value);
                    self.arguments = narrowed;
                    Box::pin(self.confirm_again(context))
                        .await
                        .map_err(|error| last_error.take().unwrap_or(error))?;
                    continue;
                }
                value
            } else {
                handler.prepare(&self.arguments.text, attempt.env())?
            };
            let error = match attempt.run(work, &mut self.effect).await {
                Err(error) if error.is_retryable() && retried < self.tool.options().retries => error,
                reply => return reply,
            };
            let pause = backoff(retried).max(error.get_retry_after().unwrap_or_default());
            let is_too_long = pause > LONGEST_PAUSE || context.time_left().is_some_and(|left| left <= pause);
            if is_too_long || !self.effect.get().can_start_again() {
                return Err(error);
            }
            log_retry(&error, pause);
            let paused = context.until_interrupted(tokio::time::sleep(pause)).await;
            paused.map_err(|why| self.effect.get().interrupted(why))?;
            (retried, last_error) = (retried + 1, Some(error));
        }
    }

    /// Nobody can be asked by now, so the call runs only if `confirm_with` still allows it.
    async fn confirm_again(&self, context: &Context) -> Result<(), ToolError> {
        match context.until_interrupted(confirm_with(&self.tool, context, &self.arguments)).await {
            Ok(Ok(Confirm::Allow)) => Ok(()),
            Ok(Ok(Confirm::Refuse(error)) | Err(Halt::Refused(error))) => Err(error),
            Err(why) | Ok(Err(Halt::Interrupted(why))) => Err(self.effect.get().interrupted(why)),
            Ok(_) => Err(default_changed()),
        }
    }
}

fn log_retry(error: &ToolError, pause: Duration) {
    let cause = std::error::Error::source(error).map(chain);
    tracing::debug!(code = error.code(), cause, ?pause, "retrying");
}

/// 100 to 200 ms at first, then twice as long each time.
fn backoff(retried: u32) -> Duration {
    let ceiling = (Duration::from_millis(200) * (1 << retried.min(10))).min(LONGEST_PAUSE);
    ceiling.mul_f64(0.5 + f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX) / 2.0)
}
