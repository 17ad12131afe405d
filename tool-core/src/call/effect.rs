//! The state machine that alone says whether a call may have taken effect.
//!
//! | From | Event | To |
//! |---|---|---|
//! | Any but `Running` | An attempt starts, unless the call is closed | `Running` |
//! | `NotStarted` | The host gives the result of a call that it ran itself | `Unknown` |
//! | `Running` | The tool gives an error that is retryable or `without_effect`, and so says that it did nothing | `NotStarted` |
//! | `Running` | It gives any other result, or panics | `Done` |
//! | `Running` | It says that it does not know, its future is dropped, or it ends after the call was closed | `Unknown` |
//!
//! When a call ends without the tool's own result, the model is told that a repeat is harmless, or else
//! `OUTCOME_UNKNOWN`. A repeat is harmless here:
//!
//! | | `NotStarted` | `Running` | `Done`, `Unknown` |
//! |---|---|---|---|
//! | `read_only` | Yes | Yes | Yes |
//! | `idempotent` | Yes | No: the first run could overwrite a later one | Yes |
//! | Any other tool | Yes | No | No |

use std::sync::{Arc, Mutex, PoisonError};

use tokio::sync::Notify;

use crate::codec::write::Reply;
use crate::tool::BoundTool;
use crate::{Interruption, ToolError, codes};

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    NotStarted,
    Running,
    Done,
    Unknown,
}

/// How far a call's tool has come, whatever middleware makes of it.
#[derive(Clone, Copy, Default)]
pub(super) struct EffectState {
    stage: Stage,
    is_read_only: bool,
    is_idempotent: bool,
    /// Set once nobody waits for the tool's result, so that it may no longer start.
    is_closed: bool,
    pub(super) attempts: u32,
}

/// What becomes of a call's idempotency key.
pub(super) enum KeyFate {
    /// It answers with this call's outcome from now on.
    Keep,
    Free,
    /// It answers `OUTCOME_UNKNOWN` while the tool still runs, and is free after that.
    FreeWhenEnded,
}

impl EffectState {
    #[inline]
    pub(super) fn new(tool: &BoundTool) -> Self {
        let options = tool.options();
        Self { is_read_only: options.read_only, is_idempotent: options.idempotent, ..Self::default() }
    }

    /// Starts an attempt, unless the call is closed.
    #[inline]
    pub(super) fn start(&mut self) -> Result<(), ToolError> {
        if self.is_closed {
            return Err(ToolError::internal("the tool was to start after its call had been answered"));
        }
        self.stage = Stage::Running;
        self.attempts += 1;
        Ok(())
    }

    /// Takes the result of an attempt, and changes it to what the model is told.
    #[inline]
    pub(super) fn end(&mut self, reply: &mut Reply) {
        self.stage = match reply {
            _ if self.is_closed => Stage::Unknown,
            Ok(_) => Stage::Done,
            Err(error) if error.is_without_effect() => Stage::NotStarted,
            Err(error) if error.code() == codes::OUTCOME_UNKNOWN => Stage::Unknown,
            Err(_) => Stage::Done,
        };
        if let Err(error) = reply
            && error.is_unanswered()
            && self.is_repeat_harmless()
        {
            let mut no_result = ToolError::new(codes::INTERNAL_ERROR, "The tool's server gave no result.");
            if let Some(details) = error.get_details() {
                no_result = no_result.details(details);
            }
            *error = no_result.retryable().with_source(error.clone());
        }
    }

    /// The host has run the call, and its result has yet to pass through the middleware.
    pub(super) fn ran_on_host(&mut self) {
        self.stage = Stage::Unknown;
    }

    /// The tool's future was dropped half way.
    pub(super) fn abandon(&mut self) {
        if self.stage == Stage::Running {
            self.stage = Stage::Unknown;
        }
    }

    pub(super) fn close(&mut self) {
        self.is_closed = true;
    }

    pub(super) fn can_start_again(self) -> bool {
        !self.is_closed
    }

    fn is_repeat_harmless(self) -> bool {
        match self.stage {
            Stage::NotStarted => true,
            Stage::Running => self.is_read_only,
            Stage::Done | Stage::Unknown => self.is_read_only || self.is_idempotent,
        }
    }

    /// What the model is told when a deadline or a cancellation ends the call now.
    pub(super) fn interrupted(self, why: Interruption) -> ToolError {
        match (self.is_repeat_harmless(), why) {
            (true, Interruption::Deadline) => {
                ToolError::new(codes::TIMEOUT, "The call did not finish in time.").retryable()
            }
            (true, Interruption::Cancelled) => ToolError::new(codes::CANCELLED, "The call was cancelled."),
            (false, Interruption::Deadline) => {
                ToolError::outcome_unknown("The tool ran out of time after it had started")
            }
            (false, Interruption::Cancelled) => {
                ToolError::outcome_unknown("The tool was cancelled after it had started")
            }
        }
    }

    /// What the model is told when middleware ends the call with `error`.
    pub(super) fn middleware_failed(self, error: ToolError) -> ToolError {
        let hides_effect = match self.stage {
            Stage::Running | Stage::Unknown => error.code() != codes::OUTCOME_UNKNOWN,
            Stage::Done => error.is_retryable(),
            Stage::NotStarted => false,
        };
        if hides_effect && !self.is_repeat_harmless() {
            ToolError::outcome_unknown("The call failed after the tool had started").with_source(error)
        } else {
            error
        }
    }

    /// Whether a call that ends with `reply` leaves it open what has happened, or may still happen.
    #[inline]
    pub(super) fn leaves_doubt(self, reply: &Reply) -> bool {
        let is_still_writing = self.stage == Stage::Running && !self.is_read_only;
        is_still_writing || reply.as_ref().is_err_and(|error| error.code() == codes::OUTCOME_UNKNOWN)
    }

    pub(super) fn key_fate(self, reply: &Reply) -> KeyFate {
        let Err(error) = reply else { return KeyFate::Keep };
        match self.stage {
            Stage::Done if !error.is_retryable() => KeyFate::Keep,
            _ if self.is_repeat_harmless() => KeyFate::Free,
            Stage::Running if self.is_idempotent => KeyFate::FreeWhenEnded,
            _ => KeyFate::Keep,
        }
    }
}

/// What a caller is told who stops waiting for an approved or keyed call, which runs on.
pub(super) fn caller_left(tool: &BoundTool, why: Interruption) -> ToolError {
    let state = EffectState::new(tool);
    if tool.options().idempotency_key.is_none() {
        return EffectState { stage: Stage::Running, ..state }.interrupted(why);
    }
    // The key makes a repeat harmless, whatever the tool does.
    let error = state.interrupted(why);
    let message = format!("{} It runs on: call again with the same key to get its result.", error.message());
    error.with_message(message)
}

/// Holds a call's state: in place for most calls, and behind a lock once another task or thread needs it.
#[derive(Clone)]
pub(super) enum EffectCell {
    Local(EffectState),
    Shared(Arc<SharedState>),
}

pub(super) struct SharedState {
    state: Mutex<EffectState>,
    changed: Notify,
}

impl EffectCell {
    #[inline]
    pub(super) fn get(&self) -> EffectState {
        match self {
            Self::Local(state) => *state,
            Self::Shared(shared) => *shared.state.lock().unwrap_or_else(PoisonError::into_inner),
        }
    }

    #[inline]
    pub(super) fn update<T>(&mut self, change: impl FnOnce(&mut EffectState) -> T) -> T {
        match self {
            Self::Local(state) => change(state),
            Self::Shared(shared) => {
                let changed = change(&mut shared.state.lock().unwrap_or_else(PoisonError::into_inner));
                shared.changed.notify_one();
                changed
            }
        }
    }

    /// Another cell with the same state, from now on.
    pub(super) fn share(&mut self) -> Self {
        if let Self::Local(state) = *self {
            *self = Self::Shared(Arc::new(SharedState { state: Mutex::new(state), changed: Notify::new() }));
        }
        self.clone()
    }

    /// Waits until the tool is no longer running.
    pub(super) async fn ended(&self) {
        while let Self::Shared(shared) = self
            && self.get().stage == Stage::Running
        {
            shared.changed.notified().await;
        }
    }
}

/// Makes one change to the state when it is dropped, which also happens to a future that is given up.
pub(super) struct OnDrop<'a> {
    pub(super) effect: &'a mut EffectCell,
    pub(super) change: fn(&mut EffectState),
}

impl Drop for OnDrop<'_> {
    fn drop(&mut self) {
        self.effect.update(self.change);
    }
}
