//! Idempotency keys: one run for each key, and its outcome for everyone who sends that key.

use super::effect::{EffectCell, KeyFate};
use super::hold::{Acquired, Hold};
use super::{Approval, Call, Halt, Holds, Runtime};
use crate::codec::write::Reply;
use crate::json::{self, Path};
use crate::store::{Claim, Id};
use crate::tool::BoundTool;
use crate::{Outcome, ToolError};

impl Call<'_> {
    /// Wins the call's key, or halts with the outcome of the call that did, once that has ended.
    pub(super) async fn claim_key(&self, arguments: &str, holds: &mut Holds) -> Result<(), Halt> {
        let Some(name) = &self.tool.options().idempotency_key else { return Ok(()) };
        // An edit makes it another call.
        if let Some(earlier) = holds.key.take() {
            earlier.release().await;
        }
        // Callers that only the context tells apart would share their keys, and so their results.
        if self.tool.takes_context() && self.context.get_principal().is_none() {
            let cause = "a keyed tool that reads its context needs a principal; set `Context::principal(..)`";
            return Err(ToolError::internal(cause).into());
        }
        let refusal =
            |why: &str| ToolError::invalid_at(Path::default().key(name).to_string(), why.to_owned());
        // A lenient type may have taken a number.
        let key = json::member(arguments, name).and_then(|text| serde_json::from_str::<String>(text).ok());
        let key = key.ok_or_else(|| refusal("must be a string"))?;
        if key.trim().is_empty() {
            return Err(refusal("must not be empty").into());
        }
        let (runtime, owner) = (self.runtime, self.owner());
        let key = Id::of([self.tool.name().as_bytes(), &owner.0, key.as_bytes()]);
        let claim =
            Claim::new(key, owner, self.fingerprint(arguments)?, runtime.key_lease, runtime.key_lifetime);
        match Hold::acquire(runtime, claim).await? {
            Acquired::Held(hold) => holds.key = Some(hold),
            Acquired::Done(record) => {
                let earlier: Outcome = serde_json::from_str(&record).map_err(ToolError::internal)?;
                return Err(Halt::Replayed(earlier.into_reply()));
            }
            Acquired::Abandoned => {
                let what = "An earlier call with this key started and has not reported back";
                return Err(ToolError::outcome_unknown(what).into());
            }
        }
        Ok(())
    }

    /// The digest of the arguments as they were sent and repaired, before any default was written into them.
    pub(super) fn fingerprint(&self, arguments: &str) -> Result<Id, ToolError> {
        let edited = self.record.report.edited_arguments.as_deref();
        match self.approval {
            Approval::Answered(pending, _)
                if let Some(terms) = &pending.terms
                    && terms.edited.as_deref() == edited =>
            {
                Ok(Id(terms.fingerprint))
            }
            _ => json::digest(arguments)
                .map(Id)
                .ok_or_else(|| ToolError::internal("the arguments are not JSON")),
        }
    }

    /// Having no principal differs from having any, even an empty one.
    pub(super) fn owner(&self) -> Id {
        Id::of(self.context.get_principal())
    }
}

/// Stores the call's outcome under its key, or frees the key.
pub(super) async fn settle(
    mut key: Hold,
    reply: &Reply,
    effect: EffectCell,
    tool: &BoundTool,
    runtime: &Runtime,
) {
    match effect.get().key_fate(reply) {
        KeyFate::Keep => {
            let outcome = Outcome::of_reply(reply.clone(), tool.form().max_bytes);
            key.finish(serde_json::to_string(&outcome).expect("an outcome is plain JSON")).await;
        }
        KeyFate::Free => key.release().await,
        KeyFate::FreeWhenEnded => {
            key.lapse().await;
            runtime.running.spawn(async move {
                effect.ended().await;
                key.release().await;
            });
        }
    }
}
