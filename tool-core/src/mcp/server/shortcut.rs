//! Hands a plain request straight to rmcp's dispatch, past its service loop.
//!
//! The loop takes longer than a small call. rmcp still checks the request's version and `_meta`, and shapes and writes
//! its response. Each transport sees to cancellation, and decides what becomes of a call that needs the `Peer`.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use rmcp::model::{ClientRequest, GetExtensions, ServerJsonRpcMessage};
use rmcp::{ErrorData, Peer, RoleServer, Service};

use super::Server;
use super::hosted::Request;
use super::incoming::PlainRequest;
use super::listing::Entry;
use crate::Registry;

/// What was found out about a request. It travels in the request's extensions.
#[derive(Clone)]
pub(super) struct Vetted {
    /// The one that this holds for. The server's may be replaced before the call starts.
    pub(super) registry: Registry,
    /// Whether code of the application gets the `Peer`, and so may send to the client while the request runs.
    pub(super) needs_peer: bool,
}

/// A request on its way past the loop.
pub(super) struct Shortcut {
    request: ClientRequest,
    pub(super) context: Request,
}

impl Server {
    /// `None` if `plain` must take rmcp's ordinary path.
    pub(super) fn vet(&self, plain: &PlainRequest) -> Option<Vetted> {
        if !self.carries_text {
            return None;
        }
        let registry = self.registry();
        let ClientRequest::CallToolRequest(call) = &plain.request else {
            // A hosted handler adds its tools to a list.
            return self.handlers.is_none().then_some(Vetted { registry, needs_peer: false });
        };
        // rmcp compares such a tool's arguments with the headers.
        if Entry::named(&registry, &call.params.name)?.names_a_header {
            return None;
        }
        Some(Vetted { needs_peer: registry.exposes_context(&call.params.name), registry })
    }
}

impl Shortcut {
    pub(super) fn new(mut plain: PlainRequest, peer: Peer<RoleServer>) -> Self {
        let mut context = Request::new(plain.id, peer);
        context.meta = plain.meta.unwrap_or_default();
        context.extensions = std::mem::take(plain.request.extensions_mut());
        Self { request: plain.request, context }
    }

    pub(super) async fn respond(self, server: &Server) -> ServerJsonRpcMessage {
        let id = self.context.id.clone();
        let handled =
            AssertUnwindSafe(server.handle_request(self.request, self.context)).catch_unwind().await;
        match handled.unwrap_or_else(|_| Err(ErrorData::internal_error("request handler panicked", None))) {
            Ok(result) => ServerJsonRpcMessage::response(result, id),
            Err(error) => {
                tracing::warn!(%id, ?error, "a request failed");
                ServerJsonRpcMessage::error(error, Some(id))
            }
        }
    }
}
