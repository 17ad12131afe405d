//! Ending a wait early, because of a deadline or a cancellation.

use std::pin::pin;

use futures_util::future::{Either, select};

use super::Context;

/// Why a wait ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interruption {
    /// The deadline passed.
    Deadline,
    /// The caller cancelled.
    Cancelled,
}

impl Context {
    /// Fails if the call is cancelled or past its deadline.
    #[inline]
    pub(crate) fn check(&self) -> Result<(), Interruption> {
        match self.is_cancelled() {
            false => Ok(()),
            true if self.was_cancelled() => Err(Interruption::Cancelled),
            true => Err(Interruption::Deadline),
        }
    }

    /// Waits for `work`, unless this context is cancelled or its deadline passes first. Work that is ready wins.
    pub async fn until_interrupted<T>(&self, work: impl Future<Output = T>) -> Result<T, Interruption> {
        let passed = async {
            match self.deadline {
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
}
