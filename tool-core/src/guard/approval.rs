//! Asking for approval, deferring it, and redeeming a deferred one.

use std::time::Duration;

use data_encoding::HEXLOWER;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use sha2::Sha256;

use super::{Guards, store_down};
use crate::store::{Id, LONGEST, Notary};
use crate::{ApprovalRequest, Context, Decision, PendingApproval, ToolError, codes};

const VERSION: u32 = 1;

/// What became of a question.
pub(crate) enum Verdict {
    Approved,
    Deferred(Box<PendingApproval>),
}

impl Guards {
    pub(crate) async fn ask(
        &self,
        tool: &str,
        arguments: &str,
        question: String,
        context: &Context,
    ) -> Result<Verdict, ToolError> {
        let decision = match &self.approver {
            Some(approver) => {
                let arguments = serde_json::from_str(arguments)?;
                let request = ApprovalRequest {
                    tool: tool.to_owned(),
                    question: question.clone(),
                    arguments,
                    context: context.clone(),
                };
                tokio::time::timeout(self.approval_lifetime, approver(request))
                    .await
                    .map_err(|_| unapproved("Nobody answered in time"))?
            }
            None if context.defers_approval() => Decision::Defer,
            None => return Err(unapproved("Nobody can be asked here")),
        };
        if decision != Decision::Defer {
            return obey(&decision).map(|()| Verdict::Approved);
        }
        let notary = self.store.notary().await.map_err(store_down)?;
        let mut pending = PendingApproval {
            version: VERSION,
            id: Id::random().to_string(),
            tool: tool.to_owned(),
            arguments: arguments.to_owned(),
            question,
            principal: context.get_principal().map(str::to_owned),
            call_id: context.get_call_id().map(str::to_owned),
            expires_at_ms: (notary.now + self.approval_lifetime.min(LONGEST)).as_millis() as u64,
            signature: String::new(),
        };
        pending.signature = HEXLOWER.encode(&self.signer(&pending, &notary).finalize().into_bytes());
        Ok(Verdict::Deferred(Box::new(pending)))
    }

    /// Checks that `pending` is ours, unaltered, this caller's and still open, and uses it up.
    pub(crate) async fn redeem(&self, pending: &PendingApproval, context: &Context) -> Result<(), ToolError> {
        let notary = self.store.notary().await.map_err(store_down)?;
        let signature = HEXLOWER.decode(pending.signature.as_bytes()).unwrap_or_default();
        if pending.version != VERSION || self.signer(pending, &notary).verify_slice(&signature).is_err() {
            let cause = "the approval was altered, or was issued by a registry that shares neither a store nor a `signing_key` with this one";
            return Err(unapproved("This approval is not valid").with_source(cause));
        }
        if pending.principal() != context.get_principal() {
            return Err(ToolError::new(
                codes::FORBIDDEN,
                "This approval is for another caller. The tool did not run.",
            ));
        }
        let left = Duration::from_millis(pending.expires_at_ms).saturating_sub(notary.now);
        if left.is_zero() {
            return Err(unapproved("The approval has expired"));
        }
        // The margin covers a request that was checked just before the expiry and arrives just after it.
        if !self
            .store
            .spend(Id::of([&pending.id]), left + Duration::from_secs(300))
            .await
            .map_err(store_down)?
        {
            return Err(ToolError::new(
                codes::CONFIRMATION_REQUIRED,
                "This approval was answered already, so the tool did not run again.",
            ));
        }
        Ok(())
    }

    fn signer(&self, pending: &PendingApproval, notary: &Notary) -> Hmac<Sha256> {
        let PendingApproval {
            version,
            id,
            tool,
            arguments,
            question,
            principal,
            call_id,
            expires_at_ms,
            signature: _,
        } = pending;
        let signed = json!([
            "tool-core approval",
            version,
            id,
            tool,
            arguments,
            question,
            principal,
            call_id,
            expires_at_ms
        ]);
        let key = self.signing_key.as_ref().unwrap_or(&notary.secret);
        Hmac::new_from_slice(key).expect("HMAC takes a key of any length").chain_update(signed.to_string())
    }
}

/// Passes only an approval.
pub(crate) fn obey(decision: &Decision) -> Result<(), ToolError> {
    let declined = |more: &str| {
        ToolError::new(
            codes::DECLINED,
            format!("The user declined this call, so the tool did not run. {more}"),
        )
    };
    match decision {
        Decision::Approve => Ok(()),
        Decision::Decline => Err(declined("Do not repeat it unless they ask.")),
        Decision::DeclineWith(reason) => Err(declined(&format!("Their reason: {reason}"))),
        Decision::Defer => Err(awaiting()),
    }
}

pub(crate) fn awaiting() -> ToolError {
    ToolError::new(
        codes::CONFIRMATION_REQUIRED,
        "This call waits for the user's approval, and has not run. Do not repeat it.",
    )
}

pub(crate) fn unapproved(why: &str) -> ToolError {
    ToolError::new(
        codes::CONFIRMATION_REQUIRED,
        format!("This tool needs the user's approval. {why}, so it did not run."),
    )
}
