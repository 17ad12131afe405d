//! Resuming a paused call with its answer.
//!
//! A deferred approval is held in the store as a key is, and is used up only when its call cannot be repeated:
//! the tool starts, the person declines, or a step refuses for good. Otherwise it is released, and stays open.

use std::time::Duration;

use super::approval::{refuse_if_declined, unapproved};
use super::defer::VERSION;
use super::hold::{Acquired, Hold, store_down};
use super::signature::Signer;
use super::{Approval, Call, Halt, Holds};
use crate::store::{Claim, Id};
use crate::{Decision, PendingApproval, ToolError, codes};

/// How long after its expiry the store still knows that an approval was used.
const REMEMBERED: Duration = Duration::from_secs(7 * 86_400);

const TOO_LATE: &str = "It is too late to approve this, and nothing was done.";

impl Call<'_> {
    /// Checks that the answered approval is ours, unaltered, this caller's and still open, and holds it.
    pub(super) async fn redeem_approval(&mut self, holds: &mut Holds) -> Result<(), Halt> {
        let Approval::Answered(pending, decision) = self.approval else { return Ok(()) };
        // Until the store says otherwise, the approval may have been used before.
        self.record.report.is_in_doubt = true;
        let signer = Signer::of(self.runtime).await?;
        self.record.report.is_in_doubt = false;
        if pending.version != VERSION || !signer.has_signed(pending) {
            let cause = "the approval was altered, or was issued by a registry that has another store or \
                         `signing_key`";
            return Err(self.may_have_been_used("This approval is not valid").with_source(cause).into());
        }
        if pending.principal() != self.context.get_principal() {
            let message = "This approval is for another caller, so nothing was run for this one.";
            return Err(ToolError::new(codes::FORBIDDEN, message).into());
        }
        self.record.report.is_in_doubt = true;
        let expiry = Duration::from_millis(pending.expires_at_ms);
        let is_expired = expiry <= signer.now;
        // The use of an approval without terms is recorded by `Store::spend`, which cannot be asked without using it.
        if is_expired && (expiry + REMEMBERED <= signer.now || pending.terms.is_none()) {
            return Err(self.may_have_been_used("This approval has expired").into());
        }
        let id = Id::of(["approval", &pending.id]);
        let owner = Id::of([&b"approvals"[..], &self.owner().0]);
        let claim = Claim::new(id, owner, id, self.runtime.key_lease, expiry + REMEMBERED - signer.now);
        let Acquired::Held(hold) = Hold::acquire(self.runtime, claim).await? else {
            return Err(self.may_have_been_used("This approval was answered already").into());
        };
        self.record.report.is_in_doubt = false;
        holds.approval = Some(hold);
        match (is_expired, pending.awaits_result()) {
            (true, true) => Err(Halt::Invalid(self.without_result("The host's result came too late"))),
            (true, false) => {
                Err(Halt::Invalid(unapproved("The approval has expired").user_message(TOO_LATE)))
            }
            (false, _) => pending.check_answer(decision).map_err(Halt::Invalid),
        }
    }

    /// Halts a resumed call, unless its answer is yes.
    pub(super) fn follow_answer(&self) -> Result<(), Halt> {
        match self.approval {
            Approval::Answered(pending, Decision::Defer) => {
                Err(Halt::StillWaiting(Box::new(pending.clone())))
            }
            Approval::Answered(pending, decision) if pending.awaits_result() && decision.is_decline() => {
                Err(self.without_result("The host gave no result").into())
            }
            Approval::Answered(_, decision) => Ok(refuse_if_declined(decision)?),
            Approval::Approver | Approval::ApproverOrDefer => Ok(()),
        }
    }

    /// Makes the use of a held approval outlast this process. Releasing the hold still undoes it.
    pub(super) async fn commit_approval(&mut self, hold: &Hold) -> Result<(), ToolError> {
        hold.start().await?;
        // An approval without terms is from a release that recorded its use this way, and may have done so.
        if let Approval::Answered(pending @ PendingApproval { terms: None, .. }, _) = self.approval {
            let spent = self.runtime.store.spend(Id::of([&pending.id]), hold.keep());
            if !spent.await.map_err(store_down)? {
                return Err(self.may_have_been_used("This approval was answered already"));
            }
        }
        Ok(())
    }

    fn may_have_been_used(&mut self, why: &str) -> ToolError {
        self.record.report.is_in_doubt = true;
        let message =
            format!("{why}, so nothing was run now. The call may have taken effect before: check first.");
        ToolError::new(codes::CONFIRMATION_REQUIRED, message)
    }
}

/// Ends the hold on a committed approval, so that a second answer is refused at once.
pub(super) async fn use_up(approval: Hold) {
    approval.finish(String::new()).await;
}
