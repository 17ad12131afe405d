//! Runs the requests that take the [`Shortcut`], and cancels them as rmcp's loop does its own.

use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;
use futures_util::FutureExt;
use rmcp::model::{RequestId, RequestMetaObject, ServerJsonRpcMessage};
use rmcp::{Peer, RoleServer};
use tokio::runtime::{Handle, RuntimeFlavor};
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
    has_one_thread: bool,
    running: Mutex<HashMap<RequestId, CancellationToken>>,
}

/// Whether other requests were in flight or waiting to be read when one came. If not, it can overtake none, and its
/// response has none to go out with.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Company {
    Alone,
    WithOthers,
}

impl Shortcuts {
    pub(super) fn new(server: Arc<Server>, output: Output) -> Arc<Self> {
        let has_one_thread = Handle::current().runtime_flavor() == RuntimeFlavor::CurrentThread;
        Arc::new(Self { server, peer: OnceLock::new(), output, has_one_thread, running: Mutex::default() })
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

    pub(super) fn start(self: &Arc<Self>, shortcut: Shortcut, place: OwnedSemaphorePermit, company: Company) {
        let (id, cancellation) = (shortcut.context.id.clone(), shortcut.context.ct.clone());
        let this = Arc::clone(self);
        let mut responding = Box::pin(async move { shortcut.respond(&this.server).await });
        // With more threads, one that a tool keeps busy must not be the one that reads.
        if company == Company::Alone
            && self.has_one_thread
            && let Some(response) = responding.as_mut().now_or_never()
        {
            return self.finish(response, &cancellation, company);
        }
        lock(&self.running).insert(id.clone(), cancellation);
        let (this, unfinished) = (Arc::clone(self), self.server.shutdown.calls.token());
        let finishing = async move {
            let response = responding.await;
            // A request that was cancelled gets no response.
            let running = lock(&this.running).remove(&id);
            if let Some(cancellation) = running {
                this.finish(response, &cancellation, company);
            }
            drop((place, unfinished));
        };
        tokio::spawn(finishing.in_current_span());
    }

    fn finish(&self, response: ServerJsonRpcMessage, cancellation: &CancellationToken, company: Company) {
        // This ends what the tool has left behind to wait on its context.
        cancellation.cancel();
        match company {
            Company::Alone => self.output.send_at_once(response),
            Company::WithOthers => self.output.send(response),
        }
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
