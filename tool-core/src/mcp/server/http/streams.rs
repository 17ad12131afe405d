//! rmcp's sessions, with two changes: the text of a response is set aside before rmcp writes it, and each session has
//! a [`Ledger`].

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures_util::future::join;
use futures_util::stream::{self, Stream, StreamExt};
use http::request::Parts;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, ClientRequest, GetExtensions, JsonRpcMessage,
    ServerJsonRpcMessage,
};
use rmcp::transport::streamable_http_server::session::local::{
    LocalSessionManager, LocalSessionManagerError as Error,
};
use rmcp::transport::streamable_http_server::session::{ServerSseMessage, SessionId, SessionManager};

use super::ledger::{Exchange, Ledger, LedgerTransport};
use super::results::{ASIDE, Aside};
use crate::mcp::Server;
use crate::mcp::server::{carried, lock, served};

pub(super) struct Streams {
    server: Server,
    manager: Arc<LocalSessionManager>,
    ledgers: Mutex<HashMap<SessionId, Arc<Mutex<Ledger>>>>,
}

impl Streams {
    pub(super) fn new(server: Server, manager: Arc<LocalSessionManager>) -> Self {
        Self { server, manager, ledgers: Mutex::default() }
    }

    fn ledger(&self, id: &SessionId) -> Option<Arc<Mutex<Ledger>>> {
        lock(&self.ledgers).get(id).cloned()
    }

    /// Whether `request` only reads. A response that was sent may not have arrived, and a client that cannot have it
    /// replayed may repeat its request.
    fn is_read(&self, request: &ClientRequest) -> bool {
        match request {
            ClientRequest::CallToolRequest(call) => served(&self.server.registry.borrow(), &call.params.name)
                .is_some_and(|tool| tool.options().read_only),
            ClientRequest::ListToolsRequest(_)
            | ClientRequest::ListPromptsRequest(_)
            | ClientRequest::ListResourcesRequest(_)
            | ClientRequest::ListResourceTemplatesRequest(_)
            | ClientRequest::GetPromptRequest(_)
            | ClientRequest::ReadResourceRequest(_)
            | ClientRequest::CompleteRequest(_)
            | ClientRequest::PingRequest(_) => true,
            _ => false,
        }
    }
}

impl SessionManager for Streams {
    type Error = Error;
    type Transport = LedgerTransport;

    async fn create_session(&self) -> Result<(SessionId, Self::Transport), Error> {
        let (id, inner) = self.manager.create_session().await?;
        let ledger = Arc::default();
        lock(&self.ledgers).insert(id.clone(), Arc::clone(&ledger));
        Ok((id, LedgerTransport { inner, ledger }))
    }

    async fn close_session(&self, id: &SessionId) -> Result<(), Error> {
        lock(&self.ledgers).remove(id);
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
        let (Some(session), Some(ledger)) = (session, self.ledger(id)) else {
            return Err(Error::SessionNotFound(id.clone()));
        };
        let request = if let JsonRpcMessage::Request(request) = &message { Some(request) } else { None };
        let is_read = request.is_some_and(|request| self.is_read(&request.request));
        let surplus = lock(&ledger).take_surplus(is_read);
        let forget_surplus = async {
            if let Some(stream) = surplus {
                drop(session.close_request_wise_channel(stream).await);
            }
        };
        let mut events = join(session.establish_request_wise_channel(), forget_surplus).await.0?;
        let reader = Arc::new(());
        if let (Some(request), Some(stream)) = (request, events.http_request_id) {
            let is_tool_call = matches!(request.request, ClientRequest::CallToolRequest(_));
            lock(&ledger).begin(
                request.id.clone(),
                Exchange { stream, is_read, is_tool_call, reader: Arc::downgrade(&reader) },
            );
        }
        session.push_message(message, events.http_request_id).await?;
        Ok(with_text_aside(stream::poll_fn(move |task| {
            let _until_the_stream_is_dropped = &reader;
            events.inner.poll_recv(task)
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
        // A cancelled request gets no response.
        if let JsonRpcMessage::Notification(notice) = &message
            && let ClientNotification::CancelledNotification(cancelled) = &notice.notification
            && let (Some(request), Some(ledger)) = (&cancelled.params.request_id, self.ledger(id))
        {
            lock(&ledger).end(request);
        }
        self.manager.accept_message(id, message).await
    }

    async fn has_session(&self, id: &SessionId) -> Result<bool, Error> {
        self.manager.has_session(id).await
    }

    fn is_session_gone(&self, error: &Error) -> bool {
        self.manager.is_session_gone(error)
    }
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
