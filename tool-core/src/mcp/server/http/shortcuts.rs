//! Serves a request that has no session past rmcp's HTTP service, if that has accepted one like it.
//!
//! For each such request the service parses the body slowly, checks it against the headers, and works out who the client
//! is. What comes of that depends only on the request's [`Likeness`]. So the first request of a kind goes through the
//! service, and if it reaches the handler, later ones need not.

use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes};
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use foldhash::HashMap;
use futures_util::{FutureExt, StreamExt, stream};
use http::request::Parts;
use http::{HeaderValue, Method, StatusCode, header};
use rmcp::model::{InitializeRequestParams, JsonRpcMessage, ProtocolVersion, ServerJsonRpcMessage};
use rmcp::service::serve_directly;
use rmcp::transport::OneshotTransport;
use rmcp::{Peer, RoleServer};
use tracing::Instrument;

use super::results::holding;
use super::service::SESSION;
use crate::json;
use crate::mcp::Server;
use crate::mcp::server::incoming::{Incoming, PlainRequest};
use crate::mcp::server::shortcut::{Shortcut, Vetted};
use crate::mcp::server::{carried, lock};

/// How many kinds of request are remembered. One more, and all are forgotten.
const MOST_KINDS: usize = 512;

const LONGEST_LIKENESS: usize = 2048;

pub(super) struct Shortcuts {
    server: Arc<Server>,
    accepted: Arc<Accepted>,
}

/// Each kind of request that rmcp has accepted, with what it made of the client.
type Accepted = Mutex<HashMap<Likeness, Client>>;

#[derive(Clone)]
struct Client {
    info: Option<Arc<InitializeRequestParams>>,
    /// That of the first request, since rmcp's dispatch demands one. It is never given to the application.
    peer: Peer<RoleServer>,
}

/// A request of a kind that rmcp has accepted.
pub(super) struct Familiar {
    plain: PlainRequest,
    vetted: Vetted,
    client: Client,
}

/// All that rmcp's HTTP service looks at in a plain request, but for its id.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Likeness(Vec<u8>);

/// A request of a kind that rmcp has yet to accept. It travels in the request's extensions.
#[derive(Clone)]
pub(in crate::mcp::server) struct Candidate {
    likeness: Likeness,
    accepted: Arc<Accepted>,
}

impl Shortcuts {
    pub(super) fn new(server: Server) -> Self {
        Self { server: Arc::new(server), accepted: Arc::default() }
    }

    /// `None` if the request is to go through rmcp. It then leaves a [`Candidate`] in `parts`, if it is one.
    pub(super) fn find(&self, parts: &mut Parts, incoming: &Incoming) -> Option<Familiar> {
        if parts.method != Method::POST || parts.headers.contains_key(SESSION) {
            return None;
        }
        let plain = incoming.plain()?;
        let vetted = self.server.vet(&plain)?;
        let likeness = Likeness::of(parts, incoming)?;
        let client = lock(&self.accepted).get(&likeness).cloned();
        if let Some(client) = client {
            return Some(Familiar { plain, vetted, client });
        }
        // For a request that has only a part of the newer `_meta`, rmcp gives some errors another status than 200.
        let is_partial = plain.meta.is_some_and(|meta| {
            meta.protocol_version().is_some()
                && !meta.missing_required_keys(&ProtocolVersion::V_2026_07_28).is_empty()
        });
        if !is_partial {
            parts.extensions.insert(Candidate { likeness, accepted: Arc::clone(&self.accepted) });
        }
        None
    }

    /// `held` is kept until the response has ended.
    pub(super) async fn respond(
        &self,
        familiar: Familiar,
        parts: Parts,
        held: impl Send + 'static,
    ) -> Response {
        let Familiar { mut plain, vetted, client } = familiar;
        let needs_peer = vetted.needs_peer;
        plain.attach(vetted);
        plain.attach(parts);
        if needs_peer {
            return Box::pin(self.respond_with_own_peer(plain, client, held)).await;
        }
        let shortcut = Shortcut::new(plain, client.peer);
        let (server, cancellation) = (Arc::clone(&self.server), shortcut.context.ct.clone());
        let mut responding = Box::pin(async move { shortcut.respond(&server).await });
        let response = match responding.as_mut().now_or_never() {
            Some(response) => Some(response),
            None => {
                // A client that hangs up drops this future, and a write must still run to its end.
                let _on_hanging_up = cancellation.drop_guard();
                tokio::spawn(responding.in_current_span()).await.ok()
            }
        };
        as_json(response, held)
    }

    /// Runs rmcp's loop for this one request, as its HTTP service does. Dropping the loop cancels the request.
    async fn respond_with_own_peer(
        &self,
        plain: PlainRequest,
        client: Client,
        held: impl Send + 'static,
    ) -> Response {
        let (transport, mut messages) = OneshotTransport::new(plain.into_message());
        let running = serve_directly(Arc::clone(&self.server), transport, client.info.as_deref().cloned());
        let first = messages.recv().await;
        if !matches!(first, Some(JsonRpcMessage::Notification(_) | JsonRpcMessage::Request(_))) {
            return as_json(first, held);
        }
        let rest = stream::poll_fn(move |task| {
            let _until_the_stream_ends = (&running, &held);
            messages.poll_recv(task)
        });
        let events = stream::iter(first).chain(rest).map(|message| {
            carried::write(message).map(|json| Event::default().data(String::from_utf8_lossy(&json)))
        });
        // The header keeps a proxy from holding the events back.
        ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::new())).into_response()
    }
}

fn as_json(response: Option<ServerJsonRpcMessage>, held: impl Send + 'static) -> Response {
    let Some(Ok(body)) = response.map(carried::write) else {
        return StatusCode::INTERNAL_SERVER_ERROR.into_response();
    };
    let mut response = Response::new(Body::from(holding(Bytes::from(body), held)));
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

impl Candidate {
    /// To be called when the request has reached the handler, with the `peer` that it came with.
    pub(in crate::mcp::server) fn accept(&self, peer: &Peer<RoleServer>) {
        let mut accepted = lock(&self.accepted);
        if accepted.len() == MOST_KINDS {
            accepted.clear();
        }
        accepted.insert(self.likeness.clone(), Client { info: peer.peer_info(), peer: peer.clone() });
    }
}

impl Likeness {
    /// `None` if it is too long to remember. `Host` and `Origin` are left out, since every request's are checked.
    fn of(parts: &Parts, incoming: &Incoming) -> Option<Self> {
        let mut likeness = Self(Vec::with_capacity(512));
        // Only a list has no tool, and no tool has an empty name.
        likeness.push("tool", incoming.tool().unwrap_or_default().as_bytes())?;
        for (name, value) in &parts.headers {
            let name = name.as_str();
            if matches!(name, "accept" | "content-type" | "last-event-id") || name.starts_with("mcp-") {
                likeness.push(name, value.as_bytes())?;
            }
        }
        for member in incoming.meta().into_iter().flat_map(json::members) {
            if member.name.starts_with("io.modelcontextprotocol/") {
                likeness.push(&member.name, member.text.as_bytes())?;
            }
        }
        Some(likeness)
    }

    /// Each part has its length before it, so that no two requests run together into the same bytes.
    fn push(&mut self, name: &str, value: &[u8]) -> Option<()> {
        for part in [name.as_bytes(), value] {
            self.0.extend_from_slice(&u16::try_from(part.len()).ok()?.to_le_bytes());
            self.0.extend_from_slice(part);
        }
        (self.0.len() <= LONGEST_LIKENESS).then_some(())
    }
}
