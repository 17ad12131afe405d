//! A call's hold on an idempotency key or an approval in the store.
//!
//! A request to the store can fail after the store has carried it out, and a call can be dropped at any `.await`.
//! So a hold always knows what it still owes the store, and sends that in the background when it is dropped.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{Instant, sleep};
use tokio_util::task::AbortOnDropHandle;

use super::Runtime;
use crate::store::{Claim, Claimed, Store, StoreError, Update};
use crate::{ToolError, codes};

/// How long a store that is down is tried again.
const PATIENCE: Duration = Duration::from_secs(7 * 60);

pub(super) struct Hold {
    runtime: Arc<Runtime>,
    claim: Claim,
    /// Renews the lease, until it is dropped.
    heartbeat: Option<AbortOnDropHandle<()>>,
    owed: Option<Owed>,
}

enum Owed {
    /// The release of a claim that got no answer, and so may reach the store even after its release does.
    Withdrawal,
    Release,
    Record(String),
}

/// What became of a claim.
pub(super) enum Acquired {
    Held(Hold),
    /// An earlier call left this record.
    Done(Arc<str>),
    /// An earlier call started, and has not reported back.
    Abandoned,
}

impl Hold {
    /// Wins `claim`, after waiting for any call that holds it.
    pub(super) async fn acquire(runtime: &Arc<Runtime>, claim: Claim) -> Result<Acquired, ToolError> {
        let mut hold = Self { runtime: Arc::clone(runtime), claim, heartbeat: None, owed: None };
        loop {
            hold.owed = Some(Owed::Withdrawal);
            let claimed = runtime.store.claim(&hold.claim).await.map_err(store_down)?;
            hold.owed = None;
            match claimed {
                Claimed::Won => break,
                Claimed::Busy(changed) => changed.await,
                Claimed::Done(record) => return Ok(Acquired::Done(record)),
                Claimed::Abandoned => return Ok(Acquired::Abandoned),
                Claimed::Conflict => {
                    let message = "This key was used with other arguments, so the tool did not run. Repeat those \
                                   arguments to get that result, or use a new key for a new action.";
                    return Err(ToolError::new(codes::IDEMPOTENCY_CONFLICT, message));
                }
                Claimed::Full => {
                    let message = "Too many keys are in use, so the tool did not run. Try again later.";
                    return Err(ToolError::new(codes::RATE_LIMITED, message)
                        .retry_after(Duration::from_secs(60))
                        .with_source("the store has no room for another key or approval of this principal"));
                }
            }
        }
        hold.owed = Some(Owed::Release);
        let heartbeat = tokio::spawn(keep_renewing(Arc::clone(&runtime.store), hold.claim.clone()));
        hold.heartbeat = Some(AbortOnDropHandle::new(heartbeat));
        Ok(Acquired::Held(hold))
    }

    /// Notes that the tool is about to run. If this process then dies, the claim is never won again.
    pub(super) async fn start(&self) -> Result<(), ToolError> {
        match self.runtime.store.update(&self.claim, Update::Start).await.map_err(store_down)? {
            true => Ok(()),
            false => Err(store_down(StoreError::new("the lease ran out before the tool started"))),
        }
    }

    /// How long the store keeps the claim after its call.
    pub(super) fn keep(&self) -> Duration {
        self.claim.keep
    }

    /// Ends the lease now, so that other calls find the claim abandoned and do not wait for it.
    pub(super) async fn lapse(&mut self) {
        self.heartbeat = None;
        let mut ended = self.claim.clone();
        ended.lease = Duration::ZERO;
        // If this fails, the lease runs out by itself.
        drop(self.runtime.store.update(&ended, Update::Renew).await);
    }

    pub(super) async fn release(self) {
        self.settle(Owed::Release).await;
    }

    pub(super) async fn finish(self, record: String) {
        self.settle(Owed::Record(record)).await;
    }

    async fn settle(mut self, owed: Owed) {
        self.heartbeat = None;
        if send(&*self.runtime.store, &self.claim, self.owed.insert(owed)).await.is_some() {
            self.owed = None;
        }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        // Without a tokio runtime the process is ending, and the lease runs out by itself.
        let (Some(owed), Ok(tokio)) = (self.owed.take(), tokio::runtime::Handle::try_current()) else {
            return;
        };
        // A claim whose tool never started is harmless after its lease, so exiting need not wait for that one.
        let running = (!matches!(owed, Owed::Withdrawal)).then(|| self.runtime.running.token());
        let (store, claim) = (Arc::clone(&self.runtime.store), self.claim.clone());
        tokio.spawn(async move {
            keep_sending(&*store, &claim, &owed).await;
            drop(running);
        });
    }
}

/// Says whether the claim was still held, or `None` if the store did not answer.
async fn send(store: &dyn Store, claim: &Claim, owed: &Owed) -> Option<bool> {
    let update = match owed {
        Owed::Record(record) => Update::Finish(record),
        Owed::Release | Owed::Withdrawal => Update::Release,
    };
    let answer = store.update(claim, update).await;
    if let (Err(cause), Owed::Record(_) | Owed::Release) = (&answer, owed) {
        tracing::warn!(cause = crate::json::text::chain(cause), "the end of a call was not stored yet");
    }
    answer.ok()
}

async fn keep_sending(store: &dyn Store, claim: &Claim, owed: &Owed) {
    let is_withdrawal = matches!(owed, Owed::Withdrawal);
    let (began, patience) = (Instant::now(), if is_withdrawal { claim.lease } else { PATIENCE });
    while began.elapsed() < patience {
        match send(store, claim, owed).await {
            Some(was_held) if was_held || !is_withdrawal => return,
            _ => sleep((began.elapsed() / 4).max(Duration::from_millis(50))).await,
        }
    }
}

async fn keep_renewing(store: Arc<dyn Store>, claim: Claim) {
    loop {
        sleep(claim.lease / 3).await;
        if let Err(cause) = store.update(&claim, Update::Renew).await {
            tracing::warn!(cause = crate::json::text::chain(&cause), "a lease was not renewed");
        }
    }
}

pub(super) fn store_down(cause: StoreError) -> ToolError {
    let message = "The tool is unavailable for now, so nothing was run this time. Try again later.";
    ToolError::new(codes::INTERNAL_ERROR, message).retryable().with_source(cause)
}
