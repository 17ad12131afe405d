//! Shortens the wait for an older child that never answers `server/discover`.
//!
//! Silence may also mean that a child is still starting, so a short timeout would not do. A ping tells the two apart.
//! A child that answers it has read the earlier request and ignored it. One that has crashed, but is kept alive by a
//! thread that waits for input, as on Python's `mcp` 1.9, exits when it reads the ping.

use std::time::Duration;

use rmcp::RoleClient;
use rmcp::model::{
    ClientJsonRpcMessage, ClientRequest, CustomRequest, ErrorData, GetExtensions, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use tokio::time::{Instant, timeout_at};

const PING_ID: &str = "discovery-ping";
const BEFORE_PING: Duration = Duration::from_millis(250);
/// A server that works on both requests at once may answer the ping first.
const AFTER_PING: Duration = Duration::from_secs(1);

pub(super) struct QuickDiscovery<T> {
    transport: T,
    unanswered: Option<Discovery>,
}

struct Discovery {
    id: RequestId,
    /// The ping, until it is sent.
    ping: Option<ClientRequest>,
    /// When to send the ping, or else to give up. There is none while the ping is unanswered.
    deadline: Option<Instant>,
}

impl<T: Transport<RoleClient>> QuickDiscovery<T> {
    pub(super) fn new(transport: T) -> Self {
        Self { transport, unanswered: None }
    }

    /// Sends the ping, or gives the error with which an older server should have answered.
    async fn on_deadline(&mut self) -> Option<ServerJsonRpcMessage> {
        let discovery = self.unanswered.as_mut()?;
        discovery.deadline = None;
        let Some(ping) = discovery.ping.take() else {
            let error = ErrorData::invalid_request("the server ignored `server/discover`", None);
            return Some(ServerJsonRpcMessage::error(error, Some(self.unanswered.take()?.id)));
        };
        // If the child has died, the end of its output says so.
        let _ =
            self.transport.send(ClientJsonRpcMessage::request(ping, RequestId::String(PING_ID.into()))).await;
        None
    }
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for QuickDiscovery<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        message: ClientJsonRpcMessage,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.unanswered = None;
        if let ClientJsonRpcMessage::Request(sent) = &message
            && matches!(sent.request, ClientRequest::DiscoverRequest(_))
        {
            let mut ping = ClientRequest::CustomRequest(CustomRequest::new("ping", None));
            // With the same `_meta`, a newer server does not take us for an older client.
            *ping.extensions_mut() = sent.request.extensions().clone();
            let deadline = Some(Instant::now() + BEFORE_PING);
            self.unanswered = Some(Discovery { id: sent.id.clone(), ping: Some(ping), deadline });
        }
        self.transport.send(message)
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let received = match self.unanswered.as_ref().and_then(|discovery| discovery.deadline) {
                Some(deadline) => timeout_at(deadline, self.transport.receive()).await,
                None => Ok(self.transport.receive().await),
            };
            let Ok(message) = received else {
                match self.on_deadline().await {
                    Some(error) => return Some(error),
                    None => continue,
                }
            };
            match message? {
                ServerJsonRpcMessage::Response(response) if is_ping(&response.id) => {
                    if let Some(discovery) = &mut self.unanswered {
                        discovery.deadline = Some(Instant::now() + AFTER_PING);
                    }
                }
                // The newest protocol has no ping, so this server may yet answer.
                ServerJsonRpcMessage::Error(error) if error.id.as_ref().is_some_and(is_ping) => {}
                answer @ (ServerJsonRpcMessage::Response(_) | ServerJsonRpcMessage::Error(_)) => {
                    self.unanswered = None;
                    return Some(answer);
                }
                other => return Some(other),
            }
        }
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.transport.close()
    }
}

fn is_ping(id: &RequestId) -> bool {
    matches!(id, RequestId::String(id) if &**id == PING_ID)
}
