//! Runs the requests that take the [`Shortcut`], and cancels them as rmcp's loop does its own.

use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;
use rmcp::model::RequestId;
use rmcp::{Peer, RoleServer};
use tokio::sync::OwnedSemaphorePermit;

use super::output::Output;
use crate::CancellationToken;
use crate::mcp::Server;
use crate::mcp::server::lock;
use crate::mcp::server::shortcut::Shortcut;

pub(super) struct Shortcuts {
    /// The one that rmcp's loop has, so that both know the same session and the same writes.
    pub(super) server: Arc<Server>,
    /// Set once rmcp has settled how the client speaks. Until then, every request goes to rmcp.
    pub(super) peer: OnceLock<Peer<RoleServer>>,
    output: Output,
    running: Mutex<HashMap<RequestId, CancellationToken>>,
}

impl Shortcuts {
    pub(super) fn new(server: Arc<Server>, output: Output) -> Arc<Self> {
        Arc::new(Self { server, peer: OnceLock::new(), output, running: Mutex::default() })
    }

    pub(super) fn start(self: &Arc<Self>, shortcut: Shortcut, place: OwnedSemaphorePermit) {
        let id = shortcut.context.id.clone();
        lock(&self.running).insert(id.clone(), shortcut.context.ct.clone());
        let (this, unfinished) = (Arc::clone(self), self.server.shutdown.calls.token());
        tokio::spawn(Box::pin(async move {
            let response = shortcut.respond(&this.server).await;
            // A request that was cancelled gets no response.
            if lock(&this.running).remove(&id).is_some() {
                this.output.send(response);
            }
            drop((place, unfinished));
        }));
    }

    pub(super) fn cancel(&self, id: &RequestId) {
        if let Some(cancellation) = lock(&self.running).remove(id) {
            cancellation.cancel();
        }
    }

    pub(super) fn cancel_all(&self) {
        for (_, cancellation) in lock(&self.running).drain() {
            cancellation.cancel();
        }
    }
}
