//! Signs a pending approval, so that a host can keep it anywhere.

use std::time::Duration;

use data_encoding::HEXLOWER;
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use sha2::Sha256;

use super::Runtime;
use super::hold::store_down;
use crate::{PendingApproval, ToolError};

pub(super) struct Signer {
    key: Vec<u8>,
    /// The store's time, since 1970.
    pub(super) now: Duration,
}

impl Signer {
    pub(super) async fn of(runtime: &Runtime) -> Result<Self, ToolError> {
        let stored = runtime.store.notary().await.map_err(store_down)?;
        Ok(Self { key: runtime.signing_key.clone().unwrap_or(stored.secret), now: stored.now })
    }

    pub(super) fn sign(&self, pending: &mut PendingApproval) {
        pending.signature = HEXLOWER.encode(&self.mac(pending).finalize().into_bytes());
    }

    pub(super) fn has_signed(&self, pending: &PendingApproval) -> bool {
        let signature = HEXLOWER.decode(pending.signature.as_bytes()).unwrap_or_default();
        self.mac(pending).verify_slice(&signature).is_ok()
    }

    fn mac(&self, pending: &PendingApproval) -> Hmac<Sha256> {
        // Naming every field makes the compiler point here when one is added.
        let PendingApproval {
            version,
            id,
            tool,
            arguments,
            question,
            principal,
            call_id,
            expires_at_ms,
            terms,
            signature: _,
        } = pending;
        let fields = json!([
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
        let terms = terms.as_ref().map(|terms| json!(terms).to_string()).unwrap_or_default();
        let mac = Hmac::new_from_slice(&self.key).expect("HMAC takes a key of any length");
        mac.chain_update(fields.to_string()).chain_update(terms)
    }
}
