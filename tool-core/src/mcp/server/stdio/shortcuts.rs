//! Runs the requests that take the [`Shortcut`], and cancels them as rmcp's loop does its own.

use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;
use rmcp::model::{RequestId, RequestMetaObject};
use rmcp::{Peer, RoleServer};
use tokio::sync::OwnedSemaphorePermit;
use tracing::Instrument;

use super::output::Output;
use crate::CancellationToken;
use crate::mcp::Server;
use crate::mcp::server::incoming::PlainRequest;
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

    /// The peer to [start](Self::start) `plain` with, if it can do without rmcp's loop.
    pub(super) fn admit(&self, plain: &mut PlainRequest) -> Option<Peer<RoleServer>> {
        let (peer, vetted) = (self.peer.get()?, self.server.vet(plain)?);
        // Only the loop withholds the progress of a cancelled request, and holds a peer to the request's own version.
        let is_watched = |meta: &RequestMetaObject| {
            meta.get_progress_token().is_some() || meta.protocol_version().is_some()
        };
        if vetted.needs_peer && plain.meta.as_ref().is_some_and(is_watched) {
            return None;
        }
        plain.attach(vetted);
        Some(peer.clone())
    }

    pub(super) fn start(
        self: &Arc<Self>,
        plain: PlainRequest,
        peer: Peer<RoleServer>,
        place: OwnedSemaphorePermit,
    ) {
        let shortcut = Shortcut::new(plain, peer);
        let id = shortcut.context.id.clone();
        lock(&self.running).insert(id.clone(), shortcut.context.ct.clone());
        let (this, unfinished) = (Arc::clone(self), self.server.shutdown.calls.token());
        let responding = Box::pin(async move {
            let response = shortcut.respond(&this.server).await;
            // A request that was cancelled gets no response.
            let running = lock(&this.running).remove(&id);
            if let Some(cancellation) = running {
                // This ends what the tool has left behind to wait on its context.
                cancellation.cancel();
                this.output.send(response);
            }
            drop((place, unfinished));
        });
        tokio::spawn(responding.in_current_span());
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
