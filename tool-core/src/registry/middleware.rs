//! The host's own code around a tool, and the retries inside it.

use std::fmt;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::dispatch::contained;
use super::{Entry, Registry};
use crate::codec::write::Reply;
use crate::tool::Work;
use crate::vocabulary::context::Interruption;
use crate::{Context, Definition, Outcome, ToolError, codes};

pub(super) type Middleware = Box<dyn Fn(Next) -> BoxFuture<'static, Outcome> + Send + Sync>;

/// A call that has passed its guards, as a [middleware](crate::RegistryBuilder::middleware) holds it.
///
/// The arguments cannot be changed, since they are what was approved.
pub struct Next {
    registry: Registry,
    position: usize,
    layer: usize,
    arguments: String,
    context: Context,
    run: Arc<Run>,
}

impl Next {
    /// The tool that is called.
    pub fn tool(&self) -> &Definition {
        &self.registry.0.entries[self.position].definition
    }

    /// The validated and repaired arguments, as JSON text.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }

    /// Who calls.
    pub fn context(&self) -> &Context {
        &self.context
    }

    /// Runs the remaining middleware and the tool.
    pub async fn run(self) -> Outcome {
        let registry = self.registry.clone();
        match registry.0.middleware.get(self.layer) {
            Some(middleware) => middleware(Self { layer: self.layer + 1, ..self }).await,
            None => self
                .run
                .tool(&registry.0.entries[self.position], &self.arguments, &self.context)
                .await
                .map_or_else(Outcome::from, Outcome::from),
        }
    }
}

impl fmt::Debug for Next {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Next").field("tool", &self.tool().name()).finish_non_exhaustive()
    }
}

impl Registry {
    pub(super) async fn through_middleware(
        &self,
        entry: &Entry,
        arguments: &str,
        context: &Context,
        run: &Arc<Run>,
    ) -> Reply {
        if self.0.middleware.is_empty() {
            return run.tool(entry, arguments, context).await;
        }
        let position = self.0.positions[entry.definition.name()];
        let next = Next {
            registry: self.clone(),
            position,
            layer: 0,
            arguments: arguments.to_owned(),
            context: context.clone(),
            run: Arc::clone(run),
        };
        let ended = context.race(contained(async { next.run().await.into_reply() }), None).await;
        let stage = run.advance(|stage| if stage == Stage::Ready { Stage::Closed } else { stage });
        // Whatever middleware says, a repeat is not safe once a tool may have had its effect.
        match (ended, stage) {
            (ended, _) if entry.definition.options().is_repeatable() => {
                ended.map_err(Interruption::harmless)?
            }
            (Err(why), Stage::Running | Stage::Failed | Stage::Succeeded) => Err(why.outcome_unknown()),
            (Ok(Err(error)), Stage::Running) => Err(unknown(error)),
            (Ok(Err(error)), Stage::Succeeded) if error.is_retryable() => Err(unknown(error)),
            (ended, _) => ended.map_err(Interruption::harmless)?,
        }
    }
}

fn unknown(cause: ToolError) -> ToolError {
    let message = "The call failed after the tool had started, so it may or may not have taken effect. Check before you call it again.";
    ToolError::new(codes::OUTCOME_UNKNOWN, message).with_source(cause)
}

/// What really happened to the tool, whatever middleware makes of it.
#[derive(Default)]
pub(super) struct Run {
    pub(super) attempts: Arc<AtomicU32>,
    stage: Mutex<Stage>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    Ready,
    /// The call was answered without the tool, which may now never start.
    Closed,
    Running,
    /// It failed, and said that it may be called again.
    Undone,
    Failed,
    Succeeded,
}

impl Run {
    /// Changes the stage, and gives the one before.
    fn advance(&self, change: impl FnOnce(Stage) -> Stage) -> Stage {
        let mut stage = self.stage.lock().unwrap_or_else(PoisonError::into_inner);
        let before = *stage;
        *stage = change(before);
        before
    }

    /// Whether the call's idempotency key must answer with `reply` from now on.
    pub(super) fn binds_key(&self, entry: &Entry, reply: &Reply) -> bool {
        match reply {
            Ok(_) => true,
            Err(error) if error.is_retryable() && entry.definition.options().is_repeatable() => false,
            Err(_) => {
                matches!(self.advance(|stage| stage), Stage::Running | Stage::Failed | Stage::Succeeded)
            }
        }
    }

    async fn tool(&self, entry: &Entry, arguments: &str, context: &Context) -> Reply {
        if self.advance(|stage| if stage == Stage::Ready { Stage::Running } else { stage }) != Stage::Ready {
            return Err(ToolError::internal("middleware ran the tool after the call was answered"));
        }
        let reply = contained(self.with_retries(entry, arguments, context)).await;
        self.advance(|_| match &reply {
            Ok(_) => Stage::Succeeded,
            Err(error) if error.is_retryable() => Stage::Undone,
            Err(_) => Stage::Failed,
        });
        reply
    }

    async fn with_retries(&self, entry: &Entry, arguments: &str, context: &Context) -> Reply {
        let mut retried = 0;
        loop {
            let own = entry.context_for_attempt(context);
            let defaults = if entry.definition.options().may_ask() {
                crate::tool::Defaults::Fixed
            } else {
                crate::tool::Defaults::Evaluate
            };
            let work = entry.handler.prepare(arguments, defaults, entry.env(&own))?;
            let is_blocking = matches!(work, Work::Blocking(_));
            let error = match entry
                .attempt(work, &own, || self.attempts.store(retried + 1, Ordering::Relaxed))
                .await
            {
                Err(error) if error.is_retryable() && retried < entry.definition.options().retries => error,
                reply => return reply,
            };
            // A plain `fn` is still running after its deadline.
            if is_blocking && error.code() == codes::TIMEOUT {
                return Err(error);
            }
            let pause = backoff(retried).max(error.get_retry_after().unwrap_or_default());
            if pause > LONGEST_PAUSE || context.time_left().is_some_and(|left| left <= pause) {
                return Err(error);
            }
            tracing::debug!(
                code = error.code(),
                cause = std::error::Error::source(&error).map(crate::json::text::chain),
                ?pause,
                "retrying"
            );
            context.race(tokio::time::sleep(pause), None).await.map_err(|why| why.harmless())?;
            retried += 1;
        }
    }
}

const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// 100 to 200 ms at first, then twice as long each time.
fn backoff(retried: u32) -> Duration {
    let ceiling = (Duration::from_millis(200) * (1 << retried.min(10))).min(LONGEST_PAUSE);
    ceiling.mul_f64(0.5 + f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX) / 2.0)
}
