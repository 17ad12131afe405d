//! Hands a plain request straight to rmcp's dispatch, past its service loop.
//!
//! The loop takes longer than a small call. What it adds is the way back to the client while a request runs, so a
//! request can do without it if no code of the application gets the `Peer`. rmcp still checks the request's version
//! and `_meta`, and shapes and writes its response. Each transport sees to cancellation.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use rmcp::model::{ClientRequest, ServerJsonRpcMessage};
use rmcp::{ErrorData, Peer, RoleServer, Service};

use super::Server;
use super::hosted::Request;
use super::incoming::PlainRequest;
use super::listing::Entry;
use crate::Registry;

/// The registry that a request was found fit for. It travels in the request's extensions, because the server's may be
/// replaced before the call starts.
#[derive(Clone)]
pub(super) struct Vetted(pub(super) Registry);

/// A request on its way past the loop.
pub(super) struct Shortcut {
    request: ClientRequest,
    pub(super) context: Request,
}

impl Server {
    /// `None` if `plain` needs the loop.
    pub(super) fn vet(&self, plain: &PlainRequest) -> Option<Vetted> {
        let registry = self.registry();
        let is_fit = match &plain.request {
            ClientRequest::CallToolRequest(call) => Entry::named(&registry, &call.params.name)
                .is_some_and(|entry| !entry.names_a_header && !registry.exposes_context(&call.params.name)),
            // A hosted handler adds its tools to a list, and gets the `Peer` for that.
            _ => self.handlers.is_none(),
        };
        (is_fit && self.carries_text).then_some(Vetted(registry))
    }
}

impl Shortcut {
    pub(super) fn new(plain: PlainRequest, vetted: Vetted, peer: Peer<RoleServer>) -> Self {
        let mut context = Request::new(plain.id, peer);
        context.meta = plain.meta.unwrap_or_default();
        context.extensions.insert(vetted);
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
