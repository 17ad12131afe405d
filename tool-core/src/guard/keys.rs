//! Idempotency keys: one run for each key, and its outcome for everyone who sends that key.

use std::pin::pin;
use std::time::Duration;

use futures_util::future::{Either, select};
use jiter::JsonValue;
use sha2::{Digest, Sha256};

use super::{Guards, owner, store_down};
use crate::json::Path;
use crate::store::{Claim, Claimed, Id, Update};
use crate::{Context, Outcome, ToolError, codes};

impl Guards {
    /// The claim of a call to `tool`, whose key is the argument `key_name`.
    pub(crate) fn claim_for(
        &self,
        tool: &str,
        key_name: &str,
        arguments: &str,
        context: &Context,
    ) -> Result<Claim, ToolError> {
        let arguments = JsonValue::parse(arguments.as_bytes(), false).map_err(ToolError::internal)?;
        let members = if let JsonValue::Object(members) = &arguments { &members[..] } else { &[] };
        let key = members.iter().find_map(|(name, value)| match value {
            JsonValue::Str(key) if name == key_name && !key.trim().is_empty() => Some(key),
            _ => None,
        });
        let key = key.ok_or_else(|| {
            ToolError::invalid_at(Path::default().key(key_name).to_string(), "must not be empty".to_owned())
        })?;
        let mut fingerprint = Sha256::new();
        digest(&arguments, &mut fingerprint);
        let owner = owner(context);
        let key = Id::of([tool.as_bytes(), &owner.0, key.as_bytes()]);
        Ok(Claim::new(key, owner, Id(fingerprint.finalize().into()), self.key_lease, self.key_lifetime))
    }

    /// Wins the key, or gives the outcome of the call that did, once that has ended.
    pub(crate) async fn claim(&self, claim: &Claim, context: &Context) -> Result<Option<Outcome>, ToolError> {
        loop {
            return match self.store.claim(claim).await.map_err(store_down)? {
                Claimed::Won => Ok(None),
                Claimed::Busy(changed) => {
                    context
                        .unless_interrupted(async {
                            changed.await;
                            Ok(())
                        })
                        .await?;
                    continue;
                }
                Claimed::Done(record) => Ok(Some(serde_json::from_str(&record)?)),
                Claimed::Conflict => Err(ToolError::new(
                    codes::IDEMPOTENCY_CONFLICT,
                    "This key was used with other arguments, so the tool did not run. Repeat those arguments to get that result, or use a new key for a new action.",
                )),
                Claimed::Abandoned => Err(ToolError::new(
                    codes::OUTCOME_UNKNOWN,
                    "An earlier call with this key started and never reported back, so it may or may not have taken effect. Check before you use a new key.",
                )),
                Claimed::Full => Err(ToolError::new(
                    codes::RATE_LIMITED,
                    "Too many keys are in use, so the tool did not run. Try again later.",
                )
                .retry_after(Duration::from_secs(60))
                .with_source("the store has no room for another key of this principal")),
            };
        }
    }

    /// Runs `work`, and renews the lease meanwhile.
    pub(crate) async fn holding<T>(&self, claim: &Claim, work: impl Future<Output = T>) -> T {
        let heartbeat = async {
            loop {
                tokio::time::sleep(claim.lease / 3).await;
                if let Err(cause) = self.store.update(claim, Update::Renew).await {
                    tracing::warn!(%cause, "an idempotency key's lease was not renewed");
                }
            }
        };
        let (Either::Left((value, _)) | Either::Right((value, _))) =
            select(pin!(work), pin!(heartbeat)).await;
        value
    }

    /// Notes that the tool is about to run. From here on, a dead holder's key is never run again.
    pub(crate) async fn start(&self, claim: &Claim) -> Result<(), ToolError> {
        match self.store.update(claim, Update::Start).await.map_err(store_down)? {
            true => Ok(()),
            false => Err(store_down("the key's lease ran out before the tool started".into())),
        }
    }

    /// Stores `record`, or frees the key if there is none. Says whether the store was reached.
    pub(crate) async fn settle(&self, claim: &Claim, record: Option<&str>) -> bool {
        let settled = self.store.update(claim, record.map_or(Update::Release, Update::Finish)).await;
        settled
            .inspect_err(|cause| tracing::warn!(%cause, "an idempotency key's outcome was not stored"))
            .is_ok()
    }
}

/// Hashes a value so that key order, blanks, escapes and the spelling of a number do not count.
fn digest(value: &JsonValue<'_>, hash: &mut Sha256) {
    let mut tagged = |tag: u8, length: usize, bytes: &[u8]| {
        hash.update([tag]);
        hash.update((length as u64).to_le_bytes());
        hash.update(bytes);
    };
    let mut number = |digits: String| tagged(b'#', digits.len(), digits.as_bytes());
    match value {
        JsonValue::Int(int) => number(int.to_string()),
        JsonValue::BigInt(int) => number(int.to_string()),
        // A whole float displays as an integer does, and adding zero takes the sign off -0.0.
        JsonValue::Float(float) => number((float + 0.0).to_string()),
        JsonValue::Null => tagged(b'n', 0, &[]),
        JsonValue::Bool(flag) => tagged(b'b', usize::from(*flag), &[]),
        JsonValue::Str(text) => tagged(b's', text.len(), text.as_bytes()),
        JsonValue::Array(items) => {
            tagged(b'[', items.len(), &[]);
            items.iter().for_each(|item| digest(item, hash));
        }
        JsonValue::Object(members) => {
            tagged(b'{', members.len(), &[]);
            let mut sorted: Vec<_> = members.iter().collect();
            sorted.sort_unstable_by_key(|(key, _)| key);
            for (key, member) in sorted {
                digest(&JsonValue::Str(key.as_ref().into()), hash);
                digest(member, hash);
            }
        }
    }
}
