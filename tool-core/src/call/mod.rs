//! One call, from its arguments to its outcome.
//!
//! [`Call::steps`] lists the steps in order, and each has a file beside this one. Whether the tool may have taken
//! effect, and what the model is told of that, is decided in [`effect`] alone.

mod approval;
mod attempt;
mod defer;
mod edit;
mod effect;
mod external;
mod form;
mod hold;
mod key;
mod panic;
mod question;
mod rate;
mod record;
mod redeem;
mod retry;
mod runtime;
mod signature;

use std::borrow::Cow;
use std::sync::Arc;
use std::task;

use futures_util::FutureExt;
use futures_util::future::lazy;
use tracing::instrument::{Instrument, WithSubscriber};

use crate::codec::Settings;
use crate::codec::write::Reply;
use crate::tool::BoundTool;
use crate::{Context, Decision, Interruption, Outcome, PendingApproval, ToolError, codes};
use attempt::{Attempt, Started};
use hold::Hold;
pub(crate) use panic::catch;
use panic::contained;
pub(crate) use record::Record;
use retry::Run;
pub(crate) use runtime::Runtime;

/// One call to a tool that is on offer.
pub(crate) struct Call<'a> {
    pub(crate) runtime: &'a Arc<Runtime>,
    pub(crate) tool: &'a Arc<BoundTool>,
    /// As they were sent.
    pub(crate) arguments: &'a str,
    pub(crate) context: &'a Context,
    pub(crate) approval: Approval<'a>,
    /// What has happened so far.
    pub(crate) record: Record,
}

/// Where a call gets its approval, if it needs one.
#[derive(Clone, Copy)]
pub(crate) enum Approval<'a> {
    /// From the registry's approver. Without one, the call is refused.
    Approver,
    /// From the registry's approver. Without one, the call is deferred.
    ApproverOrDefer,
    /// The call was deferred, and this is the answer.
    Answered(&'a PendingApproval, &'a Decision),
}

/// What a call holds in the store, so that no other call uses it meanwhile.
#[derive(Default)]
struct Holds {
    approval: Option<Hold>,
    key: Option<Hold>,
}

/// Why a call ends before its tool starts.
enum Halt {
    /// The caller, the arguments or the approval are not fit for the tool.
    Invalid(ToolError),
    /// A guard says no, or cannot do its check.
    Refused(ToolError),
    Interrupted(Interruption),
    /// An earlier call with the same key has this result.
    Replayed(Reply),
    Deferred(Box<PendingApproval>),
    /// The answer to an approval was to wait on.
    StillWaiting(Box<PendingApproval>),
}

impl Halt {
    /// Whether the approval that the call holds has had its answer, or else stays open.
    fn uses_up_approval(&self) -> bool {
        match self {
            Self::Refused(error) => !error.is_retryable(),
            Self::Replayed(_) | Self::Deferred(_) => true,
            Self::Invalid(_) | Self::Interrupted(_) | Self::StillWaiting(_) => false,
        }
    }
}

impl From<ToolError> for Halt {
    fn from(error: ToolError) -> Self {
        Self::Refused(error)
    }
}

impl From<Interruption> for Halt {
    fn from(why: Interruption) -> Self {
        Self::Interrupted(why)
    }
}

impl<'a> Call<'a> {
    #[inline]
    pub(crate) fn is_guarded(&self) -> bool {
        self.tool.is_guarded || self.answered().is_some()
    }

    /// The approval that this call is resumed with.
    #[inline]
    fn answered(&self) -> Option<&'a PendingApproval> {
        if let Approval::Answered(pending, _) = self.approval { Some(pending) } else { None }
    }

    /// Every step of a call, in order. A step that the tool does not declare does nothing.
    pub(crate) async fn steps(mut self) -> Outcome {
        let (context, span, mut holds) = (self.context, self.record.span().clone(), Holds::default());
        // Up to the commit, the call can be given up at any moment: a hold that is dropped is released.
        let guards = async {
            self.redeem_approval(&mut holds).await?;
            self.check_caller().map_err(Halt::Invalid)?;
            let arguments = self.validate().map_err(Halt::Invalid)?;
            context.check()?;
            self.follow_answer()?;
            self.claim_key(&arguments, &mut holds).await?;
            let mut run = self.get_approval(arguments, &mut holds).await?;
            self.hand_over(&mut run).await?;
            // An answer and a cancellation can arrive together.
            context.check()?;
            self.commit(&holds).await?;
            // This comes last because it alone cannot be undone.
            self.count_against_rate_limits().await?;
            context.check()?;
            Ok(run)
        };
        let cleared = context.until_interrupted(contained(guards)).instrument(span.clone()).await;
        let reply = match cleared.unwrap_or_else(|why| Err(Halt::Interrupted(why))) {
            Ok(run) if run.is_approved || holds.key.is_some() => return self.run_to_end(run, holds).await,
            Ok(run) => {
                run.through_layers(&context.clone().once_started(self.tool.options())).instrument(span).await
            }
            Err(halt) => self.halt(halt, holds).instrument(span).await,
        };
        self.record.finish(self.runtime, Some(self.tool), reply)
    }

    /// What [`steps`](Self::steps) comes to for a tool with no guard, which needs its arguments read only once.
    #[inline]
    pub(crate) async fn unguarded_steps(&mut self) -> Outcome {
        let attempt = Attempt::begin(self.tool, self.context);
        let reply = match lazy(|task| self.start_unguarded(&attempt, task)).await {
            Started::Ended(reply) => reply,
            Started::Waiting(work) => {
                let span = self.record.span().clone();
                Box::pin(contained(attempt.finish(work, &mut self.record.effect)).instrument(span)).await
            }
        };
        self.record.finish(self.runtime, Some(self.tool), reply)
    }

    #[inline]
    fn start_unguarded<'w>(&mut self, attempt: &'w Attempt<'_>, task: &mut task::Context<'_>) -> Started<'w> {
        let _entered = self.record.enter_span();
        let read = catch(|| {
            self.check_caller()?;
            self.tool.handler().read(self.arguments, &self.runtime.settings, attempt.env())
        });
        match read.flatten() {
            Ok((work, repairs)) => {
                self.record.report.repairs = repairs;
                attempt.start(work, &mut self.record.effect, task)
            }
            Err(error) => Started::Ended(Err(error)),
        }
    }

    /// Checks all that is known before the arguments are read.
    #[inline]
    fn check_caller(&self) -> Result<(), ToolError> {
        if !self.tool.is_permitted(self.context) {
            return Err(ToolError::new(codes::FORBIDDEN, "The caller is not allowed to use this tool."));
        }
        // Approved arguments were within the limit before their defaults were written in.
        if self.answered().is_none() {
            self.check_size(self.arguments)?;
        }
        // Middleware may yet add what the context lacks, so then it is checked just before the tool.
        if self.tool.layers.is_empty() { self.tool.check_context(self.context) } else { Ok(()) }
    }

    #[inline]
    fn check_size(&self, arguments: &str) -> Result<(), ToolError> {
        let limit = self.runtime.max_input;
        if arguments.len() > limit {
            let message = format!("The arguments are over the limit of {limit} bytes. Send less.");
            return Err(ToolError::new(codes::INPUT_TOO_LARGE, message));
        }
        Ok(())
    }

    fn settings(&self) -> Cow<'a, Settings> {
        self.tool.settings(&self.runtime.settings)
    }

    /// The arguments, repaired if need be.
    fn validate(&mut self) -> Result<String, ToolError> {
        let (handler, settings, env) = (self.tool.handler(), &self.settings(), self.tool.env(self.context));
        let checked = match self.approval {
            Approval::Answered(pending, decision) if pending.has_form() => {
                return self.follow_form(&handler.with_fixed(pending)?, decision);
            }
            Approval::Answered(pending, Decision::ApproveWith(edit)) => {
                return self.validate_edit(edit, pending.arguments());
            }
            Approval::Answered(pending, _) => {
                self.record.report.edited_arguments =
                    pending.terms.as_ref().and_then(|terms| terms.edited.as_deref()).map(Into::into);
                handler.check_approved(&handler.with_fixed(pending)?, settings, env)?
            }
            Approval::Approver | Approval::ApproverOrDefer => handler.check(self.arguments, settings, env)?,
        };
        self.record.report.repairs = checked.repairs.into();
        Ok(checked.text)
    }

    /// Tells the store that the tool is about to start. If the process dies from here on, nothing runs it again.
    async fn commit(&mut self, holds: &Holds) -> Result<(), ToolError> {
        if holds.key.is_some() || holds.approval.is_some() {
            self.check_rate_limits().await?;
        }
        if let Some(key) = &holds.key {
            key.start().await?;
        }
        match &holds.approval {
            Some(approval) => self.commit_approval(approval).await,
            None => Ok(()),
        }
    }

    /// Runs an approved or keyed call on a task of its own, where only the tool's own timeout stops it.
    async fn run_to_end(mut self, run: Run, holds: Holds) -> Outcome {
        let Self { runtime, tool, context, .. } = self;
        self.record.report.used_approval = holds.approval.is_some();
        let (mut left_behind, span) = (self.record.unwatched(), self.record.span().clone());
        let task = {
            let (runtime, tool, context) = (Arc::clone(runtime), Arc::clone(tool), context.uninterruptible());
            async move {
                if let Some(approval) = holds.approval {
                    redeem::use_up(approval).await;
                }
                let effect = run.effect.clone();
                let reply = run.through_layers(&context).await;
                if let Some(key) = holds.key {
                    key::settle(key, &reply, effect, &tool, &runtime).await;
                }
                self.record.finish(&runtime, Some(&tool), reply)
            }
        };
        let task = runtime.running.spawn(task.instrument(span).with_current_subscriber());
        let error = match context.clone().once_started(tool.options()).until_interrupted(task).await {
            Ok(Ok(outcome)) => return outcome,
            Ok(Err(runtime_stopped)) => {
                effect::caller_left(tool, Interruption::Cancelled).with_source(runtime_stopped)
            }
            Err(why) => effect::caller_left(tool, why),
        };
        left_behind.report.is_in_doubt = !tool.options().read_only;
        let mut outcome = left_behind.finish(runtime, Some(tool), Err(error));
        if tool.options().idempotency_key.is_some() {
            // The attempts belong to the outcome that the key will give.
            outcome.report.attempts = 0;
        }
        outcome
    }

    /// Lets go of what a call holds, when its tool will not start.
    async fn halt(&mut self, mut halt: Halt, holds: Holds) -> Reply {
        let Holds { mut approval, key } = holds;
        let mut used = None;
        if halt.uses_up_approval()
            && let Some(hold) = approval.take()
        {
            let context = self.context;
            match context.until_interrupted(self.commit_approval(&hold)).await {
                Ok(Ok(())) => used = Some(hold),
                Ok(Err(error)) => halt = Halt::Refused(error),
                Err(why) => halt = Halt::Interrupted(why),
            }
        }
        self.record.report.used_approval = used.is_some();
        let letting_go = async {
            if let Some(used) = used {
                redeem::use_up(used).await;
            }
            for hold in [approval, key].into_iter().flatten() {
                hold.release().await;
            }
        };
        // A caller that is out of time need not wait for this, which then goes on in the background.
        self.context.until_interrupted(letting_go).map(drop).await;
        match halt {
            Halt::Invalid(error) | Halt::Refused(error) => Err(error),
            Halt::Interrupted(why) => Err(self.record.effect.get().interrupted(why)),
            Halt::Replayed(reply) => {
                self.record.report.is_replayed = true;
                reply
            }
            Halt::Deferred(pending) | Halt::StillWaiting(pending) => {
                let message = if pending.awaits_result() {
                    "This call waits for the host to run it. Do not repeat it."
                } else {
                    "This call waits for the user's approval, and has not run. Do not repeat it."
                };
                self.record.report.pending = Some(pending);
                Err(ToolError::new(codes::CONFIRMATION_REQUIRED, message))
            }
        }
    }
}
