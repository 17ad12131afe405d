//! What a server holds for one client.

use std::sync::{Mutex, OnceLock};

use foldhash::HashMap;
use rmcp::model::RequestId;
use rmcp::{Peer, RoleServer};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::hosted::{Hosted, Request};
use super::lock;
use crate::{CancellationToken, Registry, Session};

/// rmcp takes a clone of the server for each session, and drops it when the session ends. So this part of the
/// server starts empty in every clone.
#[derive(Default)]
pub(super) struct Connection {
    pub(super) handler: OnceLock<Box<dyn Hosted>>,
    session: OnceLock<Session>,
    /// The `Mcp-Session-Id` that `session` belongs to.
    #[cfg(feature = "mcp-http")]
    http_session: OnceLock<http::HeaderValue>,
    /// The task that tells a client of the older generation when the tools change.
    announcer: OnceLock<AbortOnDropHandle<()>>,
    /// The changes since the client last asked to listen.
    pub(super) changes: Mutex<Option<watch::Receiver<Registry>>>,
    /// The running writes, each with the token that only `notifications/cancelled` cancels.
    writes: Mutex<HashMap<RequestId, CancellationToken>>,
}

impl Clone for Connection {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Connection {
    /// The session that `request` is part of. Over HTTP, a request without `Mcp-Session-Id` stands alone.
    #[cfg_attr(not(feature = "mcp-http"), expect(unused_variables))]
    pub(super) fn session(&self, request: &Request) -> Option<&Session> {
        #[cfg(feature = "mcp-http")]
        if let Some(parts) = request.extensions.get::<http::request::Parts>() {
            let id = parts.headers.get("mcp-session-id")?;
            if super::approval::takes_input_requests(request) {
                return None;
            }
            if self.http_session.get_or_init(|| id.clone()) != id {
                tracing::warn!(
                    "several MCP sessions share one `Server`, so they get no state; clone it for each"
                );
                return None;
            }
        }
        Some(self.session.get_or_init(Session::new))
    }

    /// Tells `peer` of each of the `changes`, for as long as its session lasts.
    pub(super) fn announce(&self, mut changes: watch::Receiver<Registry>, peer: Peer<RoleServer>) {
        let announcing = async move {
            while changes.changed().await.is_ok() {
                // A client with no open stream misses this one, and may yet open one for the next.
                drop(peer.notify_tool_list_changed().await);
            }
        };
        self.announcer.get_or_init(|| AbortOnDropHandle::new(tokio::spawn(announcing)));
    }

    /// Notes a write, until what this gives is dropped.
    pub(super) fn begin_write<'a>(&'a self, id: &'a RequestId) -> RunningWrite<'a> {
        let cancellation = CancellationToken::new();
        lock(&self.writes).insert(id.clone(), cancellation.clone());
        RunningWrite { connection: self, id, cancellation }
    }

    pub(super) fn cancel_write(&self, id: &RequestId) {
        if let Some(cancellation) = lock(&self.writes).get(id) {
            cancellation.cancel();
        }
    }
}

pub(super) struct RunningWrite<'a> {
    connection: &'a Connection,
    id: &'a RequestId,
    pub(super) cancellation: CancellationToken,
}

impl Drop for RunningWrite<'_> {
    fn drop(&mut self) {
        lock(&self.connection.writes).remove(self.id);
    }
}
