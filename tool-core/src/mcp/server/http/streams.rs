//! rmcp's sessions, with two changes to their event streams: the text of a response is set aside before rmcp writes
//! it, and responses that a client can safely ask for again do not pile up.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use futures_util::future::join;
use futures_util::stream::{self, Stream, StreamExt};
use http::request::Parts;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, GetExtensions, JsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::streamable_http_server::session::local::{
    LocalSessionManager, LocalSessionManagerError as Error,
};
use rmcp::transport::streamable_http_server::session::{ServerSseMessage, SessionId, SessionManager};

use super::results::{ASIDE, Aside};
use crate::mcp::Server;
use crate::mcp::server::{carried, lock, served};

/// How many sent responses to reads a session keeps for a replay, at the least. By itself, rmcp keeps all of the
/// last minute and walks through them for every message, so a busy session would get slower and slower.
const KEPT_RESPONSES: usize = 32;

pub(super) struct Streams {
    server: Server,
    manager: Arc<LocalSessionManager>,
    sent: Mutex<HashMap<SessionId, Sent>>,
}

/// rmcp's numbers for the streams of one session that have given the response to a read, oldest first.
type Sent = Arc<Mutex<VecDeque<u64>>>;

impl Streams {
    pub(super) fn new(server: Server, manager: Arc<LocalSessionManager>) -> Self {
        Self { server, manager, sent: Mutex::default() }
    }

    /// Whether `message` only reads. A response that was sent may not have arrived, and a client that cannot have it
    /// replayed may repeat its request.
    fn is_read(&self, message: &ClientJsonRpcMessage) -> bool {
        let JsonRpcMessage::Request(request) = message else { return false };
        match &request.request {
            ClientRequest::CallToolRequest(call) => served(&self.server.registry.borrow(), &call.params.name)
                .is_some_and(|tool| tool.options().read_only),
            ClientRequest::ListToolsRequest(_)
            | ClientRequest::ListPromptsRequest(_)
            | ClientRequest::ListResourcesRequest(_)
            | ClientRequest::ListResourceTemplatesRequest(_)
            | ClientRequest::PingRequest(_) => true,
            _ => false,
        }
    }
}

impl SessionManager for Streams {
    type Error = Error;
    type Transport = <LocalSessionManager as SessionManager>::Transport;

    async fn create_session(&self) -> Result<(SessionId, Self::Transport), Error> {
        let (id, transport) = self.manager.create_session().await?;
        lock(&self.sent).insert(id.clone(), Sent::default());
        Ok((id, transport))
    }

    async fn close_session(&self, id: &SessionId) -> Result<(), Error> {
        lock(&self.sent).remove(id);
        self.manager.close_session(id).await
    }

    async fn create_stream(
        &self,
        id: &SessionId,
        mut message: ClientJsonRpcMessage,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Error> {
        // The text must stay in the response that the session keeps.
        if let JsonRpcMessage::Request(request) = &mut message
            && let Some(parts) = request.request.extensions_mut().get_mut::<Parts>()
        {
            parts.extensions.remove::<Aside>();
        }
        let session = self.manager.sessions.read().await.get(id).cloned();
        let (Some(session), Some(sent)) = (session, lock(&self.sent).get(id).cloned()) else {
            return Err(Error::SessionNotFound(id.clone()));
        };
        // Only one for each new request, so that any number of calls that were cut off together can be resumed.
        let forget_oldest = async {
            if let Some(oldest) = take_surplus(&sent) {
                drop(session.close_request_wise_channel(oldest).await);
            }
        };
        let mut events = join(session.establish_request_wise_channel(), forget_oldest).await.0?;
        let is_read = self.is_read(&message);
        session.push_message(message, events.http_request_id).await?;
        Ok(with_text_aside(stream::poll_fn(move |task| {
            let event = std::task::ready!(events.inner.poll_recv(task));
            // A stream also ends when another resumes it, and then its call may still be running.
            if is_read && event.as_ref().is_some_and(is_response) {
                lock(&sent).extend(events.http_request_id.take());
            }
            event.into()
        })))
    }

    async fn create_standalone_stream(
        &self,
        id: &SessionId,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Error> {
        Ok(with_text_aside(self.manager.create_standalone_stream(id).await?))
    }

    async fn resume(
        &self,
        id: &SessionId,
        last_event_id: String,
    ) -> Result<impl Stream<Item = ServerSseMessage> + Send + Sync + 'static, Error> {
        Ok(with_text_aside(self.manager.resume(id, last_event_id).await?))
    }

    async fn initialize_session(
        &self,
        id: &SessionId,
        message: ClientJsonRpcMessage,
    ) -> Result<ServerJsonRpcMessage, Error> {
        self.manager.initialize_session(id, message).await
    }

    async fn accept_message(&self, id: &SessionId, message: ClientJsonRpcMessage) -> Result<(), Error> {
        self.manager.accept_message(id, message).await
    }

    async fn has_session(&self, id: &SessionId) -> Result<bool, Error> {
        self.manager.has_session(id).await
    }

    fn is_session_gone(&self, error: &Error) -> bool {
        self.manager.is_session_gone(error)
    }
}

fn is_response(event: &ServerSseMessage) -> bool {
    matches!(event.message.as_deref(), Some(JsonRpcMessage::Response(_) | JsonRpcMessage::Error(_)))
}

fn take_surplus(sent: &Sent) -> Option<u64> {
    let mut sent = lock(sent);
    if sent.len() > KEPT_RESPONSES { sent.pop_front() } else { None }
}

fn with_text_aside(events: impl Stream<Item = ServerSseMessage>) -> impl Stream<Item = ServerSseMessage> {
    let aside = ASIDE.get();
    events.map(move |mut event| {
        // The session's own copy keeps the text, for a replay.
        if let Some(message) = &mut event.message
            && let Some(text) = carried::take(Arc::make_mut(message))
        {
            aside.put(text);
        }
        event
    })
}
