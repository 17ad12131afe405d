//! Ending a wait early, because of a deadline or a cancellation.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};

use super::Context;
use crate::{ToolError, codes};

/// Why a wait ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interruption {
    /// The deadline passed.
    Deadline,
    /// The caller cancelled.
    Cancelled,
}

impl Interruption {
    /// For a call that had not begun, or that is safe to repeat.
    pub(crate) fn harmless(self) -> ToolError {
        match self {
            Self::Deadline => ToolError::new(codes::TIMEOUT, "The call did not finish in time.").retryable(),
            Self::Cancelled => ToolError::new(codes::CANCELLED, "The call was cancelled."),
        }
    }

    pub(crate) fn outcome_unknown(self) -> ToolError {
        let what = if self == Self::Deadline { "ran out of time" } else { "was cancelled" };
        let message = format!(
            "The tool {what} after it had started, so it may or may not have taken effect. Check before you call it again."
        );
        ToolError::new(codes::OUTCOME_UNKNOWN, message)
    }
}

impl Context {
    /// Refuses to begin a call that is cancelled or past its deadline.
    #[inline]
    pub(crate) fn check(&self) -> Result<(), ToolError> {
        match self.is_cancelled() {
            false => Ok(()),
            true if self.was_cancelled() => Err(Interruption::Cancelled.harmless()),
            true => Err(Interruption::Deadline.harmless()),
        }
    }

    /// Waits for `work`, unless this context is cancelled or its deadline passes first.
    pub async fn until_interrupted<T>(&self, work: impl Future<Output = T>) -> Result<T, Interruption> {
        self.race(work, None).await
    }

    /// Waits for `work`, but no longer than this context and `timeout` allow.
    pub(crate) async fn race<T>(
        &self,
        work: impl Future<Output = T>,
        timeout: Option<Duration>,
    ) -> Result<T, Interruption> {
        let passed = async {
            match self.deadline_within(timeout) {
                Some(deadline) => tokio::time::sleep_until(deadline).await,
                None => std::future::pending().await,
            }
        };
        match select(pin!(work), select(pin!(self.cancelled()), pin!(passed))).await {
            Either::Left((value, _)) => Ok(value),
            Either::Right((Either::Left(_), _)) => Err(Interruption::Cancelled),
            Either::Right((Either::Right(_), _)) => Err(Interruption::Deadline),
        }
    }

    /// Runs a step that comes before the tool, and so can be given up without harm.
    pub(crate) async fn unless_interrupted<T>(
        &self,
        step: impl Future<Output = Result<T, ToolError>>,
    ) -> Result<T, ToolError> {
        self.check()?;
        self.race(step, None).await.map_err(Interruption::harmless)?
    }
}
