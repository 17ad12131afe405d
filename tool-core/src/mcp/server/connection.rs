//! What a server holds for one client.

use std::cell::Cell;
use std::sync::{Mutex, OnceLock};

use foldhash::HashMap;
use rmcp::model::{Extensions, RequestId};
use rmcp::{Peer, RoleServer};
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

use super::hosted::{Hosted, Notice, Request};
use super::lock;
use crate::{CancellationToken, Definition, Registry, Session};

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

thread_local! {
    /// How many times this thread has cloned a server.
    pub(super) static CLONES: Cell<u64> = const { Cell::new(0) };
}

impl Clone for Connection {
    fn clone(&self) -> Self {
        CLONES.set(CLONES.get() + 1);
        Self::default()
    }
}

impl Connection {
    /// The session that `request` is part of.
    pub(super) fn session(&self, request: &Request) -> Option<&Session> {
        self.is_in_session(request).then(|| self.session.get_or_init(Session::new))
    }

    /// Over HTTP, a request of the newer generation stands alone, whatever its headers say.
    fn is_in_session(&self, request: &Request) -> bool {
        #[cfg(feature = "mcp-http")]
        if request.extensions.get::<http::request::Parts>().is_some()
            && super::approval::takes_input_requests(request)
        {
            return false;
        }
        self.is_from_client(&request.extensions)
    }

    /// Whether a message with these `extensions` is from the one client that this is the connection of.
    #[cfg_attr(not(feature = "mcp-http"), expect(unused_variables))]
    fn is_from_client(&self, extensions: &Extensions) -> bool {
        #[cfg(feature = "mcp-http")]
        if let Some(parts) = extensions.get::<http::request::Parts>() {
            let Some(id) = parts.headers.get("mcp-session-id") else { return false };
            if self.http_session.get_or_init(|| id.clone()) != id {
                tracing::warn!(
                    "several MCP sessions share one `Server`, so they get no state; clone it for each"
                );
                return false;
            }
        }
        true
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

    /// Lets the client cancel a write by notification, until what this gives is dropped.
    pub(super) fn begin_write<'a>(&'a self, tool: &Definition, request: &'a Request) -> RunningWrite<'a> {
        let cancellation = CancellationToken::new();
        // A keyed or approved call would run on, and only stop counting among the requests in flight.
        let runs_to_end = tool.options().idempotency_key.is_some() || tool.options().may_ask();
        let id = (!runs_to_end && self.is_in_session(request)).then_some(&request.id);
        if let Some(id) = id {
            lock(&self.writes).insert(id.clone(), cancellation.clone());
        }
        RunningWrite { connection: self, id, cancellation }
    }

    pub(super) fn cancel_write(&self, id: &RequestId, notice: &Notice) {
        if self.is_from_client(&notice.extensions)
            && let Some(cancellation) = lock(&self.writes).get(id)
        {
            cancellation.cancel();
        }
    }
}

pub(super) struct RunningWrite<'a> {
    connection: &'a Connection,
    /// `None` if it cannot be cancelled.
    id: Option<&'a RequestId>,
    pub(super) cancellation: CancellationToken,
}

impl Drop for RunningWrite<'_> {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            lock(&self.connection.writes).remove(id);
        }
    }
}
