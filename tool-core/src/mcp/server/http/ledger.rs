//! Follows the requests of one session, so that its finished ones do not pile up, and so that a question from a tool
//! finds a stream that the client is reading.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, Weak};

use foldhash::HashMap;
use futures_util::FutureExt;
use rmcp::RoleServer;
use rmcp::model::{ClientJsonRpcMessage, GetExtensions, JsonRpcMessage, RequestId, ServerJsonRpcMessage};
use rmcp::service::OriginatingRequestId;
use rmcp::transport::Transport;
use rmcp::transport::streamable_http_server::session::local::SessionTransport;

use crate::mcp::server::lock;

/// How many responses a session keeps for a replay, at the least. By itself, rmcp keeps all of the last minute and
/// walks through them for every message, so a busy session would grow, and get slower and slower.
const KEPT_READS: usize = 32;
const KEPT_WRITES: usize = 256;

#[derive(Default)]
pub(super) struct Ledger {
    open: HashMap<RequestId, Exchange>,
    /// The streams of the requests that have ended, oldest first.
    reads: VecDeque<u64>,
    writes: VecDeque<u64>,
}

/// A request and its response.
pub(super) struct Exchange {
    /// rmcp's number for its event stream. These count up.
    pub(super) stream: u64,
    /// Whether a client that has lost the response can safely repeat the request.
    pub(super) is_read: bool,
    pub(super) is_tool_call: bool,
    /// Lives while the client is connected to the stream.
    pub(super) reader: Weak<()>,
}

impl Ledger {
    /// A stream to forget, in exchange for that of a new request of the same kind. It is only one, so that any number
    /// of calls that were cut off together can be resumed.
    pub(super) fn take_surplus(&mut self, is_read: bool) -> Option<u64> {
        let (ended, kept) =
            if is_read { (&mut self.reads, KEPT_READS) } else { (&mut self.writes, KEPT_WRITES) };
        if ended.len() > kept { ended.pop_front() } else { None }
    }

    pub(super) fn begin(&mut self, id: RequestId, exchange: Exchange) {
        // rmcp gives an id to the latest request that has it, so the stream of an earlier one would never end.
        self.end(&id);
        self.open.insert(id, exchange);
    }

    pub(super) fn end(&mut self, id: &RequestId) {
        if let Some(exchange) = self.open.remove(id) {
            let ended = if exchange.is_read { &mut self.reads } else { &mut self.writes };
            ended.push_back(exchange.stream);
        }
    }

    /// The latest tool call whose stream is being read.
    fn latest_call(&self) -> Option<RequestId> {
        let calls = self
            .open
            .iter()
            .filter(|(_, exchange)| exchange.is_tool_call && exchange.reader.strong_count() > 0);
        calls.max_by_key(|(_, exchange)| exchange.stream).map(|(id, _)| id.clone())
    }
}

/// A session's transport, which tells its ledger of each response.
pub(super) struct LedgerTransport {
    pub(super) inner: SessionTransport,
    pub(super) ledger: Arc<Mutex<Ledger>>,
}

impl Transport<RoleServer> for LedgerTransport {
    type Error = <SessionTransport as Transport<RoleServer>>::Error;

    fn send(
        &mut self,
        mut message: ServerJsonRpcMessage,
    ) -> impl Future<Output = Result<(), Self::Error>> + Send + 'static {
        let answered = match &mut message {
            JsonRpcMessage::Response(response) => Some(response.id.clone()),
            JsonRpcMessage::Error(error) => error.id.clone(),
            JsonRpcMessage::Request(request) => {
                // rmcp cannot tell which call a request is for if that call runs on a task of its own. It would use
                // the session's own stream, which a client need not open.
                let extensions = request.request.extensions_mut();
                if extensions.get::<OriginatingRequestId>().is_none()
                    && let Some(call) = lock(&self.ledger).latest_call()
                {
                    extensions.insert(OriginatingRequestId(call));
                }
                None
            }
            JsonRpcMessage::Notification(_) => None,
        };
        let ledger = Arc::clone(&self.ledger);
        // The stream must not be forgotten before the response is in it.
        self.inner.send(message).inspect(move |_| {
            if let Some(id) = answered {
                lock(&ledger).end(&id);
            }
        })
    }

    fn receive(&mut self) -> impl Future<Output = Option<ClientJsonRpcMessage>> + Send {
        self.inner.receive()
    }

    fn close(&mut self) -> impl Future<Output = Result<(), Self::Error>> + Send {
        self.inner.close()
    }
}
