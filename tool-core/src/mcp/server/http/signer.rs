//! Ties a session's id to its principal, so that nobody else can answer its questions or read its events.

use std::io;

use data_encoding::HEXLOWER;
use hmac::{Hmac, KeyInit, Mac};
use http::HeaderValue;
use sha2::Sha256;

/// Signs the ids that go out to clients, and checks those that come back.
pub(super) struct SessionSigner(Hmac<Sha256>);

impl SessionSigner {
    /// With a random key, since sessions end with the process.
    pub(super) fn new() -> io::Result<Self> {
        let mut key = [0; 32];
        getrandom::fill(&mut key).map_err(io::Error::other)?;
        Ok(Self(Hmac::new_from_slice(&key).expect("HMAC takes a key of any length")))
    }

    /// `session`, then a dot and its signature.
    pub(super) fn sign(&self, session: &HeaderValue, principal: Option<&str>) -> Option<HeaderValue> {
        let session = session.to_str().ok()?;
        let signature = self.mac(session, principal).finalize().into_bytes();
        HeaderValue::from_str(&format!("{session}.{}", HEXLOWER.encode(&signature))).ok()
    }

    /// The session in `signed`, if it was signed for `principal`.
    pub(super) fn verify(&self, signed: &HeaderValue, principal: Option<&str>) -> Option<HeaderValue> {
        let (session, signature) = signed.to_str().ok()?.rsplit_once('.')?;
        self.mac(session, principal).verify_slice(&HEXLOWER.decode(signature.as_bytes()).ok()?).ok()?;
        HeaderValue::from_str(session).ok()
    }

    fn mac(&self, session: &str, principal: Option<&str>) -> Hmac<Sha256> {
        // As JSON, no two pairs give the same bytes.
        self.0.clone().chain_update(serde_json::json!([session, principal]).to_string())
    }
}
